/*
 * Strings that are changed in place a byte at a time, in any order: shuffled, reversed, or with
 * only some letters replaced. An edit writes a byte that was just read. The string is listed whole
 * when other code reads it, or when it is overwritten, and never between two edits.
 */
#include "decoder/analysis/memory/text_cells.h"

enum {
    SHORTEST_EDITED = 8,
    LONGEST_EDITED = 1024,
    READ_TO_EDIT = 256, /* instructions */
    READS_OF_A_USE = 4,
};

static bool has_site(const struct edited_string *string, uint16_t site)
{
    for (unsigned i = 0; i < min_u64(string->site_count, COUNT_OF(string->sites)); i++)
        if (string->sites[i] == site)
            return true;
    return false;
}

static void add_site(struct edited_string *string, uint16_t site)
{
    if (!has_site(string, site))
        string->sites[string->site_count++ % COUNT_OF(string->sites)] = site;
}

static void list_string(struct text_finder *finder, struct edited_string *string)
{
    uint8_t text[LONGEST_EDITED];
    if (!string->is_changed)
        return;
    string->is_changed = false;
    for (size_t i = 0; i < string->size; i++) {
        struct text_cell *cell = text_cell(finder, string->address + i);
        if (!cell || !(cell->flags & SEEN))
            return;
        text[i] = cell->value;
        cell->flags &= ~NEW;
    }
    struct found_string found = {
        string->last_edit,
        string->address,
        .size = (uint16_t)string->size,
        .length = (uint16_t)string->size,
        .is_written = true,
        .is_terminated = cell_is_nul(text_cell(finder, string->address + string->size)),
    };
    if (text_prefix_length(text, found.size) == found.size &&
        text_score(text, found.size) >= LEAST_TEXT_SCORE)
        finder->failed |= !string_list_add(finder->list, found, text);
}

static void clear_edited(void *cells, size_t count)
{
    for (struct text_cell *cell = cells; count--; cell++)
        cell->flags &= ~EDITED;
}

static void set_edited(void *cells, size_t count)
{
    for (struct text_cell *cell = cells; count--; cell++)
        cell->flags |= EDITED;
}

static void forget_string(struct text_finder *finder, struct edited_string *string)
{
    if (string->size)
        shadow_each(&finder->shadow, string->address, string->size, clear_edited);
    string->size = 0;
}

static bool overlaps(const struct edited_string *string, uint64_t address, uint64_t size)
{
    return string->size &&
           (string->address - address < size || address - string->address < string->size);
}

/* Whether the write replaces one byte, which was just read by itself, with text. */
static bool is_edit(const struct text_cell *cell, const struct text_access *write)
{
    return write->count == 1 && cell && write->values[0] >= 0 &&
           may_be_text((uint8_t)write->values[0]) && (cell->flags & BY_ITSELF) &&
           (uint32_t)write->number - cell->touched <= READ_TO_EDIT &&
           (!(cell->flags & TOUCHED_BY_WRITE) || cell->value == write->values[0]);
}

static void note_edit(struct edited_string *string, const struct text_cell *cell,
                      const struct text_access *write)
{
    add_site(string, cell->site);
    add_site(string, write->site);
    string->is_changed |= cell->value != write->values[0];
    string->last_edit = write->number;
    string->other_reads = 0;
}

void edits_begin(struct text_finder *finder, const struct text_access *write)
{
    const struct found_string *listed = &finder->last_listed;
    const struct text_cell *cell = text_cell(finder, write->address);
    if (listed->size < SHORTEST_EDITED || listed->size > LONGEST_EDITED ||
        listed->size != listed->length || write->address - listed->address >= listed->size ||
        !is_edit(cell, write))
        return;
    /* A buffer that is read through and then used again is not being edited. */
    struct edited_string string = { .address = listed->address, .size = listed->size };
    for (uint64_t at = string.address; at < string.address + string.size; at++) {
        const struct text_cell *other = text_cell(finder, at);
        if (!other || (int32_t)(other->touched - cell->touched) <= -NEAR ||
            (other->flags & TOUCHED_BY_WRITE))
            continue;
        if ((int32_t)(other->touched - cell->touched) > 0)
            string.other_reads++;
        if (string.other_reads == COUNT_OF(string.recent_reads))
            return;
        string.recent_reads[string.read_count++ % COUNT_OF(string.recent_reads)] = at;
    }
    note_edit(&string, cell, write);
    edits_list(finder, string.address, string.size, true);
    struct edited_string *slot = &finder->edited[finder->edited_count++ % MOST_EDITED];
    if (slot->size && write->number - slot->last_edit > NEAR_IN_A_LOOP)
        list_string(finder, slot);
    forget_string(finder, slot);
    *slot = string;
    shadow_each(&finder->shadow, string.address, string.size, set_edited);
}

static void take_read(struct text_finder *finder, struct edited_string *string,
                      const struct text_access *read)
{
    string->recent_reads[string->read_count++ % COUNT_OF(string->recent_reads)] = read->address;
    if (!has_site(string, read->site))
        string->other_reads += (unsigned)min_u64(read->count, READS_OF_A_USE);
    if (string->other_reads >= READS_OF_A_USE)
        list_string(finder, string);
}

static void take_write(struct text_finder *finder, struct edited_string *string,
                       const struct text_access *write)
{
    const struct text_cell *cell = text_cell(finder, write->address);
    bool was_read = false;
    for (size_t i = 0; i < COUNT_OF(string->recent_reads); i++)
        was_read |= string->recent_reads[i] == write->address;
    if (was_read && is_edit(cell, write)) {
        note_edit(string, cell, write);
        return;
    }
    /* If the edits themselves go wrong, or end the string sooner, the rest of it is left over. */
    uint64_t idle = write->number - string->last_edit;
    if (idle > NEAR_IN_A_LOOP || (idle > NEAR && !has_site(string, write->site)))
        list_string(finder, string);
    forget_string(finder, string);
}

void edits_take(struct text_finder *finder, const struct text_access *access)
{
    for (struct edited_string *string = finder->edited; string < finder->edited + MOST_EDITED;
         string++)
        if (overlaps(string, access->address, access->count))
            (text_access_writes(access) ? take_write : take_read)(finder, string, access);
}

void edits_list(struct text_finder *finder, uint64_t address, uint64_t size, bool ends)
{
    for (struct edited_string *string = finder->edited; string < finder->edited + MOST_EDITED;
         string++) {
        if (!overlaps(string, address, size))
            continue;
        list_string(finder, string);
        if (ends)
            forget_string(finder, string);
    }
}
