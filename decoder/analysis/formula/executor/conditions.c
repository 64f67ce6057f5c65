/* Conditions: what other inputs must have in common with the recorded one to take its path. */
#include "decoder/analysis/formula/executor/state.h"

enum { MAX_NESTING = 100 };

static void pin(struct executor *x, expr e, unsigned depth);

static void mark(struct executor *x, expr e)
{
    x->context.pool->nodes[e].flags |= EXPR_PINNED;
}

static void add_condition(struct executor *x, expr holds)
{
    struct condition_met met = { holds, x->context.pool->count, x->site, x->number };
    if (!expr_varies(x->context.pool, holds))
        return;
    if (!array_append(&x->findings.conditions, &met, 1))
        executor_run_out(x);
    mark(x, holds);
    x->keeps_nodes = true;
}

/* A bounds check tells how large a table is, and the end of a loop what its count was. */
static void learn_from(struct expr_pool *pool, const struct expr_node *test)
{
    if (test->op == EXPR_EQUAL && test->value && expr_is_constant(pool, test->b) &&
        expr_at(pool, test->a)->op != EXPR_SYMBOL)
        pool->nodes[test->a].flags |= EXPR_PINNED;
    if (test->op == EXPR_BELOW && test->value && expr_is_constant(pool, test->b))
        pool->nodes[test->a].most =
            min_u64(expr_at(pool, test->a)->most, expr_at(pool, test->b)->value - 1);
}

/* A search may first choose which of two words to look in. */
static void pin_choice(struct executor *x, expr searched, unsigned depth)
{
    const struct expr_node *node = expr_at(x->context.pool, searched);
    if (node->op == EXPR_SWAP_BYTES)
        node = expr_at(x->context.pool, node->a);
    if (node->op == EXPR_SELECT)
        pin(x, node->a, depth);
}

/* Pins the operands instead, where that says the same more plainly. */
static bool pin_operands(struct executor *x, const struct expr_node *node, unsigned depth)
{
    struct expr_pool *pool = x->context.pool;
    bool by_constant = node->op >= EXPR_ADD && expr_is_constant(pool, node->b);
    bool needs_both = (node->flags & EXPR_DISJOINT) || (node->op == EXPR_OR && !node->value) ||
                      (node->op == EXPR_AND && node->value == 1 && !by_constant &&
                       (expr_at(pool, node->a)->ones | expr_at(pool, node->b)->ones) == 1);
    bool is_invertible =
        node->op == EXPR_EXTEND || node->op == EXPR_SWAP_BYTES || node->op == EXPR_REVERSE_BITS ||
        (node->op == EXPR_FIELD &&
         shifted_by(node->ones, -node->shift) == expr_at(pool, node->a)->ones) ||
        (by_constant && (node->op == EXPR_ADD || node->op == EXPR_XOR ||
                         (node->op == EXPR_MUL && (node->flags & EXPR_NEVER_WRAPS)))) ||
        (node->op == EXPR_EQUAL && by_constant && node->value &&
         (expr_at(pool, node->a)->flags & EXPR_ONLY_TESTS));
    if (node->op == EXPR_LEADING_ZEROS || node->op == EXPR_TRAILING_ZEROS)
        pin_choice(x, node->a, depth);
    if (needs_both)
        pin(x, node->b, depth);
    if (needs_both || is_invertible || node->op == EXPR_SELECT)
        pin(x, node->a, depth);
    if (node->op == EXPR_SELECT)
        pin(x, expr_at(pool, node->a)->value ? node->b : node->c, depth);
    else if (node->op == EXPR_TRAILING_ZEROS)
        pin(x, expr_low(pool, node->a, node->value + 1), depth);
    else if (node->op == EXPR_LEADING_ZEROS)
        pin(x, expr_field(pool, node->a, 0, ~low_bits(max_u64(node->bits - node->value, 1) - 1)),
            depth);
    else
        return needs_both || is_invertible;
    return true;
}

static void pin(struct executor *x, expr e, unsigned depth)
{
    struct expr_pool *pool = x->context.pool;
    e = expr_settled(pool, e);
    const struct expr_node *node = expr_at(pool, e);
    if (!(node->flags & EXPR_VARIES))
        return;
    if (depth == MAX_NESTING || !pin_operands(x, node, depth + 1)) {
        add_condition(x, node->ones == 1 ? sym_with(x, EXPR_XOR, 1, e, !node->value)
                                         : sym_with(x, EXPR_EQUAL, 64, e, node->value));
        learn_from(pool, node);
    }
    mark(x, e);
}

uint64_t sym_pin(struct executor *x, expr e)
{
    const struct expr_node *node = expr_at(x->context.pool, e);
    if ((node->flags & EXPR_UNRECORDED) && (node->flags & EXPR_VARIES))
        doubt_add(x, DOUBT_NOT_RECORDED, true);
    else if (!x->setup.keeps_addresses)
        pin(x, e, 0);
    else if (node->ones == 1 && (node->flags & EXPR_VARIES))
        add_condition(x, sym_with(x, EXPR_XOR, 1, e, !node->value));
    return node->value;
}

void sym_branch(struct executor *x, expr is_taken)
{
    const struct expr_node *node = expr_at(x->context.pool, is_taken);
    unsigned outcome = x->context.step->outcome;
    /* Where the trace has the flags or the register, the test was held against them already. */
    if ((node->flags & (EXPR_VARIES | EXPR_UNRECORDED)) == EXPR_VARIES && !node->value &&
        outcome == BRANCH_TAKEN)
        doubt_add(x, DOUBT_DISAGREES, true);
    else
        sym_pin(x, is_taken);
}
