/* One instruction at a time from a value to where it came from. */
#include "decoder/analysis/taint/calls.h"

static struct end guess_of(const struct set_line *line)
{
    return (struct end){ .number = line->suspect.number,
                         .call = line->suspect.call,
                         .reason = END_OUTSIDE,
                         .blame = BLAME_GUESS };
}

void tracker_end_changed(struct tracker *tracker, uint64_t address, uint64_t mask)
{
    for (uint64_t left = mask; left; left &= left - 1) {
        uint64_t at = address + __builtin_ctzll(left), bit = (uint64_t)1 << at % SET_LINE;
        const struct set_line *line = byte_set_line(&tracker->memory, at);

        if (line->bytes.covered & bit)
            continue;
        if (line->suspect.mask & bit)
            tracker_list_bytes(tracker, &tracker->late_ends, guess_of(line), at, 1);
        else
            tracker_end_bytes(tracker, at, 1, cause_of_call(END_OUTSIDE, NO_CALL));
    }
    byte_set_remove(&tracker->memory, address, mask);
}

/* No read shows whether a call that was given a pointer close to these bytes has replaced them, so
 * it is listed beside the store. */
static void list_unchecked(struct tracker *tracker, uint64_t address, uint64_t mask)
{
    for (; mask; mask &= mask - 1) {
        uint64_t at = address + __builtin_ctzll(mask);
        const struct set_line *line = byte_set_line(&tracker->memory, at);
        uint64_t unchecked = line->suspect.mask & ~line->bytes.known & ~line->bytes.guessed;
        if (line->suspect.is_close && (unchecked >> at % SET_LINE & 1))
            tracker_list_bytes(tracker, &tracker->late_ends, guess_of(line), at, 1);
    }
}

/* Which of the bytes that the instruction stores are followed. */
static uint64_t wanted_stores(struct tracker *tracker)
{
    const struct decoded_access *access = decoded_writes(tracker->decoded, tracker->step);
    uint64_t wanted = 0;
    for (unsigned left = tracker->step->write_count; left; left--, access++) {
        if (unlikely(access->is_bulk)) {
            wanted |= tracker_find(tracker, access->address, access->size) ? bulk_bits(access) : 0;
            continue;
        }
        uint64_t mask =
            byte_set_mask(&tracker->memory, access->address, bytes_between(0, access->size));
        uint64_t changed =
            mask && access->is_known
                ? byte_set_differing(&tracker->memory, access->address, mask, access->value)
                : 0;
        if (unlikely(changed))
            tracker_end_changed(tracker, access->address, changed);
        if (unlikely(tracker->has_suspects))
            list_unchecked(tracker, access->address, mask & ~changed);
        wanted |= (mask & ~changed) << access->offset;
    }
    return wanted;
}

/* Stops following what was stored. With a `cause`, that is an end. */
static void settle_stores(struct tracker *tracker, const struct cause *cause)
{
    const struct decoded_access *access = decoded_writes(tracker->decoded, tracker->step);
    for (unsigned left = tracker->step->write_count; left; left--, access++) {
        if (cause && tracker_find(tracker, access->address, access->size))
            tracker_end_found(tracker, *cause);
        if (access->is_bulk)
            byte_set_remove_range(&tracker->memory, access->address, access->size);
        else
            byte_set_remove(&tracker->memory, access->address, bytes_between(0, access->size));
    }
}

static void follow_loads(struct tracker *tracker, uint64_t wanted)
{
    const struct decoded_access *access = decoded_reads(tracker->decoded, tracker->step);
    for (unsigned left = tracker->step->read_count; left; left--, access++) {
        if (likely(!access->is_bulk))
            byte_set_add(&tracker->memory, access->address,
                         wanted >> access->offset & bytes_between(0, access->size),
                         access->is_known ? UINT64_MAX : 0, access->value);
        else if (wanted & bulk_bits(access))
            byte_set_add_range(&tracker->memory, access->address, access->size, access->value,
                               access->is_known ? access->size : 0);
    }
}

/* Sets `flowing` to the followed bytes of the registers that are written, and gives those. */
static uint64_t take_results(struct tracker *tracker, const struct site_flow *flow)
{
    const struct place_bytes *result = tracker->results.items + flow->results;
    uint64_t places = 0;
    for (unsigned left = flow->result_count; left; left--, result++) {
        uint64_t bytes = tracker->registers->bytes[result->place];
        tracker->flowing[result->place] = bytes & result->bytes;
        places |= (uint64_t)((bytes & result->bytes) != 0) << result->place;
        tracker_set_register(tracker, result->place, bytes & ~result->bytes);
    }
    return places;
}

/* Which results have a source, and which of the bytes loaded are among those. */
struct sources {
    uint64_t fed, loaded;
    bool memory_fed, is_unrecorded;
};

static struct sources follow_moves(struct tracker *tracker, const struct site_flow *flow)
{
    const struct move *move = tracker->moves.items + flow->moves;
    struct sources sources = { 0 };
    for (unsigned left = flow->move_count; left; left--, move++) {
        uint64_t bytes = move_backward(move, tracker->flowing[move->to]);
        if (!bytes)
            continue;
        if (move->from != PLACE_MEMORY) {
            tracker_set_register(tracker, move->from,
                                 tracker->registers->bytes[move->from] | bytes);
        } else if (tracker->step->read_count) {
            sources.loaded |= bytes;
        } else {
            sources.is_unrecorded = true;
            continue;
        }
        if (move->kind != MOVE_ADDRESS && move->to == PLACE_MEMORY)
            sources.memory_fed = true;
        else if (move->kind != MOVE_ADDRESS)
            sources.fed |= PLACE_BIT(move->to);
    }
    return sources;
}

static void undo(struct tracker *tracker, const struct site_flow *flow, uint64_t stored)
{
    static const uint8_t reasons[] = { [ORIGIN_CONSTANT] = END_CONSTANT,
                                       [ORIGIN_MACHINE] = END_INPUT,
                                       [ORIGIN_HIDDEN] = END_UNKNOWN };
    uint64_t written = take_results(tracker, flow);
    if (!written && !stored)
        return;
    tracker_select(tracker);
    tracker->flowing[PLACE_MEMORY] = stored;
    struct sources sources = follow_moves(tracker, flow);
    bool is_unknown =
        sources.is_unrecorded || flow->origin == ORIGIN_HIDDEN || (stored && !flow->stores);
    struct cause cause = BECAUSE(is_unknown ? END_UNKNOWN : reasons[flow->origin]);
    if (written & ~sources.fed)
        tracker_end_places(tracker, written & ~sources.fed, cause);
    if (stored)
        settle_stores(tracker, sources.memory_fed ? NULL : &cause);
    if (sources.loaded)
        follow_loads(tracker, sources.loaded);
    for (; written; written &= written - 1)
        tracker->flowing[__builtin_ctzll(written)] = 0;
}

/* What came after the instruction's own work, and what it is seen to set if it is not known. */
static void undo_note(struct tracker *tracker, const struct note *note)
{
    if (note->restore_after)
        saved_restore_backward(tracker, tracker_point(tracker, note->restore_after));
    if (note->returns_outside)
        tracker_drop_places(tracker, volatile_places(tracker->trace->abi),
                            cause_of_call(END_OUTSIDE, note->returns_to));
    if (note->has_action)
        action_backward(tracker, &note->action);
    if (note->save_after)
        saved_save_backward(tracker, tracker_point(tracker, note->save_after));
    if (note->changed & tracker->registers->places) {
        tracker_select(tracker);
        tracker_drop_places(tracker, note->changed, BECAUSE(END_UNKNOWN));
    }
}

void tracker_undo_arrival(struct tracker *tracker, const struct note *note)
{
    tracker_end_arrival(tracker, note);
    if (note->restore_before)
        saved_restore_backward(tracker, tracker_point(tracker, note->restore_before));
    else
        tracker_drop_places(tracker, note->replaced,
                            note->follows_gap ? BECAUSE(END_UNKNOWN)
                                              : cause_of_call(END_OUTSIDE, NO_CALL));
    if (note->save_before)
        saved_save_backward(tracker, tracker_point(tracker, note->save_before));
}

void track_backward(struct tracker *tracker, size_t first, size_t end)
{
    for (size_t index = end; index-- > first && !tracker->failed;) {
        tracker_move_to(tracker, index);
        const struct decoded_step *step = tracker->step;
        if (unlikely(step->note))
            undo_note(tracker, &tracker->decoded->notes.items[step->note]);
        if (unlikely(tracker->saved.waiting) && step->write_count)
            saved_select_spill(tracker);
        uint64_t stored = step->write_count ? wanted_stores(tracker) : 0;
        if (stored || tracker->registers->places) {
            const struct site_flow *flow = tracker_flow(tracker, step->site);
            if (stored || (flow->writes & tracker->registers->places))
                undo(tracker, flow, stored);
        }
        if (unlikely(step->note))
            tracker_undo_arrival(tracker, &tracker->decoded->notes.items[step->note]);
    }
}
