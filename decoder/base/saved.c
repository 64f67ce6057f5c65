/*
 * A file is a header and one zstd frame, which holds the values in the order in which they were
 * named, each array after its count. The header has a hash of the compressed bytes, so a file is
 * verified without decompressing it, and is then decompressed straight into the caller's arrays.
 */
#include "decoder/base/saved.h"

#include <unistd.h>
#include <zstd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/cache_folder.h"
#include "decoder/base/file.h"
#include "decoder/base/hash.h"
#include "decoder/base/os/os.h"

enum { BUFFER_BYTES = 128 << 10, LEVEL = 1 };

struct header {
    uint64_t key, build;
    uint64_t packed_size, plain_size;
    uint64_t hash; /* of the frame, a buffer at a time, and then of the fields above */
};

struct saved {
    struct task *task;
    bool failed; /* from then on, nothing is saved and zeros are loaded */
    struct header header;
    struct file file;
    uint64_t file_offset;
    uint8_t *buffer;

    ZSTD_CCtx *compressor; /* only when saving */
    ZSTD_outBuffer packed;

    ZSTD_DCtx *decompressor; /* only when loading */
    ZSTD_inBuffer unread;
    uint64_t plain_left;
};

static uint64_t header_hash(const struct header *header, uint64_t frame_hash)
{
    return hash_bytes(frame_hash, header, offsetof(struct header, hash));
}

static bool flush(struct saved *saved)
{
    size_t size = saved->packed.pos;
    uint64_t offset = sizeof saved->header + saved->header.packed_size;
    if (size)
        saved->header.hash = hash_bytes(saved->header.hash, saved->buffer, size);
    saved->header.packed_size += size;
    saved->packed.pos = 0;
    return file_write(&saved->file, offset, saved->buffer, size) && task_continue(saved->task);
}

static bool pack(struct saved *saved, const void *data, size_t size, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer plain = { data, size, 0 };
    saved->header.plain_size += size;
    for (;;) {
        size_t left = ZSTD_compressStream2(saved->compressor, &saved->packed, &plain, directive);
        if (ZSTD_isError(left) || (saved->packed.pos == BUFFER_BYTES && !flush(saved)))
            return false;
        if (directive == ZSTD_e_end ? !left : plain.pos == size)
            return true;
    }
}

/* Reads the next piece of the frame, which is empty at its end. */
static bool refill(struct saved *saved)
{
    size_t size = min_u64(BUFFER_BYTES, saved->file.size - saved->file_offset);
    saved->unread = (ZSTD_inBuffer){ saved->buffer, size, 0 };
    saved->file_offset += size;
    return task_continue(saved->task) && file_read(&saved->file, saved->file_offset - size,
                                                   saved->buffer, size, &saved->task->error);
}

static bool unpack(struct saved *saved, void *data, size_t size)
{
    if (size > saved->plain_left)
        return false;
    saved->plain_left -= size;
    for (ZSTD_outBuffer plain = { data, size, 0 }; plain.pos < size;) {
        size_t before = plain.pos;
        if ((saved->unread.pos == saved->unread.size && !refill(saved)) ||
            ZSTD_isError(ZSTD_decompressStream(saved->decompressor, &plain, &saved->unread)) ||
            (plain.pos == before && !saved->unread.size))
            return false;
    }
    return true;
}

void saved_bytes(struct saved *saved, void *data, size_t size)
{
    if (!size)
        return;
    if (!saved->failed)
        saved->failed = saved->compressor ? !pack(saved, data, size, ZSTD_e_continue)
                                          : !unpack(saved, data, size);
    if (saved->failed && !saved->compressor)
        memset(data, 0, size);
}

void saved_items(struct saved *saved, void *array, size_t item_size)
{
    ARRAY(char) any; /* every ARRAY() has this layout */
    memcpy(&any, array, sizeof any);
    uint64_t count = any.count;
    saved_value(saved, &count);
    if (saved->compressor) {
        saved_bytes(saved, any.items, count * item_size);
        return;
    }
    saved->failed |= count > saved->plain_left / item_size;
    if (saved->failed || !count)
        return;
    char *items = malloc(count * item_size);
    if (!items || !unpack(saved, items, count * item_size)) {
        saved->failed = true;
        free(items);
        return;
    }
    free(any.items);
    any.items = items;
    any.count = any.capacity = count;
    memcpy(array, &any, sizeof any);
}

bool saved_check(struct saved *saved, bool sound)
{
    saved->failed |= !sound;
    return !saved->failed;
}

/* Reads the file through, and leaves it ready to be unpacked. */
static bool verify(struct saved *saved, uint64_t key, uint64_t build)
{
    struct header *header = &saved->header;
    if (!file_read(&saved->file, 0, header, sizeof *header, &saved->task->error) ||
        header->key != key || header->build != build ||
        header->packed_size != saved->file.size - sizeof *header)
        return false;
    uint64_t hash = 0;
    for (saved->file_offset = sizeof *header; saved->file_offset < saved->file.size;) {
        if (!refill(saved))
            return false;
        hash = hash_bytes(hash, saved->buffer, saved->unread.size);
    }
    saved->file_offset = sizeof *header;
    saved->unread.size = 0;
    saved->plain_left = header->plain_size;
    return header->hash == header_hash(header, hash);
}

/* The build is part of the name, so that two versions in use do not keep replacing one file. */
static uint64_t file_id(uint64_t key, uint64_t build)
{
    return hash_number(key ^ build);
}

bool saved_load(uint64_t key, saved_contents *contents, void *context, struct task *task)
{
    uint64_t build;
    int folder = os_build_id(&build) ? cache_folder_open(false) : -1;
    if (folder < 0)
        return false;
    struct saved saved = { .task = task,
                           .file.fd = cache_folder_read(folder, file_id(key, build)) };
    close(folder);
    if (saved.file.fd < 0)
        return false;
    saved.file.size = lseek(saved.file.fd, 0, SEEK_END);
    saved.buffer = malloc(BUFFER_BYTES);
    saved.decompressor = ZSTD_createDCtx();
    bool verified = saved.buffer && saved.decompressor && verify(&saved, key, build);
    if (verified)
        contents(&saved, context);
    ZSTD_freeDCtx(saved.decompressor);
    free(saved.buffer);
    file_close(&saved.file);
    return verified && !saved.failed && !saved.plain_left;
}

static bool write_file(struct saved *saved, saved_contents *contents, void *context)
{
    saved->buffer = malloc(BUFFER_BYTES);
    saved->packed = (ZSTD_outBuffer){ saved->buffer, BUFFER_BYTES, 0 };
    saved->compressor = ZSTD_createCCtx();
    saved->failed =
        !saved->buffer || !saved->compressor ||
        ZSTD_isError(ZSTD_CCtx_setParameter(saved->compressor, ZSTD_c_compressionLevel, LEVEL));
    if (!saved->failed)
        contents(saved, context);
    bool whole = !saved->failed && pack(saved, NULL, 0, ZSTD_e_end) && flush(saved);
    saved->header.hash = header_hash(&saved->header, saved->header.hash);
    ZSTD_freeCCtx(saved->compressor);
    free(saved->buffer);
    return whole && file_write(&saved->file, 0, &saved->header, sizeof saved->header);
}

void saved_store(uint64_t key, saved_contents *contents, void *context, struct task *task)
{
    struct saved saved = { .task = task, .header.key = key };
    struct draft draft;
    int folder = os_build_id(&saved.header.build) ? cache_folder_open(true) : -1;
    if (folder < 0)
        return;
    if (draft_open(&draft, folder, file_id(key, saved.header.build))) {
        saved.file.fd = draft.fd;
        draft_close(&draft, write_file(&saved, contents, context));
    }
    cache_folder_prune(folder);
    close(folder);
}
