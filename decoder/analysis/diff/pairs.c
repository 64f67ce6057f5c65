#include "decoder/analysis/diff/pairs.h"

#include <inttypes.h>

#include "decoder/trace/steps.h"

enum { PART_INSTRUCTIONS = 128 << 10 };

bool aligned_runs_cut(struct aligned_runs *runs, struct error *error)
{
    struct aligned_part *part = NULL;
    for (size_t i = 0; i < runs->alignment.stretches.count; i++) {
        uint64_t length = runs->alignment.stretches.items[i].length;
        for (uint64_t offset = 0, taken; offset < length; offset += taken) {
            if (!part || part->length == PART_INSTRUCTIONS) {
                if (!(part = array_add(&runs->parts, 1)))
                    return fail_memory(error);
                *part = (struct aligned_part){ i, offset, 0 };
            }
            taken = min_u64(length - offset, PART_INSTRUCTIONS - part->length);
            part->length += taken;
        }
    }
    return true;
}

void aligned_runs_free(struct aligned_runs *runs)
{
    array_free(&runs->alignment.stretches);
    array_free(&runs->parts);
}

/* A replay that moves on to whichever chunk is needed. */
struct side_replay {
    const struct trace *trace;
    struct replay *replay;
    uint64_t next, end; /* the instructions that it can still reach */
};

static bool side_replay_close(struct side_replay *side, struct error *error)
{
    struct replay *replay = side->replay;
    side->replay = NULL;
    return !replay || replay_close(replay, error);
}

static const struct step *side_replay_step(struct side_replay *side, uint64_t number,
                                           struct error *error)
{
    if (!side->replay || number < side->next || number >= side->end) {
        size_t chunk = trace_chunk_of(side->trace, number);
        if (!side_replay_close(side, error) ||
            !(side->replay = replay_open(side->trace, chunk, error)))
            return NULL;
        side->next = side->trace->firsts.items[chunk];
        side->end = side->trace->firsts.items[chunk + 1];
    }
    const struct step *step =
        number == side->next ? replay_step(side->replay) : replay_skip_to(side->replay, number);
    side->next = number + 1;
    if (!step && side_replay_close(side, error))
        error_set(error, ERROR_FAILED, "instruction %" PRIu64 " is not in its chunk", number);
    return step;
}

static bool visit_stretch(struct side_replay sides[SIDES], const struct aligned_stretch *stretch,
                          uint64_t offset, uint64_t end, const struct pair_visitor *visitor,
                          struct error *error)
{
    struct pair pair = { .stretch = stretch };
    for (; offset < end; offset++) {
        for (unsigned side = 0; side < SIDES; side++) {
            if (stretch_has(stretch, side) &&
                !(pair.steps[side] =
                      side_replay_step(&sides[side], stretch->first[side] + offset, error)))
                return false;
            pair.replays[side] = sides[side].replay;
        }
        visitor->visit(visitor->context, &pair);
    }
    return true;
}

bool pairs_visit(const struct aligned_runs *runs, size_t index, const struct pair_visitor *visitor,
                 struct error *error)
{
    struct aligned_part part = runs->parts.items[index];
    struct side_replay sides[SIDES] = { { .trace = runs->traces[OURS] },
                                        { .trace = runs->traces[THEIRS] } };
    bool sound = true;
    for (; sound && part.length; part.stretch++, part.offset = 0) {
        const struct aligned_stretch *stretch = &runs->alignment.stretches.items[part.stretch];
        uint64_t length = min_u64(part.length, stretch->length - part.offset);
        part.length -= length;
        if (stretch->kind == IN_BOTH || visitor->wants_all)
            sound =
                visit_stretch(sides, stretch, part.offset, part.offset + length, visitor, error);
    }
    for (unsigned side = 0; side < SIDES; side++)
        sound = side_replay_close(&sides[side], error) && sound;
    return sound;
}
