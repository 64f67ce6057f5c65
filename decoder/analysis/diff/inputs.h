/*
 * Where differences begin: bytes and registers that differ between the sides although nothing that
 * the trace shows them to be computed from does. The pass that finds them also finds the
 * relocations, since a pointer to something that lay elsewhere starts out as such a difference.
 */
#pragma once

#include "decoder/analysis/diff/differences.h"

enum { INPUT_BYTES = 32, MAX_INPUTS = 1 << 18 };

struct differing_input {
    uint64_t numbers[SIDES]; /* of the instruction that first read it, or that gave it */
    uint32_t site, function; /* in our trace */
    uint64_t address;        /* ours, if it is in memory */
    uint8_t slot;            /* the register, or NO_SLOT for memory */
    uint8_t size;
    uint64_t words[SIDES]; /* the register, or the word that the bytes were read as part of */
    uint8_t bytes[SIDES][INPUT_BYTES];
};

/* A zeroed one is empty. */
struct differing_inputs {
    ARRAY(struct differing_input) list; /* in the order of the alignment */
    struct relocations relocations;
    bool is_full;       /* those past MAX_INPUTS are left out */
    bool has_forgotten; /* memory was too large to remember, so some may not be true inputs */
};

bool differing_inputs_find(struct differing_inputs *inputs, const struct aligned_runs *runs,
                           struct task *task);
void differing_inputs_free(struct differing_inputs *inputs);
