/*
 * Mixed Boolean arithmetic: sums of multiples of bitwise functions, such as (x | y) - (x & y).
 *
 * Such a sum adds up what each bit position gives alone. So two of them are equal if they agree
 * wherever a single position is set in some of their variables, and a few evaluations prove it.
 * A rewrite is looked for only where both operands of a node lead to one and the same value.
 */
#include "decoder/analysis/formula/expr/rules.h"

enum {
    MAX_EXPANDED = 12,
    MAX_ITEMS = 2 * MAX_EXPANDED + 2,
    MAX_VARIABLES = 3,
    PATTERNS = 1 << MAX_VARIABLES,
    BOTH_SIDES = 3,
    MAX_CUTS = 4,
};

enum kind { LEAF, LINEAR, BITWISE };

/* A node near the root, as `op` on `a` and either `b` or `constant`. */
struct item {
    expr e, a, b;
    uint64_t constant, mask, value;
    uint8_t kind, op, sides, first, second;
    bool feeds_bitwise, is_inner, is_used, is_variable;
};

struct region {
    struct expr_pool *pool;
    unsigned bits, count, variable_count;
    unsigned inner_count, saved_count; /* the second leaves out nodes that others use too */
    struct item items[MAX_ITEMS];      /* by falling id, so each comes before its operands */
    uint8_t variables[MAX_VARIABLES];
};

/* A bitwise function of the variables: `outer(inner(x, y), z)`, or a choice or majority. */
struct shape {
    uint8_t inner, outer, x, y, z, cost;
};

enum { NOTHING, AND, OR, XOR, AND_NOT, NOT_AND, CHOICE, MAJORITY };

/* constant + factor * (the shape, or the first variable masked and flipped) + the leaves' share */
struct form {
    struct shape shape;
    uint64_t constant, factor, keep, flip;
    uint64_t factors[MAX_ITEMS];
    unsigned cost;
    bool is_xors; /* the constant and the leaves are joined by exclusive or instead */
};

static void classify_field(const struct region *region, const struct expr_node *node,
                           struct item *item)
{
    int shift = (int)node->shift;
    if (node->c && shift >= expr_at(region->pool, node->c)->shift) {
        item->a = node->c;
        shift -= expr_at(region->pool, node->c)->shift;
    }
    if (shift < 0 || shift >= 64 || (shift && item->feeds_bitwise))
        return;
    uint64_t dropped = expr_at(region->pool, item->a)->ones << shift & ~node->ones;
    bool masks = dropped & low_bits(region->bits);
    item->kind = masks || item->feeds_bitwise ? BITWISE : LINEAR;
    item->op = EXPR_FIELD;
    item->constant = shift;
    item->mask = masks ? node->ones : UINT64_MAX;
}

/* Says how the item is computed, unless it must stay a leaf. */
static void classify(const struct region *region, struct item *item)
{
    const struct expr_pool *pool = region->pool;
    const struct expr_node *node = expr_at(pool, item->e);
    bool is_logic = node->op == EXPR_AND || node->op == EXPR_OR || node->op == EXPR_XOR;
    bool is_sum =
        node->op == EXPR_ADD || node->op == EXPR_SUB || node_has_constant(pool, node, EXPR_MUL);
    item->a = node->a;
    if (node->op == EXPR_FIELD)
        classify_field(region, node, item);
    if (!is_logic && !(is_sum && !item->feeds_bitwise &&
                       (node->bits >= region->bits || (node->flags & EXPR_NEVER_WRAPS))))
        return;
    item->op = node->op;
    item->kind = is_logic ? BITWISE : LINEAR;
    if (expr_is_constant(pool, node->a)) {
        item->a = node->b;
        item->constant = expr_at(pool, node->a)->value;
    } else if (expr_is_constant(pool, node->b)) {
        item->constant = expr_at(pool, node->b)->value;
    } else {
        item->b = node->b;
    }
    const struct expr_node *inner = expr_at(pool, node->c);
    if (node->c && !item->b && node->op != EXPR_OR && inner->bits == node->bits) {
        uint64_t folded = expr_at(pool, inner->b)->value;
        item->a = node->c;
        item->constant = node->op == EXPR_ADD ? item->constant - folded : item->constant ^ folded;
        if (node->bits < region->bits)
            item->kind = LEAF;
    }
    bool complements =
        node->op == EXPR_XOR && !item->b && !(~item->constant & low_bits(region->bits));
    if (complements && !item->feeds_bitwise)
        item->kind = LINEAR;
}

static struct item *item_of(struct region *region, unsigned from, expr e)
{
    unsigned at = from;
    while (at < region->count && region->items[at].e > e)
        at++;
    if (at == region->count || region->items[at].e != e) {
        for (unsigned i = region->count++; i > at; i--)
            region->items[i] = region->items[i - 1];
        region->items[at] = (struct item){ .e = e };
    }
    return &region->items[at];
}

/* Takes the newest nodes apart first. False if no value is reached from both sides. */
static bool explore(struct region *region, expr root)
{
    bool is_shared = false, has_forked = false;
    item_of(region, 0, root);
    for (unsigned i = 0, expanded = 0; i < region->count && expanded < MAX_EXPANDED; i++) {
        struct item *item = &region->items[i];
        classify(region, item);
        if (item->kind == LEAF)
            continue;
        expanded++;
        const expr operands[] = { item->a, item->b };
        for (unsigned side = 0; side < 2 && operands[side]; side++) {
            struct item *operand = item_of(region, i + 1, operands[side]);
            operand->sides |= has_forked ? item->sides : item->b ? 1U << side : 0;
            operand->feeds_bitwise |= item->kind == BITWISE;
            is_shared |= operand->sides == BOTH_SIDES;
        }
        has_forked |= item->b != NO_EXPR;
    }
    for (unsigned i = 0; is_shared && i < region->count; i++) {
        struct item *item = &region->items[i];
        if (item->kind == LEAF)
            continue;
        item->first = item_of(region, i + 1, item->a) - region->items;
        item->second = item->b ? item_of(region, i + 1, item->b) - region->items : item->first;
    }
    return is_shared;
}

/* Keeps as inner nodes those that lead to a shared value no older than item `last`. */
static void cut_at(struct region *region, unsigned last)
{
    bool leads[MAX_ITEMS];
    for (unsigned i = region->count; i-- > 0;) {
        struct item *item = &region->items[i];
        item->is_inner =
            i < last && item->kind != LEAF && (leads[item->first] || leads[item->second]);
        leads[i] = item->is_inner || (i <= last && item->sides == BOTH_SIDES);
        item->is_used = !i;
        item->is_variable = false;
    }
    region->inner_count = region->saved_count = region->variable_count = 0;
    for (unsigned i = 0; i < region->count; i++) {
        struct item *item = &region->items[i];
        item->is_inner &= item->is_used;
        item->is_variable &= !item->is_inner;
        if (item->is_variable && region->variable_count++ < MAX_VARIABLES)
            region->variables[region->variable_count - 1] = i;
        if (!item->is_inner)
            continue;
        bool is_operation = item->op != EXPR_FIELD || item->constant || ~item->mask;
        region->inner_count += is_operation;
        region->saved_count +=
            is_operation && (!i || !(expr_at(region->pool, item->e)->flags & EXPR_IS_REUSED));
        struct item *first = &region->items[item->first], *second = &region->items[item->second];
        first->is_used = second->is_used = true;
        first->is_variable |= item->kind == BITWISE;
        second->is_variable |= item->kind == BITWISE;
    }
}

static bool is_leaf(const struct item *item)
{
    return item->is_used && !item->is_inner;
}

/* The root's value when the leaves in the set have `value`, and the others 0. */
static uint64_t evaluate(struct region *region, uint32_t leaves, uint64_t value)
{
    for (unsigned i = region->count; i-- > 0;) {
        struct item *item = &region->items[i];
        if (!item->is_inner) {
            item->value = leaves >> i & 1 ? value : 0;
            continue;
        }
        uint64_t a = region->items[item->first].value;
        uint64_t b = item->b ? region->items[item->second].value : item->constant;
        switch (item->op) {
        case EXPR_FIELD: item->value = a << b & item->mask; break;
        case EXPR_ADD: item->value = a + b; break;
        case EXPR_SUB: item->value = item->b ? a - b : b - a; break;
        case EXPR_MUL: item->value = a * b; break;
        case EXPR_AND: item->value = a & b; break;
        case EXPR_OR: item->value = a | b; break;
        default: item->value = a ^ b; break;
        }
    }
    return region->items[0].value & low_bits(region->bits);
}

/* The leaves that are the variables in `pattern`. */
static uint32_t leaves_of(const struct region *region, unsigned pattern)
{
    uint32_t leaves = 0;
    for (unsigned i = 0; i < region->variable_count; i++)
        leaves |= (pattern >> i & 1U) << region->variables[i];
    return leaves;
}

/* The bits that all the variables in `pattern` can have. */
static uint64_t possible_in(const struct region *region, unsigned pattern)
{
    uint64_t ones = low_bits(region->bits);
    for (unsigned i = 0; i < region->variable_count; i++)
        if (pattern >> i & 1)
            ones &= expr_at(region->pool, region->items[region->variables[i]].e)->ones;
    return ones;
}

static unsigned combine(unsigned op, unsigned a, unsigned b)
{
    const unsigned results[] = { a, a & b, a | b, a ^ b, a & ~b, ~a & b };
    return results[op];
}

/* A bit for each pattern of the variables. */
static unsigned truth_table(struct shape shape)
{
    static const uint8_t variables[MAX_VARIABLES] = { 0xaa, 0xcc, 0xf0 };
    unsigned x = variables[shape.x], y = variables[shape.y], z = variables[shape.z];
    if (shape.inner == CHOICE || shape.inner == MAJORITY)
        return shape.inner == CHOICE ? (x & y) | (~x & z) : (x & y) | (x & z) | (y & z);
    return shape.inner ? combine(shape.outer, combine(shape.inner, x, y), z) : 0;
}

static unsigned form_cost(const struct region *region, const struct form *form)
{
    uint64_t minus_one = low_bits(region->bits);
    unsigned terms = (form->constant != 0) + (form->factor != 0), cost = 0;
    bool has_plus = form->constant || (form->factor && form->factor != minus_one);
    if (form->factor)
        cost += form->shape.cost + (form->factor != 1 && form->factor != minus_one);
    for (unsigned i = 0; i < region->count; i++) {
        uint64_t factor = form->factors[i];
        terms += factor != 0;
        cost += factor > 1 && factor != minus_one;
        has_plus |= factor && factor != minus_one;
    }
    return terms ? cost + terms - has_plus : 0;
}

/* What the variables of each pattern add when each is 1, and that less what they add singly. */
struct shares {
    uint64_t added[PATTERNS], joint[PATTERNS];
};

static void try_shape(const struct region *region, const struct shares *shares, struct shape shape,
                      struct form *best)
{
    static const uint8_t joint_patterns[] = { 3, 5, 6, 7 };
    unsigned table = truth_table(shape), singles = (table >> 1 & 3) | (table >> 2 & 4);
    uint64_t mask = low_bits(region->bits), factor = 0;
    for (unsigned i = 0;
         i < COUNT_OF(joint_patterns) && !(joint_patterns[i] >> region->variable_count); i++) {
        unsigned pattern = joint_patterns[i], alone = singles & pattern;
        int own =
            (int)(table >> pattern & 1) - (int)((alone & 1) + (alone >> 1 & 1) + (alone >> 2));
        int64_t joint = sign_extended(shares->joint[pattern], region->bits);
        if (!own != !joint)
            return;
        if (own && !factor)
            factor = own == -1 ? -(uint64_t)joint : (uint64_t)(joint / own);
        if (((uint64_t)joint - factor * (uint64_t)own) & mask)
            return;
    }
    struct form form = *best;
    form.shape = shape;
    form.factor = factor & mask;
    for (unsigned i = 0; i < region->variable_count; i++)
        form.factors[region->variables[i]] =
            (shares->added[1U << i] - factor * (singles >> i & 1)) & mask;
    form.cost = form_cost(region, &form);
    if (form.cost < best->cost)
        *best = form;
}

static void try_shapes(const struct region *region, const struct shares *shares, struct form *best)
{
    static const uint8_t orders[][3] = { { 0, 1, 2 }, { 1, 2, 0 }, { 2, 0, 1 } };
    bool has_three = region->variable_count == 3;
    try_shape(region, shares, (struct shape){ 0 }, best);
    for (unsigned i = 0; region->variable_count > 1 && i < (has_three ? 3 : 1); i++) {
        uint8_t x = orders[i][0], y = orders[i][1], z = orders[i][2];
        for (unsigned inner = AND; inner <= NOT_AND; inner++)
            for (unsigned outer = NOTHING; outer <= (has_three ? NOT_AND : NOTHING); outer++) {
                uint8_t cost = 1 + (inner >= AND_NOT) + (outer != NOTHING) + (outer >= AND_NOT);
                try_shape(region, shares, (struct shape){ inner, outer, x, y, z, cost }, best);
            }
        if (has_three) {
            try_shape(region, shares, (struct shape){ CHOICE, NOTHING, x, y, z, 1 }, best);
            try_shape(region, shares, (struct shape){ CHOICE, NOTHING, x, z, y, 1 }, best);
            try_shape(region, shares, (struct shape){ MAJORITY, NOTHING, x, y, z, 1 }, best);
        }
    }
}

/* Without constants in its bitwise operations, what holds of bit 0 holds of every bit. */
static bool has_masks(const struct region *region)
{
    for (unsigned i = 0; i < region->count; i++) {
        const struct item *item = &region->items[i];
        if (item->is_inner && item->kind == BITWISE && !item->b &&
            (~(item->op == EXPR_FIELD ? item->mask : item->constant) & low_bits(region->bits)))
            return true;
    }
    return false;
}

/* Finds a form that treats every bit position alike, if the region does. */
static bool fit_uniform(struct region *region, struct form *form)
{
    unsigned patterns = 1U << region->variable_count;
    struct shares shares = { { 0 }, { 0 } };
    uint64_t *added = shares.added, common = possible_in(region, patterns - 1);
    if (!common)
        return false;
    unsigned lowest = __builtin_ctzll(common);
    for (unsigned pattern = 1; pattern < patterns; pattern++) {
        uint64_t share = evaluate(region, leaves_of(region, pattern), common & -common);
        added[pattern] = (uint64_t)(sign_extended(share - form->constant, region->bits) >> lowest);
        shares.joint[pattern] =
            added[pattern] - added[pattern & 1] - added[pattern & 2] - added[pattern & 4];
    }
    struct form best = *form;
    try_shapes(region, &shares, &best);
    if (best.cost == form->cost)
        return false;
    bool is_proved = !lowest && !has_masks(region);
    for (unsigned pattern = 1; !is_proved && pattern < patterns; pattern++)
        for (uint64_t ones = possible_in(region, pattern); ones; ones &= ones - 1) {
            uint64_t bit = ones & -ones;
            if (evaluate(region, leaves_of(region, pattern), bit) !=
                ((form->constant + added[pattern] * bit) & low_bits(region->bits)))
                return false;
        }
    *form = best;
    return true;
}

/* Finds a form in which constants mask and flip the bits of the only variable. */
static bool fit_masked(struct region *region, struct form *form)
{
    uint64_t mask = low_bits(region->bits), possible = possible_in(region, 1);
    struct form fit = *form;
    for (uint64_t ones = possible; ones; ones &= ones - 1) {
        uint64_t bit = ones & -ones;
        uint64_t added = (evaluate(region, leaves_of(region, 1), bit) - form->constant) & mask;
        if (!added)
            continue;
        int64_t factor = sign_extended(added, region->bits) >> __builtin_ctzll(bit);
        if (!fit.factor)
            fit.factor = (factor < 0 ? -(uint64_t)factor : (uint64_t)factor) & mask;
        fit.keep |= bit;
        if (added == (fit.factor * bit & mask))
            continue;
        if (added != (-fit.factor * bit & mask))
            return false;
        fit.flip |= bit;
    }
    fit.constant = (fit.constant - fit.factor * fit.flip) & mask;
    if (fit.factor == 1 && !(fit.constant & fit.keep & mask >> 1)) {
        fit.flip ^= fit.constant;
        fit.constant = 0;
    }
    bool is_or = !(fit.flip & fit.keep) && !(possible & ~fit.keep & ~fit.flip);
    fit.shape.cost = is_or ? fit.flip != 0 : (fit.keep != possible) + (fit.flip != 0);
    fit.cost = form_cost(region, &fit);
    if (fit.cost >= form->cost)
        return false;
    *form = fit;
    return true;
}

static expr build_pair(struct expr_pool *pool, unsigned bits, unsigned op, expr a, expr b)
{
    if (op == NOTHING)
        return a;
    a = op == NOT_AND ? expr_not(pool, bits, a) : a;
    b = op == AND_NOT ? expr_not(pool, bits, b) : b;
    return expr_binary(pool, op == OR ? EXPR_OR : op == XOR ? EXPR_XOR : EXPR_AND, bits, a, b);
}

static expr build_shape(const struct region *region, const struct form *form)
{
    struct expr_pool *pool = region->pool;
    struct shape shape = form->shape;
    unsigned bits = region->bits;
    expr of[MAX_VARIABLES] = { NO_EXPR };
    for (unsigned i = 0; i < region->variable_count; i++)
        of[i] = expr_low(pool, region->items[region->variables[i]].e, bits);
    if (shape.inner == CHOICE)
        return node_make(pool, EXPR_CHOOSE, 64, of[shape.x], of[shape.y], of[shape.z]);
    if (shape.inner == MAJORITY)
        return node_make(pool, EXPR_MAJORITY, 64, of[0], of[1], of[2]);
    if (shape.inner)
        return build_pair(pool, bits, shape.outer,
                          build_pair(pool, bits, shape.inner, of[shape.x], of[shape.y]),
                          of[shape.z]);
    if (!(form->flip & form->keep) && !(possible_in(region, 1) & ~form->keep & ~form->flip))
        return expr_with(pool, EXPR_OR, bits, of[0], form->flip);
    return expr_with(pool, EXPR_XOR, bits, expr_with(pool, EXPR_AND, bits, of[0], form->keep),
                     form->flip);
}

static expr build_form(const struct region *region, const struct form *form)
{
    struct expr_pool *pool = region->pool;
    unsigned bits = region->bits;
    expr sum = expr_constant(pool, 0);
    for (unsigned subtracts = 0; subtracts < 2; subtracts++)
        for (unsigned i = region->count + 1; i-- > 0;) {
            uint64_t factor = i < region->count ? form->factors[i] : form->factor;
            if (!factor || (2 * bit_length(-factor & low_bits(bits)) <= bits) != subtracts)
                continue;
            expr term = i < region->count ? region->items[i].e : build_shape(region, form);
            term = expr_with(pool, EXPR_MUL, bits, term, subtracts ? -factor : factor);
            sum = expr_binary(pool, subtracts ? EXPR_SUB : EXPR_ADD, bits, sum, term);
        }
    return expr_with(pool, EXPR_ADD, bits, sum, form->constant);
}

static bool is_all_xors(const struct region *region)
{
    for (unsigned i = 0; i < region->count; i++)
        if (region->items[i].is_inner && region->items[i].op != EXPR_XOR)
            return false;
    return true;
}

/* A chain of exclusive ors, of any number of values, in which some cancel. */
static bool fit_xors(struct region *region, struct form *form)
{
    unsigned terms = form->constant != 0;
    for (unsigned i = 0; i < region->count; i++) {
        form->factors[i] =
            is_leaf(&region->items[i]) && evaluate(region, 1U << i, 1) != form->constant;
        terms += form->factors[i];
    }
    form->is_xors = true;
    form->cost = terms ? terms - 1 : 0;
    return form->cost < region->saved_count;
}

static expr build_xors(const struct region *region, const struct form *form)
{
    expr sum = expr_constant(region->pool, 0);
    for (unsigned i = region->count; i-- > 0;)
        if (form->factors[i])
            sum = expr_binary(region->pool, EXPR_XOR, region->bits, sum, region->items[i].e);
    return expr_with(region->pool, EXPR_XOR, region->bits, sum, form->constant);
}

static bool fit(struct region *region, struct form *form)
{
    bool is_xors = is_all_xors(region);
    if (!region->items[0].is_inner || (!is_xors && region->variable_count > MAX_VARIABLES))
        return false;
    /* A form must cost less than this. One operation is never worse than the root alone. */
    unsigned cost = max_u64(region->saved_count, min_u64(region->inner_count, 2));
    *form = (struct form){ .constant = evaluate(region, 0, 0), .cost = cost };
    if (is_xors)
        return fit_xors(region, form);
    for (unsigned i = 0; i < region->count; i++)
        if (is_leaf(&region->items[i]) && !region->items[i].is_variable)
            form->factors[i] =
                (evaluate(region, 1U << i, 1) - form->constant) & low_bits(region->bits);
    return fit_uniform(region, form) || (region->variable_count == 1 && fit_masked(region, form));
}

expr mba_reduce(struct expr_pool *pool, expr e, unsigned bits)
{
    struct region region;
    region.pool = pool;
    region.bits = bits;
    region.count = 0;
    if (pool->is_rewriting || !explore(&region, e))
        return e;
    struct form form, best = { .cost = 0 };
    unsigned best_last = 0, best_gain = 0;
    for (unsigned last = 1, tries = 0; last < region.count && tries < MAX_CUTS; last++) {
        if (region.items[last].sides != BOTH_SIDES)
            continue;
        tries++;
        cut_at(&region, last);
        /* A deeper cut must give no more than a shallower one, or it only copies shared work. */
        if (fit(&region, &form) && region.inner_count - form.cost > best_gain &&
            (!best_last || form.cost <= best.cost)) {
            best = form;
            best_last = last;
            best_gain = region.inner_count - form.cost;
        }
    }
    if (!best_last)
        return e;
    cut_at(&region, best_last);
    pool->is_rewriting = true;
    e = best.is_xors ? build_xors(&region, &best) : build_form(&region, &best);
    pool->is_rewriting = false;
    return e;
}

/* Whether `e` is the product of `a` and `b`. */
static bool is_product_of(const struct expr_pool *pool, expr e, unsigned bits, expr a, expr b)
{
    const struct expr_node *node = expr_at(pool, e);
    return node->op == EXPR_MUL && node->bits == bits &&
           ((node->a == a && node->b == b) || (node->a == b && node->b == a));
}

expr mba_product(struct expr_pool *pool, unsigned bits, expr a, expr b)
{
    const struct expr_node *product = expr_at(pool, a);
    if (product->op != EXPR_MUL || expr_at(pool, b)->op != EXPR_MUL)
        return NO_EXPR;
    const struct expr_node *either =
        expr_at(pool, expr_at(pool, product->a)->op == EXPR_OR ? product->a : product->b);
    if (either->op != EXPR_OR)
        return NO_EXPR;
    expr x = either->a, y = either->b, only_x = build_pair(pool, bits, AND_NOT, x, y);
    bool matches =
        is_product_of(pool, a, bits, build_pair(pool, bits, AND, x, y), either - pool->nodes) &&
        is_product_of(pool, b, bits, only_x, build_pair(pool, bits, NOT_AND, x, y));
    return matches ? expr_binary(pool, EXPR_MUL, bits, x, y) : NO_EXPR;
}
