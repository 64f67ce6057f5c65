#include "decoder/analysis/diff/relocations.h"

enum {
    LOWEST_POINTER = 1 << 16,
    MAX_RELOCATIONS = 1 << 20,
    /* How far from a known pointer its relocation is taken to hold, in bytes. */
    BLOCK_HEADER = 4096,
    BLOCK_REACH = 64 << 20,
    STACK_REACH = 8 << 20,
    /* Blocks are aligned, so any other distance is between strings, such as those of argv. */
    ALIGNMENT = 16,
    STRING_REACH = 128 << 10,
};

static struct relocation *find(const struct relocations *relocations, uint64_t ours,
                               uint64_t theirs)
{
    const uint64_t *index = map_find(&relocations->by_distance, theirs - ours);
    struct relocation *found = index ? &relocations->list.items[*index - 1] : NULL;
    return found && ours >= found->low && ours <= found->high ? found : NULL;
}

static void add(struct relocations *relocations, const uint64_t values[SIDES], uint64_t below,
                uint64_t above, bool surely)
{
    uint64_t ours = values[OURS];
    struct relocation added = { ours - min_u64(ours, below), ours + min_u64(~ours, above), surely };
    if (ours == values[THEIRS] || relocations->list.count == MAX_RELOCATIONS)
        return;
    uint64_t *index = array_reserve(&relocations->list, 1)
                          ? map_add(&relocations->by_distance, values[THEIRS] - ours)
                          : NULL;
    if (!index) {
        relocations->failed = true;
    } else if (!*index) {
        relocations->list.items[relocations->list.count++] = added;
        *index = relocations->list.count;
    } else {
        /* Two numbers may differ by a relocation's distance by chance, and must not widen it. */
        struct relocation *known = &relocations->list.items[*index - 1];
        if (surely && !known->is_confirmed)
            *known = added;
        else if (surely || (added.low <= known->high && added.high >= known->low))
            *known = (struct relocation){ min_u64(known->low, added.low),
                                          max_u64(known->high, added.high), known->is_confirmed };
    }
}

void relocations_add_modules(struct relocations *relocations,
                             const struct trace *const traces[SIDES])
{
    for (uint32_t i = 0; i < modules_count(traces[OURS]->modules); i++) {
        const struct module *ours = modules_item(traces[OURS]->modules, i);
        for (uint32_t j = 0; j < modules_count(traces[THEIRS]->modules); j++) {
            const struct module *theirs = modules_item(traces[THEIRS]->modules, j);
            /* A module's .bss, and often the heap, lie past the end that a trace gives it. */
            uint64_t size = ours->end == UINT64_MAX ? 0 : ours->end - ours->base;
            if (i == MAIN_MODULE ? j == MAIN_MODULE : !strcmp(ours->name, theirs->name))
                add(relocations, (uint64_t[]){ ours->base, theirs->base }, 0, size + BLOCK_REACH,
                    true);
        }
    }
}

void relocations_add_stack(struct relocations *relocations, const uint64_t pointers[SIDES])
{
    add(relocations, pointers, STACK_REACH, STACK_REACH, true);
}

void relocations_add_block(struct relocations *relocations, const uint64_t values[SIDES],
                           bool surely)
{
    bool is_string = (values[THEIRS] - values[OURS]) % ALIGNMENT;
    if (min_u64(values[OURS], values[THEIRS]) >= LOWEST_POINTER)
        add(relocations, values, is_string ? ALIGNMENT : BLOCK_HEADER,
            is_string ? STRING_REACH : BLOCK_REACH, surely);
}

bool relocations_confirm(struct relocations *relocations, const uint64_t addresses[SIDES])
{
    if (addresses[OURS] == addresses[THEIRS])
        return true;
    struct relocation *found = find(relocations, addresses[OURS], addresses[THEIRS]);
    if (found)
        found->is_confirmed = true;
    return found;
}

bool relocations_explain(const struct relocations *relocations, uint64_t ours, uint64_t theirs)
{
    const struct relocation *found = find(relocations, ours, theirs);
    return found && found->is_confirmed;
}

void relocations_free(struct relocations *relocations)
{
    array_free(&relocations->list);
    map_free(&relocations->by_distance);
}
