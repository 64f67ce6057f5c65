/* Whether a branch is taken, or a conditional instruction runs, judged from the registers. */
#pragma once

#include "decoder/arch/insn.h"

/*
 * `known` has a bit for each of `registers` that holds a value before the instruction. False if
 * they do not tell. An instruction with no condition is always taken.
 */
bool condition_decide(const struct arch *arch, const struct insn *insn, const uint64_t *registers,
                      uint64_t known, bool *taken);

/* Conditions as AArch64 and ARM number them: 0 is `eq`, and flipping bit 0 gives the opposite. */
enum { NZCV_ALWAYS = 14, NZCV_NO_CONDITION = 16 };

bool nzcv_meets(unsigned code, uint64_t flags);

/* The number of the condition whose name starts `text`, or NZCV_NO_CONDITION. */
unsigned nzcv_condition_named(const char *text);

enum { LONGEST_IT_BLOCK = 4 };

/* If `insn` is Thumb's `it`, gives how many instructions its block has, and the mode of each. */
unsigned insn_it_block(const struct insn *insn, uint8_t modes[LONGEST_IT_BLOCK]);
