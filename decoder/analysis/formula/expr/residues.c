/* The low three bits of a polynomial depend only on those of its variables, so all can be tried. */
#include "decoder/analysis/formula/expr/rules.h"

enum { MAX_NODES = 16, MAX_VARIABLES = 2, ALL_RESIDUES = 0xff };

struct polynomial {
    unsigned count;
    expr nodes[MAX_NODES]; /* by falling id */
};

static bool keeps_low_bits(const struct expr_node *node)
{
    if (node->op == EXPR_FIELD || node->op == EXPR_EXTEND)
        return node->op == EXPR_FIELD ? node->shift >= 0 : node->shift >= 3;
    return node->bits >= 3 &&
           ((node->op >= EXPR_ADD && node->op <= EXPR_XOR) || node->op == EXPR_SUB);
}

/* The node's place, which is made if need be. There must be room. */
static unsigned place_of(struct polynomial *polynomial, expr e)
{
    unsigned at = 0;
    while (at < polynomial->count && polynomial->nodes[at] > e)
        at++;
    if (at == polynomial->count || polynomial->nodes[at] != e) {
        memmove(&polynomial->nodes[at + 1], &polynomial->nodes[at],
                (polynomial->count++ - at) * sizeof e);
        polynomial->nodes[at] = e;
    }
    return at;
}

/* Tries every value of the nodes from `expanded` on, and of the earlier ones that are opaque. */
static unsigned try_all(const struct expr_pool *pool, struct polynomial *polynomial,
                        unsigned expanded, expr a, expr b)
{
    unsigned variables = 0, residues = 0;
    for (unsigned i = 0; i < polynomial->count; i++) {
        const struct expr_node *node = expr_at(pool, polynomial->nodes[i]);
        variables += node->op != EXPR_CONSTANT && (i >= expanded || !keeps_low_bits(node));
    }
    if (variables > MAX_VARIABLES)
        return ALL_RESIDUES;
    for (unsigned choice = 0; choice < 1U << 3 * variables && residues != ALL_RESIDUES; choice++) {
        uint64_t values[MAX_NODES] = { 0 };
        for (unsigned i = polynomial->count, rest = choice; i-- > 0;) {
            const struct expr_node *node = expr_at(pool, polynomial->nodes[i]);
            if (node->op == EXPR_CONSTANT) {
                values[i] = node->value;
            } else if (i >= expanded || !keeps_low_bits(node)) {
                values[i] = rest & 7 & node->ones;
                rest >>= 3;
            } else {
                uint64_t second = node->op >= EXPR_ADD ? values[place_of(polynomial, node->b)] : 0;
                values[i] = node_compute(node, values[place_of(polynomial, node->a)], second, 0);
            }
        }
        residues |= 1U << ((values[place_of(polynomial, a)] - values[place_of(polynomial, b)]) & 7);
    }
    return residues;
}

unsigned residues_of(const struct expr_pool *pool, expr a, expr b)
{
    struct polynomial polynomial = { 0 };
    unsigned residues = ALL_RESIDUES;
    bool has_product = false;
    place_of(&polynomial, a);
    place_of(&polynomial, b);
    for (unsigned i = 0; i < polynomial.count && polynomial.count + 2 <= MAX_NODES; i++) {
        const struct expr_node *node = expr_at(pool, polynomial.nodes[i]);
        if (!keeps_low_bits(node))
            continue;
        unsigned before = polynomial.count;
        bool is_binary = node->op >= EXPR_ADD && !expr_is_constant(pool, node->b);
        place_of(&polynomial, node->a);
        if (is_binary)
            place_of(&polynomial, node->b);
        bool meets_again = polynomial.count < before + 1 + is_binary;
        if (node->op >= EXPR_ADD)
            place_of(&polynomial, node->b);
        has_product |= node->op == EXPR_MUL && is_binary;
        if (has_product && meets_again)
            residues &= try_all(pool, &polynomial, i + 1, a, b);
    }
    return residues;
}
