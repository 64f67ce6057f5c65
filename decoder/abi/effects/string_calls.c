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

static void add_zeros(const struct reckoning *reckoning, uint64_t address, uint64_t size,
                      unsigned argument)
{
    reckon_add(reckoning, (struct effect){ .kind = EFFECT_FILL,
                                           .address = address,
                                           .size = size,
                                           .argument = (uint8_t)argument,
                                           .fill_argument = NO_ARGUMENT });
}

/* Copies what was read of the source, and ends it with a NUL if that had none. */
static void add_terminated(const struct reckoning *reckoning, const struct effect *source,
                           uint64_t to, unsigned argument)
{
    struct effect copy = copy_of(source, to, argument);
    copy.size += copy.extent != EXTENT_EXACT;
    reckon_add(reckoning, copy);
    if (source->extent == EXTENT_EXACT && !source->ends_in_nul)
        add_zeros(reckoning, to + source->size, 1, argument);
}

static void reckon_append(const struct reckoning *reckoning, uint64_t to, uint64_t from,
                          uint64_t limit)
{
    bool is_cut = reckoning->signature->shape == SHAPE_APPEND_CUT;
    struct effect old = reckon_string(reckoning, 0, to, is_cut ? limit : UINT64_MAX);
    uint64_t room = !is_cut ? limit : old.ends_in_nul ? limit - old.size : limit;
    struct effect source = reckon_string(reckoning, 1, from, room);
    reckon_add(reckoning, old);
    reckon_add(reckoning, source);
    if (old.ends_in_nul)
        add_terminated(reckoning, &source, to + length_of(&old), 0);
    else if (old.extent != EXTENT_EXACT)
        reckon_add(reckoning, (struct effect){ .kind = EFFECT_DERIVED,
                                               .extent = EXTENT_STRING,
                                               .address = to + old.byte_count,
                                               .size = is_cut ? limit - old.byte_count
                                                              : old.size + source.size });
}

static void reckon_padded(const struct reckoning *reckoning, uint64_t to, uint64_t from,
                          uint64_t limit)
{
    struct effect source = reckon_string(reckoning, 1, from, limit);
    reckon_add(reckoning, source);
    if (source.extent != EXTENT_EXACT) {
        reckon_add(reckoning,
                   (struct effect){ .kind = EFFECT_DERIVED, .address = to, .size = limit });
        return;
    }
    reckon_add(reckoning, copy_of(&source, to, 0));
    add_zeros(reckoning, to + source.size, limit - source.size, 0);
}

static void reckon_length(const struct reckoning *reckoning, uint64_t address)
{
    const struct call *call = reckoning->call;
    struct reckoning blind = *reckoning;
    if (call->flags & CALL_HAS_RESULT)
        blind.peek = NULL;
    struct effect string = reckon_string(&blind, 0, address, UINT64_MAX);
    if (call->flags & CALL_HAS_RESULT) {
        string.size = call->result + 1;
        string.extent = EXTENT_EXACT;
        string.ends_in_nul = true;
    }
    reckon_add(reckoning, string);
}

static void reckon_duplicate(const struct reckoning *reckoning, uint64_t from, uint64_t limit)
{
    struct effect source = reckon_string(reckoning, 0, from, limit);
    reckon_add(reckoning, source);
    if (source.extent == EXTENT_EXACT)
        reckoning->effects->allocated = length_of(&source) + 1;
    if (reckoning->call->flags & CALL_HAS_RESULT)
        add_terminated(reckoning, &source, reckoning->call->result, NO_ARGUMENT);
    else
        reckoning->effects->is_partial = true;
}

void reckon_string_call(const struct reckoning *reckoning)
{
    static const uint8_t argument_counts[] = {
        [SHAPE_COPY_STRING] = 2, [SHAPE_COPY_PADDED] = 3,    [SHAPE_COPY_CUT] = 3,
        [SHAPE_APPEND] = 2,      [SHAPE_APPEND_SOME] = 3,    [SHAPE_APPEND_CUT] = 3,
        [SHAPE_DUPLICATE] = 1,   [SHAPE_DUPLICATE_SOME] = 2, [SHAPE_STRING_LENGTH] = 1,
    };
    enum shape shape = reckoning->signature->shape;
    uint64_t given[] = { UINT64_MAX, UINT64_MAX, UINT64_MAX };
    for (unsigned i = 0; i < argument_counts[shape] && i < COUNT_OF(given); i++) {
        if (!reckon_argument(reckoning, i, &given[i])) {
            reckoning->effects->is_partial = true;
            return;
        }
    }
    if (shape == SHAPE_STRING_LENGTH) {
        reckon_length(reckoning, given[0]);
    } else if (shape >= SHAPE_DUPLICATE) {
        reckon_duplicate(reckoning, given[0], given[1]);
    } else if (shape >= SHAPE_APPEND) {
        reckon_append(reckoning, given[0], given[1], given[2]);
    } else if (shape == SHAPE_COPY_PADDED) {
        reckon_padded(reckoning, given[0], given[1], given[2]);
    } else if (given[2]) {
        struct effect source = reckon_string(reckoning, 1, given[1], given[2] - 1);
        reckon_add(reckoning, source);
        add_terminated(reckoning, &source, given[0], 0);
    }
}
