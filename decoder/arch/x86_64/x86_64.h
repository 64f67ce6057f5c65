/* x86-64: its table, and the parts of it that the files of this folder provide. */
#pragma once

#include "decoder/arch/operations.h"

enum {
    X86_RAX,
    X86_RBX,
    X86_RCX,
    X86_RDX,
    X86_R12 = 10,
    X86_RBP = 14,
    X86_RSP,
    X86_RIP,
    X86_FLAGS
};

/* The vector registers that there are without AVX-512. */
enum { X86_LEGACY_VECTORS = 16 };

extern const struct arch x86_64_arch;

void x86_64_describe(struct insn *insn, const struct statement *statement, uint64_t address);
void x86_64_dataflow(struct dataflow_builder *builder);
