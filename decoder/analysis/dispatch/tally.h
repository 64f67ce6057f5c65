/* What the candidates did in the whole trace, and which of them that shows to be dispatchers. */
#pragma once

#include "decoder/analysis/dispatch/dispatchers.h"

struct counted_operation {
    struct operation operation;
    uint64_t call; /* in which it last ran */
    /* The operation that last followed it, and how often it has since `transitions` was told. */
    uint32_t next;
    uint64_t next_count;
};

struct candidate_counts {
    uint64_t steps;
    uint64_t followers; /* steps that came after another in their call */
    uint64_t advances;  /* those a little further on than the one before */
    uint64_t repeats;   /* those of an operation that had run in their call already */
    uint32_t operations;
};

/* A zeroed one is empty. */
struct tally {
    ARRAY(struct counted_operation) operations;
    struct map by_key;      /* 1 more than the index of an operation */
    struct map transitions; /* their counts, by their ends */
    struct candidate_counts counts[MAX_CANDIDATES + 1];
};

/*
 * Counts a step in call number `call`, after the operation `previous` or NO_OPERATION. `step` has
 * its candidate, position, handler and first instruction. Gives NO_OPERATION if memory ran out.
 */
uint32_t tally_step(struct tally *tally, const struct operation *step, uint32_t previous,
                    uint64_t call);

/* Fills in all of `dispatchers` but the steps. False if memory ran out. */
bool tally_conclude(struct tally *tally, const struct candidates *candidates,
                    struct dispatchers *dispatchers);
void tally_free(struct tally *tally);
