#include "decoder/analysis/formula/lift/lanes.h"

struct vector vector_repeat(const byte_ref *from, unsigned lane_size)
{
    struct vector made;
    for (unsigned i = 0; i < VECTOR_BYTES; i++)
        made.bytes[i] = from[i % lane_size];
    return made;
}

struct vector vector_of_zeros(void)
{
    return vector_repeat(&(byte_ref){ CONSTANT_BYTE }, 1);
}

struct vector vector_of_number(struct executor *x, uint64_t number, unsigned lane_size)
{
    byte_ref bytes[8];
    sym_split(x, sym_number(x, number), 8, bytes);
    return vector_repeat(bytes, min_u64(lane_size, 8));
}

static expr mask_if(struct executor *x, unsigned bits, expr condition, bool holds)
{
    return sym_select(x, condition, sym_number(x, holds ? low_bits(bits) : 0),
                      sym_number(x, holds ? 0 : low_bits(bits)));
}

expr lane_saturate(struct executor *x, expr value, unsigned from, unsigned to, bool from_signed,
                   bool to_signed)
{
    unsigned bits = 8 * from;
    uint64_t most = low_bits(8 * to - to_signed);
    expr high = sym_number(x, most), low = sym_number(x, to_signed ? ~most & low_bits(bits) : 0);
    enum expr_op less = from_signed ? EXPR_LESS : EXPR_BELOW;
    expr cut = sym_select(x, sym_op(x, less, bits, high, value), high, value);
    return from_signed ? sym_select(x, sym_op(x, less, bits, value, low), low, cut) : cut;
}

/* The operations that need more bits than their lanes have. */
static expr compute_widely(struct executor *x, unsigned op, bool is_signed, unsigned size, expr a,
                           expr b)
{
    unsigned bits = 8 * size;
    a = sym_widen(x, a, bits, 64, is_signed);
    b = sym_widen(x, b, bits, 64, is_signed);
    if (op == LANE_MUL_HIGH)
        return sym_bits(x, sym_op(x, EXPR_MUL, 64, a, b), bits, bits);
    expr sum = sym_op(x, op == LANE_SATURATING_SUB ? EXPR_SUB : EXPR_ADD, 64, a, b);
    if (op == LANE_AVERAGE)
        return sym_bits(x, sym_with(x, EXPR_ADD, 64, sum, 1), 1, bits);
    return lane_saturate(x, sum, 8, size, true, is_signed);
}

static expr shift_by_signed(struct executor *x, bool is_signed, unsigned bits, expr a, expr b)
{
    expr right = sym_op(x, EXPR_SUB, 8, sym_number(x, 0), b);
    right = sym_op(x, is_signed ? EXPR_SAR : EXPR_SHR, bits, a, right);
    expr left = sym_op(x, EXPR_SHL, bits, a, sym_bits(x, b, 0, 8));
    return sym_select(x, sym_bits(x, b, 7, 1), right, left);
}

expr lane_compute(struct executor *x, unsigned op, unsigned size, expr a, expr b)
{
    static const uint8_t plain[] = { EXPR_ADD, EXPR_SUB, EXPR_MUL, EXPR_AND, EXPR_OR, EXPR_XOR };
    bool is_signed = op & LANE_SIGNED;
    enum expr_op less = is_signed ? EXPR_LESS : EXPR_BELOW;
    unsigned bits = 8 * size;
    op &= ~LANE_SIGNED;
    if (op < COUNT_OF(plain))
        return sym_op(x, plain[op], bits, a, b);
    switch (op) {
    case LANE_AND_NOT: return sym_op(x, EXPR_AND, bits, a, sym_not(x, bits, b));
    case LANE_OR_NOT: return sym_op(x, EXPR_OR, bits, a, sym_not(x, bits, b));
    case LANE_NOT_AND: return sym_op(x, EXPR_AND, bits, sym_not(x, bits, a), b);
    case LANE_EQUAL: return mask_if(x, bits, sym_op(x, EXPR_EQUAL, bits, a, b), true);
    case LANE_GREATER:
    case LANE_NOT_GREATER: return mask_if(x, bits, sym_op(x, less, bits, b, a), op == LANE_GREATER);
    case LANE_LESS:
    case LANE_NOT_LESS: return mask_if(x, bits, sym_op(x, less, bits, a, b), op == LANE_LESS);
    case LANE_TEST:
        return mask_if(x, bits, sym_with(x, EXPR_EQUAL, bits, sym_op(x, EXPR_AND, bits, a, b), 0),
                       false);
    case LANE_MIN: return sym_select(x, sym_op(x, less, bits, a, b), a, b);
    case LANE_MAX: return sym_select(x, sym_op(x, less, bits, a, b), b, a);
    case LANE_DISTANCE: {
        expr is_less = sym_op(x, less, bits, a, b), up = sym_op(x, EXPR_SUB, bits, b, a);
        return sym_select(x, is_less, up, sym_op(x, EXPR_SUB, bits, a, b));
    }
    case LANE_SHL: return sym_op(x, EXPR_SHL, bits, a, b);
    case LANE_SHR: return sym_op(x, is_signed ? EXPR_SAR : EXPR_SHR, bits, a, b);
    case LANE_SHIFT_BY_SIGNED: return shift_by_signed(x, is_signed, bits, a, b);
    case LANE_NEGATE: return sym_op(x, EXPR_SUB, bits, sym_number(x, 0), a);
    case LANE_NOT: return sym_not(x, bits, a);
    case LANE_ABSOLUTE:
        return lane_compute(x, LANE_DISTANCE | LANE_SIGNED, size, a, sym_number(x, 0));
    case LANE_COUNT_ONES: return expr_unary(sym_pool(x), EXPR_COUNT_ONES, bits, a);
    default: return compute_widely(x, op, is_signed, size, a, b);
    }
}

/* Whether the bytes are the low ones of one expression. */
static bool is_one_value(const byte_ref *bytes, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        if (bytes[i] != bytes[0] + i)
            return false;
    return bytes[0] && !(bytes[0] & (CONSTANT_BYTE | 7));
}

static unsigned natural_size(const struct vector *a, const struct vector *b, unsigned at,
                             unsigned end)
{
    unsigned size = 8;
    while (size > 1 && (at % size || at + size > end ||
                        !(is_one_value(a->bytes + at, size) || is_one_value(b->bytes + at, size))))
        size /= 2;
    return size;
}

struct vector lanes_compute(struct executor *x, unsigned op, unsigned lane_size, unsigned size,
                            const struct vector *a, const struct vector *b)
{
    struct vector made = vector_of_zeros();
    bool is_bitwise = (op >= LANE_AND && op <= LANE_NOT_AND) || op == LANE_NOT;
    for (unsigned at = 0; at < size; at += lane_size) {
        if (is_bitwise)
            lane_size = natural_size(a, b, at, size);
        expr left = lane_get(x, a, lane_size, at / lane_size);
        expr right = a == b ? left : lane_get(x, b, lane_size, at / lane_size);
        lane_set(x, &made, lane_size, at / lane_size, lane_compute(x, op, lane_size, left, right));
    }
    return made;
}

struct vector lanes_blend(struct executor *x, unsigned size, const struct vector *mask,
                          const struct vector *a, const struct vector *b)
{
    struct vector made = vector_of_zeros();
    for (unsigned at = 0, lane_size; at < size; at += lane_size) {
        lane_size = natural_size(mask, a, at, size);
        unsigned index = at / lane_size;
        expr chooser = lane_get(x, mask, lane_size, index);
        expr ones = lane_compute(x, LANE_AND, lane_size, lane_get(x, a, lane_size, index), chooser);
        expr rest =
            lane_compute(x, LANE_AND_NOT, lane_size, lane_get(x, b, lane_size, index), chooser);
        lane_set(x, &made, lane_size, index, lane_compute(x, LANE_OR, lane_size, ones, rest));
    }
    return made;
}

struct vector lanes_shift_into(struct executor *x, unsigned lane_size, unsigned size,
                               struct vector old, const struct vector *from, uint64_t count,
                               bool is_left)
{
    count = min_u64(count, 8 * lane_size);
    for (unsigned i = 0; i < size / lane_size; i++) {
        expr part = sym_bits(x, lane_get(x, from, lane_size, i), is_left ? 0 : count, 64);
        lane_set(x, &old, lane_size, i,
                 expr_insert(sym_pool(x), lane_get(x, &old, lane_size, i), part,
                             is_left ? count : 0, 8 * lane_size - count));
    }
    return old;
}

byte_ref lane_look_up(struct executor *x, const byte_ref *table, unsigned count, expr index,
                      byte_ref otherwise)
{
    const struct expr_node *node = expr_at(sym_pool(x), index);
    if (node->op == EXPR_CONSTANT)
        return node->value < count ? table[node->value] : otherwise;
    expr is_within = sym_with(x, EXPR_BELOW, 8, index, count);
    expr entry = sym_look_up(x, table, count, sym_with(x, EXPR_UREM, 8, index, count));
    sym_split(x, sym_select(x, is_within, entry, sym_join(x, &otherwise, 1)), 1, &otherwise);
    return otherwise;
}

void lanes_transfer(struct executor *x, expr address, struct vector *vectors, unsigned count,
                    unsigned size, unsigned lane_size, bool interleaves, bool stores)
{
    unsigned part = interleaves ? lane_size : size;
    for (unsigned at = 0, piece = 0; at < count * size; at += part, piece++) {
        byte_ref *bytes = &vectors[piece % count].bytes[piece / count * part];
        if (stores)
            sym_store_bytes(x, address, at, part, bytes);
        else
            sym_load_bytes(x, address, at, part, bytes);
    }
}
