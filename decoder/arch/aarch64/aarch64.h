/* AArch64: its table, and the parts of it that the files of this folder provide. */
#pragma once

#include "decoder/arch/operations.h"

enum { AARCH64_LINK = 30, AARCH64_SP = 31, AARCH64_FLAGS = 32, AARCH64_PC = 33 };

extern const struct arch aarch64_arch;

/* Writes the disassembly of an instruction from Armv8.1 or later. False if it is none we know. */
bool aarch64_extension_text(uint32_t word, char text[INSN_TEXT_MAX]);

void aarch64_describe(struct insn *insn, const struct statement *statement, uint64_t address);
void aarch64_dataflow(struct dataflow_builder *builder);
void aarch64_vector_dataflow(struct dataflow_builder *builder, unsigned unused);
bool aarch64_accesses(const struct insn *insn, const struct statement *statement,
                      struct access_pattern *pattern);

/* The size of the elements of a vector argument, or 0 if it has none. */
unsigned aarch64_element_size(const struct operand_text *argument);

/* The bytes of its vector register that an argument such as `v0.8b` or `v0.s[1]` names. */
struct portion aarch64_narrow_portion(const struct operand_text *argument, struct portion whole);

/* The size that ends a mnemonic, as in ldrsh, or else the register's. */
unsigned aarch64_access_size(const struct statement *statement, unsigned register_size);

/* Whether it belongs to SVE or SME, whose vectors have no fixed size. */
bool aarch64_is_scalable(const struct statement *statement);

/* The families of loads and stores, for statement_is(). */
#define AARCH64_LOADS                                                                              \
    "ldr ldr? ldur ldur? ldtr ldtr? ldar ldar? ldlar* ldxr* ldaxr* ldapr* ldapur ldapur?"
#define AARCH64_SIGNED_LOADS "ldrs? ldurs? ldtrs? ldapurs?"
#define AARCH64_PAIR_LOADS "ldp ldnp ldxp ldaxp"
#define AARCH64_STORES "str str? stur* sttr* stlr* stllr* stlur* stxr* stlxr*"
#define AARCH64_PAIR_STORES "stp stnp stxp stlxp stgp"
