/*
 * The chunks are written a batch at a time, and each slice's lines are added to a buffer of its
 * own. After a batch, the larger buffers are compressed into the file.
 */
#include "views/core/sorted_text.h"

#include <sys/statvfs.h>
#include <zstd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/parallel.h"
#include "decoder/base/temporary.h"

enum {
    /* Sorting costs about as much as decoding the trace this many times for single slices. */
    PASSES_BEFORE_SORTING = 2,
    SLICES_BEFORE_SORTING = 4,
    FEWEST_CHUNKS = 16,
    FRAME_BYTES = 256 << 10,
    WAITING_BYTES = 24 << 20, /* the most that stays in the buffers from one batch to the next */
    LEVEL = 1,
};

static const uint64_t MOST_FILE_BYTES = (uint64_t)4 << 30;

struct slice_buffer {
    struct text text;
    uint64_t text_offset; /* of its first byte */
};

struct sorter {
    struct sorted_text *sorted;
    uint64_t limit_bytes;
    _Atomic uint64_t file_size;
    size_t first_chunk, first_frame; /* of the batch */
    struct slice_buffer *buffers;    /* by slice */
    struct sliced_text chunks[2 * MAX_THREADS + 2];
    ZSTD_CCtx *compressors[MAX_THREADS];
};

void sliced_text_switch(struct sliced_text *sliced, uint32_t slice)
{
    if (!sliced->starts.count || sliced->starts.items[sliced->starts.count - 1].slice != slice)
        sliced->text.failed |= !array_append(
            &sliced->starts, (&(struct slice_start){ slice, sliced->text.length }), 1);
}

void sorted_text_init(struct sorted_text *sorted, struct sorted_source source)
{
    *sorted = (struct sorted_text){ .source = source, .file.fd = -1 };
    once_init(&sorted->sorting);
}

void sorted_text_free(struct sorted_text *sorted)
{
    if (sorted->source.write)
        file_close(&sorted->file);
    array_free(&sorted->frames);
}

static bool write_chunk(void *context, size_t index, unsigned slot, struct error *error)
{
    struct sorter *sorter = context;
    const struct sorted_source *source = &sorter->sorted->source;
    struct sliced_text chunk = sorter->chunks[slot]; /* a copy, as the slots share cache lines */
    chunk.text.length = chunk.starts.count = 0;
    bool written = source->write(source, sorter->first_chunk + index, &chunk, error);
    sorter->chunks[slot] = chunk;
    return written && (!chunk.text.failed || fail_memory(error));
}

static bool distribute(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    (void)index, (void)done;
    struct sorter *sorter = context;
    const struct sliced_text *chunk = &sorter->chunks[slot];
    for (size_t i = 0; i < chunk->starts.count; i++) {
        const struct slice_start *start = &chunk->starts.items[i];
        size_t end = i + 1 < chunk->starts.count ? start[1].offset : chunk->text.length;
        struct text *buffer = &sorter->buffers[start->slice].text;
        if (end > start->offset)
            text_bytes(buffer, chunk->text.data + start->offset, end - start->offset);
        if (buffer->failed)
            return fail_memory(&task->error);
    }
    return true;
}

static bool write_frame(void *context, size_t index, unsigned worker, struct error *error)
{
    struct sorter *sorter = context;
    struct sorted_frame *frame = &sorter->sorted->frames.items[sorter->first_frame + index];
    const struct slice_buffer *buffer = &sorter->buffers[frame->slice];
    if (!sorter->compressors[worker] && !(sorter->compressors[worker] = ZSTD_createCCtx()))
        return fail_memory(error);
    char packed[ZSTD_COMPRESSBOUND(FRAME_BYTES)];
    size_t size = ZSTD_compressCCtx(sorter->compressors[worker], packed, sizeof packed,
                                    buffer->text.data + (frame->text_offset - buffer->text_offset),
                                    frame->size, LEVEL);
    if (ZSTD_isError(size))
        return fail_memory(error);
    frame->packed_size = (uint32_t)size;
    frame->file_offset = atomic_fetch_add(&sorter->file_size, size);
    return (frame->file_offset + size <= sorter->limit_bytes &&
            file_write(&sorter->sorted->file, frame->file_offset, packed, size)) ||
           fail_limit(error, "the scratch file is full");
}

/* Moves the buffers of at least `least` bytes to the file. */
static bool flush(struct sorter *sorter, size_t least, struct task *task)
{
    struct sorted_text *sorted = sorter->sorted;
    sorter->first_frame = sorted->frames.count;
    bool sound = true;
    for (uint32_t slice = 0; slice < sorted->source.slice_count; slice++) {
        const struct slice_buffer *buffer = &sorter->buffers[slice];
        size_t length = buffer->text.length >= least ? buffer->text.length : 0;
        for (size_t at = 0; sound && at < length; at += FRAME_BYTES) {
            struct sorted_frame frame = { .text_offset = buffer->text_offset + at,
                                          .slice = slice,
                                          .size = (uint32_t)min_u64(length - at, FRAME_BYTES) };
            sound = array_append(&sorted->frames, &frame, 1) || fail_memory(&task->error);
        }
    }
    if (!sound || !parallel_for(sorted->source.threads, sorted->frames.count - sorter->first_frame,
                                write_frame, sorter, task)) {
        sorted->frames.count = sorter->first_frame;
        return false;
    }
    for (size_t i = sorter->first_frame; i < sorted->frames.count; i++) {
        struct slice_buffer *buffer = &sorter->buffers[sorted->frames.items[i].slice];
        buffer->text_offset += buffer->text.length;
        text_free(&buffer->text);
    }
    return true;
}

/* Larger frames compress better, so buffers wait for as long as the memory allows. */
static size_t least_to_flush(const struct sorter *sorter)
{
    for (size_t least = FRAME_BYTES;; least /= 2) {
        uint64_t waiting = 0;
        for (size_t slice = 0; slice < sorter->sorted->source.slice_count; slice++) {
            size_t length = sorter->buffers[slice].text.length;
            waiting += length < least ? length : 0;
        }
        if (waiting <= WAITING_BYTES)
            return least;
    }
}

static bool sort_chunks(struct sorter *sorter, struct task *task)
{
    const struct sorted_source *source = &sorter->sorted->source;
    const struct pipeline pipeline = { write_chunk, distribute, sorter };
    size_t batch = max_u64(8, 2 * (size_t)source->threads);
    for (; sorter->first_chunk < source->chunk_count; sorter->first_chunk += batch)
        if (!pipeline_run(&pipeline, source->threads,
                          min_u64(batch, source->chunk_count - sorter->first_chunk), task) ||
            !flush(sorter, least_to_flush(sorter), task))
            return false;
    return flush(sorter, 1, task);
}

/* It takes at most half of the free space. */
static uint64_t file_limit(const struct sorted_text *sorted)
{
    struct statvfs disk;
    if (fstatvfs(sorted->file.fd, &disk))
        return 0;
    return min_u64((uint64_t)disk.f_bavail * disk.f_frsize / 2,
                   sorted->source.limit_bytes ? sorted->source.limit_bytes : MOST_FILE_BYTES);
}

static void sorter_free(struct sorter *sorter)
{
    for (size_t i = 0; sorter->buffers && i < sorter->sorted->source.slice_count; i++)
        text_free(&sorter->buffers[i].text);
    free(sorter->buffers);
    for (size_t i = 0; i < COUNT_OF(sorter->chunks); i++) {
        text_free(&sorter->chunks[i].text);
        array_free(&sorter->chunks[i].starts);
    }
    for (size_t i = 0; i < COUNT_OF(sorter->compressors); i++)
        ZSTD_freeCCtx(sorter->compressors[i]);
}

static int compare_frames(const void *a, const void *b)
{
    const struct sorted_frame *first = a, *second = b;
    return first->slice != second->slice ? ORDER(first->slice, second->slice)
                                         : ORDER(first->text_offset, second->text_offset);
}

/* The frames that were written before a failure are sound, and are kept. */
static bool sort(void *context, struct task *task)
{
    struct sorted_text *sorted = context;
    sorted->file.fd = temporary_file(sorted->source.may_use_cache);
    struct sorter sorter = { .sorted = sorted,
                             .limit_bytes = file_limit(sorted),
                             .buffers =
                                 calloc(sorted->source.slice_count, sizeof *sorter.buffers) };
    bool interrupted = sorter.buffers && sorter.limit_bytes && !sort_chunks(&sorter, task) &&
                       task->error.kind == ERROR_INTERRUPTED;
    sorter_free(&sorter);
    array_sort(&sorted->frames, compare_frames);
    if (interrupted)
        sorted_text_free(sorted);
    return !interrupted;
}

void sorted_text_note_decoding(struct sorted_text *sorted, bool is_first_of_slice)
{
    sorted->slices_read += is_first_of_slice;
    sorted->chunks_decoded++;
}

bool sorted_text_prepare(struct sorted_text *sorted, struct task *task)
{
    size_t chunks = sorted->source.chunk_count;
    return chunks < FEWEST_CHUNKS || sorted->slices_read < SLICES_BEFORE_SORTING ||
           sorted->chunks_decoded < PASSES_BEFORE_SORTING * chunks ||
           once_run(&sorted->sorting, sort, sorted, task);
}

const struct sorted_frame *sorted_text_find(const struct sorted_text *sorted, uint32_t slice,
                                            uint64_t offset)
{
    if (!sorted->sorting.done)
        return NULL;
    const struct sorted_frame *frames = sorted->frames.items;
    const struct sorted_frame wanted = { .text_offset = offset, .slice = slice };
    size_t begun = count_while(i, sorted->frames.count, compare_frames(&frames[i], &wanted) <= 0);
    const struct sorted_frame *frame = begun ? &frames[begun - 1] : NULL;
    return frame && frame->slice == slice && offset - frame->text_offset < frame->size ? frame
                                                                                       : NULL;
}

bool sorted_text_read(const struct sorted_text *sorted, const struct sorted_frame *frame,
                      struct cached *text, struct error *error)
{
    char packed[ZSTD_COMPRESSBOUND(FRAME_BYTES)];
    if (!file_read(&sorted->file, frame->file_offset, packed, frame->packed_size, error))
        return false;
    char *data = malloc(frame->size);
    if (!data || ZSTD_decompress(data, frame->size, packed, frame->packed_size) != frame->size) {
        free(data);
        return fail_memory(error);
    }
    *text = (struct cached){ data, frame->size };
    return true;
}
