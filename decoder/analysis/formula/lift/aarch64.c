/* AArch64's integer instructions. */
#include "decoder/analysis/formula/lift/aarch64.h"
#include "decoder/arch/condition.h"

/* Added to an operation in a rule's variant. */
enum {
    OP_MASK = 0xff,
    INVERTS = 1 << 8,    /* the second operand */
    FLAGS = 1 << 9,      /* it sets them */
    DISCARDS = 1 << 10,  /* it has no destination */
    FROM_ZERO = 1 << 11, /* the first operand is left out, and is 0 */
    CARRIES = 1 << 12,
    SIGNED = 1 << 13,
    INCREMENTS = 1 << 14,
};

static unsigned bits_of(const struct term *term)
{
    return term->size == 4 ? 32 : 64;
}

static expr shift_term(struct executor *x, const struct term *term, expr value, unsigned bits)
{
    static const uint8_t ops[] = { [SHIFT_LEFT] = EXPR_SHL,
                                   [SHIFT_RIGHT] = EXPR_SHR,
                                   [SHIFT_SIGNED] = EXPR_SAR,
                                   [SHIFT_ROTATE_RIGHT] = EXPR_ROR };
    if (term->extension)
        value = sym_widen(x, value, 8 * term->extension, bits, term->is_signed);
    return term->amount && term->shift < COUNT_OF(ops)
               ? sym_with(x, ops[term->shift], bits, value, term->amount)
               : value;
}

expr aarch64_read(struct executor *x, const struct term *term, unsigned bits)
{
    expr value = term->kind == TERM_REGISTER ? sym_register(x, term->slot, bits_of(term))
                                             : sym_number(x, term->number & low_bits(bits));
    return shift_term(x, term, value, bits);
}

void aarch64_write(struct executor *x, const struct term *term, expr value)
{
    if (term->kind == TERM_REGISTER)
        sym_set_register(x, term->slot, expr_low(sym_pool(x), value, bits_of(term)));
}

expr aarch64_address(struct executor *x, const struct term *memory)
{
    if (memory->kind != TERM_MEMORY || memory->slot == NO_SLOT || !address_is_needed(x, memory))
        return NO_EXPR;
    expr offset =
        memory->index == NO_SLOT
            ? sym_number(x, memory->number)
            : shift_term(x, memory, sym_register(x, memory->index, 8 * memory->index_size), 64);
    return sym_op(x, EXPR_ADD, 64, sym_register(x, memory->slot, 64), offset);
}

void aarch64_write_back(struct executor *x, const struct term *memory)
{
    const struct term *after = memory + 1;
    if (memory->kind != TERM_MEMORY || !(memory->writes_back || after->kind) ||
        !(sym_holds(x, memory->slot) || (after->kind && sym_holds(x, after->slot))))
        return;
    expr step = after->kind ? aarch64_read(x, after, 64) : sym_number(x, memory->number);
    sym_set_register(x, memory->slot,
                     sym_op(x, EXPR_ADD, 64, sym_register(x, memory->slot, 64), step));
}

static bool lift_move(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]);
    expr value = aarch64_read(x, &in->terms[1], bits);
    aarch64_write(x, &in->terms[0], in->variant & INVERTS ? sym_not(x, bits, value) : value);
    return true;
}

static bool lift_keep(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *part = &in->terms[1];
    aarch64_write(x, to,
                  expr_insert(sym_pool(x), aarch64_read(x, to, bits_of(to)),
                              sym_number(x, part->number), part->amount & 48, 16));
    return true;
}

static bool lift_arithmetic(struct executor *x, const struct lifted *in)
{
    enum expr_op op = in->variant & OP_MASK;
    const struct term *from = &in->terms[!(in->variant & DISCARDS)];
    unsigned bits = bits_of(&in->terms[0]);
    expr a = in->variant & FROM_ZERO ? sym_number(x, 0) : aarch64_read(x, from++, bits);
    expr b = aarch64_read(x, from, bits), carry = NO_EXPR;
    if (in->variant & INVERTS)
        b = sym_not(x, bits, b);
    if (in->variant & CARRIES)
        carry = sym_test(x, TEST_NOT_BELOW | (op == EXPR_SUB));
    if (op >= EXPR_SHL && op <= EXPR_ROR)
        b = sym_with(x, EXPR_AND, bits, b, bits - 1);
    struct flag_source flags = { op == EXPR_ADD ? FLAGS_OF_SUM : FLAGS_OF_DIFFERENCE, bits, .a = a,
                                 .b = b, .carry = carry };
    bool is_sum = op == EXPR_ADD || op == EXPR_SUB;
    if (!is_sum || !(in->variant & DISCARDS)) {
        expr result = sym_op(x, op, bits, a, b);
        if (!(in->variant & DISCARDS))
            aarch64_write(x, &in->terms[0], carry ? sym_op(x, op, bits, result, carry) : result);
        if (!is_sum)
            flags = (struct flag_source){ FLAGS_OF_RESULT, bits, .a = result };
    }
    if (in->variant & FLAGS)
        sym_set_flags(x, EVERY_FLAG, flags);
    return true;
}

static bool lift_multiply(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]);
    expr a = aarch64_read(x, &in->terms[1], bits), b = aarch64_read(x, &in->terms[2], bits);
    if (in->variant & SIGNED) {
        a = sym_widen(x, a, 32, 64, true);
        b = sym_widen(x, b, 32, 64, true);
    }
    expr product = sym_op(x, EXPR_MUL, bits, a, b);
    expr addend = in->count > 3 ? aarch64_read(x, &in->terms[3], bits) : sym_number(x, 0);
    aarch64_write(x, &in->terms[0], sym_op(x, in->variant & OP_MASK, bits, addend, product));
    return true;
}

static bool lift_unary(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]);
    aarch64_write(x, &in->terms[0],
                  expr_unary(sym_pool(x), in->variant, bits, aarch64_read(x, &in->terms[1], bits)));
    return true;
}

static bool lift_leading_signs(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]);
    expr value = aarch64_read(x, &in->terms[1], bits);
    value = sym_op(x, EXPR_XOR, bits, value, sym_with(x, EXPR_SAR, bits, value, 1));
    value = expr_unary(sym_pool(x), EXPR_LEADING_ZEROS, bits, value);
    aarch64_write(x, &in->terms[0], sym_with(x, EXPR_SUB, bits, value, 1));
    return true;
}

/* rev16 and rev32, whose variant is the size of the parts. */
static bool lift_swap_parts(struct executor *x, const struct lifted *in)
{
    byte_ref from[8], to[8];
    unsigned size = bits_of(&in->terms[0]) / 8;
    sym_split(x, aarch64_read(x, &in->terms[1], 8 * size), size, from);
    for (unsigned i = 0; i < size; i++)
        to[i] = from[i ^ (in->variant - 1)];
    aarch64_write(x, &in->terms[0], sym_join(x, to, size));
    return true;
}

static bool lift_extension(struct executor *x, const struct lifted *in)
{
    expr value = aarch64_read(x, &in->terms[1], 32);
    aarch64_write(x, &in->terms[0],
                  sym_widen(x, value, in->variant, bits_of(&in->terms[0]), in->mnemonic[0] == 's'));
    return true;
}

/* The variant is 1 where the field moves up from bit 0, and 0 where it moves down to there. */
static bool lift_bit_field(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0], *numbers = &in->terms[in->count > 3 ? 2 : 1];
    unsigned bits = bits_of(to), lowest = numbers[0].number & 63, count = numbers[1].number & 127;
    if (!count || lowest + count > bits)
        return false;
    expr value = in->count > 3 ? aarch64_read(x, &in->terms[1], bits) : sym_number(x, 0);
    value = sym_bits(x, value, in->variant ? 0 : lowest, count);
    lowest = in->variant ? lowest : 0;
    if (in->mnemonic[0] == 'b')
        value = expr_insert(sym_pool(x), aarch64_read(x, to, bits), value, lowest, count);
    else
        value = sym_with(x, EXPR_SHL, bits,
                         sym_widen(x, value, count, bits, in->mnemonic[0] == 's'), lowest);
    aarch64_write(x, to, value);
    return true;
}

static bool lift_extract(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]), lowest = in->terms[3].number % bits;
    expr high = sym_with(x, EXPR_SHL, bits, aarch64_read(x, &in->terms[1], bits), bits - lowest);
    expr low = sym_with(x, EXPR_SHR, bits, aarch64_read(x, &in->terms[2], bits), lowest);
    aarch64_write(x, &in->terms[0], sym_op(x, EXPR_OR, bits, high, low));
    return true;
}

/* csel and its kin. The short forms, such as cinc and cset, name the opposite condition. */
static bool lift_select(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]);
    expr a = in->count > 2 ? aarch64_read(x, &in->terms[1], bits) : sym_number(x, 0);
    expr b = in->count > 3 ? aarch64_read(x, &in->terms[2], bits) : a;
    if (in->variant & INVERTS)
        b = sym_not(x, bits, b);
    if (in->variant & INCREMENTS)
        b = sym_with(x, EXPR_ADD, bits, b, 1);
    aarch64_write(x, &in->terms[0], sym_select(x, sym_test(x, in->test ^ (in->count <= 3)), a, b));
    return true;
}

static bool lift_conditional_compare(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(&in->terms[0]), nzcv = in->terms[2].number;
    struct flag_source flags = { in->variant, bits, .guard = sym_test(x, in->test) };
    flags.otherwise = (nzcv >> 3 & 1) << SIGN_FLAG | (nzcv >> 2 & 1) << ZERO_FLAG |
                      (nzcv >> 1 & 1) << CARRY_FLAG | (nzcv & 1) << OVERFLOW_FLAG;
    flags.a = aarch64_read(x, &in->terms[0], bits);
    flags.b = aarch64_read(x, &in->terms[1], bits);
    sym_set_flags(x, EVERY_FLAG, flags);
    return true;
}

static bool lift_branch(struct executor *x, const struct lifted *in)
{
    sym_branch(x, sym_test(x, in->test));
    return true;
}

/* The variant is 1 where it branches on zero. */
static bool lift_test_and_branch(struct executor *x, const struct lifted *in)
{
    expr value = aarch64_read(x, &in->terms[0], bits_of(&in->terms[0]));
    if (in->mnemonic[0] == 't')
        value = sym_bits(x, value, in->terms[1].number & 63, 1);
    sym_branch(x, sym_with(x, EXPR_XOR, 1, sym_with(x, EXPR_EQUAL, 64, value, 0), !in->variant));
    return true;
}

static bool lift_jump(struct executor *x, const struct lifted *in)
{
    unsigned slot = in->count ? in->terms[0].slot : sym_context(x)->trace->arch->link;
    if (sym_holds(x, slot))
        sym_pin(x, sym_register(x, slot, 64));
    return true;
}

/* The size that the end of a load's or store's mnemonic gives, or else its register's. */
static unsigned transfer_size(const struct lifted *in, const struct term *data)
{
    char last = in->mnemonic[strlen(in->mnemonic) - 1];
    return last == 'b' ? 1 : last == 'h' ? 2 : last == 'w' ? 4 : bits_of(data) / 8;
}

/* The variant is the number of registers. */
static bool lift_load(struct executor *x, const struct lifted *in)
{
    const struct term *memory = &in->terms[in->variant];
    unsigned size = transfer_size(in, &in->terms[0]);
    bool is_signed = strchr(in->mnemonic, 's');
    expr address = aarch64_address(x, memory), values[2];
    for (int i = 0; i < in->variant; i++)
        values[i] = sym_load(x, address, i * size, size);
    aarch64_write_back(x, memory);
    for (int i = 0; i < in->variant; i++)
        aarch64_write(x, &in->terms[i],
                      sym_widen(x, values[i], 8 * size, bits_of(&in->terms[i]), is_signed));
    return true;
}

static bool lift_store(struct executor *x, const struct lifted *in)
{
    bool is_exclusive = strchr(in->mnemonic, 'x');
    const struct term *data = &in->terms[is_exclusive], *memory = data + in->variant;
    unsigned size = transfer_size(in, data);
    if (is_exclusive && !sym_context(x)->step->access_count)
        return true;
    expr address = aarch64_address(x, memory);
    for (int i = 0; i < in->variant; i++)
        sym_store(x, address, i * size, size, aarch64_read(x, &data[i], 64));
    aarch64_write_back(x, memory);
    return true;
}

static bool lift_crc(struct executor *x, const struct lifted *in)
{
    expr crc = aarch64_read(x, &in->terms[1], 32), data = aarch64_read(x, &in->terms[2], 64);
    aarch64_write(x, &in->terms[0],
                  crc_update(x, in->variant ? CRC32C_POLYNOMIAL : CRC32_POLYNOMIAL, crc, data,
                             transfer_size(in, &in->terms[2])));
    return true;
}

static const struct lift_rule rules[] = {
    { "mov movz", lift_move, 0 },
    { "mvn movn", lift_move, INVERTS },
    { "movk", lift_keep, 0 },
    { "add", lift_arithmetic, EXPR_ADD },
    { "adds", lift_arithmetic, EXPR_ADD | FLAGS },
    { "cmn", lift_arithmetic, EXPR_ADD | FLAGS | DISCARDS },
    { "adc", lift_arithmetic, EXPR_ADD | CARRIES },
    { "adcs", lift_arithmetic, EXPR_ADD | CARRIES | FLAGS },
    { "sub", lift_arithmetic, EXPR_SUB },
    { "subs", lift_arithmetic, EXPR_SUB | FLAGS },
    { "cmp", lift_arithmetic, EXPR_SUB | FLAGS | DISCARDS },
    { "neg", lift_arithmetic, EXPR_SUB | FROM_ZERO },
    { "negs", lift_arithmetic, EXPR_SUB | FROM_ZERO | FLAGS },
    { "sbc", lift_arithmetic, EXPR_SUB | CARRIES },
    { "sbcs", lift_arithmetic, EXPR_SUB | CARRIES | FLAGS },
    { "ngc", lift_arithmetic, EXPR_SUB | CARRIES | FROM_ZERO },
    { "ngcs", lift_arithmetic, EXPR_SUB | CARRIES | FROM_ZERO | FLAGS },
    { "and", lift_arithmetic, EXPR_AND },
    { "ands", lift_arithmetic, EXPR_AND | FLAGS },
    { "tst", lift_arithmetic, EXPR_AND | FLAGS | DISCARDS },
    { "bic", lift_arithmetic, EXPR_AND | INVERTS },
    { "bics", lift_arithmetic, EXPR_AND | INVERTS | FLAGS },
    { "orr", lift_arithmetic, EXPR_OR },
    { "orn", lift_arithmetic, EXPR_OR | INVERTS },
    { "eor", lift_arithmetic, EXPR_XOR },
    { "eon", lift_arithmetic, EXPR_XOR | INVERTS },
    { "lsl lslv", lift_arithmetic, EXPR_SHL },
    { "lsr lsrv", lift_arithmetic, EXPR_SHR },
    { "asr asrv", lift_arithmetic, EXPR_SAR },
    { "ror rorv", lift_arithmetic, EXPR_ROR },
    { "udiv", lift_arithmetic, EXPR_UDIV },
    { "sdiv", lift_arithmetic, EXPR_SDIV },
    { "umulh", lift_arithmetic, EXPR_UMUL_HIGH },
    { "smulh", lift_arithmetic, EXPR_SMUL_HIGH },
    { "mul madd umull umaddl", lift_multiply, EXPR_ADD },
    { "mneg msub umnegl umsubl", lift_multiply, EXPR_SUB },
    { "smull smaddl", lift_multiply, EXPR_ADD | SIGNED },
    { "smnegl smsubl", lift_multiply, EXPR_SUB | SIGNED },
    { "rev rev64", lift_unary, EXPR_SWAP_BYTES },
    { "rbit", lift_unary, EXPR_REVERSE_BITS },
    { "clz", lift_unary, EXPR_LEADING_ZEROS },
    { "cls", lift_leading_signs, 0 },
    { "rev16", lift_swap_parts, 2 },
    { "rev32", lift_swap_parts, 4 },
    { "?xtb", lift_extension, 8 },
    { "?xth", lift_extension, 16 },
    { "?xtw", lift_extension, 32 },
    { "ubfx sbfx bfxil", lift_bit_field, 0 },
    { "ubfiz sbfiz bfi bfc", lift_bit_field, 1 },
    { "extr", lift_extract, 0 },
    { "csel", lift_select, 0 },
    { "csinc cinc cset", lift_select, INCREMENTS },
    { "csinv cinv csetm", lift_select, INVERTS },
    { "csneg cneg", lift_select, INVERTS | INCREMENTS },
    { "ccmp", lift_conditional_compare, FLAGS_OF_DIFFERENCE },
    { "ccmn", lift_conditional_compare, FLAGS_OF_SUM },
    { "b.?? bc.??", lift_branch, 0 },
    { "cbz tbz", lift_test_and_branch, 1 },
    { "cbnz tbnz", lift_test_and_branch, 0 },
    { "br bra* blr* ret*", lift_jump, 0 },
    { "ldr ldrb ldrh ldrs? ldur* ldtr* ldar* ldapr* ldapur* ldxr* ldaxr*", lift_load, 1 },
    { "ldp ldpsw ldnp ldxp ldaxp", lift_load, 2 },
    { "str strb strh stur* sttr* stlr* stlur* stxr* stlxr*", lift_store, 1 },
    { "stp stnp stxp stlxp", lift_store, 2 },
    { "crc32?", lift_crc, 0 },
    { "crc32c?", lift_crc, 1 },
    { "b bl adr adrp nop prfm prfum svc", lift_nothing, 0 },
    { 0 },
};

static const struct lift_rule *decode(const struct statement *statement, struct lifted *in)
{
    const char *dot = strchr(statement->mnemonic, '.');
    bool has_vectors = false;
    arm_syntax_decode(statement, in);
    if (dot)
        in->test = nzcv_condition_named(dot + 1);
    for (unsigned i = 0; i < in->count; i++) {
        const struct term *term = &in->terms[i];
        has_vectors |= term->kind == TERM_VECTOR;
        if ((term->kind == TERM_OTHER && statement->arguments[i].register_count) ||
            (term->kind == TERM_REGISTER && term->slot > 31))
            return NULL;
    }
    return in->test == NZCV_NO_CONDITION ? NULL : has_vectors ? aarch64_vector_rules : rules;
}

const struct lifter aarch64_lifter = { ARCH_AARCH64, { 31, 30, 29, 28, 0 }, false, decode, NULL };
