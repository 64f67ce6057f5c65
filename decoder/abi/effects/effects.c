/* Follows a row of the call table. */
#include "decoder/abi/effects/call_model.h"

static const struct captured_string *capture_at(const struct call_model *model, unsigned argument)
{
    for (unsigned i = 0; argument != AT_RESULT && i < model->call->string_count; i++)
        if (model->call->strings[i].argument == argument)
            return &model->call->strings[i];
    return NULL;
}

/* Sets the effect's size and extent. False if an argument that it needs is not known. */
static bool measure(const struct call_model *model, const struct range_spec *range,
                    struct effect *effect)
{
    const struct observed_call *call = model->call;
    uint64_t a = range->a, b = 1;
    if (range->measure == MEASURE_STRING && range->a == NO_ARGUMENT)
        a = UINT64_MAX;
    else if (range->measure > MEASURE_WORDS && !model_argument(model, range->a, &a))
        return false;
    if ((range->measure == MEASURE_PRODUCT || range->measure == MEASURE_ITEMS) &&
        !model_argument(model, range->b, &b))
        return false;
    effect->extent = range->at_most ? EXTENT_AT_MOST : EXTENT_EXACT;
    if (range->measure == MEASURE_WORDS) {
        b = call->abi->pointer_size;
    } else if (range->measure == MEASURE_ELEMENTS || range->measure == MEASURE_BITS) {
        a = (int32_t)a < 0 ? 0 : (uint32_t)a >> (range->measure == MEASURE_BITS ? 3 : 0);
        b = range->measure == MEASURE_BITS ? 1 : range->b;
    } else if (range->measure == MEASURE_RESULT || range->measure == MEASURE_ITEMS) {
        if (call->has_result)
            a = min_u64(a, call->result);
        else
            effect->extent = EXTENT_AT_MOST;
    } else if (range->measure == MEASURE_STRING && range->kind == EFFECT_READ) {
        *effect = model_string(model, range->pointer, effect->address, a);
        return true;
    } else if (range->measure == MEASURE_STRING) {
        effect->size = range->a == NO_ARGUMENT ? STRING_BOUND : (uint32_t)a;
        effect->extent = EXTENT_STRING;
        model_narrow_written(model, effect);
        return true;
    }
    return !__builtin_mul_overflow(a, b, &effect->size) &&
           !__builtin_add_overflow(effect->size, range->extra, &effect->size);
}

/* Makes a bounded write exact if the call reports its size in memory, and that is known. */
static void take_reported_size(const struct call_model *model, const struct range_spec *range,
                               struct effect *effect)
{
    unsigned size = range->reports_int ? 4 : model->call->abi->pointer_size;
    uint64_t address, reported;
    if (model->call->has_result && model_argument(model, range->reports_at, &address) && address &&
        model_load(model, PEEK_AFTER, address, size, &reported) && reported <= effect->size) {
        effect->size = reported;
        effect->extent = EXTENT_EXACT;
    }
}

static bool has_failed(const struct call_model *model)
{
    const struct observed_call *call = model->call;
    if (!call->has_result || call->is_system)
        return call->has_failed;
    switch (model->spec->failure) {
    /* An `int` result leaves the upper half of its register to chance, or zero. */
    case FAILS_NEGATIVE: return (int64_t)call->result < 0 || call->result == UINT32_MAX;
    case FAILS_ZERO: return !call->result;
    case FAILS_NONZERO: return (uint32_t)call->result;
    default: return false;
    }
}

static bool locate(const struct call_model *model, const struct range_spec *range,
                   uint64_t *address)
{
    *address = model->call->result;
    return range->pointer == AT_RESULT ? model->call->has_result
                                       : model_argument(model, range->pointer, address);
}

/* Says where the bytes of a copy or a fill come from. */
static void take_origin(const struct call_model *model, const struct range_spec *range,
                        struct effect *effect)
{
    uint64_t from = 0;
    if (range->from != NO_ARGUMENT && !model_argument(model, range->from, &from)) {
        effect->kind = EFFECT_OUTSIDE;
    } else if (range->kind == EFFECT_COPY) {
        effect->source = from;
    } else {
        effect->fill = (uint8_t)from;
        effect->inputs = range->from == NO_ARGUMENT ? 0 : 1U << range->from;
    }
}

static void add_range(const struct call_model *model, const struct range_spec *range)
{
    const struct observed_call *call = model->call;
    struct effect effect = { .kind = range->kind,
                             .argument = range->pointer,
                             .is_context = range->is_context };
    bool writes = range->kind != EFFECT_READ;
    if ((writes && has_failed(model)) ||
        (range->darwin_kernel_only && !(call->is_system && call->abi->system == SYSTEM_DARWIN)))
        return;
    bool is_located = locate(model, range, &effect.address);
    if (is_located && !effect.address)
        return;
    if (!is_located || !measure(model, range, &effect)) {
        *(writes ? &model->effects->is_partial : &model->effects->reads_more) = true;
        return;
    }
    if (range->reports_at)
        take_reported_size(model, range, &effect);
    if (range->kind == EFFECT_COPY || range->kind == EFFECT_FILL)
        take_origin(model, range, &effect);
    const struct captured_string *capture =
        capture_at(model, range->kind == EFFECT_COPY ? range->from : range->pointer);
    if (capture && (!writes || effect.kind == EFFECT_COPY) && range->measure != MEASURE_STRING) {
        effect.bytes = capture->bytes;
        effect.byte_count = capture->size;
    }
    model_add(model, effect);
}

/* What the recorder copied out was there, whether or not the table says that it is read. */
static void add_captures(const struct call_model *model)
{
    const struct observed_call *call = model->call;
    struct effects *effects = model->effects;
    for (const struct captured_string *capture = call->strings;
         capture < call->strings + call->string_count; capture++) {
        struct effect read = { .size = capture->size,
                               .bytes = capture->bytes,
                               .byte_count = capture->size,
                               .argument = capture->argument };
        if (capture->argument >= call->argument_count ||
            !model_argument(model, capture->argument, &read.address))
            continue;
        bool is_listed = false;
        for (unsigned i = 0; i < effects->count; i++)
            is_listed |=
                effects->list[i].argument == capture->argument ||
                (effects->list[i].argument == NO_ARGUMENT &&
                 effects->list[i].address == address_untagged(call->abi->arch, read.address));
        struct effect *added = is_listed ? NULL : model_add(model, read);
        if (added) {
            read = *added;
            memmove(effects->list + 1, effects->list, (added - effects->list) * sizeof read);
            effects->list[0] = read;
        }
    }
}

static void note_heap(const struct call_model *model)
{
    const struct call_spec *spec = model->spec;
    uint64_t size = spec->sizes != 0, factor, block;
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if ((spec->sizes >> i & 1) &&
            (!model_argument(model, i, &factor) || __builtin_mul_overflow(size, factor, &size)))
            size = 0;
    model->effects->allocated = size;
    if (spec->releases && model_argument(model, 0, &block))
        model->effects->released = address_untagged(model->call->abi->arch, block);
}

static void follow_spec(const struct call_model *model)
{
    const struct call_spec *spec = model->spec;
    struct effects *effects = model->effects;
    effects->name = spec->name;
    effects->result = spec->result;
    effects->value_arguments = spec->values;
    effects->is_partial = spec->is_partial;
    note_heap(model);
    for (unsigned i = 0; i < MAX_RANGES && spec->ranges[i].measure; i++)
        add_range(model, &spec->ranges[i]);
    if (spec->shape == SHAPE_SCAN)
        model_scan_call(model);
    else if (spec->shape >= SHAPE_LOG)
        model_print_call(model);
    else if (spec->shape >= SHAPE_CBC)
        model_crypto_call(model);
    else if (spec->shape != SHAPE_RANGES)
        model_string_call(model);
}

bool effects_find(const char *name, const struct observed_call *call, const struct peek *peek,
                  struct effects *effects)
{
    struct call_model model = { name ? call_table_lookup(name) : NULL, call, peek, effects };
    memset(effects, 0, offsetof(struct effects, list));
    effects->text_size = 0;
    effects->is_partial = true;
    if (model.spec)
        follow_spec(&model);
    add_captures(&model);
    return model.spec;
}
