/* Which neighbouring bytes belong to one string, going by how the program accesses them. */
#include "decoder/analysis/memory/text_cells.h"

enum {
    /* A copy's loop is quick, and its instructions serve one buffer after another. */
    NEAR_IN_A_COPY = 256,
    VECTOR_SIZE = 16,
};

static bool is_near(const struct text_cell *cell, const struct text_access *access)
{
    uint32_t reach = !cell || cell->site != access->site ? NEAR
                     : access->count == VECTOR_SIZE      ? NEAR_IN_A_COPY
                                                         : NEAR_IN_A_LOOP;
    return cell && (cell->flags & SEEN) && may_be_text(cell->value) &&
           !((cell->flags ^ access->flags) & TOUCHED_BY_WRITE) &&
           (uint32_t)access->number - cell->touched <= reach;
}

/* Whether a write replaces a byte that was last read, as a pass in place does. */
static bool is_rewritten(const struct text_cell *cell, const struct text_access *access)
{
    return text_access_writes(access) && cell &&
           (cell->flags & (PENDING | TOUCHED_BY_WRITE)) == PENDING;
}

/*
 * A pass in place does not join what an earlier one of the same loop left, which has been judged.
 * Text that is handled a byte at a time does not join a number that lies beside it.
 */
static bool joins(const struct text_cell *cell, const struct text_access *access, bool is_in_place)
{
    return cell && is_near(cell, access) && (!is_in_place || (cell->flags & PENDING)) &&
           ((cell->flags | access->flags) & (BY_ITSELF | IN_NUMBER)) != (BY_ITSELF | IN_NUMBER);
}

/*
 * Whether the text at `address` was there before any of the string that was written up to it. It is
 * then left over from the buffer's earlier use.
 */
static bool is_left_over(const struct text_finder *finder, uint64_t address)
{
    const struct text_cell *old = text_cell(finder, address),
                           *cell = text_cell(finder, address - 1);
    if (!old || !cell || (old->flags & (SEEN | LINKED)) != SEEN || !may_be_text(old->value) ||
        !may_be_text(cell->value))
        return false;
    if (old->flags & LEFT_OVER)
        return true;
    for (size_t size = 1; size < LONGEST_STRING; size++) {
        if (!(cell->flags & PLACED_BY_WRITE) || cell->placed <= old->placed + NEAR)
            return false;
        const struct text_cell *before =
            cell->flags & LINKED ? text_cell(finder, address - size - 1) : NULL;
        if (!before || !may_be_text(before->value))
            break;
        cell = before;
    }
    return true;
}

/* The byte at an address and the three before it. */
static uint32_t bytes_up_to(const struct text_finder *finder, uint64_t address)
{
    uint32_t bytes = 0;
    for (unsigned i = 0; i < sizeof bytes; i++) {
        const struct text_cell *cell = text_cell(finder, address - i);
        bytes = bytes << 8 | (cell ? cell->value : 0);
    }
    return bytes;
}

/* Whether a read may link the byte, which is not linked yet, to the one before it. */
static bool read_links(struct text_finder *finder, const struct text_access *read, uint64_t address)
{
    if (!read->may_overrun || !is_left_over(finder, address))
        return true;
    finder->overrun_number = read->number;
    finder->overrun_bytes = bytes_up_to(finder, address);
    return false;
}

/* A copy of a whole buffer has the left-over text too, and it stays apart there. */
static void part_copied_leftovers(struct text_finder *finder, const struct text_access *write)
{
    if (!write->source &&
        (!finder->overrun_bytes || write->number - finder->overrun_number > NEAR_IN_A_COPY))
        return;
    for (size_t i = write->source ? 1 : 0; i < write->count + !write->source; i++) {
        struct text_cell *cell = text_cell(finder, write->address + i);
        if (cell &&
            (write->source ? is_left_over(finder, write->source + i)
                           : bytes_up_to(finder, write->address + i) == finder->overrun_bytes))
            cell->flags = (uint16_t)((cell->flags & ~LINKED) | LEFT_OVER);
    }
}

/* A string that is written over an older one may begin as that did, and then keeps its beginning.
 */
static void settle_before_change(struct text_finder *finder, uint64_t address,
                                 const struct text_access *access)
{
    const struct text_cell *before = text_cell(finder, access->address - 1);
    const struct text_cell *first = text_cell(finder, access->address);
    /* A pass in place has just read what it replaces, and that read does not count. */
    bool is_sweeping =
        first && is_near(before, access) &&
        (int32_t)(before->touched -
                  (is_rewritten(first, access) ? (uint32_t)first->placed : first->touched)) > 0;
    text_settle(finder, address, is_sweeping ? access->address : 0);
    if (finder->last_listed.size && text_access_writes(access))
        edits_begin(finder, access);
}

/* Judges the text that the access is about to replace. */
static void settle_replaced(struct text_finder *finder, const struct text_access *access)
{
    bool writes = text_access_writes(access), is_told = false;
    for (size_t at = 0, run; (run = shadow_run(access->address + at, access->count - at));
         at += run) {
        const struct text_cell *cells = text_cell(finder, access->address + at);
        for (size_t i = 0; cells && i < run; i++) {
            int value = access->values[at + i];
            if (unlikely(cells[i].flags & EDITED) && !is_told) {
                edits_take(finder, access);
                is_told = true;
            }
            if (cells[i].value != value && cell_is_pending_text(&cells[i]) &&
                (writes || value >= 0))
                settle_before_change(finder, access->address + at + i, access);
        }
    }
}

/* Gives whether the value changed. */
ALWAYS_INLINE bool set_cell(struct text_cell *cell, uint8_t value, const struct text_access *access,
                            bool is_linked)
{
    unsigned flags = cell->flags;
    bool writes = text_access_writes(access);
    bool changes = cell->value != value || !(flags & SEEN);
    if (changes || (writes && !(flags & PENDING))) {
        /* What takes the place of a string's NUL carries it on. */
        flags &= EDITED | (!changes || (writes && !cell->value) ? LINKED : 0);
        flags |= (changes ? NEW : 0) | (writes ? PLACED_BY_WRITE : 0);
        cell->placed = access->number;
    }
    flags &= ~(STALE | SPILLED | TOUCHED_BY_WRITE | BY_ITSELF | IN_NUMBER |
               (access->clears_swapped ? SWAPPED : 0));
    cell->flags = (uint16_t)(flags | access->flags | (is_linked ? LINKED : 0));
    cell->value = value;
    cell->touched = (uint32_t)access->number;
    cell->site = access->site;
    return changes;
}

/*
 * A pass that transforms a buffer in place, upward or downward, parts new text from old even where
 * it leaves a byte as it was. Gives whether this write is such a step.
 */
static bool part_from_old(struct text_finder *finder, const struct text_access *write)
{
    struct text_cell *first = text_cell(finder, write->address);
    if (!cell_is_pending_text(first))
        return false;
    const struct text_cell *before = text_cell(finder, write->address - 1);
    const struct text_cell *next = text_cell(finder, write->address + write->count);
    if (!(is_near(before, write) && !(first->flags & LINKED)) &&
        !(is_near(next, write) && !(next->flags & LINKED)))
        return false;
    text_settle(finder, write->address, 0);
    first->flags &= ~LINKED;
    return true;
}

/* Gives whether a write changed any byte, or a read the last one. */
static bool set_cells(struct text_finder *finder, const struct text_access *access, bool is_linked)
{
    bool writes = text_access_writes(access), changed = false;
    for (size_t at = 0, run; (run = shadow_run(access->address + at, access->count - at));
         at += run) {
        struct text_cell *cells = shadow_add(&finder->shadow, access->address + at);
        for (size_t i = 0; cells && i < run; i++, is_linked = true) {
            int value = access->values[at + i];
            if (!writes && is_linked && (cells[i].flags & (SEEN | LINKED)) == SEEN &&
                cells[i].value == value)
                is_linked = read_links(finder, access, access->address + at + i);
            changed &= writes;
            if (value >= 0) {
                changed |= set_cell(&cells[i], (uint8_t)value, access, is_linked);
            } else if (writes) {
                cells[i].flags = 0;
                changed = true;
            }
        }
    }
    return changed;
}

void text_take(struct text_finder *finder, const struct text_access *access)
{
    bool writes = text_access_writes(access);
    bool is_in_place = writes && is_rewritten(text_cell(finder, access->address), access);
    settle_replaced(finder, access);
    const struct text_cell *before = text_cell(finder, access->address - 1);
    bool is_linked = joins(before, access, is_in_place);
    /* New text ends here, even if its last byte is the one that lay there already. */
    bool ends_new_text = writes && is_linked && (uint32_t)before->placed == before->touched;
    ends_new_text |= is_in_place && part_from_old(finder, access);
    ends_new_text |= set_cells(finder, access, is_linked);
    uint64_t end = access->address + access->count;
    struct text_cell *next = text_cell(finder, end);
    if (!joins(next, access, is_in_place)) {
        if (next && ends_new_text)
            next->flags &= ~LINKED;
    } else if (writes || (next->flags & LINKED) || read_links(finder, access, end)) {
        next->flags |= LINKED;
    }
    if (writes && access->may_overrun)
        part_copied_leftovers(finder, access);
}
