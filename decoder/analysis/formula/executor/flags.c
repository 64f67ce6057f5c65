/* The status flags. A test of the flags of a subtraction becomes a comparison of its operands. */
#include "decoder/analysis/formula/executor/state.h"

static expr sign_of(struct executor *x, const struct flag_source *source, expr value)
{
    return sym_bits(x, value, source->bits - 1U, 1);
}

static expr result_of(struct executor *x, const struct flag_source *source)
{
    if (source->origin == FLAGS_OF_RESULT)
        return expr_low(x->context.pool, source->a, source->bits);
    enum expr_op op = source->origin == FLAGS_OF_SUM ? EXPR_ADD : EXPR_SUB;
    expr result = sym_op(x, op, source->bits, source->a, source->b);
    return source->carry ? sym_op(x, op, source->bits, result, source->carry) : result;
}

static expr carry_of(struct executor *x, const struct flag_source *source)
{
    unsigned bits = source->bits;
    bool adds = source->origin == FLAGS_OF_SUM;
    expr left = adds ? result_of(x, source) : source->a, right = adds ? source->a : source->b;
    expr carry = sym_op(x, EXPR_BELOW, bits, left, right);
    if (source->carry)
        carry = sym_select(x, source->carry,
                           sym_not(x, 1, sym_op(x, EXPR_BELOW, bits, right, left)), carry);
    return adds || x->lifter->carry_is_borrow ? carry : sym_not(x, 1, carry);
}

static expr overflow_of(struct executor *x, const struct flag_source *source)
{
    unsigned bits = source->bits;
    expr result = result_of(x, source);
    expr other = source->origin == FLAGS_OF_SUM ? result : source->a;
    return sign_of(x, source,
                   sym_op(x, EXPR_AND, bits, sym_op(x, EXPR_XOR, bits, source->a, result),
                          sym_op(x, EXPR_XOR, bits, source->b, other)));
}

expr sym_flag_of(struct executor *x, const struct flag_source *source, enum status_flag flag)
{
    bool is_arithmetic = source->origin != FLAGS_OF_RESULT;
    if (source->origin == FLAGS_GIVEN)
        return sign_of(x, source, source->a);
    switch (flag) {
    case SIGN_FLAG: return sign_of(x, source, result_of(x, source));
    case ZERO_FLAG:
        return source->origin == FLAGS_OF_DIFFERENCE && !source->carry
                   ? sym_op(x, EXPR_EQUAL, source->bits, source->a, source->b)
                   : sym_with(x, EXPR_EQUAL, source->bits, result_of(x, source), 0);
    case CARRY_FLAG: return is_arithmetic ? carry_of(x, source) : sym_number(x, 0);
    case OVERFLOW_FLAG: return is_arithmetic ? overflow_of(x, source) : sym_number(x, 0);
    default:
        return sym_not(x, 1, expr_unary(x->context.pool, EXPR_COUNT_ONES, 8, result_of(x, source)));
    }
}

/* The recorded flags, with a bit for each, or -1. */
static int recorded_flags(const struct executor *x)
{
    unsigned flags = 0;
    if (!registers_know(x->before, x->arch->flags))
        return -1;
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
        flags |= (x->before->general[x->arch->flags] >> x->lifter->flag_bits[flag] & 1) << flag;
    return (int)flags;
}

static expr checked(struct executor *x, expr value, int recorded)
{
    value = expr_settled(x->context.pool, value);
    const struct expr_node *node = expr_at(x->context.pool, value);
    bool is_unrecorded = node->flags & EXPR_UNRECORDED;
    x->has_seen_symbol |= node->flags & EXPR_VARIES;
    if (recorded < 0 || (!is_unrecorded && node->value == (unsigned)recorded))
        return value;
    if (!(node->flags & EXPR_VARIES) && is_unrecorded)
        return sym_number(x, recorded);
    return doubt_freeze(x, is_unrecorded ? DOUBT_NOT_RECORDED : DOUBT_DISAGREES, 1, recorded, true);
}

expr sym_flag(struct executor *x, enum status_flag flag)
{
    const struct flag_source *source = x->values->flags + flag;
    int flags = recorded_flags(x), recorded = flags < 0 ? -1 : flags >> flag & 1;
    expr otherwise = sym_number(x, source->otherwise >> flag & 1);
    switch (source->origin) {
    case FLAGS_RECORDED:
        return recorded < 0 ? expr_unknown(x->context.pool, 1) : sym_number(x, recorded);
    case FLAGS_CONSTANT: return recorded < 0 ? otherwise : sym_number(x, recorded);
    case FLAGS_UNDEFINED: {
        /* The doubt is about the instruction that left the flag so. */
        expr frozen = expr_frozen(x->context.pool, 1, recorded > 0, source->b);
        x->context.pool->nodes[frozen].flags |= recorded < 0 ? EXPR_UNRECORDED : 0;
        return frozen;
    }
    default: {
        expr value = sym_flag_of(x, source, flag);
        return checked(x, source->guard ? sym_select(x, source->guard, value, otherwise) : value,
                       recorded);
    }
    }
}

static bool source_varies(const struct executor *x, const struct flag_source *source)
{
    const struct expr_pool *pool = x->context.pool;
    return source->origin == FLAGS_UNDEFINED || expr_varies(pool, source->a) ||
           expr_varies(pool, source->b) || expr_varies(pool, source->carry) ||
           expr_varies(pool, source->guard);
}

bool flags_vary(const struct executor *x)
{
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++)
        if (source_varies(x, &x->values->flags[flag]))
            return true;
    return false;
}

/* What stands for a flag that depends on no symbol. It holds no node. */
static struct flag_source constant_flag(struct executor *x, const struct flag_source *source,
                                        unsigned flag)
{
    if (source->origin == FLAGS_RECORDED || registers_know(x->context.step->after, x->arch->flags))
        return (struct flag_source){ .origin = FLAGS_RECORDED };
    expr value = sym_flag_of(x, source, flag);
    if (source->guard)
        value = sym_select(x, source->guard, value, sym_number(x, source->otherwise >> flag & 1));
    const struct expr_node *node = expr_at(x->context.pool, value);
    return (struct flag_source){ node->op == EXPR_CONSTANT ? FLAGS_CONSTANT : FLAGS_RECORDED,
                                 .otherwise = node->value << flag };
}

void sym_set_flags(struct executor *x, unsigned flags, struct flag_source source)
{
    /* Undefined flags may be given the values that they would depend on. */
    if (source.origin == FLAGS_UNDEFINED && source.a && !expr_varies(x->context.pool, source.a))
        source = (struct flag_source){ .origin = FLAGS_RECORDED };
    else if (source.origin == FLAGS_UNDEFINED)
        source =
            (struct flag_source){ FLAGS_UNDEFINED, .b = doubt_add(x, DOUBT_NOT_UNDERSTOOD, false) };
    bool varies = source_varies(x, &source), is_held = false;
    for (unsigned flag = 0; flag < FLAG_COUNT; flag++) {
        if (flags >> flag & 1)
            x->values->flags[flag] = varies ? source : constant_flag(x, &source, flag);
        is_held |= x->values->flags[flag].origin != FLAGS_RECORDED;
    }
    x->keeps_nodes |= varies;
    x->values->held &= ~(1ULL << x->arch->flags);
    x->values->held |= (uint64_t)is_held << x->arch->flags;
}

void sym_set_flag(struct executor *x, enum status_flag flag, expr value)
{
    sym_set_flags(x, 1U << flag, (struct flag_source){ FLAGS_GIVEN, 1, .a = value });
}

static bool passes(const struct executor *x, unsigned flags, unsigned test)
{
    bool n = flags >> SIGN_FLAG & 1, z = flags >> ZERO_FLAG & 1, v = flags >> OVERFLOW_FLAG & 1;
    bool c = (flags >> CARRY_FLAG & 1) != x->lifter->carry_is_borrow;
    const bool results[] = {
        z, c, n, v, c && !z, n == v, n == v && !z, true, flags >> PARITY_FLAG & 1
    };
    return results[test / 2];
}

static bool is_same_source(const struct flag_source *a, const struct flag_source *b)
{
    return a->origin == b->origin && a->bits == b->bits && a->otherwise == b->otherwise &&
           a->a == b->a && a->b == b->b && a->carry == b->carry && a->guard == b->guard;
}

/* A test of several flags that one subtraction set, or NO_EXPR. */
static expr as_comparison(struct executor *x, unsigned test)
{
    const struct flag_source *flags = x->values->flags;
    struct flag_source source = flags[ZERO_FLAG];
    if (!is_same_source(&source, &flags[test == TEST_ABOVE ? CARRY_FLAG : OVERFLOW_FLAG]) ||
        !is_same_source(&source, &flags[SIGN_FLAG]) || source.carry)
        return NO_EXPR;
    if (source.origin == FLAGS_OF_RESULT && test != TEST_ABOVE)
        source.b = sym_number(x, 0);
    else if (source.origin != FLAGS_OF_DIFFERENCE)
        return NO_EXPR;
    expr value = test == TEST_NOT_LESS
                     ? sym_not(x, 1, sym_op(x, EXPR_LESS, source.bits, source.a, source.b))
                     : sym_op(x, test == TEST_ABOVE ? EXPR_BELOW : EXPR_LESS, source.bits, source.b,
                              source.a);
    if (source.guard)
        value =
            sym_select(x, source.guard, value, sym_number(x, passes(x, source.otherwise, test)));
    int recorded = recorded_flags(x);
    return checked(x, value, recorded < 0 ? -1 : passes(x, recorded, test));
}

static expr even_test(struct executor *x, unsigned test)
{
    expr value;
    switch (test) {
    case TEST_EQUAL: return sym_flag(x, ZERO_FLAG);
    case TEST_NEGATIVE: return sym_flag(x, SIGN_FLAG);
    case TEST_OVERFLOW: return sym_flag(x, OVERFLOW_FLAG);
    case TEST_PARITY: return sym_flag(x, PARITY_FLAG);
    case TEST_NOT_BELOW:
        return sym_with(x, EXPR_XOR, 1, sym_flag(x, CARRY_FLAG), x->lifter->carry_is_borrow);
    default: break;
    }
    if ((value = as_comparison(x, test)))
        return value;
    if (test == TEST_NOT_LESS) {
        value = sym_flag(x, SIGN_FLAG);
        return sym_not(x, 1, sym_op(x, EXPR_XOR, 1, value, sym_flag(x, OVERFLOW_FLAG)));
    }
    value = even_test(x, test == TEST_ABOVE ? TEST_NOT_BELOW : TEST_NOT_LESS);
    return sym_op(x, EXPR_AND, 1, value, sym_not(x, 1, sym_flag(x, ZERO_FLAG)));
}

expr sym_test(struct executor *x, enum flag_test test)
{
    if ((test & ~1U) == TEST_ALWAYS)
        return sym_number(x, 1);
    expr value = expr_settled(x->context.pool, even_test(x, test & ~1U));
    return expr_settled(x->context.pool, sym_with(x, EXPR_XOR, 1, value, test & 1));
}
