/* The moves, logic and integer arithmetic of SSE and AVX2. */
#include "decoder/analysis/formula/lift/x86_64.h"

enum { HALF = 16 };

/* A variant is an operation or another number, and a lane's size. */
#define SIZED(number, size) ((number) | (size) << 8)

static unsigned number_of(const struct lifted *in)
{
    return in->variant & 0xff;
}

static unsigned size_of_letter(char letter)
{
    return letter == 'b' ? 1 : letter == 'w' ? 2 : letter == 'd' ? 4 : letter == 'q' ? 8 : 1;
}

/* The variant's, or else the one that the mnemonic ends in. */
static unsigned lane_size_of(const struct lifted *in)
{
    return in->variant >> 8 ? (unsigned)in->variant >> 8
                            : size_of_letter(in->mnemonic[strlen(in->mnemonic) - 1]);
}

static struct vector read_vector(struct executor *x, const struct term *term)
{
    struct vector value = vector_of_zeros();
    if (term->kind == TERM_VECTOR)
        sym_vector(x, term->slot, 0, term->size, value.bytes);
    else if (term->kind == TERM_MEMORY)
        sym_load_bytes(x, x86_64_address(x, term), 0, term->size, value.bytes);
    else
        lane_set(x, &value, 8, 0, x86_64_read(x, term, term->size ? term->size : 1));
    return value;
}

static bool set_result(struct executor *x, const struct lifted *in, struct vector value)
{
    const struct term *to = &in->terms[0];
    if (to->kind == TERM_MEMORY) {
        sym_store_bytes(x, x86_64_address(x, to), 0, to->size, value.bytes);
    } else if (to->kind == TERM_VECTOR) {
        for (unsigned i = to->size; i < VECTOR_BYTES; i++)
            value.bytes[i] = CONSTANT_BYTE;
        sym_set_vector(x, to->slot, 0, in->clears_upper ? VECTOR_BYTES : to->size, value.bytes);
    } else {
        x86_64_write(x, to, lane_get(x, &value, max_u64(to->size, 1), 0));
    }
    return true;
}

/* The two sources: without VEX, the destination is the first. */
struct sources {
    struct vector a, b;
    unsigned size, control;
    bool are_same;
};

static struct sources read_sources(struct executor *x, const struct lifted *in)
{
    const struct term *first = &in->terms[in->clears_upper], *second = first + 1;
    struct sources sources = { .a = read_vector(x, first),
                               .size = in->terms[0].size,
                               .control = (uint8_t)second[1].number };
    sources.are_same = second->kind == TERM_VECTOR && first->slot == second->slot;
    sources.b = read_vector(x, second);
    return sources;
}

/* The variant is how many bytes move, or 0 for all. The rest are zero. */
static bool lift_move(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[in->count - 1]), made = vector_of_zeros();
    bool merges = in->mnemonic[3] == 's' && in->terms[0].kind == TERM_VECTOR &&
                  in->terms[in->count - 1].kind == TERM_VECTOR;
    if (!in->variant)
        return set_result(x, in, value);
    if (merges)
        made = read_vector(x, &in->terms[in->clears_upper]);
    lane_copy(&made, 0, &value, 0, in->variant);
    return set_result(x, in, made);
}

/* movlps and its kin. The variant's digits are the half that is set and the half that it gets. */
static bool lift_move_half(struct executor *x, const struct lifted *in)
{
    if (in->terms[0].kind == TERM_MEMORY) {
        struct vector value = read_vector(x, &in->terms[1]), made = value;
        lane_copy(&made, 0, &value, in->variant >> 4, 8);
        return set_result(x, in, made);
    }
    struct sources from = read_sources(x, in);
    lane_copy(&from.a, in->variant >> 4, &from.b, in->variant & 1, 8);
    return set_result(x, in, from.a);
}

static bool lift_lanes(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    return set_result(x, in,
                      lanes_compute(x, number_of(in), lane_size_of(in), from.size, &from.a,
                                    from.are_same ? &from.a : &from.b));
}

static bool lift_absolute(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1]);
    return set_result(
        x, in,
        lanes_compute(x, LANE_ABSOLUTE, lane_size_of(in), in->terms[0].size, &value, &value));
}

/* Every lane is shifted by the same count. */
static bool lift_shift(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned size = lane_size_of(in);
    from.b = vector_of_number(x, min_u64(sym_pin(x, lane_get(x, &from.b, 8, 0)), 64), size);
    return set_result(x, in, lanes_compute(x, number_of(in), size, from.size, &from.a, &from.b));
}

/* Each lane of the result is the sum of an operation on the smaller lanes at its place. */
static bool lift_widening(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned op = number_of(in), small = lane_size_of(in), size = small == 2 ? 4 : 8;
    unsigned group = size / small, terms = small == 4 ? 1 : group;
    struct vector made = vector_of_zeros();
    for (unsigned i = 0; i < from.size / size; i++) {
        expr sum = sym_number(x, 0);
        for (unsigned j = i * group; j < i * group + terms; j++) {
            expr a =
                sym_widen(x, lane_get(x, &from.a, small, j), 8 * small, 8 * size, op & LANE_SIGNED);
            expr b =
                sym_widen(x, lane_get(x, &from.b, small, j), 8 * small, 8 * size, op & LANE_SIGNED);
            sum = sym_op(x, EXPR_ADD, 8 * size, sum,
                         lane_compute(x, op, small == 1 ? 1 : size, a, b));
        }
        lane_set(x, &made, size, i, sum);
    }
    return set_result(x, in, made);
}

/* pmovzxbw and its kin. */
static bool lift_extend(struct executor *x, const struct lifted *in)
{
    unsigned small = size_of_letter(in->mnemonic[6]), size = lane_size_of(in);
    struct vector value = read_vector(x, &in->terms[1]), made = vector_of_zeros();
    for (unsigned i = 0; i < in->terms[0].size / size; i++)
        lane_set(x, &made, size, i,
                 sym_widen(x, lane_get(x, &value, small, i), 8 * small, 8 * size,
                           in->mnemonic[4] == 's'));
    return set_result(x, in, made);
}

static bool lift_pack(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned size = lane_size_of(in) == 1 ? 1 : 2, count = size == 1 ? HALF : HALF / 2;
    struct vector made = vector_of_zeros();
    for (unsigned i = 0; i < from.size / size; i++) {
        const struct vector *source = i % count < count / 2 ? &from.a : &from.b;
        expr lane = lane_get(x, source, 2 * size, i / count * count / 2 + i % (count / 2));
        lane_set(x, &made, size, i,
                 lane_saturate(x, lane, 2 * size, size, true, in->mnemonic[4] == 's'));
    }
    return set_result(x, in, made);
}

/* The variant's number is 1 for the high lanes of each half. */
static bool lift_unpack(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned size = lane_size_of(in), count = HALF / size;
    struct vector made = vector_of_zeros();
    for (unsigned i = 0; i < from.size / size; i++)
        lane_copy(&made, i, i % 2 ? &from.b : &from.a,
                  i / count * count + i % count / 2 + number_of(in) * count / 2, size);
    return set_result(x, in, made);
}

/* pshufd and its kin. The variant's number is the first of the four lanes that move in each half.
 */
static bool lift_shuffle(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1]), made = value;
    unsigned size = lane_size_of(in), count = size == 8 ? 4 : HALF / size;
    if (in->terms[2].kind != TERM_NUMBER)
        return false;
    for (unsigned base = number_of(in); base < in->terms[0].size / size; base += count)
        for (unsigned i = 0; i < 4; i++)
            lane_copy(&made, base + i, &value, base + (in->terms[2].number >> 2 * i & 3), size);
    return set_result(x, in, made);
}

static bool lift_shuffle_two(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned size = lane_size_of(in), count = HALF / size;
    struct vector made = vector_of_zeros();
    for (unsigned i = 0; i < from.size / size; i++) {
        unsigned chosen = size == 4 ? from.control >> 2 * (i % 4) & 3 : from.control >> i & 1;
        lane_copy(&made, i, i % count < count / 2 ? &from.a : &from.b, i / count * count + chosen,
                  size);
    }
    return set_result(x, in, made);
}

static bool lift_shuffle_bytes(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    struct vector made = vector_of_zeros();
    for (unsigned i = 0; i < from.size; i++)
        made.bytes[i] =
            lane_look_up(x, from.a.bytes + i / HALF * HALF, HALF,
                         sym_with(x, EXPR_AND, 8, lane_get(x, &from.b, 1, i), 0x8f), CONSTANT_BYTE);
    return set_result(x, in, made);
}

static bool lift_permute_words(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    struct vector made = vector_of_zeros();
    for (unsigned i = 0; i < from.size / 4; i++)
        lane_copy(&made, i, &from.b, sym_pin(x, sym_bits(x, lane_get(x, &from.a, 4, i), 0, 3)) & 7,
                  4);
    return set_result(x, in, made);
}

static bool lift_permute_halves(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    struct vector made = vector_of_zeros();
    for (unsigned i = 0, control = from.control; i < 2; i++, control >>= 4)
        if (!(control & 8))
            lane_copy(&made, i, control & 2 ? &from.b : &from.a, control & 1, HALF);
    return set_result(x, in, made);
}

/* palignr, and pslldq and psrldq, whose variants are -1 and 1. */
static bool lift_align(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    struct vector made = vector_of_zeros();
    int distance = in->variant ? in->variant * (uint8_t)from.b.bytes[0] : (int)from.control;
    if (in->variant) {
        from.b = from.a;
        from.a = made;
    }
    for (unsigned i = 0; i < from.size; i++) {
        int place = (int)(i % HALF) + distance;
        if (place >= 0 && place < 2 * HALF)
            made.bytes[i] =
                (place < HALF ? &from.b : &from.a)->bytes[i / HALF * HALF + place % HALF];
    }
    return set_result(x, in, made);
}

static bool lift_broadcast(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1]);
    return set_result(x, in, vector_repeat(value.bytes, lane_size_of(in)));
}

static bool lift_insert(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned size = lane_size_of(in);
    lane_copy(&from.a, from.control % max_u64(from.size / size, 1), &from.b, 0, size);
    return set_result(x, in, from.a);
}

static bool lift_insert_single(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    struct vector zeros = vector_of_zeros();
    bool is_from_memory = in->terms[1 + in->clears_upper].kind == TERM_MEMORY;
    lane_copy(&from.a, from.control >> 4 & 3, &from.b, is_from_memory ? 0 : from.control >> 6, 4);
    for (unsigned i = 0; i < 4; i++)
        if (from.control >> i & 1)
            lane_copy(&from.a, i, &zeros, 0, 4);
    return set_result(x, in, from.a);
}

/* Each pair of lanes becomes two of its first, or of its second if the variant's number is 1. */
static bool lift_duplicate(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1]), made = value;
    for (unsigned i = 0; i < in->terms[0].size / lane_size_of(in); i++)
        lane_copy(&made, i, &value, (i & ~1U) + number_of(in), lane_size_of(in));
    return set_result(x, in, made);
}

static bool lift_extract(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1]), made = vector_of_zeros();
    unsigned size = lane_size_of(in);
    lane_copy(&made, 0, &value, in->terms[2].number % max_u64(in->terms[1].size / size, 1), size);
    return set_result(x, in, made);
}

static bool lift_blend(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    unsigned size = lane_size_of(in);
    for (unsigned i = 0; i < from.size / size; i++)
        if (from.control >> i % 8 & 1)
            lane_copy(&from.a, i, &from.b, i, size);
    return set_result(x, in, from.a);
}

static bool lift_blend_by_signs(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    struct term first = { .kind = TERM_VECTOR, .slot = VECTOR_SLOT, .size = HALF };
    struct vector signs = read_vector(x, in->clears_upper ? &in->terms[3] : &first);
    unsigned size = lane_size_of(in);
    for (unsigned i = 0; i < from.size / size; i++) {
        expr sign = sym_bits(x, lane_get(x, &signs, size, i), 8 * size - 1, 1);
        expr chosen = lane_get(x, &from.b, size, i);
        lane_set(x, &from.a, size, i, sym_select(x, sign, chosen, lane_get(x, &from.a, size, i)));
    }
    return set_result(x, in, from.a);
}

static bool lift_gather_signs(struct executor *x, const struct lifted *in)
{
    struct vector value = read_vector(x, &in->terms[1]);
    unsigned size = lane_size_of(in);
    expr mask = sym_number(x, 0);
    uint64_t constant = 0;
    for (unsigned i = 0; i < in->terms[1].size / size; i++) {
        expr bit = expr_field(sym_pool(x), lane_get(x, &value, size, i), (int)(i + 1 - 8 * size),
                              1ULL << i);
        if (expr_is_constant(sym_pool(x), bit))
            constant |= expr_at(sym_pool(x), bit)->value;
        else
            mask = sym_op(x, EXPR_OR, 32, mask, bit);
    }
    x86_64_write(x, &in->terms[0], sym_with(x, EXPR_OR, 32, mask, constant));
    return true;
}

static bool lift_test(struct executor *x, const struct lifted *in)
{
    struct vector a = read_vector(x, &in->terms[0]), b = read_vector(x, &in->terms[1]);
    sym_set_flags(x, EVERY_FLAG, (struct flag_source){ FLAGS_GIVEN, 1, .a = sym_number(x, 0) });
    for (unsigned inverts = 0; inverts < 2; inverts++) {
        struct vector both =
            lanes_compute(x, inverts ? LANE_NOT_AND : LANE_AND, 1, in->terms[0].size, &a, &b);
        expr any = sym_number(x, 0);
        for (unsigned i = 0; i < in->terms[0].size / 8; i++)
            any = sym_op(x, EXPR_OR, 64, any, lane_get(x, &both, 8, i));
        sym_set_flag(x, inverts ? CARRY_FLAG : ZERO_FLAG, sym_with(x, EXPR_EQUAL, 64, any, 0));
    }
    return true;
}

static bool lift_zero_upper(struct executor *x, const struct lifted *in)
{
    (void)in;
    struct vector zeros = vector_of_zeros();
    for (unsigned i = 0; i < UPPER_COUNT; i++)
        sym_set_vector(x, VECTOR_SLOT + i, HALF, HALF, zeros.bytes);
    return true;
}

/* The variant is 1 for decryption. */
static bool lift_aes_round(struct executor *x, const struct lifted *in)
{
    struct sources from = read_sources(x, in);
    if (from.size != HALF)
        return false;
    struct vector state = aes_substitute_and_shift(x, &from.a, in->variant);
    if (!strstr(in->mnemonic, "last"))
        state = aes_mix_columns(x, &state, in->variant);
    return set_result(x, in, lanes_compute(x, LANE_XOR, 1, HALF, &state, &from.b));
}

static bool lift_aes_unmix(struct executor *x, const struct lifted *in)
{
    struct vector key = read_vector(x, &in->terms[1]);
    return set_result(x, in, aes_mix_columns(x, &key, true));
}

const struct lift_rule x86_64_vector_rules[] = {
    { "movdq? movap? movup? movntdq* movntp? lddqu", lift_move, 0 },
    { "movd movss", lift_move, 4 },
    { "movq movsd", lift_move, 8 },
    { "movlp?", lift_move_half, 0x00 },
    { "movhp? movlhps", lift_move_half, 0x10 },
    { "movhlps", lift_move_half, 0x01 },
    { "pand andp?", lift_lanes, LANE_AND },
    { "pandn andnp?", lift_lanes, LANE_NOT_AND },
    { "por orp?", lift_lanes, LANE_OR },
    { "pxor xorp?", lift_lanes, LANE_XOR },
    { "padd?", lift_lanes, LANE_ADD },
    { "psub?", lift_lanes, LANE_SUB },
    { "paddus?", lift_lanes, LANE_SATURATING_ADD },
    { "psubus?", lift_lanes, LANE_SATURATING_SUB },
    { "padds?", lift_lanes, LANE_SATURATING_ADD | LANE_SIGNED },
    { "psubs?", lift_lanes, LANE_SATURATING_SUB | LANE_SIGNED },
    { "pmull?", lift_lanes, LANE_MUL },
    { "pmulhuw", lift_lanes, LANE_MUL_HIGH },
    { "pmulhw", lift_lanes, LANE_MUL_HIGH | LANE_SIGNED },
    { "pavg?", lift_lanes, LANE_AVERAGE },
    { "pcmpeq?", lift_lanes, LANE_EQUAL },
    { "pcmpgt?", lift_lanes, LANE_GREATER | LANE_SIGNED },
    { "pminu?", lift_lanes, LANE_MIN },
    { "pmaxu?", lift_lanes, LANE_MAX },
    { "pmins?", lift_lanes, LANE_MIN | LANE_SIGNED },
    { "pmaxs?", lift_lanes, LANE_MAX | LANE_SIGNED },
    { "psllv?", lift_lanes, LANE_SHL },
    { "psrlv?", lift_lanes, LANE_SHR },
    { "psrav?", lift_lanes, LANE_SHR | LANE_SIGNED },
    { "pabs?", lift_absolute, 0 },
    { "psll?", lift_shift, LANE_SHL },
    { "psrl?", lift_shift, LANE_SHR },
    { "psra?", lift_shift, LANE_SHR | LANE_SIGNED },
    { "pmuludq", lift_widening, SIZED(LANE_MUL, 4) },
    { "pmuldq", lift_widening, SIZED(LANE_MUL | LANE_SIGNED, 4) },
    { "pmaddwd", lift_widening, SIZED(LANE_MUL | LANE_SIGNED, 2) },
    { "psadbw", lift_widening, SIZED(LANE_DISTANCE, 1) },
    { "pmovzx?? pmovsx??", lift_extend, 0 },
    { "pack?swb pack?sdw", lift_pack, 0 },
    { "punpcklbw", lift_unpack, SIZED(0, 1) },
    { "punpckhbw", lift_unpack, SIZED(1, 1) },
    { "punpcklwd", lift_unpack, SIZED(0, 2) },
    { "punpckhwd", lift_unpack, SIZED(1, 2) },
    { "punpckldq unpcklps", lift_unpack, SIZED(0, 4) },
    { "punpckhdq unpckhps", lift_unpack, SIZED(1, 4) },
    { "punpcklqdq unpcklpd", lift_unpack, SIZED(0, 8) },
    { "punpckhqdq unpckhpd", lift_unpack, SIZED(1, 8) },
    { "pshufd permilps", lift_shuffle, SIZED(0, 4) },
    { "pshuflw", lift_shuffle, SIZED(0, 2) },
    { "pshufhw", lift_shuffle, SIZED(4, 2) },
    { "permq permpd", lift_shuffle, SIZED(0, 8) },
    { "shufps", lift_shuffle_two, SIZED(0, 4) },
    { "shufpd", lift_shuffle_two, SIZED(0, 8) },
    { "pshufb", lift_shuffle_bytes, 0 },
    { "permd permps", lift_permute_words, 0 },
    { "perm2?128", lift_permute_halves, 0 },
    { "palignr", lift_align, 0 },
    { "pslldq", lift_align, -1 },
    { "psrldq", lift_align, 1 },
    { "pbroadcast?", lift_broadcast, 0 },
    { "broadcastss", lift_broadcast, SIZED(0, 4) },
    { "broadcastsd", lift_broadcast, SIZED(0, 8) },
    { "broadcast?128", lift_broadcast, SIZED(0, HALF) },
    { "pinsr?", lift_insert, 0 },
    { "insert?128", lift_insert, SIZED(0, HALF) },
    { "insertps", lift_insert_single, 0 },
    { "movddup", lift_duplicate, SIZED(0, 8) },
    { "movsldup", lift_duplicate, SIZED(0, 4) },
    { "movshdup", lift_duplicate, SIZED(1, 4) },
    { "pextr?", lift_extract, 0 },
    { "extractps", lift_extract, SIZED(0, 4) },
    { "extract?128", lift_extract, SIZED(0, HALF) },
    { "pblendw pblendd", lift_blend, 0 },
    { "blendps", lift_blend, SIZED(0, 4) },
    { "blendpd", lift_blend, SIZED(0, 8) },
    { "pblendvb", lift_blend_by_signs, 0 },
    { "blendvps", lift_blend_by_signs, SIZED(0, 4) },
    { "blendvpd", lift_blend_by_signs, SIZED(0, 8) },
    { "pmovmskb", lift_gather_signs, 0 },
    { "movmskps", lift_gather_signs, SIZED(0, 4) },
    { "movmskpd", lift_gather_signs, SIZED(0, 8) },
    { "ptest", lift_test, 0 },
    { "zeroupper", lift_zero_upper, 0 },
    { "aesenc aesenclast", lift_aes_round, 0 },
    { "aesdec aesdeclast", lift_aes_round, 1 },
    { "aesimc", lift_aes_unmix, 0 },
    { 0 },
};
