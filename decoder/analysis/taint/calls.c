#include "decoder/analysis/taint/calls.h"

enum { LONG_RANGE = 1 << 14 };

static bool meets_trail(struct tracker *tracker, const struct action *action)
{
    bool forward = tracker->question->forward;
    uint64_t places = tracker->registers->places;
    bool is_unlisted = forward ? action->reads_more : action->is_partial;
    if (is_unlisted && tracker->memory.occupied)
        return true;
    if (forward
            ? places & action->values
            : action->result == RESULT_DERIVED && (places & PLACE_BIT(tracker->trace->abi->result)))
        return true;
    for (unsigned i = 0; i < action->effect_count; i++) {
        const struct effect *effect = &action->effects[i];
        if ((effect->kind == EFFECT_READ ? forward : !forward || effect->extent != EXTENT_EXACT) &&
            tracker_find(tracker, effect->address, effect->size))
            return true;
    }
    return false;
}

/* slice_place_ends() sees only the plain effects, so it is told of these reads. */
static void keep_reads(struct tracker *tracker, const struct action *action)
{
    for (unsigned i = 0; i < action->effect_count && !tracker->question->forward; i++) {
        const struct effect *effect = &action->effects[i];
        struct refined_read read = { tracker->number, effect->address, effect_sure_size(effect) };
        if (effect->kind == EFFECT_READ && read.size &&
            !array_append(&tracker->slice->refined_reads, &read, 1))
            tracker_run_out(tracker);
    }
}

const struct action *action_refine(struct tracker *tracker, const struct action *action)
{
    /* A call may take long, and there may be nothing but calls. */
    for (unsigned i = 0; i < action->effect_count && !tracker->failed; i++)
        tracker->failed = action->effects[i].size > LONG_RANGE && !task_continue(tracker->task);
    if (tracker->failed)
        return NULL;
    struct distant_peek *distant = &tracker->distant;
    if (!action->is_vague || !distant_peek_at(distant, tracker->number) ||
        !meets_trail(tracker, action))
        return action;
    struct decoded_chunk *refined = &tracker->refined;
    refined->distant = distant;
    refined->refined = tracker->number;
    tracker->failed = !decoded_chunk_load(refined, tracker->decoded->memory,
                                          tracker->decoded->index, &tracker->task->error) ||
                      distant->failed;
    distant->budget -= min_u64(distant->budget, 1);
    if (tracker->failed)
        return NULL;
    action =
        &refined->notes.items[refined->steps.items[tracker->number - refined->first].note].action;
    keep_reads(tracker, action);
    return action;
}

uint64_t action_pointer_place(const struct tracker *tracker, const struct action *action,
                              const struct effect *read)
{
    return tracker->question->addresses && read->argument < MAX_ARGUMENTS
               ? action_places(action, 1U << read->argument)
               : 0;
}

uint64_t action_source_place(const struct tracker *tracker, const struct action *action,
                             const struct effect *copy)
{
    const struct effect *read = action->effects;
    for (unsigned left = action->effect_count; left; left--, read++)
        if (read->kind == EFFECT_READ && copy->source - read->address < read->size)
            return action_pointer_place(tracker, action, read);
    return 0;
}

void action_select(struct tracker *tracker, const struct action *action)
{
    tracker_select(tracker);
    tracker_select_call(tracker, action->call);
}

uint64_t effect_contradicts(const struct effect *effect, const struct byte_line *line)
{
    uint64_t differing = 0;
    for (uint64_t left = line->mask & line->known; left; left &= left - 1) {
        unsigned at = __builtin_ctzll(left);
        int value = effect_byte(effect, line->address + at - effect->address);
        differing |= (uint64_t)(value != UNKNOWN_BYTE && value != line->values[at]) << at;
    }
    return differing;
}

uint64_t effect_guesses(const struct effect *effect, const struct byte_line *line)
{
    if (effect->extent == EXTENT_EXACT)
        return 0;
    uint64_t end = effect->address + effect_sure_size(effect);
    uint64_t sure = end > line->address ? min_u64(end - line->address, SET_LINE) : 0;
    return line->mask & ~bytes_between(0, (unsigned)sure);
}

void effect_end_found(struct tracker *tracker, const struct effect *effect, struct cause cause)
{
    const struct byte_lines *found = &tracker->found;
    cause.is_guessed = found->list.count && cause.reason != END_GUESSED &&
                       effect_guesses(effect, &found->list.items[found->list.count - 1]);
    tracker_end_found(tracker, cause);
}

void tracker_carry_found(struct tracker *tracker, uint64_t distance)
{
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        struct byte_line moved = tracker->found.list.items[i];
        moved.address += distance;
        tracker->memory.failed |= !array_append(&tracker->carried.list, &moved, 1);
    }
}

void tracker_put_carried(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->carried.list.count; i++) {
        const struct byte_line *line = &tracker->carried.list.items[i];
        byte_set_add(&tracker->memory, line->address, line->mask & ~line->guessed, line->known,
                     line->values);
        byte_set_add_guessed(&tracker->memory, line->address, line->mask & line->guessed);
    }
    tracker->carried.list.count = 0;
}
