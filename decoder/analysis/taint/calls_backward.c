/* From what a library or system call wrote and returned, back to what it was given. */
#include "decoder/analysis/taint/calls.h"

/* What turns out to be wanted from before the call. */
struct needs {
    uint64_t places;
    uint64_t low_bytes; /* places of which only the lowest byte is wanted */
    bool inputs, anything;
};

/* If those bytes turn out to have changed unseen, this call is the likeliest to have done it. */
static void note_suspect(struct tracker *tracker, const struct action *action,
                         const struct effect *exposed)
{
    tracker->has_suspects |= tracker_find(tracker, exposed->address, exposed->size);
    uint64_t reached = exposed->address;
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        const struct byte_line *line = &tracker->found.list.items[i];
        struct suspect *suspect = &byte_set_line(&tracker->memory, line->address)->suspect;
        uint64_t first = line->address + __builtin_ctzll(line->mask);
        uint16_t distance = (uint16_t)(first - exposed->address);
        bool is_close = first - reached < SET_LINE;
        if (is_close)
            reached = line->address + SET_LINE - __builtin_clzll(line->mask);
        if (!suspect->mask || distance < suspect->distance)
            *suspect =
                (struct suspect){ line->mask, tracker->number, action->call, distance, is_close };
    }
}

/* Bytes that were read with other values than the call gave them are not its doing. */
static void end_contradicted(struct tracker *tracker, const struct effect *write)
{
    tracker_find(tracker, write->address, write->size);
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        const struct byte_line *line = &tracker->found.list.items[i];
        tracker_end_changed(tracker, line->address, effect_contradicts(write, line));
    }
}

/* Bytes that the call only may have written are followed both through it and past it. */
static bool release_found(struct tracker *tracker, const struct effect *write)
{
    bool any_guessed = false;
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        struct byte_line *line = &tracker->found.list.items[i];
        uint64_t guessed = effect_guesses(write, line);
        byte_set_remove(&tracker->memory, line->address, line->mask & ~guessed);
        byte_set_line(&tracker->memory, line->address)->bytes.covered |= guessed;
        line->known &= ~guessed;
        line->guessed |= guessed;
        any_guessed |= guessed != 0;
    }
    return any_guessed;
}

static void undo_write(struct tracker *tracker, const struct action *action,
                       const struct effect *write, struct needs *needs)
{
    if (write->byte_count || write->kind == EFFECT_FILL)
        end_contradicted(tracker, write);
    if (!tracker_find(tracker, write->address, write->size))
        return;
    needs->anything = true;
    bool is_guessed = release_found(tracker, write);
    if (write->kind == EFFECT_OUTSIDE || (write->kind == EFFECT_DERIVED && action->reads_more))
        effect_end_found(tracker, write, cause_of_call(END_OUTSIDE, action->call));
    else if (write->kind == EFFECT_FILL && !write->inputs)
        effect_end_found(tracker, write, cause_of_call(END_CONSTANT, action->call));
    else if (is_guessed)
        tracker_end_found(tracker, cause_of_call(END_GUESSED, action->call));
    needs->inputs |= write->kind == EFFECT_DERIVED;
    if (write->kind == EFFECT_COPY) {
        tracker_carry_found(tracker, write->source - write->address);
        needs->places |= action_source_place(tracker, action, write);
    } else if (write->kind == EFFECT_FILL) {
        needs->low_bytes |= action_places(action, write->inputs);
    } else if (write->kind == EFFECT_CONVERTED) {
        needs->places |= action_places(action, write->inputs);
        for (unsigned at = 0; at < write->source_size; at += SET_LINE) {
            struct byte_line source = { write->source + at,
                                        .mask = bytes_between(0, write->source_size - at) };
            tracker->memory.failed |= !array_append(&tracker->carried.list, &source, 1);
        }
    }
}

static void follow_read(struct tracker *tracker, const struct action *action,
                        const struct effect *read)
{
    uint64_t sure = effect_sure_size(read);
    byte_set_add_range(&tracker->memory, read->address, sure, read->bytes, read->byte_count);
    if (sure == read->size)
        return;
    tracker->memory.is_full |= read->size / SET_LINE > MAX_SET_LINES;
    for (uint64_t at = sure; at < read->size && !tracker->memory.is_full; at += SET_LINE)
        byte_set_add_guessed(&tracker->memory, read->address + at,
                             bytes_between(0, (unsigned)min_u64(read->size - at, SET_LINE)));
    tracker_find(tracker, read->address, read->size);
    tracker_end_found(tracker, cause_of_call(END_GUESSED, action->call));
}

/* False if the call has no input that can be followed. */
static bool follow_inputs(struct tracker *tracker, const struct action *action, struct needs *needs)
{
    const struct effect *effect = action->effects;
    bool any = action->values;
    needs->places |= action->values;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        follow_read(tracker, action, effect);
        needs->places |= action_pointer_place(tracker, action, effect);
        any = true;
    }
    return any;
}

static void follow_registers(struct tracker *tracker, uint64_t places, uint64_t bytes)
{
    for (; places; places &= places - 1) {
        unsigned place = __builtin_ctzll(places);
        tracker_set_register(tracker, place, tracker->registers->bytes[place] | bytes);
    }
}

void action_backward(struct tracker *tracker, const struct action *action)
{
    if (!(action = action_refine(tracker, action)))
        return;
    unsigned result = tracker->trace->abi->result;
    struct cause outside = cause_of_call(END_OUTSIDE, action->call);
    struct needs needs = { .anything = tracker->registers->places & action->clobbered };
    uint64_t returned = 0;
    if (action->result == RESULT_ARGUMENT || action->result == RESULT_DERIVED) {
        returned = tracker->registers->bytes[result];
        needs.inputs = returned && action->result == RESULT_DERIVED;
        tracker_set_register(tracker, result, 0);
    }
    tracker_drop_places(tracker, action->clobbered, outside);
    for (unsigned i = action->effect_count; i--;)
        if (action->effects[i].kind != EFFECT_READ)
            undo_write(tracker, action, &action->effects[i], &needs);
    for (unsigned i = 0; i < action->exposed_count; i++)
        note_suspect(tracker, action, &action->exposed[i]);

    tracker_put_carried(tracker);
    bool hides_inputs = action->reads_more || action->is_partial;
    if (needs.inputs && (!follow_inputs(tracker, action, &needs) || (returned && hides_inputs)))
        tracker_end_places(tracker, PLACE_BIT(result), outside);
    follow_registers(tracker, needs.places, WHOLE_REGISTER);
    follow_registers(tracker, needs.low_bytes, 1);
    if (action->result == RESULT_ARGUMENT)
        follow_registers(tracker, action_places(action, 1), returned);
    if (needs.anything)
        action_select(tracker, action);
}
