/*
 * A line of disassembly taken apart. Effects are worked out from the text, not from Capstone's
 * details, because the text is right where the details are not, is alike in Capstone 4 and 5, and
 * is also what our own table of encodings gives. A statement points into its text.
 */
#pragma once

#include "decoder/arch/insn.h"

enum { STATEMENT_MAX_ARGUMENTS = 6, ARGUMENT_MAX_REGISTERS = 4 };

/* What stands between two commas: `x0`, `{v0.4s, v1.4s}`, `qword ptr [rax + rbx*8 - 4]`. */
struct argument {
    const char *text; /* not terminated */
    uint8_t length;
    uint8_t register_count;
    struct operand registers[ARGUMENT_MAX_REGISTERS]; /* no pc, no zero register */
    bool is_memory;
    bool is_number; /* and nothing else */
    uint8_t scale;  /* the number after a `*`, or 0 */
    int64_t number; /* the last other one, or 0 */
};

struct statement {
    const char *mnemonic; /* without prefixes such as `lock` */
    unsigned count;
    struct argument arguments[STATEMENT_MAX_ARGUMENTS]; /* empty ones after `count` */
};

void statement_parse(struct statement *statement, const struct arch *arch, const char *mnemonic,
                     const char *arguments);

/*
 * Whether the mnemonic is among the space-separated `patterns`, in which `?` is any one character
 * and a closing `*` any ending.
 */
bool statement_is(const struct statement *statement, const char *patterns);

bool argument_has(const struct argument *argument, const char *text);

/* The slot of an argument that is one whole register, or NO_SLOT. */
unsigned argument_slot(const struct argument *argument);
