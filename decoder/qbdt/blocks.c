#include "decoder/qbdt/blocks.h"

#include <inttypes.h>
#include <stdio.h>
#define ZSTD_STATIC_LINKING_ONLY /* for the number of one parameter; no such function is called */
#include <zstd.h>
#include <zstd_errors.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "decoder/base/os/os.h"
#include "decoder/qbdt/annotation_frame.h"
#include "decoder/qbdt/frames.h"

enum {
    FOOTER_SIZE = 16,
    FOOTER_MAGIC = 0x51424249,
    ENTRY_SIZE = 24,
    ENTRIES_AT_A_TIME = 2048,
    /* Real traces expand 20-fold, and a tight loop some hundredfold. */
    MAX_EXPANSION = 2000,
    ANY_EXPANSION_MIB = 1024,
};

static bool check_expansion(uint64_t unpacked, uint64_t read, struct error *error)
{
    return unpacked >> 20 <= ANY_EXPANSION_MIB || unpacked / MAX_EXPANSION <= read ||
           fail_limit(
               error,
               "the file decompresses to more than %d times its size, which is past the limit",
               MAX_EXPANSION);
}

bool blocks_add(struct blocks *blocks, struct block block, struct error *error)
{
    struct block *last = blocks->list.count ? &blocks->list.items[blocks->list.count - 1] : NULL;
    block.stream_offset = last ? last->stream_offset + last->size : 0;
    uint64_t total = block.stream_offset + block.size;
    /* Against what has been read so far, not the whole file, so that the refusal comes early. */
    uint64_t read = block.place == BLOCK_SCRATCH ? blocks->walked : block.file_offset;
    if (!check_expansion(total, read, error))
        return false;
    if (last && !blocks->is_annotated && !block.follows_loss && block.place == last->place &&
        last->file_offset + last->file_size == block.file_offset &&
        last->size + block.size <= blocks->usual_size &&
        last->file_size + block.file_size <= BLOCK_MAX) {
        last->size += block.size;
        last->file_size += block.file_size;
        return true;
    }
    return array_append(&blocks->list, &block, 1) || fail_memory(error);
}

#define distrust(blocks, ...) snprintf((blocks)->index_fault, LOSS_MAX, __VA_ARGS__)

/* Leaves `trust` as it is if the entries do not tile the file, or a block must be cut up. */
static bool read_entries(struct blocks *blocks, uint32_t count, struct error *error)
{
    uint8_t entries[ENTRIES_AT_A_TIME * ENTRY_SIZE];
    uint64_t file_offset = HEADER_SIZE, stream_offset = 0;
    bool usable = true;
    for (uint64_t i = 0; i < count; i++) {
        const uint8_t *entry = entries + i % ENTRIES_AT_A_TIME * ENTRY_SIZE;
        uint64_t at = blocks->index_offset + i * ENTRY_SIZE;
        if (entry == entries &&
            !file_read(blocks->file, at, entries,
                       min_u64(count - i, ENTRIES_AT_A_TIME) * ENTRY_SIZE, error))
            return false;
        struct block block = { .file_offset = load_le64(entry + 8),
                               .size = load_le32(entry + 16),
                               .file_size = load_le32(entry + 20),
                               .place = BLOCK_PACKED };
        if (load_le64(entry) != stream_offset || block.file_offset != file_offset) {
            distrust(blocks, "byte %" PRIu64 ": the block index contradicts itself", at);
            return true;
        }
        file_offset += block.file_size;
        stream_offset += block.size;
        usable = usable && block.size <= BLOCK_MAX && block.file_size <= 2 * BLOCK_MAX;
        if (usable && !blocks_add(blocks, block, error))
            return false;
    }
    blocks->indexed_size = stream_offset;
    if (file_offset != blocks->index_offset)
        distrust(blocks,
                 "the block index ends at byte %" PRIu64 ", but the blocks at byte %" PRIu64,
                 file_offset, blocks->index_offset);
    else if (usable)
        blocks->trust = BLOCKS_AS_INDEXED;
    return true;
}

static bool read_index(struct blocks *blocks, struct error *error)
{
    uint8_t footer[FOOTER_SIZE] = { 0 };
    uint64_t at = blocks->file->size - FOOTER_SIZE;
    if (at >= HEADER_SIZE && !file_read(blocks->file, at, footer, sizeof footer, error))
        return false;
    uint64_t index_offset = load_le64(footer);
    uint32_t count = load_le32(footer + 8);
    bool has_footer = load_le32(footer + 12) == FOOTER_MAGIC;
    if (!has_footer && (os_has_writer(blocks->file->fd) || !file_unchanged(blocks->file))) {
        distrust(
            blocks,
            "the file is still being written, so it has no block index yet: only its first %" PRIu64
            " bytes are shown, until it is mounted again",
            blocks->file->size);
    } else if (!has_footer) {
        distrust(blocks,
                 "the file ends at byte %" PRIu64 " with no block index, as when the traced "
                 "program crashes: what it had not yet written is lost",
                 blocks->file->size);
    } else if (index_offset < HEADER_SIZE || index_offset > at ||
               at - index_offset != (uint64_t)count * ENTRY_SIZE) {
        distrust(blocks,
                 "byte %" PRIu64 ": the footer claims an index of %" PRIu32
                 " blocks at byte %" PRIu64 ", which does not fit the file",
                 at, count, index_offset);
    } else {
        blocks->index_offset = index_offset;
        return read_entries(blocks, count, error);
    }
    return true;
}

bool blocks_open(struct blocks *blocks, const struct file *file, const struct header *header,
                 uint32_t usual_size, bool nocache, struct error *error)
{
    *blocks = (struct blocks){ .file = file,
                               .flags = header->flags,
                               .usual_size = usual_size,
                               .scratch = scratch_empty(nocache) };
    return !(header->flags & HAS_BLOCKS) ||
           (annotation_frames_detect(file, &blocks->is_annotated, error) &&
            read_index(blocks, error));
}

void blocks_close(struct blocks *blocks)
{
    array_free(&blocks->list);
    if (blocks->file)
        file_close(&blocks->scratch.file);
}

static bool find_zeros(struct blocks *blocks, struct task *task)
{
    uint8_t buffer[64 << 10];
    for (blocks->zeros_from = blocks->file->size; blocks->zeros_from > HEADER_SIZE;) {
        size_t size = min_u64(sizeof buffer, blocks->zeros_from - HEADER_SIZE);
        if (!task_continue(task) ||
            !file_read(blocks->file, blocks->zeros_from - size, buffer, size, &task->error))
            return false;
        for (; size && !buffer[size - 1]; size--)
            blocks->zeros_from--;
        if (size)
            break;
    }
    return true;
}

/* A record may end in zeros, so the list goes a little way into them. */
static bool list_plain(struct blocks *blocks, struct error *error)
{
    uint64_t end = min_u64(blocks->file->size, blocks->zeros_from + BLOCK_HEADROOM);
    for (uint64_t at = HEADER_SIZE; at < end; at += blocks->usual_size) {
        uint32_t size = (uint32_t)min_u64(blocks->usual_size, end - at);
        if (!blocks_add(blocks,
                        (struct block){ .file_offset = at, .file_size = size, .size = size },
                        error))
            return false;
    }
    return true;
}

static bool relist(struct blocks *blocks, enum blocks_trust trust, struct task *task)
{
    bool plain = !(blocks->flags & (HAS_BLOCKS | HAS_ONE_FRAME));
    blocks->list.count = blocks->losses.count = 0;
    blocks->trust = plain ? BLOCKS_PROVED : trust;
    if (*blocks->index_fault)
        losses_add(&blocks->losses, "%s", blocks->index_fault);
    if (!find_zeros(blocks, task))
        return false;
    return plain ? list_plain(blocks, &task->error) : frames_walk(blocks, task);
}

bool blocks_list(struct blocks *blocks, struct task *task)
{
    if (blocks->trust != BLOCKS_UNLISTED)
        return true;
    if (!relist(blocks, BLOCKS_AS_WALKED, task))
        return false;
    const struct block *last =
        blocks->list.count ? &blocks->list.items[blocks->list.count - 1] : NULL;
    uint64_t size = last ? last->stream_offset + last->size : 0;
    if (blocks->index_offset && !blocks->losses.count && size != blocks->indexed_size)
        losses_add(&blocks->losses,
                   "the block index claims %" PRIu64 " bytes of records, but the "
                   "frames hold %" PRIu64,
                   blocks->indexed_size, size);
    return true;
}

bool blocks_prove(struct blocks *blocks, struct task *task)
{
    if (!relist(blocks, BLOCKS_PROVED, task))
        return false;
    if (!blocks->losses.count)
        losses_add(&blocks->losses,
                   "byte %" PRIu64 ": the block index disagrees with the frames, "
                   "which were read instead",
                   blocks->index_offset);
    return true;
}

void unpacker_free(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    array_free(&unpacker->packed);
    array_free(&unpacker->plain);
    array_free(&unpacker->annotations);
    *unpacker = (struct unpacker){ 0 };
}

bool unpacker_reserve(struct unpacker *unpacker, size_t size, struct error *error)
{
    if (!array_reserve(&unpacker->plain, BLOCK_HEADROOM + size + BLOCK_TAILROOM))
        return fail_memory(error);
    unpacker->bytes = unpacker->plain.items + BLOCK_HEADROOM;
    unpacker->size = size;
    return true;
}

bool unpacker_decompress(struct unpacker *unpacker, const struct block *block,
                         const uint8_t *packed, size_t packed_size, uint8_t *into, size_t size,
                         struct error *error)
{
    size_t got = ZSTD_decompressDCtx(unpacker->zstd, into, size, packed, packed_size);
    if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation)
        return fail_memory(error);
    return got == size ||
           fail(error, "byte %" PRIu64 ": the block does not decompress", block->file_offset);
}

static bool fetch(const struct blocks *blocks, const struct block *block, struct unpacker *unpacker,
                  uint64_t *hash, struct error *error)
{
    bool plain = block->place == BLOCK_PLAIN;
    unpacker->held = 0;
    if (!unpacker_reserve(unpacker, block->size, error))
        return false;
    if (!plain && !array_reserve(&unpacker->packed, block->file_size))
        return fail_memory(error);
    uint8_t *into = plain ? unpacker->bytes : unpacker->packed.items;
    if (!file_read(block->place == BLOCK_SCRATCH ? &blocks->scratch.file : blocks->file,
                   block->file_offset, into, block->file_size, error))
        return false;
    *hash = hash_bytes(0, into, block->file_size);
    return true;
}

static bool unpack(const struct blocks *blocks, const struct block *block,
                   struct unpacker *unpacker, bool checked, struct error *error)
{
    enum { OVERSHOOT = 64 }; /* all that is read past the end of sound records */
    if (block->place != BLOCK_PLAIN) {
        if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
            return fail_memory(error);
#ifdef ZSTD_d_forceIgnoreChecksum
        /* A sixth of the work, and our own hash says that the bytes are those once checked. */
        ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_forceIgnoreChecksum, checked);
#else
        (void)checked;
#endif
        if (blocks->is_annotated
                ? !annotated_block_unpack(block, unpacker, error)
                : !unpacker_decompress(unpacker, block, unpacker->packed.items, block->file_size,
                                       unpacker->bytes, block->size, error))
            return false;
    }
    memset(unpacker->bytes + unpacker->size, 0, OVERSHOOT);
    return true;
}

bool blocks_try(const struct blocks *blocks, const struct block *block, struct unpacker *unpacker,
                struct error *error)
{
    uint64_t hash;
    return fetch(blocks, block, unpacker, &hash, error) &&
           unpack(blocks, block, unpacker, false, error);
}

bool blocks_read_first(struct blocks *blocks, size_t index, struct unpacker *unpacker,
                       struct error *error)
{
    struct block *block = &blocks->list.items[index];
    if (!fetch(blocks, block, unpacker, &block->hash, error) ||
        !unpack(blocks, block, unpacker, false, error))
        return false;
    block->unpacked_size = (uint32_t)unpacker->size;
    return true;
}

bool blocks_place(struct blocks *blocks, size_t index, struct error *error)
{
    struct block *block = &blocks->list.items[index];
    if (!index || !blocks->is_annotated)
        return true;
    block->stream_offset = block[-1].stream_offset + block[-1].unpacked_size;
    return check_expansion(block->stream_offset, block->file_offset, error);
}

size_t blocks_find(const struct blocks *blocks, uint64_t stream_offset)
{
    size_t begun =
        count_while(i, blocks->list.count, blocks->list.items[i].stream_offset <= stream_offset);
    return begun ? begun - 1 : 0;
}

bool blocks_read(const struct blocks *blocks, size_t index, struct unpacker *unpacker,
                 struct error *error)
{
    const struct block *block = &blocks->list.items[index];
    uint64_t hash;
    if (unpacker->held == index + 1)
        return true;
    if (!fetch(blocks, block, unpacker, &hash, error))
        return false;
    if (hash != block->hash)
        return fail(error, "byte %" PRIu64 ": the trace has changed since it was mounted",
                    block->file_offset);
    if (!unpack(blocks, block, unpacker, true, error))
        return false;
    unpacker->held = index + 1;
    return true;
}
