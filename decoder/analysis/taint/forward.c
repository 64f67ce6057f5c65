/* One instruction at a time from a value to where it went. */
#include "decoder/analysis/taint/walk.h"

/* Which of the bytes that the instruction loads are followed, and still hold what they did. */
static uint64_t followed_loads(struct walk *walk)
{
    struct byte_set *memory = &walk->memory;
    const struct contact *contact = beat_reads(walk->tape, walk->beat);
    uint64_t loaded = 0;
    for (unsigned left = walk->beat->read_count; left; left--, contact++) {
        if (unlikely(contact->is_lump)) {
            loaded |= walk_find(walk, contact->address, contact->size) ? lump_bits(contact) : 0;
            continue;
        }
        uint64_t mask = byte_set_mask(memory, contact->address, bytes_between(0, contact->size));
        uint64_t changed = mask && contact->is_known
                               ? byte_set_differing(memory, contact->address, mask, contact->value)
                               : 0;
        if (unlikely(changed)) {
            walk_end_bytes(walk, contact->address, changed,
                           cause_of_call(END_OVERWRITTEN, NO_CALL));
            byte_set_remove(memory, contact->address, changed);
        }
        loaded |= (mask & ~changed) << contact->offset;
    }
    return loaded;
}

static void store_lump(struct walk *walk, const struct contact *contact, bool followed,
                       struct cause cause)
{
    if (!followed && walk_find(walk, contact->address, contact->size))
        walk_end_found(walk, cause);
    byte_set_remove_range(&walk->memory, contact->address, contact->size);
    if (followed)
        byte_set_add_range(&walk->memory, contact->address, contact->size, contact->value,
                           contact->is_known ? contact->size : 0);
}

static void store(struct walk *walk, uint64_t stored, struct cause cause)
{
    struct byte_set *memory = &walk->memory;
    const struct contact *contact = beat_writes(walk->tape, walk->beat);
    for (unsigned left = walk->beat->write_count; left; left--, contact++) {
        if (unlikely(contact->is_lump)) {
            store_lump(walk, contact, stored & lump_bits(contact), cause);
            continue;
        }
        uint64_t all = bytes_between(0, contact->size), kept = stored >> contact->offset & all;
        uint64_t old =
            kept == all && contact->is_known ? 0 : byte_set_mask(memory, contact->address, all);
        if (old & ~kept)
            walk_end_bytes(walk, contact->address, old & ~kept, cause);
        if (old)
            byte_set_remove(memory, contact->address, old);
        if (kept)
            byte_set_add(memory, contact->address, kept, contact->is_known ? all : 0,
                         contact->value);
    }
}

/* Sets `flowing` to the bytes that come from followed ones, and tells whether there are any. */
static bool follow_moves(struct walk *walk, const struct recipe *recipe, uint64_t loaded)
{
    const struct move *move = walk->moves.items + recipe->moves;
    uint64_t any = 0;
    walk->held->bytes[PLACE_MEMORY] = loaded;
    for (unsigned left = recipe->move_count; left; left--, move++) {
        uint64_t bytes = move_forward(move, walk->held->bytes[move->from]);
        walk->flowing[move->to] |= bytes;
        any |= bytes;
    }
    return any;
}

/* The instruction takes followed bytes to where the trace does not show. */
static void lose_inputs(struct walk *walk, const struct recipe *recipe)
{
    const struct contact *contact = beat_reads(walk->tape, walk->beat);
    walk_end_places(walk, recipe->reads & walk->held->places, BECAUSE(END_UNKNOWN));
    for (unsigned left = walk->beat->read_count; left; left--, contact++)
        if (walk_find(walk, contact->address, contact->size))
            walk_end_found(walk, BECAUSE(END_UNKNOWN));
}

static void redo(struct walk *walk, const struct recipe *recipe, uint64_t loaded)
{
    bool is_hidden = recipe->origin == ORIGIN_HIDDEN;
    if (follow_moves(walk, recipe, loaded) || (loaded && is_hidden)) {
        walk_select(walk);
        if (is_hidden ||
            (walk->flowing[PLACE_MEMORY] && !walk->beat->write_count && !recipe->repeats))
            lose_inputs(walk, recipe);
    }
    struct cause cause = BECAUSE(is_hidden ? END_UNKNOWN : END_OVERWRITTEN);
    const struct result *result = walk->results.items + recipe->results;
    for (unsigned left = recipe->result_count; left; left--, result++) {
        uint64_t old = walk->held->bytes[result->place], new = walk->flowing[result->place];
        if ((old & result->bytes) && !new)
            walk_end_places(walk, PLACE_BIT(result->place), cause);
        walk_hold(walk, result->place, (old & ~result->bytes) | new);
        walk->flowing[result->place] = 0;
    }
    if (walk->beat->write_count)
        store(walk, walk->flowing[PLACE_MEMORY], cause);
    walk->flowing[PLACE_MEMORY] = 0;
}

/* An instruction that is not known may read any register. That is said once for each. */
static void doubt_registers(struct walk *walk, uint64_t changed)
{
    struct held *held = walk->held;
    walk_end_places(walk, held->places & ~held->doubted & ~changed, BECAUSE(END_UNKNOWN));
    walk_drop_places(walk, changed, BECAUSE(END_UNKNOWN));
    held->doubted = held->places;
}

static void redo_note(struct walk *walk, const struct note *note)
{
    if (trace_site(walk->trace, walk->beat->site)->flow == FLOW_UNKNOWN)
        doubt_registers(walk, note->changed);
    if (note->has_action)
        action_forward(walk, &note->action);
    if (note->returns_outside) {
        const struct arch *arch = walk->trace->arch;
        walk_drop_places(walk, PLACE_BIT(arch->result),
                         cause_of_call(END_OUTSIDE, note->returns_to));
        walk_drop_places(walk, volatile_places(arch),
                         cause_of_call(END_OVERWRITTEN, note->returns_to));
    }
}

void walk_forward(struct walk *walk, size_t first, size_t end)
{
    for (size_t index = first; index < end && !walk->failed; index++) {
        walk_stand_at(walk, index);
        const struct beat *beat = walk->beat;
        if (unlikely(beat->note) && walk->number != walk->question->number)
            walk_arrival(walk, &walk->tape->notes.items[beat->note]);
        uint64_t loaded = beat->read_count ? followed_loads(walk) : 0;
        if (loaded || beat->write_count || walk->held->places) {
            const struct recipe *recipe = walk_recipe(walk, beat->site);
            if (loaded || beat->write_count ||
                ((recipe->reads | recipe->writes) & walk->held->places))
                redo(walk, recipe, loaded);
        }
        if (unlikely(beat->note))
            redo_note(walk, &walk->tape->notes.items[beat->note]);
    }
}
