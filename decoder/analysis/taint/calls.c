/* The trail through library and system calls, in both directions. */
#include "decoder/analysis/taint/tracker.h"

#define WHOLE_REGISTER 0xff

/* The register that points at what an effect reads, as a set, if addresses are followed. */
static uint64_t pointer_place(const struct tracker *tracker, const struct action *action,
                              const struct effect *read)
{
    return tracker->question->addresses && read->argument != NO_ARGUMENT
               ? PLACE_BIT(action->places[read->argument])
               : 0;
}

/* The read that a copy is made from, or NULL. */
static const struct effect *source_of(const struct tracker *tracker, const struct action *action,
                                      const struct effect *copy)
{
    const struct effect *effects = action_effects(tracker->decoded, action);
    for (unsigned i = 0; i < action->effect_count; i++)
        if (effects[i].kind == EFFECT_READ && effects[i].address == copy->source)
            return &effects[i];
    return NULL;
}

static uint64_t source_pointer(const struct tracker *tracker, const struct action *action,
                               const struct effect *copy)
{
    const struct effect *read = source_of(tracker, action, copy);
    return read ? pointer_place(tracker, action, read) : 0;
}

static void select_action(struct tracker *tracker, const struct action *action)
{
    tracker_select(tracker);
    tracker_select_call(tracker, action->call);
}

/* Keeps `found` for later, as it will lie once moved by `distance`. */
static void carry_found(struct tracker *tracker, uint64_t distance)
{
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        tracker->found.list.items[i].address += distance;
        tracker->memory.failed |=
            !array_append(&tracker->carried.list, &tracker->found.list.items[i], 1);
    }
}

static void put_carried(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->carried.list.count; i++) {
        const struct byte_line *bytes = &tracker->carried.list.items[i];
        byte_set_add(&tracker->memory, bytes->address, bytes->mask, bytes->known, bytes->values);
    }
    tracker->carried.list.count = 0;
}

/* A call may take long, and there may be nothing but calls. */
static bool goes_on(struct tracker *tracker, const struct action *action)
{
    enum { LONG_RANGE = 1 << 14 };
    const struct effect *effects = action_effects(tracker->decoded, action);
    for (unsigned i = 0; i < action->effect_count && !tracker->failed; i++)
        tracker->failed = effects[i].size > LONG_RANGE && !task_continue(tracker->task);
    return !tracker->failed;
}

/* Going backward. */

/* What turns out to be wanted from before the call. */
struct needs {
    uint64_t places;
    uint64_t low_bytes; /* places of which only that is */
    bool inputs, anything;
};

/*
 * Should those bytes turn out to have changed unseen, this call is the likeliest to have done it.
 */
static void note_suspect(struct tracker *tracker, const struct action *action, uint64_t pointer)
{
    tracker_find(tracker, pointer, POINTER_REACH);
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        const struct byte_line *bytes = &tracker->found.list.items[i];
        struct suspect *suspect = &byte_set_line(&tracker->memory, bytes->address)->suspect;
        uint32_t distance = (uint32_t)(bytes->address + __builtin_ctzll(bytes->mask) - pointer);
        if (!suspect->mask || distance < suspect->distance)
            *suspect = (struct suspect){ bytes->mask, tracker->number, action->call, distance };
    }
}

/* Bytes that were read with another value than a fill gave them are not its doing. */
static void disown_unfilled(struct tracker *tracker, const struct effect *fill)
{
    uint8_t values[SET_LINE];
    memset(values, fill->fill, sizeof values);
    tracker_find(tracker, fill->address, fill->size);
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        const struct byte_line *bytes = &tracker->found.list.items[i];
        tracker_end_changed(
            tracker, bytes->address,
            byte_set_differing(&tracker->memory, bytes->address, bytes->mask, values));
    }
}

/* Bytes that the call only may have written are followed both ways. */
static void release_found(struct tracker *tracker, const struct effect *effect)
{
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        struct byte_line *bytes = &tracker->found.list.items[i];
        if (effect->extent == EXTENT_EXACT) {
            byte_set_remove(&tracker->memory, bytes->address, bytes->mask);
        } else {
            byte_set_line(&tracker->memory, bytes->address)->bytes.covered |= bytes->mask;
            bytes->known = 0;
        }
    }
}

static void undo_write(struct tracker *tracker, const struct action *action,
                       const struct effect *effect, struct needs *needs)
{
    if (effect->kind == EFFECT_FILL && effect->extent == EXTENT_EXACT)
        disown_unfilled(tracker, effect);
    if (!tracker_find(tracker, effect->address, effect->size))
        return;
    needs->anything = true;
    release_found(tracker, effect);
    if (effect->kind == EFFECT_COPY) {
        carry_found(tracker, effect->source - effect->address);
        needs->places |= source_pointer(tracker, action, effect);
    } else if (effect->kind == EFFECT_FILL && effect->fill_argument != NO_ARGUMENT) {
        needs->low_bytes |= PLACE_BIT(action->places[effect->fill_argument]);
    } else if (effect->kind == EFFECT_DERIVED) {
        needs->inputs = true;
        if (action->reads_more)
            tracker_end_found(tracker, cause_of_call(END_OUTSIDE, action->call));
    } else {
        tracker_end_found(
            tracker,
            cause_of_call(effect->kind == EFFECT_FILL ? END_CONSTANT : END_OUTSIDE, action->call));
    }
}

/* False if the call has none that can be followed. */
static bool follow_inputs(struct tracker *tracker, const struct action *action, struct needs *needs)
{
    const struct effect *effect = action_effects(tracker->decoded, action);
    bool any = action->values;
    needs->places |= action->values;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        byte_set_add_range(&tracker->memory, effect->address, effect->size, effect->bytes,
                           effect->byte_count);
        needs->places |= pointer_place(tracker, action, effect);
        any = true;
    }
    return any;
}

static void taint_registers(struct tracker *tracker, uint64_t places, uint64_t bytes)
{
    for (; places; places &= places - 1) {
        unsigned place = __builtin_ctzll(places);
        tracker_set_register(tracker, place, tracker->registers->bytes[place] | bytes);
    }
}

void action_backward(struct tracker *tracker, const struct action *action)
{
    const struct effect *effects = action_effects(tracker->decoded, action);
    unsigned result = tracker->trace->arch->result;
    struct cause outside = cause_of_call(END_OUTSIDE, action->call);
    struct needs needs = { .anything = tracker->registers->places & action->clobbered };
    uint64_t returned = 0, pointer;
    if (!goes_on(tracker, action))
        return;
    if (action->result == RESULT_ARGUMENT || action->result == RESULT_DERIVED) {
        returned = tracker->registers->bytes[result];
        needs.inputs = returned && action->result == RESULT_DERIVED;
        tracker_set_register(tracker, result, 0);
    }
    tracker_drop_places(tracker, action->clobbered, outside);
    for (unsigned i = action->effect_count; i--;)
        if (effects[i].kind != EFFECT_READ)
            undo_write(tracker, action, &effects[i], &needs);
    for (unsigned i = 0; (!action->is_known || action->is_partial) && i < MAX_ARGUMENTS; i++)
        if (action_pointer(tracker->decoded, action, i, &pointer))
            note_suspect(tracker, action, pointer);

    put_carried(tracker);
    bool hides_inputs = action->reads_more || action->is_partial;
    if (needs.inputs && (!follow_inputs(tracker, action, &needs) || (returned && hides_inputs)))
        tracker_end_places(tracker, PLACE_BIT(result), outside);
    taint_registers(tracker, needs.places, WHOLE_REGISTER);
    taint_registers(tracker, needs.low_bytes, 1);
    if (action->result == RESULT_ARGUMENT)
        taint_registers(tracker, PLACE_BIT(action->places[0]), returned);
    if (needs.anything)
        select_action(tracker, action);
}

/* Going forward. */

/* Whether what the call reads comes out again in a way that is known. */
static bool passes_on(const struct tracker *tracker, const struct action *action)
{
    const struct effect *effects = action_effects(tracker->decoded, action);
    bool passes = action->result == RESULT_DERIVED;
    for (unsigned i = 0; i < action->effect_count; i++)
        passes |= effects[i].kind == EFFECT_COPY || effects[i].kind == EFFECT_DERIVED;
    return passes && !action->is_partial;
}

/* The followed bytes that a call of unknown effect is given a pointer to, as far as they run. */
static bool hand_over(struct tracker *tracker, const struct action *action, uint64_t pointer)
{
    uint64_t mask = UINT64_MAX, at = pointer;
    for (; mask == UINT64_MAX && at - pointer < POINTER_REACH; at += SET_LINE) {
        mask = byte_set_mask(&tracker->memory, at, UINT64_MAX);
        tracker_end_bytes(tracker, at, mask & ~(mask + 1),
                          cause_of_call(END_OUTSIDE, action->call));
    }
    return byte_set_mask(&tracker->memory, pointer, 1);
}

/* Whether any input is followed. Adds the registers that are inputs to `used`. */
static bool take_inputs(struct tracker *tracker, const struct action *action, uint64_t *used)
{
    const struct effect *effect = action_effects(tracker->decoded, action);
    uint64_t places = action->values, pointer;
    bool passes = passes_on(tracker, action), any = false;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        places |= pointer_place(tracker, action, effect);
        any |= tracker_find(tracker, effect->address, effect->size);
        if (!passes)
            tracker_end_found(tracker, cause_of_call(END_OUTSIDE, action->call));
    }
    for (unsigned i = 0; !action->is_known && i < MAX_ARGUMENTS; i++)
        if (action_pointer(tracker->decoded, action, i, &pointer))
            any |= hand_over(tracker, action, pointer);
    /* Where the format is not known, a value may be a string that is printed. */
    for (unsigned i = 0; action->reads_more && i < MAX_ARGUMENTS; i++)
        if ((action->values & PLACE_BIT(action->places[i])) &&
            action_pointer(tracker->decoded, action, i, &pointer))
            any |= hand_over(tracker, action, pointer);
    *used |= passes ? places : 0;
    return any || (places & tracker->registers->places);
}

/* Writes an effect's range: all of it followed, or else just the bytes that are being carried. */
static void redo_write(struct tracker *tracker, const struct action *action,
                       const struct effect *effect, bool all)
{
    if (effect->extent == EXTENT_EXACT) {
        for (size_t i = 0; i < tracker->carried.list.count; i++)
            byte_set_remove(&tracker->memory, tracker->carried.list.items[i].address,
                            tracker->carried.list.items[i].mask);
        if (!all && tracker_find(tracker, effect->address, effect->size))
            tracker_end_found(tracker, action->call ? cause_of_call(END_OVERWRITTEN, action->call)
                                                    : BECAUSE(END_OVERWRITTEN));
        byte_set_remove_range(&tracker->memory, effect->address, effect->size);
    }
    for (size_t i = 0; effect->extent != EXTENT_EXACT && i < tracker->carried.list.count; i++)
        tracker->carried.list.items[i].known = 0;
    put_carried(tracker);
    if (all) {
        byte_set_remove_range(&tracker->memory, effect->address, effect->size);
        byte_set_add_range(&tracker->memory, effect->address, effect->size, NULL, 0);
    }
}

/* Tells whether a followed byte fills memory. */
static bool redo_writes(struct tracker *tracker, const struct action *action, bool derived,
                        uint64_t *used)
{
    const struct effect *effect = action_effects(tracker->decoded, action);
    bool filled = false;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        bool all = derived && effect->kind == EFFECT_DERIVED;
        if (effect->kind == EFFECT_COPY) {
            all = source_pointer(tracker, action, effect) & tracker->registers->places;
            tracker_find(tracker, effect->source, effect->size);
            carry_found(tracker, effect->address - effect->source);
        } else if (effect->kind == EFFECT_FILL && effect->fill_argument != NO_ARGUMENT) {
            all = tracker->registers->bytes[action->places[effect->fill_argument]] & 1;
            *used |= PLACE_BIT(action->places[effect->fill_argument]);
            filled |= all;
        }
        if (effect->kind != EFFECT_READ)
            redo_write(tracker, action, effect, all);
    }
    return filled;
}

/* The followed registers that may be floating-point arguments, which a whole vector is not. */
static uint64_t given_reals(const struct tracker *tracker, const struct action *action)
{
    uint64_t places = 0;
    if ((action->is_known && !action->reads_more) || !(action->clobbered & PLACE_BIT(PLACE_VECTOR)))
        return 0;
    for (unsigned place = PLACE_VECTOR; place < PLACE_VECTOR + REAL_ARGUMENTS; place++)
        if (tracker->registers->bytes[place] <= WHOLE_REGISTER)
            places |= PLACE_BIT(place);
    return places;
}

void action_forward(struct tracker *tracker, const struct action *action)
{
    if (!goes_on(tracker, action))
        return;
    unsigned result = tracker->trace->arch->result;
    uint64_t used = 0, returned = 0;
    bool derived = take_inputs(tracker, action, &used);
    bool filled = redo_writes(tracker, action, derived, &used);
    if (action->result == RESULT_ARGUMENT) {
        returned = tracker->registers->bytes[action->places[0]];
        used |= PLACE_BIT(action->places[0]);
    } else if (action->result == RESULT_DERIVED && derived) {
        returned = WHOLE_REGISTER;
    }
    uint64_t given = (action->arguments | action->values | given_reals(tracker, action)) &
                     tracker->registers->places;
    if (derived || filled || given)
        select_action(tracker, action);
    tracker_end_places(tracker, given & ~used, cause_of_call(END_OUTSIDE, action->call));
    for (given &= action->clobbered; given; given &= given - 1)
        tracker_set_register(tracker, __builtin_ctzll(given), 0);
    tracker_drop_places(tracker, action->clobbered & ~(returned ? PLACE_BIT(result) : 0),
                        cause_of_call(END_OVERWRITTEN, action->call));
    if (returned)
        tracker_set_register(tracker, result, returned);
}
