#include "tests/emulator/container.h"

#include <string.h>

static size_t packed_room(const struct container *container)
{
    return ZSTD_compressBound(container->settings->block_size) + 1024;
}

static uint32_t version_of(uint64_t flags)
{
    static const uint64_t gates[] = { WITH_DELTAS, WITH_OLD_VALUES, WITH_VECTORS, WITH_RESULTS,
                                      WITH_IMAGE };
    uint32_t version = 4;
    for (uint32_t i = 0; i < sizeof gates / sizeof *gates; i++)
        version = flags & gates[i] ? 5 + i : version;
    return version;
}

static void write_header(FILE *file, const struct machine *machine)
{
    const struct settings *settings = machine->settings;
    unsigned ranges = settings->range_count;
    struct {
        uint32_t magic, version, arch, register_count;
        uint64_t base, slide, start, end, flags;
        char module[256];
        uint32_t system;
        char reserved[220];
    } header = {
        .magic = 0x51424454,
        .version = version_of(settings->flags),
        .arch = machine->is_x86 ? 2 : 1,
        .register_count = machine->slot_count,
        .base = settings->base,
        .slide = settings->base - settings->static_base,
        .start = settings->base + (ranges ? settings->ranges[0].start : 0),
        .end = settings->base + (ranges ? settings->ranges[ranges - 1].end : machine->code_end),
        .flags = settings->flags,
        .system = (uint32_t)settings->system,
    };
    snprintf(header.module, sizeof header.module, "%s", settings->module);
    fwrite(&header, sizeof header, 1, file);
}

void container_open(struct container *container, const struct machine *machine)
{
    const struct settings *settings = machine->settings;
    *container = (struct container){ .settings = settings,
                                     .file = fopen(settings->trace, "wb"),
                                     .zstd = ZSTD_createCCtx(),
                                     .plain = allocate(settings->block_size) };
    container->packed = allocate(packed_room(container));
    container->index = open_memstream(&container->index_bytes, &container->index_size);
    if (!container->file || !container->zstd || !container->index)
        die("cannot create the trace");
    ZSTD_CCtx_setParameter(container->zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(container->zstd, ZSTD_c_checksumFlag, settings->is_official != 0);
    write_header(container->file, machine);
}

static void flush_to_frame(struct container *container, bool is_last)
{
    ZSTD_inBuffer in = { container->plain, container->filled, 0 };
    for (size_t left = 1; in.pos < in.size || (is_last && left);) {
        ZSTD_outBuffer out = { container->packed, packed_room(container), 0 };
        left = ZSTD_compressStream2(container->zstd, &out, &in,
                                    is_last ? ZSTD_e_end : ZSTD_e_continue);
        fwrite(container->packed, 1, out.pos, container->file);
    }
}

static void flush_as_block(struct container *container)
{
    size_t size = ZSTD_compress2(container->zstd, container->packed, packed_room(container),
                                 container->plain, container->filled);
    uint64_t entry[] = { container->stream_size, ftello(container->file),
                         container->filled | size << 32 };
    fwrite(entry, sizeof entry, 1, container->index);
    fwrite(container->packed, 1, size, container->file);
    container->block_count++;
}

static void flush(struct container *container, bool is_last)
{
    if (container->settings->flags & IN_ONE_FRAME)
        flush_to_frame(container, is_last);
    else if ((container->settings->flags & IN_BLOCKS) && container->filled)
        flush_as_block(container);
    else
        fwrite(container->plain, 1, container->filled, container->file);
    container->stream_size += container->filled;
    container->filled = 0;
}

void container_close(struct container *container)
{
    flush(container, true);
    fclose(container->index);
    if (container->settings->flags & IN_BLOCKS) {
        uint64_t footer[] = { ftello(container->file),
                              container->block_count | 0x51424249ULL << 32 };
        fwrite(container->index_bytes, 1, container->index_size, container->file);
        fwrite(footer, sizeof footer, 1, container->file);
    }
    if (ferror(container->file) || fclose(container->file))
        die("cannot write the trace");
}

void put_bytes(struct container *container, const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size;) {
        size_t room = container->settings->block_size - container->filled;
        size_t part = size < room ? size : room;
        memcpy(container->plain + container->filled, at, part);
        at += part;
        size -= part;
        container->filled += part;
        if (part == room)
            flush(container, false);
    }
}

void put_number(struct container *container, uint64_t number, size_t size)
{
    put_bytes(container, &number, size);
}

void put_padding(struct container *container, size_t size)
{
    put_number(container, container->settings->is_official ? 0xa5007fe47ff3c8 : 0, size);
}

void put_text(struct container *container, const char *text, size_t length)
{
    put_bytes(container, text, length);
    put_number(container, 0, 4 - length % 4);
}
