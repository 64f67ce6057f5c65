/*
 * Shifts, masks and the joining of their results. Bytes that are taken apart and put together
 * again come out as what they were, or as a rotation or byte swap of it.
 */
#include "decoder/analysis/formula/expr/rules.h"

enum { MAX_NESTING = 80, MAX_NARROWING = 12 };

/* How far a field's source is itself taken apart. */
enum reach { SHALLOW, THROUGH_JOINS, THROUGH_ROTATIONS };

static bool is_contiguous(uint64_t mask)
{
    return !((mask + (mask & -mask)) & mask);
}

/* All bits from the lowest of `mask` to its highest. */
static uint64_t span_of(uint64_t mask)
{
    return low_bits(bit_length(mask)) & ~((mask & -mask) - 1);
}

static void add_field(struct fields *fields, struct field field)
{
    for (unsigned i = 0; i < fields->count; i++)
        if (fields->items[i].source == field.source && fields->items[i].shift == field.shift) {
            fields->items[i].mask |= field.mask;
            return;
        }
    /* No two fields share a bit, so there is always room. */
    if (fields->count < MAX_FIELDS)
        fields->items[fields->count++] = field;
}

/* The part of `outer` that is `source`, shifted and masked. */
static struct field inner_field(struct field outer, expr source, int shift, uint64_t mask)
{
    return (struct field){ source, outer.shift + shift,
                           outer.mask & shifted_by(mask, outer.shift) };
}

static void gather(const struct expr_pool *pool, struct field field, enum reach reach,
                   unsigned depth, struct fields *fields)
{
    const struct expr_node *node = expr_at(pool, field.source);
    field.mask &= shifted_by(node->ones, field.shift);
    if (!field.mask)
        return;
    bool is_masked = node_has_constant(pool, node, EXPR_AND);
    if (node->op != EXPR_CONSTANT && depth++ >= MAX_NESTING) {
        add_field(fields, field);
        return;
    }
    if (node->op == EXPR_CONSTANT) {
        fields->constant |= field.mask;
    } else if (node->flags & EXPR_DISJOINT) {
        gather(pool, inner_field(field, node->a, 0, UINT64_MAX), reach, depth, fields);
        gather(pool, inner_field(field, node->b, 0, UINT64_MAX), reach, depth, fields);
    } else if (node->op == EXPR_FIELD || is_masked) {
        field = inner_field(field, node->a, node->shift, node->ones);
        if (reach == SHALLOW && (expr_at(pool, node->a)->flags & EXPR_DISJOINT))
            add_field(fields, field);
        else
            gather(pool, field, reach, depth, fields);
    } else if (reach == THROUGH_ROTATIONS && node_has_constant(pool, node, EXPR_ROL)) {
        int left = (int)expr_at(pool, node->b)->value;
        gather(pool, inner_field(field, node->a, left, low_bits(node->bits) & ~low_bits(left)),
               reach, depth, fields);
        gather(pool, inner_field(field, node->a, left - node->bits, low_bits(left)), reach, depth,
               fields);
    } else if (reach == THROUGH_ROTATIONS && node->op == EXPR_SWAP_BYTES) {
        for (int to = 0; to < node->bits; to += 8)
            gather(pool, inner_field(field, node->a, 2 * to + 8 - node->bits, (uint64_t)0xff << to),
                   reach, depth, fields);
    } else {
        add_field(fields, field);
    }
}

static void gather_all(const struct expr_pool *pool, struct field field, enum reach reach,
                       struct fields *fields)
{
    fields->constant = 0;
    fields->count = 0;
    gather(pool, field, reach, 0, fields);
}

static struct field whole(expr e)
{
    return (struct field){ e, 0, UINT64_MAX };
}

void expr_fields(const struct expr_pool *pool, expr e, struct fields *fields)
{
    gather_all(pool, whole(e), THROUGH_JOINS, fields);
}

/* The field as it stands. An irregular mask is an operation of its own, as it was in the code. */
static expr make_field(struct expr_pool *pool, struct field field)
{
    uint64_t possible = shifted_by(expr_at(pool, field.source)->ones, field.shift);
    uint64_t mask = field.mask & possible;
    if (!mask)
        return expr_constant(pool, 0);
    if (!field.shift && mask == possible)
        return field.source;
    if (!(span_of(mask) & possible & ~mask))
        return node_make_field(pool, field.source, field.shift, mask);
    expr moved =
        field.shift ? node_make_field(pool, field.source, field.shift, possible) : field.source;
    return node_make(pool, EXPR_AND, 64, moved, expr_constant(pool, mask), NO_EXPR);
}

static expr make_union(struct expr_pool *pool, expr a, expr b)
{
    if (!expr_at(pool, a)->ones || !expr_at(pool, b)->ones)
        return expr_at(pool, a)->ones ? a : b;
    bool swaps = !expr_is_constant(pool, b) && expr_at(pool, a)->ones < expr_at(pool, b)->ones;
    return node_make(pool, EXPR_OR, 64, swaps ? b : a, swaps ? a : b, NO_EXPR);
}

/* The source's low `bits`, with `op` done to them, if that is what the fields come to. */
static expr as_operation(struct expr_pool *pool, const struct fields *fields, enum expr_op op,
                         unsigned bits)
{
    expr source = fields->items[0].source;
    uint64_t taken = 0, ones = expr_at(pool, source)->ones;
    unsigned left = (unsigned)fields->items[0].shift % bits;
    for (unsigned i = 0; i < fields->count; i++) {
        struct field field = fields->items[i];
        int lowest = __builtin_ctzll(field.mask) & ~7;
        bool fits = op == EXPR_ROL
                        ? (unsigned)field.shift % bits == left
                        : field.shift == 2 * lowest + 8 - (int)bits && !(field.mask >> lowest >> 8);
        if (field.source != source || !fits || (field.mask & ~low_bits(bits)))
            return NO_EXPR;
        taken |= shifted_by(field.mask, -field.shift);
    }
    if (taken != (ones & low_bits(bits)))
        return NO_EXPR;
    source = expr_low(pool, source, bits);
    return node_make(pool, op, bits, source, op == EXPR_ROL ? expr_constant(pool, left) : NO_EXPR,
                     NO_EXPR);
}

/* The fields without their constant, if they are one field, rotation or byte swap. */
static expr as_one(struct expr_pool *pool, const struct fields *fields)
{
    if (fields->count <= 1)
        return fields->count ? make_field(pool, fields->items[0]) : expr_constant(pool, 0);
    expr made = NO_EXPR;
    for (unsigned bits = 8; !made && bits <= 64; bits *= 2) {
        made = as_operation(pool, fields, EXPR_SWAP_BYTES, bits);
        if (!made && fields->count == 2)
            made = as_operation(pool, fields, EXPR_ROL, bits);
    }
    return made;
}

static int compare_masks(const void *a, const void *b)
{
    return ORDER(((const struct field *)b)->mask, ((const struct field *)a)->mask);
}

static expr build_fields(struct expr_pool *pool, struct fields *fields)
{
    expr made = as_one(pool, fields);
    if (!made) {
        qsort(fields->items, fields->count, sizeof *fields->items, compare_masks);
        made = make_field(pool, fields->items[0]);
        for (unsigned i = 1; i < fields->count; i++)
            made = make_union(pool, made, make_field(pool, fields->items[i]));
    }
    return fields->constant ? make_union(pool, made, expr_constant(pool, fields->constant)) : made;
}

/* A field of a join or a byte swap, if it is plainer when taken from their parts. */
static expr field_of_parts(struct expr_pool *pool, struct field field)
{
    const struct expr_node *node = expr_at(pool, field.source);
    struct fields fields;
    bool is_swap = node->op == EXPR_SWAP_BYTES;
    uint64_t span = span_of(field.mask);
    bool is_narrow = __builtin_popcountll(span) <= 8;
    gather_all(pool, field, is_swap || is_narrow ? THROUGH_ROTATIONS : SHALLOW, &fields);
    bool is_bytes =
        field.shift % 8 == 0 && __builtin_ctzll(span) % 8 == 0 && bit_length(span) % 8 == 0;
    if (fields.count <= 1 || (fields.count == 2 && is_narrow) ||
        (!is_swap && (is_bytes || (node->flags & EXPR_ONLY_TESTS))))
        return build_fields(pool, &fields);
    return NO_EXPR;
}

/* A field of a sum or a bitwise operation that only one operand reaches. */
static expr field_of_operand(struct expr_pool *pool, struct field field)
{
    const struct expr_node *node = expr_at(pool, field.source);
    uint64_t wanted = shifted_by(field.mask, -field.shift);
    bool is_sum = node->op == EXPR_ADD || node->op == EXPR_SUB;
    if (is_sum)
        wanted = low_bits(bit_length(wanted));
    /* Otherwise a bit of a checksum would be traced back to the round that last changed it. */
    bool takes_low_part = !field.shift && (field.mask & 0xff) == 0xff;
    if (is_sum ||
        ((node->op == EXPR_OR || node->op == EXPR_XOR) &&
         (takes_low_part || (node->flags & EXPR_DISJOINT) || expr_is_constant(pool, node->b)))) {
        bool drops_first = node->op != EXPR_SUB && !(expr_at(pool, node->a)->ones & wanted);
        if (drops_first || !(expr_at(pool, node->b)->ones & wanted))
            return drops_first ? node->b : node->a;
    }
    if (node->op == EXPR_EXTEND && !(wanted & ~low_bits(node->shift)))
        return node->a;
    if (node_has_constant(pool, node, EXPR_AND) && !(wanted & ~node->ones) &&
        is_contiguous(wanted) && !(wanted & expr_at(pool, node->a)->ones & ~node->ones))
        return node->a;
    return NO_EXPR;
}

static expr field_of_field(struct expr_pool *pool, struct field field)
{
    const struct expr_node *node = expr_at(pool, field.source);
    expr made = expr_field(pool, node->a, node->shift + field.shift, field.mask);
    return node_folded_from(pool, made, field.source);
}

/* The low half of arithmetic on 64 bits that nothing else has used, as arithmetic on 32. */
static expr narrowed(struct expr_pool *pool, const struct expr_node *node)
{
    bool is_arithmetic = node->op == EXPR_ADD || node->op == EXPR_SUB || node->op == EXPR_MUL ||
                         node->op == EXPR_XOR;
    if (!is_arithmetic || (node->flags & (EXPR_NEVER_WRAPS | EXPR_DISJOINT)) ||
        (node->flags & (pool->narrowing ? EXPR_IS_REUSED : EXPR_IS_USED)) ||
        pool->narrowing == MAX_NARROWING || pool->is_rewriting)
        return NO_EXPR;
    pool->narrowing++;
    expr a = expr_low(pool, node->a, 32), b = expr_low(pool, node->b, 32);
    pool->narrowing--;
    return expr_binary(pool, node->op, 32, a, b);
}

/* The rules for a field that holds the low bits of its source, or all its high ones. */
static expr finish_field(struct expr_pool *pool, struct field field)
{
    const struct expr_node *node = expr_at(pool, field.source);
    unsigned bits = bit_length(field.mask);
    bool is_low = !field.shift && field.mask == (node->ones & low_bits(bits));
    uint64_t divisor;
    if (is_low && node->op == EXPR_EXTEND)
        return expr_extend(pool, node->a, node->shift, bits);
    if (field.shift < 0 && field.mask == shifted_by(node->ones, field.shift) &&
        node_has_constant(pool, node, EXPR_UDIV) && field.shift > -8 &&
        !__builtin_mul_overflow(expr_at(pool, node->b)->value, shifted_by(1, -field.shift),
                                &divisor))
        return expr_with(pool, EXPR_UDIV, 64, node->a, divisor);
    if (!field.shift && field.mask < 8) {
        unsigned residues = residues_of(pool, field.source, expr_constant(pool, 0)), seen = 0;
        for (unsigned residue = 0; residue < 8; residue++)
            seen |= (residues >> residue & 1) << (residue & field.mask);
        if (is_power_of_two(seen))
            return expr_constant(pool, bit_length(seen) - 1);
    }
    expr made = is_low && bits == 32 ? narrowed(pool, node) : NO_EXPR;
    if (made)
        return made;
    made = make_field(pool, field);
    if (is_low && bits % 8 == 0)
        return mba_reduce(pool, made, bits);
    return field.shift < 0 ? division_recognise(pool, made, 64) : made;
}

expr expr_field(struct expr_pool *pool, expr a, int shift, uint64_t mask)
{
    if (pool->is_full || pool->has_failed)
        return a;
    struct field field = { a, shift, mask };
    for (unsigned depth = 0; a && depth < MAX_NESTING; depth++) {
        field.source = a;
        field.mask &= shifted_by(expr_at(pool, a)->ones, shift);
        if (!field.mask || expr_is_constant(pool, a))
            return expr_constant(pool, field.mask);
        if (!shift && field.mask == expr_at(pool, a)->ones)
            return a;
        a = field_of_operand(pool, field);
    }
    const struct expr_node *node = expr_at(pool, field.source);
    expr made;
    if (node->op == EXPR_SELECT && expr_is_constant(pool, node->b) &&
        expr_is_constant(pool, node->c)) {
        expr if_true = expr_field(pool, node->b, shift, field.mask);
        return expr_select(pool, node->a, if_true, expr_field(pool, node->c, shift, field.mask));
    }
    bool is_set_of_tests = (node->flags & EXPR_DISJOINT) && (node->flags & EXPR_ONLY_TESTS);
    if (!is_set_of_tests && (span_of(field.mask) & shifted_by(node->ones, shift) & ~field.mask))
        return make_field(pool, field);
    if (node->op == EXPR_FIELD)
        return field_of_field(pool, field);
    if (((node->flags & EXPR_DISJOINT) || node->op == EXPR_SWAP_BYTES) &&
        (made = field_of_parts(pool, field)))
        return made;
    return finish_field(pool, field);
}

/* `moved | other` as a rotation of what `moved` is a shift of, even if that is itself a join. */
static expr join_as_rotation(struct expr_pool *pool, expr moved, expr other)
{
    const struct expr_node *node = expr_at(pool, moved);
    unsigned bits = bit_length(node->ones | expr_at(pool, other)->ones);
    if (node->op != EXPR_FIELD || bits < 8 || !is_power_of_two(bits))
        return NO_EXPR;
    /* The source may have been a field too, which was folded into this one. */
    for (expr source = node->c ? node->c : node->a;; source = node->a) {
        int shift = node->shift - (source == node->a ? 0 : expr_at(pool, source)->shift);
        int left = shift < 0 ? shift + (int)bits : shift;
        expr word = expr_low(pool, source, bits);
        if (left > 0 && left < (int)bits &&
            expr_field(pool, word, shift, low_bits(bits)) == moved &&
            expr_field(pool, word, shift < 0 ? left : left - (int)bits, low_bits(bits)) == other)
            return expr_with(pool, EXPR_ROL, bits, word, left);
        if (source == node->a)
            return NO_EXPR;
    }
}

static bool repeats_a_source(const struct fields *a, const struct fields *b)
{
    for (unsigned i = 0; i < a->count; i++)
        for (unsigned j = 0; j < b->count; j++)
            if (a->items[i].source == b->items[j].source)
                return true;
    return false;
}

static expr join_related(struct expr_pool *pool, expr a, expr b)
{
    struct fields fields, other;
    expr made;
    gather_all(pool, whole(a), SHALLOW, &fields);
    gather_all(pool, whole(b), SHALLOW, &other);
    unsigned apart = fields.count + other.count;
    gather(pool, whole(b), SHALLOW, 0, &fields);
    if (fields.count > 1 &&
        ((made = join_as_rotation(pool, a, b)) || (made = join_as_rotation(pool, b, a))))
        return made;
    if (as_one(pool, &fields))
        return build_fields(pool, &fields);
    gather_all(pool, whole(a), THROUGH_ROTATIONS, &other);
    gather(pool, whole(b), THROUGH_ROTATIONS, 0, &other);
    if (as_one(pool, &other))
        return build_fields(pool, &other);
    return fields.count < apart ? build_fields(pool, &fields) : NO_EXPR;
}

expr fields_join(struct expr_pool *pool, expr a, expr b)
{
    struct fields left, right;
    expr made;
    gather_all(pool, whole(a), THROUGH_ROTATIONS, &left);
    gather_all(pool, whole(b), THROUGH_ROTATIONS, &right);
    if (repeats_a_source(&left, &right) && (made = join_related(pool, a, b)))
        return made;
    /* A constant goes outermost, where comparisons see it. */
    uint64_t constant = 0;
    expr sides[] = { a, b };
    for (unsigned i = 0; i < 2; i++) {
        const struct expr_node *node = expr_at(pool, sides[i]);
        if ((node->flags & EXPR_DISJOINT) && node_has_constant(pool, node, EXPR_OR)) {
            constant |= expr_at(pool, node->b)->value;
            sides[i] = node->a;
        }
    }
    made = make_union(pool, sides[0], sides[1]);
    if (constant)
        return make_union(pool, made, expr_constant(pool, constant));
    return mba_reduce(pool, made, 64);
}

expr fields_swap_bytes(struct expr_pool *pool, unsigned bits, expr a)
{
    struct fields fields = { .count = 0 };
    if (!(expr_at(pool, a)->flags & EXPR_DISJOINT) && expr_at(pool, a)->ones > 0xff)
        return NO_EXPR;
    for (int to = 0; to < (int)bits; to += 8)
        gather(pool, (struct field){ a, 2 * to + 8 - (int)bits, (uint64_t)0xff << to }, SHALLOW, 0,
               &fields);
    return build_fields(pool, &fields);
}

expr expr_insert(struct expr_pool *pool, expr into, expr part, unsigned lowest, unsigned bits)
{
    uint64_t mask = shifted_by(low_bits(bits), (int)lowest);
    expr below = expr_field(pool, into, 0, low_bits(lowest));
    expr placed = expr_binary(pool, EXPR_OR, 64, below, expr_field(pool, part, (int)lowest, mask));
    return expr_binary(pool, EXPR_OR, 64, placed,
                       expr_field(pool, into, 0, ~low_bits(lowest + bits)));
}
