#include "decoder/ctf/replay.h"

#include "decoder/base/bytes.h"
#include "decoder/ctf/queue.h"

enum { HEAD_BYTES = 256, MAX_WINDOW_BYTES = 64 << 10 };

struct input {
    struct ctf_cursor cursor;
    const struct ctf_packet *packet;
    uint32_t events_left;
};

static bool enter(struct input *input, struct error *error)
{
    const struct ctf_packet *packet = input->packet;
    return ctf_cursor_enter(&input->cursor, packet->file, packet->file_offset, packet->events_end,
                            error) == CTF_READ;
}

/* Indexing read these very bytes, so there is such an event. */
static bool read_next(struct input *input, struct error *error)
{
    while (unlikely(!ctf_cursor_has_event(&input->cursor))) {
        input->packet++;
        if (!enter(input, error))
            return false;
    }
    input->events_left--;
    return ctf_cursor_read(&input->cursor, error) == CTF_READ;
}

static bool resume(struct input *input, const struct ctf_checkpoint *checkpoint,
                   struct error *error)
{
    size_t wanted = min_u64((uint64_t)checkpoint->bytes + HEAD_BYTES, MAX_WINDOW_BYTES);
    input->events_left = checkpoint->event_count;
    input->cursor.window_bytes =
        HEAD_BYTES + (checkpoint->at / 8 < wanted ? checkpoint->at / 8 + wanted : 0);
    if (!enter(input, error))
        return false;
    input->cursor.window_bytes = wanted;
    input->cursor.reader.at = checkpoint->at;
    input->cursor.reader.cycles = checkpoint->cycles;
    return read_next(input, error);
}

static bool merge(const struct ctf_replay *replay, const struct ctf_chunk_start *start,
                  struct input *inputs, struct ctf_queue queue, struct error *error)
{
    const struct ctf_index *index = replay->index;

    for (uint32_t i = 0; i < start->checkpoint_count; i++) {
        const struct ctf_checkpoint *checkpoint = &start->checkpoints[i];
        struct input *input = &inputs[i];
        input->cursor.sources = replay->sources;
        input->packet = &index->packets.items[checkpoint->packet];
        if (replay->stream < CTF_STREAMS_UNMERGED && replay->stream != input->packet->stream)
            continue;
        if (!resume(input, checkpoint, error))
            return false;
        ctf_queue_add(&queue,
                      (struct ctf_queue_entry){ input->cursor.time, input->packet->stream, i });
    }
    for (uint64_t number = start->first_event; queue.count; number++) {
        struct input *input = &inputs[queue.entries->owner];
        replay->visit(replay->context, &input->cursor, queue.entries->stream, number);
        bool ended = !input->events_left;
        if (!ended && !read_next(input, error))
            return false;
        if (ended || replay->stream == CTF_ALL_STREAMS)
            ctf_queue_step(&queue, ended, input->cursor.time);
    }
    return true;
}

bool ctf_replay_chunk(const struct ctf_replay *replay, const struct ctf_chunk_start *start,
                      struct error *error)
{
    size_t count = start->checkpoint_count;
    struct input *inputs = calloc(count, sizeof *inputs);
    struct ctf_queue queue = { .entries = calloc(count, sizeof *queue.entries) };
    bool done =
        inputs && queue.entries ? merge(replay, start, inputs, queue, error) : fail_memory(error);
    for (size_t i = 0; inputs && i < count; i++)
        ctf_cursor_close(&inputs[i].cursor);
    free(inputs);
    free(queue.entries);
    return done;
}
