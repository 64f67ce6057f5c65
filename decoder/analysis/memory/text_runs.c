/* Judges whether a run of linked bytes is a string, in UTF-8 or in UTF-16. */
#include "decoder/analysis/memory/text_cells.h"

enum {
    SHORTEST = 4,
    WIDEST_LOAD = 32,
    /* In tenths of a bit, as text_score(): */
    TERMINATOR_SCORE = 50,
    BINARY_PENALTY = 40,
    NOISE_MARGIN = 120,
};

/* Whether the byte at `address` is neither text nor NUL, and came together with the cell. */
static bool is_binary_beside(const struct text_finder *finder, uint64_t address,
                             const struct text_cell *cell)
{
    const struct text_cell *other = text_cell(finder, address);
    return other && other->value && other->touched == cell->touched;
}

/* A wide load that looks for the end of one string runs on into the next. */
static bool is_overrun(const struct text_finder *finder, const struct found_string *string,
                       const struct text_cell *first)
{
    const struct text_cell *before = text_cell(finder, string->address - 1);
    return !string->is_written && !string->is_terminated && string->size <= WIDEST_LOAD &&
           cell_is_nul(before) && before->touched == first->touched;
}

/* `at` is where the string starts in the finder's run. */
static bool is_text(struct text_finder *finder, const struct found_string *string, size_t at)
{
    const struct text_cell *first = finder->cells[at], *last = finder->cells[at + string->size - 1];
    if (string->size < SHORTEST || is_overrun(finder, string, first))
        return false;
    long score = text_score(finder->run + at, string->size);
    score += string->is_terminated ? TERMINATOR_SCORE : 0;
    score -= is_binary_beside(finder, string->address - 1, first) ? BINARY_PENALTY : 0;
    score -= is_binary_beside(finder, string->address + string->length, last) ? BINARY_PENALTY : 0;
    /* The more noise an instruction makes, the better its best will look. */
    uint32_t *noise = &finder->noise[finder->cells[at + string->size / 2]->site];
    if (score >= LEAST_TEXT_SCORE && score >= NOISE_MARGIN + 10 * (31 - __builtin_clz(*noise | 1)))
        return true;
    *noise += *noise < UINT32_MAX;
    return false;
}

static void judge_string(struct text_finder *finder, struct found_string string, size_t at)
{
    size_t fresh = 0, certain = 0, swapped = 0, spilled = 0, edited = 0;
    for (size_t i = at; i < at + string.size; i++) {
        const struct text_cell *cell = finder->cells[i];
        fresh += (cell->flags & NEW) != 0;
        certain += (cell->flags & CERTAIN) != 0;
        swapped += (cell->flags & SWAPPED) != 0;
        spilled += (cell->flags & (SPILLED | STALE)) == SPILLED;
        edited += (cell->flags & EDITED) != 0;
        if (cell->placed >= string.number) {
            string.number = cell->placed;
            string.is_written = cell->flags & PLACED_BY_WRITE;
        }
    }
    if (!fresh || edited == string.size ||
        (2 * swapped >= string.size && (!string.is_terminated || string.size % 4 == 0)))
        return;
    /* Variadic functions save vector registers, with whatever an earlier copy left in them. */
    if (spilled == string.size)
        return;
    if (certain == string.size || is_text(finder, &string, at)) {
        finder->failed |= !string_list_add(finder->list, string, finder->run + at);
        finder->last_listed = string;
    }
}

static void judge_run(struct text_finder *finder, uint64_t address, size_t size)
{
    bool is_terminated = cell_is_nul(text_cell(finder, address + size));
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = text_prefix_length(finder->run + at, size - at);
        struct found_string string = { .address = address + at,
                                       .size = (uint16_t)length,
                                       .length = (uint16_t)length,
                                       .is_terminated = is_terminated && at + length == size };
        if (length >= SHORTEST || (length > 1 && (finder->cells[at]->flags & CERTAIN)))
            judge_string(finder, string, at);
    }
}

/* The UTF-16 code unit at an address, if it is pending and likely to be a character; or else 0. */
static unsigned wide_character(const struct text_finder *finder, uint64_t address,
                               struct text_cell **low)
{
    const struct text_cell *high = text_cell(finder, address + 1);
    *low = text_cell(finder, address);
    if (!*low || !high || !((*low)->flags & PENDING) || !(high->flags & SEEN))
        return 0;
    unsigned unit = (*low)->value | high->value << 8;
    if (unit < 0x80)
        return may_be_text((uint8_t)unit) ? unit : 0;
    /* Accented Latin, Greek and Cyrillic letters, and punctuation and currency signs. */
    return (unit >= 0xc0 && unit < 0x180) || (unit >= 0x386 && unit < 0x460) ||
                   unit - 0x2013 < 20 || unit == 0x20ac
               ? unit
               : 0;
}

static bool came_together(const struct text_cell *a, const struct text_cell *b)
{
    uint32_t apart = (uint32_t)min_u64(a->touched - b->touched, b->touched - a->touched);
    return !((a->flags ^ b->flags) & TOUCHED_BY_WRITE) &&
           apart <= (a->site == b->site ? NEAR_IN_A_LOOP : NEAR);
}

/* Appends a character of up to 16 bits to the run in UTF-8, and gives the run's new size. */
static size_t append_character(struct text_finder *finder, size_t size, unsigned unit,
                               struct text_cell *cell)
{
    static const uint8_t leads[] = { 0, 0xc0, 0xe0 };
    unsigned more = (unit >= 0x80) + (unit >= 0x800);
    for (unsigned i = 0; i <= more; i++, size++) {
        unsigned bits = unit >> 6 * (more - i);
        finder->run[size] = (uint8_t)(i ? 0x80 | (bits & 0x3f) : leads[more] | bits);
        finder->cells[size] = cell;
    }
    return size;
}

/* Judges the UTF-16 text around a character that stands alone as a byte. */
static void settle_wide(struct text_finder *finder, uint64_t address)
{
    enum { LONGEST_CHARACTER = 3 };
    struct text_cell *cell, *other;
    unsigned unit = wide_character(finder, address, &cell), next;
    if (!unit)
        return;
    for (; address >= 2 && (next = wide_character(finder, address - 2, &other)) &&
           came_together(cell, other);
         address -= 2)
        unit = next, cell = other;
    size_t size = 0, count = 0, plain = 0, counting = 0;
    while (unit && size + LONGEST_CHARACTER <= LONGEST_STRING) {
        size = append_character(finder, size, unit, cell);
        plain += unit < 0x80;
        next = wide_character(finder, address + 2 * ++count, &other);
        counting += next == unit + 1;
        unit = next && came_together(cell, other) ? next : 0;
        cell = other;
    }
    struct found_string string = { .address = address,
                                   .size = (uint16_t)size,
                                   .length = (uint16_t)(2 * count) };
    string.is_terminated = cell_is_nul(text_cell(finder, address + string.length)) &&
                           cell_is_nul(text_cell(finder, address + string.length + 1));
    /* Tables of small 16-bit numbers are common, and have no terminator. */
    if (string.is_terminated && 2 * plain > count ? count >= SHORTEST
                                                  : count - counting >= 2 * (size_t)SHORTEST)
        judge_string(finder, string, 0);
    for (size_t i = 0; count >= SHORTEST && i < size; i++)
        finder->cells[i]->flags &= ~(NEW | PENDING);
}

static struct text_cell *pending_text(const struct text_finder *finder, uint64_t address)
{
    struct text_cell *cell = text_cell(finder, address);
    return cell_is_pending_text(cell) ? cell : NULL;
}

void text_settle(struct text_finder *finder, uint64_t address, uint64_t kept_end)
{
    struct text_cell *cell = pending_text(finder, address), *other;
    finder->last_listed.size = 0;
    for (; address && (cell->flags & LINKED) && (other = pending_text(finder, address - 1));
         address--)
        cell = other;
    kept_end = kept_end - address < LONGEST_STRING ? kept_end : 0;
    while (cell) {
        size_t size = 0;
        for (; cell && size < LONGEST_STRING; size++) {
            finder->cells[size] = cell;
            finder->run[size] = cell->value;
            uint64_t next = address + size + 1;
            cell = next ? pending_text(finder, next) : NULL;
            cell = cell && (cell->flags & LINKED) ? cell : NULL;
        }
        struct text_cell *first = finder->cells[0];
        if (size > 1)
            judge_run(finder, address, size);
        else if (first->flags & NEW)
            settle_wide(finder, address);
        finder->cells[0] = first;
        for (size_t i = 0; i < size; i++, address++)
            finder->cells[i]->flags &= ~(NEW | (address < kept_end ? 0 : PENDING));
    }
}
