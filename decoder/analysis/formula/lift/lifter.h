/*
 * What instructions mean, worked out from their disassembly. Each architecture has a list of rules
 * in this folder and a row in lifter.c. A site is decoded once, and its rule runs at each step.
 */
#pragma once

#include "decoder/analysis/formula/executor/operations.h"
#include "decoder/arch/statement.h"

enum term_kind {
    TERM_NONE,
    TERM_REGISTER,
    TERM_VECTOR, /* or a list of them */
    TERM_NUMBER, /* also a zero register, which has a size */
    TERM_MEMORY,
    TERM_LIST, /* of general registers: `number` has a bit for each */
    TERM_PC,
    TERM_OTHER, /* a word such as a condition's name */
};

enum { NO_LANE = 255, SHIFT_THROUGH_CARRY = SHIFT_ROTATE_LEFT + 1, MAX_LISTED = 16 };

/* One operand of an instruction. Sizes are in bytes. */
struct term {
    uint8_t kind;
    uint8_t slot, offset, size; /* of memory, the slot is the base's, or NO_SLOT */
    uint8_t lane_size, lane;
    uint8_t count,
        listed[MAX_LISTED]; /* vectors, each as a count of 8 bytes from the first's start */

    /* What is done to a register, a number or memory's index before it is used. */
    uint8_t index, index_size;
    uint8_t shift, amount, amount_slot;
    uint8_t extension; /* how many bytes are kept, or 0 */
    bool is_signed, is_negative;

    bool writes_back, is_far; /* the second: part of the address is in no register that is traced */
    uint64_t number;
};

struct lifted;

struct lift_rule {
    const char *patterns; /* as for statement_is() */
    /* False, before it has changed anything, if this form of the instruction is not understood. */
    bool (*run)(struct executor *x, const struct lifted *in);
    int variant;
};

struct lifted {
    const struct lift_rule *rule; /* or NULL */
    int variant;
    char mnemonic[MNEMONIC_SIZE];
    uint8_t count;
    uint8_t test;      /* the `enum flag_test` that the instruction names */
    uint8_t lane_size; /* that the mnemonic names */
    bool is_conditional, sets_flags, repeats, is_signed;
    bool clears_upper; /* of x86-64, it has a VEX prefix */
    struct term terms[STATEMENT_MAX_ARGUMENTS + 1];
};

enum lift_outcome { LIFT_DONE, LIFT_SKIPPED, LIFT_FAILED };

struct lifter {
    enum arch_id arch;
    uint8_t flag_bits[FLAG_COUNT]; /* where each lies in the flags register */
    bool carry_is_borrow;
    /* Fills in the terms and all but the rule, and gives the list in which to look for that. */
    const struct lift_rule *(*decode)(const struct statement *statement, struct lifted *in);
    /* Optional. Runs an instruction that `is_conditional`. */
    enum lift_outcome (*run_conditional)(struct executor *x, const struct lifted *in);
};

extern const struct lifter aarch64_lifter, arm_lifter, x86_64_lifter;

/* NULL if there is none. */
const struct lifter *lifter_find(const struct arch *arch);

void lifter_decode(const struct lifter *lifter, const struct arch *arch, const struct insn *insn,
                   const char *text, struct lifted *in);
enum lift_outcome lifter_run(const struct lifter *lifter, struct executor *x,
                             const struct lifted *in);

/* A register or a number as a term. Memory is only given its kind. */
struct term term_of(const struct operand_text *argument);

/* The rule for what changes nothing that can depend on a symbol. */
bool lift_nothing(struct executor *x, const struct lifted *in);

/* The operands of AArch64 and ARM, whose shifts are joined to what they shift. */
void arm_syntax_decode(const struct statement *statement, struct lifted *in);

/* Whether an address must be worked out, because it may depend on a symbol or because
 * no single access gives it. An emulator may record an access that is not aligned twice over. */
static inline bool address_is_needed(const struct executor *x, const struct term *memory)
{
    return sym_holds(x, memory->slot) || sym_holds(x, memory->index) ||
           sym_context(x)->step->access_count != 1;
}
