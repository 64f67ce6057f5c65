#include "decoder/ctf/index.h"

#include "decoder/base/bytes.h"
#include "decoder/ctf/packets.h"
#include "decoder/ctf/queue.h"
#include "decoder/ctf/survey.h"

/*
 * A weight stands for about 8 bytes of text. A chunk grows with its streams, since each costs a
 * checkpoint and a read.
 */
enum {
    EVENT_WEIGHT = 8,
    CHUNK_WEIGHT = 64 << 10,
    SLICE_WEIGHT = 1 << 10,
    MAX_CHUNK_WEIGHT = 1 << 20,
    ALL_WINDOWS_BYTES = 16 << 20,
    MAX_WINDOW_BYTES = 64 << 10,
    MIN_WINDOW_BYTES = 512,
};

struct lane {
    struct ctf_survey survey;
    size_t slice_end; /* its latest slice, plus 1 */
};

struct merge {
    struct ctf_index *index;
    const struct ctf_sources *sources;
    const struct ctf_indexing *indexing;
    struct task *task;
    struct lane *lanes;
    struct ctf_queue queue;
    struct ctf_oddities oddities;
    struct ctf_chunk *chunk;
    uint64_t weight, next_boundary, bytes_done;
};

static bool start_chunk(struct merge *merge)
{
    struct ctf_index *index = merge->index;
    const struct ctf_indexing *indexing = merge->indexing;
    if (!task_continue(merge->task))
        return false;
    if (!(merge->chunk = array_add(&index->chunks, 1)) ||
        !array_append(&index->firsts, &index->totals.events, 1))
        return fail_memory(&merge->task->error);
    *merge->chunk = (struct ctf_chunk){ index->slices.count, 0, INT64_MAX, INT64_MIN };
    merge->weight = 0;
    if (index->totals.events == merge->next_boundary)
        merge->next_boundary += indexing->boundary;
    progress_tell(&indexing->progress, merge->bytes_done, merge->sources->total_bytes);
    return true;
}

static void widen(int64_t *earliest, int64_t *latest, int64_t time)
{
    *earliest = time < *earliest ? time : *earliest;
    *latest = time > *latest ? time : *latest;
}

/* Puts the event that the lane has ready at the end of the trace. */
static bool place(struct merge *merge, struct lane *lane)
{
    struct ctf_index *index = merge->index;
    const struct ctf_cursor *cursor = &lane->survey.cursor;
    if ((index->totals.events == merge->next_boundary ||
         merge->weight >=
             min_u64(CHUNK_WEIGHT + SLICE_WEIGHT * merge->chunk->slice_count, MAX_CHUNK_WEIGHT)) &&
        !start_chunk(merge))
        return false;
    if (lane->slice_end <= merge->chunk->first_slice) {
        struct ctf_slice slice = { .at = cursor->event_at,
                                   .cycles = cursor->cycles_before,
                                   .packet =
                                       (uint32_t)(lane->survey.packet - index->packets.items) };
        if (!array_append(&index->slices, &slice, 1))
            return fail_memory(&merge->task->error);
        lane->slice_end = index->slices.count;
        merge->chunk->slice_count++;
    }
    uint32_t bytes = (uint32_t)(cursor->reading.at / 8 - cursor->event_at / 8);
    struct ctf_slice *slice = &index->slices.items[lane->slice_end - 1];
    slice->event_count++;
    slice->bytes += bytes;
    merge->bytes_done += bytes;
    merge->weight += EVENT_WEIGHT + (bytes + cursor->head.count) / 8 + cursor->reading.idle +
                     cursor->reading.skipped + cursor->reading.values.words.count +
                     cursor->context.words.count;
    if (cursor->time != CTF_NO_TIME && cursor->time != CTF_TIME_OVERFLOW)
        widen(&merge->chunk->earliest, &merge->chunk->latest, cursor->time);
    index->totals.events++;
    return true;
}

static bool start_lanes(struct merge *merge)
{
    struct ctf_index *index = merge->index;
    size_t window_bytes =
        max_u64(min_u64(ALL_WINDOWS_BYTES / (index->streams.count + 1), MAX_WINDOW_BYTES),
                MIN_WINDOW_BYTES);
    for (uint32_t i = 0; i < index->streams.count; i++) {
        struct ctf_survey *survey = &merge->lanes[i].survey;
        *survey = (struct ctf_survey){
            .cursor = { .sources = merge->sources, .window_bytes = window_bytes, .skims = true },
            .index = index,
            .oddities = &merge->oddities,
            .stream = &index->streams.items[i],
        };
        bool ended;
        if (!ctf_survey_next(survey, &ended, merge->task))
            return false;
        if (!ended)
            ctf_queue_add(&merge->queue, (struct ctf_turn){ survey->cursor.time, i, i });
    }
    return true;
}

static bool run_lanes(struct merge *merge)
{
    while (merge->queue.count) {
        struct lane *lane = &merge->lanes[merge->queue.turns->owner];
        bool ended;
        if (!place(merge, lane) || !ctf_survey_next(&lane->survey, &ended, merge->task))
            return false;
        ctf_queue_step(&merge->queue, ended, lane->survey.cursor.time);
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
    ctf_oddities_note(&merge->oddities, &index->findings.warnings);
    return (array_append(&index->firsts, &index->totals.events, 1) &&
            !ctf_findings_failed(&index->findings)) ||
           fail_memory(&merge->task->error);
}

bool ctf_index_build(struct ctf_index *index, const struct ctf_sources *sources,
                     const struct ctf_indexing *indexing, struct task *task)
{
    struct ctf_sightings sightings = { 0 };
    bool built = ctf_packets_find(&sightings, sources, &index->findings, task) &&
                 ctf_streams_gather(index, &sightings, sources, task);
    array_free(&sightings.list);
    if (!built)
        return false;
    struct merge merge = {
        .index = index,
        .sources = sources,
        .indexing = indexing,
        .task = task,
        .lanes = calloc(index->streams.count + 1, sizeof *merge.lanes),
        .queue.turns = calloc(index->streams.count + 1, sizeof *merge.queue.turns),
    };
    built = ((merge.lanes && merge.queue.turns) || fail_memory(&task->error)) &&
            start_lanes(&merge) && run_lanes(&merge) && finish(&merge);
    for (size_t i = 0; merge.lanes && i < index->streams.count; i++)
        ctf_cursor_close(&merge.lanes[i].survey.cursor);
    free(merge.lanes);
    free(merge.queue.turns);
    return built;
}

static void notes_saved(struct ctf_notes *notes, struct saved *saved)
{
    saved_array(saved, &notes->text);
    saved_value(saved, &notes->count);
}

void ctf_index_saved(struct ctf_index *index, struct saved *saved)
{
    saved_array(saved, &index->packets);
    saved_array(saved, &index->streams);
    saved_array(saved, &index->slices);
    saved_array(saved, &index->chunks);
    saved_array(saved, &index->firsts);
    saved_value(saved, &index->totals);
    notes_saved(&index->findings.damage, saved);
    notes_saved(&index->findings.warnings, saved);
}

void ctf_index_free(struct ctf_index *index)
{
    array_free(&index->packets);
    array_free(&index->streams);
    array_free(&index->slices);
    array_free(&index->chunks);
    array_free(&index->firsts);
    ctf_findings_free(&index->findings);
    *index = (struct ctf_index){ 0 };
}
