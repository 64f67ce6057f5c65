/* Writes an expression as Python, with no more masks than its value needs. */
#pragma once

#include "decoder/analysis/formula/expr/expr.h"
#include "views/core/text.h"

/* The constants and functions that the text may use. The families have one for each width. */
enum python_helper {
    HELPER_MASK,
    HELPER_SIGNED,
    HELPER_ROL,
    HELPER_ROR,
    HELPER_SWAP_BYTES,
    HELPER_REVERSE_BITS,
    HELPER_LEADING_ZEROS,
    HELPER_TRAILING_ZEROS,
    HELPER_LITTLE_ENDIAN,
    HELPER_BIG_ENDIAN,
    FIRST_SINGLE_HELPER,
    HELPER_EXTEND = FIRST_SINGLE_HELPER,
    HELPER_COUNT_ONES,
    HELPER_DIVIDE,
    HELPER_REMAINDER,
    HELPER_CHOOSE,
    HELPER_MAJORITY,
    HELPER_ENTRY,
    HELPER_UNKNOWN,
    HELPER_CHECK,
    HELPER_COUNT,
};

struct expression_writer {
    const struct expr_pool *pool;
    struct text *out;
    /*
     * Is offered each node but constants, and gives true if it wrote a name for it. It must name
     * symbols and tables. For a table or a store it gives false if an entry may be unknown.
     */
    bool (*write_name)(void *context, expr e, struct text *out);
    void *context;
    /* If not 0, values of this many bits are taken to wrap by themselves, as in C. */
    unsigned assumed_bits;
    /* For each helper, a bit for each size in bytes at which it was used. */
    uint8_t used[HELPER_COUNT];
    bool mixes_rotations; /* while the operands of such an exclusive or are written */
};

/* `write_name` is offered `e` itself too. Unnamed nodes are written once for each use. */
void expression_write(struct expression_writer *writer, expr e);

/* In parentheses, unless it needs none before a `.`. */
void expression_write_atom(struct expression_writer *writer, expr e);

/* Writes the helper's name, and notes its use. */
void expression_write_helper(struct expression_writer *writer, enum python_helper helper,
                             unsigned bits);

/* Small numbers in decimal, and others in hex. */
void python_write_number(struct text *out, uint64_t value);

/* Defines all that the writer has used. */
void python_write_helpers(const struct expression_writer *writer, struct text *out);
