#include "decoder/abi/effects/format.h"

static uint64_t take_number(const char **at)
{
    uint64_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        number = min_u64(number * 10 + (uint64_t)(**at - '0'), UINT32_MAX);
    return number;
}

static const char *take_flags(const char *at, struct conversion *conversion)
{
    for (; *at && strchr("-+ #0'", *at); at++) {
        conversion->left |= *at == '-';
        conversion->plus |= *at == '+';
        conversion->space |= *at == ' ';
        conversion->alternate |= *at == '#';
        conversion->zeros |= *at == '0';
        conversion->grouped |= *at == '\'';
    }
    return at;
}

static const char *take_size(const char *at, unsigned word_size, struct conversion *conversion)
{
    for (; *at && strchr("hlLqjzt", *at); at++) {
        bool is_word = *at == 'z' || *at == 't' || (*at == 'l' && conversion->modifier != 'l');
        conversion->size = *at == 'h' ? max_u64(conversion->size / 2, 1) : is_word ? word_size : 8;
        conversion->modifier = *at;
    }
    return at;
}

bool format_next(const struct call_model *model, const char **format, struct conversion *conversion)
{
    bool scans = model->spec->shape == SHAPE_SCAN;
    const char *at = strchr(*format, '%');
    if (!at)
        return false;
    *conversion = (struct conversion){ .start = at, .size = 4, .precision = NO_PRECISION };
    at = take_flags(at + 1, conversion);
    conversion->width_is_argument = *at == '*';
    at += conversion->width_is_argument;
    conversion->width = take_number(&at);
    if (*at == '.') {
        conversion->precision_is_argument = at[1] == '*';
        at += 1 + conversion->precision_is_argument;
        conversion->precision = take_number(&at);
    }
    at = take_size(at, model->call->abi->pointer_size, conversion);
    if (scans && *at == 'm' && at[1])
        conversion->modifier = *at++;
    conversion->letter = *at;
    if (*at == 'p')
        conversion->size = model->call->abi->pointer_size;
    if (scans && *at == '[') {
        conversion->set = at + 1;
        at += 1 + (at[1] == '^');
        at += *at ? 1 + strcspn(at + 1, "]") : 0;
    }
    if (*at)
        *format = at + 1;
    return *at;
}

bool format_fetch(const struct call_model *model, struct effect *string, char text[LONGEST_FORMAT])
{
    uint64_t address;
    text[0] = 0;
    *string = (struct effect){ 0 };
    if (!model_argument(model, model->spec->format, &address))
        return false;
    *string = model_string(model, model->spec->format, address, UINT64_MAX);
    model_add(model, *string);
    return model_text(model, string, text, LONGEST_FORMAT);
}

/* False if the va_list is not known. */
static bool open_va_list(const struct call_model *model, struct argument_cursor *cursor)
{
    uint8_t structure[VA_LIST_MAX_SIZE];
    uint64_t list, word;
    if (!model_argument(model, model->spec->format + 1U, &list))
        return false;
    for (unsigned at = 0; at < va_list_size(model->call->abi); at += sizeof word) {
        if (!model_load(model, PEEK_BEFORE, list + at, sizeof word, &word))
            return false;
        store_le64(structure + at, word);
    }
    return arguments_of_va_list(model->call->abi, list, structure, cursor);
}

struct varargs varargs_begin(const struct call_model *model)
{
    const struct observed_call *call = model->call;
    struct varargs varargs = { .model = model };
    if (model->spec->has_va_list) {
        model->effects->peek_use = PEEK_FINDS_POINTERS;
        varargs.is_lost = !open_va_list(model, &varargs.cursor);
    } else {
        varargs.cursor = arguments_after_fixed(call->abi, call->stack, model->spec->format + 1U);
    }
    return varargs;
}

static struct vararg take_from_memory(struct varargs *varargs, uint64_t address, unsigned size)
{
    enum { WIDEST_SLOT = 16 };
    struct vararg taken = { .address = address, .size = (uint8_t)size, .argument = NO_ARGUMENT };
    taken.is_known = model_load(varargs->model, PEEK_BEFORE, address, size, &taken.value);
    struct effect *span = varargs->spans, *end = span + varargs->span_count;
    while (span < end && address - (span->address + span->size) >= WIDEST_SLOT)
        span++;
    if (span == varargs->spans + COUNT_OF(varargs->spans))
        return taken;
    if (span == end)
        varargs->spans[varargs->span_count++] = (struct effect){ address, .argument = NO_ARGUMENT };
    span->size = address + size - span->address;
    return taken;
}

/* `count` is 2 for a value that takes a pair of registers. */
static struct vararg take_from_registers(const struct observed_call *call, unsigned first,
                                         unsigned count)
{
    struct vararg taken = { .value = call->arguments[first],
                            .registers = (uint16_t)(((1U << count) - 1) << first),
                            .argument = count == 1 ? (uint8_t)first : NO_ARGUMENT };
    if (count == 2)
        taken.value = (uint32_t)taken.value | call->arguments[first + 1] << 32;
    taken.is_known = !(taken.registers & ~call->known_arguments);
    return taken;
}

struct vararg varargs_take(struct varargs *varargs, unsigned size, bool is_real)
{
    const struct observed_call *call = varargs->model->call;
    bool is_wide = size > call->abi->pointer_size;
    if (varargs->is_lost)
        return (struct vararg){ .argument = NO_ARGUMENT };
    struct argument_location at = arguments_take(&varargs->cursor, is_real   ? ARGUMENT_DOUBLE
                                                                   : is_wide ? ARGUMENT_64_BITS
                                                                             : ARGUMENT_WORD);
    if (at.kind == IN_GENERAL_REGISTER)
        return take_from_registers(call, at.index, 1 + is_wide);
    if (at.kind == IN_VECTOR_REGISTER)
        return (struct vararg){ .value = call->reals[at.index],
                                .registers = (uint16_t)(1U << (FIRST_REAL + at.index)),
                                .argument = NO_ARGUMENT,
                                .is_known = call->known_arguments >> (FIRST_REAL + at.index) & 1 };
    if (!call->stack && !varargs->model->spec->has_va_list)
        return (struct vararg){ .argument = NO_ARGUMENT };
    return take_from_memory(varargs, at.address, size);
}

void varargs_end(const struct varargs *varargs, enum extent extent)
{
    const struct call_model *model = varargs->model;
    for (unsigned i = 0; i < varargs->span_count; i++) {
        struct effect read = varargs->spans[i];
        read.extent = extent;
        model_add(model, read);
    }
    /* The callee may step through a va_list that it is given by reference, or through a copy. */
    struct effect list = { .size = va_list_size(model->call->abi),
                           .kind = EFFECT_OUTSIDE,
                           .extent = EXTENT_AT_MOST,
                           .argument = model->spec->format + 1U };
    if (model->spec->has_va_list && model_argument(model, list.argument, &list.address))
        model_add(model, list);
}
