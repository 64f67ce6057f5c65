/* What a lifter, or the model of a library call, may do during a step. */
#pragma once

#include "decoder/analysis/formula/executor/executor.h"

/*
 * One byte of a vector or of memory: 0 if the trace must tell it, a constant, or a byte of an
 * expression. Copying one makes no node.
 */
typedef uint32_t byte_ref;

#define CONSTANT_BYTE 0x80000000U

enum { VECTOR_BYTES = 32 };

enum status_flag { SIGN_FLAG, ZERO_FLAG, CARRY_FLAG, OVERFLOW_FLAG, PARITY_FLAG, FLAG_COUNT };

enum { EVERY_FLAG = (1 << FLAG_COUNT) - 1, BUT_CARRY = EVERY_FLAG & ~(1 << CARRY_FLAG) };

/* In ARM's order. Flipping bit 0 of one gives its opposite. */
enum flag_test {
    TEST_EQUAL = 0,
    TEST_NOT_BELOW = 2,
    TEST_NEGATIVE = 4,
    TEST_OVERFLOW = 6,
    TEST_ABOVE = 8,
    TEST_NOT_LESS = 10,
    TEST_GREATER = 12,
    TEST_ALWAYS = 14,
    TEST_PARITY = 16,
};

enum flag_origin {
    FLAGS_RECORDED,
    FLAGS_GIVEN,     /* the flag is the highest of the low `bits` of `a` */
    FLAGS_OF_RESULT, /* of `a`, with no carry and no overflow */
    FLAGS_OF_SUM,
    FLAGS_OF_DIFFERENCE,
    FLAGS_UNDEFINED,
    FLAGS_CONSTANT, /* its bit of `otherwise` */
};

/* How flags were set. Few are ever tested, so their expressions are made only then. */
struct flag_source {
    uint8_t origin, bits;
    uint8_t otherwise; /* the flags where `guard` is 0, with a bit for each */
    expr a, b;
    expr carry; /* what a sum adds or a difference takes off besides, or NO_EXPR */
    expr guard; /* of a conditional comparison, or NO_EXPR */
};

/* The part of an executor that lifters see. */
struct execution_context {
    struct expr_pool *pool;
    const struct step *step;
    const struct trace *trace;
};

static inline const struct execution_context *sym_context(const struct executor *x)
{
    return (const struct execution_context *)x;
}

static inline struct expr_pool *sym_pool(const struct executor *x)
{
    return sym_context(x)->pool;
}

/* Shorter spellings of the builders in expr.h. */
static inline expr sym_number(struct executor *x, uint64_t value)
{
    return expr_constant(sym_pool(x), value);
}

static inline expr sym_op(struct executor *x, enum expr_op op, unsigned bits, expr a, expr b)
{
    return expr_binary(sym_pool(x), op, bits, a, b);
}

static inline expr sym_with(struct executor *x, enum expr_op op, unsigned bits, expr a, uint64_t b)
{
    return expr_with(sym_pool(x), op, bits, a, b);
}

static inline expr sym_not(struct executor *x, unsigned bits, expr a)
{
    return expr_not(sym_pool(x), bits, a);
}

static inline expr sym_bits(struct executor *x, expr a, unsigned lowest, unsigned count)
{
    return expr_extract(sym_pool(x), a, lowest, count);
}

static inline expr sym_select(struct executor *x, expr condition, expr if_true, expr if_false)
{
    return expr_select(sym_pool(x), condition, if_true, if_false);
}

/* The low `from` bits of `a` as `to` bits. */
static inline expr sym_widen(struct executor *x, expr a, unsigned from, unsigned to, bool is_signed)
{
    return is_signed ? expr_extend(sym_pool(x), a, from, to) : expr_low(sym_pool(x), a, from);
}

/* The low `bits` of a general register. */
expr sym_register(struct executor *x, unsigned slot, unsigned bits);
/* Sets all of it. */
void sym_set_register(struct executor *x, unsigned slot, expr value);
/* From now on, this step sets a general register only if `condition` is 1. */
void sym_guard_registers(struct executor *x, expr condition);
/* Whether the register, which may be NO_SLOT, holds an expression. */
bool sym_holds(const struct executor *x, unsigned slot);

void sym_vector(struct executor *x, unsigned slot, unsigned offset, unsigned size, byte_ref *into);
void sym_set_vector(struct executor *x, unsigned slot, unsigned offset, unsigned size,
                    const byte_ref *from);

/* Between 1 to 8 bytes, lowest first, and their value. */
expr sym_join(struct executor *x, const byte_ref *bytes, unsigned size);
void sym_split(struct executor *x, expr value, unsigned size, byte_ref *into);

/*
 * The bytes from `offset` past an address. An address of NO_EXPR stands for the lowest one that the
 * step is recorded to read, or to write.
 */
void sym_load_bytes(struct executor *x, expr address, unsigned offset, unsigned size,
                    byte_ref *into);
void sym_store_bytes(struct executor *x, expr address, unsigned offset, unsigned size,
                     const byte_ref *from);
expr sym_load(struct executor *x, expr address, unsigned offset, unsigned size);
void sym_store(struct executor *x, expr address, unsigned offset, unsigned size, expr value);
/* The first address that the step is recorded to use, or 0. */
uint64_t sym_recorded_address(const struct executor *x);

/* Entry `index` of `count` bytes, which must not be past them. */
expr sym_look_up(struct executor *x, const byte_ref *bytes, unsigned count, expr index);

/* `flags` has a bit for each. */
void sym_set_flags(struct executor *x, unsigned flags, struct flag_source source);
void sym_set_flag(struct executor *x, enum status_flag flag, expr value);
expr sym_flag(struct executor *x, enum status_flag flag);
/* What the flag would be if it were set so. */
expr sym_flag_of(struct executor *x, const struct flag_source *source, enum status_flag flag);
expr sym_test(struct executor *x, enum flag_test test);

/* Makes it a condition that `e` has its recorded value, and gives that. */
uint64_t sym_pin(struct executor *x, expr e);
/* The same for what decides whether the step's branch is taken. */
void sym_branch(struct executor *x, expr is_taken);
