/* 32-bit ARM and Thumb: its table, and the parts of it that the files of this folder provide. */
#pragma once

#include "decoder/arch/operations.h"
#include "decoder/arch/usage.h"

enum { ARM_FP = 11, ARM_SP = 13, ARM_LINK, ARM_PC, ARM_FLAGS };

/* Further bytes of PLACE_FLAGS, for flags that no trace shows but that carry data. */
enum {
    FLAG_GREATER_EQUAL = 8,    /* set by uadd8 and its kind, for sel */
    FLAG_REAL_COMPARISON = 16, /* set by vcmp, for vmrs */
};

extern const struct arch arm_arch;

/*
 * Takes the suffixes off the mnemonic and gives the arguments one shape: Thumb's `add r0, r1` gets
 * three, `#1, #8` becomes one number, and `d0[1]` names only the bytes of its lane.
 */
void arm_normalize(struct statement *statement);

/* The size in bytes of the first data type in the mnemonic, or 0 if it has none. */
unsigned arm_element_size(const struct statement *statement);

enum role arm_role(const struct statement *statement, unsigned index);

void arm_describe(struct insn *insn, const struct statement *statement, uint64_t address);
void arm_dataflow(struct dataflow_builder *builder);
void arm_vector_dataflow(struct dataflow_builder *builder, unsigned unused);
bool arm_accesses(const struct insn *insn, const struct statement *statement,
                  struct access_pattern *pattern);

/* For statement_is(). With an `s`, the second kind keeps the overflow flag, and may keep the carry.
 */
#define ARM_ARITHMETIC "add adc sub sbc rsb rsc"
#define ARM_LOGIC "and orr eor bic orn"
#define ARM_SHIFTS "lsl lsr asr ror"
#define ARM_MULTIPLE_LOADS "ldm* vldm* fldm*"
#define ARM_MULTIPLE_STORES "stm* vstm* fstm*"
