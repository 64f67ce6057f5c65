#include "views/execution/decoded_line.h"

#include <inttypes.h>

#include "decoder/abi/arguments.h"
#include "decoder/abi/constants.h"
#include "views/core/escape.h"
#include "views/execution/call_line.h"

enum { SHOWN_BYTES = 64, SHOWN_STRING = 256, SHOWN_VALUES = 16 };

/* One argument or result while it is spelled. */
struct speller {
    const struct decoded_call *decoded;
    const struct abi *abi;
    enum peek_time time;
    struct text *out;
};

static void peek_at(const struct speller *speller, uint64_t address, int16_t *values, size_t size)
{
    const struct peek *peek = speller->decoded->peek;
    const struct arch *arch = speller->abi->arch;
    for (size_t i = 0; i < size; i++)
        values[i] = UNKNOWN_BYTE;
    address = address_untagged(arch, address);
    peek->fill(peek->context, speller->time, address, values, address_room(arch, address, size));
}

static bool peek_number(const struct speller *speller, uint64_t address, unsigned size,
                        uint64_t *number)
{
    int16_t values[sizeof *number];
    peek_at(speller, address, values, size);
    *number = 0;
    for (unsigned i = size; i--; *number = *number << 8 | (uint8_t)values[i])
        if (values[i] < 0)
            return false;
    return true;
}

static void put_pointer(struct text *out, uint64_t value)
{
    if (value)
        text_hex(out, value);
    else
        text_put(out, "NULL");
}

/* As many bytes as are known, with `...` if there are more. If none is, the pointer. */
static void put_bytes(const struct speller *speller, uint64_t address, uint64_t size,
                      bool is_string)
{
    int16_t values[SHOWN_STRING];
    uint8_t bytes[SHOWN_STRING];
    size_t wanted = min_u64(size, is_string ? SHOWN_STRING : SHOWN_BYTES), count = 0;
    peek_at(speller, address, values, address ? wanted : 0);
    int lowest = is_string ? 1 : 0; /* an unknown byte is negative, and a NUL ends a string */
    for (; address && count < wanted && values[count] >= lowest; count++)
        bytes[count] = (uint8_t)values[count];
    bool is_whole = address && (count == size || (is_string && count < wanted && !values[count]));
    if (!count && !is_whole) {
        put_pointer(speller->out, address);
        return;
    }
    text_char(speller->out, '"');
    text_escaped(speller->out, bytes, count);
    text_put(speller->out, is_whole ? "\"" : "\"...");
}

static void put_string(const struct speller *speller, uint64_t address)
{
    put_bytes(speller, address, UINT64_MAX, true);
}

static void put_string_list(const struct speller *speller, uint64_t address)
{
    unsigned size = speller->abi->pointer_size, count = 0;
    uint64_t item = 1;
    for (;
         count < SHOWN_VALUES && peek_number(speller, address + count * size, size, &item) && item;
         count++) {
        text_put(speller->out, count ? ", " : "[");
        put_string(speller, item);
    }
    if (!count)
        put_pointer(speller->out, address);
    else
        text_put(speller->out, peek_number(speller, address + count * size, size, &item) && !item
                                   ? "]"
                                   : ", ...]");
}

static void put_pair(const struct speller *speller, uint64_t address)
{
    uint64_t both;
    if (peek_number(speller, address, sizeof both, &both))
        text_format(speller->out, "[%" PRId32 ", %" PRId32 "]", (int32_t)both,
                    (int32_t)(both >> 32));
    else
        put_pointer(speller->out, address);
}

static void put_character(struct text *out, uint64_t value)
{
    if (value >= ' ' && value < 0x7f && value != '\'' && value != '\\')
        text_format(out, "'%c'", (char)value);
    else
        text_signed(out, (int32_t)value);
}

static void put_constant(const struct speller *speller, struct word set, uint64_t value)
{
    char text[CONSTANT_TEXT_MAX];
    constant_spell(speller->abi, set.text, set.length, (uint32_t)value, text);
    text_put(speller->out, text);
}

/* Any type but those that need the call's other values. */
static void put_value(const struct speller *speller, struct word type, uint64_t value)
{
    struct text *out = speller->out;
    switch (type.length == 1 ? *type.text : 0) {
    case 'd': text_signed(out, (int32_t)value); return;
    case 'l':
        text_signed(out, speller->abi->pointer_size == 4 ? (int32_t)value : (int64_t)value);
        return;
    case 'q': text_signed(out, (int64_t)value); return;
    case 'Q':
    case 'u': text_decimal(out, value); return;
    case 'x': text_hex(out, value); return;
    case 'p': put_pointer(out, value); return;
    case 'c': put_character(out, (uint32_t)value); return;
    case 's':
    case 'S': put_string(speller, value); return;
    default: break;
    }
    if (word_is(type, "mode") || word_is(type, "create_mode"))
        text_format(out, "%#03o", (unsigned)value & 07777);
    else if (word_is(type, "argv"))
        put_string_list(speller, value);
    else if (word_is(type, "pair"))
        put_pair(speller, value);
    else
        put_constant(speller, type, value);
}

static bool take_variadic(const struct speller *speller, struct argument_cursor *cursor,
                          enum argument_type type, uint64_t *value)
{
    const struct observed_call *call = &speller->decoded->named.observed;
    struct argument_location at = arguments_take(cursor, type);
    if (at.kind == IN_MEMORY)
        return call->stack && peek_number(speller, at.address, at.size, value);
    bool is_double = at.kind == IN_GENERAL_REGISTER && at.size > speller->abi->pointer_size;
    unsigned needed = (is_double ? 3 : 1)
                      << (at.kind == IN_VECTOR_REGISTER ? FIRST_REAL + at.index : at.index);
    *value =
        at.kind == IN_VECTOR_REGISTER
            ? call->reals[at.index]
            : call->arguments[at.index] | (is_double ? call->arguments[at.index + 1] << 32 : 0);
    return (call->known_arguments & needed) == needed;
}

/* `directive` is what stands between a `%` and its `letter`. */
static void put_variadic(const struct speller *speller, struct argument_cursor *cursor,
                         struct word directive, char letter)
{
    bool is_real = strchr("aAeEfFgG", letter), is_long = false, is_64 = false;
    for (size_t i = 0; i < directive.length; i++) {
        is_64 |= strchr("jq", directive.text[i]) || (is_long && directive.text[i] == 'l');
        is_long |= strchr("lzt", directive.text[i]) != NULL;
    }
    uint64_t value;
    text_put(speller->out, ", ");
    if (!take_variadic(speller, cursor,
                       is_real ? ARGUMENT_DOUBLE
                       : is_64 ? ARGUMENT_64_BITS
                               : ARGUMENT_WORD,
                       &value)) {
        text_char(speller->out, '?');
    } else if (is_real) {
        double real;
        memcpy(&real, &value, sizeof real);
        text_format(speller->out, "%.15g", real);
    } else if (is_64 && strchr("di", letter)) {
        text_signed(speller->out, (int64_t)value);
    } else {
        const char *type = strchr("di", letter)        ? is_long ? "l" : "d"
                           : strchr("uo", letter)      ? "u"
                           : strchr("xX", letter)      ? "x"
                           : letter == 'c'             ? "c"
                           : letter == 's' && !is_long ? "s"
                                                       : "p";
        put_value(speller, word_of(type),
                  strchr("uoxX", letter) && !is_long && !is_64 ? (uint32_t)value : value);
    }
}

/* The arguments that a printf format asks for, each after a comma. `...` stands for the rest. */
static void put_variadics(const struct speller *speller, unsigned fixed)
{
    const struct observed_call *call = &speller->decoded->named.observed;
    int16_t values[SHOWN_STRING];
    char format[SHOWN_STRING + 1] = "";
    peek_at(speller, call->arguments[fixed - 1], values, SHOWN_STRING);
    size_t length = 0;
    for (; length < SHOWN_STRING && values[length] > 0; length++)
        format[length] = (char)values[length];
    bool is_whole = length < SHOWN_STRING && !values[length];
    struct argument_cursor cursor = arguments_after_fixed(speller->abi, call->stack, fixed);
    unsigned count = 0;
    for (const char *at = format; (at = strchr(at, '%')); at++) {
        struct word directive = { at + 1, strspn(at + 1, "-+ #0123456789.'*hlzjtq") };
        at = directive.text + directive.length;
        if (!*at || !strchr("%mdiuoxXcspnaAeEfFgG", *at) || count++ == SHOWN_VALUES) {
            is_whole = false;
            break;
        }
        for (size_t i = 0; i < directive.length; i++)
            if (directive.text[i] == '*')
                put_variadic(speller, &cursor, word_of(""), 'd');
        if (!strchr("%m", *at))
            put_variadic(speller, &cursor, directive, *at);
    }
    text_put(speller->out, is_whole ? "" : ", ...");
}

/* A buffer has as many bytes as the result or another argument says. */
static void put_buffer(const struct speller *speller, struct word type, uint64_t address)
{
    const struct observed_call *call = &speller->decoded->named.observed;
    bool has_size = type.length == 1 ? call->has_result && (int32_t)call->result >= 0
                                     : call->known_arguments >> (type.text[1] - '0') & 1;
    if (has_size)
        put_bytes(speller, address,
                  (uint32_t)(type.length == 1 ? call->result : call->arguments[type.text[1] - '0']),
                  false);
    else
        put_pointer(speller->out, address);
}

/* How many registers a value of the type takes. */
static unsigned register_count(const struct abi *abi, const char *type)
{
    return *type == 'q' || *type == 'Q' ? sizeof(uint64_t) / abi->pointer_size : 1;
}

/* `index` counts the argument registers before it. */
static void put_argument(const struct speller *speller, struct word type, unsigned index)
{
    const struct observed_call *call = &speller->decoded->named.observed;
    bool is_pair = register_count(speller->abi, type.text) == 2;
    uint64_t value = call->arguments[index] | (is_pair ? call->arguments[index + 1] << 32 : 0);
    unsigned needed = (is_pair ? 3U : 1U) << index;
    if (word_is(type, "...")) {
        put_variadics(speller, index);
        return;
    }
    if (word_is(type, "create_mode") &&
        !open_flags_create(speller->abi, (uint32_t)call->arguments[index - 1]))
        return;
    text_put(speller->out, index ? ", " : "");
    if ((call->known_arguments & needed) != needed)
        text_char(speller->out, '?');
    else if (speller->time == PEEK_AFTER && (call->has_failed || call->is_open))
        put_pointer(speller->out, value);
    else if (*type.text == 'b' || *type.text == 'B')
        put_buffer(speller, type, value);
    else
        put_value(speller, type, value);
}

static struct speller speller_of(const struct decoded_call *decoded, enum peek_time time,
                                 struct text *out)
{
    const struct trace *trace = decoded->execution->trace;
    const struct call *call = decoded->call;
    return (struct speller){ decoded,
                             call->kind == CALL_SYSTEM
                                 ? trace_syscall_abi(trace, call->site, call->target)
                                 : trace->abi,
                             time, out };
}

void decoded_call_spell(struct decoded_call *decoded, enum peek_time time)
{
    const char *at = decoded->prototype ? decoded->prototype->arguments : "";
    for (unsigned i = 0, index = 0; i < DECODED_ARGUMENTS; i++) {
        struct word type = { at, strcspn(at, " ") };
        struct speller speller = speller_of(decoded, time, &decoded->arguments[i]);
        bool is_written = *at == 'S' || *at == 'B' || word_is(type, "pair");
        if (time == PEEK_BEFORE)
            decoded->arguments[i].length = 0;
        unsigned count = register_count(speller.abi, at);
        index += index % count; /* a pair starts at an even register */
        if (type.length && is_written == (time == PEEK_AFTER))
            put_argument(&speller, type, index);
        index += count;
        at += type.length + (at[type.length] == ' ');
    }
}

static void put_result(const struct decoded_call *decoded, struct text *out)
{
    const struct call *call = decoded->call;
    struct speller speller = speller_of(decoded, PEEK_AFTER, out);
    int64_t error =
        call->kind == CALL_SYSTEM ? trace_syscall(decoded->execution->trace, call).error : 0;
    const char *type = decoded->prototype ? decoded->prototype->result : "x";
    /* Only one register of a result is kept. */
    if (!(call->flags & CALL_HAS_RESULT) || register_count(speller.abi, type) > 1) {
        text_char(out, '?');
    } else if (error) {
        text_put(out, "-1 ");
        put_constant(&speller, word_of("errno"), -error);
    } else if (*type == 'v') {
        text_put(out, "void");
    } else {
        put_value(&speller, word_of(type), call->result);
    }
}

void decoded_call_write(const struct decoded_call *decoded, struct text *out)
{
    const struct call *call = decoded->call;
    text_decimal(out, call->first);
    text_char(out, ' ');
    text_site_address(out, decoded->execution->trace, call->site);
    text_char(out, ' ');
    if (!decoded->prototype) {
        call_write_without_result(decoded->execution, decoded->replay, call, out);
    } else {
        text_escaped(out, decoded->named.name, strlen(decoded->named.name));
        text_char(out, '(');
        for (unsigned i = 0; i < DECODED_ARGUMENTS; i++) {
            text_bytes(out, decoded->arguments[i].data, decoded->arguments[i].length);
            out->failed |= decoded->arguments[i].failed;
        }
        text_char(out, ')');
    }
    text_put(out, " = ");
    put_result(decoded, out);
    text_char(out, '\n');
}
