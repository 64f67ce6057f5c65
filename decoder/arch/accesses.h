/*
 * The memory that an instruction accesses, worked out from its operands, for logs that have only
 * registers. A pattern holds no pointer.
 */
#pragma once

#include "decoder/arch/statement.h"

/* What is added to the base register: a constant, and an index register if there is one. */
struct address_term {
    int64_t constant;
    uint8_t index; /* slot, or NO_SLOT */
    uint8_t part;  /* enum part: how much of the index counts */
    bool is_signed, is_subtracted;
    uint8_t shift, shift_count; /* enum shift */
};

/* In place of a slot: the zero register is stored. */
enum { ZERO_SLOT = NO_SLOT - 1 };

/* Neighbouring bytes of memory that one register supplies or receives. */
struct access_element {
    uint8_t offset, size; /* from the pattern's address */
    bool is_store;
    /*
     * A stored value is in this register before the instruction, and a loaded one after it. With
     * NO_SLOT no register has it. It may be the pc, whose loaded value keeps its `mode_bits`.
     */
    uint8_t slot;
    uint8_t register_offset; /* the first byte of the register */
};

enum store_condition {
    STORE_ALWAYS,
    STORE_IF_STATUS_ZERO, /* an exclusive store: `operand` is 0 afterwards */
    STORE_IF_UNCHANGED,   /* compare and swap: each load gives what its register held before */
};

/* What an atomic instruction stores, from the value that it loads and the one in `operand`. */
enum atomic_operation {
    ATOMIC_NONE,
    ATOMIC_ADD,
    ATOMIC_CLEAR,
    ATOMIC_XOR,
    ATOMIC_SET,
    ATOMIC_SIGNED_MAX,
    ATOMIC_SIGNED_MIN,
    ATOMIC_UNSIGNED_MAX,
    ATOMIC_UNSIGNED_MIN,
};

enum { MAX_ACCESS_ELEMENTS = 64 };

struct access_pattern {
    /*
     * The address is `base` plus `offset`, cut to the architecture's word. The base is NO_SLOT for
     * an INSN_PC_RELATIVE, whose constant is the instruction's `target`, and so has no slide in it.
     */
    uint8_t base;
    bool writes_back; /* `step` is added to the base register afterwards */
    struct address_term offset, step;
    uint8_t store_condition, atomic_operation;
    uint8_t operand; /* the slot that those two speak of, or ZERO_SLOT */
    uint8_t count;
    /* The loads by rising offset, then the stores likewise. Neither leave holes. */
    struct access_element elements[MAX_ACCESS_ELEMENTS];
};

/*
 * `text` is the disassembly of `insn`. An instruction with no access has no elements. False if it
 * has accesses that its operands do not tell: `dc zva`, SVE, and all of x86-64's.
 */
bool access_pattern_of(const struct arch *arch, const struct insn *insn, const char *text,
                       struct access_pattern *pattern);

/* `index` is the value of the term's index register before the instruction, if it has one. */
uint64_t address_term_value(const struct arch *arch, const struct address_term *term,
                            uint64_t index);

/* Only the low `size` bytes of the values and of the result count. */
uint64_t atomic_result(enum atomic_operation operation, unsigned size, uint64_t loaded,
                       uint64_t operand);

/* The rest is for the architectures' folders. */
static inline struct access_pattern pattern_empty(void)
{
    return (struct access_pattern){
        .base = NO_SLOT, .offset.index = NO_SLOT, .step.index = NO_SLOT, .operand = ZERO_SLOT
    };
}

/* False if argument `index` is no address that we understand. */
bool pattern_take_address(struct access_pattern *pattern, const struct insn *insn,
                          const struct statement *statement, unsigned index);

/* Adds the next load or store. A size of 0, or one element too many, gives false. */
bool pattern_add(struct access_pattern *pattern, bool is_store, unsigned slot,
                 unsigned register_offset, unsigned size);
