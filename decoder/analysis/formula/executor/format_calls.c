/* sprintf and snprintf, with strings, characters and whole numbers. Lengths become conditions. */
#include "decoder/abi/arguments.h"
#include "decoder/analysis/formula/executor/library.h"
#include "decoder/analysis/formula/lift/lanes.h"
#include "decoder/arch/address.h"

enum { MAX_WIDTH = 4096, NO_PRECISION = MAX_STRING + 1, MAX_DIGITS = 22 };

struct formatter {
    struct library_call *library;
    struct executor *x;
    struct argument_cursor cursor;
    byte_refs format, text;
    size_t at; /* in the format */
    bool uses_stack, has_failed;
};

struct conversion {
    bool pads_right, pads_with_zeros;
    unsigned width, precision, bits;
    char letter;
};

static char peek_character(const struct formatter *formatter)
{
    return (char)(formatter->at < formatter->format.count
                      ? ref_value(formatter->x, formatter->format.items[formatter->at])
                      : 0);
}

static bool take_character(struct formatter *formatter, char wanted)
{
    bool is_there = peek_character(formatter) == wanted;
    formatter->at += is_there;
    return is_there;
}

static expr take_value(struct formatter *formatter, unsigned bits)
{
    struct executor *x = formatter->x;
    unsigned word = 8 * x->arch->word_size;
    struct argument_location place =
        arguments_take(&formatter->cursor, bits > word ? ARGUMENT_64_BITS : ARGUMENT_WORD);
    formatter->uses_stack |= place.kind == IN_MEMORY;
    if (place.kind == IN_MEMORY)
        return executor_memory(x, place.address, bits / 8, x->number);
    expr value = library_argument(formatter->library, place.index, bits);
    return bits > word ? expr_insert(x->context.pool, value,
                                     library_argument(formatter->library, place.index + 1, word),
                                     word, word)
                       : value;
}

static unsigned take_count(struct formatter *formatter)
{
    uint64_t count = 0;
    if (take_character(formatter, '*'))
        count = sym_pin(formatter->x, take_value(formatter, 32));
    for (;
         peek_character(formatter) >= '0' && peek_character(formatter) <= '9' && count <= MAX_WIDTH;
         formatter->at++)
        count = 10 * count + (unsigned)(peek_character(formatter) - '0');
    formatter->has_failed |= count > MAX_WIDTH;
    return min_u64(count, MAX_WIDTH);
}

static struct conversion take_conversion(struct formatter *formatter)
{
    struct conversion conversion = { .precision = NO_PRECISION, .bits = 32 };
    for (char flag; (flag = peek_character(formatter)) == '-' || flag == '0'; formatter->at++)
        *(flag == '-' ? &conversion.pads_right : &conversion.pads_with_zeros) = true;
    conversion.width = take_count(formatter);
    if (take_character(formatter, '.'))
        conversion.precision = take_count(formatter);
    if (take_character(formatter, 'h'))
        conversion.bits = take_character(formatter, 'h') ? 8 : 16;
    else if (take_character(formatter, 'l') || take_character(formatter, 'z') ||
             take_character(formatter, 't'))
        conversion.bits = take_character(formatter, 'l') ? 64 : 8 * formatter->x->arch->word_size;
    conversion.letter = peek_character(formatter);
    formatter->at++;
    return conversion;
}

static void put(struct formatter *formatter, byte_ref ref)
{
    formatter->has_failed |=
        formatter->text.count > MAX_STRING || !array_append(&formatter->text, &ref, 1);
}

static void put_value(struct formatter *formatter, expr value)
{
    byte_ref ref;
    sym_split(formatter->x, value, 1, &ref);
    put(formatter, ref);
}

static expr digit_text(struct executor *x, expr digit, char letter)
{
    byte_ref alphabet[16];
    if (letter != 'x' && letter != 'X')
        return sym_with(x, EXPR_ADD, 8, digit, '0');
    for (unsigned i = 0; i < 16; i++)
        alphabet[i] = ref_of_value((letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF")[i]);
    return sym_join(x, &(byte_ref){ lane_look_up(x, alphabet, 16, digit, CONSTANT_BYTE) }, 1);
}

static void put_number(struct formatter *formatter, struct conversion conversion)
{
    struct executor *x = formatter->x;
    char letter = conversion.letter;
    unsigned base = letter == 'o'                    ? 8
                    : letter == 'x' || letter == 'X' ? 16
                                                     : 10,
             bits = conversion.bits;
    expr value = take_value(formatter, bits);
    formatter->has_failed |= expr_at(x->context.pool, value)->flags & EXPR_UNRECORDED;
    if (formatter->has_failed)
        return;
    bool is_negative =
        (letter == 'd' || letter == 'i') && sym_pin(x, sym_bits(x, value, bits - 1, 1));
    if (is_negative) {
        put(formatter, ref_of_value('-'));
        value = sym_op(x, EXPR_SUB, bits, sym_number(x, 0), value);
    }
    unsigned least =
        conversion.precision != NO_PRECISION ? conversion.precision
        : conversion.pads_with_zeros && !conversion.pads_right && conversion.width > is_negative
            ? conversion.width - is_negative
            : 1;
    uint64_t powers[MAX_DIGITS + 1] = { 1 }, recorded = expr_at(x->context.pool, value)->value;
    unsigned count = 0;
    for (bool fits = true; fits && (count < least || recorded >= powers[count]); count++)
        fits = !__builtin_mul_overflow(powers[count], base, &powers[count + 1]) ||
               (powers[count + 1] = 0);
    if (powers[count])
        sym_pin(x, sym_with(x, EXPR_BELOW, 64, value, powers[count]));
    if (count > least)
        sym_pin(x, sym_with(x, EXPR_BELOW, 64, value, powers[count - 1]));
    for (unsigned i = max_u64(count, least); i-- > 0;) {
        expr rest = i < count ? sym_with(x, EXPR_UDIV, 64, value, powers[i]) : sym_number(x, 0);
        put_value(formatter, digit_text(x, sym_with(x, EXPR_UREM, 64, rest, base), letter));
    }
}

static void put_conversion(struct formatter *formatter, struct conversion conversion)
{
    byte_refs *text = &formatter->text;
    size_t start = text->count;
    if (conversion.letter == '%')
        put(formatter, ref_of_value('%'));
    else if (conversion.letter == 'c' && conversion.bits == 32)
        put_value(formatter, take_value(formatter, 8));
    else if (conversion.letter == 's' && conversion.bits == 32)
        formatter->has_failed |= !library_read_string(
            formatter->x, take_value(formatter, 8 * formatter->x->arch->word_size),
            conversion.precision, text);
    else if (conversion.letter && strchr("diuxXo", conversion.letter))
        put_number(formatter, conversion);
    else
        formatter->has_failed = true;
    while (!formatter->has_failed && text->count - start < conversion.width) {
        put(formatter, ref_of_value(' '));
        if (!conversion.pads_right && !formatter->has_failed) {
            memmove(text->items + start + 1, text->items + start,
                    (text->count - start - 1) * sizeof *text->items);
            text->items[start] = ref_of_value(' ');
        }
    }
}

static bool format_text(struct formatter *formatter, expr format)
{
    formatter->has_failed =
        !library_read_string(formatter->x, format, MAX_STRING, &formatter->format);
    for (size_t i = 0; i < formatter->format.count; i++)
        if (ref_is_expression(formatter->format.items[i]))
            sym_pin(formatter->x, sym_join(formatter->x, &formatter->format.items[i], 1));
    while (!formatter->has_failed && formatter->at < formatter->format.count)
        if (take_character(formatter, '%'))
            put_conversion(formatter, take_conversion(formatter));
        else
            put(formatter, formatter->format.items[formatter->at++]);
    put(formatter, CONSTANT_BYTE);
    return !formatter->has_failed;
}

/* No step shows that the stack's arguments were rightly found, so their text is looked up. */
static void write_checked(struct formatter *formatter, uint64_t address, size_t size)
{
    struct executor *x = formatter->x;
    byte_ref *text = formatter->text.items;
    if (formatter->uses_stack) {
        cells_forget(x, address, size);
        executor_fetch(x, address, size, x->number + 1);
        x->has_seen_symbol = true;
        for (size_t i = 0; i < size; i++)
            text[i] =
                ref_checked(x, text[i], ref_value(x, cell_read(x, address + i)), DOUBT_DISAGREES);
    }
    library_write(x, address, text, size);
}

bool library_follow_format(struct library_call *library)
{
    struct executor *x = library->x;
    const struct call *call = library->call;
    if (!mnemonic_is(library->name, "sprintf snprintf sprintf_chk snprintf_chk") || !library->stack)
        return false;
    bool is_bounded = library->name[1] == 'n';
    unsigned before_format = 1 + is_bounded + (strchr(library->name, '_') ? 2 : 0);
    const struct abi *abi = x->context.trace->abi;
    struct formatter formatter = { library, x, arguments_of_call(abi, library->stack), .at = 0 };
    for (unsigned i = 0; i < before_format; i++)
        arguments_take(&formatter.cursor, ARGUMENT_WORD);
    expr format = take_value(&formatter, 8 * x->arch->word_size);
    formatter.cursor = arguments_after_fixed(abi, library->stack, before_format + 1);
    bool fits =
        format_text(&formatter, format) &&
        (!(call->flags & CALL_HAS_RESULT) || (uint32_t)call->result == formatter.text.count - 1);
    uint64_t size = fits && is_bounded ? sym_pin(x, library_argument(library, 1, 64)) : UINT64_MAX;
    size = min_u64(size, formatter.text.count);
    if (fits && size) {
        formatter.text.items[size - 1] = CONSTANT_BYTE;
        write_checked(&formatter,
                      address_untagged(x->arch, sym_pin(x, library_argument(library, 0, 64))),
                      size);
    }
    array_free(&formatter.format);
    array_free(&formatter.text);
    return fits;
}
