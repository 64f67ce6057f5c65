/* What x86-64 instructions do. */
#pragma once

#include "decoder/arch/statement.h"

/* Fills in all of `insn` but its size and bytes, which must be there already. */
void x86_64_describe(struct insn *insn, const struct statement *statement);
