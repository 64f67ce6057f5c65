#include "decoder/analysis/taint/spool.h"

#include <zstd.h>

#include "decoder/base/temporary.h"

enum { LEVEL = 1, MEMORY_USUAL = 128 << 10, MEMORY_MOST = 64 << 20 };

/* With no room on disk, the bytes stay where they are. */
static void spill(struct spool *spool)
{
    if (!spool->has_file) {
        spool->file.fd = temporary_file(false);
        spool->has_file = spool->file.fd >= 0;
    }
    spool->is_refused = !spool->has_file || !file_write(&spool->file, spool->file.size,
                                                        spool->memory.items, spool->memory.count);
    if (!spool->is_refused) {
        spool->file.size += spool->memory.count;
        array_free(&spool->memory);
    }
}

bool spool_add(struct spool *spool, uint64_t key, const void *bytes, size_t size,
               struct error *error)
{
    if (!size)
        return true;
    size_t bound = ZSTD_compressBound(size);
    if (!spool->compressor)
        spool->compressor = ZSTD_createCCtx();
    if (!spool->compressor || !array_reserve(&spool->memory, bound))
        return fail_memory(error);
    size_t packed = ZSTD_compressCCtx(spool->compressor, spool->memory.items + spool->memory.count,
                                      bound, bytes, size, LEVEL);
    struct spooled entry = { key, spool->file.size + spool->memory.count, (uint32_t)packed,
                             (uint32_t)size };
    if (ZSTD_isError(packed) || !array_append(&spool->entries, &entry, 1))
        return fail_memory(error);
    spool->memory.count += packed;
    if (spool->memory.count > MEMORY_USUAL && !spool->is_refused)
        spill(spool);
    return spool->memory.count <= MEMORY_MOST ||
           fail_limit(error, "a slice this large needs room for a temporary file");
}

static int by_key(const void *a, const void *b)
{
    return ORDER(((const struct spooled *)a)->key, ((const struct spooled *)b)->key);
}

void spool_seal(struct spool *spool)
{
    ZSTD_freeCCtx(spool->compressor);
    spool->compressor = NULL;
    array_sort(&spool->entries, by_key);
    uint8_t *fitted =
        spool->memory.count ? realloc(spool->memory.items, spool->memory.count) : NULL;
    if (fitted) {
        spool->memory.items = fitted;
        spool->memory.capacity = spool->memory.count;
    }
}

static const struct spooled *find(const struct spool *spool, uint64_t key)
{
    return spool->entries.count ? bsearch(&(struct spooled){ .key = key }, spool->entries.items,
                                          spool->entries.count, sizeof(struct spooled), by_key)
                                : NULL;
}

size_t spool_size(const struct spool *spool, uint64_t key)
{
    const struct spooled *entry = find(spool, key);
    return entry ? entry->size : 0;
}

static bool unpack(const struct spooled *entry, const void *packed, void *into, struct error *error)
{
    return ZSTD_decompress(into, entry->size, packed, entry->packed_size) == entry->size ||
           fail_memory(error);
}

bool spool_read(const struct spool *spool, uint64_t key, void *into, struct error *error)
{
    const struct spooled *entry = find(spool, key);
    if (!entry)
        return true;
    if (entry->offset >= spool->file.size)
        return unpack(entry, spool->memory.items + (entry->offset - spool->file.size), into, error);
    void *packed = malloc(entry->packed_size);
    bool read = packed
                    ? file_read(&spool->file, entry->offset, packed, entry->packed_size, error) &&
                          unpack(entry, packed, into, error)
                    : fail_memory(error);
    free(packed);
    return read;
}

void spool_free(struct spool *spool)
{
    ZSTD_freeCCtx(spool->compressor);
    array_free(&spool->entries);
    array_free(&spool->memory);
    if (spool->has_file)
        file_close(&spool->file);
    *spool = (struct spool){ 0 };
}
