/* The moves, logic and integer arithmetic of 32-bit ARM's NEON. */
#include "decoder/analysis/formula/lift/arm.h"

enum { OP_MASK = 0xff, ACCUMULATES = 1 << 8, DEDUCTS = 1 << 9, DOUBLE = 8 };

/* Register `index` of a list, or the lane of it that the list names. */
static struct term listed_term(const struct term *list, unsigned index)
{
    struct term term = *list;
    unsigned place = list->size == 4 && list->lane == NO_LANE
                         ? (list->slot - VECTOR_SLOT) * 16 + list->offset + 4 * index
                         : (unsigned)list->listed[index] * DOUBLE + list->offset % DOUBLE;
    term.slot = VECTOR_SLOT + place / 16 % VECTOR_COUNT;
    term.offset = place % 16;
    return term;
}

/* A single lane, a general register or a number is repeated in every lane. */
static struct vector read_vector(struct executor *x, const struct term *term, unsigned lane_size)
{
    struct vector value = vector_of_zeros();
    if (term->kind == TERM_VECTOR) {
        sym_vector(x, term->slot, term->offset, term->size, value.bytes);
        return term->lane == NO_LANE ? value : vector_repeat(value.bytes, term->size);
    }
    lane_set(x, &value, 8, 0,
             term->kind == TERM_REGISTER ? arm_read(x, term) : sym_number(x, term->number));
    return vector_repeat(value.bytes, lane_size ? lane_size : 4);
}

static bool write_vector(struct executor *x, const struct term *term, struct vector value)
{
    if (term->kind == TERM_VECTOR)
        sym_set_vector(x, term->slot, term->offset, term->size, value.bytes);
    else
        arm_write(x, term, lane_get(x, &value, 4, 0));
    return true;
}

/* Between two general registers and a double register, or two singles. */
static bool move_pair(struct executor *x, const struct lifted *in)
{
    unsigned targets = in->terms[1].kind == in->terms[0].kind ? 2 : 1;
    struct vector both = read_vector(x, &in->terms[targets], 4);
    if (in->count > targets + 1) {
        struct vector high = read_vector(x, &in->terms[targets + 1], 4);
        lane_copy(&both, 1, &high, 0, 4);
    }
    for (unsigned i = 0; i < targets; i++) {
        write_vector(x, &in->terms[i], both);
        lane_copy(&both, 0, &both, 1, 4);
    }
    return true;
}

static bool lift_move(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *from = &in->terms[1];
    if (in->count > 2)
        return move_pair(x, in);
    struct vector value = read_vector(x, from, in->lane_size);
    if (to->kind == TERM_REGISTER && from->size < 4 && from->size)
        lane_set(
            x, &value, 4, 0,
            sym_widen(x, lane_get(x, &value, from->size, 0), 8 * from->size, 32, in->is_signed));
    if (in->variant)
        value = lanes_compute(x, LANE_NOT, 1, to->size, &value, &value);
    return write_vector(x, to, value);
}

static unsigned op_of(const struct lifted *in)
{
    unsigned op = in->variant & OP_MASK;
    return op >= LANE_EQUAL && in->is_signed ? op | LANE_SIGNED : op;
}

static bool finish(struct executor *x, const struct lifted *in, struct vector value,
                   unsigned lane_size)
{
    const struct term *to = &in->terms[0];
    if (in->variant & (ACCUMULATES | DEDUCTS)) {
        struct vector old = read_vector(x, to, 0);
        value = lanes_compute(x, in->variant & DEDUCTS ? LANE_SUB : LANE_ADD, lane_size, to->size,
                              &old, &value);
    }
    return write_vector(x, to, value);
}

static bool lift_lanes(struct executor *x, const struct lifted *in)
{
    const struct term *second = &in->terms[in->count > 2 ? 2 : 1];
    const struct term *first = &in->terms[in->count > 2 || second->kind == TERM_VECTOR];
    unsigned size = in->lane_size ? in->lane_size : 1, op = op_of(in), plain = op & ~LANE_SIGNED;
    if (size == 8 && plain >= LANE_SATURATING_ADD && plain <= LANE_AVERAGE)
        return false;
    if (plain == LANE_SHL && second->kind == TERM_VECTOR)
        op += LANE_SHIFT_BY_SIGNED - LANE_SHL;
    struct vector a = read_vector(x, first, size), b = read_vector(x, second, size);
    return finish(x, in, lanes_compute(x, op, size, in->terms[0].size, &a, &b), size);
}

static struct vector read_widened(struct executor *x, const struct lifted *in,
                                  const struct term *term)
{
    unsigned size = in->lane_size;
    struct vector value = read_vector(x, term, 2 * size), made = value;
    for (unsigned i = 0; term->kind == TERM_VECTOR && term->size < 16 && i < DOUBLE / size; i++)
        lane_set(x, &made, 2 * size, i,
                 sym_widen(x, lane_get(x, &value, size, i), 8 * size, 16 * size, in->is_signed));
    return made;
}

static bool lift_long(struct executor *x, const struct lifted *in)
{
    if (!in->lane_size || in->lane_size == 8)
        return false;
    struct vector a = read_widened(x, in, &in->terms[1]), b = read_widened(x, in, &in->terms[2]);
    return finish(x, in, lanes_compute(x, in->variant & OP_MASK, 2 * in->lane_size, 16, &a, &b),
                  2 * in->lane_size);
}

static bool lift_narrow(struct executor *x, const struct lifted *in)
{
    unsigned size = in->lane_size;
    if (size < 2)
        return false;
    struct vector value = read_vector(x, &in->terms[1], size), made = vector_of_zeros();
    for (unsigned i = 0; i < 16 / size; i++)
        lane_set(x, &made, size / 2, i,
                 sym_bits(x, lane_get(x, &value, size, i), in->terms[2].number & 63, 4 * size));
    return write_vector(x, &in->terms[0], made);
}

/* vsli, whose variant is 1, and vsri. */
static bool lift_shift_and_insert(struct executor *x, const struct lifted *in)
{
    if (!in->lane_size)
        return false;
    struct vector old = read_vector(x, &in->terms[0], 0), from = read_vector(x, &in->terms[1], 0);
    return write_vector(x, &in->terms[0],
                        lanes_shift_into(x, in->lane_size, in->terms[0].size, old, &from,
                                         in->terms[2].number, in->variant));
}

/* Two registers one after the other. */
static struct vector read_both(struct executor *x, const struct term *terms)
{
    struct vector both = read_vector(x, terms, 0), second = read_vector(x, terms + 1, 0);
    if (terms->kind == TERM_VECTOR)
        lane_copy(&both, 1, &second, 0, terms->size);
    return both;
}

static bool lift_pairwise(struct executor *x, const struct lifted *in)
{
    unsigned size = in->lane_size, wide = in->count > 2 ? size : 2 * size;
    if (!size || wide > 8)
        return false;
    struct vector both = read_both(x, &in->terms[1]), made = vector_of_zeros();
    for (unsigned i = 0; i < in->terms[0].size / wide; i++) {
        expr a = sym_widen(x, lane_get(x, &both, size, 2 * i), 8 * size, 8 * wide, in->is_signed);
        expr b =
            sym_widen(x, lane_get(x, &both, size, 2 * i + 1), 8 * size, 8 * wide, in->is_signed);
        lane_set(x, &made, wide, i, lane_compute(x, op_of(in), wide, a, b));
    }
    return finish(x, in, made, wide);
}

/* vext, and vrev, whose variant is the size of the parts that it reverses. */
static bool lift_permute(struct executor *x, const struct lifted *in)
{
    unsigned size = in->lane_size ? in->lane_size : 1;
    struct vector both = read_both(x, &in->terms[1]), made = vector_of_zeros();
    for (unsigned i = 0; i < in->terms[0].size / size; i++)
        lane_copy(&made, i, &both,
                  in->variant ? i ^ (max_u64(in->variant / size, 1) - 1)
                              : i + in->terms[3].number % 16,
                  size);
    return write_vector(x, &in->terms[0], made);
}

/* vzip, vuzp, vtrn and vswp, which change both registers. */
static bool lift_exchange(struct executor *x, const struct lifted *in)
{
    unsigned size = in->lane_size ? in->lane_size : 1, count = in->terms[0].size / size;
    struct vector both = read_both(x, in->terms), made = vector_of_zeros();
    for (unsigned part = 0; part < 2; part++) {
        for (unsigned i = 0; i < count; i++)
            lane_copy(&made, i, &both,
                      in->mnemonic[1] == 's' ? i + !part * count
                                             : lane_permuted(in->mnemonic[1], i, count, part),
                      size);
        write_vector(x, &in->terms[part], made);
    }
    return true;
}

static bool lift_table(struct executor *x, const struct lifted *in)
{
    const struct term *list = &in->terms[1];
    struct vector table, indexes = read_vector(x, &in->terms[2], 1);
    struct vector made = in->variant ? read_vector(x, &in->terms[0], 1) : vector_of_zeros();
    if (list->kind != TERM_VECTOR || list->count > 4)
        return false;
    for (unsigned i = 0; i < list->count; i++) {
        struct term each = listed_term(list, i);
        sym_vector(x, each.slot, each.offset, DOUBLE, table.bytes + i * DOUBLE);
    }
    for (unsigned i = 0; i < DOUBLE; i++)
        made.bytes[i] = lane_look_up(x, table.bytes, list->count * DOUBLE,
                                     lane_get(x, &indexes, 1, i), made.bytes[i]);
    return write_vector(x, &in->terms[0], made);
}

/* The variant's digits say which terms are the mask, what its ones take and what its zeros take. */
static bool lift_blend(struct executor *x, const struct lifted *in)
{
    struct vector mask = read_vector(x, &in->terms[in->variant >> 8], 1);
    struct vector ones = read_vector(x, &in->terms[in->variant >> 4 & 15], 1);
    struct vector zeros = read_vector(x, &in->terms[in->variant & 15], 1);
    return write_vector(x, &in->terms[0], lanes_blend(x, in->terms[0].size, &mask, &ones, &zeros));
}

/* vldr to vst4, and the transfers of blocks. The variant is 1 for a store. */
static bool lift_transfer(struct executor *x, const struct lifted *in)
{
    bool is_block = in->terms[1].kind != TERM_MEMORY,
         repeats = in->terms[0].writes_back && !is_block;
    const struct term *list = &in->terms[is_block && in->count > 1];
    unsigned ways = in->mnemonic[3] >= '2' && in->mnemonic[3] <= '4' ? in->mnemonic[3] - '0' : 1;
    unsigned size = repeats ? in->lane_size : list->size, count = list->count;
    if (list->kind != TERM_VECTOR || !size || (ways > 1 && (!in->lane_size || count % ways)) ||
        (repeats && count != ways))
        return false;
    expr address =
        is_block ? arm_block_address(x, in, count * size) : arm_address(x, &in->terms[1]);
    unsigned part = ways > 1 ? in->lane_size : size;
    for (unsigned piece = 0; piece < count * size / part; piece++) {
        unsigned place = piece / ways * part;
        struct term each =
            listed_term(list, (piece % ways * (count / ways) + place / size) % count);
        struct vector value;
        if (in->variant) {
            sym_vector(x, each.slot, each.offset + place % size, part, value.bytes);
            sym_store_bytes(x, address, piece * part, part, value.bytes);
            continue;
        }
        sym_load_bytes(x, address, piece * part, part, value.bytes);
        value = vector_repeat(value.bytes, part);
        sym_set_vector(x, each.slot, each.offset + place % size, repeats ? DOUBLE : part,
                       value.bytes);
    }
    arm_write_back(x, &in->terms[1], count * size);
    return true;
}

const struct lift_rule arm_vector_rules[] = {
    { "vmov vdup", lift_move, 0 },
    { "vmvn", lift_move, 1 },
    { "vldr vld1 vld2 vld3 vld4 vpop vldmia vldmdb", lift_transfer, 0 },
    { "vstr vst1 vst2 vst3 vst4 vpush vstmia vstmdb", lift_transfer, 1 },
    { "vadd", lift_lanes, LANE_ADD },
    { "vsub", lift_lanes, LANE_SUB },
    { "vmul", lift_lanes, LANE_MUL },
    { "vmla", lift_lanes, LANE_MUL | ACCUMULATES },
    { "vmls", lift_lanes, LANE_MUL | DEDUCTS },
    { "vand", lift_lanes, LANE_AND },
    { "vorr", lift_lanes, LANE_OR },
    { "veor", lift_lanes, LANE_XOR },
    { "vbic", lift_lanes, LANE_AND_NOT },
    { "vorn", lift_lanes, LANE_OR_NOT },
    { "vceq", lift_lanes, LANE_EQUAL },
    { "vcgt", lift_lanes, LANE_GREATER },
    { "vcge", lift_lanes, LANE_NOT_LESS },
    { "vclt", lift_lanes, LANE_LESS },
    { "vcle", lift_lanes, LANE_NOT_GREATER },
    { "vtst", lift_lanes, LANE_TEST },
    { "vmin", lift_lanes, LANE_MIN },
    { "vmax", lift_lanes, LANE_MAX },
    { "vqadd", lift_lanes, LANE_SATURATING_ADD },
    { "vqsub", lift_lanes, LANE_SATURATING_SUB },
    { "vrhadd", lift_lanes, LANE_AVERAGE },
    { "vabd", lift_lanes, LANE_DISTANCE },
    { "vshl", lift_lanes, LANE_SHL },
    { "vshr", lift_lanes, LANE_SHR },
    { "vsra", lift_lanes, LANE_SHR | ACCUMULATES },
    { "vneg", lift_lanes, LANE_NEGATE },
    { "vabs", lift_lanes, LANE_ABSOLUTE },
    { "vcnt", lift_lanes, LANE_COUNT_ONES },
    { "vsli", lift_shift_and_insert, 1 },
    { "vsri", lift_shift_and_insert, 0 },
    { "vpadd vpaddl", lift_pairwise, LANE_ADD },
    { "vpadal", lift_pairwise, LANE_ADD | ACCUMULATES },
    { "vpmin", lift_pairwise, LANE_MIN },
    { "vpmax", lift_pairwise, LANE_MAX },
    { "vmovl vshll", lift_long, LANE_SHL },
    { "vaddl vaddw", lift_long, LANE_ADD },
    { "vsubl vsubw", lift_long, LANE_SUB },
    { "vmull", lift_long, LANE_MUL },
    { "vmlal", lift_long, LANE_MUL | ACCUMULATES },
    { "vmlsl", lift_long, LANE_MUL | DEDUCTS },
    { "vmovn vshrn", lift_narrow, 0 },
    { "vext", lift_permute, 0 },
    { "vrev16", lift_permute, 2 },
    { "vrev32", lift_permute, 4 },
    { "vrev64", lift_permute, 8 },
    { "vzip vuzp vtrn vswp", lift_exchange, 0 },
    { "vtbl", lift_table, 0 },
    { "vtbx", lift_table, 1 },
    { "vbsl", lift_blend, 0x012 },
    { "vbit", lift_blend, 0x210 },
    { "vbif", lift_blend, 0x201 },
    { 0 },
};
