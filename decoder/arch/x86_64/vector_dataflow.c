/* How bytes move through SSE and AVX. Most of AVX does the same to each lane of 16 bytes. */
#include <string.h>

#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"

enum { LANE = 16, HIGH = 32 /* added to a size */ };

static bool is_vex(const struct dataflow_builder *builder)
{
    return builder->statement->mnemonic[0] == 'v';
}

/* Source 0 or 1 of an operation with two, of which the older encodings overwrite the first. */
static struct portion source(const struct dataflow_builder *builder, unsigned index)
{
    return argument_portion(builder, index + is_vex(builder));
}

static unsigned immediate(const struct dataflow_builder *builder)
{
    return statement_last(builder->statement)->number & 0xff;
}

static void move(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    dataflow_copy(builder, dataflow_replace_first(builder), argument_portion(builder, 1));
}

/* movd and movq, which clear the rest of a vector. */
static void move_low(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder), from = argument_portion(builder, 1);
    bool is_wide =
        (!portion_is_vector(to) && to.size == 8) || (!portion_is_vector(from) && from.size == 8);
    dataflow_copy(builder, to, portion_part(from, 0, is_wide ? 8 : size));
}

/* Writes one element of a vector. The others stay, or come from the first source. */
static struct portion write_element(struct dataflow_builder *builder, unsigned offset,
                                    unsigned size)
{
    struct portion to = argument_portion(builder, 0), others = argument_portion(builder, 1);
    if (is_vex(builder)) {
        unsigned end = offset + size;
        dataflow_replace(builder, to);
        dataflow_copy(builder, to, portion_part(others, 0, offset));
        dataflow_copy(builder, portion_part(to, end, to.size - end),
                      portion_part(others, end, to.size - end));
    }
    dataflow_write(builder, to.place, bytes_between(offset, size));
    return portion_part(to, offset, size);
}

/* movss and movsd, and the string instruction that shares a name with the second. */
static void move_scalar(struct dataflow_builder *builder, unsigned size)
{
    if (portion_is_vector(argument_portion(builder, 0)) &&
        portion_is_vector(argument_portion(builder, 1)))
        dataflow_copy(builder, write_element(builder, 0, size), source(builder, 1));
    else
        move(builder, 0);
}

static void move_half(struct dataflow_builder *builder, unsigned offset)
{
    struct portion from = source(builder, 1);
    if (!portion_is_vector(argument_portion(builder, 0)))
        dataflow_copy(builder, dataflow_replace_first(builder),
                      portion_part(argument_portion(builder, 1), offset, 8));
    else
        dataflow_copy(builder, write_element(builder, offset, 8),
                      portion_is_vector(from) ? portion_part(from, 8 - offset, 8) : from);
}

static void scalar_operation(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = write_element(builder, 0, size), from = source(builder, 1);
    bool converts = strstr(builder->statement->mnemonic, "cvt");
    if (portion_is_vector(from))
        from.size = converts ? 12 - size : size;
    dataflow_mix(builder, to, from);
    if (!converts && !mnemonic_is(builder->statement->mnemonic + is_vex(builder), "sqrt* round*"))
        dataflow_mix(builder, to, portion_part(source(builder, 0), 0, size));
}

/* vfmadd231sd and its kind change the first element of their destination, and keep the others. */
static void fused_scalar_operation(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder),
                   others = portion_part(to, size, LANE - size);
    dataflow_copy(builder, others, others);
    for (unsigned i = 0; i < 3; i++)
        dataflow_mix(builder, portion_part(to, 0, size),
                     portion_part(argument_portion(builder, i), 0, size));
}

/* A comparison, or a conversion to an integer, reads only the first elements. */
static void read_scalars(struct dataflow_builder *builder, unsigned size)
{
    bool compares = portion_is_vector(argument_portion(builder, 0));
    struct portion to =
        compares ? (struct portion){ PLACE_FLAGS, 0, 3 } : argument_portion(builder, 0);
    dataflow_replace(builder, to);
    for (unsigned i = !compares; i < 2; i++)
        dataflow_mix(builder, to, portion_part(argument_portion(builder, i), 0, size));
}

static void insert(struct dataflow_builder *builder, unsigned size)
{
    unsigned offset = immediate(builder) * size & (argument_portion(builder, 0).size - 1);
    dataflow_copy(builder, write_element(builder, offset, size), source(builder, 1));
}

static void extract(struct dataflow_builder *builder, unsigned size)
{
    struct portion from = argument_portion(builder, 1);
    dataflow_copy(builder, dataflow_replace_first(builder),
                  portion_part(from, immediate(builder) * size & (from.size - 1), size));
}

static void unpack(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder);
    for (unsigned lane = 0; lane < to.size; lane += LANE) {
        unsigned half = lane + (size & HIGH ? 8 : 0);
        dataflow_interleave(builder, portion_part(to, lane, LANE),
                            portion_part(source(builder, 0), half, 8),
                            portion_part(source(builder, 1), half, 8), size % HIGH);
    }
}

static void shuffle_bytes(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    struct portion to = dataflow_replace_first(builder);
    dataflow_elements(builder, to, source(builder, 0), LANE);
    dataflow_copy(builder, to, source(builder, 1));
}

/* palignr, or a shift by whole bytes to the 'l'eft or 'r'ight. */
static void window(struct dataflow_builder *builder, unsigned kind)
{
    struct portion to = dataflow_replace_first(builder), zeros = { PLACE_NONE, 0, 0 };
    struct portion low = kind == 'l' ? zeros : source(builder, kind != 'r');
    struct portion high = kind == 'r' ? zeros : source(builder, 0);
    unsigned count = immediate(builder);
    for (unsigned lane = 0; lane < to.size && (kind != 'l' || count < LANE); lane += LANE)
        dataflow_window(builder, portion_part(to, lane, LANE), portion_part(low, lane, LANE),
                        portion_part(high, lane, LANE), kind == 'l' ? LANE - count : count);
}

static void clear_upper_halves(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    for (unsigned i = 0; i < X86_LEGACY_VECTORS; i++)
        dataflow_write(builder, PLACE_VECTOR + i, bytes_between(LANE, 64 - LANE));
}

static void elementwise(struct dataflow_builder *builder, unsigned size)
{
    const struct statement *statement = builder->statement;
    struct portion to = dataflow_replace_first(builder);
    unsigned place = to.place - PLACE_VECTOR;
    bool reads_result = place < VECTOR_COUNT && (builder->insn->vector_reads >> place & 1) &&
                        (!is_vex(builder) || statement_is(statement, "vpternlog? vf*"));
    for (unsigned i = !reads_result; i < statement->count; i++)
        dataflow_elements(builder, to, argument_portion(builder, i), size);
    /* The older encodings leave out their mask, which is xmm0. */
    if (statement_is(statement, "pblendvb blendvp?"))
        dataflow_elements(builder, to, (struct portion){ PLACE_VECTOR, 0, LANE }, size);
}

static void shift_elements(struct dataflow_builder *builder, unsigned size)
{
    const char *kind = builder->statement->mnemonic + is_vex(builder);
    enum shift shift = mnemonic_is(kind, "psll?")   ? SHIFT_LEFT
                       : mnemonic_is(kind, "psrl?") ? SHIFT_RIGHT
                                                    : SHIFT_SIGNED;
    struct portion to = dataflow_replace_first(builder), from = source(builder, 0);
    if (!statement_last(builder->statement)->is_number) {
        dataflow_elements(builder, to, from, size);
        dataflow_mix(builder, to, portion_part(source(builder, 1), 0, 8));
        return;
    }
    for (unsigned at = 0; at < to.size; at += size)
        dataflow_shift(builder, portion_part(to, at, size), portion_part(from, at, size), shift,
                       immediate(builder));
}

static void copy_element(struct dataflow_builder *builder, struct portion to, unsigned to_index,
                         struct portion from, unsigned from_index, unsigned size)
{
    dataflow_copy(builder, portion_part(to, to_index * size, size),
                  portion_part(from, from_index * size, size));
}

/* Two bits of the immediate choose each of four elements. pshuflw and pshufhw keep the other four.
 */
static void shuffle_four(struct dataflow_builder *builder, unsigned size)
{
    if (!statement_last(builder->statement)->is_number)
        return;
    struct portion to = dataflow_replace_first(builder);
    unsigned element = size % HIGH;
    for (unsigned i = 0; i < to.size / element; i++) {
        bool is_kept = element == 2 && i / 4 % 2 != size / HIGH;
        unsigned chosen = i / 4 * 4 + (immediate(builder) >> i % 4 * 2 & 3);
        copy_element(builder, to, i, argument_portion(builder, 1), is_kept ? i : chosen, element);
    }
}

/* shufps and shufpd fill the low half of each lane from one source, and the high from the other. */
static void shuffle_two_sources(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder);
    unsigned count = LANE / size;
    for (unsigned i = 0; i < to.size / size; i++) {
        unsigned chosen =
            size == 4 ? immediate(builder) >> i % 4 * 2 & 3 : immediate(builder) >> i & 1;
        copy_element(builder, to, i, source(builder, 2 * (i % count) / count),
                     i / count * count + chosen, size);
    }
}

static void choose_lanes(struct dataflow_builder *builder, unsigned unused)
{
    enum { CLEARS = 8 };
    struct portion to = dataflow_replace_first(builder);
    (void)unused;
    for (unsigned i = 0, choice = immediate(builder); i < 2; i++, choice >>= 4)
        if (!(choice & CLEARS))
            copy_element(builder, to, i, source(builder, choice >> 1 & 1), choice & 1, LANE);
}

static void blend(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder);
    for (unsigned i = 0; i < to.size / size; i++)
        copy_element(builder, to, i, source(builder, immediate(builder) >> i % 8 & 1), i, size);
}

static void broadcast(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder);
    for (unsigned i = 0; i < to.size / size; i++)
        copy_element(builder, to, i, argument_portion(builder, 1), 0, size);
}

/* Both of each pair of elements come from its first, or from its second if HIGH. */
static void duplicate(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder);
    for (unsigned i = 0; i < to.size / (size % HIGH); i++)
        copy_element(builder, to, i, argument_portion(builder, 1), i / 2 * 2 + size / HIGH,
                     size % HIGH);
}

static unsigned letter_size(char letter)
{
    return letter == 'b' ? 1 : letter == 'w' ? 2 : letter == 'd' ? 4 : 8;
}

/* pmovzxbw and its kind, whose last two letters are the sizes. */
static void widen(struct dataflow_builder *builder, unsigned is_signed)
{
    const char *end = strchr(builder->statement->mnemonic, 0);
    struct portion to = dataflow_replace_first(builder), from = argument_portion(builder, 1);
    unsigned narrow = letter_size(end[-2]), wide = letter_size(end[-1]);
    for (unsigned i = 0; i < to.size / wide; i++)
        dataflow_extend(builder, portion_part(to, i * wide, wide),
                        portion_part(from, i * narrow, narrow), is_signed);
}

/* Each lane gets the elements of both sources, saturated to `size` bytes. */
static void pack(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder);
    for (unsigned at = 0; at < to.size; at += size)
        dataflow_mix(
            builder, portion_part(to, at, size),
            portion_part(source(builder, at % LANE / 8), at / LANE * LANE + at % 8 * 2, 2 * size));
}

/* A bit from the last byte of each element. */
static void gather_signs(struct dataflow_builder *builder, unsigned size)
{
    struct portion to = dataflow_replace_first(builder), from = argument_portion(builder, 1);
    for (unsigned i = 0; i < from.size / size; i++)
        dataflow_mix(builder, portion_part(to, i / 8 % to.size, 1),
                     portion_part(from, i * size + size - 1, 1));
}

/* A round of AES: each byte of the key goes to its own place, and the state's rows are rotated. */
static void aes_round(struct dataflow_builder *builder, unsigned is_last)
{
    struct portion to = dataflow_replace_first(builder), state = source(builder, 0);
    unsigned step = strstr(builder->statement->mnemonic, "enc") ? 4 : 12, size = is_last ? 1 : 4;
    for (unsigned at = 0; at < to.size; at++) {
        struct portion from =
            portion_part(state, at / LANE * LANE + (at + at % 4 * step) % LANE, 1);
        dataflow_mix(builder, portion_part(to, at / size * size, size), from);
    }
    dataflow_copy(builder, to, source(builder, 1));
}

static void multiply_without_carry(struct dataflow_builder *builder, unsigned unused)
{
    struct portion to = dataflow_replace_first(builder);
    (void)unused;
    for (unsigned lane = 0; lane < to.size; lane += LANE)
        for (unsigned i = 0; i < 2; i++)
            dataflow_mix(
                builder, portion_part(to, lane, LANE),
                portion_part(source(builder, i), lane + 8 * (immediate(builder) >> 4 * i & 1), 8));
}

/* The `v` of AVX is left off. */
static const struct dataflow_rule rules[] = {
    { "movdq* movap? movup? movnt* lddqu", move, 0 },
    { "movd", move_low, 4 },
    { "movq", move_low, 8 },
    { "movss", move_scalar, 4 },
    { "movsd", move_scalar, 8 },
    { "movlp? movhlps", move_half, 0 },
    { "movhp? movlhps", move_half, 8 },
    { "addss subss mulss divss minss maxss sqrtss roundss cvtsi2ss cvtsd2ss cmp??ss cmp???ss",
      scalar_operation, 4 },
    { "addsd subsd mulsd divsd minsd maxsd sqrtsd roundsd cvtsi2sd cvtss2sd cmp??sd cmp???sd",
      scalar_operation, 8 },
    { "fm??????ss fnm??????ss", fused_scalar_operation, 4 },
    { "fm??????sd fnm??????sd", fused_scalar_operation, 8 },
    { "comiss ucomiss cvtss2si cvttss2si", read_scalars, 4 },
    { "comisd ucomisd cvtsd2si cvttsd2si", read_scalars, 8 },
    { "pand* por* pxor* andp? andnp? orp? xorp? pternlog? paddb psubb padd?b psub?b paddusb "
      "psubusb pcmpeqb pcmpgtb "
      "pmin?b pmax?b pavgb pabsb pblendvb",
      elementwise, 1 },
    { "paddw psubw padd?w psub?w paddusw psubusw pcmpeqw pcmpgtw pmin?w pmax?w pmullw pmulhw "
      "pmulhuw pmaddubsw pabsw",
      elementwise, 2 },
    { "paddd psubd pcmpeqd pcmpgtd pmin?d pmax?d pmulld pmaddwd pabsd psllvd psrlvd psravd prold "
      "prord addps subps "
      "mulps divps minps maxps blendvps",
      elementwise, 4 },
    { "paddq psubq pcmpeqq pcmpgtq pmuludq pmuldq psadbw psllvq psrlvq prolq prorq addpd subpd "
      "mulpd divpd minpd "
      "maxpd blendvpd",
      elementwise, 8 },
    { "psllw psrlw psraw", shift_elements, 2 },
    { "pslld psrld psrad", shift_elements, 4 },
    { "psllq psrlq", shift_elements, 8 },
    { "pinsrb", insert, 1 },
    { "pinsrw", insert, 2 },
    { "pinsrd", insert, 4 },
    { "pinsrq", insert, 8 },
    { "insert?128", insert, 16 },
    { "pextrb", extract, 1 },
    { "pextrw", extract, 2 },
    { "pextrd", extract, 4 },
    { "pextrq", extract, 8 },
    { "extract?128", extract, 16 },
    { "punpcklbw", unpack, 1 },
    { "punpcklwd", unpack, 2 },
    { "punpckldq unpcklps", unpack, 4 },
    { "punpcklqdq unpcklpd", unpack, 8 },
    { "punpckhbw", unpack, HIGH + 1 },
    { "punpckhwd", unpack, HIGH + 2 },
    { "punpckhdq unpckhps", unpack, HIGH + 4 },
    { "punpckhqdq unpckhpd", unpack, HIGH + 8 },
    { "pshuflw", shuffle_four, 2 },
    { "pshufhw", shuffle_four, HIGH + 2 },
    { "pshufd permilps", shuffle_four, 4 },
    { "permq permpd", shuffle_four, 8 },
    { "shufps", shuffle_two_sources, 4 },
    { "shufpd", shuffle_two_sources, 8 },
    { "perm2?128", choose_lanes, 0 },
    { "pblendw", blend, 2 },
    { "pblendd blendps", blend, 4 },
    { "blendpd", blend, 8 },
    { "pbroadcastb", broadcast, 1 },
    { "pbroadcastw", broadcast, 2 },
    { "pbroadcastd broadcastss", broadcast, 4 },
    { "pbroadcastq broadcastsd", broadcast, 8 },
    { "broadcast?128", broadcast, LANE },
    { "movsldup", duplicate, 4 },
    { "movshdup", duplicate, HIGH + 4 },
    { "movddup", duplicate, 8 },
    { "pmovzx??", widen, false },
    { "pmovsx??", widen, true },
    { "pack??wb", pack, 1 },
    { "pack??dw", pack, 2 },
    { "pmovmskb", gather_signs, 1 },
    { "movmskps", gather_signs, 4 },
    { "movmskpd", gather_signs, 8 },
    { "aesenc aesdec", aes_round, false },
    { "aesenclast aesdeclast", aes_round, true },
    { "pclmulqdq", multiply_without_carry, 0 },
    { "pshufb", shuffle_bytes, 0 },
    { "palignr", window, 0 },
    { "pslldq", window, 'l' },
    { "psrldq", window, 'r' },
    { "zeroupper", clear_upper_halves, 0 },
    { "*", NULL, 0 },
};

/* An instruction under an AVX-512 mask, or with a broadcast, is left undescribed. */
void x86_64_vector_dataflow(struct dataflow_builder *builder, unsigned unused)
{
    const struct statement *statement = builder->statement;
    (void)unused;
    for (unsigned i = 0; i < statement->count; i++)
        if (argument_has(&statement->arguments[i], "{"))
            return;
    dataflow_apply_rules(builder, rules, statement->mnemonic + is_vex(builder));
}
