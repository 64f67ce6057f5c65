#include "decoder/ctf/replay.h"

#include "decoder/base/bytes.h"
#include "decoder/ctf/queue.h"

enum { HEAD_BYTES = 256, MAX_WINDOW_BYTES = 64 << 10 };

struct lane {
    struct ctf_cursor cursor;
    const struct ctf_packet *packet;
    uint32_t events_left;
};

static bool enter(struct lane *lane, struct error *error)
{
    const struct ctf_packet *packet = lane->packet;
    return ctf_cursor_enter(&lane->cursor, packet->file, packet->file_offset, packet->events_end,
                            error) == CTF_READ;
}

/* Indexing read these very bytes, so there is such an event. */
static bool read_next(struct lane *lane, struct error *error)
{
    while (unlikely(!ctf_cursor_has_event(&lane->cursor))) {
        lane->packet++;
        if (!enter(lane, error))
            return false;
    }
    lane->events_left--;
    return ctf_cursor_read(&lane->cursor, error) == CTF_READ;
}

static bool resume(struct lane *lane, const struct ctf_slice *slice, struct error *error)
{
    size_t wanted = min_u64((uint64_t)slice->bytes + HEAD_BYTES, MAX_WINDOW_BYTES);
    lane->events_left = slice->event_count;
    lane->cursor.window_bytes = HEAD_BYTES + (slice->at / 8 < wanted ? slice->at / 8 + wanted : 0);
    if (!enter(lane, error))
        return false;
    lane->cursor.window_bytes = wanted;
    lane->cursor.reading.at = slice->at;
    lane->cursor.reading.cycles = slice->cycles;
    return read_next(lane, error);
}

static bool merge(const struct ctf_replay *replay, size_t chunk_index, struct lane *lanes,
                  struct ctf_queue queue, struct error *error)
{
    const struct ctf_index *index = replay->index;
    const struct ctf_chunk *chunk = &index->chunks.items[chunk_index];
    for (uint32_t i = 0; i < chunk->slice_count; i++) {
        const struct ctf_slice *slice = &index->slices.items[chunk->first_slice + i];
        struct lane *lane = &lanes[i];
        lane->cursor.sources = replay->sources;
        lane->packet = &index->packets.items[slice->packet];
        if (replay->stream < CTF_STREAMS_UNMERGED && replay->stream != lane->packet->stream)
            continue;
        if (!resume(lane, slice, error))
            return false;
        ctf_queue_add(&queue, (struct ctf_turn){ lane->cursor.time, lane->packet->stream, i });
    }
    for (uint64_t number = index->firsts.items[chunk_index]; queue.count; number++) {
        struct lane *lane = &lanes[queue.turns->owner];
        replay->visit(replay->context, &lane->cursor, queue.turns->stream, number);
        bool ended = !lane->events_left;
        if (!ended && !read_next(lane, error))
            return false;
        if (ended || replay->stream == CTF_ALL_STREAMS)
            ctf_queue_step(&queue, ended, lane->cursor.time);
    }
    return true;
}

bool ctf_replay_chunk(const struct ctf_replay *replay, size_t chunk, struct error *error)
{
    size_t count = replay->index->chunks.items[chunk].slice_count;
    struct lane *lanes = calloc(count, sizeof *lanes);
    struct ctf_queue queue = { .turns = calloc(count, sizeof *queue.turns) };
    bool done =
        lanes && queue.turns ? merge(replay, chunk, lanes, queue, error) : fail_memory(error);
    for (size_t i = 0; lanes && i < count; i++)
        ctf_cursor_close(&lanes[i].cursor);
    free(lanes);
    free(queue.turns);
    return done;
}
