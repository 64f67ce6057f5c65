#include "decoder/abi/effects/call_model.h"

enum { NULL_PAGE = 4096, PEEK_STEP = 256 };

/* `size` is at most PEEK_STEP. */
static void peek_values(const struct call_model *model, enum peek_time time, uint64_t address,
                        int16_t *values, size_t size)
{
    const struct arch *arch = model->call->abi->arch;
    for (size_t i = 0; i < size; i++)
        values[i] = UNKNOWN_BYTE;
    address = address_untagged(arch, address);
    if (model->peek && size && address >= NULL_PAGE)
        model->peek->fill(model->peek->context, time, address, values,
                          address_room(arch, address, size));
}

static void note_peek_use(const struct call_model *model, enum peek_time time, enum peek_use use)
{
    if (time == PEEK_BEFORE && model->effects->peek_use < use)
        model->effects->peek_use = use;
}

bool model_load(const struct call_model *model, enum peek_time time, uint64_t address,
                unsigned size, uint64_t *value)
{
    int16_t values[sizeof *value];
    bool known = true;
    note_peek_use(model, time, PEEK_FINDS_POINTERS);
    peek_values(model, time, address, values, size);
    *value = 0;
    for (unsigned i = size; i--;) {
        known &= values[i] != UNKNOWN_BYTE;
        *value = *value << 8 | (uint8_t)values[i];
    }
    model->effects->wants_memory |= !known;
    return known;
}

unsigned model_register_count(const struct call_model *model)
{
    return model->call->is_system ? MAX_ARGUMENTS : model->call->abi->argument_count;
}

bool model_argument(const struct call_model *model, unsigned index, uint64_t *value)
{
    const struct observed_call *call = model->call;
    unsigned in_registers = model_register_count(model), word = call->abi->pointer_size;
    *value = index < MAX_ARGUMENTS ? call->arguments[index] : 0;
    if (index < MAX_ARGUMENTS && (call->known_arguments >> index & 1))
        return true;
    return index >= in_registers && call->stack &&
           model_load(model, PEEK_BEFORE, call->stack + (uint64_t)word * (index - in_registers),
                      word, value);
}

bool model_place(const struct call_model *model, struct effect *effect)
{
    const struct arch *arch = model->call->abi->arch;
    effect->address = address_untagged(arch, effect->address);
    effect->source = address_untagged(arch, effect->source);
    effect->source_size = (uint16_t)address_room(arch, effect->source, effect->source_size);
    uint64_t size = address_room(arch, effect->address, effect->size);
    if (effect->kind == EFFECT_COPY)
        size = effect->source < NULL_PAGE ? 0 : address_room(arch, effect->source, size);
    /* A call that never came back may have stopped anywhere. */
    if (effect->kind != EFFECT_READ && model->call->is_open) {
        effect->extent = EXTENT_AT_MOST;
        effect->byte_count = 0;
    }
    effect->ends_in_nul &= size == effect->size && effect->extent == EXTENT_EXACT;
    effect->byte_count = (uint32_t)min_u64(effect->byte_count, size);
    effect->size = size;
    if (effect->argument >= model_register_count(model))
        effect->argument = NO_ARGUMENT;
    return size && effect->address >= NULL_PAGE;
}

struct effect *model_add(const struct call_model *model, struct effect effect)
{
    struct effects *effects = model->effects;
    if (!model_place(model, &effect))
        return NULL;
    if (effects->count == MAX_EFFECTS) {
        effects->is_partial = true;
        return NULL;
    }
    struct effect *place = effects->list + effects->count++;
    for (; effect.kind == EFFECT_READ && place > effects->list && place[-1].kind != EFFECT_READ;
         place--)
        *place = place[-1];
    *place = effect;
    return place;
}

void model_keep_bytes(const struct call_model *model, struct effect *effect, const void *bytes,
                      size_t size)
{
    struct effects *effects = model->effects;
    if (size > sizeof effects->text - effects->text_size)
        return;
    effect->bytes = memcpy(effects->text + effects->text_size, bytes, size);
    effect->byte_count = (uint32_t)size;
    effects->text_size += size;
}

/*
 * Narrows a string of unknown length to the first NUL that the peek knows of, searching from
 * `offset` on. The length is exact only if no unknown byte comes before that NUL.
 */
static void find_nul(const struct call_model *model, enum peek_time time, struct effect *string,
                     uint64_t offset, uint64_t most)
{
    bool is_sure = true;
    note_peek_use(model, time, PEEK_NARROWS);
    /* Past the first unknown byte a NUL only gives a bound, which is not worth a long search. */
    while (is_sure && offset < string->size) {
        int16_t values[PEEK_STEP];
        size_t count = min_u64(PEEK_STEP, string->size - offset), at = 0;
        peek_values(model, time, string->address + offset, values, count);
        for (; at < count && values[at]; at++)
            is_sure &= values[at] != UNKNOWN_BYTE;
        offset += at;
        if (at < count) {
            string->size = offset + 1;
            string->ends_in_nul = is_sure;
            break;
        }
    }
    if (string->ends_in_nul || (is_sure && offset == most))
        string->extent = EXTENT_EXACT;
    model->effects->wants_memory |= !is_sure;
}

static const struct captured_string *capture_of(const struct observed_call *call, unsigned argument)
{
    for (unsigned i = 0; i < call->string_count; i++)
        if (call->strings[i].argument == argument)
            return &call->strings[i];
    return NULL;
}

struct effect model_string(const struct call_model *model, unsigned argument, uint64_t address,
                           uint64_t most)
{
    const struct arch *arch = model->call->abi->arch;
    const struct captured_string *capture = capture_of(model->call, argument);
    struct effect string = { .address = address_untagged(arch, address),
                             .extent = EXTENT_STRING,
                             .argument = (uint8_t)argument };
    if (capture) {
        size_t length = strnlen((const char *)capture->bytes, capture->size);
        string.bytes = capture->bytes;
        string.byte_count = (uint32_t)min_u64(length, most);
        if (length < capture->size || !capture->is_cut || length >= most) {
            string_set_length(&string, length, most);
            return string;
        }
    }
    string.size =
        address_room(arch, string.address, min_u64(most, max_u64(STRING_BOUND, string.byte_count)));
    if (string.address >= NULL_PAGE)
        find_nul(model, PEEK_BEFORE, &string, string.byte_count, most);
    return string;
}

void model_narrow_written(const struct call_model *model, struct effect *string)
{
    const struct captured_string *capture =
        string->argument == AT_RESULT ? capture_of(model->call, AT_RESULT) : NULL;
    if (capture && !capture->is_cut) {
        string->bytes = capture->bytes;
        string->byte_count = (uint32_t)strnlen((const char *)capture->bytes, capture->size);
        string_set_length(string, string->byte_count, string->size);
    } else if (!model->call->is_open) {
        find_nul(model, PEEK_AFTER, string, 0, UINT64_MAX);
    }
}

bool model_text(const struct call_model *model, const struct effect *string, char *text,
                size_t room)
{
    size_t wanted = min_u64(string_length(string), room - 1);
    size_t size = min_u64(string->byte_count, wanted);
    if (size)
        memcpy(text, string->bytes, size);
    if (size < wanted)
        note_peek_use(model, PEEK_BEFORE, PEEK_FINDS_POINTERS);
    for (bool is_known = true; is_known && size < wanted;) {
        int16_t values[PEEK_STEP];
        size_t count = min_u64(PEEK_STEP, wanted - size);
        peek_values(model, PEEK_BEFORE, string->address + size, values, count);
        for (size_t i = 0; i < count && (is_known = values[i] > 0); i++)
            text[size++] = (char)values[i];
    }
    text[size] = 0;
    model->effects->wants_memory |= size < wanted;
    return string->ends_in_nul && size == string_length(string);
}
