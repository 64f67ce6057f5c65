/* From what a library or system call is given, on to what it writes and returns. */
#include "decoder/analysis/taint/calls.h"

enum { ARGUMENT_AREA = 256 };

/* Whether what the call reads comes out again in a way that is known. */
static bool passes_on(const struct action *action)
{
    bool passes = action->result == RESULT_DERIVED;
    for (unsigned i = 0; i < action->effect_count; i++)
        passes |=
            action->effects[i].kind == EFFECT_COPY || action->effects[i].kind == EFFECT_DERIVED;
    return passes && !action->is_partial;
}

/* Reports the followed bytes at a pointer that the call is given, as far as they run on. */
static bool end_pointed_at(struct tracker *tracker, const struct action *action, uint64_t pointer,
                           uint64_t size)
{
    uint64_t mask = UINT64_MAX;
    for (uint64_t at = 0; mask == UINT64_MAX && at < size; at += SET_LINE) {
        mask = byte_set_mask(&tracker->memory, pointer + at,
                             bytes_between(0, (unsigned)min_u64(size - at, SET_LINE)));
        tracker_end_bytes(tracker, pointer + at, mask & ~(mask + 1),
                          cause_of_call(END_OUTSIDE, action->call));
    }
    return byte_set_mask(&tracker->memory, pointer, 1);
}

/* A call of unknown effect may read whatever it has a pointer to. */
static bool take_unlisted_inputs(struct tracker *tracker, const struct action *action)
{
    const struct arch *arch = tracker->trace->arch;
    const struct call *call = replay_call(tracker->decoded->replay, action->call);
    bool any = false;
    for (unsigned i = 0; !action->is_known && i < action->exposed_count; i++)
        any |= end_pointed_at(tracker, action, action->exposed[i].address, action->exposed[i].size);
    /* Arguments on the stack, and those behind a va_list, lie just above the stack pointer. */
    uint64_t stack = action->reads_more
                         ? address_untagged(arch, call_caller_stack(tracker->decoded->replay, call))
                         : 0;
    if (stack && tracker_find(tracker, stack, address_room(arch, stack, ARGUMENT_AREA))) {
        struct cause cause = cause_of_call(END_OUTSIDE, action->call);
        cause.is_guessed = true;
        tracker_end_found(tracker, cause);
    }
    /* Where the format is not known, a value may be a string that is printed. */
    for (unsigned i = 0; action->reads_more && i < MAX_ARGUMENTS; i++) {
        uint64_t pointer = address_untagged(arch, call->arguments[i]);
        if ((action->values & action_places(action, 1U << i)) && (call->known_arguments >> i & 1))
            any |=
                end_pointed_at(tracker, action, pointer, address_room(arch, pointer, EXPOSED_SIZE));
    }
    return any;
}

/* Stops following the bytes that the call finds with other values than they were left with. */
static void end_contradicted(struct tracker *tracker, const struct effect *read)
{
    tracker_find(tracker, read->address, read->byte_count);
    for (size_t i = 0; i < tracker->found.list.count; i++) {
        const struct byte_line *line = &tracker->found.list.items[i];
        uint64_t changed = effect_contradicts(read, line);
        tracker_end_bytes(tracker, line->address, changed, cause_of_call(END_OVERWRITTEN, NO_CALL));
        byte_set_remove(&tracker->memory, line->address, changed);
    }
}

static bool take_read(struct tracker *tracker, const struct action *action,
                      const struct effect *read, bool passes)
{
    if (read->byte_count)
        end_contradicted(tracker, read);
    if (!tracker_find(tracker, read->address, read->size))
        return false;
    const struct byte_lines *found = &tracker->found;
    /* take_unlisted_inputs() reports what starts at the pointer of a call of unknown effect. */
    if (!action->is_known && byte_set_mask(&tracker->memory, read->address, 1))
        return true;
    if (!passes)
        effect_end_found(tracker, read, cause_of_call(END_OUTSIDE, action->call));
    else if (effect_guesses(read, &found->list.items[found->list.count - 1]))
        tracker_end_found(tracker, cause_of_call(END_GUESSED, action->call));
    return true;
}

/* Whether any input is followed. Adds the registers that are inputs to `used`. */
static bool take_inputs(struct tracker *tracker, const struct action *action, uint64_t *used)
{
    const struct effect *effect = action->effects;
    uint64_t places = action->values;
    bool passes = passes_on(action), any = false;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        if (effect->kind != EFFECT_READ)
            continue;
        places |= action->is_known ? action_pointer_place(tracker, action, effect) : 0;
        any |= take_read(tracker, action, effect, passes);
    }
    any |= take_unlisted_inputs(tracker, action);
    *used |= passes ? places : 0;
    return any || (places & tracker->registers->places);
}

/* Writes an effect's range: all of it followed, or else just the bytes that are being carried. */
static void redo_write(struct tracker *tracker, const struct action *action,
                       const struct effect *write, bool all)
{
    struct byte_lines *carried = &tracker->carried;
    if (write->extent == EXTENT_EXACT) {
        for (size_t i = 0; i < carried->list.count; i++)
            byte_set_remove(&tracker->memory, carried->list.items[i].address,
                            carried->list.items[i].mask);
        if (!all && tracker_find(tracker, write->address, write->size))
            tracker_end_found(tracker, action->call ? cause_of_call(END_OVERWRITTEN, action->call)
                                                    : BECAUSE(END_OVERWRITTEN));
        byte_set_remove_range(&tracker->memory, write->address, write->size);
    }
    for (size_t i = 0; write->extent != EXTENT_EXACT && i < carried->list.count; i++) {
        struct byte_line *line = &carried->list.items[i];
        line->guessed |= effect_guesses(write, line);
    }
    tracker_put_carried(tracker);
    if (!all)
        return;
    byte_set_remove_range(&tracker->memory, write->address, write->size);
    byte_set_add_range(&tracker->memory, write->address, write->size, write->bytes,
                       write->byte_count);
    if (write->extent != EXTENT_EXACT && tracker_find(tracker, write->address, write->size))
        tracker_end_found(tracker, cause_of_call(END_GUESSED, action->call));
}

/* Tells whether a followed byte fills memory. */
static bool redo_writes(struct tracker *tracker, const struct action *action, bool derived,
                        uint64_t *used)
{
    const struct effect *effect = action->effects;
    const struct tainted_registers *registers = tracker->registers;
    bool filled = false;
    for (unsigned left = action->effect_count; left; left--, effect++) {
        uint64_t inputs = action_places(action, effect->inputs);
        bool all = derived && effect->kind == EFFECT_DERIVED;
        if (effect->kind == EFFECT_COPY) {
            all = action_source_place(tracker, action, effect) & registers->places;
            tracker_find(tracker, effect->source, effect->size);
            tracker_carry_found(tracker, effect->address - effect->source);
        } else if (effect->kind == EFFECT_CONVERTED) {
            all =
                (inputs & registers->places) ||
                (effect->source_size && tracker_find(tracker, effect->source, effect->source_size));
        } else if (effect->kind == EFFECT_FILL && inputs) {
            all = registers->bytes[__builtin_ctzll(inputs)] & 1;
            *used |= inputs;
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
    for (unsigned i = 0; i < tracker->trace->abi->real_argument_count; i++)
        if (tracker->registers->bytes[PLACE_VECTOR + i] <= WHOLE_REGISTER)
            places |= PLACE_BIT(PLACE_VECTOR + i);
    return places;
}

void action_forward(struct tracker *tracker, const struct action *action)
{
    if (!(action = action_refine(tracker, action)))
        return;
    unsigned result = tracker->trace->abi->result;
    uint64_t used = 0, returned = 0;
    bool derived = take_inputs(tracker, action, &used);
    bool filled = redo_writes(tracker, action, derived, &used);
    if (action->result == RESULT_ARGUMENT) {
        returned = tracker->registers->bytes[action->places[0]];
        used |= action_places(action, 1);
    } else if (action->result == RESULT_DERIVED && derived) {
        returned = WHOLE_REGISTER;
    }
    uint64_t given = (action->arguments | action->values | given_reals(tracker, action)) &
                     tracker->registers->places;
    if (derived || filled || given)
        action_select(tracker, action);
    tracker_end_places(tracker, given & ~used, cause_of_call(END_OUTSIDE, action->call));
    tracker_clear_places(tracker, given & action->clobbered);
    tracker_drop_places(tracker, action->clobbered & ~(returned ? PLACE_BIT(result) : 0),
                        cause_of_call(END_OVERWRITTEN, action->call));
    if (returned)
        tracker_set_register(tracker, result, returned);
}
