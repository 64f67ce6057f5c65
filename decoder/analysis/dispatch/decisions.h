/*
 * The decisions in the windows. A decision chooses among several ways to go on by one value, its
 * selector. It is a row of conditional branches that test that value, a computed jump, or the one
 * and then the other. Most decisions are no dispatcher's: candidates.h picks those that may be.
 */
#pragma once

#include "decoder/analysis/dispatch/windows.h"

enum { MAX_SELECTOR_LOADS = 8, MAX_TESTS = 256 };

/* How to read a flattened function's state when `site` runs. */
struct state_rule {
    uint64_t addend;
    uint32_t site;
    enum { STATE_IN_REGISTER, STATE_IN_MEMORY, STATE_IS_INDEX, STATE_IS_TARGET } source : 8;
    uint8_t slot, size;
};

struct branch {
    uint32_t site, next; /* `next` ran after it */
    struct state_rule state;
};

/* A load that the selector or the jump's target was worked out from, other than of a local. */
struct selector_load {
    uint64_t address, number;
    uint32_t site;
    bool is_text, is_indexed;
};

struct decision {
    uint64_t number, window; /* of its last branch */
    uint64_t selector;
    uint64_t table;               /* that the jump's target came from, or 0 */
    uint64_t frame, caller_frame; /* each call in the windows has its own number */
    uint32_t function, handler_function;
    uint32_t setter; /* the site that gave the selector its new value */
    uint32_t handovers;
    uint32_t first_branch, first_load;
    uint16_t branch_count, load_count; /* the loads go back in time */
    bool jumps;
};

/* A zeroed one is empty. */
struct decisions {
    ARRAY(struct decision) list; /* in order */
    ARRAY(struct branch) branches;
    ARRAY(struct selector_load) loads;
};

bool decisions_observe(struct decisions *decisions, const struct trace *trace,
                       const struct windows *windows, unsigned threads, struct task *task);
void decisions_free(struct decisions *decisions);

static inline const struct branch *decision_last_branch(const struct decisions *decisions,
                                                        const struct decision *decision)
{
    return &decisions->branches.items[decision->first_branch + decision->branch_count - 1];
}
