/* The simplifier: that it keeps values, and that it finds the forms that people know. */
#include "tests/support/probe.h"
#include "views/execution/formula/expression.h"

enum { VARIABLES = 3, VALUES = 24, SEEDS = 6000, RUNS = 4 };

static struct expr_pool *pool;
static expr x, y, z;

static int open_pool(void **state)
{
    struct error error;
    (void)state;
    pool = expr_pool_open(1 << 16, &error);
    return !pool;
}

static int close_pool(void **state)
{
    (void)state;
    expr_pool_close(pool);
    return 0;
}

/* A value as the builders make it, beside what plain C makes of the same operations. */
struct pair {
    expr built;
    uint64_t plain;
};

static uint64_t random_number(uint64_t *seed)
{
    uint64_t bits = random_below(seed, 1U << 31) << 40 ^ random_below(seed, 1U << 31) << 20 ^
                    random_below(seed, 1U << 31);
    switch (random_below(seed, 7)) {
    case 0: return bits % 4;
    case 1: return low_bits(8U << bits % 4);
    case 2: return low_bits(bits % 33) << (bits >> 8) % 4 * 8;
    case 3: return -(bits % 4);
    case 4: return bits % 70;
    default: return bits;
    }
}

static uint64_t plain_result(enum expr_op op, unsigned bits, uint64_t a, uint64_t b)
{
    __int128_t signed_a = sign_extended(a, bits), signed_b = sign_extended(b, bits);
    switch (op) {
    case EXPR_ADD: return a + b;
    case EXPR_SUB: return a - b;
    case EXPR_MUL: return a * b;
    case EXPR_AND: return a & b;
    case EXPR_OR: return a | b;
    case EXPR_XOR: return a ^ b;
    case EXPR_EQUAL: return a == b;
    case EXPR_BELOW: return a < b;
    case EXPR_LESS: return signed_a < signed_b;
    case EXPR_SHL: return b < bits ? a << b : 0;
    case EXPR_SHR: return b < bits ? a >> b : 0;
    case EXPR_SAR: return (uint64_t)(signed_a >> min_u64(b, 64));
    case EXPR_ROL: return (uint64_t)(((__uint128_t)a << bits | a) >> (bits - b % bits));
    case EXPR_ROR: return (uint64_t)(((__uint128_t)a << bits | a) >> b % bits);
    case EXPR_UDIV: return b ? a / b : 0;
    case EXPR_UREM: return b ? a % b : a;
    case EXPR_SDIV: return b ? (uint64_t)(signed_a / signed_b) : 0;
    case EXPR_SREM: return b ? (uint64_t)(signed_a % signed_b) : a;
    case EXPR_UMUL_HIGH: return (uint64_t)((__uint128_t)a * b >> bits);
    default: return (uint64_t)(signed_a * signed_b >> bits);
    }
}

static struct pair random_operation(uint64_t *seed, const struct pair *values, unsigned count,
                                    unsigned bits, unsigned style)
{
    static const uint8_t favourites[][8] = {
        { EXPR_ADD, EXPR_SUB, EXPR_AND, EXPR_OR, EXPR_XOR, EXPR_ADD, EXPR_XOR, EXPR_MUL },
        { EXPR_SHL, EXPR_SHR, EXPR_AND, EXPR_OR, EXPR_OR, EXPR_ROL, EXPR_SHL, EXPR_SAR },
        { EXPR_EQUAL, EXPR_BELOW, EXPR_LESS, EXPR_AND, EXPR_OR, EXPR_XOR, EXPR_SUB, EXPR_SHL },
    };
    struct pair a = values[count - 1 - random_below(seed, min_u64(count, 4))];
    struct pair b = values[count - 1 - random_below(seed, min_u64(count, 7))],
                c = values[random_below(seed, count)];
    bits = random_below(seed, 8) ? bits : 8U << random_below(seed, 4);
    enum expr_op op = random_below(seed, 6) ? favourites[style][random_below(seed, 8)]
                                            : EXPR_ADD + random_below(seed, EXPR_LOAD - EXPR_ADD);
    uint64_t mask = low_bits(bits);
    bool shifts = op >= EXPR_SHL && op <= EXPR_ROR;
    if (random_below(seed, 8) < (shifts ? 7 : 3)) {
        b.plain =
            shifts ? random_below(seed, bits / 4) << random_below(seed, 3) : random_number(seed);
        b.built = expr_constant(pool, b.plain);
    }
    switch (random_below(seed, 24)) {
    case 0:
        return (struct pair){ expr_select(pool, a.built, b.built, c.built),
                              a.plain & 1 ? b.plain : c.plain };
    case 1:
        return (struct pair){ expr_extend(pool, a.built, bits / 2, bits),
                              sign_extended(a.plain, bits / 2) & mask };
    case 2:
        return (struct pair){ expr_unary(pool, EXPR_SWAP_BYTES, bits, a.built),
                              __builtin_bswap64(a.plain) >> (64 - bits) };
    case 3:
        return (struct pair){ expr_insert(pool, a.built, b.built, bits / 2, 8),
                              (a.plain & ~(0xffULL << bits / 2)) | (b.plain & 0xff) << bits / 2 };
    case 4: c = a, a = b, b = c; break;
    default: break;
    }
    return (struct pair){ expr_binary(pool, op, bits, a.built, b.built),
                          plain_result(op, bits, a.plain & mask, b.plain & mask) & mask };
}

static void test_values_are_kept(void **state)
{
    (void)state;
    const char *more = getenv("FORMULA_SEEDS");
    for (uint64_t run = 0; run < (more ? strtoull(more, NULL, 10) : SEEDS) * RUNS; run++) {
        uint64_t seed = run / RUNS * 7919, data = ~run;
        unsigned bits = 8U << random_below(&seed, 4), style = random_below(&seed, 3);
        struct pair values[VALUES];
        expr_pool_rewind(pool, 0);
        for (unsigned i = 0; i < VARIABLES; i++) {
            unsigned own_bits = random_below(&seed, 3) ? bits : 8;
            values[i].plain = random_number(&data) & low_bits(own_bits);
            values[i].built = expr_symbol(pool, own_bits, values[i].plain, i);
        }
        for (unsigned i = VARIABLES; i < VALUES; i++) {
            values[i] = random_operation(&seed, values, i, bits, style);
            const struct expr_node *node = expr_at(pool, values[i].built);
            if (node->value != values[i].plain || node->value > node->most ||
                (node->value & ~node->ones))
                fail_test("run %d, value %u: operation %d gives %#llx, not %#llx", (int)run, i,
                          node->op, (unsigned long long)node->value,
                          (unsigned long long)values[i].plain);
        }
    }
}

static bool write_name(void *context, expr e, struct text *out)
{
    (void)context;
    if (expr_at(pool, e)->op == EXPR_SYMBOL)
        text_char(out, (char)expr_at(pool, e)->a);
    return expr_at(pool, e)->op == EXPR_SYMBOL;
}

static void assert_reads(expr e, const char *expected)
{
    struct text text = { 0 };
    expression_write(&(struct expression_writer){ pool, &text, write_name, .assumed_bits = 32 }, e);
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

#define N(value) expr_constant(pool, value)
#define OP(op, a, b) expr_binary(pool, EXPR_##op, 32, a, b)
#define WIDE(op, a, b) expr_binary(pool, EXPR_##op, 64, a, b)
#define NOT(a) expr_not(pool, 32, a)

static void make_variables(void)
{
    expr_pool_rewind(pool, 0);
    x = expr_symbol(pool, 32, 0x12345678, 'x');
    y = expr_symbol(pool, 32, 0x9abcdef0, 'y');
    z = expr_symbol(pool, 32, 0x0badcafe, 'z');
}

#define ASSERT_READS(e, expected) (make_variables(), assert_reads(e, expected))

static void test_mixed_boolean_arithmetic(void **state)
{
    (void)state;
    ASSERT_READS(OP(ADD, OP(XOR, x, y), OP(MUL, OP(AND, x, y), N(2))), "x + y");
    ASSERT_READS(OP(SUB, OP(OR, x, y), OP(AND, x, y)), "x ^ y");
    ASSERT_READS(OP(SUB, OP(ADD, x, y), OP(OR, x, y)), "x & y");
    ASSERT_READS(OP(SUB, OP(AND, x, NOT(y)), OP(AND, NOT(x), y)), "x - y");
    ASSERT_READS(OP(OR, OP(AND, x, NOT(y)), OP(AND, NOT(x), y)), "x ^ y");
    ASSERT_READS(OP(SUB, OP(ADD, z, OP(OR, x, y)), OP(AND, x, y)), "z + (x ^ y)");
    ASSERT_READS(OP(SUB, OP(OR, x, N(0x5bd1e995)), OP(AND, x, N(0x5bd1e995))), "x ^ 0x5bd1e995");
    ASSERT_READS(OP(ADD, OP(XOR, x, N(0x1234)), OP(SHL, OP(AND, x, N(0x1234)), N(1))),
                 "x + 0x1234");
    ASSERT_READS(OP(ADD, NOT(x), N(1)), "-x");
    ASSERT_READS(OP(XOR, OP(XOR, x, N(0x1bad)), OP(XOR, y, N(0x1bad))), "x ^ y");
    ASSERT_READS(OP(SUB, OP(SUB, OP(ADD, x, N(0x7766)), y), N(0x7766)), "x - y");
    ASSERT_READS(OP(SUB, OP(SUB, x, NOT(y)), N(1)), "x + y");
    ASSERT_READS(NOT(OP(AND, NOT(x), NOT(y))), "x | y");
    ASSERT_READS(OP(ADD, OP(SHL, x, N(5)), x), "x * 0x21");
    ASSERT_READS(OP(XOR, z, OP(AND, x, OP(XOR, y, z))), "ch(x, y, z)");
    ASSERT_READS(OP(OR, OP(AND, x, y), OP(AND, z, OP(OR, x, y))), "maj(z, y, x)");
    ASSERT_READS(OP(MUL, OP(SUB, OP(ADD, OP(MUL, x, N(125)), N(77)), N(77)), N(0x26e978d5)), "x");
    ASSERT_READS(OP(ADD, OP(MUL, OP(AND, x, y), OP(OR, x, y)),
                    OP(MUL, OP(AND, x, NOT(y)), OP(AND, NOT(x), y))),
                 "x * y");
}

static void test_opaque_predicates(void **state)
{
    (void)state;
    ASSERT_READS(OP(AND, OP(MUL, x, OP(ADD, x, N(1))), N(1)), "0");
    ASSERT_READS(OP(EQUAL, OP(SUB, OP(MUL, OP(MUL, y, y), N(7)), N(1)), OP(MUL, x, x)), "0");
    ASSERT_READS(OP(AND, OP(MUL, x, OP(ADD, x, N(2))), N(1)), "(x * (x + 2)) & 1");
}

static expr moved_byte(expr e, unsigned from, unsigned to)
{
    return OP(SHL, OP(AND, OP(SHR, e, N(8 * from)), N(0xff)), N(8 * to));
}

static void test_shuffled_bytes(void **state)
{
    (void)state;
    ASSERT_READS(OP(OR, OP(SHL, x, N(13)), OP(SHR, x, N(19))), "rol32(x, 13)");
    ASSERT_READS(OP(ADD, OP(SHR, x, N(7)), OP(MUL, x, N(1 << 25))), "ror32(x, 7)");
    ASSERT_READS(OP(OR, OP(OR, moved_byte(x, 0, 3), moved_byte(x, 2, 1)),
                    OP(OR, moved_byte(x, 1, 2), moved_byte(x, 3, 0))),
                 "bswap32(x)");
    ASSERT_READS(OP(OR, OP(OR, moved_byte(x, 0, 0), moved_byte(x, 2, 2)),
                    OP(OR, moved_byte(x, 1, 1), moved_byte(x, 3, 3))),
                 "x");
    ASSERT_READS(
        OP(OR, OP(AND, OP(ROL, x, N(8)), N(0x00ff00ff)), OP(AND, OP(ROR, x, N(8)), N(0xff00ff00))),
        "bswap32(x)");
}

static void test_divisions(void **state)
{
    (void)state;
#define HIGH(factor, shift) WIDE(SHR, WIDE(MUL, x, N(factor)), N(shift))
    ASSERT_READS(HIGH(0xcccccccd, 35), "x // 10");
    ASSERT_READS(OP(SUB, x, OP(MUL, HIGH(0xcccccccd, 35), N(10))), "x % 10");
    ASSERT_READS(OP(SHR,
                    OP(ADD, OP(SHR, OP(SUB, x, HIGH(0x24924925, 32)), N(1)), HIGH(0x24924925, 32)),
                    N(2)),
                 "x // 7");
    /* This is a seventh of small numbers only. */
    ASSERT_READS(HIGH(0x24924925, 32), "(x * 0x24924925) >> 32");
    ASSERT_READS(OP(SUB, WIDE(SAR, WIDE(MUL, expr_extend(pool, x, 32, 64), N(0x66666667)), N(34)),
                    OP(SAR, x, N(31))),
                 "div(s32(x), 0xa)");
    ASSERT_READS(OP(BELOW, OP(ADD, OP(MUL, x, N(0x5f02a3a1)), N(0xc893cb37)), N(0x2a3a0fd)),
                 "x % 97 == 41");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_are_kept),   cmocka_unit_test(test_mixed_boolean_arithmetic),
        cmocka_unit_test(test_opaque_predicates), cmocka_unit_test(test_shuffled_bytes),
        cmocka_unit_test(test_divisions),
    };
    return cmocka_run_group_tests(tests, open_pool, close_pool);
}
