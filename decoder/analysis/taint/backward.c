/* One instruction at a time from a value to where it came from. */
#include "decoder/analysis/taint/walk.h"

void walk_disown(struct walk *walk, uint64_t address, uint64_t mask)
{
    for (uint64_t left = mask; left; left &= left - 1) {
        uint64_t at = address + __builtin_ctzll(left), bit = (uint64_t)1 << at % SET_LINE;
        const struct set_line *line = byte_set_line(&walk->memory, at);
        struct end guess = { .number = line->suspect.number,
                             .call = line->suspect.call,
                             .reason = END_OUTSIDE,
                             .blame = BLAME_GUESS };
        if (line->patch.covered & bit)
            continue;
        if (line->suspect.mask & bit)
            walk_list_bytes(walk, &walk->late_ends, guess, at, 1);
        else
            walk_end_bytes(walk, at, 1, cause_of_call(END_OUTSIDE, NO_CALL));
    }
    byte_set_remove(&walk->memory, address, mask);
}

/* Which of the bytes that the instruction stores are followed. */
static uint64_t wanted_stores(struct walk *walk)
{
    const struct contact *contact = beat_writes(walk->tape, walk->beat);
    uint64_t wanted = 0;
    for (unsigned left = walk->beat->write_count; left; left--, contact++) {
        if (unlikely(contact->is_lump)) {
            wanted |= walk_find(walk, contact->address, contact->size) ? lump_bits(contact) : 0;
            continue;
        }
        uint64_t mask =
            byte_set_mask(&walk->memory, contact->address, bytes_between(0, contact->size));
        uint64_t changed =
            mask && contact->is_known
                ? byte_set_differing(&walk->memory, contact->address, mask, contact->value)
                : 0;
        if (unlikely(changed))
            walk_disown(walk, contact->address, changed);
        wanted |= (mask & ~changed) << contact->offset;
    }
    return wanted;
}

/* Stops following what was stored. With a `cause`, that is an end. */
static void settle_stores(struct walk *walk, const struct cause *cause)
{
    const struct contact *contact = beat_writes(walk->tape, walk->beat);
    for (unsigned left = walk->beat->write_count; left; left--, contact++) {
        if (cause && walk_find(walk, contact->address, contact->size))
            walk_end_found(walk, *cause);
        if (contact->is_lump)
            byte_set_remove_range(&walk->memory, contact->address, contact->size);
        else
            byte_set_remove(&walk->memory, contact->address, bytes_between(0, contact->size));
    }
}

static void follow_loads(struct walk *walk, uint64_t wanted)
{
    const struct contact *contact = beat_reads(walk->tape, walk->beat);
    for (unsigned left = walk->beat->read_count; left; left--, contact++) {
        if (likely(!contact->is_lump))
            byte_set_add(&walk->memory, contact->address,
                         wanted >> contact->offset & bytes_between(0, contact->size),
                         contact->is_known ? UINT64_MAX : 0, contact->value);
        else if (wanted & lump_bits(contact))
            byte_set_add_range(&walk->memory, contact->address, contact->size, contact->value,
                               contact->is_known ? contact->size : 0);
    }
}

/* Sets `flowing` to the followed bytes of the registers that are written, and gives those. */
static uint64_t take_results(struct walk *walk, const struct recipe *recipe)
{
    const struct result *result = walk->results.items + recipe->results;
    uint64_t places = 0;
    for (unsigned left = recipe->result_count; left; left--, result++) {
        uint64_t bytes = walk->held->bytes[result->place];
        walk->flowing[result->place] = bytes & result->bytes;
        places |= (uint64_t)((bytes & result->bytes) != 0) << result->place;
        walk_hold(walk, result->place, bytes & ~result->bytes);
    }
    return places;
}

/* Which results have a source, and which of the bytes loaded are among those. */
struct sources {
    uint64_t fed, loaded;
    bool memory_fed, is_unrecorded;
};

static struct sources follow_moves(struct walk *walk, const struct recipe *recipe)
{
    const struct move *move = walk->moves.items + recipe->moves;
    struct sources sources = { 0 };
    for (unsigned left = recipe->move_count; left; left--, move++) {
        uint64_t bytes = move_backward(move, walk->flowing[move->to]);
        if (!bytes)
            continue;
        if (move->from != PLACE_MEMORY) {
            walk_hold(walk, move->from, walk->held->bytes[move->from] | bytes);
        } else if (walk->beat->read_count) {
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

static void undo(struct walk *walk, const struct recipe *recipe, uint64_t stored)
{
    static const uint8_t reasons[] = { [ORIGIN_CONSTANT] = END_CONSTANT,
                                       [ORIGIN_MACHINE] = END_INPUT,
                                       [ORIGIN_HIDDEN] = END_UNKNOWN };
    uint64_t written = take_results(walk, recipe);
    if (!written && !stored)
        return;
    walk_select(walk);
    walk->flowing[PLACE_MEMORY] = stored;
    struct sources sources = follow_moves(walk, recipe);
    bool is_unknown =
        sources.is_unrecorded || recipe->origin == ORIGIN_HIDDEN || (stored && !recipe->stores);
    struct cause cause = BECAUSE(is_unknown ? END_UNKNOWN : reasons[recipe->origin]);
    if (written & ~sources.fed)
        walk_end_places(walk, written & ~sources.fed, cause);
    if (stored)
        settle_stores(walk, sources.memory_fed ? NULL : &cause);
    if (sources.loaded)
        follow_loads(walk, sources.loaded);
    for (; written; written &= written - 1)
        walk->flowing[__builtin_ctzll(written)] = 0;
}

/* What came after the instruction's own work, and what it is seen to set if it is not known. */
static void undo_note(struct walk *walk, const struct note *note)
{
    if (note->returns_outside)
        walk_drop_places(walk, volatile_places(walk->trace->arch),
                         cause_of_call(END_OUTSIDE, note->returns_to));
    if (note->has_action)
        action_backward(walk, &note->action);
    if (note->changed & walk->held->places) {
        walk_select(walk);
        walk_drop_places(walk, note->changed, BECAUSE(END_UNKNOWN));
    }
}

void walk_backward(struct walk *walk, size_t first, size_t end)
{
    for (size_t index = end; index-- > first && !walk->failed;) {
        walk_stand_at(walk, index);
        const struct beat *beat = walk->beat;
        if (unlikely(beat->note))
            undo_note(walk, &walk->tape->notes.items[beat->note]);
        uint64_t stored = beat->write_count ? wanted_stores(walk) : 0;
        if (stored || walk->held->places) {
            const struct recipe *recipe = walk_recipe(walk, beat->site);
            if (stored || (recipe->writes & walk->held->places))
                undo(walk, recipe, stored);
        }
        if (unlikely(beat->note))
            walk_arrival(walk, &walk->tape->notes.items[beat->note]);
    }
}
