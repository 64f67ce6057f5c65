/*
 * Which pointers of the two sides differ only because a module, the stack or a heap block lay
 * elsewhere. A relocation is a distance between the sides, and the range of our addresses that it
 * holds for. One thread adds them; afterwards any may ask.
 */
#pragma once

#include "decoder/analysis/diff/sides.h"
#include "decoder/base/map.h"

struct relocation {
    uint64_t low, high;
    bool is_confirmed;
};

/* A zeroed one is empty. */
struct relocations {
    ARRAY(struct relocation) list;
    struct map by_distance; /* 1 more than the index in `list` */
    bool failed;            /* memory ran out */
};

void relocations_free(struct relocations *relocations);

/* Adds those of the modules that both traces have. */
void relocations_add_modules(struct relocations *relocations,
                             const struct trace *const traces[SIDES]);

/* Adds that of the stack, given both stack pointers. */
void relocations_add_stack(struct relocations *relocations, const uint64_t pointers[SIDES]);

/*
 * Takes the two sides' values of what may be a pointer to a new block, such as malloc()'s result.
 * Unless they are `surely` pointers, they count only once relocations_confirm() has seen them used.
 */
void relocations_add_block(struct relocations *relocations, const uint64_t values[SIDES],
                           bool surely);

/* Takes the addresses at which one instruction accessed memory. True if they are the same place. */
bool relocations_confirm(struct relocations *relocations, const uint64_t addresses[SIDES]);

/* Whether a confirmed relocation accounts for the difference between the two values. */
bool relocations_explain(const struct relocations *relocations, uint64_t ours, uint64_t theirs);

/* Whether two values are equal, or point at the same place. */
static inline bool values_agree(const struct relocations *relocations, uint64_t ours,
                                uint64_t theirs)
{
    return ours == theirs || relocations_explain(relocations, ours, theirs);
}
