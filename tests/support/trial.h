/* Runs one instruction from a random state, and holds all that the decoder says against the run. */
#pragma once

#include "decoder/arch/statement.h"
#include "tests/support/processor.h"

/* The caller fills in all up to the statement, and `before.pc`. */
struct trial {
    const struct arch *arch;
    struct processor *processor;
    struct insn insn;
    char text[INSN_TEXT_MAX];
    struct statement statement;
    struct dataflow dataflow;
    struct processor_state before, after;
    uint64_t slots_before[MAX_REGISTERS], slots_after[MAX_REGISTERS];
};

void trial_seed(uint64_t value);
uint64_t trial_random(void);

/* Gives what is wrong, or NULL. `runs` is counted up unless the instruction faults. */
const char *trial_run(struct trial *trial, unsigned *runs);
