/* Divisions and remainders by constants, which compilers turn into multiplications. */
#include "decoder/analysis/formula/expr/rules.h"
#include "decoder/base/hash.h"

enum { MAX_NESTING = 6, TRY_ALL_BELOW = 1 << 10, SAMPLES = 48 };

/* An expression of one value, `dividend`, made of one product, shifts and sums. */
struct quotient {
    const struct expr_pool *pool;
    expr root, dividend, sign;
    unsigned bits;        /* of the result */
    unsigned signed_bits; /* of the dividend, or 0 if it has no sign */
    bool has_other_inputs;
};

static bool is_shift_or_sum(const struct expr_pool *pool, const struct expr_node *node)
{
    return node->op == EXPR_FIELD || node->op == EXPR_EXTEND ||
           ((node->op == EXPR_ADD || node->op == EXPR_SUB) && !expr_is_constant(pool, node->b));
}

static bool is_product(const struct expr_pool *pool, const struct expr_node *node)
{
    return node_has_constant(pool, node, EXPR_MUL) ||
           node_has_constant(pool, node, EXPR_UMUL_HIGH) ||
           node_has_constant(pool, node, EXPR_SMUL_HIGH);
}

static const struct expr_node *find_product(const struct expr_pool *pool, expr e, unsigned depth)
{
    const struct expr_node *node = expr_at(pool, e), *found = NULL;
    if (is_product(pool, node))
        return node->op != EXPR_MUL || (node->flags & EXPR_NEVER_WRAPS) ||
                       expr_at(pool, node->a)->op == EXPR_EXTEND
                   ? node
                   : NULL;
    if (!depth || !is_shift_or_sum(pool, node))
        return NULL;
    if (node->op >= EXPR_ADD)
        found = find_product(pool, node->b, depth - 1);
    return found ? found : find_product(pool, node->a, depth - 1);
}

static uint64_t value_at(struct quotient *quotient, expr e, uint64_t dividend, unsigned depth)
{
    const struct expr_pool *pool = quotient->pool;
    const struct expr_node *node = expr_at(pool, e), *given = expr_at(pool, quotient->dividend);
    if (e == quotient->dividend || node->op == EXPR_CONSTANT)
        return e == quotient->dividend ? dividend : node->value;
    if (e == quotient->sign)
        return shifted_by(dividend, 1 - (int)quotient->signed_bits);
    /* If the dividend is a field, so are its own fields, and of the same source. */
    if (node->op == EXPR_FIELD && given->op == EXPR_FIELD && node->a == given->a &&
        !(shifted_by(node->ones, -node->shift) & ~shifted_by(given->ones, -given->shift)))
        return node_compute(node, shifted_by(dividend, -given->shift), 0, 0);
    if (!depth ||
        !(is_shift_or_sum(pool, node) || is_product(pool, node) || node->op == EXPR_SELECT)) {
        quotient->has_other_inputs = true;
        return 0;
    }
    uint64_t values[3] = { 0 };
    const expr operands[] = { node->a, node->b, node->c };
    for (unsigned i = 0; i < expr_arity(node->op) && i < COUNT_OF(values); i++)
        values[i] = value_at(quotient, operands[i], dividend, depth - 1);
    return node_compute(node, values[0], values[1], values[2]);
}

static uint64_t result_for(struct quotient *quotient, uint64_t dividend)
{
    return value_at(quotient, quotient->root, dividend, 2 * MAX_NESTING);
}

static bool divides(struct quotient *quotient, uint64_t dividend, uint64_t divisor)
{
    if (result_for(quotient, dividend) != dividend / divisor)
        return false;
    return !quotient->signed_bits ||
           result_for(quotient, ~dividend & low_bits(quotient->signed_bits)) ==
               (-((dividend + 1) / divisor) & low_bits(quotient->bits));
}

/*
 * The error of a reciprocal grows with the dividend, so it shows first beside the highest multiple
 * of the divisor. The samples rule out an expression that is no reciprocal at all.
 */
static bool always_divides(struct quotient *quotient, uint64_t most, uint64_t divisor)
{
    bool tries_all = most < TRY_ALL_BELOW;
    for (uint64_t i = 0; i <= (tries_all ? most : SAMPLES); i++) {
        uint64_t sample = tries_all ? i : i ? hash_number(i) % most >> i % 4 * 7 : most;
        uint64_t multiple = sample - sample % divisor;
        if (!divides(quotient, sample, divisor))
            return false;
        for (uint64_t back = 0; !tries_all && back <= min_u64(2, multiple); back++)
            if (!divides(quotient, multiple - back, divisor))
                return false;
    }
    return true;
}

expr division_recognise(struct expr_pool *pool, expr e, unsigned bits)
{
    const struct expr_node *product = find_product(pool, e, MAX_NESTING);
    if (!product)
        return e;
    struct quotient quotient = { pool, e, product->a, NO_EXPR, bits, 0, false };
    const struct expr_node *factor = expr_at(pool, product->a);
    if (factor->op == EXPR_EXTEND || product->op == EXPR_SMUL_HIGH) {
        quotient.signed_bits = factor->op == EXPR_EXTEND ? factor->shift : product->bits;
        quotient.dividend = factor->op == EXPR_EXTEND ? factor->a : product->a;
        if (expr_at(pool, e)->op == EXPR_FIELD)
            return e;
        quotient.sign = expr_extract(pool, quotient.dividend, quotient.signed_bits - 1, 1);
    }
    uint64_t most = quotient.signed_bits ? low_bits(quotient.signed_bits - 1) : factor->most;
    uint64_t highest = result_for(&quotient, most);
    if (quotient.has_other_inputs || !highest || highest > most / 2 ||
        highest / 2 - result_for(&quotient, most / 2) + 1 > 2)
        return e;
    uint64_t divisor = count_while(i, most, !result_for(&quotient, i));
    if (divisor < 3 || !always_divides(&quotient, most, divisor))
        return e;
    if (!quotient.signed_bits)
        return expr_with(pool, EXPR_UDIV, 64, quotient.dividend, divisor);
    return quotient.signed_bits > bits
               ? e
               : expr_with(pool, EXPR_SDIV, bits,
                           expr_extend(pool, quotient.dividend, quotient.signed_bits, bits),
                           divisor);
}

/* `a + factor * term` as a remainder. */
static expr remainder_of(struct expr_pool *pool, unsigned bits, expr a, expr term, uint64_t factor)
{
    const struct expr_node *node = expr_at(pool, term);
    expr divisor = expr_constant(pool, -factor & low_bits(bits));
    if (node->op == EXPR_MUL && node->bits >= bits && !(~factor & low_bits(bits))) {
        bool is_second =
            expr_at(pool, node->b)->op == EXPR_UDIV || expr_at(pool, node->b)->op == EXPR_SDIV;
        divisor = is_second ? node->a : node->b;
        node = expr_at(pool, is_second ? node->b : node->a);
    }
    if ((node->op != EXPR_UDIV && node->op != EXPR_SDIV) || node->b != divisor ||
        (node->bits < bits) || expr_low(pool, node->a, bits) != a)
        return NO_EXPR;
    enum expr_op op = node->op == EXPR_UDIV ? EXPR_UREM : EXPR_SREM;
    return expr_low(pool, expr_binary(pool, op, node->bits, node->a, divisor), bits);
}

static bool has_quotient(const struct expr_pool *pool, const struct expr_node *node)
{
    if (node->op == EXPR_MUL)
        return expr_at(pool, node->a)->op == EXPR_UDIV || expr_at(pool, node->a)->op == EXPR_SDIV ||
               expr_at(pool, node->b)->op == EXPR_UDIV || expr_at(pool, node->b)->op == EXPR_SDIV;
    return node->op == EXPR_UDIV || node->op == EXPR_SDIV;
}

expr division_remainder(struct expr_pool *pool, unsigned bits, expr a, expr b, bool adds)
{
    struct affine form = affine_of(pool, b, bits);
    if (form.constant || !has_quotient(pool, expr_at(pool, form.term)))
        return NO_EXPR;
    return remainder_of(pool, bits, a, form.term, adds ? form.factor : -form.factor);
}

/* The inverse of an odd number modulo 2^64, by Newton's method. */
static uint64_t inverse_of(uint64_t odd)
{
    uint64_t inverse = odd;
    for (unsigned i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

/* x % (d << k) == r is compiled to ror((x - r) * inverse(d), k) <= (max - r) / (d << k). */
expr division_test(struct expr_pool *pool, unsigned bits, expr a, uint64_t limit)
{
    const struct expr_node *node = expr_at(pool, a);
    unsigned twos = 0;
    if (node_has_constant(pool, node, EXPR_ROL) && node->bits == bits) {
        twos = bits - expr_at(pool, node->b)->value;
        a = node->a;
    }
    struct affine form = affine_of(pool, a, bits);
    uint64_t mask = low_bits(bits), odd = inverse_of(form.factor) & mask;
    if (!(form.factor & 1) || odd < 3 || bit_length(odd) + twos > bits)
        return NO_EXPR;
    uint64_t divisor = shifted_by(odd, (int)twos), remainder = -form.constant * odd & mask;
    if (remainder >= divisor || limit != (mask - remainder) / divisor)
        return NO_EXPR;
    return expr_with(pool, EXPR_EQUAL, bits, expr_with(pool, EXPR_UREM, bits, form.term, divisor),
                     remainder);
}
