/*
 * The printf family, byte by byte. The output is a row of fields: the format's own text, strings
 * and numbers. The result is their total length, which checks the lengths that are known and gives
 * the one that is not.
 */
#include <stdlib.h>

#include "decoder/abi/effects/number_text.h"

enum {
    GUESSED_VALUES = 4, /* the arguments that are taken to be printed if the format is not known */
    SPARE_EFFECTS = 6,  /* for the arguments in memory, a va_list and the output */
    MAX_FIELDS = MAX_PIECES - 1,
};

#define UNKNOWN_LENGTH UINT64_MAX

struct field {
    struct effect piece;   /* with no address yet; its size may be UNKNOWN_LENGTH */
    struct effect *string; /* the read of the string that it prints, or NULL */
    uint64_t width, precision;
};

struct printer {
    const struct call_model *model;
    struct varargs varargs;
    struct field fields[MAX_FIELDS];
    unsigned count;
};

static const struct field unknown_field = { { .size = UNKNOWN_LENGTH, .kind = EFFECT_DERIVED },
                                            .string = NULL };

/* Once there is no more room, the last field stands for all the rest. */
static void add_field(struct printer *printer, struct field field)
{
    if (printer->count == MAX_FIELDS)
        printer->fields[MAX_FIELDS - 1] = unknown_field;
    else if (field.piece.size)
        printer->fields[printer->count++] = field;
}

/* The `size` bytes of a string from `offset` on, as a copy. */
static struct effect copy_from(const struct effect *string, uint64_t offset, uint64_t size)
{
    struct effect copy = { .size = size, .source = string->address + offset, .kind = EFFECT_COPY };
    if (offset < string->byte_count) {
        copy.bytes = string->bytes + offset;
        copy.byte_count = (uint32_t)(string->byte_count - offset);
    }
    return copy;
}

static void add_padding(struct printer *printer, uint64_t width, uint64_t length)
{
    struct effect spaces = { .size = width - min_u64(width, length),
                             .kind = EFFECT_FILL,
                             .fill = ' ' };
    add_field(printer, (struct field){ .piece = spaces });
}

static struct vararg take_value(struct printer *printer, unsigned size, bool is_real)
{
    struct vararg value = varargs_take(&printer->varargs, size, is_real);
    printer->model->effects->value_arguments |= value.registers;
    printer->model->effects->reads_more |= !value.registers && !value.size;
    return value;
}

/* Replaces each `*` with its argument. False if one is not known. */
static bool take_stars(struct printer *printer, struct conversion *conversion)
{
    bool known = true;
    if (conversion->width_is_argument) {
        struct vararg width = take_value(printer, 4, false);
        conversion->left |= (int32_t)width.value < 0;
        conversion->width = (uint64_t)llabs((int32_t)width.value);
        known = width.is_known;
    }
    if (conversion->precision_is_argument) {
        struct vararg precision = take_value(printer, 4, false);
        conversion->precision = precision.is_known && (int32_t)precision.value >= 0
                                    ? (uint32_t)precision.value
                                    : NO_PRECISION;
        known &= precision.is_known;
    }
    return known;
}

static void print_string(struct printer *printer, const struct conversion *conversion,
                         bool has_sizes)
{
    const struct call_model *model = printer->model;
    struct vararg pointer = varargs_take(&printer->varargs, model->call->abi->pointer_size, false);
    struct field field = unknown_field;
    if (pointer.is_known && !conversion->precision && has_sizes) {
        add_padding(printer, conversion->width, 0);
        return;
    }
    if (pointer.is_known && !conversion->modifier &&
        model->effects->count < MAX_EFFECTS - SPARE_EFFECTS) {
        struct effect string =
            model_string(model, pointer.argument, pointer.value, conversion->precision);
        string.extent = has_sizes ? string.extent : EXTENT_AT_MOST;
        field.string = model_add(model, string);
    } else {
        model->effects->reads_more = true;
    }
    if (field.string && field.string->extent == EXTENT_EXACT) {
        uint64_t length = string_length(field.string);
        add_padding(printer, conversion->left ? 0 : conversion->width, length);
        add_field(printer, (struct field){ .piece = copy_from(field.string, 0, length) });
        add_padding(printer, conversion->left ? conversion->width : 0, length);
        return;
    }
    field.string = has_sizes ? field.string : NULL;
    field.width = conversion->width;
    field.precision = conversion->precision;
    add_field(printer, field);
}

static void print_number(struct printer *printer, const struct conversion *conversion,
                         bool has_sizes)
{
    bool is_real = conversion_is_real(conversion);
    struct vararg value = take_value(printer, is_real ? 8 : max_u64(conversion->size, 4), is_real);
    struct effect piece = { .size = UNKNOWN_LENGTH,
                            .source = value.address,
                            .source_size = value.size,
                            .inputs = value.registers,
                            .kind =
                                value.registers || value.size ? EFFECT_CONVERTED : EFFECT_DERIVED };
    char text[LONGEST_NUMBER];
    int length = value.is_known && has_sizes ? number_text(conversion, value.value, text) : -1;
    if (length >= 0) {
        piece.size = (uint64_t)length;
        model_keep_bytes(printer->model, &piece, text, piece.size);
    }
    add_field(printer, (struct field){ .piece = piece });
}

/* False if it is not plain where this conversion's argument is, or those that follow. */
static bool print_conversion(struct printer *printer, struct conversion *conversion)
{
    if (!strchr("diouxXcspnmaAeEfFgG", conversion->letter) ||
        (conversion->modifier == 'L' && conversion_is_real(conversion)))
        return false;
    bool has_sizes = take_stars(printer, conversion);
    if (conversion->letter == 'm') {
        add_field(printer,
                  (struct field){ .piece = { .size = UNKNOWN_LENGTH, .kind = EFFECT_OUTSIDE } });
    } else if (conversion->letter == 'n') {
        varargs_take(&printer->varargs, printer->model->call->abi->pointer_size, false);
        printer->model->effects->is_partial = true;
    } else if (conversion->letter == 's') {
        print_string(printer, conversion, has_sizes);
    } else {
        print_number(printer, conversion, has_sizes);
    }
    return true;
}

/* False if the fields stop short of the format's end. */
static bool find_fields(struct printer *printer)
{
    struct effect format;
    char text[LONGEST_FORMAT];
    bool is_whole = format_fetch(printer->model, &format, text);
    const char *at = text, *literal = text;
    struct conversion conversion;
    for (; format_next(printer->model, &at, &conversion); literal = at) {
        bool is_percent = conversion.letter == '%';
        add_field(printer,
                  (struct field){ .piece = copy_from(&format, literal - text,
                                                     conversion.start + is_percent - literal) });
        if (!is_percent && !print_conversion(printer, &conversion))
            return false;
    }
    size_t length = strcspn(literal, "%");
    add_field(printer, (struct field){ .piece = copy_from(&format, literal - text, length) });
    return is_whole && !literal[length];
}

/* Gives a field the length that the others leave for it. False if it cannot have that length. */
static bool set_length(struct field *field, uint64_t length)
{
    struct effect *string = field->string;
    field->piece.size = length;
    if (!string)
        return true;
    if (length < field->width || length < string->byte_count)
        return false;
    /* Padding hides how long the string is. */
    if (field->width && length == field->width) {
        string->size = min_u64(string->size, length + 1);
        return true;
    }
    if (length > field->precision || (length > string->size && string->size < STRING_BOUND))
        return false;
    string_set_length(string, length, field->precision);
    field->piece = copy_from(string, 0, length);
    return true;
}

/*
 * Gives every field a length, so that they add up to `total`. Where several lengths are unknown,
 * those fields and all between them become one. False if the lengths contradict the total.
 */
static bool fit_fields(struct printer *printer, uint64_t total)
{
    struct field *first = NULL, *last = NULL, *end = printer->fields + printer->count;
    uint64_t left = total;
    for (struct field *field = printer->fields; field < end; field++) {
        if (field->piece.size == UNKNOWN_LENGTH) {
            first = first ? first : field;
            last = field;
        } else if (__builtin_sub_overflow(left, field->piece.size, &left)) {
            return false;
        }
    }
    if (first == last)
        return first ? set_length(first, left) : !left;
    uint64_t length = left;
    for (struct field *field = first; field <= last; field++) {
        if (field->string)
            field->string->size =
                max_u64(min_u64(field->string->size, left + 1), field->string->byte_count);
        length += field->piece.size == UNKNOWN_LENGTH ? 0 : field->piece.size;
        field->piece.size = 0;
    }
    first->piece = (struct effect){ .size = length, .kind = EFFECT_DERIVED };
    return true;
}

static void add_piece(const struct call_model *model, struct effect piece, uint64_t address)
{
    piece.address = address;
    piece.argument = 0;
    if (model_place(model, &piece))
        model->effects->pieces[model->effects->piece_count++] = piece;
}

/* Lays the fields out in the output, which may cut them short, and ends it with its NUL. */
static void add_pieces(const struct printer *printer, struct effect *output)
{
    uint64_t at = output->address, end = at + string_length(output);
    for (unsigned i = 0; i < printer->count; i++) {
        struct effect piece = printer->fields[i].piece;
        piece.size = min_u64(piece.size, end - at);
        add_piece(printer->model, piece, at);
        at += piece.size;
    }
    add_piece(printer->model, (struct effect){ .size = 1, .kind = EFFECT_FILL }, end);
    output->has_pieces = true;
}

static bool has_length(const struct call_model *model)
{
    return model->call->has_result && (int32_t)model->call->result >= 0 &&
           model->spec->shape != SHAPE_LOG;
}

static struct effect *add_output(const struct call_model *model)
{
    struct effect output = { .kind = EFFECT_DERIVED, .extent = EXTENT_STRING };
    uint64_t room = UINT64_MAX;
    bool has_room = model->spec->shape == SHAPE_FORMAT || model_argument(model, 1, &room);
    if (!model_argument(model, 0, &output.address)) {
        model->effects->is_partial = true;
        return NULL;
    }
    output.size = has_room && room != UINT64_MAX ? room : STRING_BOUND;
    if (has_room && has_length(model) && room)
        string_set_length(&output, min_u64(room - 1, (uint32_t)model->call->result), UINT64_MAX);
    return model_add(model, output);
}

/* False if the result contradicts the fields. The effects then hold no pieces. */
static bool print(const struct call_model *model)
{
    struct printer printer = { .model = model, .varargs = varargs_begin(model) };
    bool is_whole = find_fields(&printer);
    if (!is_whole) {
        model->effects->reads_more = true;
        add_field(&printer, unknown_field);
        for (unsigned i = 0; i < GUESSED_VALUES; i++)
            take_value(&printer, 4, false);
    }
    bool fits = !has_length(model) || fit_fields(&printer, (uint32_t)model->call->result);
    varargs_end(&printer.varargs, is_whole ? EXTENT_EXACT : EXTENT_AT_MOST);
    struct effect *output = model->spec->shape >= SHAPE_FORMAT ? add_output(model) : NULL;
    if (output && output->ends_in_nul && fits)
        add_pieces(&printer, output);
    return fits;
}

void model_print_call(const struct call_model *model)
{
    struct effects *effects = model->effects;
    unsigned count = effects->count;
    if (print(model) || !model->peek)
        return;
    /* What the peek told of memory must have been out of date. */
    effects->count = count;
    effects->text_size = 0;
    print(&(struct call_model){ model->spec, model->call, NULL, effects });
}
