/* The printf and scanf families, whose format says what the other arguments are. */
#include "decoder/abi/effects/call_model.h"

enum { FORMAT_MOST = 512, USUAL_VALUES = 4, LONG_DOUBLE = 16 };

struct conversion {
    char letter;         /* `$` if it numbers its argument */
    char modifier;       /* the last letter of its size, or scanf's `m`, which allocates */
    unsigned size;       /* of an integer, in bytes */
    unsigned stars;      /* widths that are arguments; to scanf, it is not stored */
    uint64_t width, cut; /* the precision; UINT64_MAX if there is none */
};

/* The arguments after the format. */
struct values {
    const struct call_model *model;
    unsigned next, stacked, reals;
    bool all_stacked;
};

static uint64_t take_number(const char **at)
{
    uint64_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        number = min_u64(number * 10 + (uint64_t)(**at - '0'), UINT32_MAX);
    return number;
}

static bool next_conversion(const char **format, bool scans, struct conversion *conversion)
{
    const char *at = *format;
    while ((at = strchr(at, '%')) && at[1] == '%')
        at += 2;
    if (!at)
        return false;
    *conversion = (struct conversion){ .size = 4, .cut = UINT64_MAX };
    at += 1 + strspn(at + 1, "-+ #0'");
    if (*at == '*')
        conversion->stars++, at++;
    conversion->width = take_number(&at);
    if (*at == '.' && at[1] == '*')
        conversion->stars++, conversion->cut = 0, at += 2;
    else if (*at == '.')
        at++, conversion->cut = take_number(&at);
    for (; *at && strchr("hlLqjzt", *at); at++) {
        conversion->size = *at == 'h' ? conversion->size / 2 : 8;
        conversion->modifier = *at;
    }
    if (scans && *at == 'm' && at[1])
        conversion->modifier = *at++;
    conversion->letter = *at;
    if (scans && *at == '[') {
        at += 1 + (at[1] == '^');
        at += *at ? 1 + strcspn(at + 1, "]") : 0;
    }
    *format = *at ? at + 1 : at;
    return *at;
}

static bool is_real(const struct conversion *conversion)
{
    return strchr("aAeEfFgG", conversion->letter);
}

/* Whether it is plain where this conversion's argument is, and those that follow. */
static bool is_placed(const struct values *values, const struct conversion *conversion, bool scans)
{
    if (!scans && is_real(conversion) && !values->all_stacked)
        return conversion->modifier != 'L' && values->reals < REAL_ARGUMENTS;
    return strchr("diouxXbcspn[aAeEfFgG", conversion->letter) ||
           (!scans && conversion->letter == 'm');
}

/* Takes the next value, and gives the argument that it is, or NO_ARGUMENT. */
static unsigned take_value(struct values *values, uint64_t *value, bool *known)
{
    const struct call_model *model = values->model;
    if (!values->all_stacked && values->next < model->trace->arch->argument_count) {
        *known = model_argument(model, values->next, value);
        return values->next++;
    }
    *known = model_argument(model, model->trace->arch->argument_count + values->stacked++, value);
    return NO_ARGUMENT;
}

static void take_printed(struct values *values, const struct conversion *conversion)
{
    const struct call_model *model = values->model;
    uint64_t value = 0, cut = conversion->cut;
    bool known = false, is_starred = conversion->stars && !cut;
    for (unsigned i = 0; i < conversion->stars; i++)
        take_value(values, &value, &known);
    if (is_starred)
        cut = known && (int32_t)value >= 0 ? (uint32_t)value : UINT64_MAX;
    if (conversion->letter == 'm')
        return;
    if (is_real(conversion) && !values->all_stacked) {
        values->reals++;
        return;
    }
    unsigned argument = take_value(values, &value, &known);
    if (conversion->letter == 'n')
        model->effects->is_partial = true;
    else if (conversion->letter != 's' && argument != NO_ARGUMENT)
        model->effects->value_arguments |= 1U << argument;
    else if (conversion->letter == 's' && known && !conversion->modifier &&
             model->effects->count < MAX_EFFECTS - 2)
        model_add(model, model_string(model, argument, value, cut));
    else if (conversion->letter == 's')
        model->effects->reads_more = true;
}

/* No string that is scanned is longer than the text, which is the first of the effects. */
static uint64_t longest_scanned(const struct call_model *model)
{
    const struct effect *text = model->effects->list;
    return model->effects->count && text->argument == 0 && text->ends_in_nul ? text->size
                                                                             : UINT64_MAX;
}

static void take_scanned(struct values *values, const struct conversion *conversion, bool stored)
{
    const struct call_model *model = values->model;
    struct effect effect = { .kind = EFFECT_DERIVED, .size = conversion->size };
    bool known;
    effect.argument = (uint8_t)take_value(values, &effect.address, &known);
    if (!(model->call->flags & CALL_HAS_RESULT) || conversion->letter == 'n')
        effect.extent = EXTENT_AT_MOST;
    else if (!stored)
        return;
    bool is_text = strchr("sc[", conversion->letter);
    if (conversion->modifier == 'm') {
        effect.size = 8;
    } else if (conversion->modifier && is_text) {
        known = false;
    } else if (conversion->modifier == 'L' && is_real(conversion)) {
        effect.size = LONG_DOUBLE;
        effect.extent = EXTENT_AT_MOST;
    } else if (is_text && conversion->letter != 'c') {
        effect.size = min_u64(conversion->width ? conversion->width + 1 : STRING_BOUND,
                              longest_scanned(model));
        effect.extent = effect.extent ? effect.extent : EXTENT_STRING;
    } else if (conversion->letter == 'c' || conversion->letter == 'p') {
        effect.size = conversion->letter == 'p' ? 8 : max_u64(conversion->width, 1);
    }
    if (known)
        model_add(model, effect);
    else
        model->effects->is_partial = true;
}

/* Copies what is known of the format. False if that is not all of it. */
static bool fetch_format(const struct call_model *model, char format[FORMAT_MOST])
{
    uint64_t address;
    format[0] = 0;
    if (!model_argument(model, model->spec->format, &address))
        return false;
    struct effect string = model_string(model, model->spec->format, address, UINT64_MAX);
    model_add(model, string);
    size_t size = string.byte_count;
    if (!string.ends_in_nul || size + 1 < string.size)
        model->effects->peek_use = PEEK_FINDS_POINTERS;
    if (size)
        memcpy(format, string.bytes, size);
    if (string.ends_in_nul && size + 1 < string.size)
        size += model->peek->bytes(model->peek->context, string.address + size,
                                   (uint8_t *)format + size,
                                   min_u64(string.size, FORMAT_MOST) - 1 - size);
    format[size] = 0;
    return string.ends_in_nul && size + 1 == string.size;
}

static void add_formatted(const struct call_model *model)
{
    const struct call *call = model->call;
    struct effect effect = { .kind = EFFECT_DERIVED, .extent = EXTENT_STRING };
    uint64_t room = UINT64_MAX;
    bool has_room = model->spec->shape == SHAPE_FORMAT || model_argument(model, 1, &room);
    if (!model_argument(model, 0, &effect.address)) {
        model->effects->is_partial = true;
        return;
    }
    effect.size = has_room && room != UINT64_MAX ? room : STRING_BOUND;
    if (has_room && (call->flags & CALL_HAS_RESULT) && (int32_t)call->result >= 0) {
        effect.size = min_u64(room, (uint64_t)(uint32_t)call->result + 1);
        effect.extent = EXTENT_EXACT;
        effect.ends_in_nul = true;
    }
    model_add(model, effect);
}

void model_format_call(const struct call_model *model)
{
    const struct call_spec *spec = model->spec;
    const struct trace *trace = model->trace;
    /* Apple's AArch64 passes whatever follows the named arguments on the stack. */
    struct values values = { model, spec->format + 1U, 0, 0,
                             trace->arch->id == ARCH_AARCH64 && trace->header.os == OS_IOS };
    char format[FORMAT_MOST];
    bool whole = fetch_format(model, format), scans = spec->shape == SHAPE_SCAN;
    struct conversion conversion;
    int32_t stored = (int32_t)model->call->result;
    for (const char *at = format; !spec->has_va_list && next_conversion(&at, scans, &conversion);) {
        if (!is_placed(&values, &conversion, scans)) {
            whole = false;
            break;
        }
        if (!scans)
            take_printed(&values, &conversion);
        else if (!conversion.stars)
            take_scanned(&values, &conversion, stored > 0);
        stored -= scans && stored > 0 && !conversion.stars && conversion.letter != 'n';
    }
    if (scans) {
        model->effects->is_partial |= !whole;
        return;
    }
    model->effects->reads_more |= !whole || spec->has_va_list || values.reals;
    for (unsigned i = 0; !whole && !spec->has_va_list && i < USUAL_VALUES; i++)
        take_printed(&values, &(struct conversion){ .letter = 'd' });
    if (model->call->flags & CALL_HAS_BASE)
        model_add(model, (struct effect){ .address = model->call->base,
                                          .size = 8 * (uint64_t)values.stacked,
                                          .extent = whole ? EXTENT_EXACT : EXTENT_AT_MOST,
                                          .argument = NO_ARGUMENT });
    if (spec->shape != SHAPE_PRINT)
        add_formatted(model);
}
