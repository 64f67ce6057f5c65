/* The nodes: their values and bounds, and the hash table that makes equal ones the same. */
#include "decoder/analysis/formula/expr/rules.h"
#include "decoder/base/hash.h"

/* The first two nodes are unknown values. The second is handed out once there is no room. */
enum { OVERFLOW_NODE = 1, FIRST_NODE, FIRST_BUCKETS = 1 << 10 };

struct expr_pool *expr_pool_open(uint32_t capacity, struct error *error)
{
    struct expr_pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        pool->capacity = min_u64(max_u64(capacity, FIRST_NODE), EXPR_MAX_NODES);
        pool->nodes = malloc(pool->capacity * sizeof *pool->nodes);
        pool->buckets = calloc(FIRST_BUCKETS, sizeof *pool->buckets);
        pool->bucket_mask = FIRST_BUCKETS - 1;
    }
    if (!pool || !pool->nodes || !pool->buckets) {
        expr_pool_close(pool);
        (void)fail_memory(error);
        return NULL;
    }
    while (pool->count < FIRST_NODE)
        expr_unknown(pool, 64);
    return pool;
}

void expr_pool_close(struct expr_pool *pool)
{
    if (!pool)
        return;
    free(pool->nodes);
    free(pool->buckets);
    array_free(&pool->entries);
    map_free(&pool->tables);
    free(pool);
}

static uint64_t reversed_bits(uint64_t value)
{
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(value);
}

static uint64_t rotated_left(uint64_t value, uint64_t count, unsigned bits)
{
    count %= bits;
    return count ? value << count | value >> (bits - count) : value;
}

static uint64_t signed_quotient(uint64_t a, uint64_t b, unsigned bits)
{
    int64_t divisor = sign_extended(b, bits);
    return divisor == -1 ? -a : divisor ? (uint64_t)(sign_extended(a, bits) / divisor) : 0;
}

static uint64_t compute_uncut(const struct expr_node *node, uint64_t a, uint64_t b, uint64_t c)
{
    unsigned bits = node->bits;
    switch (node->op) {
    case EXPR_FIELD: return shifted_by(a, node->shift) & node->ones;
    case EXPR_EXTEND: return (uint64_t)sign_extended(a, node->shift);
    case EXPR_SWAP_BYTES: return __builtin_bswap64(a) >> (-bits & 63);
    case EXPR_REVERSE_BITS: return reversed_bits(a) >> (-bits & 63);
    case EXPR_LEADING_ZEROS: return bits - bit_length(a);
    case EXPR_TRAILING_ZEROS: return a ? (unsigned)__builtin_ctzll(a) : bits;
    case EXPR_COUNT_ONES: return __builtin_popcountll(a);
    case EXPR_ADD: return a + b;
    case EXPR_MUL: return a * b;
    case EXPR_AND: return a & b;
    case EXPR_OR: return a | b;
    case EXPR_XOR: return a ^ b;
    case EXPR_EQUAL: return a == b;
    case EXPR_BELOW: return a < b;
    case EXPR_LESS: return sign_extended(a, bits) < sign_extended(b, bits);
    case EXPR_SUB: return a - b;
    case EXPR_SHL: return b < bits ? a << b : 0;
    case EXPR_SHR: return b < bits ? a >> b : 0;
    case EXPR_SAR: return (uint64_t)(sign_extended(a, bits) >> min_u64(b, 63));
    case EXPR_ROL: return rotated_left(a, b, bits);
    case EXPR_ROR: return rotated_left(a, bits - b % bits, bits);
    case EXPR_UDIV: return b ? a / b : 0;
    case EXPR_UREM: return b ? a % b : a;
    case EXPR_SDIV: return signed_quotient(a, b, bits);
    case EXPR_SREM: return a - signed_quotient(a, b, bits) * b;
    case EXPR_UMUL_HIGH: return (uint64_t)((__uint128_t)a * b >> bits);
    case EXPR_SMUL_HIGH:
        return (uint64_t)((__int128_t)sign_extended(a, bits) * sign_extended(b, bits) >> bits);
    case EXPR_SELECT: return a ? b : c;
    case EXPR_CHOOSE: return (a & b) | (~a & c);
    case EXPR_MAJORITY: return (a & b) | (a & c) | (b & c);
    default: return 0;
    }
}

uint64_t node_compute(const struct expr_node *node, uint64_t a, uint64_t b, uint64_t c)
{
    return compute_uncut(node, a, b, c) & low_bits(node->bits);
}

static unsigned trailing_zeros(uint64_t ones)
{
    return ones ? (unsigned)__builtin_ctzll(ones) : 64;
}

static void bound_sum(struct expr_node *node, const struct expr_node *a, const struct expr_node *b)
{
    bool is_product = node->op == EXPR_MUL;
    uint64_t most;
    bool overflows = is_product ? __builtin_mul_overflow(a->most, b->most, &most)
                                : __builtin_add_overflow(a->most, b->most, &most);
    node->ones &= ~low_bits(is_product ? trailing_zeros(a->ones) + trailing_zeros(b->ones)
                                       : trailing_zeros(a->ones | b->ones));
    if (!overflows && most <= node->most) {
        node->most = most;
        node->flags |= EXPR_NEVER_WRAPS;
    }
}

/* Narrows `ones` and `most`, which start as all that fits in the node's bits. */
static void bound(const struct expr_pool *pool, struct expr_node *node, const struct expr_node *a,
                  const struct expr_node *b, const struct expr_node *c)
{
    bool by_constant = b->op == EXPR_CONSTANT;
    switch (node->op) {
    case EXPR_FIELD:
        if (node->shift <= 0 || !shifted_by(a->most, node->shift - 64))
            node->most = shifted_by(a->most, node->shift);
        break;
    case EXPR_SWAP_BYTES:
    case EXPR_REVERSE_BITS: node->ones = node_compute(node, a->ones, 0, 0); break;
    case EXPR_LEADING_ZEROS:
    case EXPR_TRAILING_ZEROS:
    case EXPR_COUNT_ONES: node->most = node->bits; break;
    case EXPR_ADD:
    case EXPR_MUL: bound_sum(node, a, b); break;
    case EXPR_SUB:
        node->ones &= ~low_bits(trailing_zeros(a->ones | b->ones));
        if (a->op == EXPR_CONSTANT && a->value >= b->most) {
            node->most = a->value;
            node->flags |= EXPR_NEVER_WRAPS;
        }
        break;
    case EXPR_AND: node->ones = a->ones & b->ones, node->most = min_u64(a->most, b->most); break;
    case EXPR_OR: node->ones = a->ones | b->ones; break;
    case EXPR_XOR:
        node->ones = a->ones | b->ones;
        if (by_constant && node_has_constant(pool, a, EXPR_OR))
            node->ones &= ~(b->value & expr_at(pool, a->b)->value);
        break;
    case EXPR_EQUAL:
    case EXPR_BELOW:
    case EXPR_LESS: node->most = 1, node->flags |= EXPR_ONLY_TESTS; break;
    case EXPR_SHR: node->most = a->most; break;
    case EXPR_ROL:
        node->ones = by_constant ? node_compute(node, a->ones, b->value, 0) : node->ones;
        break;
    case EXPR_UDIV: node->most = by_constant && b->value ? a->most / b->value : a->most; break;
    case EXPR_UREM: node->most = by_constant ? min_u64(a->most, b->value - 1) : a->most; break;
    case EXPR_UMUL_HIGH: node->most = node_compute(node, a->most, b->most, 0); break;
    case EXPR_SELECT: node->ones = b->ones | c->ones, node->most = max_u64(b->most, c->most); break;
    case EXPR_CHOOSE: node->ones = b->ones | c->ones; break;
    case EXPR_MAJORITY: node->ones = node_compute(node, a->ones, b->ones, c->ones); break;
    case EXPR_LOAD: node->ones = a->ones, node->most = a->most; break;
    case EXPR_STORE: node->ones = a->ones | c->ones, node->most = max_u64(a->most, c->most); break;
    default: break;
    }
    if ((node->op == EXPR_ADD || node->op == EXPR_OR || node->op == EXPR_XOR) &&
        !(a->ones & b->ones)) {
        node->ones = a->ones | b->ones;
        node->flags |= EXPR_DISJOINT;
    }
    node->most = min_u64(node->most, node->ones);
    if (node->op != EXPR_FIELD)
        node->ones &= low_bits(bit_length(node->most));
}

/* Works out all that follows from the operands. */
static void describe(struct expr_pool *pool, struct expr_node *node)
{
    struct expr_node *a = &pool->nodes[node->a], *b = &pool->nodes[node->b],
                     *c = &pool->nodes[node->c];
    struct expr_node *operands[] = { a, b, c };
    node->flags = EXPR_ONLY_TESTS;
    for (unsigned i = 0; i < expr_arity(node->op) && i < COUNT_OF(operands); i++) {
        operands[i]->flags |= operands[i]->flags & EXPR_IS_USED ? EXPR_IS_REUSED : EXPR_IS_USED;
        node->flags |= operands[i]->flags & (EXPR_VARIES | EXPR_UNRECORDED);
        if ((operands[i]->flags & (EXPR_VARIES | EXPR_ONLY_TESTS)) == EXPR_VARIES)
            node->flags &= ~EXPR_ONLY_TESTS;
    }
    node->most = low_bits(node->bits);
    if (node->op != EXPR_FIELD)
        node->ones = node->most;
    if (node->op == EXPR_LOAD || node->op == EXPR_STORE)
        node->flags = EXPR_VARIES | (b->flags & EXPR_UNRECORDED);
    else
        node->value = node_compute(node, a->value, b->value, c->value);
    bound(pool, node, a, b, c);
}

static expr append(struct expr_pool *pool, const struct expr_node *node)
{
    if (pool->count == pool->capacity) {
        pool->is_full = true;
        return OVERFLOW_NODE;
    }
    struct expr_node *added = &pool->nodes[pool->count];
    *added = *node;
    added->step = pool->step;
    added->site = pool->site;
    if (node->flags & EXPR_VARIES)
        pool->last_varying = pool->count;
    return pool->count++;
}

static bool is_shared(const struct expr_node *node)
{
    return node->op == EXPR_CONSTANT || node->op >= EXPR_FIELD;
}

/* What tells two nodes apart beyond their operation and first two operands. */
static uint64_t detail_of(const struct expr_node *node)
{
    return node->op == EXPR_CONSTANT || node->op == EXPR_FIELD ? node->ones
           : node->op >= EXPR_SELECT                           ? node->c
                                                               : 0;
}

/* Comparing costs a cache miss, which `is_new` saves. */
static uint32_t *bucket_of(const struct expr_pool *pool, const struct expr_node *node, bool is_new)
{
    uint64_t detail = detail_of(node);
    uint64_t kind = node->op | node->bits << 8 | (uint8_t)node->shift << 16;
    uint64_t hash = hash_number(((uint64_t)node->a << 32 | node->b) * 0x9e3779b97f4a7c15 +
                                detail * 0xd6e8feb86659fd93 + kind);
    for (uint32_t at = (uint32_t)hash;; at++) {
        uint32_t *bucket = &pool->buckets[at & pool->bucket_mask];
        const struct expr_node *held = &pool->nodes[*bucket];
        if (!*bucket ||
            (!is_new && held->a == node->a && held->b == node->b && held->op == node->op &&
             held->bits == node->bits && held->shift == node->shift && detail_of(held) == detail))
            return bucket;
    }
}

static bool grow_buckets(struct expr_pool *pool)
{
    size_t count = ((size_t)pool->bucket_mask + 1) * 4;
    uint32_t *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    free(pool->buckets);
    pool->buckets = buckets;
    pool->bucket_mask = count - 1;
    for (expr e = FIRST_NODE; e < pool->count; e++)
        if (is_shared(&pool->nodes[e]))
            *bucket_of(pool, &pool->nodes[e], true) = e;
    return true;
}

static expr intern(struct expr_pool *pool, struct expr_node *node)
{
    if (pool->count / 2 > pool->bucket_mask / 4 && (pool->has_failed || !grow_buckets(pool))) {
        pool->has_failed = true;
        return OVERFLOW_NODE;
    }
    bool is_new =
        node->op != EXPR_CONSTANT && (!(pool->nodes[node->a].flags & EXPR_IS_USED) ||
                                      (node->b && !(pool->nodes[node->b].flags & EXPR_IS_USED)));
    uint32_t *bucket = bucket_of(pool, node, is_new);
    if (*bucket)
        return *bucket;
    if (node->op != EXPR_CONSTANT)
        describe(pool, node);
    expr e = append(pool, node);
    if (e != OVERFLOW_NODE)
        *bucket = e;
    return e;
}

void expr_pool_rewind(struct expr_pool *pool, uint32_t count)
{
    /* The newest node ends whatever run of buckets it is in, so it can simply be cleared. */
    while (pool->count > max_u64(count, FIRST_NODE)) {
        const struct expr_node *node = &pool->nodes[--pool->count];
        if (is_shared(node))
            *bucket_of(pool, node, false) = NO_EXPR;
        if (node->op == EXPR_TABLE)
            pool->entries.count = node->a;
    }
    pool->last_varying = min_u64(pool->last_varying, pool->count - 1);
}

expr node_make(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b, expr c)
{
    return intern(pool, &(struct expr_node){ .op = op, .bits = bits, .a = a, .b = b, .c = c });
}

expr node_make_field(struct expr_pool *pool, expr a, int shift, uint64_t mask)
{
    struct expr_node node = { EXPR_FIELD, 64, .shift = (int8_t)shift, .a = a, .ones = mask };
    return intern(pool, &node);
}

expr node_make_extend(struct expr_pool *pool, expr a, unsigned from_bits, unsigned to_bits)
{
    return intern(pool,
                  &(struct expr_node){ EXPR_EXTEND, to_bits, .shift = (int8_t)from_bits, .a = a });
}

expr node_folded_from(struct expr_pool *pool, expr e, expr inner)
{
    struct expr_node *node = &pool->nodes[e];
    if (e + 1 == pool->count && e > inner && node->op == pool->nodes[inner].op &&
        node->a == pool->nodes[inner].a && !node->c)
        node->c = inner;
    return e;
}

expr expr_constant(struct expr_pool *pool, uint64_t value)
{
    return intern(
        pool, &(struct expr_node){
                  .op = EXPR_CONSTANT, .bits = 64, .value = value, .ones = value, .most = value });
}

static expr add_leaf(struct expr_pool *pool, struct expr_node node)
{
    node.ones = node.most = low_bits(node.bits);
    node.value &= node.ones;
    return append(pool, &node);
}

expr expr_symbol(struct expr_pool *pool, unsigned bits, uint64_t value, uint32_t name)
{
    return add_leaf(
        pool, (struct expr_node){ EXPR_SYMBOL, bits, EXPR_VARIES, .a = name, .value = value });
}

expr expr_frozen(struct expr_pool *pool, unsigned bits, uint64_t value, uint32_t name)
{
    return add_leaf(
        pool, (struct expr_node){ EXPR_FROZEN, bits, EXPR_VARIES, .a = name, .value = value });
}

expr expr_unknown(struct expr_pool *pool, unsigned bits)
{
    return add_leaf(
        pool, (struct expr_node){ .op = EXPR_UNKNOWN, .bits = bits, .flags = EXPR_UNRECORDED });
}

expr expr_table(struct expr_pool *pool, unsigned bits, const expr *entries, uint32_t count)
{
    size_t size = count * sizeof *entries;
    uint64_t *same = map_add(&pool->tables, hash_bytes(bits, entries, size));
    const struct expr_node *old = &pool->nodes[same && *same < pool->count ? *same : NO_EXPR];
    /* A table that has been stored into is changed in place by the program, so is not shared. */
    if (same && old->op == EXPR_TABLE && old->bits == bits && old->b == count && !old->c &&
        !memcmp(expr_entries(pool, *same), entries, size))
        return *same;

    struct expr_node node = { EXPR_TABLE, bits, EXPR_VARIES, .a = pool->entries.count, .b = count };
    for (uint32_t i = 0; i < count; i++) {
        node.ones |= pool->nodes[entries[i]].ones & low_bits(bits);
        node.most = max_u64(node.most, pool->nodes[entries[i]].most & low_bits(bits));
    }
    pool->is_full |= pool->entries.count + count > pool->capacity;
    pool->has_failed |= !pool->is_full && (!same || !array_append(&pool->entries, entries, count));
    if (!same || pool->is_full || pool->has_failed)
        return OVERFLOW_NODE;
    return *same = append(pool, &node);
}

expr expr_load(struct expr_pool *pool, expr table, expr index, uint64_t value)
{
    const struct expr_node *from = &pool->nodes[table];
    if (from->op == EXPR_STORE && from->b == index)
        return from->c;
    struct expr_node node = { EXPR_LOAD, from->bits, .a = table, .b = index, .value = value };
    return intern(pool, &node);
}

expr expr_store(struct expr_pool *pool, expr table, expr index, expr entry)
{
    struct expr_node *into = &pool->nodes[table];
    if (into->op == EXPR_TABLE && !into->c) {
        /* Others may share the table, so the stores go into a copy, which `c` marks. */
        struct expr_node copy = *into;
        copy.c = table;
        table = append(pool, &copy);
    }
    return node_make(pool, EXPR_STORE, into->bits, table, index, expr_low(pool, entry, into->bits));
}
