/* The trail through library and system calls, in both directions. */
#include "decoder/analysis/taint/walk.h"

#define WHOLE_REGISTER 0xff

/* The register that points at what an effect reads, as a set, if addresses are followed. */
static uint64_t pointer_place(const struct walk *walk, const struct action *action,
                              const struct effect *read)
{
    return walk->question->addresses && read->argument != NO_ARGUMENT
               ? PLACE_BIT(action->places[read->argument])
               : 0;
}

/* The read that a copy is made from, or NULL. */
static const struct effect *source_of(const struct walk *walk, const struct action *action,
                                      const struct effect *copy)
{
    const struct effect *effects = action_effects(walk->tape, action);
    for (unsigned i = 0; i < action->effect_count; i++)
        if (effects[i].kind == EFFECT_READ && effects[i].address == copy->source)
            return &effects[i];
    return NULL;
}

static uint64_t source_pointer(const struct walk *walk, const struct action *action,
                               const struct effect *copy)
{
    const struct effect *read = source_of(walk, action, copy);
    return read ? pointer_place(walk, action, read) : 0;
}

static void select_action(struct walk *walk, const struct action *action)
{
    walk_select(walk);
    walk_select_call(walk, action->call);
}

/* Keeps `found` for later, as it will lie once moved by `distance`. */
static void carry_found(struct walk *walk, uint64_t distance)
{
    for (size_t i = 0; i < walk->found.list.count; i++) {
        walk->found.list.items[i].address += distance;
        walk->memory.failed |= !array_append(&walk->carried.list, &walk->found.list.items[i], 1);
    }
}

static void put_carried(struct walk *walk)
{
    for (size_t i = 0; i < walk->carried.list.count; i++) {
        const struct patch *patch = &walk->carried.list.items[i];
        byte_set_add(&walk->memory, patch->address, patch->mask, patch->known, patch->values);
    }
    walk->carried.list.count = 0;
}

/* A call may take long, and there may be nothing but calls. */
static bool goes_on(struct walk *walk, const struct action *action)
{
    enum { LONG_RANGE = 1 << 14 };
    const struct effect *effects = action_effects(walk->tape, action);
    for (unsigned i = 0; i < action->effect_count && !walk->failed; i++)
        walk->failed = effects[i].size > LONG_RANGE && !task_continue(walk->task);
    return !walk->failed;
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
static void cast_suspicion(struct walk *walk, const struct action *action, uint64_t pointer)
{
    walk_find(walk, pointer, POINTER_REACH);
    for (size_t i = 0; i < walk->found.list.count; i++) {
        const struct patch *patch = &walk->found.list.items[i];
        struct suspect *suspect = &byte_set_line(&walk->memory, patch->address)->suspect;
        uint32_t distance = (uint32_t)(patch->address + __builtin_ctzll(patch->mask) - pointer);
        if (!suspect->mask || distance < suspect->distance)
            *suspect = (struct suspect){ patch->mask, walk->number, action->call, distance };
    }
}

/* Bytes that were read with another value than a fill gave them are not its doing. */
static void disown_unfilled(struct walk *walk, const struct effect *fill)
{
    uint8_t values[SET_LINE];
    memset(values, fill->fill, sizeof values);
    walk_find(walk, fill->address, fill->size);
    for (size_t i = 0; i < walk->found.list.count; i++) {
        const struct patch *patch = &walk->found.list.items[i];
        walk_disown(walk, patch->address,
                    byte_set_differing(&walk->memory, patch->address, patch->mask, values));
    }
}

/* Bytes that the call only may have written are followed both ways. */
static void release_found(struct walk *walk, const struct effect *effect)
{
    for (size_t i = 0; i < walk->found.list.count; i++) {
        struct patch *patch = &walk->found.list.items[i];
        if (effect->extent == EXTENT_EXACT) {
            byte_set_remove(&walk->memory, patch->address, patch->mask);
        } else {
            byte_set_line(&walk->memory, patch->address)->patch.covered |= patch->mask;
            patch->known = 0;
        }
    }
}

static void undo_write(struct walk *walk, const struct action *action, const struct effect *effect,
                       struct needs *needs)
{
    if (effect->kind == EFFECT_FILL && effect->extent == EXTENT_EXACT)
        disown_unfilled(walk, effect);
    if (!walk_find(walk, effect->address, effect->size))
        return;
    needs->anything = true;
    release_found(walk, effect);
    if (effect->kind == EFFECT_COPY) {
        carry_found(walk, effect->source - effect->address);
        needs->places |= source_pointer(walk, action, effect);
    } else if (effect->kind == EFFECT_FILL && effect->fill_argument != NO_ARGUMENT) {
        needs->low_bytes |= PLACE_BIT(action->places[effect->fill_argument]);
    } else if (effect->kind == EFFECT_DERIVED) {
        needs->inputs = true;
        if (action->reads_more)
            walk_end_found(walk, cause_of_call(END_OUTSIDE, action->call));
    } else {
        walk_end_found(walk, cause_of_call(effect->kind == EFFECT_FILL ? END_CONSTANT : END_OUTSIDE,
                                           action->call));
    }
}

/* False if the call has none that can be followed. */
static bool follow_inputs(struct walk *walk, const struct action *action, struct needs *needs)
{
    const struct effect *effect = action_effects(walk->tape, action);
    bool any = action->values;
    needs->places |= action->values;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        byte_set_add_range(&walk->memory, effect->address, effect->size, effect->bytes,
                           effect->byte_count);
        needs->places |= pointer_place(walk, action, effect);
        any = true;
    }
    return any;
}

static void hold_all(struct walk *walk, uint64_t places, uint64_t bytes)
{
    for (; places; places &= places - 1) {
        unsigned place = __builtin_ctzll(places);
        walk_hold(walk, place, walk->held->bytes[place] | bytes);
    }
}

void action_backward(struct walk *walk, const struct action *action)
{
    const struct effect *effects = action_effects(walk->tape, action);
    unsigned result = walk->trace->arch->result;
    struct cause outside = cause_of_call(END_OUTSIDE, action->call);
    struct needs needs = { .anything = walk->held->places & action->clobbered };
    uint64_t returned = 0, pointer;
    if (!goes_on(walk, action))
        return;
    if (action->result == RESULT_ARGUMENT || action->result == RESULT_DERIVED) {
        returned = walk->held->bytes[result];
        needs.inputs = returned && action->result == RESULT_DERIVED;
        walk_hold(walk, result, 0);
    }
    walk_drop_places(walk, action->clobbered, outside);
    for (unsigned i = action->effect_count; i--;)
        if (effects[i].kind != EFFECT_READ)
            undo_write(walk, action, &effects[i], &needs);
    for (unsigned i = 0; (!action->is_known || action->is_partial) && i < MAX_ARGUMENTS; i++)
        if (action_pointer(walk->tape, action, i, &pointer))
            cast_suspicion(walk, action, pointer);

    put_carried(walk);
    bool hides_inputs = action->reads_more || action->is_partial;
    if (needs.inputs && (!follow_inputs(walk, action, &needs) || (returned && hides_inputs)))
        walk_end_places(walk, PLACE_BIT(result), outside);
    hold_all(walk, needs.places, WHOLE_REGISTER);
    hold_all(walk, needs.low_bytes, 1);
    if (action->result == RESULT_ARGUMENT)
        hold_all(walk, PLACE_BIT(action->places[0]), returned);
    if (needs.anything)
        select_action(walk, action);
}

/* Going forward. */

/* Whether what the call reads comes out again in a way that is known. */
static bool passes_on(const struct walk *walk, const struct action *action)
{
    const struct effect *effects = action_effects(walk->tape, action);
    bool passes = action->result == RESULT_DERIVED;
    for (unsigned i = 0; i < action->effect_count; i++)
        passes |= effects[i].kind == EFFECT_COPY || effects[i].kind == EFFECT_DERIVED;
    return passes && !action->is_partial;
}

/* The followed bytes that a call of unknown effect is given a pointer to, as far as they run. */
static bool hand_over(struct walk *walk, const struct action *action, uint64_t pointer)
{
    uint64_t mask = UINT64_MAX, at = pointer;
    for (; mask == UINT64_MAX && at - pointer < POINTER_REACH; at += SET_LINE) {
        mask = byte_set_mask(&walk->memory, at, UINT64_MAX);
        walk_end_bytes(walk, at, mask & ~(mask + 1), cause_of_call(END_OUTSIDE, action->call));
    }
    return byte_set_mask(&walk->memory, pointer, 1);
}

/* Whether any input is followed. Adds the registers that are inputs to `used`. */
static bool take_inputs(struct walk *walk, const struct action *action, uint64_t *used)
{
    const struct effect *effect = action_effects(walk->tape, action);
    uint64_t places = action->values, pointer;
    bool passes = passes_on(walk, action), any = false;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        places |= pointer_place(walk, action, effect);
        any |= walk_find(walk, effect->address, effect->size);
        if (!passes)
            walk_end_found(walk, cause_of_call(END_OUTSIDE, action->call));
    }
    for (unsigned i = 0; !action->is_known && i < MAX_ARGUMENTS; i++)
        if (action_pointer(walk->tape, action, i, &pointer))
            any |= hand_over(walk, action, pointer);
    /* Where the format is not known, a value may be a string that is printed. */
    for (unsigned i = 0; action->reads_more && i < MAX_ARGUMENTS; i++)
        if ((action->values & PLACE_BIT(action->places[i])) &&
            action_pointer(walk->tape, action, i, &pointer))
            any |= hand_over(walk, action, pointer);
    *used |= passes ? places : 0;
    return any || (places & walk->held->places);
}

/* Writes an effect's range: all of it followed, or else just the bytes that are being carried. */
static void redo_write(struct walk *walk, const struct action *action, const struct effect *effect,
                       bool all)
{
    if (effect->extent == EXTENT_EXACT) {
        for (size_t i = 0; i < walk->carried.list.count; i++)
            byte_set_remove(&walk->memory, walk->carried.list.items[i].address,
                            walk->carried.list.items[i].mask);
        if (!all && walk_find(walk, effect->address, effect->size))
            walk_end_found(walk, action->call ? cause_of_call(END_OVERWRITTEN, action->call)
                                              : BECAUSE(END_OVERWRITTEN));
        byte_set_remove_range(&walk->memory, effect->address, effect->size);
    }
    for (size_t i = 0; effect->extent != EXTENT_EXACT && i < walk->carried.list.count; i++)
        walk->carried.list.items[i].known = 0;
    put_carried(walk);
    if (all) {
        byte_set_remove_range(&walk->memory, effect->address, effect->size);
        byte_set_add_range(&walk->memory, effect->address, effect->size, NULL, 0);
    }
}

/* Tells whether a followed byte fills memory. */
static bool redo_writes(struct walk *walk, const struct action *action, bool derived,
                        uint64_t *used)
{
    const struct effect *effect = action_effects(walk->tape, action);
    bool filled = false;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        bool all = derived && effect->kind == EFFECT_DERIVED;
        if (effect->kind == EFFECT_COPY) {
            all = source_pointer(walk, action, effect) & walk->held->places;
            walk_find(walk, effect->source, effect->size);
            carry_found(walk, effect->address - effect->source);
        } else if (effect->kind == EFFECT_FILL && effect->fill_argument != NO_ARGUMENT) {
            all = walk->held->bytes[action->places[effect->fill_argument]] & 1;
            *used |= PLACE_BIT(action->places[effect->fill_argument]);
            filled |= all;
        }
        if (effect->kind != EFFECT_READ)
            redo_write(walk, action, effect, all);
    }
    return filled;
}

/* The followed registers that may be floating-point arguments, which a whole vector is not. */
static uint64_t given_reals(const struct walk *walk, const struct action *action)
{
    uint64_t places = 0;
    if ((action->is_known && !action->reads_more) || !(action->clobbered & PLACE_BIT(PLACE_VECTOR)))
        return 0;
    for (unsigned place = PLACE_VECTOR; place < PLACE_VECTOR + REAL_ARGUMENTS; place++)
        if (walk->held->bytes[place] <= WHOLE_REGISTER)
            places |= PLACE_BIT(place);
    return places;
}

void action_forward(struct walk *walk, const struct action *action)
{
    if (!goes_on(walk, action))
        return;
    unsigned result = walk->trace->arch->result;
    uint64_t used = 0, returned = 0;
    bool derived = take_inputs(walk, action, &used);
    bool filled = redo_writes(walk, action, derived, &used);
    if (action->result == RESULT_ARGUMENT) {
        returned = walk->held->bytes[action->places[0]];
        used |= PLACE_BIT(action->places[0]);
    } else if (action->result == RESULT_DERIVED && derived) {
        returned = WHOLE_REGISTER;
    }
    uint64_t given =
        (action->arguments | action->values | given_reals(walk, action)) & walk->held->places;
    if (derived || filled || given)
        select_action(walk, action);
    walk_end_places(walk, given & ~used, cause_of_call(END_OUTSIDE, action->call));
    for (given &= action->clobbered; given; given &= given - 1)
        walk_hold(walk, __builtin_ctzll(given), 0);
    walk_drop_places(walk, action->clobbered & ~(returned ? PLACE_BIT(result) : 0),
                     cause_of_call(END_OVERWRITTEN, action->call));
    if (returned)
        walk_hold(walk, result, returned);
}
