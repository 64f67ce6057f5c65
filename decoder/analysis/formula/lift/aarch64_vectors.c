/* AArch64's vector moves, logic and integer arithmetic. */
#include "decoder/analysis/formula/lift/aarch64.h"

enum { FULL = 16, OP_MASK = 0xff, ACCUMULATES = 1 << 8, DEDUCTS = 1 << 9 };

static struct vector whole_register(struct executor *x, unsigned slot)
{
    struct vector value = vector_of_zeros();
    sym_vector(x, slot, 0, FULL, value.bytes);
    return value;
}

/* A single lane, a general register or a number is repeated in every lane. */
static struct vector read_vector(struct executor *x, const struct term *term, unsigned lane_size)
{
    struct vector value = vector_of_zeros();
    if (term->kind != TERM_VECTOR) {
        lane_set(x, &value, 8, 0, aarch64_read(x, term, 64));
        return vector_repeat(value.bytes, min_u64(max_u64(lane_size, 1), 8));
    }
    if (term->lane == NO_LANE) {
        sym_vector(x, term->slot, 0, term->size, value.bytes);
        return value;
    }
    sym_vector(x, term->slot, term->lane * term->lane_size, term->lane_size, value.bytes);
    return vector_repeat(value.bytes, term->lane_size);
}

static bool write_vector(struct executor *x, const struct term *term, struct vector value)
{
    if (term->kind != TERM_VECTOR) {
        aarch64_write(x, term, lane_get(x, &value, term->size == 4 ? 4 : 8, 0));
    } else if (term->lane != NO_LANE) {
        sym_set_vector(x, term->slot, term->lane * term->lane_size, term->lane_size, value.bytes);
    } else {
        for (unsigned i = term->size; i < FULL; i++)
            value.bytes[i] = CONSTANT_BYTE;
        sym_set_vector(x, term->slot, 0, FULL, value.bytes);
    }
    return true;
}

static bool is_upper(const struct lifted *in)
{
    return in->mnemonic[strlen(in->mnemonic) - 1] == '2';
}

static bool lift_move(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *from = &in->terms[1];
    if (from->kind == TERM_OTHER)
        return false;
    struct vector value = read_vector(x, from, to->lane_size);
    if (to->kind != TERM_VECTOR && is_lane_size(from->lane_size))
        lane_set(x, &value, 8, 0,
                 sym_widen(x, lane_get(x, &value, from->lane_size, 0), 8 * from->lane_size,
                           8 * to->size, in->mnemonic[0] == 's'));
    if (in->variant)
        value = lanes_compute(x, LANE_NOT, 1, to->size, &value, &value);
    return write_vector(x, to, value);
}

/* Adds the value to the destination, or takes it off, if the variant says so. */
static bool finish(struct executor *x, const struct lifted *in, struct vector value)
{
    const struct term *to = &in->terms[0];
    if (in->variant & (ACCUMULATES | DEDUCTS)) {
        struct vector old = read_vector(x, to, 0);
        value = lanes_compute(x, in->variant & DEDUCTS ? LANE_SUB : LANE_ADD, to->lane_size,
                              to->size, &old, &value);
    }
    return write_vector(x, to, value);
}

static bool lift_lanes(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *second = &in->terms[in->count - 1];
    const struct term *first = in->count > 2 || second->kind == TERM_VECTOR ? &in->terms[1] : to;
    unsigned op = in->variant & OP_MASK, plain = op & ~LANE_SIGNED;
    if (!is_lane_size(to->lane_size) || second->kind == TERM_OTHER ||
        (to->lane_size == 8 && plain >= LANE_SATURATING_ADD && plain <= LANE_AVERAGE))
        return false;
    struct vector a = read_vector(x, first, to->lane_size),
                  b = read_vector(x, second, to->lane_size);
    bool is_same = first->slot == second->slot && second->lane == NO_LANE;
    return finish(x, in, lanes_compute(x, op, to->lane_size, to->size, &a, is_same ? &a : &b));
}

/* The term's lanes at twice their size, if they are smaller than the destination's. */
static struct vector read_widened(struct executor *x, const struct lifted *in,
                                  const struct term *term)
{
    unsigned size = in->terms[0].lane_size, count = FULL / size;
    struct vector value = read_vector(x, term, size), made = value;
    for (unsigned i = 0; term->kind == TERM_VECTOR && term->lane_size < size && i < count; i++) {
        expr lane = lane_get(x, &value, size / 2, i + is_upper(in) * count);
        lane_set(x, &made, size, i, sym_widen(x, lane, 4 * size, 8 * size, in->mnemonic[0] == 's'));
    }
    return made;
}

static bool lift_long(struct executor *x, const struct lifted *in)
{
    unsigned size = in->terms[0].lane_size;
    if (!is_lane_size(size) || size == 1)
        return false;
    struct vector a = read_widened(x, in, &in->terms[1]), b = read_widened(x, in, &in->terms[2]);
    return finish(x, in, lanes_compute(x, in->variant & OP_MASK, size, FULL, &a, &b));
}

/* xtn, shrn, addhn and subhn. */
static bool lift_narrow(struct executor *x, const struct lifted *in)
{
    unsigned size = in->terms[1].lane_size, count = FULL / max_u64(size, 1);
    if (!is_lane_size(size) || size == 1)
        return false;
    struct vector a = read_vector(x, &in->terms[1], size), b = read_vector(x, &in->terms[2], size);
    struct vector made = is_upper(in) ? whole_register(x, in->terms[0].slot) : vector_of_zeros();
    unsigned op = in->variant & OP_MASK;
    for (unsigned i = 0; i < count; i++) {
        expr lane = lane_get(x, &a, size, i);
        lane = lane_compute(x, op, size, lane, lane_get(x, &b, size, i));
        lane_set(x, &made, size / 2, i + is_upper(in) * count,
                 sym_bits(x, lane, op == LANE_SHR ? 0 : 4 * size, 4 * size));
    }
    return write_vector(x, &in->terms[0], made);
}

/* sli and sri. */
static bool lift_shift_and_insert(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0];
    if (!is_lane_size(to->lane_size))
        return false;
    struct vector old = read_vector(x, to, 0), from = read_vector(x, &in->terms[1], 0);
    return write_vector(
        x, to,
        lanes_shift_into(x, to->lane_size, to->size, old, &from, in->terms[2].number, in->variant));
}

/* The two sources one after the other. */
static struct vector read_both(struct executor *x, const struct lifted *in)
{
    struct vector both = read_vector(x, &in->terms[1], 0);
    if (in->terms[2].kind == TERM_VECTOR)
        sym_vector(x, in->terms[2].slot, 0, in->terms[1].size, both.bytes + in->terms[1].size);
    return both;
}

/* Each lane of the result comes of several that lie side by side: two, or all. */
static bool lift_reduce(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *from = &in->terms[1];
    if (!is_lane_size(to->lane_size) || !is_lane_size(from->lane_size))
        return false;
    struct vector both = read_both(x, in), made = vector_of_zeros();
    unsigned count = to->size / to->lane_size;
    unsigned group = (in->count - 1) * from->size / from->lane_size / count;
    for (unsigned i = 0; i < count; i++) {
        expr total = NO_EXPR;
        for (unsigned j = 0; j < group; j++) {
            expr lane = sym_widen(x, lane_get(x, &both, from->lane_size, i * group + j),
                                  8 * from->lane_size, 8 * to->lane_size, in->mnemonic[0] == 's');
            total = j ? lane_compute(x, in->variant & OP_MASK, to->lane_size, total, lane) : lane;
        }
        lane_set(x, &made, to->lane_size, i, total);
    }
    return finish(x, in, made);
}

static bool lift_permute(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0];
    if (!is_lane_size(to->lane_size))
        return false;
    struct vector both = read_both(x, in), made = vector_of_zeros();
    unsigned count = to->size / to->lane_size, part = is_upper(in);
    for (unsigned i = 0; i < count; i++) {
        unsigned from = in->variant              ? i ^ (max_u64(in->variant / to->lane_size, 1) - 1)
                        : in->mnemonic[0] == 'e' ? i + in->terms[3].number % FULL
                                                 : lane_permuted(in->mnemonic[0], i, count, part);
        lane_copy(&made, i, &both, from, to->lane_size);
    }
    return write_vector(x, to, made);
}

static bool lift_table(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *list = &in->terms[1];
    byte_ref table[4 * FULL];
    if (list->kind != TERM_VECTOR || list->count > 4)
        return false;
    for (unsigned i = 0; i < list->count; i++)
        sym_vector(x, VECTOR_SLOT + list->listed[i] / 2, 0, FULL, table + i * FULL);
    struct vector indexes = read_vector(x, &in->terms[2], 1);
    struct vector made = in->variant ? read_vector(x, to, 1) : vector_of_zeros();
    for (unsigned i = 0; i < to->size; i++)
        made.bytes[i] =
            lane_look_up(x, table, list->count * FULL, lane_get(x, &indexes, 1, i), made.bytes[i]);
    return write_vector(x, to, made);
}

/* The variant's digits say which terms are the mask, what its ones take and what its zeros take. */
static bool lift_blend(struct executor *x, const struct lifted *in)
{
    struct vector mask = read_vector(x, &in->terms[in->variant >> 8], 1);
    struct vector ones = read_vector(x, &in->terms[in->variant >> 4 & 15], 1);
    struct vector zeros = read_vector(x, &in->terms[in->variant & 15], 1);
    return write_vector(x, &in->terms[0], lanes_blend(x, in->terms[0].size, &mask, &ones, &zeros));
}

/* ldr, str, ldp and stp. The variant is the number of registers. */
static bool lift_transfer(struct executor *x, const struct lifted *in)
{
    const struct term *memory = &in->terms[in->variant];
    bool stores = in->mnemonic[0] == 's';
    struct vector values[2] = { vector_of_zeros(), vector_of_zeros() };
    for (int i = 0; stores && i < in->variant; i++)
        values[i] = read_vector(x, &in->terms[i], 0);
    lanes_transfer(x, aarch64_address(x, memory), values, in->variant, in->terms[0].size, 0, false,
                   stores);
    for (int i = 0; !stores && i < in->variant; i++)
        write_vector(x, &in->terms[i], values[i]);
    aarch64_write_back(x, memory);
    return true;
}

/* ld1 to st4, of whole registers or of one lane, and ld1r to ld4r. */
static bool lift_structures(struct executor *x, const struct lifted *in)
{
    struct term each = in->terms[0];
    bool stores = in->mnemonic[0] == 's', repeats = in->mnemonic[3] == 'r';
    struct vector values[4];
    if (each.kind != TERM_VECTOR || each.count > 4)
        return false;
    for (unsigned i = 0; i < each.count; i++) {
        each.slot = VECTOR_SLOT + each.listed[i] / 2;
        values[i] = stores ? read_vector(x, &each, 0) : vector_of_zeros();
    }
    lanes_transfer(x, aarch64_address(x, &in->terms[1]), values, each.count,
                   repeats ? each.lane_size : each.size, each.lane_size, in->mnemonic[2] != '1',
                   stores);
    for (unsigned i = 0; !stores && i < each.count; i++) {
        each.slot = VECTOR_SLOT + each.listed[i] / 2;
        write_vector(x, &each,
                     repeats ? vector_repeat(values[i].bytes, each.lane_size) : values[i]);
    }
    aarch64_write_back(x, &in->terms[1]);
    return true;
}

static bool lift_aes(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1], 1);
    if (in->mnemonic[4])
        return write_vector(x, &in->terms[0], aes_mix_columns(x, &value, in->variant));
    struct vector state = read_vector(x, &in->terms[0], 1);
    state = lanes_compute(x, LANE_XOR, 1, FULL, &state, &value);
    return write_vector(x, &in->terms[0], aes_substitute_and_shift(x, &state, in->variant));
}

const struct lift_rule aarch64_vector_rules[] = {
    { "mov fmov umov smov ins dup movi", lift_move, 0 },
    { "mvn not mvni", lift_move, 1 },
    { "ldr ldur str stur", lift_transfer, 1 },
    { "ldp ldnp stp stnp", lift_transfer, 2 },
    { "ld1 ld2 ld3 ld4 ld?r st1 st2 st3 st4", lift_structures, 0 },
    { "add", lift_lanes, LANE_ADD },
    { "sub", lift_lanes, LANE_SUB },
    { "mul", lift_lanes, LANE_MUL },
    { "mla", lift_lanes, LANE_MUL | ACCUMULATES },
    { "mls", lift_lanes, LANE_MUL | DEDUCTS },
    { "and", lift_lanes, LANE_AND },
    { "orr", lift_lanes, LANE_OR },
    { "eor", lift_lanes, LANE_XOR },
    { "bic", lift_lanes, LANE_AND_NOT },
    { "orn", lift_lanes, LANE_OR_NOT },
    { "cmeq", lift_lanes, LANE_EQUAL },
    { "cmhi", lift_lanes, LANE_GREATER },
    { "cmhs", lift_lanes, LANE_NOT_LESS },
    { "cmgt", lift_lanes, LANE_GREATER | LANE_SIGNED },
    { "cmge", lift_lanes, LANE_NOT_LESS | LANE_SIGNED },
    { "cmlt", lift_lanes, LANE_LESS | LANE_SIGNED },
    { "cmle", lift_lanes, LANE_NOT_GREATER | LANE_SIGNED },
    { "cmtst", lift_lanes, LANE_TEST },
    { "umin", lift_lanes, LANE_MIN },
    { "umax", lift_lanes, LANE_MAX },
    { "smin", lift_lanes, LANE_MIN | LANE_SIGNED },
    { "smax", lift_lanes, LANE_MAX | LANE_SIGNED },
    { "uqadd", lift_lanes, LANE_SATURATING_ADD },
    { "uqsub", lift_lanes, LANE_SATURATING_SUB },
    { "sqadd", lift_lanes, LANE_SATURATING_ADD | LANE_SIGNED },
    { "sqsub", lift_lanes, LANE_SATURATING_SUB | LANE_SIGNED },
    { "urhadd", lift_lanes, LANE_AVERAGE },
    { "uabd", lift_lanes, LANE_DISTANCE },
    { "sabd", lift_lanes, LANE_DISTANCE | LANE_SIGNED },
    { "shl", lift_lanes, LANE_SHL },
    { "ushr", lift_lanes, LANE_SHR },
    { "sshr", lift_lanes, LANE_SHR | LANE_SIGNED },
    { "usra", lift_lanes, LANE_SHR | ACCUMULATES },
    { "ssra", lift_lanes, LANE_SHR | LANE_SIGNED | ACCUMULATES },
    { "ushl", lift_lanes, LANE_SHIFT_BY_SIGNED },
    { "sshl", lift_lanes, LANE_SHIFT_BY_SIGNED | LANE_SIGNED },
    { "neg", lift_lanes, LANE_NEGATE },
    { "abs", lift_lanes, LANE_ABSOLUTE },
    { "cnt", lift_lanes, LANE_COUNT_ONES },
    { "sli", lift_shift_and_insert, 1 },
    { "sri", lift_shift_and_insert, 0 },
    { "addp addv ?addlv ?addlp", lift_reduce, LANE_ADD },
    { "?adalp", lift_reduce, LANE_ADD | ACCUMULATES },
    { "uminp uminv", lift_reduce, LANE_MIN },
    { "umaxp umaxv", lift_reduce, LANE_MAX },
    { "sminp sminv", lift_reduce, LANE_MIN | LANE_SIGNED },
    { "smaxp smaxv", lift_reduce, LANE_MAX | LANE_SIGNED },
    { "?shll ?shll2 shll shll2 ?xtl ?xtl2", lift_long, LANE_SHL },
    { "?addl ?addl2 ?addw ?addw2", lift_long, LANE_ADD },
    { "?subl ?subl2 ?subw ?subw2", lift_long, LANE_SUB },
    { "umull* smull*", lift_long, LANE_MUL },
    { "umlal* smlal*", lift_long, LANE_MUL | ACCUMULATES },
    { "umlsl* smlsl*", lift_long, LANE_MUL | DEDUCTS },
    { "xtn xtn2 shrn shrn2", lift_narrow, LANE_SHR },
    { "addhn addhn2", lift_narrow, LANE_ADD },
    { "subhn subhn2", lift_narrow, LANE_SUB },
    { "zip? uzp? trn? ext", lift_permute, 0 },
    { "rev16", lift_permute, 2 },
    { "rev32", lift_permute, 4 },
    { "rev64", lift_permute, 8 },
    { "tbl", lift_table, 0 },
    { "tbx", lift_table, 1 },
    { "bsl", lift_blend, 0x012 },
    { "bit", lift_blend, 0x210 },
    { "bif", lift_blend, 0x201 },
    { "aese aesmc", lift_aes, 0 },
    { "aesd aesimc", lift_aes, 1 },
    { 0 },
};
