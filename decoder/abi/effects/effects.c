#include "decoder/abi/effects/call_model.h"
#include "decoder/abi/syscalls.h"
#include "decoder/arch/address.h"
#include "decoder/qbdt/apis.h"

enum { NULL_PAGE = 4096, NAME_MOST = 48, PEEK_STEP = 256 };

/* The 8 bytes at `address`, if the requester knows them. */
static bool model_word(const struct call_model *model, uint64_t address, uint64_t *value)
{
    const struct peek *peek = model->peek;
    const struct arch *arch = model->trace->arch;
    uint8_t bytes[8] = { 0 };
    address = address_untagged(arch, address);
    bool known = peek && address_room(arch, address, sizeof bytes) == sizeof bytes &&
                 peek->bytes(peek->context, address, bytes, sizeof bytes) == sizeof bytes;
    *value = load_le64(bytes);
    return known;
}

bool model_argument(const struct call_model *model, unsigned index, uint64_t *value)
{
    const struct call *call = model->call;
    unsigned in_registers = model->trace->arch->argument_count;
    *value = 0;
    if (index < in_registers) {
        *value = call->arguments[index];
        return call->known_arguments >> index & 1;
    }
    model->effects->peek_use = PEEK_FINDS_POINTERS;
    return (call->flags & CALL_HAS_BASE) &&
           model_word(model, call->base + 8 * (index - in_registers), value);
}

void model_add(const struct call_model *model, struct effect effect)
{
    const struct arch *arch = model->trace->arch;
    struct effects *effects = model->effects;
    effect.address = address_untagged(arch, effect.address);
    effect.source = address_untagged(arch, effect.source);
    uint64_t size = address_room(arch, effect.address, effect.size);
    if (effect.kind == EFFECT_COPY)
        size = effect.source < NULL_PAGE ? 0 : address_room(arch, effect.source, size);
    if (!size || effect.address < NULL_PAGE)
        return;
    if (effects->count == MAX_EFFECTS) {
        effects->is_partial = true;
        return;
    }
    /* A call that never came back may have stopped anywhere. */
    if (effect.kind != EFFECT_READ && (model->call->flags & CALL_OPEN))
        effect.extent = EXTENT_AT_MOST, effect.byte_count = 0;
    effect.ends_in_nul &= size == effect.size && effect.extent == EXTENT_EXACT;
    effect.byte_count = (uint32_t)min_u64(effect.byte_count, size);
    effect.size = size;
    if (effect.argument >= arch->argument_count)
        effect.argument = NO_ARGUMENT;
    effects->list[effects->count++] = effect;
}

static const struct capture *capture_of(const struct call_model *model, unsigned argument)
{
    const struct api_record *api = model->api;
    for (unsigned i = 0; api && i < api->string_count; i++)
        if (api->strings[i].argument == argument)
            return &api->strings[i];
    return NULL;
}

/* Looks for the NUL from `*length` on, and moves that up to it or to where knowledge ends. */
static bool find_nul(const struct call_model *model, uint64_t address, uint64_t most,
                     uint64_t *length)
{
    const struct peek *peek = model->peek;
    while (peek && *length < most) {
        uint8_t bytes[PEEK_STEP];
        size_t wanted = min_u64(sizeof bytes, most - *length);
        size_t got = peek->bytes(peek->context, address + *length, bytes, wanted);
        const uint8_t *nul = memchr(bytes, 0, got);
        *length += nul ? (size_t)(nul - bytes) : got;
        if (nul || got < wanted)
            return nul;
    }
    return false;
}

struct effect model_string(const struct call_model *model, unsigned argument, uint64_t address,
                           uint64_t most)
{
    const struct arch *arch = model->trace->arch;
    const struct capture *capture = capture_of(model, argument);
    struct effect effect = { .address = address_untagged(arch, address),
                             .argument = (uint8_t)argument };
    uint64_t bound = address_room(arch, effect.address, min_u64(most, STRING_BOUND)), length = 0;
    if (capture) {
        length = strnlen((const char *)capture->bytes, capture->size);
        effect.ends_in_nul =
            length < most &&
            (length < capture->size || !(capture->cut || capture->unreadable || capture->binary));
        effect.bytes = capture->bytes;
        effect.byte_count = (uint32_t)(length = min_u64(length, most));
    }
    if (!effect.ends_in_nul && effect.address >= NULL_PAGE) {
        model->effects->peek_use = (uint8_t)max_u64(model->effects->peek_use, PEEK_NARROWS);
        effect.ends_in_nul = find_nul(model, effect.address, bound, &length);
    }
    effect.size = effect.ends_in_nul ? length + 1 : bound;
    effect.extent = effect.ends_in_nul || length == most ? EXTENT_EXACT : EXTENT_STRING;
    return effect;
}

/* False if the arguments that it takes are not known. */
static bool measure(const struct call_model *model, const struct range_spec *range,
                    struct effect *effect)
{
    const struct call *call = model->call;
    uint64_t a = range->a, b = 1;
    if (range->measure == MEASURE_STRING && range->a == NO_ARGUMENT)
        a = UINT64_MAX;
    else if (range->measure != MEASURE_FIXED && !model_argument(model, range->a, &a))
        return false;
    if ((range->measure == MEASURE_PRODUCT || range->measure == MEASURE_ITEMS) &&
        !model_argument(model, range->b, &b))
        return false;
    effect->extent = range->at_most ? EXTENT_AT_MOST : EXTENT_EXACT;
    if (range->measure == MEASURE_ELEMENTS || range->measure == MEASURE_BITS) {
        a = (int32_t)a < 0 ? 0 : (uint32_t)a >> (range->measure == MEASURE_BITS ? 3 : 0);
        b = range->measure == MEASURE_BITS ? 1 : range->b;
    } else if (range->measure == MEASURE_RESULT || range->measure == MEASURE_ITEMS) {
        if (call->flags & CALL_HAS_RESULT)
            a = min_u64(a, call->result);
        else
            effect->extent = EXTENT_AT_MOST;
    } else if (range->measure == MEASURE_STRING && range->kind == EFFECT_READ) {
        *effect = model_string(model, range->pointer, effect->address, a);
        return true;
    } else if (range->measure == MEASURE_STRING) {
        a = range->a == NO_ARGUMENT ? STRING_BOUND : (uint32_t)a;
        effect->extent = EXTENT_STRING;
    }
    return !__builtin_mul_overflow(a, b, &effect->size);
}

static bool has_failed(const struct call_model *model)
{
    const struct call *call = model->call;
    enum failure failure = model->spec->failure;
    if (!(call->flags & CALL_HAS_RESULT))
        return false;
    if (call->kind == CALL_SYSTEM)
        return syscall_identify(model->trace, call).error;
    /* An `int` result leaves the upper half of its register to chance, or zero. */
    return failure == FAILS_NEGATIVE ? (int64_t)call->result < 0 || call->result == UINT32_MAX
           : failure == FAILS_ZERO   ? !call->result
                                     : failure == FAILS_NONZERO && (uint32_t)call->result;
}

static bool locate(const struct call_model *model, const struct range_spec *range,
                   uint64_t *address)
{
    *address = model->call->result;
    return range->pointer == AT_RESULT ? model->call->flags & CALL_HAS_RESULT
                                       : model_argument(model, range->pointer, address);
}

static void add_range(const struct call_model *model, const struct range_spec *range)
{
    struct effect effect = { .kind = range->kind,
                             .argument = range->pointer,
                             .fill_argument = range->from,
                             .is_context = range->is_context };
    bool writes = range->kind != EFFECT_READ;
    if (writes && has_failed(model))
        return;
    if (!locate(model, range, &effect.address) || !measure(model, range, &effect)) {
        model->effects->is_partial |= writes;
        return;
    }
    uint64_t from = 0;
    bool has_from = range->kind == EFFECT_COPY || range->kind == EFFECT_FILL;
    if (has_from && range->from != NO_ARGUMENT && !model_argument(model, range->from, &from))
        effect.kind = EFFECT_OUTSIDE;
    effect.source = effect.kind == EFFECT_COPY ? from : 0;
    effect.fill = effect.kind == EFFECT_FILL ? (uint8_t)from : 0;
    const struct capture *capture =
        capture_of(model, range->kind == EFFECT_COPY ? range->from : range->pointer);
    if (capture && (!writes || effect.kind == EFFECT_COPY) && range->measure != MEASURE_STRING) {
        effect.bytes = capture->bytes;
        effect.byte_count = capture->size;
    }
    model_add(model, effect);
}

/* What the recorder copied out was there, whether or not the table says that it is read. */
static void add_captures(const struct call_model *model)
{
    const struct api_record *api = model->api;
    struct effects *effects = model->effects;
    for (unsigned i = 0; api && i < api->string_count; i++) {
        const struct capture *capture = &api->strings[i];
        uint64_t address;
        bool listed = false;
        for (unsigned k = 0; k < effects->count; k++)
            listed |= effects->list[k].argument == capture->argument;
        if (listed || capture->argument >= api->argument_count ||
            !model_argument(model, capture->argument, &address))
            continue;
        unsigned count = effects->count;
        model_add(model, (struct effect){ .address = address,
                                          .size = capture->size,
                                          .bytes = capture->bytes,
                                          .byte_count = capture->size,
                                          .argument = (uint8_t)capture->argument });
        if (effects->count > count) {
            struct effect read = effects->list[count];
            memmove(effects->list + 1, effects->list, count * sizeof read);
            effects->list[0] = read;
        }
    }
}

static uint64_t allocated_size(const struct call_model *model)
{
    uint64_t size = model->spec->sizes != 0, factor;
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if ((model->spec->sizes >> i & 1) &&
            (!model_argument(model, i, &factor) || __builtin_mul_overflow(size, factor, &size)))
            return 0;
    return size;
}

/* `__memcpy_chk`, `_memcpy` and `memcpy@plt` are all memcpy. */
static const struct call_spec *find_spec(const char *name)
{
    name += strspn(name, "_");
    size_t length = strcspn(name, "@$");
    char plain[NAME_MOST];
    if (length >= sizeof plain)
        return NULL;
    memcpy(plain, name, length);
    plain[length] = 0;
    const struct call_spec *spec = call_table_find(plain);
    if (spec || length < 4 || strcmp(plain + length - 4, "_chk") != 0)
        return spec;
    plain[length - 4] = 0;
    bool keeps_arguments =
        strncmp(plain, "mem", 3) == 0 || strncmp(plain, "st", 2) == 0 || strcmp(plain, "read") == 0;
    return keeps_arguments ? call_table_find(plain) : NULL;
}

bool effects_by_name(const struct trace *trace, const char *name, const struct call *call,
                     const struct api_record *api, const struct peek *peek, struct effects *effects)
{
    const struct call_spec *spec = find_spec(name);
    if (!spec)
        return false;
    effects->name = spec->name;
    effects->count = effects->peek_use = 0;
    effects->result = spec->result;
    effects->value_arguments = spec->values;
    effects->is_partial = spec->is_partial;
    effects->reads_more = false;
    struct call_model model = { trace, spec, call, api, peek, effects };
    effects->allocated = allocated_size(&model);
    uint64_t block = 0;
    bool releases = spec->releases && model_argument(&model, 0, &block);
    effects->released = releases ? address_untagged(trace->arch, block) : 0;
    for (unsigned i = 0; i < MAX_RANGES && spec->ranges[i].measure; i++)
        add_range(&model, &spec->ranges[i]);
    if (spec->shape >= SHAPE_PRINT)
        model_format_call(&model);
    else if (spec->shape != SHAPE_RANGES)
        model_string_call(&model);
    add_captures(&model);
    return true;
}

/* The symbol of the import stub that the call left from, or of its target in the module. */
static const char *symbol_name(const struct trace *trace, const struct call *call)
{
    const struct header *header = &trace->header;
    uint64_t pc = trace_site(trace, call->site)->pc;
    const struct symbol *symbol =
        call->site && pc >= header->module_base
            ? symbols_around(trace->symbols, header_static_address(header, pc))
            : NULL;
    if (symbol && strncmp(symbol->name, "j_", 2) == 0)
        return symbol->name + 2;
    symbol = (call->flags & CALL_HAS_TARGET) && trace_holds_target(trace, call)
                 ? symbols_at(trace->symbols, header_static_address(header, call->target))
                 : NULL;
    return !symbol ? NULL : strncmp(symbol->name, "j_", 2) == 0 ? symbol->name + 2 : symbol->name;
}

bool effects_of(const struct trace *trace, const struct replay *replay, const struct call *call,
                const struct peek *peek, struct effects *effects)
{
    struct api_record record;
    if (replay_api(replay, call, &record)) {
        struct api api = api_identify(&trace->header, record.id, record.argument_count);
        return api.name && !api.doubtful &&
               effects_by_name(trace, api.name, call, &record, peek, effects);
    }
    const char *name = call->kind == CALL_SYSTEM ? syscall_identify(trace, call).name
                       : call->objc              ? NULL
                                                 : symbol_name(trace, call);
    return name && effects_by_name(trace, name, call, NULL, peek, effects);
}

void effects_captured(const struct trace *trace, const struct replay *replay,
                      const struct call *call, struct effects *effects)
{
    struct api_record record;
    *effects = (struct effects){ .is_partial = true };
    if (replay_api(replay, call, &record))
        add_captures(&(struct call_model){ trace, NULL, call, &record, NULL, effects });
}
