/* The builders of arithmetic, logic and selections, and the rules that look one node deep. */
#include "decoder/analysis/formula/expr/rules.h"

enum { MAX_AFFINE_CHAIN = 6, MAX_CANCELLING_DISTANCE = 3 };

static bool is_all_ones(uint64_t value)
{
    return value == 0xff || value == 0xffff || value == UINT32_MAX || value == UINT64_MAX;
}

static bool is_negation(const struct expr_pool *pool, const struct expr_node *node)
{
    return node->ones == 1 && node_has_constant(pool, node, EXPR_XOR) &&
           expr_at(pool, node->a)->ones == 1;
}

expr expr_settled(struct expr_pool *pool, expr e)
{
    for (;;) {
        const struct expr_node *node = expr_at(pool, e);
        if (node->flags & EXPR_PINNED)
            return expr_constant(pool, node->value);
        if (node->op == EXPR_SELECT && (expr_at(pool, node->a)->flags & EXPR_PINNED)) {
            e = expr_at(pool, node->a)->value ? node->b : node->c;
            continue;
        }
        bool has_one_operand =
            node->op == EXPR_FIELD || node->op == EXPR_EXTEND ||
            (node->op >= EXPR_ADD && node->op < EXPR_LOAD && expr_is_constant(pool, node->b));
        if (has_one_operand && (expr_at(pool, node->a)->flags & EXPR_PINNED))
            return expr_constant(pool, node->value);
        return e;
    }
}

bool expr_two_values(struct expr_pool *pool, expr e, struct two_values *values)
{
    const struct expr_node *node = expr_at(pool, e);
    uint64_t base = 0;
    if (node->op == EXPR_SELECT && expr_is_constant(pool, node->b) &&
        expr_is_constant(pool, node->c)) {
        *values = (struct two_values){ node->a, expr_at(pool, node->b)->value,
                                       expr_at(pool, node->c)->value };
        return true;
    }
    if ((node->flags & EXPR_DISJOINT) && expr_is_constant(pool, node->b)) {
        base = expr_at(pool, node->b)->value;
        e = node->a;
    }
    uint64_t bit = expr_at(pool, e)->ones;
    if (!is_power_of_two(bit) || expr_is_constant(pool, e))
        return false;
    *values =
        (struct two_values){ expr_extract(pool, e, bit_length(bit) - 1, 1), base | bit, base };
    if (is_negation(pool, expr_at(pool, values->condition)))
        *values = (struct two_values){ expr_at(pool, values->condition)->a, base, base | bit };
    return true;
}

static expr negated(struct expr_pool *pool, expr condition)
{
    const struct expr_node *node = expr_at(pool, condition);
    return is_negation(pool, node)
               ? node->a
               : node_make(pool, EXPR_XOR, 64, condition, expr_constant(pool, 1), NO_EXPR);
}

expr expr_select(struct expr_pool *pool, expr condition, expr if_true, expr if_false)
{
    condition = expr_settled(pool, expr_low(pool, condition, 1));
    const struct expr_node *test = expr_at(pool, condition), *yes = expr_at(pool, if_true),
                           *no = expr_at(pool, if_false);
    if (test->op == EXPR_CONSTANT || if_true == if_false)
        return test->value ? if_true : if_false;
    if (is_negation(pool, test))
        return expr_select(pool, test->a, if_false, if_true);
    if (yes->op == EXPR_SELECT && yes->a == condition)
        return expr_select(pool, condition, yes->b, if_false);
    if (no->op == EXPR_SELECT && no->a == condition)
        return expr_select(pool, condition, if_true, no->c);

    uint64_t ones = yes->ones | no->ones;
    if (yes->op == EXPR_CONSTANT && no->op == EXPR_CONSTANT) {
        if (is_power_of_two(ones))
            return expr_field(pool, yes->value ? condition : negated(pool, condition),
                              (int)bit_length(ones) - 1, ones);
    } else if (ones == 1 && no->op == EXPR_CONSTANT) {
        return no->value ? expr_binary(pool, EXPR_OR, 1, negated(pool, condition), if_true)
                         : expr_binary(pool, EXPR_AND, 1, condition, if_true);
    } else if (ones == 1 && yes->op == EXPR_CONSTANT) {
        return yes->value ? expr_binary(pool, EXPR_OR, 1, condition, if_false)
                          : expr_binary(pool, EXPR_AND, 1, negated(pool, condition), if_false);
    }
    return node_make(pool, EXPR_SELECT, 64, condition, if_true, if_false);
}

/* An operation on constants, and on choices between constants that one condition decides. */
static expr fold(struct expr_pool *pool, const struct expr_node *operation, expr a, expr b)
{
    struct two_values values[2];
    const expr operands[] = { a, b };
    expr condition = NO_EXPR;
    for (unsigned i = 0; i < 2; i++) {
        const struct expr_node *node = expr_at(pool, operands[i]);
        if (node->op == EXPR_CONSTANT) {
            values[i] = (struct two_values){ NO_EXPR, node->value, node->value };
            continue;
        }
        /* Single bits that are being put together into a word stay bits. */
        if ((operation->op == EXPR_OR && node->op != EXPR_SELECT) ||
            !expr_two_values(pool, operands[i], &values[i]) ||
            (condition && condition != values[i].condition))
            return NO_EXPR;
        condition = values[i].condition;
    }
    expr if_true =
        expr_constant(pool, node_compute(operation, values[0].if_true, values[1].if_true, 0));
    if (!condition)
        return if_true;
    uint64_t if_false = node_compute(operation, values[0].if_false, values[1].if_false, 0);
    return expr_select(pool, condition, if_true, expr_constant(pool, if_false));
}

expr expr_unary(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a)
{
    a = expr_low(pool, a, bits);
    const struct expr_node *node = expr_at(pool, a);
    expr made = fold(pool, &(struct expr_node){ .op = op, .bits = bits }, a, a);
    if (made)
        return made;
    if ((op == EXPR_SWAP_BYTES || op == EXPR_REVERSE_BITS) && node->op == op && node->bits == bits)
        return node->a;
    if (op == EXPR_LEADING_ZEROS && node->op == EXPR_REVERSE_BITS && node->bits == bits)
        return expr_unary(pool, EXPR_TRAILING_ZEROS, bits, node->a);
    if (op == EXPR_SWAP_BYTES && (made = fields_swap_bytes(pool, bits, a)))
        return made;
    return node_make(pool, op, bits, a, NO_EXPR, NO_EXPR);
}

expr expr_extend(struct expr_pool *pool, expr a, unsigned from_bits, unsigned to_bits)
{
    if (from_bits >= to_bits)
        return expr_low(pool, a, to_bits);
    a = expr_low(pool, a, from_bits);
    const struct expr_node *node = expr_at(pool, a);
    if (!shifted_by(node->ones, 1 - (int)from_bits))
        return a;
    struct expr_node operation = { EXPR_EXTEND, to_bits, .shift = (int8_t)from_bits };
    expr made = fold(pool, &operation, a, a);
    if (made)
        return made;
    if (node->op == EXPR_EXTEND && node->bits == from_bits)
        return node_make_extend(pool, node->a, node->shift, to_bits);
    return node_make_extend(pool, a, from_bits, to_bits);
}

struct affine affine_of(const struct expr_pool *pool, expr e, unsigned bits)
{
    struct affine form = { e, 1, 0, 0 };
    uint64_t mask = low_bits(bits);
    for (; form.operations < MAX_AFFINE_CHAIN; form.operations++) {
        const struct expr_node *node = expr_at(pool, form.term);
        bool is_wide = node->bits >= bits || (node->flags & EXPR_NEVER_WRAPS);
        uint64_t constant = expr_at(pool, node->b * (node->op >= EXPR_ADD))->value;
        expr next = node->a;
        if (is_wide && node_has_constant(pool, node, EXPR_ADD)) {
            form.constant += form.factor * constant;
        } else if (is_wide && node_has_constant(pool, node, EXPR_MUL)) {
            form.factor *= constant;
        } else if (is_wide && node->op == EXPR_SUB && expr_is_constant(pool, node->a)) {
            form.constant += form.factor * expr_at(pool, node->a)->value;
            form.factor = -form.factor;
            next = node->b;
        } else if (node_has_constant(pool, node, EXPR_XOR) && (constant & mask) == mask) {
            form.constant -= form.factor;
            form.factor = -form.factor;
        } else if (node_is_plain_shift(pool, node, bits)) {
            form.factor <<= node->shift;
        } else {
            break;
        }
        form.term = next;
    }
    form.factor &= mask;
    form.constant &= mask;
    return form;
}

/* Collapses a chain of sums and products with constants, if that makes it shorter. */
static expr shorten_chain(struct expr_pool *pool, unsigned bits, expr e)
{
    struct affine form = affine_of(pool, e, bits);
    bool is_negated = form.factor == low_bits(bits);
    unsigned needed = is_negated ? 1 : (form.factor != 1) + (form.constant != 0);
    if (form.operations <= needed || pool->is_rewriting)
        return e;
    pool->is_rewriting = true;
    if (is_negated)
        e = expr_binary(pool, EXPR_SUB, bits, expr_constant(pool, form.constant), form.term);
    else
        e = expr_with(pool, EXPR_ADD, bits, expr_with(pool, EXPR_MUL, bits, form.term, form.factor),
                      form.constant);
    pool->is_rewriting = false;
    return e;
}

/* `e` with a constant taken out of its chain of sums, or of exclusive ors, if it is in there. */
static expr without_constant(struct expr_pool *pool, enum expr_op op, unsigned bits, expr e,
                             uint64_t constant, unsigned depth)
{
    const struct expr_node *node = expr_at(pool, e);
    bool continues = op == EXPR_XOR
                         ? node->op == op
                         : (node->op == op || node->op == EXPR_SUB) && node->bits == bits;
    if (!continues || depth == MAX_CANCELLING_DISTANCE)
        return NO_EXPR;
    if (expr_is_constant(pool, node->b))
        return expr_at(pool, node->b)->value == constant ? node->a : NO_EXPR;
    expr rest = without_constant(pool, op, bits, node->a, constant, depth + 1);
    if (rest)
        return expr_binary(pool, node->op, bits, rest, node->b);
    constant = node->op == EXPR_SUB ? -constant & low_bits(bits) : constant;
    rest = without_constant(pool, op, bits, node->b, constant, depth + 1);
    return rest ? expr_binary(pool, node->op, bits, node->a, rest) : NO_EXPR;
}

/* `a ^ b` or `a - b`, where `b` ends in a constant that `a` has too. */
static expr without_common_constant(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a,
                                    const struct expr_node *b)
{
    enum expr_op chain = op == EXPR_XOR ? op : EXPR_ADD;
    if (!node_has_constant(pool, b, chain) || (chain == EXPR_ADD && b->bits != bits))
        return NO_EXPR;
    expr rest = without_constant(pool, chain, bits, a, expr_at(pool, b->b)->value, 0);
    return rest ? expr_binary(pool, op, bits, rest, b->a) : NO_EXPR;
}

static expr add_constant(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *node = expr_at(pool, a);
    uint64_t constant = expr_at(pool, b)->value;
    if (!constant)
        return a;
    if (node_has_constant(pool, node, EXPR_ADD) && node->bits == bits)
        return node_folded_from(
            pool,
            expr_with(pool, EXPR_ADD, bits, node->a, expr_at(pool, node->b)->value + constant), a);
    expr rest = without_constant(pool, EXPR_ADD, bits, a, -constant & low_bits(bits), 0);
    return rest ? rest : shorten_chain(pool, bits, node_make(pool, EXPR_ADD, bits, a, b, NO_EXPR));
}

static bool is_minus(const struct expr_pool *pool, const struct expr_node *node, unsigned bits)
{
    return node->op == EXPR_SUB && node->bits == bits && !expr_at(pool, node->a)->ones;
}

/* The last steps of every sum and difference. */
static expr finish_sum(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b)
{
    expr e = node_make(pool, op, bits, a, b, NO_EXPR);
    if (expr_at(pool, a)->ones == 1 || expr_at(pool, b)->ones == 1 ||
        expr_at(pool, b)->op == EXPR_SELECT) {
        expr quotient = division_recognise(pool, e, bits);
        if (quotient != e)
            return quotient;
    }
    return mba_reduce(pool, e, bits);
}

/* ~y is -y - 1, whose constant can then meet others. */
static expr without_complement(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a,
                               const struct expr_node *b)
{
    if (!node_has_constant(pool, b, EXPR_XOR) || expr_at(pool, b->b)->value != low_bits(bits) ||
        bits < 8 || pool->is_rewriting)
        return NO_EXPR;
    return expr_with(pool, op == EXPR_ADD ? EXPR_SUB : EXPR_ADD, bits,
                     expr_binary(pool, op == EXPR_ADD ? EXPR_SUB : EXPR_ADD, bits, a, b->a), 1);
}

static expr build_add(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *left = expr_at(pool, a), *right = expr_at(pool, b);
    expr made;
    if (right->op == EXPR_CONSTANT)
        return add_constant(pool, bits, a, b);
    if (a == b)
        return expr_field(pool, a, 1, low_bits(bits));
    if (is_minus(pool, right, bits))
        return expr_binary(pool, EXPR_SUB, bits, a, right->b);
    if (is_minus(pool, left, bits))
        return expr_binary(pool, EXPR_SUB, bits, b, left->b);
    if (!(left->ones & right->ones))
        return fields_join(pool, a, b);
    if ((made = without_complement(pool, EXPR_ADD, bits, a, right)) ||
        (made = without_complement(pool, EXPR_ADD, bits, b, left)) ||
        (made = division_remainder(pool, bits, a, b, true)) ||
        (made = mba_product(pool, bits, a, b)) || (made = mba_product(pool, bits, b, a)))
        return made;
    return finish_sum(pool, EXPR_ADD, bits, a, b);
}

static expr build_sub(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *right = expr_at(pool, b);
    expr made;
    if (right->op == EXPR_CONSTANT)
        return expr_with(pool, EXPR_ADD, bits, a, -right->value);
    if (a == b)
        return expr_constant(pool, 0);
    if (is_minus(pool, right, bits))
        return expr_binary(pool, EXPR_ADD, bits, a, right->b);
    if (expr_is_constant(pool, a))
        return shorten_chain(pool, bits, node_make(pool, EXPR_SUB, bits, a, b, NO_EXPR));
    if ((made = without_common_constant(pool, EXPR_SUB, bits, a, right)) ||
        (made = without_complement(pool, EXPR_SUB, bits, a, right)) ||
        (made = division_remainder(pool, bits, a, b, false)))
        return made;
    return finish_sum(pool, EXPR_SUB, bits, a, b);
}

static expr build_mul(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *right = expr_at(pool, b);
    if (right->op != EXPR_CONSTANT)
        return node_make(pool, EXPR_MUL, bits, a, b, NO_EXPR);
    if (!right->value)
        return b;
    if (is_power_of_two(right->value))
        return expr_field(pool, a, (int)bit_length(right->value) - 1, low_bits(bits));
    if (right->value == low_bits(bits))
        return expr_binary(pool, EXPR_SUB, bits, expr_constant(pool, 0), a);
    return shorten_chain(pool, bits, node_make(pool, EXPR_MUL, bits, a, b, NO_EXPR));
}

static expr logic_with_constant(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a,
                                expr b)
{
    const struct expr_node *node = expr_at(pool, a);
    uint64_t constant = expr_at(pool, b)->value;
    if (op == EXPR_AND)
        return expr_field(pool, a, 0, constant);
    if (!constant)
        return a;
    if (op == EXPR_OR && !(node->ones & ~constant))
        return b;
    if (op == EXPR_OR && (node->ones & constant) && (node->flags & EXPR_DISJOINT) &&
        (node->flags & EXPR_ONLY_TESTS) && !node_has_constant(pool, node, op))
        return node_make(pool, op, 64, expr_field(pool, a, 0, ~constant), b, NO_EXPR);
    if (node_has_constant(pool, node, op)) {
        uint64_t inner = expr_at(pool, node->b)->value;
        return node_folded_from(
            pool,
            expr_with(pool, op, 64, node->a, op == EXPR_OR ? inner | constant : inner ^ constant),
            a);
    }
    expr e = op == EXPR_XOR ? without_constant(pool, op, bits, a, constant, 0) : NO_EXPR;
    if (e)
        return e;
    e = node_make(pool, op, 64, a, b, NO_EXPR);
    return op == EXPR_XOR && constant == low_bits(bits) ? shorten_chain(pool, bits, e) : e;
}

/* The mask with which the node complements its whole operand, or 0. */
static uint64_t complement_mask(const struct expr_pool *pool, const struct expr_node *node)
{
    bool is_complement = node_has_constant(pool, node, EXPR_XOR) && is_all_ones(node->ones) &&
                         expr_at(pool, node->b)->value == node->ones;
    return is_complement ? node->ones : 0;
}

/* `x & mask`, where `mask` is all ones or all zeros, is a selection. */
static expr select_by_mask(struct expr_pool *pool, expr x, const struct expr_node *mask)
{
    if (mask->op != EXPR_SELECT || !expr_is_constant(pool, mask->b) ||
        !expr_is_constant(pool, mask->c) || (expr_at(pool, x)->ones & ~mask->ones) ||
        (expr_at(pool, mask->b)->value && expr_at(pool, mask->c)->value))
        return NO_EXPR;
    return expr_at(pool, mask->b)->value ? expr_select(pool, mask->a, x, mask->c)
                                         : expr_select(pool, mask->a, mask->b, x);
}

static expr build_logic(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b)
{
    const struct expr_node *left = expr_at(pool, a), *right = expr_at(pool, b);
    expr made;
    if (right->op == EXPR_CONSTANT)
        return logic_with_constant(pool, op, bits, a, b);
    if (a == b)
        return op == EXPR_XOR ? expr_constant(pool, 0) : a;
    if (!(left->ones & right->ones))
        return op == EXPR_AND ? expr_constant(pool, 0) : fields_join(pool, a, b);
    if (left->op == EXPR_SELECT && right->op == EXPR_SELECT && left->a == right->a &&
        (expr_is_constant(pool, left->b) || expr_is_constant(pool, right->b)) &&
        (expr_is_constant(pool, left->c) || expr_is_constant(pool, right->c))) {
        expr if_true = expr_binary(pool, op, bits, left->b, right->b);
        return expr_select(pool, left->a, if_true, expr_binary(pool, op, bits, left->c, right->c));
    }
    if (op == EXPR_AND &&
        ((made = select_by_mask(pool, a, right)) || (made = select_by_mask(pool, b, left))))
        return made;
    if (op == EXPR_XOR && ((made = without_common_constant(pool, op, bits, a, right)) ||
                           (made = without_common_constant(pool, op, bits, b, left))))
        return made;
    uint64_t mask = complement_mask(pool, left);
    if (mask && mask == complement_mask(pool, right)) {
        enum expr_op dual = op == EXPR_AND ? EXPR_OR : op == EXPR_OR ? EXPR_AND : EXPR_XOR;
        made = expr_binary(pool, dual, bits, left->a, right->a);
        return op == EXPR_XOR ? made : expr_with(pool, EXPR_XOR, bits, made, mask);
    }
    return mba_reduce(pool, node_make(pool, op, 64, a, b, NO_EXPR), bits);
}

static expr build_rotation(struct expr_pool *pool, unsigned bits, expr a, uint64_t left)
{
    const struct expr_node *node = expr_at(pool, a);
    if (node_has_constant(pool, node, EXPR_ROL) && node->bits == bits) {
        left += expr_at(pool, node->b)->value;
        a = node->a;
    }
    left %= bits;
    if (!left)
        return a;
    if (bits == 16 && left == 8)
        return expr_unary(pool, EXPR_SWAP_BYTES, bits, a);
    return node_make(pool, EXPR_ROL, bits, a, expr_constant(pool, left), NO_EXPR);
}

static expr build_by_constant(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a,
                              uint64_t constant)
{
    const struct expr_node *node = expr_at(pool, a);
    unsigned count = min_u64(constant, bits);
    uint64_t product;
    switch (op) {
    case EXPR_SHL: return expr_field(pool, a, (int)count, low_bits(bits));
    case EXPR_SHR: return expr_field(pool, a, -(int)count, UINT64_MAX);
    case EXPR_SAR:
        count = min_u64(count, bits - 1);
        return expr_extend(pool, expr_extract(pool, a, count, bits - count), bits - count, bits);
    case EXPR_ROL: return build_rotation(pool, bits, a, constant % bits);
    case EXPR_ROR: return build_rotation(pool, bits, a, bits - constant % bits);
    case EXPR_UDIV:
        if (!constant || node->most < constant)
            return expr_constant(pool, 0);
        if (is_power_of_two(constant))
            return expr_field(pool, a, 1 - (int)bit_length(constant), UINT64_MAX);
        if (node->op == EXPR_FIELD && node->shift < 0 &&
            node->ones == shifted_by(expr_at(pool, node->a)->ones, node->shift) &&
            !__builtin_mul_overflow(constant, shifted_by(1, -node->shift), &product))
            return expr_with(pool, op, 64, node->a, product);
        return node_make(pool, op, 64, a, expr_constant(pool, constant), NO_EXPR);
    case EXPR_UREM:
        if (!constant || node->most < constant)
            return a;
        if (is_power_of_two(constant))
            return expr_field(pool, a, 0, constant - 1);
        return node_make(pool, op, 64, a, expr_constant(pool, constant), NO_EXPR);
    case EXPR_UMUL_HIGH:
        return division_recognise(
            pool, node_make(pool, op, bits, a, expr_constant(pool, constant), NO_EXPR), bits);
    default: return node_make(pool, op, bits, a, expr_constant(pool, constant), NO_EXPR);
    }
}

/* The unsigned operation that gives the same where no operand is negative. */
static enum expr_op unsigned_twin(enum expr_op op)
{
    switch (op) {
    case EXPR_SAR: return EXPR_SHR;
    case EXPR_SDIV: return EXPR_UDIV;
    case EXPR_SREM: return EXPR_UREM;
    case EXPR_SMUL_HIGH: return EXPR_UMUL_HIGH;
    case EXPR_LESS: return EXPR_BELOW;
    default: return op;
    }
}

expr expr_binary(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b)
{
    if (pool->is_full || pool->has_failed)
        return a;
    a = expr_low(pool, a, bits);
    b = expr_low(pool, b, bits);
    expr made = fold(pool, &(struct expr_node){ .op = op, .bits = bits }, a, b);
    if (made)
        return made;
    bool commutes = op <= EXPR_EQUAL || op == EXPR_UMUL_HIGH || op == EXPR_SMUL_HIGH;
    if (commutes && !expr_is_constant(pool, b) && (expr_is_constant(pool, a) || a > b)) {
        expr first = b;
        b = a;
        a = first;
    }
    if (!shifted_by(expr_at(pool, a)->ones | expr_at(pool, b)->ones, 1 - (int)bits))
        op = unsigned_twin(op);
    switch (op) {
    case EXPR_ADD: return build_add(pool, bits, a, b);
    case EXPR_SUB: return build_sub(pool, bits, a, b);
    case EXPR_MUL: return build_mul(pool, bits, a, b);
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_XOR: return build_logic(pool, op, bits, a, b);
    case EXPR_EQUAL:
    case EXPR_BELOW:
    case EXPR_LESS: return compare_build(pool, op, bits, a, b);
    default:
        return expr_is_constant(pool, b)
                   ? build_by_constant(pool, op, bits, a, expr_at(pool, b)->value)
                   : node_make(pool, op, bits, a, b, NO_EXPR);
    }
}
