/*
 * Expressions over unsigned numbers of up to 64 bits. Equal expressions are one node, each is
 * simplified as it is built, and each carries the value that it had in the trace. A node's
 * operands always have lower ids than the node. A pool belongs to one thread.
 *
 *     expr r5 = expr_symbol(pool, 32, recorded, name);
 *     expr sum = expr_binary(pool, EXPR_ADD, 32, r5, expr_constant(pool, 1));
 *
 * No builder reports failure. When the pool is full or memory runs out, `is_full` or `has_failed`
 * is set and the results mean nothing, so the owner checks those before it uses any.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"
#include "decoder/base/error.h"
#include "decoder/base/map.h"

typedef uint32_t expr;

enum { NO_EXPR = 0, EXPR_MAX_NODES = 1 << 28 };

/* An operation works on operands of `bits` bits, and its result is cut to as many. */
enum expr_op {
    EXPR_CONSTANT,
    EXPR_SYMBOL,  /* `a` is its maker's name for it */
    EXPR_FROZEN,  /* depends on symbols in a way that is not known; `a` is its maker's */
    EXPR_UNKNOWN, /* depends on no symbol, but the trace does not have its value */
    EXPR_TABLE,   /* `b` entries of `bits` bits: see expr_entries() */

    EXPR_FIELD,  /* `a` shifted left by `shift`, or right if that is negative, and masked by `ones`
                  */
    EXPR_EXTEND, /* the low `shift` bits of `a`, sign-extended */
    EXPR_SWAP_BYTES,
    EXPR_REVERSE_BITS,
    EXPR_LEADING_ZEROS,
    EXPR_TRAILING_ZEROS,
    EXPR_COUNT_ONES,

    EXPR_ADD,
    EXPR_MUL,
    EXPR_AND,
    EXPR_OR,
    EXPR_XOR,
    EXPR_EQUAL, /* the operations from EXPR_ADD to this one commute, and have a constant second */
    EXPR_BELOW, /* unsigned; comparisons give 0 or 1 */
    EXPR_LESS,  /* signed */
    EXPR_SUB,
    EXPR_SHL, /* a count of `bits` or more shifts everything out */
    EXPR_SHR,
    EXPR_SAR,
    EXPR_ROL,
    EXPR_ROR,
    EXPR_UDIV, /* a division by 0 gives 0, and leaves all as the remainder */
    EXPR_UREM,
    EXPR_SDIV,
    EXPR_SREM,
    EXPR_UMUL_HIGH,
    EXPR_SMUL_HIGH,
    EXPR_LOAD, /* entry `b` of `a`, which is a table or a store */

    EXPR_SELECT,   /* `b` if `a` is 1, and `c` if it is 0 */
    EXPR_CHOOSE,   /* the same for each bit */
    EXPR_MAJORITY, /* of each bit */
    EXPR_STORE,    /* `a`, which is a table or a store, with `c` as entry `b` */
};

enum expr_flag {
    EXPR_VARIES = 1 << 0,      /* it depends on a symbol or a frozen value */
    EXPR_UNRECORDED = 1 << 1,  /* `value` means nothing */
    EXPR_ONLY_TESTS = 1 << 2,  /* it depends on symbols only through comparisons */
    EXPR_NEVER_WRAPS = 1 << 3, /* a sum or product that always fits in `bits` */
    EXPR_DISJOINT = 1 << 4,    /* an add, or or xor whose operands have no bit in common */
    EXPR_PINNED = 1 << 5,      /* a condition has fixed it at `value` */
    EXPR_IS_USED = 1 << 6,     /* as an operand */
    EXPR_IS_REUSED = 1 << 7,
};

struct expr_node {
    uint8_t op, bits, flags;
    int8_t shift;
    expr a, b, c;
    uint64_t value;
    uint64_t ones; /* the bits that can be 1 */
    uint64_t most; /* the greatest value that it can have */
    /* The pool's `step` and `site` when it was made. */
    uint32_t step, site;
};

struct expr_pool {
    struct expr_node *nodes; /* they never move */
    uint32_t count, capacity;
    uint32_t step, site;
    uint32_t last_varying; /* the newest node with EXPR_VARIES */
    bool is_full, has_failed;

    bool is_rewriting;
    unsigned narrowing; /* how many operations are being narrowed, one inside the other */
    uint32_t *buckets, bucket_mask;
    ARRAY(expr) entries;
    struct map tables; /* by a hash of their entries */
};

/* Memory is touched only as nodes are made, so `capacity` may be generous. */
struct expr_pool *expr_pool_open(uint32_t capacity, struct error *error);
void expr_pool_close(struct expr_pool *pool);

/* Forgets the nodes made since the pool had `count` of them. */
void expr_pool_rewind(struct expr_pool *pool, uint32_t count);

static inline const struct expr_node *expr_at(const struct expr_pool *pool, expr e)
{
    return &pool->nodes[e];
}

static inline bool expr_is_constant(const struct expr_pool *pool, expr e)
{
    return pool->nodes[e].op == EXPR_CONSTANT;
}

static inline bool expr_varies(const struct expr_pool *pool, expr e)
{
    return pool->nodes[e].flags & EXPR_VARIES;
}

/* How many of `a`, `b` and `c` are operands. */
static inline unsigned expr_arity(enum expr_op op)
{
    return (op >= EXPR_FIELD) + (op >= EXPR_ADD) + (op >= EXPR_SELECT);
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static inline unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* `bits` is 1 to 64. */
static inline int64_t sign_extended(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (-bits & 63)) >> (-bits & 63);
}

/* Left, or right for a negative `shift`. */
static inline uint64_t shifted_by(uint64_t value, int shift)
{
    return shift >= 64 || shift <= -64 ? 0 : shift >= 0 ? value << shift : value >> -shift;
}

expr expr_constant(struct expr_pool *pool, uint64_t value);

/* Each of these three makes a new node, which equals no other. */
expr expr_symbol(struct expr_pool *pool, unsigned bits, uint64_t value, uint32_t name);
expr expr_frozen(struct expr_pool *pool, unsigned bits, uint64_t value, uint32_t name);
expr expr_unknown(struct expr_pool *pool, unsigned bits);

/* The operations from EXPR_SWAP_BYTES to EXPR_COUNT_ONES. Wider operands are cut to `bits`. */
expr expr_unary(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a);
/* The operations from EXPR_ADD to EXPR_SMUL_HIGH, likewise. */
expr expr_binary(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a, expr b);
expr expr_select(struct expr_pool *pool, expr condition, expr if_true, expr if_false);

/* `a`, shifted as by shifted_by(), and masked. */
expr expr_field(struct expr_pool *pool, expr a, int shift, uint64_t mask);
expr expr_extend(struct expr_pool *pool, expr a, unsigned from_bits, unsigned to_bits);

static inline expr expr_low(struct expr_pool *pool, expr a, unsigned bits)
{
    return pool->nodes[a].ones & ~low_bits(bits) ? expr_field(pool, a, 0, low_bits(bits)) : a;
}

static inline expr expr_extract(struct expr_pool *pool, expr a, unsigned lowest, unsigned bits)
{
    return expr_field(pool, a, -(int)lowest, low_bits(bits));
}

/* expr_binary() with a constant second operand. */
static inline expr expr_with(struct expr_pool *pool, enum expr_op op, unsigned bits, expr a,
                             uint64_t b)
{
    return expr_binary(pool, op, bits, a, expr_constant(pool, b & low_bits(bits)));
}

static inline expr expr_not(struct expr_pool *pool, unsigned bits, expr a)
{
    return expr_with(pool, EXPR_XOR, bits, a, UINT64_MAX);
}

/* `into`, with the low `bits` of `part` in place of those from `lowest` up. */
expr expr_insert(struct expr_pool *pool, expr into, expr part, unsigned lowest, unsigned bits);

/* An entry may be NO_EXPR, if it is not known. */
expr expr_table(struct expr_pool *pool, unsigned bits, const expr *entries, uint32_t count);
/* `value` is what the trace says that the entry held. */
expr expr_load(struct expr_pool *pool, expr table, expr index, uint64_t value);
expr expr_store(struct expr_pool *pool, expr table, expr index, expr entry);

static inline const expr *expr_entries(const struct expr_pool *pool, expr table)
{
    return pool->entries.items + pool->nodes[table].a;
}

/* `e`, less what conditions have pinned at its top. */
expr expr_settled(struct expr_pool *pool, expr e);

/* An expression that is one of two constants. */
struct two_values {
    expr condition;
    uint64_t if_true, if_false;
};

bool expr_two_values(struct expr_pool *pool, expr e, struct two_values *values);

/* Some bits of `source`, moved as by EXPR_FIELD. */
struct field {
    expr source;
    int shift;
    uint64_t mask;
};

enum { MAX_FIELDS = 64 };

/* An expression as the union of a constant and of fields, none of which share a bit. */
struct fields {
    uint64_t constant;
    unsigned count;
    struct field items[MAX_FIELDS];
};

void expr_fields(const struct expr_pool *pool, expr e, struct fields *fields);
