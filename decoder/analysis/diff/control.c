#include "decoder/analysis/diff/control.h"

#include "decoder/base/parallel.h"
#include "decoder/trace/steps.h"

struct batch {
    struct control_reader *reader;
    size_t first;
};

static bool decode_chunk(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    const struct batch *batch = context;
    const struct side *side = &batch->reader->side;
    size_t place = batch->first + index, chunk = side->chunks[place];
    struct control_chunk *kept = &batch->reader->kept[place % KEPT_CHUNKS];
    if (kept->held == place + 1)
        return true;
    uint64_t first = side->trace->firsts.items[chunk];
    kept->held = kept->steps.count = 0;
    if (!array_reserve(&kept->steps, side->trace->firsts.items[chunk + 1] - first))
        return fail_memory(error);
    struct replay *replay = replay_open(side->trace, chunk, error);
    if (!replay)
        return false;
    uint32_t call = NO_CALL, depth = 0, least_depth = UINT32_MAX;
    struct control_step *to = kept->steps.items;
    for (const struct step *step = replay_skip_to(replay, side->first);
         step && step->number <= side->last; step = replay_step(replay)) {
        if (step->thread != side->thread)
            continue;
        if (step->call != call) {
            call = step->call;
            depth = replay_call(replay, call)->depth;
            least_depth = (uint32_t)min_u64(least_depth, depth);
        }
        *to++ = (struct control_step){ (uint32_t)(step->number - first), step->site, step->function,
                                       depth };
    }
    if (!replay_close(replay, error))
        return false;
    kept->steps.count = to - kept->steps.items;
    kept->held = place + 1;
    batch->reader->summaries.items[place] =
        (struct chunk_summary){ least_depth, (uint32_t)kept->steps.count, true };
    return true;
}

/* Decodes the chunk and some that follow it. */
static bool decode_batch(struct control_reader *reader, size_t first)
{
    struct batch batch = { reader, first };
    size_t count =
        min_u64(min_u64(4 * reader->threads, KEPT_CHUNKS / 2), reader->side.chunk_count - first);
    if (!reader->summaries.count && !array_add(&reader->summaries, reader->side.chunk_count))
        return fail_memory(&reader->task->error);
    return parallel_for(reader->threads, count, decode_chunk, &batch, reader->task);
}

const struct control_step *control_read(struct control_reader *reader, struct position *position,
                                        size_t *count)
{
    for (; !reader->failed && position->chunk < reader->side.chunk_count;
         *position = (struct position){ position->chunk + 1, 0 }) {
        const struct control_chunk *kept = &reader->kept[position->chunk % KEPT_CHUNKS];
        if (kept->held != position->chunk + 1 && !decode_batch(reader, position->chunk)) {
            reader->failed = true;
        } else if (position->index < kept->steps.count) {
            *count = kept->steps.count - position->index;
            return kept->steps.items + position->index;
        }
    }
    *count = 0;
    return NULL;
}

uint64_t control_skip_deeper(const struct control_reader *reader, struct position *position,
                             uint32_t depth)
{
    uint64_t skipped = 0;
    for (; position->chunk < reader->summaries.count;
         *position = (struct position){ position->chunk + 1, 0 }) {
        const struct chunk_summary *summary = &reader->summaries.items[position->chunk];
        if (!summary->is_known ||
            (summary->least_depth <= depth && position->index < summary->count))
            break;
        skipped += summary->count - position->index;
    }
    return skipped;
}

void control_reader_free(struct control_reader *reader)
{
    for (size_t i = 0; i < KEPT_CHUNKS; i++)
        array_free(&reader->kept[i].steps);
    array_free(&reader->summaries);
}
