/* Aligns two sides by their control flow, into stretches that both ran or that only one ran. */
#pragma once

#include "decoder/analysis/diff/code_ids.h"

enum { MAX_STRETCHES = 1 << 21 };

enum stretch_kind { ONLY_OURS = OURS, ONLY_THEIRS = THEIRS, IN_BOTH };

/* Instructions with consecutive numbers, on the sides that have them. */
struct aligned_stretch {
    uint64_t first[SIDES], length;
    uint32_t function; /* of its first instruction; in our trace unless it is ONLY_THEIRS */
    uint8_t kind;
    /* Of a stretch IN_BOTH after which the sides part: what each ran next, or NO_SITE. */
    bool ends_in_parting;
    uint32_t next_sites[SIDES];
};

/* A zeroed one is empty. */
struct alignment {
    ARRAY(struct aligned_stretch) stretches;
    uint64_t instructions[IN_BOTH + 1]; /* by kind */
    uint64_t partings;
};

/* Appends stretches that cover both sides once, in order. Fails past MAX_STRETCHES. */
bool alignment_add(struct alignment *alignment, const struct side sides[SIDES],
                   const struct code_ids *ids, unsigned threads, struct task *task);

static inline bool stretch_has(const struct aligned_stretch *stretch, unsigned side)
{
    return stretch->kind == IN_BOTH || stretch->kind == side;
}
