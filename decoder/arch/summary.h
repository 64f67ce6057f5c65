/* What an instruction computes, in terms that every architecture shares, and its immediates. */
#pragma once

#include "decoder/arch/statement.h"

enum operation {
    OPERATION_OTHER,
    OPERATION_SUM,     /* the first register that it writes becomes `source` plus `immediate` */
    OPERATION_INSERT,  /* `immediate` replaces the field of that register: movk, movt */
    OPERATION_EXTRACT, /* of the field */
    OPERATION_FILL,    /* every element of a vector becomes `immediate` */
    OPERATION_AND,
    OPERATION_XOR,
    OPERATION_WORD_LOAD, /* of whole general registers */
    OPERATION_AES,
    OPERATION_SHA1,
    OPERATION_SHA256,
    OPERATION_SHA512,
    OPERATION_SHA3,
    OPERATION_SM3,
    OPERATION_SM4,
    OPERATION_CRC32,
    OPERATION_CRC32C,
    OPERATION_COUNT,
};

struct insn_summary {
    uint8_t operation;
    uint8_t source;             /* a slot, or NO_SLOT for a sum that is a constant */
    uint8_t shift, shift_count; /* enum shift: by a constant, of the result or of an operand */
    uint8_t field_start, field_width; /* in bits */
    bool has_immediate;               /* its last operand is one */
    uint64_t immediate;
    /* Where one instruction can hold a whole word, its largest immediate or displacement. */
    uint64_t long_constant;
};

/*
 * `text` is the disassembly of `insn`. A sum is cut to the part of the register that is written.
 * What is relative to the pc is no sum: see the instruction's `target`.
 */
struct insn_summary insn_summarize(const struct arch *arch, const struct insn *insn,
                                   const char *text);

/* For the architectures' folders. `source` is a register argument, or NULL for a constant. */
void summary_set_sum(struct insn_summary *summary, const struct statement *statement,
                     const struct operand_text *source, uint64_t addend);
