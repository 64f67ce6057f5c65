/*
 * sscanf. Where the scanned text is known, the scan is done again, so that each value that it
 * stores is traced to its own characters. Otherwise the writes are only as exact as their types.
 */
#include <stdlib.h>

#include "decoder/abi/effects/format.h"

enum { LONGEST_TEXT = 1024, LONG_DOUBLE_SIZE = 16 };

static const char blanks[] = " \t\n\v\f\r";

struct scanner {
    const struct call_model *model;
    struct varargs varargs;
    struct effect source; /* the read of the text */
    char text[LONGEST_TEXT];
    char *at; /* how far the scan has come in `text`, or NULL if that is not known */
};

static void match_literal(struct scanner *scanner, const char *literal, const char *end)
{
    for (; scanner->at && literal < end; literal++) {
        if (strchr(blanks, *literal))
            scanner->at += strspn(scanner->at, blanks);
        else
            scanner->at = *scanner->at == *literal ? scanner->at + 1 : NULL;
    }
}

static bool is_in_set(const char *set, uint8_t character)
{
    bool is_negated = *set == '^', found = false;
    const uint8_t *at = (const uint8_t *)set + is_negated;
    do {
        bool is_range = at[1] == '-' && at[2] != ']' && at[0] <= at[2];
        found |= character >= at[0] && character <= at[is_range ? 2 : 0];
        at += is_range ? 3 : 1;
    } while (*at != ']');
    return found != is_negated;
}

/* How many characters of `text` the conversion takes. For an integer it sets `value` too. */
static size_t match_length(const struct conversion *conversion, const char *text, uint64_t *value)
{
    static const char letters[] = "duoxXpi";
    static const uint8_t bases[] = { 10, 10, 8, 16, 16, 16, 0 };
    const char *integer = strchr(letters, conversion->letter);
    char *end = NULL;
    size_t length = 0;
    switch (conversion->letter) {
    case 'n': return 0;
    case '%': return *text == '%';
    case 'c': return strlen(text);
    case 's': return strcspn(text, blanks);
    case '[':
        while (text[length] && is_in_set(conversion->set, (uint8_t)text[length]))
            length++;
        return length;
    default:
        if (integer)
            *value = strtoull(text, &end, bases[integer - letters]);
        else
            (void)strtod(text, &end);
        return (size_t)(end - text);
    }
}

/* The characters that the conversion takes, as the source of an effect. Moves past them. */
static struct effect match_conversion(struct scanner *scanner, const struct conversion *conversion)
{
    struct effect match = { .kind = EFFECT_DERIVED };
    if (!scanner->at)
        return match;
    if (!strchr("c[n", conversion->letter))
        scanner->at += strspn(scanner->at, blanks);
    uint64_t width = conversion->width           ? conversion->width
                     : conversion->letter == 'c' ? 1
                                                 : LONGEST_TEXT;
    char *end = scanner->at + strnlen(scanner->at, width), kept = *end;
    uint64_t value = 0;
    *end = 0;
    size_t length = match_length(conversion, scanner->at, &value);
    *end = kept;
    if (length) {
        match.kind = EFFECT_CONVERTED;
        match.source = scanner->source.address + (uint64_t)(scanner->at - scanner->text);
        match.source_size = (uint16_t)length;
    }
    /* Libraries differ on a number that overflows, and one of few digits cannot. */
    if (length && length <= 2 * conversion->size + 1U && strchr("duoxXi", conversion->letter) &&
        scanner->source.byte_count == string_length(&scanner->source) &&
        length <= 2 * scanner->model->call->abi->pointer_size + 1U) {
        uint8_t bytes[sizeof value];
        store_le64(bytes, value);
        model_keep_bytes(scanner->model, &match, bytes, conversion->size);
    }
    scanner->at = length || conversion->letter == 'n' ? scanner->at + length : NULL;
    return match;
}

static void store_text(const struct scanner *scanner, const struct conversion *conversion,
                       struct effect store)
{
    const struct call_model *model = scanner->model;
    const struct effect *source = &scanner->source;
    bool has_nul = conversion->letter != 'c';
    if (store.kind == EFFECT_CONVERTED) {
        uint64_t offset = store.source - source->address;
        store.kind = EFFECT_COPY;
        store.size = store.source_size;
        if (offset < source->byte_count) {
            store.bytes = source->bytes + offset;
            store.byte_count = (uint32_t)(source->byte_count - offset);
        }
        model_add(model, store);
        model_add(model, (struct effect){ store.address + store.size, has_nul, .kind = EFFECT_FILL,
                                          .extent = store.extent, .argument = store.argument });
        return;
    }
    store.size = conversion->width ? conversion->width + has_nul : has_nul ? STRING_BOUND : 1;
    /* No string that is stored is longer than the text. */
    store.size = min_u64(store.size, source->ends_in_nul ? source->size : UINT64_MAX);
    if (has_nul && store.extent == EXTENT_EXACT) {
        store.extent = EXTENT_STRING;
        model_narrow_written(model, &store);
    } else if (store.size > 1) {
        store.extent = EXTENT_AT_MOST;
    }
    model_add(model, store);
}

/* `store` says where the value comes from. `is_stored` is whether the result counts it. */
static void store_value(struct scanner *scanner, const struct conversion *conversion,
                        struct effect store, bool is_stored)
{
    const struct call_model *model = scanner->model;
    unsigned word = model->call->abi->pointer_size;
    struct vararg pointer = varargs_take(&scanner->varargs, word, false);
    bool is_text = strchr("sc[", conversion->letter), allocates = conversion->modifier == 'm';
    store.address = pointer.value;
    store.argument = pointer.argument;
    store.size = allocates ? word : conversion->size;
    if (!model->call->has_result || conversion->letter == 'n') {
        store.extent = EXTENT_AT_MOST;
        store.byte_count = 0;
    } else if (!is_stored) {
        return;
    }
    if (conversion_is_real(conversion) && conversion->modifier) {
        store.size = conversion->modifier == 'L' ? LONG_DOUBLE_SIZE : sizeof(double);
        store.extent = conversion->modifier == 'L' ? EXTENT_AT_MOST : store.extent;
    }
    if (!pointer.is_known || (is_text && conversion->modifier && !allocates))
        model->effects->is_partial = true;
    else if (is_text && !allocates)
        store_text(scanner, conversion, store);
    else
        model_add(model, store);
}

void model_scan_call(const struct call_model *model)
{
    struct scanner scanner = { .model = model, .varargs = varargs_begin(model) };
    /* The table has listed the read of the text. */
    if (model->effects->count) {
        scanner.source = model->effects->list[0];
        if (model_text(model, &scanner.source, scanner.text, sizeof scanner.text))
            scanner.at = scanner.text;
    }
    struct effect string;
    char format[LONGEST_FORMAT];
    model->effects->is_partial |= !format_fetch(model, &string, format);
    int32_t left = (int32_t)model->call->result;
    struct conversion conversion;
    for (const char *at = format, *literal = at; format_next(model, &at, &conversion);
         literal = at) {
        if (!strchr("%diouxXcspn[aAeEfFgG", conversion.letter)) {
            model->effects->is_partial = true;
            break;
        }
        match_literal(&scanner, literal, conversion.start);
        struct effect match = match_conversion(&scanner, &conversion);
        if (conversion.width_is_argument || conversion.letter == '%')
            continue;
        store_value(&scanner, &conversion, match, left > 0);
        left -= left > 0 && conversion.letter != 'n';
    }
    if (model->spec->has_va_list)
        varargs_end(&scanner.varargs, EXTENT_EXACT);
}
