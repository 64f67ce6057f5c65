/* One instruction at a time from a value to where it went. */
#include "decoder/analysis/taint/calls.h"

/* Which of the bytes that the instruction loads are followed, and still hold what they did. */
static uint64_t followed_loads(struct tracker *tracker)
{
    struct byte_set *memory = &tracker->memory;
    const struct decoded_access *access = decoded_reads(tracker->decoded, tracker->step);
    uint64_t loaded = 0;
    for (unsigned left = tracker->step->read_count; left; left--, access++) {
        if (unlikely(access->is_bulk)) {
            loaded |= tracker_find(tracker, access->address, access->size) ? bulk_bits(access) : 0;
            continue;
        }
        uint64_t mask = byte_set_mask(memory, access->address, bytes_between(0, access->size));
        uint64_t changed = mask && access->is_known
                               ? byte_set_differing(memory, access->address, mask, access->value)
                               : 0;
        if (unlikely(changed)) {
            tracker_end_bytes(tracker, access->address, changed,
                              cause_of_call(END_OVERWRITTEN, NO_CALL));
            byte_set_remove(memory, access->address, changed);
        }
        loaded |= (mask & ~changed) << access->offset;
    }
    return loaded;
}

static void store_bulk(struct tracker *tracker, const struct decoded_access *access, bool followed,
                       struct cause cause)
{
    if (!followed && tracker_find(tracker, access->address, access->size))
        tracker_end_found(tracker, cause);
    byte_set_remove_range(&tracker->memory, access->address, access->size);
    if (followed)
        byte_set_add_range(&tracker->memory, access->address, access->size, access->value,
                           access->is_known ? access->size : 0);
}

static void store(struct tracker *tracker, uint64_t stored, struct cause cause)
{
    struct byte_set *memory = &tracker->memory;
    const struct decoded_access *access = decoded_writes(tracker->decoded, tracker->step);
    for (unsigned left = tracker->step->write_count; left; left--, access++) {
        if (unlikely(access->is_bulk)) {
            store_bulk(tracker, access, stored & bulk_bits(access), cause);
            continue;
        }
        uint64_t all = bytes_between(0, access->size), kept = stored >> access->offset & all;
        uint64_t old =
            kept == all && access->is_known ? 0 : byte_set_mask(memory, access->address, all);
        if (old & ~kept)
            tracker_end_bytes(tracker, access->address, old & ~kept, cause);
        if (old)
            byte_set_remove(memory, access->address, old);
        if (kept)
            byte_set_add(memory, access->address, kept, access->is_known ? all : 0, access->value);
    }
}

/* Sets `flowing` to the bytes that come from followed ones, and tells whether there are any. */
static bool follow_moves(struct tracker *tracker, const struct site_flow *flow, uint64_t loaded)
{
    const struct move *move = tracker->moves.items + flow->moves;
    uint64_t any = 0;
    tracker->registers->bytes[PLACE_MEMORY] = loaded;
    for (unsigned left = flow->move_count; left; left--, move++) {
        uint64_t bytes = move_forward(move, tracker->registers->bytes[move->from]);
        tracker->flowing[move->to] |= bytes;
        any |= bytes;
    }
    return any;
}

/* The instruction takes followed bytes to where the trace does not show. */
static void lose_inputs(struct tracker *tracker, const struct site_flow *flow)
{
    const struct decoded_access *access = decoded_reads(tracker->decoded, tracker->step);
    tracker_end_places(tracker, flow->reads & tracker->registers->places, BECAUSE(END_UNKNOWN));
    for (unsigned left = tracker->step->read_count; left; left--, access++)
        if (tracker_find(tracker, access->address, access->size))
            tracker_end_found(tracker, BECAUSE(END_UNKNOWN));
}

static void redo(struct tracker *tracker, const struct site_flow *flow, uint64_t loaded)
{
    bool is_hidden = flow->origin == ORIGIN_HIDDEN;
    if (follow_moves(tracker, flow, loaded) || (loaded && is_hidden)) {
        tracker_select(tracker);
        if (is_hidden ||
            (tracker->flowing[PLACE_MEMORY] && !tracker->step->write_count && !flow->repeats))
            lose_inputs(tracker, flow);
    }
    struct cause cause = BECAUSE(is_hidden ? END_UNKNOWN : END_OVERWRITTEN);
    const struct place_bytes *result = tracker->results.items + flow->results;
    for (unsigned left = flow->result_count; left; left--, result++) {
        uint64_t old = tracker->registers->bytes[result->place],
                 new = tracker->flowing[result->place];
        if ((old & result->bytes) && !new)
            tracker_end_places(tracker, PLACE_BIT(result->place), cause);
        tracker_set_register(tracker, result->place, (old & ~result->bytes) | new);
        tracker->flowing[result->place] = 0;
    }
    if (tracker->step->write_count)
        store(tracker, tracker->flowing[PLACE_MEMORY], cause);
    tracker->flowing[PLACE_MEMORY] = 0;
}

/* An instruction that is not known may read any register. That is said once for each. */
static void doubt_registers(struct tracker *tracker, uint64_t changed)
{
    struct tainted_registers *registers = tracker->registers;
    tracker_end_places(tracker, registers->places & ~registers->doubted & ~changed,
                       BECAUSE(END_UNKNOWN));
    tracker_drop_places(tracker, changed, BECAUSE(END_UNKNOWN));
    registers->doubted = registers->places;
}

static void redo_note(struct tracker *tracker, const struct note *note)
{
    if (note->has_no_code)
        doubt_registers(tracker, note->changed);
    if (note->save_after)
        saved_save_forward(tracker, tracker_point(tracker, note->save_after));
    if (note->has_action)
        action_forward(tracker, &note->action);
    if (note->returns_outside) {
        const struct abi *abi = tracker->trace->abi;
        tracker_drop_places(tracker, PLACE_BIT(abi->result),
                            cause_of_call(END_OUTSIDE, note->returns_to));
        tracker_drop_places(tracker, volatile_places(abi),
                            cause_of_call(END_OVERWRITTEN, note->returns_to));
    }
    if (note->restore_after)
        saved_restore_forward(tracker, tracker_point(tracker, note->restore_after), 0);
}

/* Takes what happened between the last instruction and this one. */
static void redo_arrival(struct tracker *tracker, const struct note *note)
{
    if (note->save_before)
        saved_save_forward(tracker, tracker_point(tracker, note->save_before));
    if (note->restore_before)
        saved_restore_forward(tracker, tracker_point(tracker, note->restore_before),
                              note->replaced);
    else if (note->follows_gap)
        tracker_drop_places(tracker, note->replaced, BECAUSE(END_UNKNOWN));
    else
        tracker_clear_places(tracker, note->replaced);
    tracker_end_arrival(tracker, note);
}

void track_forward(struct tracker *tracker, size_t first, size_t end)
{
    for (size_t index = first; index < end && !tracker->failed; index++) {
        tracker_move_to(tracker, index);
        const struct decoded_step *step = tracker->step;
        if (unlikely(step->note) && tracker->number != tracker->question->number)
            redo_arrival(tracker, &tracker->decoded->notes.items[step->note]);
        uint64_t loaded = step->read_count ? followed_loads(tracker) : 0;
        if (loaded || step->write_count || tracker->registers->places) {
            const struct site_flow *flow = tracker_flow(tracker, step->site);
            if (loaded || step->write_count ||
                ((flow->reads | flow->writes) & tracker->registers->places))
                redo(tracker, flow, loaded);
        }
        if (unlikely(step->note))
            redo_note(tracker, &tracker->decoded->notes.items[step->note]);
    }
}
