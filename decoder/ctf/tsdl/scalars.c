/* Integers, floats, strings and enumerations. */
#include <string.h>

#include "decoder/base/ascii.h"
#include "decoder/ctf/tsdl/parser.h"

enum { MAX_EXPONENT_BITS = 15, MAX_FLOAT_BITS = 128 };

static const char *const encodings[] = { "none ", "UTF8 utf8 ", "ASCII ascii ", NULL };
static const char *const bases[] = { "decimal dec d i u 10 ", "hex hexadecimal x X p 16 ",
                                     "octal oct o 8 ", "binary bin b 2 ", NULL };
static const uint8_t base_values[] = { 10, 16, 8, 2 };

static uint32_t add_number(struct parser *parser, struct tsdl_type *type, const struct value *align,
                           const struct value *order)
{
    type->field.kind = CTF_NUMBER;
    type->field.align_mask = type->field.bits % 8 ? 0 : 7;
    if (align->kind && !tsdl_value_to_mask(parser, align, &type->field.align_mask))
        return 0;
    type->outer_mask = type->field.align_mask;
    type->order = (enum tsdl_order)order->number;
    return parser_add_type(parser, type);
}

static bool find_clock_name(struct parser *parser, const struct value *map, uint32_t *clock)
{
    static const char start[] = "clock.";
    char name[TSDL_MAX_NAME_BYTES];
    const char *path = parser_text(parser, map->name);
    if (starts_with(path, start)) {
        path += strlen(start);
        size_t length = strcspn(path, ".");
        if (strcmp(path + length, ".value") == 0) {
            memcpy(name, path, length);
            return (*clock = lexer_intern(&parser->lexer, name, length)) != 0;
        }
    }
    return lexer_fail(&parser->lexer, map->line, "`map` must be clock.NAME.value");
}

uint32_t tsdl_parse_integer(struct parser *parser)
{
    enum { SIZE, ALIGN, SIGNED, BYTES, BASE, ENCODING, MAP, COUNT };
    static const struct key keys[COUNT + 1] = {
        [SIZE] = { "size", KEY_NATURAL, NULL },
        [ALIGN] = { "align", KEY_NATURAL, NULL },
        [SIGNED] = { "signed", KEY_CHOICE, tsdl_booleans },
        [BYTES] = { "byte_order", KEY_CHOICE, tsdl_orders },
        [BASE] = { "base", KEY_CHOICE, bases },
        [ENCODING] = { "encoding", KEY_CHOICE, encodings },
        [MAP] = { "map", KEY_PATH, NULL },
    };
    struct value values[COUNT];
    struct tsdl_type type = { .line = parser->lexer.token.line };
    if (!tsdl_parse_attributes(parser, keys, values) ||
        (values[MAP].kind && !find_clock_name(parser, &values[MAP], &type.clock)))
        return 0;
    if (!values[SIZE].number || values[SIZE].number > CTF_MAX_NUMBER_BITS)
        return lexer_fail(&parser->lexer, type.line, "an integer needs a `size` of 1 to %d bits",
                          CTF_MAX_NUMBER_BITS);
    type.field.bits = (uint32_t)values[SIZE].number;
    type.field.is_signed = values[SIGNED].number;
    type.field.base = base_values[values[BASE].number];
    type.is_character = values[ENCODING].number;
    return add_number(parser, &type, &values[ALIGN], &values[BYTES]);
}

uint32_t tsdl_parse_float(struct parser *parser)
{
    enum { EXPONENT, MANTISSA, ALIGN, BYTES, COUNT };
    static const struct key keys[COUNT + 1] = {
        [EXPONENT] = { "exp_dig", KEY_NATURAL, NULL },
        [MANTISSA] = { "mant_dig", KEY_NATURAL, NULL },
        [ALIGN] = { "align", KEY_NATURAL, NULL },
        [BYTES] = { "byte_order", KEY_CHOICE, tsdl_orders },
    };
    struct value values[COUNT];
    struct tsdl_type type = { .line = parser->lexer.token.line };
    if (!tsdl_parse_attributes(parser, keys, values))
        return 0;
    uint64_t exponent = values[EXPONENT].number, mantissa = values[MANTISSA].number;
    if (exponent < 2 || exponent > MAX_EXPONENT_BITS || mantissa < 2 ||
        mantissa > MAX_FLOAT_BITS - exponent)
        return lexer_fail(&parser->lexer, type.line,
                          "a float needs an `exp_dig` of 2 to %d and a `mant_dig` of at least 2, "
                          "in at most %d bits",
                          MAX_EXPONENT_BITS, MAX_FLOAT_BITS);
    type.field.exponent_bits = (uint8_t)exponent;
    type.field.bits = (uint32_t)(exponent + mantissa);
    return add_number(parser, &type, &values[ALIGN], &values[BYTES]);
}

uint32_t tsdl_parse_string(struct parser *parser)
{
    static const struct key keys[2] = { { "encoding", KEY_CHOICE, encodings } };
    struct value encoding;
    if (parser->lexer.token.kind == '{' && !tsdl_parse_attributes(parser, keys, &encoding))
        return 0;
    struct tsdl_type type = { .field = { .kind = CTF_STRING, .align_mask = 7 }, .outer_mask = 7 };
    return parser_add_type(parser, &type);
}

struct enumerator {
    struct ctf_range range;
    uint64_t group; /* where its label first came */
};

struct enumeration {
    ARRAY(struct enumerator) items;
    struct map groups;
    bool is_signed;
    uint64_t least, most; /* the container's values, as sort keys */
};

static bool parse_bound(struct parser *parser, const struct enumeration *enumeration,
                        uint64_t *sort_key)
{
    struct value value;
    if (!tsdl_parse_expression(parser, &value))
        return false;
    if (value.kind != VALUE_NUMBER)
        return lexer_fail(&parser->lexer, value.line, "a label's value must be a number");
    uint64_t zero = ctf_sort_key(0, enumeration->is_signed);
    *sort_key = value.negative ? zero - value.number : zero + value.number;
    return value.number <=
               (value.negative ? zero - enumeration->least : enumeration->most - zero) ||
           lexer_fail(&parser->lexer, value.line, "a value does not fit the enumeration's integer");
}

static bool parse_range(struct parser *parser, const struct enumeration *enumeration,
                        struct ctf_range *range)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t line = lexer->token.line;
    if (!lexer_accept(lexer, '=')) {
        size_t count = enumeration->items.count;
        uint64_t before = count ? enumeration->items.items[count - 1].range.high : 0;
        range->low = range->high = count ? before + 1 : ctf_sort_key(0, enumeration->is_signed);
        return !count || before < enumeration->most ||
               lexer_fail(lexer, line, "the enumeration's integer has no value left for a label");
    }
    if (!parse_bound(parser, enumeration, &range->low))
        return false;
    range->high = range->low;
    if (lexer_accept(lexer, TOKEN_ELLIPSIS) && !parse_bound(parser, enumeration, &range->high))
        return false;
    return range->low <= range->high || lexer_fail(lexer, line, "a range ends before it starts");
}

static bool parse_labels(struct parser *parser, struct enumeration *enumeration)
{
    struct lexer *lexer = &parser->lexer;
    if (!lexer_expect(lexer, '{'))
        return false;
    do {
        struct enumerator item = { .range.target = lexer->token.name };
        if (!lexer_accept(lexer, TOKEN_WORD) && !lexer_accept(lexer, TOKEN_STRING))
            return lexer_fail_expecting(lexer, "a label");
        if (!parse_range(parser, enumeration, &item.range))
            return false;
        if (parser->model->ranges.count + enumeration->items.count >= CTF_MAX_RANGES)
            return lexer_fail(lexer, lexer->token.line, "more than %d labels", CTF_MAX_RANGES);
        uint64_t *group = map_add(&enumeration->groups, item.range.target);
        if (!group)
            return lexer_fail_memory(lexer);
        item.group = *group = *group ? *group : enumeration->items.count + 1;
        if (!array_append(&enumeration->items, &item, 1))
            return lexer_fail_memory(lexer);
    } while (lexer_accept(lexer, ',') && lexer->token.kind != '}');
    return lexer_expect(lexer, '}');
}

static int compare_low(const void *a, const void *b)
{
    return ORDER(((const struct enumerator *)a)->range.low,
                 ((const struct enumerator *)b)->range.low);
}

static int compare_group(const void *a, const void *b)
{
    return ORDER(((const struct enumerator *)a)->group, ((const struct enumerator *)b)->group);
}

static bool store_labels(struct parser *parser, struct enumeration *enumeration,
                         struct ctf_mapping *mapping)
{
    const struct enumerator *items = enumeration->items.items;
    *mapping = (struct ctf_mapping){ (uint32_t)parser->model->ranges.count,
                                     (uint32_t)enumeration->items.count, true };
    array_sort(&enumeration->items, compare_low);
    for (uint32_t i = 1; i < mapping->count; i++)
        mapping->sorted &= items[i - 1].range.high < items[i].range.low;
    if (!mapping->sorted)
        array_sort(&enumeration->items, compare_group);
    struct ctf_range *ranges = array_add(&parser->model->ranges, mapping->count);
    if (!ranges)
        return lexer_fail_memory(&parser->lexer);
    for (uint32_t i = 0; i < mapping->count; i++)
        ranges[i] = items[i].range;
    return true;
}

uint32_t tsdl_parse_enumerators(struct parser *parser, uint32_t container)
{
    struct tsdl_type type = *parser_type(parser, container);
    struct ctf_field *field = &type.field;
    if (field->kind != CTF_NUMBER || field->exponent_bits || field->mapping.count ||
        field->bits > 64)
        return lexer_fail(&parser->lexer, parser->lexer.token.line,
                          "an enumeration must be based on an integer of at most 64 bits");
    uint64_t all = UINT64_MAX >> (64 - field->bits);
    struct enumeration enumeration = { .is_signed = field->is_signed };
    enumeration.least = field->is_signed ? ctf_sort_key(~(all / 2), true) : 0;
    enumeration.most = enumeration.least + all;
    bool parsed =
        parse_labels(parser, &enumeration) && store_labels(parser, &enumeration, &field->mapping);
    array_free(&enumeration.items);
    map_free(&enumeration.groups);
    type.is_character = false;
    return parsed ? parser_add_type(parser, &type) : 0;
}
