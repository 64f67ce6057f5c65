#include "decoder/analysis/taint/byte_set.h"

#include "decoder/arch/dataflow.h"
#include "decoder/base/bytes.h"

enum { FIRST_SWEEP = 1 << 14 };

/* The part of a mask that lies in one line, and the way back to the mask's own numbering. */
struct line_part {
    uint64_t address, mask;
    unsigned turn;
};

static inline uint64_t rotate(uint64_t bits, unsigned count)
{
    return bits << (count & 63) | bits >> (-count & 63);
}

/* Takes the next part off `*mask`. */
static inline struct line_part take_part(uint64_t address, uint64_t *mask)
{
    unsigned turn = address % SET_LINE;
    uint64_t low = *mask & UINT64_MAX >> turn, taken = low ? low : *mask;
    *mask ^= taken;
    return (struct line_part){ address - turn + (low ? 0 : SET_LINE), rotate(taken, turn), turn };
}

void byte_set_free(struct byte_set *set)
{
    array_free(&set->lines);
    map_free(&set->places);
    *set = (struct byte_set){ 0 };
}

bool byte_set_check(const struct byte_set *set, struct error *error)
{
    if (set->is_full)
        return fail_limit(error, "the trail spreads over more than %d MiB of memory at once",
                          MAX_SET_LINES * SET_LINE >> 20);
    return !set->failed || fail_memory(error);
}

struct set_line *byte_set_line(const struct byte_set *set, uint64_t address)
{
    const uint64_t *place = map_find(&set->places, address / SET_LINE);
    return place ? &set->lines.items[*place] : NULL;
}

static bool index_line(struct byte_set *set, size_t index)
{
    uint64_t *place = map_add(&set->places, set->lines.items[index].bytes.address / SET_LINE);
    if (place)
        *place = index;
    return place;
}

/* Empty lines are kept for a while, as a stack's fill and empty all the time. */
static bool sweep(struct byte_set *set)
{
    size_t kept = 0;
    map_free(&set->places);
    for (size_t i = 0; i < set->lines.count; i++) {
        if (!set->lines.items[i].bytes.mask)
            continue;
        set->lines.items[kept] = set->lines.items[i];
        if (!index_line(set, kept++))
            return false;
    }
    set->lines.count = kept;
    set->sweep_at = kept + kept / 2 + FIRST_SWEEP;
    return true;
}

static struct set_line *add_line(struct byte_set *set, uint64_t address)
{
    set->is_full |= set->occupied >= MAX_SET_LINES;
    if (set->is_full || set->failed)
        return NULL;
    struct set_line *line = NULL;
    if (set->lines.count < set->sweep_at || sweep(set))
        line = array_add(&set->lines, 1);
    if (line)
        line->bytes.address = address;
    set->failed = !line || !index_line(set, set->lines.count - 1);
    return set->failed ? NULL : line;
}

uint64_t byte_set_mask(const struct byte_set *set, uint64_t address, uint64_t mask)
{
    uint64_t found = 0;
    while (mask && set->occupied) {
        struct line_part part = take_part(address, &mask);
        const struct set_line *line = byte_set_line(set, part.address);
        found |= line ? rotate(line->bytes.mask & part.mask, -part.turn) : 0;
    }
    return found;
}

uint64_t byte_set_differing(const struct byte_set *set, uint64_t address, uint64_t mask,
                            const uint8_t *values)
{
    uint64_t found = 0;
    while (mask) {
        struct line_part part = take_part(address, &mask);
        const struct set_line *line = byte_set_line(set, part.address);
        for (uint64_t left = line ? line->bytes.known & part.mask : 0; left; left &= left - 1) {
            unsigned at = __builtin_ctzll(left), index = (at - part.turn) % SET_LINE;
            found |= (uint64_t)(line->bytes.values[at] != values[index]) << index;
        }
    }
    return found;
}

void byte_set_add(struct byte_set *set, uint64_t address, uint64_t mask, uint64_t known,
                  const uint8_t *values)
{
    while (mask) {
        struct line_part part = take_part(address, &mask);
        struct set_line *line = byte_set_line(set, part.address);
        if (!line && !(line = add_line(set, part.address)))
            return;
        struct byte_line *bytes = &line->bytes;
        uint64_t told = values ? rotate(known, part.turn) & part.mask : 0;
        set->occupied += !bytes->mask;
        bytes->mask |= part.mask;
        bytes->known |= told;
        bytes->covered &= ~part.mask;
        bytes->guessed &= ~part.mask;
        line->suspect.mask &= ~part.mask;
        for (; told; told &= told - 1) {
            unsigned at = __builtin_ctzll(told);
            bytes->values[at] = values[(at - part.turn) % SET_LINE];
        }
    }
}

void byte_set_add_guessed(struct byte_set *set, uint64_t address, uint64_t mask)
{
    mask &= ~byte_set_mask(set, address, mask);
    byte_set_add(set, address, mask, 0, NULL);
    while (mask) {
        struct line_part part = take_part(address, &mask);
        struct set_line *line = byte_set_line(set, part.address);
        if (line)
            line->bytes.guessed |= part.mask;
    }
}

static void remove_from(struct byte_set *set, struct set_line *line, uint64_t mask)
{
    set->occupied -= line->bytes.mask && !(line->bytes.mask & ~mask);
    line->bytes.mask &= ~mask;
    line->bytes.known &= ~mask;
    line->suspect.mask &= ~mask;
}

void byte_set_remove(struct byte_set *set, uint64_t address, uint64_t mask)
{
    while (mask) {
        struct line_part part = take_part(address, &mask);
        struct set_line *line = byte_set_line(set, part.address);
        if (line)
            remove_from(set, line, part.mask);
    }
}

void byte_set_add_range(struct byte_set *set, uint64_t address, uint64_t size,
                        const uint8_t *values, uint64_t value_count)
{
    set->is_full |= size / SET_LINE > MAX_SET_LINES;
    for (uint64_t at = 0; at < size && !set->is_full && !set->failed; at += SET_LINE) {
        unsigned known = at < value_count ? min_u64(value_count - at, SET_LINE) : 0;
        byte_set_add(set, address + at, bytes_between(0, min_u64(size - at, SET_LINE)),
                     bytes_between(0, known), known ? values + at : NULL);
    }
}

/* Steps through the lines of a range by address, or through all lines if those are fewer. */
struct sweep {
    uint64_t first, last, next;
};

static struct set_line *next_line(const struct byte_set *set, struct sweep *at, uint64_t *mask)
{
    uint64_t first = at->first / SET_LINE, count = at->last / SET_LINE - first + 1;
    bool by_address = count <= set->lines.count;
    while (set->occupied && at->next < min_u64(count, set->lines.count)) {
        uint64_t index = at->next++;
        struct set_line *line =
            by_address ? byte_set_line(set, (first + index) * SET_LINE) : &set->lines.items[index];
        if (!line || line->bytes.address / SET_LINE - first >= count)
            continue;
        uint64_t start = line->bytes.address;
        *mask = line->bytes.mask & UINT64_MAX << (max_u64(at->first, start) - start) &
                bytes_between(0, min_u64(at->last - start, SET_LINE) + 1);
        if (*mask)
            return line;
    }
    return NULL;
}

void byte_set_remove_range(struct byte_set *set, uint64_t address, uint64_t size)
{
    struct sweep at = { address, address + size - 1, 0 };
    uint64_t mask;
    for (struct set_line *line; (line = next_line(set, &at, &mask));)
        remove_from(set, line, mask);
}

static int by_address(const void *a, const void *b)
{
    return ORDER(((const struct byte_line *)a)->address, ((const struct byte_line *)b)->address);
}

void byte_set_collect(struct byte_set *set, uint64_t first, uint64_t last, struct byte_lines *found)
{
    struct sweep at = { first, last, 0 };
    uint64_t mask;
    found->list.count = 0;
    for (const struct set_line *line; (line = next_line(set, &at, &mask));) {
        struct byte_line bytes = line->bytes;
        bytes.mask = mask;
        set->failed |= !array_append(&found->list, &bytes, 1);
    }
    array_sort(&found->list, by_address);
}
