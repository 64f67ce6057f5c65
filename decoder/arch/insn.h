/*
 * What one instruction is, reads and writes, whichever the architecture or Capstone's version.
 * A `struct insn` holds no pointer. A disassembler serves one thread at a time.
 */
#pragma once

#include <stddef.h>

#include "decoder/arch/arch.h"
#include "decoder/base/error.h"

enum { INSN_MAX_BYTES = 15, INSN_MAX_OPERANDS = 10, INSN_TEXT_MAX = 192 };

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_SYSCALL,
};

enum insn_trait {
    INSN_UNDECODED = 1 << 0, /* no disassembler knows it, so nothing else here is known either */
    INSN_DIRECT = 1 << 1,    /* `target` holds where it goes */
    INSN_LOADS = 1 << 2,
    INSN_STORES = 1 << 3,
    INSN_PROLOGUE = 1 << 4, /* functions start so: paciasp, bti c, a push of the frame, endbr64 */
    INSN_REPEATS = 1 << 5,  /* may be its own successor without being a branch: rep movsb */
    INSN_CONSTANT = 1 << 6, /* its result does not depend on its inputs: eor x0, x1, x1 */
    INSN_PADDING = 1 << 7,  /* nop, int3, udf */
};

struct operand {
    uint8_t slot;
    uint8_t part : 3;       /* enum part */
    uint8_t is_address : 1; /* read only to form an address; written only as a write-back */
    uint8_t is_merged : 1;  /* written in part, the rest of the register staying as it was */
};

/* How the instruction sets the stack pointer: base OPERATION (index or constant). */
struct sp_rule {
    uint8_t kind;  /* enum sp_kind */
    uint8_t base;  /* slot */
    uint8_t index; /* slot, or NO_SLOT to use `constant` */
    uint8_t index_bits, index_shift;
    bool index_signed;
    int64_t constant;
};

enum sp_kind { SP_UNTOUCHED, SP_ADD, SP_SUBTRACT, SP_AND, SP_UNWORKABLE };

struct insn {
    uint8_t size, bytes[INSN_MAX_BYTES];
    uint8_t flow;        /* enum flow */
    uint8_t traits;      /* enum insn_trait */
    uint8_t target_slot; /* the register that an indirect branch goes to, or NO_SLOT */
    uint8_t read_count, write_count;
    /* Each register once, in the order of the operands, then the implied ones. No pc, no zero. */
    struct operand reads[INSN_MAX_OPERANDS], writes[INSN_MAX_OPERANDS];
    uint32_t vector_reads, vector_writes; /* the same as bit sets */
    uint64_t general_reads, general_writes;
    uint64_t target; /* in the address space of insn_decode()'s `address` */
    struct sp_rule sp;
};

struct disassembler;

struct disassembler *disassembler_open(const struct arch *arch, struct error *error);
void disassembler_close(struct disassembler *disassembler);

/*
 * Decodes the instruction at the start of `size` bytes (1 or more) as if it lay at `address`.
 * `text` gets its disassembly. Bytes that mean nothing give INSN_UNDECODED and `.inst 0x...`.
 */
void insn_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                 uint64_t address, struct insn *insn, char text[INSN_TEXT_MAX]);

/* The stack pointer after an instruction whose rule is SP_ADD, SP_SUBTRACT or SP_AND. */
static inline uint64_t sp_rule_apply(const struct sp_rule *rule, uint64_t base, uint64_t index)
{
    uint64_t operand = (uint64_t)rule->constant;
    if (rule->index != NO_SLOT) {
        unsigned spare = 64 - rule->index_bits;
        index <<= spare;
        operand = rule->index_signed ? (uint64_t)((int64_t)index >> spare) : index >> spare;
        operand <<= rule->index_shift;
    }
    return rule->kind == SP_ADD   ? base + operand
           : rule->kind == SP_AND ? base & operand
                                  : base - operand;
}

/* Changes when another Capstone is loaded, whose text may differ. */
uint64_t disassembler_version(void);
