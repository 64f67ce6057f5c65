/* The string functions, whose ranges depend on where the strings end. */
#include "decoder/abi/effects/call_model.h"

enum { LONGEST_TOKEN = 1024, MOST_DELIMITERS = 256 };

static struct effect copy_of(const struct effect *source, uint64_t to, unsigned argument)
{
    struct effect copy = *source;
    copy.kind = EFFECT_COPY;
    copy.source = source->address;
    copy.address = to;
    copy.argument = (uint8_t)argument;
    return copy;
}

static struct effect zeros(uint64_t address, uint64_t size, unsigned argument)
{
    return (struct effect){ address, size, .kind = EFFECT_FILL, .argument = (uint8_t)argument };
}

/* The string that an argument points at, when the result has told its length. */
static struct effect measured_string(const struct call_model *model, unsigned argument,
                                     uint64_t address, uint64_t length, uint64_t most)
{
    struct effects unused = { 0 };
    struct call_model blind = { model->spec, model->call, NULL, &unused };
    struct effect string = model_string(&blind, argument, address, most);
    string_set_length(&string, length, most);
    return string;
}

/* Reads the source, copies it, and ends the copy with a NUL if what was read has none. */
static void add_terminated(const struct call_model *model, struct effect source, uint64_t to,
                           unsigned argument)
{
    struct effect copy = copy_of(&source, to, argument);
    if (source.extent != EXTENT_EXACT) {
        /* The copy's end, where later reads show it, is the source's end too. */
        model_narrow_written(model, &copy);
        if (copy.ends_in_nul && copy.size > source.byte_count) {
            string_set_length(&source, string_length(&copy), UINT64_MAX);
        } else {
            copy = copy_of(&source, to, argument);
            copy.size++;
        }
    }
    model_add(model, source);
    model_add(model, copy);
    if (source.extent == EXTENT_EXACT && !source.ends_in_nul)
        model_add(model, zeros(to + source.size, 1, argument));
}

static void model_copy(const struct call_model *model, uint64_t to, uint64_t from, uint64_t limit)
{
    const struct observed_call *call = model->call;
    enum shape shape = model->spec->shape;
    uint64_t most = shape == SHAPE_COPY_CUT ? limit - 1 : UINT64_MAX;
    if (!limit)
        return;
    struct effect source = model_string(model, 1, from, most);
    uint64_t length = shape == SHAPE_COPY_TO_END ? call->result - to : call->result;
    if (source.extent != EXTENT_EXACT && shape != SHAPE_COPY_STRING && call->has_result &&
        length < source.size)
        string_set_length(&source, length, most);
    else if (source.extent != EXTENT_EXACT && shape == SHAPE_COPY_CUT && call->has_result &&
             most == source.size)
        string_set_length(&source, most, most);
    add_terminated(model, source, to, 0);
}

static void model_append(const struct call_model *model, uint64_t to, uint64_t from, uint64_t limit)
{
    bool is_cut = model->spec->shape == SHAPE_APPEND_CUT;
    struct effect old = model_string(model, 0, to, is_cut ? limit : UINT64_MAX);
    uint64_t room = is_cut && old.ends_in_nul ? limit - old.size : limit;
    struct effect source = model_string(model, 1, from, room);
    model_add(model, old);
    if (old.ends_in_nul) {
        add_terminated(model, source, to + string_length(&old), 0);
        return;
    }
    model_add(model, source);
    if (old.extent != EXTENT_EXACT)
        model_add(model, (struct effect){ to + old.byte_count,
                                          is_cut ? limit - old.byte_count : old.size + source.size,
                                          .kind = EFFECT_DERIVED, .extent = EXTENT_STRING });
}

static void model_padded(const struct call_model *model, uint64_t to, uint64_t from, uint64_t limit)
{
    struct effect source = model_string(model, 1, from, limit);
    model_add(model, source);
    if (source.extent != EXTENT_EXACT) {
        model_add(model, (struct effect){ to, limit, .kind = EFFECT_DERIVED });
        return;
    }
    model_add(model, copy_of(&source, to, 0));
    model_add(model, zeros(to + source.size, limit - source.size, 0));
}

static void model_length(const struct call_model *model, uint64_t address, uint64_t most)
{
    model_add(model, model->call->has_result
                         ? measured_string(model, 0, address, model->call->result, most)
                         : model_string(model, 0, address, most));
}

static void model_duplicate(const struct call_model *model, uint64_t from, uint64_t limit)
{
    struct effect source = model_string(model, 0, from, limit);
    if (source.extent == EXTENT_EXACT)
        model->effects->allocated = string_length(&source) + 1;
    if (model->call->has_result) {
        add_terminated(model, source, model->call->result, NO_ARGUMENT);
    } else {
        model_add(model, source);
        model->effects->is_partial = true;
    }
}

/* A comparison stops at the end of either string, and equal strings have the same length. */
static void model_compare(const struct call_model *model, const uint64_t given[3])
{
    const struct observed_call *call = model->call;
    struct effect strings[] = { model_string(model, 0, given[0], given[2]),
                                model_string(model, 1, given[1], given[2]) };
    for (unsigned i = 0; i < COUNT_OF(strings); i++) {
        struct effect *string = &strings[i];
        const struct effect *other = &strings[!i];
        if (string->extent == EXTENT_EXACT || other->size > string->size)
            continue;
        string->size = max_u64(other->size, string->byte_count);
        if (other->extent == EXTENT_EXACT && call->has_result && !(uint32_t)call->result &&
            string->byte_count <= string_length(other))
            string_set_length(string, string_length(other), given[2]);
    }
    model_add(model, strings[0]);
    model_add(model, strings[1]);
}

/* The table has listed the read already. The result tells where it stopped. */
static void model_find(const struct call_model *model)
{
    const struct observed_call *call = model->call;
    struct effect *read = model->effects->list;
    if (!model->effects->count || read->extent == EXTENT_EXACT || !call->has_result)
        return;
    uint64_t offset = address_untagged(call->abi->arch, call->result) - read->address;
    if (offset < read->size)
        read->size = max_u64(offset + 1, read->byte_count);
    if (offset < read->size || (!call->result && read->extent == EXTENT_AT_MOST))
        read->extent = EXTENT_EXACT;
}

/*
 * `strtok` and `strsep` return a token and overwrite the delimiter after it, if there is one, with
 * a NUL. Both take the delimiters as argument 1.
 */
static void end_token(const struct call_model *model, uint64_t first, uint64_t delimiters)
{
    const struct observed_call *call = model->call;
    struct effect set = model_string(model, 1, delimiters, UINT64_MAX);
    model_add(model, set);
    model->effects->is_partial |= !call->has_result;
    if (!call->has_result || !call->result)
        return;
    bool is_given = call->result == first && model->spec->shape == SHAPE_TOKEN;
    struct effect rest = model_string(model, is_given ? 0 : NO_ARGUMENT, call->result, UINT64_MAX);
    char set_text[MOST_DELIMITERS], text[LONGEST_TOKEN];
    bool has_set = model_text(model, &set, set_text, sizeof set_text);
    bool has_all = model_text(model, &rest, text, sizeof text);
    size_t length = strcspn(text, set_text);
    struct effect nul = zeros(rest.address + length, 1, NO_ARGUMENT);
    if (has_set && text[length]) {
        rest.size = max_u64(length + 1, rest.byte_count);
        rest.extent = EXTENT_EXACT;
        rest.ends_in_nul = false;
    } else if (has_set && has_all) {
        nul.size = 0;
    } else {
        nul = zeros(rest.address, string_length(&rest), NO_ARGUMENT);
        nul.extent = EXTENT_AT_MOST;
    }
    if (!is_given)
        model_add(model, rest);
    model_add(model, nul);
}

void model_string_call(const struct call_model *model)
{
    static const uint8_t argument_counts[] = {
        [SHAPE_COPY_STRING] = 2,  [SHAPE_COPY_TO_END] = 2, [SHAPE_COPY_PADDED] = 3,
        [SHAPE_COPY_CUT] = 3,     [SHAPE_APPEND] = 2,      [SHAPE_APPEND_SOME] = 3,
        [SHAPE_APPEND_CUT] = 3,   [SHAPE_DUPLICATE] = 1,   [SHAPE_DUPLICATE_SOME] = 2,
        [SHAPE_LENGTH] = 1,       [SHAPE_LENGTH_SOME] = 2, [SHAPE_COMPARE] = 2,
        [SHAPE_COMPARE_SOME] = 3, [SHAPE_FIND] = 0,        [SHAPE_TOKEN] = 2,
        [SHAPE_SEPARATE] = 2,
    };
    enum shape shape = model->spec->shape;
    uint64_t given[] = { UINT64_MAX, UINT64_MAX, UINT64_MAX };
    for (unsigned i = 0; i < argument_counts[shape] && i < COUNT_OF(given); i++) {
        if (!model_argument(model, i, &given[i])) {
            bool only_reads = shape >= SHAPE_LENGTH && shape <= SHAPE_FIND;
            *(only_reads ? &model->effects->reads_more : &model->effects->is_partial) = true;
            return;
        }
    }
    if (shape >= SHAPE_TOKEN)
        end_token(model, given[0], given[1]);
    else if (shape == SHAPE_FIND)
        model_find(model);
    else if (shape >= SHAPE_COMPARE)
        model_compare(model, given);
    else if (shape >= SHAPE_LENGTH)
        model_length(model, given[0], given[1]);
    else if (shape >= SHAPE_DUPLICATE)
        model_duplicate(model, given[0], given[1]);
    else if (shape >= SHAPE_APPEND)
        model_append(model, given[0], given[1], given[2]);
    else if (shape == SHAPE_COPY_PADDED)
        model_padded(model, given[0], given[1], given[2]);
    else
        model_copy(model, given[0], given[1], given[2]);
}
