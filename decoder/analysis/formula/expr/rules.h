/* What the files of the simplifier share. A rule gives NO_EXPR where it does not apply. */
#pragma once

#include "decoder/analysis/formula/expr/expr.h"

/* The node as it is given, with no simplification. */
expr node_make(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b, expr c);
expr node_make_field(struct expr_pool *pool, expr a, int shift, uint64_t mask);
expr node_make_extend(struct expr_pool *pool, expr a, unsigned from_bits, unsigned to_bits);

/*
 * Notes that `e`, if it is the newest node, came of folding one more constant into `inner`, which
 * has the same operation. An identity that uses both can then still be seen. It is kept in `c`.
 */
expr node_folded_from(struct expr_pool *pool, expr e, expr inner);

/* The node's operation on these values. It has operands, and is no load or store. */
uint64_t node_compute(const struct expr_node *node, uint64_t a, uint64_t b, uint64_t c);

static inline bool node_has_constant(const struct expr_pool *pool, const struct expr_node *node,
                                     enum expr_op op)
{
    return node->op == op && expr_is_constant(pool, node->b);
}

static inline bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

/* Whether the node is its operand shifted left, as far as the low `bits` go. */
static inline bool node_is_plain_shift(const struct expr_pool *pool, const struct expr_node *node,
                                       unsigned bits)
{
    return node->op == EXPR_FIELD && node->shift >= 0 &&
           !(pool->nodes[node->a].ones << node->shift & low_bits(bits) & ~node->ones);
}

/* factor * term + constant */
struct affine {
    expr term;
    uint64_t factor, constant;
    unsigned operations; /* how many nodes that stands for */
};

struct affine affine_of(const struct expr_pool *pool, expr e, unsigned bits);

/* `a | b`, for two that have no bit in common. */
expr fields_join(struct expr_pool *pool, expr a, expr b);
/* A byte swap of what is itself made of whole bytes. */
expr fields_swap_bytes(struct expr_pool *pool, unsigned bits, expr a);

expr compare_build(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b);

/* A shorter form of the low `bits` of a mixture of sums and bitwise operations, or else `e`. */
expr mba_reduce(struct expr_pool *pool, expr e, unsigned bits);
/* `a + b` as x * y, if `a` is (x & y) * (x | y) and `b` is (x & ~y) * (~x & y). */
expr mba_product(struct expr_pool *pool, unsigned bits, expr a, expr b);

/*
 * Bit n of the result is set if the low three bits of `a - b` can be n. This decides the opaque
 * predicates that rest on x * (x + 1) being even, or on the squares modulo 8.
 */
unsigned residues_of(const struct expr_pool *pool, expr a, expr b);

/* A division, if `e` is a compiler's multiplication by a reciprocal, or else `e`. */
expr division_recognise(struct expr_pool *pool, expr e, unsigned bits);
/* `a - b`, or `a + b`, as a remainder. */
expr division_remainder(struct expr_pool *pool, unsigned bits, expr a, expr b, bool adds);
/* `a <= limit` as a test of a remainder. */
expr division_test(struct expr_pool *pool, unsigned bits, expr a, uint64_t limit);
