/*
 * Python's numbers do not wrap, so each node is written for a `need`: how many of its low bits must
 * come out right. Only EXACT asks that there be nothing above them.
 */
#include "views/execution/formula/expression.h"

#include <string.h>

enum { EXACT = 65 };

/* The outermost operator of some text. */
enum binding { CHOICE, COMPARISON, OR, XOR, AND, SHIFT, SUM, PRODUCT, QUOTIENT, PREFIX, ATOM };

static enum binding write_node(struct expression_writer *writer, expr e, unsigned need);

static void enclose(struct text *out, size_t start)
{
    text_put(out, "))");
    if (out->failed || out->counting)
        return;
    memmove(out->data + start + 1, out->data + start, out->length - start - 2);
    out->data[start] = '(';
}

/* Different operators are parenthesised even where Python would not need it, but for a * b + c. */
static void write_operand(struct expression_writer *writer, expr e, unsigned need,
                          enum binding outer, bool may_chain)
{
    size_t start = writer->out->length;
    enum binding inner = write_node(writer, e, need);
    bool is_plain = inner == ATOM || (inner == PREFIX && outer < PREFIX) ||
                    (inner == outer && may_chain) || (outer == SUM && inner > SUM) ||
                    (outer == COMPARISON && inner >= SUM) || (outer == CHOICE && inner > CHOICE);
    if (!is_plain)
        enclose(writer->out, start);
}

static enum binding write_infix(struct expression_writer *writer, expr a, const char *symbol,
                                expr b, unsigned need, enum binding binding)
{
    write_operand(writer, a, need, binding, binding != COMPARISON && binding != QUOTIENT);
    text_put(writer->out, symbol);
    write_operand(writer, b, need, binding,
                  binding != COMPARISON && binding != QUOTIENT && symbol[1] != '-');
    return binding;
}

/* Masks the text from `start` on. */
static enum binding finish_mask(struct expression_writer *writer, size_t start,
                                enum binding binding, uint64_t mask)
{
    if (binding < PREFIX && binding != AND)
        enclose(writer->out, start);
    text_put(writer->out, " & ");
    if (mask == UINT32_MAX || mask == UINT64_MAX)
        expression_write_helper(writer, HELPER_MASK, bit_length(mask));
    else
        python_write_number(writer->out, mask);
    return AND;
}

static bool is_whole_bytes(unsigned bits)
{
    return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

static const struct expr_node *node_of(const struct expression_writer *writer, expr e)
{
    return expr_at(writer->pool, e);
}

static bool is_named(struct expression_writer *writer, expr e)
{
    return writer->write_name(writer->context, e, &(struct text){ .counting = true });
}

/* Operand `e` of `bits` bits, as a number with a sign. */
static enum binding write_signed(struct expression_writer *writer, expr e, unsigned bits)
{
    const struct expr_node *node = node_of(writer, e);
    if (node->op == EXPR_CONSTANT && sign_extended(node->value, bits) < 0) {
        text_char(writer->out, '-');
        python_write_number(writer->out, -node->value & low_bits(bits));
        return PREFIX;
    }
    if (!shifted_by(node->ones, 1 - (int)bits)) {
        write_operand(writer, e, EXACT, ATOM, false);
        return ATOM;
    }
    if (node->op == EXPR_EXTEND && node->bits == bits && is_whole_bytes(node->shift) &&
        !is_named(writer, e))
        return write_signed(writer, node->a, node->shift);
    expression_write_helper(writer, is_whole_bytes(bits) ? HELPER_SIGNED : HELPER_EXTEND, bits);
    text_char(writer->out, '(');
    write_node(writer, e, bits);
    if (!is_whole_bytes(bits))
        text_format(writer->out, ", %u", bits);
    text_char(writer->out, ')');
    return ATOM;
}

static enum binding write_shift_count(struct expression_writer *writer, int shift)
{
    text_put(writer->out, shift < 0 ? " >> " : " << ");
    text_decimal(writer->out, shift < 0 ? -shift : shift);
    return SHIFT;
}

/* The roundest mask that takes the same from `possible` as `mask` does. */
static uint64_t rounded_mask(uint64_t mask, uint64_t possible)
{
    uint64_t below = (mask & -mask) - 1;
    mask = low_bits(bit_length(mask)) & (possible & below ? ~below : UINT64_MAX);
    for (unsigned bits = 8; bits <= 64; bits *= 2)
        if (bits >= bit_length(mask))
            return possible & low_bits(bits) & ~low_bits(bit_length(mask))
                       ? mask
                       : mask | (low_bits(bits) & ~below);
    return mask;
}

static enum binding write_field(struct expression_writer *writer, const struct expr_node *node,
                                unsigned need)
{
    int shift = (int)node->shift;
    uint64_t source = node_of(writer, node->a)->ones, possible = shifted_by(source, shift);
    bool overflows = shift > 0 && need == EXACT && shifted_by(source, shift - 64);
    bool masks = overflows || (possible & ~node->ones & low_bits(need));
    uint64_t mask = rounded_mask(node->ones, possible);
    size_t start = writer->out->length;
    int inner = (int)(masks ? bit_length(mask) : need) - shift;
    unsigned inner_need = (!masks && need == EXACT) || inner > 64 ? EXACT
                          : inner < 1                             ? 1
                                                                  : (unsigned)inner;
    enum binding binding;
    if (masks && shift > 0 && bit_length(mask) < 32) {
        finish_mask(writer, start, write_node(writer, node->a, inner_need), mask >> shift);
        enclose(writer->out, start);
        return write_shift_count(writer, shift);
    }
    if (shift) {
        write_operand(writer, node->a, inner_need, SHIFT, false);
        binding = write_shift_count(writer, shift);
    } else {
        binding = write_node(writer, node->a, inner_need);
    }
    return masks ? finish_mask(writer, start, binding, mask) : binding;
}

static enum binding write_extension(struct expression_writer *writer, const struct expr_node *node)
{
    const struct expr_node *inner = node_of(writer, node->a);
    unsigned whole = (unsigned)(node->shift - inner->shift);
    if (inner->op != EXPR_FIELD || inner->shift >= 0 || !is_whole_bytes(whole) ||
        is_named(writer, node->a) ||
        inner->ones !=
            (shifted_by(node_of(writer, inner->a)->ones, inner->shift) & low_bits(node->shift)))
        return write_signed(writer, node->a, node->shift);
    write_signed(writer, inner->a, whole);
    return write_shift_count(writer, inner->shift);
}

static enum binding write_call(struct expression_writer *writer, enum python_helper helper,
                               const struct expr_node *node, unsigned need)
{
    const expr operands[] = { node->a, node->b, node->c };
    bool is_signed = node->op == EXPR_SDIV || node->op == EXPR_SREM;
    expression_write_helper(writer, helper, node->bits);
    for (unsigned i = 0; i < expr_arity(node->op) && i < COUNT_OF(operands); i++) {
        text_put(writer->out, i ? ", " : "(");
        if (is_signed)
            write_signed(writer, operands[i], node->bits);
        else
            write_node(writer, operands[i], need);
    }
    text_char(writer->out, ')');
    return ATOM;
}

static enum binding write_sum(struct expression_writer *writer, const struct expr_node *node,
                              unsigned need)
{
    const struct expr_node *b = node_of(writer, node->b);
    uint64_t negative = -b->value & low_bits(node->bits);
    if (node->op == EXPR_SUB && !node_of(writer, node->a)->ones) {
        text_char(writer->out, '-');
        write_operand(writer, node->b, need, PREFIX, false);
        return PREFIX;
    }
    if (node->op == EXPR_ADD && b->op == EXPR_CONSTANT && need <= node->bits &&
        2 * bit_length(negative) <= node->bits) {
        write_operand(writer, node->a, need, SUM, true);
        text_put(writer->out, " - ");
        python_write_number(writer->out, negative);
        return SUM;
    }
    return write_infix(writer, node->a, node->op == EXPR_ADD ? " + " : " - ", node->b, need, SUM);
}

/* An operation whose result, as written, is right only in its own low bits. */
static enum binding write_wrapping(struct expression_writer *writer, const struct expr_node *node,
                                   unsigned need)
{
    switch (node->op) {
    case EXPR_EXTEND: return write_extension(writer, node);
    case EXPR_MUL: return write_infix(writer, node->a, " * ", node->b, need, PRODUCT);
    case EXPR_SDIV: return write_call(writer, HELPER_DIVIDE, node, EXACT);
    case EXPR_SREM: return write_call(writer, HELPER_REMAINDER, node, EXACT);
    case EXPR_SHL:
    case EXPR_SAR:
        if (node->op == EXPR_SAR)
            write_signed(writer, node->a, node->bits);
        else
            write_operand(writer, node->a, need, SHIFT, false);
        text_put(writer->out, node->op == EXPR_SAR ? " >> " : " << ");
        /* A count of billions would take Python as many bits. */
        text_put(writer->out, node_of(writer, node->b)->ones > 0xffff ? "min(64, " : "");
        write_operand(writer, node->b, EXACT, SHIFT, false);
        text_put(writer->out, node_of(writer, node->b)->ones > 0xffff ? ")" : "");
        return SHIFT;
    case EXPR_SMUL_HIGH:
        text_char(writer->out, '(');
        write_signed(writer, node->a, node->bits);
        text_put(writer->out, " * ");
        write_signed(writer, node->b, node->bits);
        text_char(writer->out, ')');
        return write_shift_count(writer, -(int)node->bits);
    default: return write_sum(writer, node, need);
    }
}

static enum binding write_comparison(struct expression_writer *writer, const struct expr_node *node,
                                     bool is_negated)
{
    if (node->op == EXPR_EQUAL && node_of(writer, node->a)->op == EXPR_UREM &&
        node_of(writer, node->b)->op == EXPR_CONSTANT) {
        write_node(writer, node->a, EXACT);
        text_put(writer->out, is_negated ? " != " : " == ");
        text_decimal(writer->out, node_of(writer, node->b)->value);
        return COMPARISON;
    }
    if (node->op == EXPR_EQUAL)
        return write_infix(writer, node->a, is_negated ? " != " : " == ", node->b, EXACT,
                           COMPARISON);
    if (node->op == EXPR_BELOW)
        return write_infix(writer, node->a, is_negated ? " >= " : " < ", node->b, EXACT,
                           COMPARISON);
    bool turns = node_of(writer, node->a)->op == EXPR_CONSTANT;
    write_signed(writer, turns ? node->b : node->a, node->bits);
    text_put(writer->out, turns ? (is_negated ? " <= " : " > ") : is_negated ? " >= " : " < ");
    write_signed(writer, turns ? node->a : node->b, node->bits);
    return COMPARISON;
}

static bool is_complement(const struct expression_writer *writer, const struct expr_node *node)
{
    const struct expr_node *b = node_of(writer, node->op == EXPR_XOR ? node->b : NO_EXPR);
    return b->op == EXPR_CONSTANT && is_whole_bytes(bit_length(b->value)) &&
           b->value == low_bits(bit_length(b->value));
}

static enum binding write_xor(struct expression_writer *writer, const struct expr_node *node,
                              unsigned need)
{
    const struct expr_node *a = node_of(writer, node->a), *b = node_of(writer, node->b);
    if (a->ones == 1 && b->op == EXPR_CONSTANT && b->value == 1) {
        if (a->op >= EXPR_EQUAL && a->op <= EXPR_LESS && !is_named(writer, node->a))
            return write_comparison(writer, a, true);
        text_put(writer->out, "not ");
        write_operand(writer, node->a, EXACT, PREFIX, false);
        return CHOICE;
    }
    if (is_complement(writer, node) && need <= bit_length(b->value) && a->ones > 1) {
        text_char(writer->out, '~');
        write_operand(writer, node->a, need, PREFIX, false);
        return PREFIX;
    }
    /* SHA-2's sums of rotations are known as rotations to the right. */
    bool was_mixing = writer->mixes_rotations;
    writer->mixes_rotations |= (a->op == EXPR_ROL || a->op == EXPR_XOR || a->op == EXPR_FIELD) &&
                               (b->op == EXPR_ROL || b->op == EXPR_XOR || b->op == EXPR_FIELD);
    write_infix(writer, node->a, " ^ ", node->b, need, XOR);
    writer->mixes_rotations = was_mixing;
    return XOR;
}

static enum binding write_and(struct expression_writer *writer, const struct expr_node *node,
                              unsigned need)
{
    /* Where one side is exact, the other need only be right as far as that reaches. */
    bool is_first_exact = is_complement(writer, node_of(writer, node->b));
    unsigned reach =
        min_u64(need, bit_length(node_of(writer, is_first_exact ? node->a : node->b)->ones));
    write_operand(writer, node->a, is_first_exact ? need : reach, AND, true);
    text_put(writer->out, " & ");
    write_operand(writer, node->b, is_first_exact ? reach : need, AND, true);
    return AND;
}

static enum binding write_rotation(struct expression_writer *writer, const struct expr_node *node)
{
    const struct expr_node *count = node_of(writer, node->b);
    if (count->op != EXPR_CONSTANT)
        return write_call(writer, node->op == EXPR_ROL ? HELPER_ROL : HELPER_ROR, node, node->bits);
    bool was_mixing = writer->mixes_rotations,
         is_right = was_mixing || 2 * count->value > node->bits;
    expression_write_helper(writer, is_right ? HELPER_ROR : HELPER_ROL, node->bits);
    text_char(writer->out, '(');
    writer->mixes_rotations = false;
    write_node(writer, node->a, node->bits);
    writer->mixes_rotations = was_mixing;
    text_put(writer->out, ", ");
    text_decimal(writer->out, is_right ? node->bits - count->value : count->value);
    text_char(writer->out, ')');
    return ATOM;
}

static enum binding write_select(struct expression_writer *writer, const struct expr_node *node,
                                 unsigned need)
{
    const struct expr_node *test = node_of(writer, node->a);
    if (test->op == EXPR_BELOW && !is_named(writer, node->a) &&
        ((test->a == node->b && test->b == node->c) ||
         (test->a == node->c && test->b == node->b))) {
        text_put(writer->out, test->a == node->b ? "min(" : "max(");
        write_infix(writer, test->a, ", ", test->b, EXACT, CHOICE);
        text_char(writer->out, ')');
        return ATOM;
    }
    write_operand(writer, node->b, need, CHOICE, false);
    text_put(writer->out, " if ");
    write_operand(writer, node->a, EXACT, CHOICE, false);
    text_put(writer->out, " else ");
    write_operand(writer, node->c, need, CHOICE, true);
    return CHOICE;
}

static enum binding write_load(struct expression_writer *writer, const struct expr_node *node)
{
    bool is_whole = is_named(writer, node->a);
    if (!is_whole) {
        expression_write_helper(writer, HELPER_ENTRY, 0);
        text_char(writer->out, '(');
    }
    writer->write_name(writer->context, node->a, writer->out);
    text_put(writer->out, is_whole ? "[" : ", ");
    write_node(writer, node->b, EXACT);
    text_char(writer->out, is_whole ? ']' : ')');
    return ATOM;
}

static enum binding write_division(struct expression_writer *writer, const struct expr_node *node)
{
    const struct expr_node *divisor = node_of(writer, node->b);
    if (divisor->op != EXPR_CONSTANT)
        return write_call(writer, node->op == EXPR_UDIV ? HELPER_DIVIDE : HELPER_REMAINDER, node,
                          EXACT);
    write_operand(writer, node->a, EXACT, QUOTIENT, false);
    text_put(writer->out, node->op == EXPR_UDIV ? " // " : " % ");
    text_decimal(writer->out, divisor->value);
    return QUOTIENT;
}

static enum binding write_operation(struct expression_writer *writer, const struct expr_node *node,
                                    unsigned need)
{
    size_t start = writer->out->length;
    switch (node->op) {
    case EXPR_FIELD: return write_field(writer, node, need);
    case EXPR_SWAP_BYTES: return write_call(writer, HELPER_SWAP_BYTES, node, node->bits);
    case EXPR_REVERSE_BITS: return write_call(writer, HELPER_REVERSE_BITS, node, node->bits);
    case EXPR_LEADING_ZEROS: return write_call(writer, HELPER_LEADING_ZEROS, node, node->bits);
    case EXPR_TRAILING_ZEROS: return write_call(writer, HELPER_TRAILING_ZEROS, node, node->bits);
    case EXPR_COUNT_ONES: return write_call(writer, HELPER_COUNT_ONES, node, EXACT);
    case EXPR_CHOOSE: return write_call(writer, HELPER_CHOOSE, node, need);
    case EXPR_MAJORITY: return write_call(writer, HELPER_MAJORITY, node, need);
    case EXPR_AND: return write_and(writer, node, need);
    case EXPR_OR: return write_infix(writer, node->a, " | ", node->b, need, OR);
    case EXPR_XOR: return write_xor(writer, node, need);
    case EXPR_EQUAL:
    case EXPR_BELOW:
    case EXPR_LESS: return write_comparison(writer, node, false);
    case EXPR_ROL:
    case EXPR_ROR: return write_rotation(writer, node);
    case EXPR_UDIV:
    case EXPR_UREM: return write_division(writer, node);
    case EXPR_SELECT: return write_select(writer, node, need);
    case EXPR_LOAD: return write_load(writer, node);
    case EXPR_SHR:
        write_operand(writer, node->a, EXACT, SHIFT, false);
        text_put(writer->out, " >> ");
        write_operand(writer, node->b, EXACT, SHIFT, false);
        return SHIFT;
    case EXPR_UMUL_HIGH:
        write_infix(writer, node->a, " * ", node->b, EXACT, PRODUCT);
        enclose(writer->out, start);
        return write_shift_count(writer, -(int)node->bits);
    default:
        if (need <= node->bits || (node->flags & EXPR_NEVER_WRAPS))
            return write_wrapping(writer, node, need);
        return finish_mask(writer, start, write_wrapping(writer, node, node->bits),
                           low_bits(node->bits));
    }
}

static enum binding write_node(struct expression_writer *writer, expr e, unsigned need)
{
    const struct expr_node *node = node_of(writer, e);
    if (node->op != EXPR_CONSTANT && writer->write_name(writer->context, e, writer->out))
        return ATOM;
    if (expr_arity(node->op)) {
        bool is_assumed = writer->assumed_bits && bit_length(node->ones) <= writer->assumed_bits;
        return write_operation(writer, node,
                               is_assumed ? min_u64(need, writer->assumed_bits) : need);
    }
    if (node->flags & EXPR_UNRECORDED)
        text_char(writer->out, '?');
    else
        python_write_number(writer->out, node->value);
    return ATOM;
}

void expression_write(struct expression_writer *writer, expr e)
{
    write_node(writer, e, EXACT);
}

void expression_write_atom(struct expression_writer *writer, expr e)
{
    write_operand(writer, e, EXACT, ATOM, false);
}
