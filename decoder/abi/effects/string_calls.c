/* The calls that copy strings, whose ranges depend on where those end. */
#include "decoder/abi/effects/call_model.h"

static uint64_t length_of(const struct effect *string)
{
    return string->size - string->ends_in_nul;
}

static struct effect copy_of(const struct effect *source, uint64_t to, unsigned argument)
{
    struct effect copy = *source;
    copy.kind = EFFECT_COPY;
    copy.source = source->address;
    copy.address = to;
    copy.argument = (uint8_t)argument;
    return copy;
}

static void add_zeros(const struct call_model *model, uint64_t address, uint64_t size,
                      unsigned argument)
{
    model_add(model, (struct effect){ .kind = EFFECT_FILL,
                                      .address = address,
                                      .size = size,
                                      .argument = (uint8_t)argument,
                                      .fill_argument = NO_ARGUMENT });
}

/* Copies what was read of the source, and ends it with a NUL if that had none. */
static void add_terminated(const struct call_model *model, const struct effect *source, uint64_t to,
                           unsigned argument)
{
    struct effect copy = copy_of(source, to, argument);
    copy.size += copy.extent != EXTENT_EXACT;
    model_add(model, copy);
    if (source->extent == EXTENT_EXACT && !source->ends_in_nul)
        add_zeros(model, to + source->size, 1, argument);
}

static void model_append(const struct call_model *model, uint64_t to, uint64_t from, uint64_t limit)
{
    bool is_cut = model->spec->shape == SHAPE_APPEND_CUT;
    struct effect old = model_string(model, 0, to, is_cut ? limit : UINT64_MAX);
    uint64_t room = !is_cut ? limit : old.ends_in_nul ? limit - old.size : limit;
    struct effect source = model_string(model, 1, from, room);
    model_add(model, old);
    model_add(model, source);
    if (old.ends_in_nul)
        add_terminated(model, &source, to + length_of(&old), 0);
    else if (old.extent != EXTENT_EXACT)
        model_add(model, (struct effect){ .kind = EFFECT_DERIVED,
                                          .extent = EXTENT_STRING,
                                          .address = to + old.byte_count,
                                          .size = is_cut ? limit - old.byte_count
                                                         : old.size + source.size });
}

static void model_padded(const struct call_model *model, uint64_t to, uint64_t from, uint64_t limit)
{
    struct effect source = model_string(model, 1, from, limit);
    model_add(model, source);
    if (source.extent != EXTENT_EXACT) {
        model_add(model, (struct effect){ .kind = EFFECT_DERIVED, .address = to, .size = limit });
        return;
    }
    model_add(model, copy_of(&source, to, 0));
    add_zeros(model, to + source.size, limit - source.size, 0);
}

static void model_length(const struct call_model *model, uint64_t address)
{
    const struct call *call = model->call;
    struct call_model blind = *model;
    if (call->flags & CALL_HAS_RESULT)
        blind.peek = NULL;
    struct effect string = model_string(&blind, 0, address, UINT64_MAX);
    if (call->flags & CALL_HAS_RESULT) {
        string.size = call->result + 1;
        string.extent = EXTENT_EXACT;
        string.ends_in_nul = true;
    }
    model_add(model, string);
}

static void model_duplicate(const struct call_model *model, uint64_t from, uint64_t limit)
{
    struct effect source = model_string(model, 0, from, limit);
    model_add(model, source);
    if (source.extent == EXTENT_EXACT)
        model->effects->allocated = length_of(&source) + 1;
    if (model->call->flags & CALL_HAS_RESULT)
        add_terminated(model, &source, model->call->result, NO_ARGUMENT);
    else
        model->effects->is_partial = true;
}

void model_string_call(const struct call_model *model)
{
    static const uint8_t argument_counts[] = {
        [SHAPE_COPY_STRING] = 2, [SHAPE_COPY_PADDED] = 3,    [SHAPE_COPY_CUT] = 3,
        [SHAPE_APPEND] = 2,      [SHAPE_APPEND_SOME] = 3,    [SHAPE_APPEND_CUT] = 3,
        [SHAPE_DUPLICATE] = 1,   [SHAPE_DUPLICATE_SOME] = 2, [SHAPE_STRING_LENGTH] = 1,
    };
    enum shape shape = model->spec->shape;
    uint64_t given[] = { UINT64_MAX, UINT64_MAX, UINT64_MAX };
    for (unsigned i = 0; i < argument_counts[shape] && i < COUNT_OF(given); i++) {
        if (!model_argument(model, i, &given[i])) {
            model->effects->is_partial = true;
            return;
        }
    }
    if (shape == SHAPE_STRING_LENGTH) {
        model_length(model, given[0]);
    } else if (shape >= SHAPE_DUPLICATE) {
        model_duplicate(model, given[0], given[1]);
    } else if (shape >= SHAPE_APPEND) {
        model_append(model, given[0], given[1], given[2]);
    } else if (shape == SHAPE_COPY_PADDED) {
        model_padded(model, given[0], given[1], given[2]);
    } else if (given[2]) {
        struct effect source = model_string(model, 1, given[1], given[2] - 1);
        model_add(model, source);
        add_terminated(model, &source, given[0], 0);
    }
}
