/* x86-64's integer instructions. */
#include "decoder/analysis/formula/lift/x86_64.h"

enum { RAX, RBX, RCX, RDX, RSI, RDI, RBP = 14, RSP };

/* Added to an operation in a rule's variant. */
enum { OP_MASK = 0xff, DISCARDS = 1 << 8, CARRIES = 1 << 9 };

enum { CARRY_AND_OVERFLOW = 1 << CARRY_FLAG | 1 << OVERFLOW_FLAG, DIRECTION_BIT = 10 };
enum { BUT_CARRY_AND_ZERO = BUT_CARRY & ~(1 << ZERO_FLAG) };

static struct term register_term(unsigned slot, unsigned size)
{
    return (struct term){ .kind = TERM_REGISTER, .slot = slot, .size = size };
}

static expr sum_of_parts(struct executor *x, const struct term *memory, unsigned bits)
{
    expr sum = memory->slot == NO_SLOT ? sym_number(x, 0) : sym_register(x, memory->slot, bits);
    if (memory->index != NO_SLOT)
        sum = sym_op(
            x, EXPR_ADD, bits, sum,
            sym_with(x, EXPR_MUL, bits, sym_register(x, memory->index, bits), memory->amount));
    return sym_with(x, EXPR_ADD, bits, sum, memory->number);
}

expr x86_64_address(struct executor *x, const struct term *memory)
{
    if (!address_is_needed(x, memory) || (memory->is_far && !sym_recorded_address(x)))
        return NO_EXPR;
    expr sum = sum_of_parts(x, memory, 8 * memory->index_size);
    uint64_t rest = sym_recorded_address(x) - expr_at(sym_pool(x), sum)->value;
    return memory->is_far ? sym_with(x, EXPR_ADD, 64, sum, rest) : sum;
}

expr x86_64_read(struct executor *x, const struct term *term, unsigned size)
{
    if (term->kind == TERM_MEMORY)
        return sym_load(x, x86_64_address(x, term), 0, size);
    if (term->kind != TERM_REGISTER)
        return sym_number(x, term->number & low_bits(8 * size));
    return sym_bits(x, sym_register(x, term->slot, 8 * (size + term->offset)), 8 * term->offset,
                    8 * size);
}

void x86_64_write(struct executor *x, const struct term *term, expr value)
{
    if (term->kind == TERM_MEMORY)
        sym_store(x, x86_64_address(x, term), 0, term->size, value);
    else if (term->kind == TERM_REGISTER && term->size >= 4)
        sym_set_register(x, term->slot, expr_low(sym_pool(x), value, 8 * term->size));
    else if (term->kind == TERM_REGISTER)
        sym_set_register(x, term->slot,
                         expr_insert(sym_pool(x), sym_register(x, term->slot, 64), value,
                                     8 * term->offset, 8 * term->size));
}

static expr read_term(struct executor *x, const struct lifted *in, unsigned index)
{
    const struct term *term = &in->terms[index];
    return x86_64_read(x, term, term->size ? term->size : in->terms[0].size);
}

static unsigned bits_of(const struct lifted *in)
{
    return 8 * in->terms[0].size;
}

static bool set_result(struct executor *x, const struct lifted *in, expr value)
{
    x86_64_write(x, &in->terms[0], value);
    return true;
}

static void flags_of_result(struct executor *x, unsigned flags, unsigned bits, expr result)
{
    sym_set_flags(x, flags, (struct flag_source){ FLAGS_OF_RESULT, bits, .a = result });
}

/* For flags that are undefined, or that compilers never test. */
static void flags_not_followed(struct executor *x, unsigned flags, expr result)
{
    sym_set_flags(x, flags, (struct flag_source){ FLAGS_UNDEFINED, .a = result });
}

/* The variant is 1 where it extends the sign. */
static bool lift_move(struct executor *x, const struct lifted *in)
{
    expr value = read_term(x, in, 1);
    return set_result(
        x, in, in->variant ? sym_widen(x, value, 8 * in->terms[1].size, bits_of(in), true) : value);
}

static bool lift_address(struct executor *x, const struct lifted *in)
{
    const struct term *memory = &in->terms[1];
    unsigned bits = min_u64(bits_of(in), 8 * memory->index_size);
    return memory->is_far ? bits_of(in) >= 32 : set_result(x, in, sum_of_parts(x, memory, bits));
}

static bool lift_arithmetic(struct executor *x, const struct lifted *in)
{
    enum expr_op op = in->variant & OP_MASK;
    const struct term *terms = in->terms;
    unsigned bits = bits_of(in);
    bool is_same = terms[0].kind == TERM_REGISTER && terms[1].kind == TERM_REGISTER &&
                   terms[0].slot == terms[1].slot && terms[0].offset == terms[1].offset;
    expr a = read_term(x, in, 0), b = is_same ? a : read_term(x, in, 1);
    expr carry = in->variant & CARRIES ? sym_flag(x, CARRY_FLAG) : NO_EXPR, result = NO_EXPR;
    bool is_sum = op == EXPR_ADD || op == EXPR_SUB;
    if (!is_sum || !(in->variant & DISCARDS))
        result = sym_op(x, op, bits, a, b);
    if (!(in->variant & DISCARDS))
        set_result(x, in, carry ? sym_op(x, op, bits, result, carry) : result);
    if (is_sum)
        sym_set_flags(x, EVERY_FLAG,
                      (struct flag_source){ op == EXPR_ADD ? FLAGS_OF_SUM : FLAGS_OF_DIFFERENCE,
                                            bits, .a = a, .b = b, .carry = carry });
    else
        flags_of_result(x, EVERY_FLAG, bits, result);
    return true;
}

/* adcx and adox, whose variant is the flag that they carry through. */
static bool lift_add_through(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    expr a = read_term(x, in, 0), b = read_term(x, in, 1), carry = sym_flag(x, in->variant);
    expr partial = sym_op(x, EXPR_ADD, bits, a, b), sum = sym_op(x, EXPR_ADD, bits, partial, carry);
    expr first = sym_op(x, EXPR_BELOW, bits, partial, a);
    sym_set_flag(x, in->variant,
                 sym_op(x, EXPR_OR, 1, first, sym_op(x, EXPR_BELOW, bits, sum, partial)));
    return set_result(x, in, sum);
}

/* inc, dec and neg. */
static bool lift_step(struct executor *x, const struct lifted *in)
{
    bool negates = in->mnemonic[0] == 'n';
    expr value = read_term(x, in, 0), other = sym_number(x, !negates);
    struct flag_source flags = { in->variant == EXPR_ADD ? FLAGS_OF_SUM : FLAGS_OF_DIFFERENCE,
                                 bits_of(in), .a = negates ? other : value,
                                 .b = negates ? value : other };
    sym_set_flags(x, negates ? EVERY_FLAG : BUT_CARRY, flags);
    return set_result(x, in, sym_op(x, in->variant, bits_of(in), flags.a, flags.b));
}

static bool lift_not(struct executor *x, const struct lifted *in)
{
    return set_result(x, in, sym_not(x, bits_of(in), read_term(x, in, 0)));
}

static expr read_count(struct executor *x, const struct lifted *in, unsigned index)
{
    expr count = index < in->count ? x86_64_read(x, &in->terms[index], 1) : sym_number(x, 1);
    return sym_bits(x, count, 0, bits_of(in) == 64 ? 6 : 5);
}

/* The flags after a shift or rotation of `value`. The carry is the last bit that went out. */
static void flags_of_shift(struct executor *x, const struct lifted *in, expr value, expr count,
                           expr result, bool is_left)
{
    const struct expr_node *node = expr_at(sym_pool(x), count);
    bool rotates = in->mnemonic[0] == 'r';
    unsigned bits = bits_of(in);
    if (node->op != EXPR_CONSTANT) {
        flags_not_followed(x, rotates ? CARRY_AND_OVERFLOW : EVERY_FLAG, NO_EXPR);
        return;
    }
    if (!node->value)
        return;
    if (!rotates)
        flags_of_result(x, EVERY_FLAG, bits, result);
    flags_not_followed(x, 1 << OVERFLOW_FLAG, value);
    if (!rotates && node->value >= bits) {
        flags_not_followed(x, 1 << CARRY_FLAG, value);
        return;
    }
    unsigned last = (is_left ? bits - node->value : node->value - 1) & (bits - 1);
    sym_set_flags(x, 1 << CARRY_FLAG, (struct flag_source){ FLAGS_GIVEN, last + 1, .a = value });
}

static bool lift_shift(struct executor *x, const struct lifted *in)
{
    expr value = read_term(x, in, 0), count = read_count(x, in, 1);
    expr result = sym_op(x, in->variant, bits_of(in), value, count);
    flags_of_shift(x, in, value, count, result, in->variant == EXPR_SHL || in->variant == EXPR_ROL);
    return set_result(x, in, result);
}

/* shlx and its kin, which leave the flags alone. */
static bool lift_plain_shift(struct executor *x, const struct lifted *in)
{
    expr value = read_term(x, in, 1);
    return set_result(x, in, sym_op(x, in->variant, bits_of(in), value, read_count(x, in, 2)));
}

static bool lift_double_shift(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    expr value = read_term(x, in, 0), other = read_term(x, in, 1), count = read_count(x, in, 2);
    expr rest = sym_op(x, EXPR_SUB, bits, sym_number(x, bits), count);
    rest = sym_op(x, in->variant == EXPR_SHL ? EXPR_SHR : EXPR_SHL, bits, other, rest);
    expr result = sym_op(x, EXPR_OR, bits, sym_op(x, in->variant, bits, value, count), rest);
    flags_of_shift(x, in, value, count, result, in->variant == EXPR_SHL);
    return set_result(x, in, result);
}

/* rcl and rcr, by one place. */
static bool lift_rotate_with_carry(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    bool is_left = in->variant == EXPR_SHL;
    if (in->count > 1 && (in->terms[1].kind != TERM_NUMBER || in->terms[1].number != 1))
        return false;
    expr value = read_term(x, in, 0);
    expr carry = sym_with(x, EXPR_SHL, bits, sym_flag(x, CARRY_FLAG), is_left ? 0 : bits - 1);
    expr result = sym_op(x, EXPR_OR, bits, sym_with(x, in->variant, bits, value, 1), carry);
    flags_of_shift(x, in, value, sym_number(x, 1), result, is_left);
    return set_result(x, in, result);
}

static expr high_product(struct executor *x, unsigned bits, bool is_signed, expr a, expr b)
{
    if (bits == 64)
        return sym_op(x, is_signed ? EXPR_SMUL_HIGH : EXPR_UMUL_HIGH, bits, a, b);
    a = sym_widen(x, a, bits, 64, is_signed);
    return sym_bits(x, sym_op(x, EXPR_MUL, 64, a, sym_widen(x, b, bits, 64, is_signed)), bits,
                    bits);
}

/* Sets the accumulator and its extension, which for bytes are al and ah. */
static void set_pair(struct executor *x, unsigned size, expr low, expr high)
{
    struct term first = register_term(RAX, max_u64(size, 2)), second = register_term(RDX, size);
    x86_64_write(x, &first, size == 1 ? expr_insert(sym_pool(x), low, high, 8, 8) : low);
    if (size > 1)
        x86_64_write(x, &second, high);
}

/* The variant is 1 where it is signed. */
static bool lift_multiply(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    expr a = in->count == 1 ? sym_register(x, RAX, bits) : read_term(x, in, in->count - 2);
    expr b = read_term(x, in, in->count - 1), low = sym_op(x, EXPR_MUL, bits, a, b);
    flags_not_followed(x, EVERY_FLAG, low);
    if (in->count > 1)
        return set_result(x, in, low);
    expr high = high_product(x, bits, in->variant, a, b);
    if (!in->variant) {
        expr overflows = sym_not(x, 1, sym_with(x, EXPR_EQUAL, bits, high, 0));
        sym_set_flag(x, CARRY_FLAG, overflows);
        sym_set_flag(x, OVERFLOW_FLAG, overflows);
    }
    set_pair(x, bits / 8, low, high);
    return true;
}

static bool lift_plain_multiply(struct executor *x, const struct lifted *in)
{
    expr a = sym_register(x, RDX, bits_of(in)), b = read_term(x, in, 2);
    if (in->terms[0].slot != in->terms[1].slot)
        x86_64_write(x, &in->terms[1], sym_op(x, EXPR_MUL, bits_of(in), a, b));
    return set_result(x, in, high_product(x, bits_of(in), false, a, b));
}

/* The variant is 1 where it is signed. */
static bool lift_divide(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in), wide = bits;
    expr low = sym_register(x, RAX, bits), divisor = read_term(x, in, 0);
    expr high =
        bits == 8 ? sym_bits(x, sym_register(x, RAX, 16), 8, 8) : sym_register(x, RDX, bits);
    if (high != (in->variant ? sym_with(x, EXPR_SAR, bits, low, bits - 1) : sym_number(x, 0))) {
        if (bits == 64)
            return false;
        wide = 2 * bits;
        low = expr_insert(sym_pool(x), low, high, bits, bits);
        divisor = sym_widen(x, divisor, bits, wide, in->variant);
    }
    expr quotient = sym_op(x, in->variant ? EXPR_SDIV : EXPR_UDIV, wide, low, divisor);
    flags_not_followed(x, EVERY_FLAG, quotient);
    set_pair(x, bits / 8, sym_bits(x, quotient, 0, bits),
             sym_op(x, in->variant ? EXPR_SREM : EXPR_UREM, wide, low, divisor));
    return true;
}

/* cbw, cwde and cdqe. The variant is the size that they make. */
static bool lift_extend_accumulator(struct executor *x, const struct lifted *in)
{
    struct term to = register_term(RAX, in->variant);
    x86_64_write(x, &to,
                 sym_widen(x, sym_register(x, RAX, 4 * to.size), 4 * to.size, 8 * to.size, true));
    return true;
}

/* cwd, cdq and cqo. */
static bool lift_spread_sign(struct executor *x, const struct lifted *in)
{
    struct term to = register_term(RDX, in->variant);
    unsigned bits = 8 * to.size;
    x86_64_write(x, &to, sym_with(x, EXPR_SAR, bits, sym_register(x, RAX, bits), bits - 1));
    return true;
}

static bool lift_swap(struct executor *x, const struct lifted *in)
{
    expr value = read_term(x, in, in->count - 1);
    return set_result(x, in, expr_unary(sym_pool(x), EXPR_SWAP_BYTES, bits_of(in), value));
}

/* xchg, and xadd if the variant is 1. */
static bool lift_exchange(struct executor *x, const struct lifted *in)
{
    const struct term *terms = in->terms;
    /* Halves of one register would be checked one at a time. */
    if (terms[0].kind == terms[1].kind && terms[0].slot == terms[1].slot)
        return false;
    expr a = read_term(x, in, 0), b = read_term(x, in, 1);
    if (in->variant) {
        sym_set_flags(x, EVERY_FLAG,
                      (struct flag_source){ FLAGS_OF_SUM, bits_of(in), .a = a, .b = b });
        b = sym_op(x, EXPR_ADD, bits_of(in), a, b);
    }
    bool is_second_first = terms[1].kind == TERM_MEMORY;
    x86_64_write(x, &terms[is_second_first], is_second_first ? a : b);
    x86_64_write(x, &terms[!is_second_first], is_second_first ? b : a);
    return true;
}

static bool lift_count(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    expr value = read_term(x, in, 1), count = expr_unary(sym_pool(x), in->variant, bits, value);
    expr is_zero = expr_settled(sym_pool(x), sym_with(x, EXPR_EQUAL, bits, value, 0));
    bool scans = in->mnemonic[0] == 'b';
    flags_of_result(x, EVERY_FLAG, bits, scans || in->variant == EXPR_COUNT_ONES ? value : count);
    flags_not_followed(x, scans ? BUT_CARRY_AND_ZERO | 1 << CARRY_FLAG : BUT_CARRY_AND_ZERO, value);
    if (!scans && in->variant != EXPR_COUNT_ONES)
        sym_set_flag(x, CARRY_FLAG, is_zero);
    /* A scan of zero leaves its destination as it was. */
    if (scans && sym_pin(x, is_zero)) {
        sym_set_register(x, in->terms[0].slot, sym_register(x, in->terms[0].slot, 64));
        return true;
    }
    if (scans && in->variant == EXPR_LEADING_ZEROS)
        count = sym_op(x, EXPR_SUB, bits, sym_number(x, bits - 1), count);
    return set_result(x, in, count);
}

/* The variant is what becomes of the bit, or EXPR_CONSTANT if nothing does. */
static bool lift_bit_test(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    if (in->terms[0].kind == TERM_MEMORY && in->terms[1].kind == TERM_REGISTER)
        return false;
    expr value = read_term(x, in, 0),
         place = sym_with(x, EXPR_AND, bits, read_term(x, in, 1), bits - 1);
    sym_set_flag(x, CARRY_FLAG, sym_bits(x, sym_op(x, EXPR_SHR, bits, value, place), 0, 1));
    flags_not_followed(x, BUT_CARRY_AND_ZERO, sym_op(x, EXPR_SHR, bits, value, place));
    if (in->variant == EXPR_CONSTANT)
        return true;
    expr bit = sym_op(x, EXPR_SHL, bits, sym_number(x, 1), place);
    return set_result(
        x, in,
        sym_op(x, in->variant, bits, value, in->variant == EXPR_AND ? sym_not(x, bits, bit) : bit));
}

/* andn, blsi, blsr, blsmsk, bzhi and bextr, told apart by their last letters. */
static bool lift_bit_trick(struct executor *x, const struct lifted *in)
{
    unsigned bits = bits_of(in);
    expr a = read_term(x, in, 1), b = in->count > 2 ? read_term(x, in, 2) : a, result;
    expr one = sym_number(x, 1), carry = sym_number(x, 0);
    if (in->mnemonic[0] == 'a') {
        result = sym_op(x, EXPR_AND, bits, sym_not(x, bits, a), b);
    } else if (in->count > 2) {
        bool extracts = in->mnemonic[1] == 'e';
        expr length = sym_bits(x, b, extracts ? 8 : 0, 8);
        expr mask = sym_op(x, EXPR_SUB, bits, sym_op(x, EXPR_SHL, bits, one, length), one);
        if (extracts)
            a = sym_op(x, EXPR_SHR, bits, a, sym_bits(x, b, 0, 8));
        else
            carry = sym_not(x, 1, sym_with(x, EXPR_BELOW, 8, length, bits));
        result = sym_op(x, EXPR_AND, bits, a, mask);
    } else {
        bool isolates = in->mnemonic[3] == 'i';
        b = sym_op(x, EXPR_SUB, bits, isolates ? sym_number(x, 0) : a, isolates ? a : one);
        result = sym_op(x, in->mnemonic[3] == 'm' ? EXPR_XOR : EXPR_AND, bits, a, b);
        carry = sym_with(x, EXPR_XOR, 1, sym_with(x, EXPR_EQUAL, bits, a, 0), isolates);
    }
    flags_of_result(x, EVERY_FLAG, bits, result);
    flags_not_followed(x, 1 << PARITY_FLAG | (in->mnemonic[1] == 'e') << SIGN_FLAG, result);
    sym_set_flag(x, CARRY_FLAG, carry);
    return set_result(x, in, result);
}

static bool lift_set(struct executor *x, const struct lifted *in)
{
    return set_result(x, in, sym_test(x, in->test));
}

static bool lift_select(struct executor *x, const struct lifted *in)
{
    expr old = read_term(x, in, 0), value = read_term(x, in, 1);
    return set_result(x, in, sym_select(x, sym_test(x, in->test), value, old));
}

static bool lift_branch(struct executor *x, const struct lifted *in)
{
    sym_branch(x, in->variant ? sym_with(x, EXPR_EQUAL, 64, sym_register(x, RCX, in->variant), 0)
                              : sym_test(x, in->test));
    return true;
}

static bool lift_jump(struct executor *x, const struct lifted *in)
{
    bool returns = in->mnemonic[0] == 'r';
    if (returns && sym_recorded_address(x))
        sym_pin(x, sym_load(x, NO_EXPR, 0, 8));
    else if (!returns)
        sym_pin(x, x86_64_read(x, &in->terms[0], 8));
    return true;
}

static bool lift_push(struct executor *x, const struct lifted *in)
{
    unsigned size = in->terms[0].size == 2 ? 2 : 8;
    expr value = x86_64_read(x, &in->terms[0], size);
    sym_store(x, sym_with(x, EXPR_SUB, 64, sym_register(x, RSP, 64), size), 0, size, value);
    return true;
}

static bool lift_pop(struct executor *x, const struct lifted *in)
{
    struct term to = in->count ? in->terms[0] : register_term(RBP, 8);
    x86_64_write(x, &to, sym_load(x, sym_register(x, in->count ? RSP : RBP, 64), 0, to.size));
    return true;
}

/* movs, stos and lods. A trace may show each repetition as a step, or all as one. */
static bool lift_string(struct executor *x, const struct lifted *in)
{
    const struct step *step = sym_context(x)->step;
    unsigned size = in->terms[0].size, flags = sym_context(x)->trace->arch->flags;
    if (!registers_know(step->before, RCX) && in->repeats)
        return false;
    for (unsigned slot = RCX; slot <= RDI; slot++)
        if (slot == RCX ? in->repeats : slot == in->terms[0].slot || slot == in->terms[1].slot)
            sym_pin(x, sym_register(x, slot, 64));
    uint64_t count = in->repeats ? step->before->general[RCX] - step->after->general[RCX] : 1;
    bool goes_down =
        registers_know(step->before, flags) && (step->before->general[flags] >> DIRECTION_BIT & 1);
    if (count > EXECUTOR_MAX_TABLE || (count > 1 && goes_down))
        return false;
    for (unsigned at = 0; at < count * size; at += size) {
        expr value =
            in->terms[1].kind == TERM_MEMORY ? sym_load(x, NO_EXPR, at, size) : read_term(x, in, 1);
        if (in->terms[0].kind == TERM_MEMORY)
            sym_store(x, NO_EXPR, at, size, value);
        else
            set_result(x, in, value);
    }
    return true;
}

static bool lift_carry(struct executor *x, const struct lifted *in)
{
    sym_set_flag(x, CARRY_FLAG,
                 in->variant < 0 ? sym_not(x, 1, sym_flag(x, CARRY_FLAG))
                                 : sym_number(x, in->variant));
    return true;
}

static bool lift_crc(struct executor *x, const struct lifted *in)
{
    expr crc = x86_64_read(x, &in->terms[0], 4);
    return set_result(
        x, in, crc_update(x, CRC32C_POLYNOMIAL, crc, read_term(x, in, 1), in->terms[1].size));
}

static const struct lift_rule rules[] = {
    { "mov movabs movzx movnti", lift_move, 0 },
    { "movsx movsxd", lift_move, 1 },
    { "lea", lift_address, 0 },
    { "add", lift_arithmetic, EXPR_ADD },
    { "adc", lift_arithmetic, EXPR_ADD | CARRIES },
    { "sub", lift_arithmetic, EXPR_SUB },
    { "sbb", lift_arithmetic, EXPR_SUB | CARRIES },
    { "cmp", lift_arithmetic, EXPR_SUB | DISCARDS },
    { "and", lift_arithmetic, EXPR_AND },
    { "test", lift_arithmetic, EXPR_AND | DISCARDS },
    { "or", lift_arithmetic, EXPR_OR },
    { "xor", lift_arithmetic, EXPR_XOR },
    { "adcx", lift_add_through, CARRY_FLAG },
    { "adox", lift_add_through, OVERFLOW_FLAG },
    { "inc", lift_step, EXPR_ADD },
    { "dec neg", lift_step, EXPR_SUB },
    { "not", lift_not, 0 },
    { "shl sal", lift_shift, EXPR_SHL },
    { "shr", lift_shift, EXPR_SHR },
    { "sar", lift_shift, EXPR_SAR },
    { "rol", lift_shift, EXPR_ROL },
    { "ror", lift_shift, EXPR_ROR },
    { "shlx", lift_plain_shift, EXPR_SHL },
    { "shrx", lift_plain_shift, EXPR_SHR },
    { "sarx", lift_plain_shift, EXPR_SAR },
    { "rorx", lift_plain_shift, EXPR_ROR },
    { "shld", lift_double_shift, EXPR_SHL },
    { "shrd", lift_double_shift, EXPR_SHR },
    { "rcl", lift_rotate_with_carry, EXPR_SHL },
    { "rcr", lift_rotate_with_carry, EXPR_SHR },
    { "mul", lift_multiply, 0 },
    { "imul", lift_multiply, 1 },
    { "mulx", lift_plain_multiply, 0 },
    { "div", lift_divide, 0 },
    { "idiv", lift_divide, 1 },
    { "cbw", lift_extend_accumulator, 2 },
    { "cwde", lift_extend_accumulator, 4 },
    { "cdqe", lift_extend_accumulator, 8 },
    { "cwd", lift_spread_sign, 2 },
    { "cdq", lift_spread_sign, 4 },
    { "cqo", lift_spread_sign, 8 },
    { "bswap movbe", lift_swap, 0 },
    { "xchg", lift_exchange, 0 },
    { "xadd", lift_exchange, 1 },
    { "bsf tzcnt", lift_count, EXPR_TRAILING_ZEROS },
    { "bsr lzcnt", lift_count, EXPR_LEADING_ZEROS },
    { "popcnt", lift_count, EXPR_COUNT_ONES },
    { "bt", lift_bit_test, EXPR_CONSTANT },
    { "bts", lift_bit_test, EXPR_OR },
    { "btr", lift_bit_test, EXPR_AND },
    { "btc", lift_bit_test, EXPR_XOR },
    { "andn blsi blsr blsmsk bzhi bextr", lift_bit_trick, 0 },
    { "set*", lift_set, 0 },
    { "cmov*", lift_select, 0 },
    { "jmp call ret", lift_jump, 0 },
    { "jrcxz", lift_branch, 64 },
    { "jecxz", lift_branch, 32 },
    { "j*", lift_branch, 0 },
    { "push", lift_push, 0 },
    { "pop leave", lift_pop, 0 },
    { "movs? stos? lods?", lift_string, 0 },
    { "clc", lift_carry, 0 },
    { "stc", lift_carry, 1 },
    { "cmc", lift_carry, -1 },
    { "crc32", lift_crc, 0 },
    { "nop prefetch* cld std", lift_nothing, 0 },
    { 0 },
};

static struct term take_memory(const struct operand_text *argument)
{
    static const char *const sizes[] = { "byte", "word", "dword", "qword", "xmmword", "ymmword" };
    struct term term = term_of(argument);
    unsigned count = argument->register_count;
    for (unsigned i = 0; i < COUNT_OF(sizes); i++)
        if (!strncmp(argument->text, sizes[i], strlen(sizes[i])))
            term.size = 1U << i;
    term.is_far =
        argument->has_pc || argument_has(argument, "fs:") || argument_has(argument, "gs:");
    term.index_size = count && argument->registers[count - 1].size == 4 ? 4 : 8;
    term.amount = argument->scale ? argument->scale : 1;
    if (count > 1 || (count && argument->scale))
        term.index = argument->registers[--count].slot;
    if (count)
        term.slot = argument->registers[count - 1].slot;
    if ((term.index != NO_SLOT && term.index > RSP) || (term.slot != NO_SLOT && term.slot > RSP))
        term.kind = TERM_OTHER;
    return term;
}

/* False if the mnemonic should end in a condition and does not. */
static bool take_test(struct lifted *in)
{
    static const char *const names[] = {
        "e z",   "ne nz", "ae nb nc", "b c nae", "s",     "ns",           "o", "no",   "a nbe",
        "be na", "ge nl", "l nge",    "g nle",   "le ng", "mp rcxz ecxz", "-", "p pe", "np po",
    };
    size_t start = mnemonic_is(in->mnemonic, "j*")      ? 1
                   : mnemonic_is(in->mnemonic, "set*")  ? 3
                   : mnemonic_is(in->mnemonic, "cmov*") ? 4
                                                        : 0;
    for (in->test = 0; start && in->test < COUNT_OF(names); in->test++)
        if (mnemonic_is(in->mnemonic + start, names[in->test]))
            return true;
    return !start;
}

static const struct lift_rule *decode(const struct statement *statement, struct lifted *in)
{
    bool has_vectors = statement_is(statement, "vzeroupper"), is_plain = true;
    for (unsigned i = 0; i <= STATEMENT_MAX_ARGUMENTS; i++) {
        const struct operand_text *argument = &statement->arguments[i];
        struct term *term = &in->terms[i];
        *term = argument->is_memory ? take_memory(argument) : term_of(argument);
        has_vectors |= term->kind == TERM_VECTOR;
        is_plain &= term->size <= 8 && (term->size || term->kind != TERM_MEMORY ||
                                        statement_is(statement, "lea nop jmp call"));
        if (term->kind == TERM_OTHER || term->kind == TERM_PC || argument_has(argument, "{") ||
            (term->kind == TERM_REGISTER && term->slot > RSP))
            return NULL;
    }
    if (has_vectors) {
        in->clears_upper = in->mnemonic[0] == 'v';
        memmove(in->mnemonic, in->mnemonic + in->clears_upper, sizeof in->mnemonic - 1);
        return x86_64_vector_rules;
    }
    bool needs_size = !statement_is(statement, "j* call ret push leave c?? cwde cdqe nop std stc");
    if (!is_plain || (!in->terms[0].size && (needs_size || statement_is(statement, "cmp"))))
        return NULL;
    return take_test(in) ? rules : NULL;
}

const struct lifter x86_64_lifter = { ARCH_X86_64, { 7, 6, 0, 11, 2 }, true, decode, NULL };
