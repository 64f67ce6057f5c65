/* Runs one instruction on something other than our decoder: on Unicorn, or on this processor. */
#pragma once

#include "decoder/arch/dataflow.h"

enum { CODE_ADDRESS = 0x10000, PLACE_SIZE = 32, MEMORY_PERIOD = 256, MAX_STORED = 256 };

/* Registers by place, with the flags spread over bytes as dataflow.h has them. */
struct processor_state {
    uint8_t places[PLACE_MEMORY][PLACE_SIZE];
    uint64_t sp, pc;
    uint8_t memory[MEMORY_PERIOD]; /* what all of memory holds, over and over */

    /* What the instruction accessed. An end is 0 if it accessed nothing. */
    uint64_t load_start, load_end, store_start, store_end;
    uint8_t stored[MAX_STORED]; /* by address, modulo the size */
};

struct processor;

struct processor *processor_emulate(const struct arch *arch);

/* An x86-64 host with AVX2, which Unicorn lacks. NULL on any other. */
struct processor *processor_native(void);

bool processor_is_host(const struct processor *processor);
void processor_close(struct processor *processor);

/* An address that registers can hold for their instruction's access to succeed. */
uint64_t processor_data_address(const struct processor *processor);

/* How many bytes of a place the processor has. */
unsigned processor_place_size(const struct processor *processor, unsigned place);

/* Clears the bits of the flags' bytes that stand for no flag. */
void processor_clean_flags(const struct processor *processor, struct processor_state *state);

/* The flags register as a trace has it. */
uint64_t processor_flags(const struct processor *processor, const struct processor_state *state);

/* Runs the instruction at `state->pc`, which must lie in the page of CODE_ADDRESS. False on a
 * fault. */
bool processor_run(struct processor *processor, const struct insn *insn,
                   struct processor_state *state);
