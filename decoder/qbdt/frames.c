#include "decoder/qbdt/frames.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "decoder/base/bytes.h"
#include "decoder/qbdt/annotation_frame.h"

enum {
    WINDOW_SIZE = 4 * BLOCK_MAX,
    FEED_SIZE = 128 << 10,
    MAX_WINDOW_LOG = 27,
    SCRATCH_LEVEL = 1,
    /* A frame's own last bytes may be zeros: an empty last block, and part of its checksum. */
    CLOSING_ZEROS = 8,
};

struct walk {
    struct blocks *blocks;
    struct task *task;
    uint64_t end; /* of the frames */
    uint8_t *window;
    uint64_t window_offset;
    size_t window_size;
    ZSTD_DCtx *decompressor;
    ZSTD_CCtx *compressor;
    uint8_t *plain, *packed;
    struct unpacker unpacker; /* for annotated blocks */
    bool after_loss;
};

/*
 * Points at the file from `offset`: at least `wanted` bytes if there are as many, and at least one.
 */
static bool look(struct walk *walk, uint64_t offset, size_t wanted, ZSTD_inBuffer *input)
{
    uint64_t stop = min_u64(offset + wanted, walk->end);
    if (offset < walk->window_offset || stop > walk->window_offset + walk->window_size) {
        walk->window_offset = offset;
        walk->window_size = min_u64(WINDOW_SIZE, walk->end - offset);
        if (!file_read(walk->blocks->file, offset, walk->window, walk->window_size,
                       &walk->task->error))
            return false;
    }
    size_t skipped = offset - walk->window_offset;
    *input = (ZSTD_inBuffer){ walk->window + skipped, walk->window_size - skipped, 0 };
    return task_continue(walk->task);
}

static bool add(struct walk *walk, struct block block)
{
    if (!block.size && !walk->blocks->is_annotated)
        return true;
    block.follows_loss = walk->after_loss;
    walk->after_loss = false;
    return blocks_add(walk->blocks, block, &walk->task->error);
}

static bool cut_up(struct walk *walk, size_t size)
{
    struct error *error = &walk->task->error;
    struct scratch *scratch = &walk->blocks->scratch;
    for (size_t at = 0; at < size; at += BLOCK_USUAL) {
        size_t part = min_u64(BLOCK_USUAL, size - at);
        size_t packed =
            ZSTD_compressCCtx(walk->compressor, walk->packed, ZSTD_COMPRESSBOUND(BLOCK_USUAL),
                              walk->plain + at, part, SCRATCH_LEVEL);
        if (ZSTD_isError(packed))
            return fail_memory(error);
        struct block block = { .file_offset = scratch->file.size,
                               .file_size = (uint32_t)packed,
                               .size = (uint32_t)part,
                               .place = BLOCK_SCRATCH };
        if (!scratch_append(scratch, walk->packed, packed, error) || !add(walk, block))
            return false;
    }
    return true;
}

struct attempt {
    uint64_t offset; /* how far the frame was read */
    size_t status;   /* zstd's: 0 at the frame's end */
    size_t pending;  /* bytes in `plain` */
    bool cut_up;
};

/* Decompresses until the frame ends, fails, or reaches `stop`. */
static bool feed(struct walk *walk, struct attempt *attempt, uint64_t stop)
{
    ZSTD_outBuffer output = { walk->plain, BLOCK_MAX, attempt->pending };
    while (attempt->status && (attempt->offset < stop || output.pos == output.size)) {
        if (output.pos == output.size) {
            if (!cut_up(walk, output.pos))
                return false;
            attempt->cut_up = true;
            output.pos = 0;
        }
        ZSTD_inBuffer input;
        if (!look(walk, attempt->offset, FEED_SIZE, &input))
            return false;
        /* No more than zstd asks for, so that a fault costs only the zstd block that it is in. */
        input.size = min_u64(min_u64(input.size, attempt->status), stop - attempt->offset);
        attempt->status = ZSTD_decompressStream(walk->decompressor, &output, &input);
        if (ZSTD_isError(attempt->status))
            break;
        walk->blocks->walked = attempt->offset += input.pos;
    }
    attempt->pending = output.pos;
    return true;
}

static bool keep_broken(struct walk *walk, uint64_t start, const struct attempt *attempt)
{
    struct losses *losses = &walk->blocks->losses;
    const char *cause = ZSTD_getErrorName(attempt->status);
    switch (ZSTD_getErrorCode(attempt->status)) {
    case ZSTD_error_memory_allocation: return fail_memory(&walk->task->error);
    case ZSTD_error_frameParameter_windowTooLarge:
        if (start == HEADER_SIZE)
            return fail_limit(&walk->task->error, "the zstd window is past the limit of %d MiB",
                              1 << (MAX_WINDOW_LOG - 20));
        break;
    case ZSTD_error_no_error:
        losses_add(losses,
                   "byte %" PRIu64 ": the zstd frame is cut short at byte %" PRIu64
                   ", and only its start is kept",
                   start, attempt->offset);
        return cut_up(walk, attempt->pending);
    default: break;
    }
    /* A block can be spared, but a frame that may be the whole trace cannot. */
    if (attempt->cut_up || (walk->blocks->flags & HAS_ONE_FRAME)) {
        losses_add(losses,
                   "byte %" PRIu64 ": the zstd frame is broken (%s); what came before is "
                   "kept, but may be wrong",
                   attempt->offset, cause);
        return cut_up(walk, attempt->pending);
    }
    losses_add(losses, "byte %" PRIu64 ": a block is lost (%s)", start, cause);
    return true;
}

/* Moves `*offset` past the frame there or, if it is broken, to where another may start. */
static bool decompress_frame(struct walk *walk, uint64_t *offset)
{
    uint64_t start = *offset, zeros = min_u64(walk->blocks->zeros_from, walk->end);
    struct attempt attempt = { .offset = start, .status = 1 };
    ZSTD_DCtx_reset(walk->decompressor, ZSTD_reset_session_only);
    if (!feed(walk, &attempt, zeros))
        return false;
    if (attempt.status && !ZSTD_isError(attempt.status)) {
        struct attempt closed = attempt;
        uint64_t stop = walk->end - zeros <= FEED_SIZE ? walk->end : zeros + CLOSING_ZEROS;
        if (!feed(walk, &closed, stop))
            return false;
        attempt = !closed.status || closed.cut_up != attempt.cut_up ? closed : attempt;
    }
    *offset = attempt.offset;
    if (attempt.status) {
        bool kept = keep_broken(walk, start, &attempt);
        walk->after_loss = true;
        /* A frame that was cut short has swallowed the start of the next. */
        *offset =
            attempt.offset - start > 2 * FEED_SIZE ? attempt.offset - 2 * FEED_SIZE : start + 1;
        return kept;
    }
    if (attempt.cut_up || attempt.offset - start > 2 * BLOCK_MAX)
        return cut_up(walk, attempt.pending);
    return add(walk, (struct block){ .file_offset = start,
                                     .file_size = (uint32_t)(attempt.offset - start),
                                     .size = (uint32_t)attempt.pending,
                                     .place = BLOCK_PACKED });
}

static bool take_frame(struct walk *walk, uint64_t *offset)
{
    ZSTD_inBuffer input;
    if (!look(walk, *offset, 2 * BLOCK_MAX, &input))
        return false;
    unsigned long long size = ZSTD_getFrameContentSize(input.src, input.size);
    size_t packed = ZSTD_findFrameCompressedSize(input.src, min_u64(input.size, 2 * BLOCK_MAX));
    if (walk->blocks->trust == BLOCKS_PROVED || !size || size > BLOCK_MAX || ZSTD_isError(packed) ||
        *offset + packed > walk->blocks->zeros_from)
        return decompress_frame(walk, offset);
    struct block block = { .file_offset = *offset,
                           .file_size = (uint32_t)packed,
                           .size = (uint32_t)size,
                           .place = BLOCK_PACKED };
    *offset += packed;
    return add(walk, block);
}

/* Records without their annotations would show wrong values, so a block is kept whole or lost. */
static bool take_annotated_block(struct walk *walk, uint64_t *offset)
{
    ZSTD_inBuffer input;
    if (!look(walk, *offset, 2 * BLOCK_MAX, &input))
        return false;
    unsigned long long size = ZSTD_getFrameContentSize(input.src, input.size);
    size_t packed = annotated_block_size(input.src, min_u64(input.size, 2 * BLOCK_MAX));
    struct block block = { .file_offset = *offset,
                           .file_size = (uint32_t)packed,
                           .size = (uint32_t)size,
                           .place = BLOCK_PACKED };
    struct error error = { ERROR_FAILED, "" };
    if (packed && size <= BLOCK_MAX &&
        (walk->blocks->trust != BLOCKS_PROVED ||
         blocks_try(walk->blocks, &block, &walk->unpacker, &error))) {
        *offset += packed;
        return add(walk, block);
    }
    if (error.kind == ERROR_NO_MEMORY)
        return fail_memory(&walk->task->error);
    losses_add(&walk->blocks->losses, "byte %" PRIu64 ": a block is lost (%s)", (*offset)++,
               packed ? "it is damaged" : "it or its annotations are cut short");
    walk->after_loss = true;
    return true;
}

/* Moves `*offset` to the next frame's magic number, or to the end. */
static bool find_frame(struct walk *walk, uint64_t *offset)
{
    while (walk->end - *offset >= 4) {
        ZSTD_inBuffer input;
        if (!look(walk, *offset, 4, &input))
            return false;
        const uint8_t *found = memmem(input.src, input.size, "\x28\xb5\x2f\xfd", 4);
        *offset += found ? (size_t)(found - (const uint8_t *)input.src) : input.size - 3;
        if (found)
            return true;
    }
    *offset = walk->end;
    return true;
}

/* Every index starts with the same two offsets, so even a piece of one is known. */
static bool is_index(const struct walk *walk, const ZSTD_inBuffer *input)
{
    uint8_t start[16] = { 0 };
    store_le64(start + 8, HEADER_SIZE);
    return (walk->blocks->flags & HAS_BLOCKS) && !walk->after_loss &&
           memcmp(input->src, start, min_u64(input->size, sizeof start)) == 0;
}

static bool walk_all(struct walk *walk)
{
    for (uint64_t offset = HEADER_SIZE; offset < min_u64(walk->end, walk->blocks->zeros_from);) {
        ZSTD_inBuffer input;
        if (!look(walk, offset, 16, &input))
            return false;
        uint32_t magic = input.size >= 4 ? load_le32(input.src) : 0;
        if (magic == ZSTD_MAGICNUMBER ||
            (!walk->after_loss &&
             (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)) {
            if (!(walk->blocks->is_annotated ? take_annotated_block : take_frame)(walk, &offset))
                return false;
            continue;
        }
        if (is_index(walk, &input))
            break;
        uint64_t from = offset;
        if (!find_frame(walk, &offset))
            return false;
        if (!walk->after_loss)
            losses_add(&walk->blocks->losses,
                       "bytes %" PRIu64 " to %" PRIu64 " are no zstd frame, and are lost", from,
                       offset - 1);
        walk->after_loss = true;
    }
    return true;
}

bool frames_walk(struct blocks *blocks, struct task *task)
{
    struct walk walk = {
        .blocks = blocks,
        .task = task,
        .end = blocks->index_offset ? blocks->index_offset : blocks->file->size,
        .window = malloc(min_u64(WINDOW_SIZE, blocks->file->size)),
        .decompressor = ZSTD_createDCtx(),
        .compressor = ZSTD_createCCtx(),
        .plain = malloc(BLOCK_MAX),
        .packed = malloc(ZSTD_COMPRESSBOUND(BLOCK_USUAL)),
    };
    bool ready = walk.window && walk.decompressor && walk.compressor && walk.plain && walk.packed;
    if (ready)
        ZSTD_DCtx_setParameter(walk.decompressor, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    blocks->scratch.file.size = 0;
    bool walked = ready ? walk_all(&walk) : fail_memory(&task->error);
    free(walk.window);
    unpacker_free(&walk.unpacker);
    ZSTD_freeDCtx(walk.decompressor);
    ZSTD_freeCCtx(walk.compressor);
    free(walk.plain);
    free(walk.packed);
    return walked;
}
