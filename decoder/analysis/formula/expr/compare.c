/* Comparisons: those that the bounds decide, and the plainest form of the others. */
#include "decoder/analysis/formula/expr/rules.h"

/* Moves an invertible operation from `a` to the constant that it is compared with. */
static expr equal_by_inverse(struct expr_pool *pool, const struct expr_node *node, uint64_t value)
{
    uint64_t constant = expr_at(pool, node->b * (node->op >= EXPR_ADD))->value;
    if (node_has_constant(pool, node, EXPR_ADD))
        return expr_with(pool, EXPR_EQUAL, node->bits, node->a, value - constant);
    if (node_has_constant(pool, node, EXPR_XOR))
        return expr_with(pool, EXPR_EQUAL, 64, node->a, value ^ constant);
    if (node_has_constant(pool, node, EXPR_OR) && (constant & ~value))
        return expr_constant(pool, 0);
    if (node_has_constant(pool, node, EXPR_OR) && (node->flags & EXPR_DISJOINT))
        return expr_with(pool, EXPR_EQUAL, 64, node->a, value & ~constant);
    if ((node->op == EXPR_SUB || node->op == EXPR_XOR) && !value)
        return expr_binary(pool, EXPR_EQUAL, 64, node->a, node->b);
    if (node->op == EXPR_EXTEND)
        return node_compute(node, value, 0, 0) == value
                   ? expr_with(pool, EXPR_EQUAL, node->shift, node->a, value)
                   : expr_constant(pool, 0);
    if (node_is_plain_shift(pool, node, 64) && node->shift &&
        !shifted_by(expr_at(pool, node->a)->ones, node->shift - 64))
        return expr_with(pool, EXPR_EQUAL, 64, node->a, value >> node->shift);
    return NO_EXPR;
}

static expr equal_to_constant(struct expr_pool *pool, expr a, expr b)
{
    const struct expr_node *node = expr_at(pool, a);
    uint64_t value = expr_at(pool, b)->value;
    if ((value & ~node->ones) || value > node->most)
        return expr_constant(pool, 0);
    if (node->op == EXPR_SELECT &&
        (expr_is_constant(pool, node->b) || expr_is_constant(pool, node->c))) {
        /* Only one side is followed, and not far, so that a long chain costs no more. */
        const struct expr_node *other =
            expr_at(pool, expr_is_constant(pool, node->b) ? node->c : node->b);
        if (other->op == EXPR_SELECT && expr_at(pool, other->b)->op != EXPR_SELECT &&
            expr_at(pool, other->c)->op != EXPR_SELECT) {
            expr if_true = expr_binary(pool, EXPR_EQUAL, 64, node->b, b);
            return expr_select(pool, node->a, if_true,
                               expr_binary(pool, EXPR_EQUAL, 64, node->c, b));
        }
    }
    if (pool->is_rewriting)
        return NO_EXPR;
    pool->is_rewriting = true;
    expr made = equal_by_inverse(pool, node, value);
    pool->is_rewriting = false;
    return made;
}

static expr build_equal(struct expr_pool *pool, expr a, expr b)
{
    expr made = expr_is_constant(pool, b) ? equal_to_constant(pool, a, b) : NO_EXPR;
    if (made)
        return made;
    if (!(residues_of(pool, a, b) & 1))
        return expr_constant(pool, 0);
    return node_make(pool, EXPR_EQUAL, 64, a, b, NO_EXPR);
}

static expr build_below(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *left = expr_at(pool, a), *right = expr_at(pool, b);
    expr made;
    if (right->op == EXPR_CONSTANT) {
        if (left->most < right->value || !right->value)
            return expr_constant(pool, right->value != 0);
        if (right->value == 1)
            return expr_with(pool, EXPR_EQUAL, 64, a, 0);
        if ((made = division_test(pool, bits, a, right->value - 1)))
            return made;
    } else if (left->op == EXPR_CONSTANT) {
        if (left->value >= right->most)
            return expr_constant(pool, 0);
        return expr_not(pool, 1, expr_with(pool, EXPR_BELOW, bits, b, left->value + 1));
    }
    return node_make(pool, EXPR_BELOW, 64, a, b, NO_EXPR);
}

static expr build_less(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *left = expr_at(pool, a);
    if (!expr_at(pool, b)->ones)
        return expr_extract(pool, a, bits - 1, 1);
    if (left->op == EXPR_CONSTANT && left->value == low_bits(bits))
        return expr_not(pool, 1, expr_extract(pool, b, bits - 1, 1));
    return node_make(pool, EXPR_LESS, bits, a, b, NO_EXPR);
}

expr compare_build(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b)
{
    if (a == b)
        return expr_constant(pool, op == EXPR_EQUAL);
    return op == EXPR_EQUAL   ? build_equal(pool, a, b)
           : op == EXPR_BELOW ? build_below(pool, bits, a, b)
                              : build_less(pool, bits, a, b);
}
