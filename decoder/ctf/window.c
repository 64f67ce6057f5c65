#include "decoder/ctf/window.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/file.h"
#include "decoder/base/hash.h"
#include "decoder/base/parallel.h"
#include "decoder/ctf/fields.h"

enum { STEP_BYTES = 64 << 10, SHARE_BLOCKS = 512 };

static uint64_t blocks_for(uint64_t bytes)
{
    return (bytes + CTF_BLOCK_BYTES - 1) / CTF_BLOCK_BYTES;
}

static bool hash_blocks(struct ctf_sources *sources, const struct ctf_file *source, uint64_t at,
                        uint64_t end, struct error *error)
{
    uint8_t buffer[STEP_BYTES];
    struct file file;
    uint64_t *hash = sources->block_hashes.items + source->first_block + at / CTF_BLOCK_BYTES;
    bool read = file_open(&file, source->path, error);
    for (; read && at < end; at += STEP_BYTES) {
        size_t size = min_u64(STEP_BYTES, end - at);
        read = file_read(&file, at, buffer, size, error);
        for (size_t done = 0; read && done < size; done += CTF_BLOCK_BYTES)
            *hash++ = hash_bytes(0, buffer + done, min_u64(CTF_BLOCK_BYTES, size - done));
    }
    file_close(&file);
    if (!read)
        error_locate(error, ctf_relative(sources, source->path));
    return read;
}

static int compare_block(const void *block, const void *item)
{
    const struct ctf_file *file = item;
    size_t wanted = *(const size_t *)block;
    return wanted < file->first_block ? -1 : wanted - file->first_block >= blocks_for(file->size);
}

/* Hashes one thread's share of the blocks, which may lie in many files. */
static bool hash_share(void *context, size_t share, unsigned worker, struct error *error)
{
    (void)worker;
    struct ctf_sources *sources = context;
    size_t end = min_u64((share + 1) * SHARE_BLOCKS, sources->block_hashes.count);
    for (size_t block = share * SHARE_BLOCKS; block < end;) {
        const struct ctf_file *file = bsearch(&block, sources->files.items, sources->files.count,
                                              sizeof *file, compare_block);
        uint64_t stop = min_u64(file->size, (uint64_t)(end - file->first_block) * CTF_BLOCK_BYTES);
        if (!hash_blocks(sources, file, (uint64_t)(block - file->first_block) * CTF_BLOCK_BYTES,
                         stop, error))
            return false;
        block = file->first_block + blocks_for(stop);
    }
    return true;
}

bool ctf_sources_hash(struct ctf_sources *sources, unsigned threads, struct task *task)
{
    size_t blocks = 0;
    for (size_t i = 0; i < sources->files.count; i++) {
        sources->files.items[i].first_block = blocks;
        blocks += blocks_for(sources->files.items[i].size);
    }
    if (!array_add(&sources->block_hashes, blocks))
        return fail_memory(&task->error);
    if (!parallel_for(threads, (blocks + SHARE_BLOCKS - 1) / SHARE_BLOCKS, hash_share, sources,
                      task))
        return false;
    sources->hash =
        hash_bytes(sources->hash, sources->block_hashes.items, blocks * sizeof(uint64_t));
    return true;
}

/* Reads whole blocks. */
static bool read_checked(const struct ctf_sources *sources, const struct ctf_file *source,
                         uint64_t at, uint8_t *into, size_t size, struct error *error)
{
    struct file file;
    const uint64_t *hash = sources->block_hashes.items + source->first_block + at / CTF_BLOCK_BYTES;
    bool read = file_open(&file, source->path, error) && file_read(&file, at, into, size, error);
    file_close(&file);
    for (size_t done = 0; read && done < size; done += CTF_BLOCK_BYTES)
        read = *hash++ == hash_bytes(0, into + done, min_u64(CTF_BLOCK_BYTES, size - done)) ||
               fail(error, "byte %" PRIu64 ": the file has changed since it was opened", at + done);
    if (!read)
        error_locate(error, ctf_relative(sources, source->path));
    return read;
}

static bool make_room(struct ctf_window *window, size_t size, struct error *error)
{
    if (window->bytes.capacity / 4 > size + STEP_BYTES)
        array_free(&window->bytes);
    if (!array_reserve(&window->bytes, size + CTF_READ_SLACK))
        return fail_memory(error);
    memset(window->bytes.items + size, 0, CTF_READ_SLACK);
    return true;
}

bool ctf_window_load(struct ctf_window *window, const struct ctf_sources *sources, uint32_t file,
                     uint64_t file_offset, size_t size, struct error *error)
{
    const struct ctf_file *source = &sources->files.items[file];
    size = min_u64(size, source->size - file_offset);
    uint64_t start = file_offset / CTF_BLOCK_BYTES * CTF_BLOCK_BYTES;
    size_t whole = min_u64(blocks_for(file_offset + size) * CTF_BLOCK_BYTES, source->size) - start;
    window->bytes.count = 0;
    window->file = file;
    if (size > CTF_BLOCK_BYTES) {
        if (!make_room(window, whole, error) ||
            !read_checked(sources, source, start, window->bytes.items, whole, error))
            return false;
        window->file_offset = start;
        window->bytes.count = whole;
        return true;
    }
    /* Windows are this small when there are thousands, so each keeps only what it asked for. */
    uint8_t blocks[2 * CTF_BLOCK_BYTES];
    if (!make_room(window, size, error) ||
        !read_checked(sources, source, start, blocks, whole, error))
        return false;
    memcpy(window->bytes.items, blocks + (file_offset - start), size);
    window->file_offset = file_offset;
    window->bytes.count = size;
    return true;
}

bool ctf_file_used_bytes(const struct ctf_sources *sources, uint32_t file, uint64_t *used,
                         struct task *task)
{
    struct ctf_window window = { 0 };
    bool read = true;
    *used = sources->files.items[file].size;
    for (uint64_t start = *used; read && start && *used == start;) {
        start -= min_u64(start, window.bytes.count ? STEP_BYTES : CTF_BLOCK_BYTES);
        read = task_continue(task) &&
               ctf_window_load(&window, sources, file, start, *used - start, &task->error);
        while (read && *used > start && !*ctf_window_at(&window, *used - 1))
            --*used;
    }
    array_free(&window.bytes);
    return read;
}
