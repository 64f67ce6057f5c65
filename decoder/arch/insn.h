/*
 * What one instruction is, reads and writes, whichever the architecture or Capstone's version.
 * A `struct insn` holds no pointer. A disassembler serves one thread at a time.
 */
#pragma once

#include <stddef.h>

#include "decoder/arch/arch.h"
#include "decoder/base/error.h"

enum { INSN_MAX_BYTES = 15, INSN_MAX_OPERANDS = 16, INSN_TEXT_MAX = 192 };

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional, to the address in `target` */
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
    INSN_PC_RELATIVE = 1 << 8, /* `target` holds an address that it loads from or works out */
    INSN_NAMES_PAGE = 1 << 9,  /* that address only stands for its 4 KiB page: adrp */
    INSN_NO_BYTES = 1 << 10,   /* it is known only from its text, and `bytes` are zero */
    /*
     * It does nothing if its condition fails, and all else here describes the other case. On ARM
     * this may be any instruction, also a call or a return. A FLOW_BRANCH does not have the trait.
     */
    INSN_CONDITIONAL = 1 << 11,
    INSN_SELECTS = 1 << 12, /* its condition chooses its result: csel, cset, ccmp, cmove, sete */
    /* A system call that the ABI does not describe: x86-64's `int 0x80`, and ARM's semihosting. */
    INSN_FOREIGN_CALL = 1 << 13,
};

/*
 * How to read the bytes, where the architecture has several ways. On ARM the bits from
 * INSN_MODE_IT_SHIFT on are 1 more than the condition that an IT block gives it, or 0 outside one.
 */
enum { INSN_MODE_THUMB = 1, INSN_MODE_IT_SHIFT = 4 };

/* What a FLOW_BRANCH, INSN_CONDITIONAL or INSN_SELECTS depends on. See condition.h. */
enum condition {
    CONDITION_NONE,
    CONDITION_ZERO, /* of the first register that it reads, as are the bits below */
    CONDITION_NOT_ZERO,
    CONDITION_OTHER,
    CONDITION_FLAGS = 16,     /* plus the number that the architecture's encodings give it */
    CONDITION_BIT_CLEAR = 64, /* plus the bit's number */
    CONDITION_BIT_SET = 128,
};

struct operand {
    uint8_t slot;
    uint8_t part : 3;       /* enum part */
    uint8_t is_address : 1; /* read only to form an address; written only as a write-back */
    uint8_t is_merged : 1;  /* written in part, the rest of the register staying as it was */
    uint8_t is_wide : 1;    /* a vector that is named with its upper half: ymm or zmm */
    uint8_t unused : 2;     /* named so that it is zeroed: instructions are compared as bytes */
};

/* How the instruction sets the stack pointer: base OPERATION (index or constant). */
struct sp_rule {
    uint8_t kind;           /* enum sp_kind */
    uint8_t base;           /* slot */
    uint8_t index;          /* slot, or NO_SLOT to use `constant` */
    uint8_t index_part : 2; /* enum part */
    uint8_t index_signed : 1;
    uint8_t index_shift : 5;
    int32_t constant;
};

enum sp_kind {
    SP_UNTOUCHED,
    SP_ADD,
    SP_SUBTRACT,
    SP_AND,
    SP_UNWORKABLE /* it is set in some other way */
};

/* A trace may have over a million of these. summary.h and accesses.h tell more on demand. */
struct insn {
    uint8_t size, bytes[INSN_MAX_BYTES];
    uint16_t traits;     /* enum insn_trait */
    uint8_t flow;        /* enum flow */
    uint8_t condition;   /* enum condition */
    uint8_t mode;        /* that it was decoded in */
    uint8_t target_slot; /* the register that an indirect branch goes to, or NO_SLOT */
    uint8_t read_count, write_count;
    /* Each register once, in the order of the operands, then the implied ones. No pc, no zero. */
    struct operand reads[INSN_MAX_OPERANDS], writes[INSN_MAX_OPERANDS];
    uint32_t vector_reads, vector_writes; /* the same as bit sets */
    uint64_t general_reads, general_writes;
    uint64_t target; /* in the address space of the `address` that it was decoded at */
    struct sp_rule sp;
};

struct disassembler;

struct disassembler *disassembler_open(const struct arch *arch, struct error *error);
void disassembler_close(struct disassembler *disassembler);

/* Changes when another Capstone is loaded, whose text may differ. */
uint64_t disassembler_version(void);

/*
 * Decodes the instruction at the start of `size` bytes (1 or more) as if it lay at `address`.
 * `text` gets its disassembly. Bytes that mean nothing give INSN_UNDECODED and `.inst 0x...`.
 */
void insn_decode_in_mode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                         uint64_t address, unsigned mode, struct insn *insn,
                         char text[INSN_TEXT_MAX]);

static inline void insn_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                               uint64_t address, struct insn *insn, char text[INSN_TEXT_MAX])
{
    insn_decode_in_mode(disassembler, bytes, size, address, 0, insn, text);
}

/* An instruction as some tracer's Capstone wrote it. */
struct insn_source {
    const char *text; /* not terminated, and not trusted */
    size_t length;
    unsigned size, mode;
    uint64_t address; /* at which to decode it */
    uint64_t slide;   /* by which the addresses in the text are higher than that space's */
};

/*
 * Gives what decoding the instruction's bytes would, but with INSN_NO_BYTES. `text` gets the source
 * with the slide taken off. What is not written like an instruction gives INSN_UNDECODED and `?`.
 */
void insn_parse(const struct arch *arch, const struct insn_source *source, struct insn *insn,
                char text[INSN_TEXT_MAX]);

/* What a call leaves in the link register or on the stack, if it lies at `pc`. */
static inline uint64_t insn_return_pointer(const struct insn *insn, uint64_t pc)
{
    return (pc + insn->size) | (insn->mode & INSN_MODE_THUMB);
}

/* Whether it is a call if the link register points just past it, as after `mov lr, pc`. */
static inline bool insn_may_call_by_jumping(const struct arch *arch, const struct insn *insn)
{
    return arch->calls_by_jumping && (insn->flow == FLOW_JUMP || insn->flow == FLOW_RETURN) &&
           insn->target_slot != arch->link && !(insn->general_writes >> arch->link & 1);
}

/* The last byte that an INSN_PC_RELATIVE may point to. */
static inline uint64_t insn_last_target(const struct insn *insn)
{
    return insn->target | (insn->traits & INSN_NAMES_PAGE ? 0xfff : 0);
}

/*
 * The stack pointer after an instruction whose rule is SP_ADD, SP_SUBTRACT or SP_AND. It is not cut
 * to the architecture's word.
 */
static inline uint64_t sp_rule_apply(const struct sp_rule *rule, uint64_t base, uint64_t index)
{
    uint64_t operand = (uint64_t)rule->constant;
    if (rule->index != NO_SLOT) {
        unsigned spare = 64 - (64 >> rule->index_part);
        index <<= spare;
        operand = rule->index_signed ? (uint64_t)((int64_t)index >> spare) : index >> spare;
        operand <<= rule->index_shift;
    }
    return rule->kind == SP_ADD   ? base + operand
           : rule->kind == SP_AND ? base & operand
                                  : base - operand;
}
