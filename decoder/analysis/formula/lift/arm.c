/* The integer instructions of 32-bit ARM and Thumb. */
#include "decoder/analysis/formula/lift/arm.h"

enum { BITS = 32, STACK_POINTER = 13 };

/* Added to an operation in a rule's variant. */
enum {
    OP_MASK = 0xff,
    INVERTS = 1 << 8,   /* the second operand */
    DISCARDS = 1 << 9,  /* it has no destination, and sets the flags */
    REVERSES = 1 << 10, /* its operands */
    CARRIES = 1 << 11,
    SIGNED = 1 << 12,
};

static const uint8_t shift_ops[] = { [SHIFT_LEFT] = EXPR_SHL,
                                     [SHIFT_RIGHT] = EXPR_SHR,
                                     [SHIFT_SIGNED] = EXPR_SAR,
                                     [SHIFT_ROTATE_RIGHT] = EXPR_ROR };

/* `*carry`, if it is wanted, gets the last bit that went out, or NO_EXPR if none did. */
static expr shift_value(struct executor *x, expr value, unsigned shift, expr count, expr *carry)
{
    if (shift == SHIFT_THROUGH_CARRY) {
        expr top = sym_with(x, EXPR_SHL, BITS, sym_flag(x, CARRY_FLAG), BITS - 1);
        if (carry)
            *carry = sym_bits(x, value, 0, 1);
        return sym_op(x, EXPR_OR, BITS, top, sym_bits(x, value, 1, BITS - 1));
    }
    expr result = sym_op(x, shift_ops[shift], BITS, value, count);
    if (carry && expr_at(sym_pool(x), count)->ones) {
        expr nearly =
            sym_op(x, shift_ops[shift], BITS, value, sym_with(x, EXPR_SUB, BITS, count, 1));
        expr is_none = sym_with(x, EXPR_EQUAL, BITS, count, 0);
        *carry = sym_bits(x, nearly, shift == SHIFT_LEFT ? BITS - 1 : 0, 1);
        if (!expr_is_constant(sym_pool(x), is_none))
            *carry = sym_select(x, is_none, sym_flag(x, CARRY_FLAG), *carry);
    }
    return result;
}

static expr shift_term(struct executor *x, const struct term *term, expr value, expr *carry)
{
    if (!term->shift)
        return value;
    expr count = term->amount_slot == NO_SLOT ? sym_number(x, term->amount)
                                              : sym_register(x, term->amount_slot, 8);
    return shift_value(x, value, term->shift, count, carry);
}

static expr read_with_carry(struct executor *x, const struct term *term, expr *carry)
{
    const struct execution_context *context = sym_context(x);
    if (term->kind == TERM_PC) {
        bool is_thumb = trace_insn(context->trace, context->step->site)->mode & INSN_MODE_THUMB;
        uint64_t pc = trace_site(context->trace, context->step->site)->pc + (is_thumb ? 4 : 8);
        return shift_term(x, term, sym_number(x, pc), carry);
    }
    if (term->kind == TERM_REGISTER)
        return shift_term(x, term, sym_register(x, term->slot, BITS), carry);
    /* A number that had to be rotated into place gives its top bit. Thumb's patterns are not. */
    uint32_t number = (uint32_t)term->number;
    if (carry && number > 0xff && number >> 16 != (number & 0xffff))
        *carry = sym_number(x, number >> 31);
    return sym_number(x, number);
}

expr arm_read(struct executor *x, const struct term *term)
{
    return read_with_carry(x, term, NULL);
}

void arm_write(struct executor *x, const struct term *term, expr value)
{
    if (term->kind == TERM_PC)
        sym_pin(x, value);
    else if (term->kind == TERM_REGISTER)
        sym_set_register(x, term->slot, expr_low(sym_pool(x), value, BITS));
}

static expr offset_base(struct executor *x, const struct term *memory)
{
    expr base = memory->slot == NO_SLOT ? sym_number(x, 0) : sym_register(x, memory->slot, BITS);
    if (memory->index == NO_SLOT)
        return sym_with(x, EXPR_ADD, BITS, base, memory->number);
    return sym_op(x, memory->is_negative ? EXPR_SUB : EXPR_ADD, BITS, base,
                  shift_term(x, memory, sym_register(x, memory->index, BITS), NULL));
}

expr arm_address(struct executor *x, const struct term *memory)
{
    if (memory->kind != TERM_MEMORY || !address_is_needed(x, memory) ||
        (memory->is_far && !sym_recorded_address(x)))
        return NO_EXPR;
    expr sum = offset_base(x, memory);
    uint64_t rest = sym_recorded_address(x) - expr_at(sym_pool(x), sum)->value;
    return memory->is_far ? sym_with(x, EXPR_ADD, BITS, sum, rest) : sum;
}

void arm_write_back(struct executor *x, const struct term *memory, unsigned size)
{
    const struct term *after = memory + 1;
    if (memory->kind != TERM_MEMORY || memory->slot == NO_SLOT ||
        !(memory->writes_back || after->kind) ||
        !(address_is_needed(x, memory) || (after->kind && sym_holds(x, after->slot))))
        return;
    expr step = after->kind ? arm_read(x, after) : sym_number(x, size);
    sym_set_register(
        x, memory->slot,
        sym_op(x, after->is_negative ? EXPR_SUB : EXPR_ADD, BITS, offset_base(x, memory), step));
}

static bool set_result(struct executor *x, const struct lifted *in, expr result, expr carry)
{
    if (!(in->variant & DISCARDS))
        arm_write(x, &in->terms[0], result);
    if (!in->sets_flags && !(in->variant & DISCARDS))
        return true;
    sym_set_flags(x, 1 << SIGN_FLAG | 1 << ZERO_FLAG,
                  (struct flag_source){ FLAGS_OF_RESULT, BITS, .a = result });
    if (carry)
        sym_set_flag(x, CARRY_FLAG, carry);
    return true;
}

static bool lift_move(struct executor *x, const struct lifted *in)
{
    expr carry = NO_EXPR, value = read_with_carry(x, &in->terms[1], in->sets_flags ? &carry : NULL);
    return set_result(x, in, in->variant & INVERTS ? sym_not(x, BITS, value) : value, carry);
}

static bool lift_move_top(struct executor *x, const struct lifted *in)
{
    expr value = arm_read(x, &in->terms[0]);
    return set_result(x, in, expr_insert(sym_pool(x), value, arm_read(x, &in->terms[1]), 16, 16),
                      NO_EXPR);
}

static bool lift_shift(struct executor *x, const struct lifted *in)
{
    expr carry = NO_EXPR, value = arm_read(x, &in->terms[1]);
    value = shift_value(x, value, in->variant, sym_bits(x, arm_read(x, &in->terms[2]), 0, 8),
                        in->sets_flags ? &carry : NULL);
    return set_result(x, in, value, carry);
}

static bool lift_logic(struct executor *x, const struct lifted *in)
{
    const struct term *from = &in->terms[in->count > 2];
    bool wants_carry = in->sets_flags || (in->variant & DISCARDS);
    expr carry = NO_EXPR, a = arm_read(x, from),
         b = read_with_carry(x, from + 1, wants_carry ? &carry : NULL);
    b = in->variant & INVERTS ? sym_not(x, BITS, b) : b;
    return set_result(x, in, sym_op(x, in->variant & OP_MASK, BITS, a, b), carry);
}

static bool lift_sum(struct executor *x, const struct lifted *in)
{
    const struct term *from = &in->terms[in->count > 2];
    enum expr_op op = in->variant & OP_MASK;
    bool reverses = in->variant & REVERSES;
    struct flag_source flags = { op == EXPR_ADD ? FLAGS_OF_SUM : FLAGS_OF_DIFFERENCE, BITS,
                                 .otherwise = 0 };
    /* Thumb may round the pc down, and the trace has the sum. */
    if (from[0].kind == TERM_PC && from[1].kind == TERM_NUMBER && !in->sets_flags)
        return true;
    flags.a = arm_read(x, from + reverses);
    flags.b = arm_read(x, from + !reverses);
    if (in->variant & CARRIES)
        flags.carry = sym_test(x, TEST_NOT_BELOW | (op == EXPR_SUB));
    if (!(in->variant & DISCARDS)) {
        expr result = sym_op(x, op, BITS, flags.a, flags.b);
        arm_write(x, &in->terms[0],
                  flags.carry ? sym_op(x, op, BITS, result, flags.carry) : result);
    }
    if (in->sets_flags || (in->variant & DISCARDS))
        sym_set_flags(x, EVERY_FLAG, flags);
    return true;
}

/* A factor, of which a letter such as the `b` and `t` of smulbt takes half. */
static expr read_factor(struct executor *x, const struct lifted *in, unsigned index, char half)
{
    expr value = arm_read(x, &in->terms[index]);
    return half ? sym_widen(x, sym_bits(x, value, half == 't' ? 16 : 0, 16), 16, BITS, true)
                : value;
}

/* mul, mla and mls, and smulbb and its kin. */
static bool lift_multiply(struct executor *x, const struct lifted *in)
{
    expr a = read_factor(x, in, 1, in->mnemonic[4]);
    expr product =
        sym_op(x, EXPR_MUL, BITS, a, read_factor(x, in, 2, in->mnemonic[4] ? in->mnemonic[5] : 0));
    return set_result(x, in, sym_op(x, in->variant, BITS, arm_read(x, &in->terms[3]), product),
                      NO_EXPR);
}

static expr long_product(struct executor *x, const struct term *factors, bool is_signed)
{
    expr a = sym_widen(x, arm_read(x, factors), BITS, 64, is_signed);
    return sym_op(x, EXPR_MUL, 64, a, sym_widen(x, arm_read(x, factors + 1), BITS, 64, is_signed));
}

/* umull, umlal, umaal, smull and smlal. */
static bool lift_long_multiply(struct executor *x, const struct lifted *in)
{
    expr sum = long_product(x, &in->terms[2], in->variant & SIGNED);
    if (in->mnemonic[2] != 'u') {
        expr low = arm_read(x, &in->terms[0]), high = arm_read(x, &in->terms[1]);
        high = sym_with(x, EXPR_SHL, 64, high, in->mnemonic[2] == 'a' ? 0 : BITS);
        sum = sym_op(x, EXPR_ADD, 64, sum, sym_op(x, EXPR_ADD, 64, high, low));
    }
    arm_write(x, &in->terms[0], sum);
    arm_write(x, &in->terms[1], sym_bits(x, sum, BITS, BITS));
    if (in->sets_flags)
        sym_set_flags(x, 1 << SIGN_FLAG | 1 << ZERO_FLAG,
                      (struct flag_source){ FLAGS_OF_RESULT, 64, .a = sum });
    return true;
}

static bool lift_high_multiply(struct executor *x, const struct lifted *in)
{
    expr high = sym_bits(x, long_product(x, &in->terms[1], true), BITS, BITS);
    return set_result(x, in, sym_op(x, EXPR_ADD, BITS, high, arm_read(x, &in->terms[3])), NO_EXPR);
}

static bool lift_unary(struct executor *x, const struct lifted *in)
{
    return set_result(x, in, expr_unary(sym_pool(x), in->variant, BITS, arm_read(x, &in->terms[1])),
                      NO_EXPR);
}

/* rev16, and revsh if the variant is SIGNED. */
static bool lift_swap_halves(struct executor *x, const struct lifted *in)
{
    expr value = arm_read(x, &in->terms[1]),
         low = expr_unary(sym_pool(x), EXPR_SWAP_BYTES, 16, value);
    expr high = expr_unary(sym_pool(x), EXPR_SWAP_BYTES, 16, sym_bits(x, value, 16, 16));
    return set_result(x, in,
                      in->variant ? sym_widen(x, low, 16, BITS, true)
                                  : expr_insert(sym_pool(x), low, high, 16, 16),
                      NO_EXPR);
}

/* uxtb and its kin, with or without an addend. The variant is the number of bits. */
static bool lift_extension(struct executor *x, const struct lifted *in)
{
    bool adds = in->mnemonic[3] == 'a';
    expr value =
        sym_widen(x, arm_read(x, &in->terms[1 + adds]), in->variant, BITS, in->mnemonic[0] == 's');
    return set_result(x, in,
                      adds ? sym_op(x, EXPR_ADD, BITS, arm_read(x, &in->terms[1]), value) : value,
                      NO_EXPR);
}

static bool lift_bit_field(struct executor *x, const struct lifted *in)
{
    const struct term *numbers = &in->terms[in->count > 3 ? 2 : 1];
    unsigned lowest = numbers[0].number & 31, count = numbers[1].number & 63;
    if (!count || lowest + count > BITS)
        return false;
    expr value = in->count > 3 ? arm_read(x, &in->terms[1]) : sym_number(x, 0);
    if (in->mnemonic[0] == 'b')
        value = expr_insert(sym_pool(x), arm_read(x, &in->terms[0]), value, lowest, count);
    else
        value =
            sym_widen(x, sym_bits(x, value, lowest, count), count, BITS, in->mnemonic[0] == 's');
    return set_result(x, in, value, NO_EXPR);
}

/* pkhbt and pkhtb. The variant is the term that gives the low half. */
static bool lift_pack(struct executor *x, const struct lifted *in)
{
    expr low = arm_read(x, &in->terms[in->variant]),
         high = arm_read(x, &in->terms[3 - in->variant]);
    return set_result(x, in, expr_insert(sym_pool(x), low, sym_bits(x, high, 16, 16), 16, 16),
                      NO_EXPR);
}

static bool lift_saturate(struct executor *x, const struct lifted *in)
{
    unsigned bits = in->terms[1].number & 63;
    bool is_signed = in->mnemonic[0] == 's';
    if (bits < is_signed || bits + !is_signed > BITS)
        return false;
    uint64_t most = low_bits(bits - is_signed);
    expr value =
        lane_compute(x, LANE_MIN | LANE_SIGNED, 4, arm_read(x, &in->terms[2]), sym_number(x, most));
    value = lane_compute(x, LANE_MAX | LANE_SIGNED, 4, value,
                         sym_number(x, is_signed ? ~most & UINT32_MAX : 0));
    return set_result(x, in, value, NO_EXPR);
}

/* The variant is the size. A second register before the address takes the next word. */
static bool lift_transfer(struct executor *x, const struct lifted *in)
{
    bool stores = in->mnemonic[0] == 's', is_exclusive = stores && strchr(in->mnemonic, 'x');
    const struct term *data = &in->terms[is_exclusive];
    unsigned size = in->variant & OP_MASK, count = data[1].kind == TERM_REGISTER ? 2 : 1;
    if (in->mnemonic[strlen(in->mnemonic) - 1] == 'd' && count != 2)
        return false;
    if (is_exclusive && !sym_context(x)->step->access_count)
        return true;
    expr address = arm_address(x, &data[count]), values[2];
    for (unsigned i = 0; i < count; i++)
        if (stores)
            sym_store(x, address, i * size, size, arm_read(x, &data[i]));
        else
            values[i] = sym_load(x, address, i * size, size);
    arm_write_back(x, &data[count], 0);
    for (unsigned i = 0; !stores && i < count; i++)
        arm_write(x, &data[i], sym_widen(x, values[i], 8 * size, BITS, in->variant & SIGNED));
    return true;
}

expr arm_block_address(struct executor *x, const struct lifted *in, unsigned size)
{
    const char *name = in->mnemonic + (in->mnemonic[0] == 'v'), *mode = name + 3;
    bool uses_stack = in->count == 1, pushes = !strcmp(name, "push");
    bool goes_down = uses_stack ? pushes : mode[0] == 'd';
    bool moves_first = uses_stack ? pushes : mode[0] && mode[1] == 'b';
    unsigned slot = uses_stack ? STACK_POINTER : in->terms[0].slot;
    if (slot >= VECTOR_SLOT || (!sym_holds(x, slot) && sym_context(x)->step->access_count == 1))
        return NO_EXPR;
    expr base = sym_register(x, slot, BITS);
    if (in->terms[0].writes_back)
        sym_set_register(x, slot, sym_with(x, goes_down ? EXPR_SUB : EXPR_ADD, BITS, base, size));
    return sym_with(x, EXPR_ADD, BITS, base,
                    (goes_down ? -(uint64_t)size : 0) + (goes_down != moves_first ? 4 : 0));
}

/* push, pop, ldm and stm. The variant is 1 for a store. */
static bool lift_multiple(struct executor *x, const struct lifted *in)
{
    const struct term *list = &in->terms[in->count > 1];
    if (list->kind != TERM_LIST || list->number >> 15)
        return false;
    unsigned count = __builtin_popcountll(list->number), at = 0;
    expr address = arm_block_address(x, in, 4 * (count + list->is_far));
    for (uint64_t rest = list->number; rest; rest &= rest - 1, at += 4)
        if (in->variant)
            sym_store(x, address, at, 4, sym_register(x, __builtin_ctzll(rest), BITS));
        else
            sym_set_register(x, __builtin_ctzll(rest), sym_load(x, address, at, 4));
    if (list->is_far && in->variant)
        sym_store(x, address, at, 4, arm_read(x, &(struct term){ .kind = TERM_PC }));
    else if (list->is_far)
        sym_pin(x, sym_load(x, address, at, 4));
    return true;
}

static bool lift_jump(struct executor *x, const struct lifted *in)
{
    const struct term *to = &in->terms[0];
    if (to->kind == TERM_MEMORY)
        sym_pin(x, sym_load(x, arm_address(x, to), 0, in->variant));
    else if (sym_holds(x, to->slot))
        sym_pin(x, arm_read(x, to));
    return true;
}

/* The variant is 1 where it branches on zero. */
static bool lift_test_and_branch(struct executor *x, const struct lifted *in)
{
    expr is_zero = sym_with(x, EXPR_EQUAL, BITS, arm_read(x, &in->terms[0]), 0);
    sym_branch(x, sym_with(x, EXPR_XOR, 1, is_zero, !in->variant));
    return true;
}

static const struct lift_rule rules[] = {
    { "mov", lift_move, 0 },
    { "mvn", lift_move, INVERTS },
    { "movt", lift_move_top, 0 },
    { "lsl", lift_shift, SHIFT_LEFT },
    { "lsr", lift_shift, SHIFT_RIGHT },
    { "asr", lift_shift, SHIFT_SIGNED },
    { "ror", lift_shift, SHIFT_ROTATE_RIGHT },
    { "rrx", lift_shift, SHIFT_THROUGH_CARRY },
    { "and", lift_logic, EXPR_AND },
    { "tst", lift_logic, EXPR_AND | DISCARDS },
    { "bic", lift_logic, EXPR_AND | INVERTS },
    { "orr", lift_logic, EXPR_OR },
    { "orn", lift_logic, EXPR_OR | INVERTS },
    { "eor", lift_logic, EXPR_XOR },
    { "teq", lift_logic, EXPR_XOR | DISCARDS },
    { "udiv", lift_logic, EXPR_UDIV },
    { "sdiv", lift_logic, EXPR_SDIV },
    { "add", lift_sum, EXPR_ADD },
    { "adc", lift_sum, EXPR_ADD | CARRIES },
    { "cmn", lift_sum, EXPR_ADD | DISCARDS },
    { "sub", lift_sum, EXPR_SUB },
    { "sbc", lift_sum, EXPR_SUB | CARRIES },
    { "cmp", lift_sum, EXPR_SUB | DISCARDS },
    { "rsb", lift_sum, EXPR_SUB | REVERSES },
    { "rsc", lift_sum, EXPR_SUB | REVERSES | CARRIES },
    { "mul mla smulbb smulbt smultb smultt smlabb smlabt smlatb smlatt", lift_multiply, EXPR_ADD },
    { "mls", lift_multiply, EXPR_SUB },
    { "umull umlal umaal", lift_long_multiply, 0 },
    { "smull smlal", lift_long_multiply, SIGNED },
    { "smmul smmla", lift_high_multiply, 0 },
    { "rev", lift_unary, EXPR_SWAP_BYTES },
    { "rbit", lift_unary, EXPR_REVERSE_BITS },
    { "clz", lift_unary, EXPR_LEADING_ZEROS },
    { "rev16", lift_swap_halves, 0 },
    { "revsh", lift_swap_halves, SIGNED },
    { "?xtb ?xtab", lift_extension, 8 },
    { "?xth ?xtah", lift_extension, 16 },
    { "ubfx sbfx bfi bfc", lift_bit_field, 0 },
    { "pkhbt", lift_pack, 1 },
    { "pkhtb", lift_pack, 2 },
    { "usat ssat", lift_saturate, 0 },
    { "ldr str ldrd strd ldrex strex ldrexd strexd lda stl", lift_transfer, 4 },
    { "ldrb strb ldrexb strexb ldab stlb", lift_transfer, 1 },
    { "ldrh strh ldrexh strexh ldah stlh", lift_transfer, 2 },
    { "ldrsb", lift_transfer, 1 | SIGNED },
    { "ldrsh", lift_transfer, 2 | SIGNED },
    { "pop ldm ldmia ldmib ldmda ldmdb", lift_multiple, 0 },
    { "push stm stmia stmib stmda stmdb", lift_multiple, 1 },
    { "bx blx tbb", lift_jump, 1 },
    { "tbh", lift_jump, 2 },
    { "cbz", lift_test_and_branch, 1 },
    { "cbnz", lift_test_and_branch, 0 },
    { "b bl adr nop it* pld* pli svc", lift_nothing, 0 },
    { 0 },
};

/* Whether all that it does is to set its first operand, so that its condition can select. */
static bool only_computes(const struct lifted *in)
{
    static bool (*const computing[])(struct executor *, const struct lifted *) = {
        lift_move,     lift_move_top, lift_shift,     lift_logic,     lift_sum,
        lift_multiply, lift_unary,    lift_extension, lift_bit_field,
    };
    for (size_t i = 0; in->rule && i < COUNT_OF(computing); i++)
        if (in->rule->run == computing[i])
            return in->terms[0].kind == TERM_REGISTER && !in->sets_flags &&
                   !(in->variant & DISCARDS) && in->terms[1].kind != TERM_PC;
    return false;
}

/* A comparison that runs only if the one before came out so, as `a && b` is compiled. */
static bool compare_conditionally(struct executor *x, const struct lifted *in, expr holds)
{
    expr before[OVERFLOW_FLAG + 1], after[OVERFLOW_FLAG + 1];
    for (unsigned flag = 0; flag < COUNT_OF(before); flag++)
        before[flag] = sym_flag(x, flag);
    struct flag_source flags = { (in->variant & OP_MASK) == EXPR_ADD ? FLAGS_OF_SUM
                                                                     : FLAGS_OF_DIFFERENCE,
                                 BITS, .a = arm_read(x, &in->terms[0]) };
    flags.b = arm_read(x, &in->terms[1]);
    for (unsigned flag = 0; flag < COUNT_OF(after); flag++)
        after[flag] = sym_flag_of(x, &flags, flag);
    for (unsigned flag = 0; flag < COUNT_OF(after); flag++)
        sym_set_flag(x, flag, sym_select(x, holds, after[flag], before[flag]));
    return true;
}

static enum lift_outcome run_conditional(struct executor *x, const struct lifted *in)
{
    expr holds = sym_test(x, in->test);
    const struct expr_node *node = expr_at(sym_pool(x), holds);
    bool runs = node->flags & EXPR_UNRECORDED ? !sym_context(x)->step->is_skipped : node->value;
    if (expr_varies(sym_pool(x), holds) && in->rule && in->rule->run == lift_sum &&
        (in->variant & DISCARDS))
        return compare_conditionally(x, in, holds) ? LIFT_DONE : LIFT_FAILED;
    if (expr_varies(sym_pool(x), holds) && only_computes(in)) {
        sym_guard_registers(x, holds);
        runs = true;
    } else {
        sym_pin(x, holds);
    }
    return !runs ? LIFT_SKIPPED : in->rule && in->rule->run(x, in) ? LIFT_DONE : LIFT_FAILED;
}

static const struct lift_rule *decode(const struct statement *statement, struct lifted *in)
{
    unsigned long bits = strtoul(statement->types + strcspn(statement->types, "123468"), NULL, 10);
    arm_syntax_decode(statement, in);
    in->is_conditional = statement->condition >= CONDITION_FLAGS;
    in->test = in->is_conditional ? statement->condition - CONDITION_FLAGS : TEST_ALWAYS;
    in->lane_size = is_lane_size(bits / 8) ? bits / 8 : 0;
    in->is_signed = statement->types[0] == 's';
    for (unsigned i = 0; i < in->count; i++) {
        const struct term *term = &in->terms[i];
        if ((term->kind == TERM_OTHER && !statement_is(statement, "it*")) ||
            (term->kind == TERM_REGISTER && term->slot > 14))
            return NULL;
    }
    bool is_real = statement->types[0] == 'f' || statement->types[0] == 'p';
    if (in->mnemonic[0] == 'v')
        return is_real && !statement_is(statement, "vmov") ? NULL : arm_vector_rules;
    return rules;
}

const struct lifter arm_lifter = {
    ARCH_ARM, { 31, 30, 29, 28, 0 }, false, decode, run_conditional
};
