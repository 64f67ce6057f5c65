#include "decoder/abi/effects/call_model.h"
#include "decoder/abi/syscalls.h"
#include "decoder/arch/address.h"
#include "decoder/qbdt/apis.h"

enum { NULL_PAGE = 4096, NAME_MOST = 48, PEEK_STEP = 256 };

/* The 8 bytes at `address`, if the requester knows them. */
static bool reckon_word(const struct reckoning *reckoning, uint64_t address, uint64_t *value)
{
    const struct peek *peek = reckoning->peek;
    const struct arch *arch = reckoning->trace->arch;
    uint8_t bytes[8] = { 0 };
    address = address_untagged(arch, address);
    bool known = peek && address_room(arch, address, sizeof bytes) == sizeof bytes &&
                 peek->bytes(peek->context, address, bytes, sizeof bytes) == sizeof bytes;
    *value = load_le64(bytes);
    return known;
}

bool reckon_argument(const struct reckoning *reckoning, unsigned index, uint64_t *value)
{
    const struct call *call = reckoning->call;
    unsigned in_registers = reckoning->trace->arch->argument_count;
    *value = 0;
    if (index < in_registers) {
        *value = call->arguments[index];
        return call->known_arguments >> index & 1;
    }
    reckoning->effects->peek_use = PEEK_FINDS_POINTERS;
    return (call->flags & CALL_HAS_BASE) &&
           reckon_word(reckoning, call->base + 8 * (index - in_registers), value);
}

void reckon_add(const struct reckoning *reckoning, struct effect effect)
{
    const struct arch *arch = reckoning->trace->arch;
    struct effects *effects = reckoning->effects;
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
    if (effect.kind != EFFECT_READ && (reckoning->call->flags & CALL_OPEN))
        effect.extent = EXTENT_AT_MOST, effect.byte_count = 0;
    effect.ends_in_nul &= size == effect.size && effect.extent == EXTENT_EXACT;
    effect.byte_count = (uint32_t)min_u64(effect.byte_count, size);
    effect.size = size;
    if (effect.argument >= arch->argument_count)
        effect.argument = NO_ARGUMENT;
    effects->list[effects->count++] = effect;
}

static const struct capture *capture_of(const struct reckoning *reckoning, unsigned argument)
{
    const struct api_record *api = reckoning->api;
    for (unsigned i = 0; api && i < api->string_count; i++)
        if (api->strings[i].argument == argument)
            return &api->strings[i];
    return NULL;
}

/* Looks for the NUL from `*length` on, and moves that up to it or to where knowledge ends. */
static bool find_nul(const struct reckoning *reckoning, uint64_t address, uint64_t most,
                     uint64_t *length)
{
    const struct peek *peek = reckoning->peek;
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

struct effect reckon_string(const struct reckoning *reckoning, unsigned argument, uint64_t address,
                            uint64_t most)
{
    const struct arch *arch = reckoning->trace->arch;
    const struct capture *capture = capture_of(reckoning, argument);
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
        reckoning->effects->peek_use = (uint8_t)max_u64(reckoning->effects->peek_use, PEEK_NARROWS);
        effect.ends_in_nul = find_nul(reckoning, effect.address, bound, &length);
    }
    effect.size = effect.ends_in_nul ? length + 1 : bound;
    effect.extent = effect.ends_in_nul || length == most ? EXTENT_EXACT : EXTENT_STRING;
    return effect;
}

/* False if the arguments that it takes are not known. */
static bool measure(const struct reckoning *reckoning, const struct rule *rule,
                    struct effect *effect)
{
    const struct call *call = reckoning->call;
    uint64_t a = rule->a, b = 1;
    if (rule->measure == MEASURE_STRING && rule->a == NO_ARGUMENT)
        a = UINT64_MAX;
    else if (rule->measure != MEASURE_FIXED && !reckon_argument(reckoning, rule->a, &a))
        return false;
    if ((rule->measure == MEASURE_PRODUCT || rule->measure == MEASURE_ITEMS) &&
        !reckon_argument(reckoning, rule->b, &b))
        return false;
    effect->extent = rule->at_most ? EXTENT_AT_MOST : EXTENT_EXACT;
    if (rule->measure == MEASURE_ELEMENTS || rule->measure == MEASURE_BITS) {
        a = (int32_t)a < 0 ? 0 : (uint32_t)a >> (rule->measure == MEASURE_BITS ? 3 : 0);
        b = rule->measure == MEASURE_BITS ? 1 : rule->b;
    } else if (rule->measure == MEASURE_RESULT || rule->measure == MEASURE_ITEMS) {
        if (call->flags & CALL_HAS_RESULT)
            a = min_u64(a, call->result);
        else
            effect->extent = EXTENT_AT_MOST;
    } else if (rule->measure == MEASURE_STRING && rule->kind == EFFECT_READ) {
        *effect = reckon_string(reckoning, rule->pointer, effect->address, a);
        return true;
    } else if (rule->measure == MEASURE_STRING) {
        a = rule->a == NO_ARGUMENT ? STRING_BOUND : (uint32_t)a;
        effect->extent = EXTENT_STRING;
    }
    return !__builtin_mul_overflow(a, b, &effect->size);
}

static bool has_failed(const struct reckoning *reckoning)
{
    const struct call *call = reckoning->call;
    enum failure failure = reckoning->signature->failure;
    if (!(call->flags & CALL_HAS_RESULT))
        return false;
    if (call->kind == CALL_SYSTEM)
        return syscall_identify(reckoning->trace, call).error;
    /* An `int` result leaves the upper half of its register to chance, or zero. */
    return failure == FAILS_NEGATIVE ? (int64_t)call->result < 0 || call->result == UINT32_MAX
           : failure == FAILS_ZERO   ? !call->result
                                     : failure == FAILS_NONZERO && (uint32_t)call->result;
}

static bool locate(const struct reckoning *reckoning, const struct rule *rule, uint64_t *address)
{
    *address = reckoning->call->result;
    return rule->pointer == AT_RESULT ? reckoning->call->flags & CALL_HAS_RESULT
                                      : reckon_argument(reckoning, rule->pointer, address);
}

static void follow_rule(const struct reckoning *reckoning, const struct rule *rule)
{
    struct effect effect = { .kind = rule->kind,
                             .argument = rule->pointer,
                             .fill_argument = rule->from,
                             .is_context = rule->is_context };
    bool writes = rule->kind != EFFECT_READ;
    if (writes && has_failed(reckoning))
        return;
    if (!locate(reckoning, rule, &effect.address) || !measure(reckoning, rule, &effect)) {
        reckoning->effects->is_partial |= writes;
        return;
    }
    uint64_t from = 0;
    bool has_from = rule->kind == EFFECT_COPY || rule->kind == EFFECT_FILL;
    if (has_from && rule->from != NO_ARGUMENT && !reckon_argument(reckoning, rule->from, &from))
        effect.kind = EFFECT_OUTSIDE;
    effect.source = effect.kind == EFFECT_COPY ? from : 0;
    effect.fill = effect.kind == EFFECT_FILL ? (uint8_t)from : 0;
    const struct capture *capture =
        capture_of(reckoning, rule->kind == EFFECT_COPY ? rule->from : rule->pointer);
    if (capture && (!writes || effect.kind == EFFECT_COPY) && rule->measure != MEASURE_STRING) {
        effect.bytes = capture->bytes;
        effect.byte_count = capture->size;
    }
    reckon_add(reckoning, effect);
}

/* What the recorder copied out was there, whether or not the table says that it is read. */
static void add_captures(const struct reckoning *reckoning)
{
    const struct api_record *api = reckoning->api;
    struct effects *effects = reckoning->effects;
    for (unsigned i = 0; api && i < api->string_count; i++) {
        const struct capture *capture = &api->strings[i];
        uint64_t address;
        bool listed = false;
        for (unsigned k = 0; k < effects->count; k++)
            listed |= effects->list[k].argument == capture->argument;
        if (listed || capture->argument >= api->argument_count ||
            !reckon_argument(reckoning, capture->argument, &address))
            continue;
        unsigned count = effects->count;
        reckon_add(reckoning, (struct effect){ .address = address,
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

static uint64_t allocated_size(const struct reckoning *reckoning)
{
    uint64_t size = reckoning->signature->sizes != 0, factor;
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if ((reckoning->signature->sizes >> i & 1) && (!reckon_argument(reckoning, i, &factor) ||
                                                       __builtin_mul_overflow(size, factor, &size)))
            return 0;
    return size;
}

/* `__memcpy_chk`, `_memcpy` and `memcpy@plt` are all memcpy. */
static const struct signature *find_signature(const char *name)
{
    name += strspn(name, "_");
    size_t length = strcspn(name, "@$");
    char plain[NAME_MOST];
    if (length >= sizeof plain)
        return NULL;
    memcpy(plain, name, length);
    plain[length] = 0;
    const struct signature *signature = signature_find(plain);
    if (signature || length < 4 || strcmp(plain + length - 4, "_chk") != 0)
        return signature;
    plain[length - 4] = 0;
    bool keeps_arguments =
        strncmp(plain, "mem", 3) == 0 || strncmp(plain, "st", 2) == 0 || strcmp(plain, "read") == 0;
    return keeps_arguments ? signature_find(plain) : NULL;
}

bool effects_by_name(const struct trace *trace, const char *name, const struct call *call,
                     const struct api_record *api, const struct peek *peek, struct effects *effects)
{
    const struct signature *signature = find_signature(name);
    if (!signature)
        return false;
    effects->name = signature->name;
    effects->count = effects->peek_use = 0;
    effects->result = signature->result;
    effects->value_arguments = signature->values;
    effects->is_partial = signature->is_partial;
    effects->reads_more = false;
    struct reckoning reckoning = { trace, signature, call, api, peek, effects };
    effects->allocated = allocated_size(&reckoning);
    uint64_t block = 0;
    bool releases = signature->releases && reckon_argument(&reckoning, 0, &block);
    effects->released = releases ? address_untagged(trace->arch, block) : 0;
    for (unsigned i = 0; i < MAX_RULES && signature->rules[i].measure; i++)
        follow_rule(&reckoning, &signature->rules[i]);
    if (signature->shape >= SHAPE_PRINT)
        reckon_format_call(&reckoning);
    else if (signature->shape != SHAPE_RULES)
        reckon_string_call(&reckoning);
    add_captures(&reckoning);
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
        add_captures(&(struct reckoning){ trace, NULL, call, &record, NULL, effects });
}
