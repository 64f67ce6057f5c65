/* What AArch64 instructions do, and the text of those that Capstone 4 does not know. */
#pragma once

#include "decoder/arch/statement.h"

/* Fills in all of `insn` but its size and bytes, which must be there already. */
void aarch64_describe(struct insn *insn, const struct statement *statement);

/* Writes the disassembly of an instruction from Armv8.1 or later. False if it is none we know. */
bool aarch64_extension_text(uint32_t word, char text[INSN_TEXT_MAX]);
