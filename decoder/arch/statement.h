/*
 * A line of disassembly taken apart. What an instruction does is worked out from its text, not from
 * Capstone's details. The text is right where the details are not, is alike in every version of
 * Capstone, and is all that some logs have. A statement points into its text.
 */
#pragma once

#include "decoder/arch/insn.h"

enum { STATEMENT_MAX_ARGUMENTS = 6, ARGUMENT_MAX_REGISTERS = 32, MNEMONIC_SIZE = 32 };

/* What stands between two commas: `x0`, `{v0.4s, v1.4s}`, `qword ptr [rax + rbx*8 - 4]`. */
struct operand_text {
    const char *text; /* not terminated */
    uint8_t length;
    uint8_t register_count;
    struct named_register registers[ARGUMENT_MAX_REGISTERS]; /* no pc, no zero register */
    bool has_pc;
    bool is_memory;
    bool is_number; /* and nothing else */
    uint8_t scale;  /* the number after a `*`, or 0 */
    int64_t number; /* the last other one, or 0 */
};

struct statement {
    char mnemonic[MNEMONIC_SIZE]; /* without prefixes such as `lock`, or ARM's suffixes */
    char types[MNEMONIC_SIZE];    /* ARM's data types: `f32.s32` of `vcvt.f32.s32` */
    uint8_t condition;            /* the `enum condition` of ARM's suffix */
    bool sets_flags;              /* it has ARM's suffix `s` */
    bool repeats;                 /* it has a prefix such as `rep` */
    unsigned count;
    struct operand_text arguments[STATEMENT_MAX_ARGUMENTS + 1]; /* empty ones after `count` */
};

/* `text` must be shorter than INSN_TEXT_MAX. */
void statement_parse(struct statement *statement, const struct arch *arch, const char *text);

/*
 * Whether the mnemonic is among the space-separated `patterns`, in which `?` is any one character
 * and a closing `*` any ending.
 */
bool mnemonic_is(const char *mnemonic, const char *patterns);

static inline bool statement_is(const struct statement *statement, const char *patterns)
{
    return mnemonic_is(statement->mnemonic, patterns);
}

/* An empty argument if there is none. */
static inline const struct operand_text *statement_last(const struct statement *statement)
{
    return &statement->arguments[statement->count ? statement->count - 1 : 0];
}

bool argument_has(const struct operand_text *argument, const char *text);

/* The slot of an argument that is one whole register, or NO_SLOT. */
unsigned argument_slot(const struct operand_text *argument);

enum shift {
    SHIFT_NONE,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_SIGNED,
    SHIFT_ROTATE_RIGHT,
    SHIFT_ROTATE_LEFT,
};

/* The shift that an argument of AArch64 or ARM has in it, as `lsl #2` or `[r0, r1, asr #2]` do. */
enum shift argument_shift(const struct operand_text *argument);

/* Of AArch64's `uxtb` to `sxtx`, the part of a register that it takes; otherwise PART_64. */
enum part argument_extension(const struct operand_text *argument);
