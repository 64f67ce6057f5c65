#include "decoder/ctf/index.h"

#include "decoder/base/bytes.h"
#include "decoder/ctf/chunk_queue.h"
#include "decoder/ctf/packets.h"
#include "decoder/ctf/queue.h"
#include "decoder/ctf/stream_scan.h"

/*
 * A chunk ends when its weight reaches a limit. One unit of weight is about 8 bytes of text. The
 * limit rises with the number of streams in the chunk, since each costs a checkpoint and a read.
 */
enum {
    EVENT_WEIGHT = 8,
    CHUNK_WEIGHT = 64 << 10,
    CHECKPOINT_WEIGHT = 1 << 10,
    MAX_CHUNK_WEIGHT = 1 << 20,
    ALL_WINDOWS_BYTES = 16 << 20,
    MAX_WINDOW_BYTES = 64 << 10,
    MIN_WINDOW_BYTES = 512,
};

struct input {
    struct ctf_stream_scan scan;
    size_t checkpoint_end; /* the index of its latest checkpoint, plus 1 */
};

struct merge {
    struct ctf_index *index;
    const struct ctf_sources *sources;
    const struct ctf_indexing *indexing;
    struct task *task;
    struct input *inputs;
    struct ctf_queue queue;
    struct ctf_chunk_queue chunk_queue;
    struct ctf_time_anomalies anomalies;
    struct ctf_chunk *chunk;
    uint64_t weight, next_boundary, bytes_done;
};

static bool start_chunk(struct merge *merge)
{
    struct ctf_index *index = merge->index;
    const struct ctf_indexing *indexing = merge->indexing;
    if (!task_continue(merge->task) ||
        !ctf_chunk_queue_publish(&merge->chunk_queue, &merge->task->error))
        return false;
    pthread_mutex_lock(&merge->chunk_queue.lock);
    bool added = (merge->chunk = array_add(&index->chunks, 1)) &&
                 array_append(&index->firsts, &index->totals.events, 1);
    pthread_mutex_unlock(&merge->chunk_queue.lock);
    if (!added)
        return fail_memory(&merge->task->error);
    *merge->chunk = (struct ctf_chunk){ index->checkpoints.count, 0, INT64_MAX, INT64_MIN };
    merge->weight = 0;
    if (index->totals.events == merge->next_boundary)
        merge->next_boundary += indexing->boundary;
    progress_tell(&indexing->merging, merge->bytes_done, merge->sources->total_bytes);
    return true;
}

static void widen(int64_t *earliest, int64_t *latest, int64_t time)
{
    *earliest = time < *earliest ? time : *earliest;
    *latest = time > *latest ? time : *latest;
}

/* Appends the input's current event to the merged order. */
static bool place(struct merge *merge, struct input *input)
{
    struct ctf_index *index = merge->index;
    const struct ctf_cursor *cursor = &input->scan.cursor;
    if ((index->totals.events == merge->next_boundary ||
         merge->weight >= min_u64(CHUNK_WEIGHT + CHECKPOINT_WEIGHT * merge->chunk->checkpoint_count,
                                  MAX_CHUNK_WEIGHT)) &&
        !start_chunk(merge))
        return false;
    if (input->checkpoint_end <= merge->chunk->first_checkpoint) {
        struct ctf_checkpoint checkpoint = { .at = cursor->event_at,
                                             .cycles = cursor->cycles_before,
                                             .packet = (uint32_t)(input->scan.packet -
                                                                  index->packets.items) };
        pthread_mutex_lock(&merge->chunk_queue.lock);
        bool added = array_append(&index->checkpoints, &checkpoint, 1);
        pthread_mutex_unlock(&merge->chunk_queue.lock);
        if (!added)
            return fail_memory(&merge->task->error);
        input->checkpoint_end = index->checkpoints.count;
        merge->chunk->checkpoint_count++;
    }
    uint32_t bytes = (uint32_t)(cursor->reader.at / 8 - cursor->event_at / 8);
    struct ctf_checkpoint *checkpoint = &index->checkpoints.items[input->checkpoint_end - 1];
    checkpoint->event_count++;
    checkpoint->bytes += bytes;
    merge->bytes_done += bytes;
    merge->weight += EVENT_WEIGHT + (bytes + cursor->head.count) / 8 + cursor->reader.empty_fields +
                     cursor->reader.skipped + cursor->reader.values.words.count +
                     cursor->context.words.count;
    if (cursor->time != CTF_NO_TIME && cursor->time != CTF_TIME_OVERFLOW)
        widen(&merge->chunk->earliest, &merge->chunk->latest, cursor->time);
    index->totals.events++;
    return true;
}

static bool start_inputs(struct merge *merge)
{
    struct ctf_index *index = merge->index;
    size_t window_bytes =
        max_u64(min_u64(ALL_WINDOWS_BYTES / (index->streams.count + 1), MAX_WINDOW_BYTES),
                MIN_WINDOW_BYTES);
    for (uint32_t i = 0; i < index->streams.count; i++) {
        struct ctf_stream_scan *scan = &merge->inputs[i].scan;
        *scan = (struct ctf_stream_scan){
            .cursor = { .sources = merge->sources,
                        .window_bytes = window_bytes,
                        .skips_payload = true },
            .index = index,
            .anomalies = &merge->anomalies,
            .stream = &index->streams.items[i],
        };
        bool ended;
        if (!ctf_stream_scan_next(scan, &ended, merge->task))
            return false;
        if (!ended)
            ctf_queue_add(&merge->queue, (struct ctf_queue_entry){ scan->cursor.time, i, i });
    }
    return true;
}

static bool merge_inputs(struct merge *merge)
{
    while (merge->queue.count) {
        struct input *input = &merge->inputs[merge->queue.entries->owner];
        bool ended;
        if (!place(merge, input) || !ctf_stream_scan_next(&input->scan, &ended, merge->task))
            return false;
        ctf_queue_step(&merge->queue, ended, input->scan.cursor.time);
    }
    return true;
}

static bool finish(struct merge *merge)
{
    struct ctf_index *index = merge->index;
    int64_t earliest = INT64_MAX, latest = CTF_NO_TIME;
    for (size_t i = 0; i < index->chunks.count; i++) {
        const struct ctf_chunk *chunk = &index->chunks.items[i];
        if (chunk->earliest <= chunk->latest) {
            widen(&earliest, &latest, chunk->earliest);
            widen(&earliest, &latest, chunk->latest);
        }
    }
    index->totals.earliest = earliest <= latest ? earliest : CTF_NO_TIME;
    index->totals.latest = latest;
    ctf_time_anomalies_report(&merge->anomalies, &index->diagnostics.warnings);
    return (array_append(&index->firsts, &index->totals.events, 1) &&
            !ctf_diagnostics_failed(&index->diagnostics)) ||
           fail_memory(&merge->task->error);
}

bool ctf_index_build(struct ctf_index *index, const struct ctf_sources *sources,
                     const struct ctf_indexing *indexing, struct task *task)
{
    struct ctf_found_packets candidates = { 0 };
    bool built = ctf_packets_find(&candidates, sources, &index->diagnostics, task) &&
                 ctf_streams_group(index, &candidates, sources, task);
    array_free(&candidates.list);
    if (!built)
        return false;
    struct merge merge = {
        .index = index,
        .sources = sources,
        .indexing = indexing,
        .task = task,
        .inputs = calloc(index->streams.count + 1, sizeof *merge.inputs),
        .queue.entries = calloc(index->streams.count + 1, sizeof *merge.queue.entries),
    };
    ctf_chunk_queue_open(&merge.chunk_queue, index, indexing);
    built = ((merge.inputs && merge.queue.entries) || fail_memory(&task->error)) &&
            start_inputs(&merge) && merge_inputs(&merge);
    built = ctf_chunk_queue_close(&merge.chunk_queue, built, task) && finish(&merge);
    for (size_t i = 0; merge.inputs && i < index->streams.count; i++)
        ctf_cursor_close(&merge.inputs[i].scan.cursor);
    free(merge.inputs);
    free(merge.queue.entries);
    return built;
}

static void messages_saved(struct ctf_messages *messages, struct saved *saved)
{
    saved_array(saved, &messages->text);
    saved_value(saved, &messages->count);
}

void ctf_index_saved(struct ctf_index *index, struct saved *saved)
{
    saved_array(saved, &index->packets);
    saved_array(saved, &index->streams);
    saved_array(saved, &index->checkpoints);
    saved_array(saved, &index->chunks);
    saved_array(saved, &index->firsts);
    saved_value(saved, &index->totals);
    messages_saved(&index->diagnostics.damage, saved);
    messages_saved(&index->diagnostics.warnings, saved);
}

void ctf_index_free(struct ctf_index *index)
{
    array_free(&index->packets);
    array_free(&index->streams);
    array_free(&index->checkpoints);
    array_free(&index->chunks);
    array_free(&index->firsts);
    ctf_diagnostics_free(&index->diagnostics);
    *index = (struct ctf_index){ 0 };
}
