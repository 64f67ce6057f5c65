/* Whether a conditional branch is taken, for when the instruction after it is not at hand. */
#pragma once

#include "decoder/arch/insn.h"

/* `known` has a bit for each of `registers` that holds a value. False if they do not tell. */
bool condition_decide(const struct arch *arch, const struct insn *insn, const uint64_t *registers,
                      uint64_t known, bool *taken);
