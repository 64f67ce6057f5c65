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

enum { X86_REX_W = 8 }; /* the bit of a REX prefix that makes the operands 64 bits wide */

/* The prefix of each kind that counts, or 0. */
struct prefixes {
    uint8_t segment, address_size, operand_size, lock, repeat, rex;
    uint8_t length; /* of all, also of those that do not count */
};

struct prefixes x86_64_prefixes(const struct insn *insn);

/* The disassembly of the instruction that starts `insn`'s bytes, and its size, or 0 if none does.
 */
unsigned x86_64_text(struct disassembler *disassembler, const struct insn *insn, uint64_t address,
                     char text[INSN_TEXT_MAX]);

void x86_64_describe(struct insn *insn, const struct statement *statement, uint64_t address);
void x86_64_dataflow(struct dataflow_builder *builder);
void x86_64_vector_dataflow(struct dataflow_builder *builder, unsigned unused);
