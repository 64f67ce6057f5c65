/*
 * What the calls on a decoded do. Where a string ends is told by what the chunk has shown of memory
 * up to the call, so a decoded depends on its own chunk alone.
 */
#include "decoder/abi/syscalls.h"
#include "decoder/analysis/taint/decoded_chunk.h"
#include "decoder/arch/address.h"

enum { FRAMES_SEARCHED = 64, STACK_REACH = 1 << 24, MOST_REMEMBERED = 1 << 16, NULL_PAGE = 4096 };

/* The values of memory before step `wanted`. It is brought up to there only if someone looks. */
struct recall {
    const struct decoded_chunk *decoded;
    struct byte_set values;
    struct byte_lines copied;
    size_t reached, wanted;
};

uint64_t volatile_places(const struct arch *arch)
{
    const uint32_t saved_vectors = arch->id == ARCH_AARCH64 ? 0xff00 : 0;
    return places_of(arch, ~arch->preserved, ~saved_vectors);
}

bool action_pointer(const struct decoded_chunk *decoded, const struct action *action,
                    unsigned index, uint64_t *address)
{
    const struct call *call = replay_call(decoded->replay, action->call);
    unsigned count = call->api || call->kind == CALL_SYSTEM || action->reads_more ? MAX_ARGUMENTS
                                                                                  : USUAL_ARGUMENTS;
    *address = address_untagged(decoded->trace->arch, call->arguments[index]);
    return index < count && (call->known_arguments >> index & 1) &&
           ((action->arguments | action->values) >> action->places[index] & 1) &&
           *address >= NULL_PAGE &&
           address_room(decoded->trace->arch, *address, POINTER_REACH) == POINTER_REACH;
}

static void recall_effect(struct recall *recall, const struct effect *effect)
{
    struct byte_set *values = &recall->values;
    uint64_t size = effect->extent == EXTENT_EXACT ? min_u64(effect->size, MOST_REMEMBERED) : 0;
    recall->copied.list.count = 0;
    if (effect->kind == EFFECT_COPY && size)
        byte_set_collect(values, effect->source, effect->source + size - 1, &recall->copied);
    if (effect->kind != EFFECT_READ)
        byte_set_remove_range(values, effect->address, effect->size);
    for (size_t i = 0; i < recall->copied.list.count; i++) {
        const struct byte_line *bytes = &recall->copied.list.items[i];
        byte_set_add(values, bytes->address - effect->source + effect->address, bytes->mask,
                     bytes->mask, bytes->values);
    }
    for (uint64_t at = 0; effect->kind == EFFECT_FILL && at < size; at += SET_LINE) {
        uint8_t fill[SET_LINE];
        memset(fill, effect->fill, sizeof fill);
        byte_set_add_range(values, effect->address + at, min_u64(size - at, sizeof fill), fill,
                           sizeof fill);
    }
    byte_set_add_range(values, effect->address, effect->byte_count, effect->bytes,
                       effect->byte_count);
    if (effect->ends_in_nul)
        byte_set_add_range(values, effect->address + effect->size - 1, 1, (const uint8_t *)"", 1);
}

static void recall_step(struct recall *recall, const struct decoded_step *step)
{
    const struct decoded_chunk *decoded = recall->decoded;
    const struct decoded_access *access = decoded_reads(decoded, step);
    for (unsigned i = 0; i < step->read_count + step->write_count; i++, access++) {
        if (access->is_known)
            byte_set_add_range(&recall->values, access->address, access->size, access->value,
                               access->size);
        else if (i >= step->read_count)
            byte_set_remove_range(&recall->values, access->address, access->size);
    }
    const struct note *note = &decoded->notes.items[step->note];
    const struct action *action = &note->action;
    if (!note->has_action)
        return;
    uint64_t address;
    for (unsigned i = 0; (!action->is_known || action->is_partial) && i < MAX_ARGUMENTS; i++)
        if (action_pointer(decoded, action, i, &address))
            byte_set_remove_range(&recall->values, address, POINTER_REACH);
    for (unsigned i = 0; i < action->effect_count; i++)
        recall_effect(recall, &action_effects(decoded, action)[i]);
}

static size_t recall_bytes(void *context, uint64_t address, uint8_t *into, size_t size)
{
    struct recall *recall = context;
    while (recall->reached < recall->wanted)
        recall_step(recall, &recall->decoded->steps.items[recall->reached++]);
    for (size_t got = 0; got < size; got++, address++) {
        const struct set_line *line = byte_set_line(&recall->values, address);
        if (!line || !(line->bytes.known >> address % SET_LINE & 1) || recall->values.is_full)
            return got;
        into[got] = line->bytes.values[address % SET_LINE];
    }
    return size;
}

/* A buffer on the stack ends with its frame, however far the call might otherwise reach. */
static void confine(const struct decoded_chunk *decoded, const struct call *call,
                    struct effect *effect)
{
    if (effect->extent == EXTENT_EXACT || !(call->flags & CALL_HAS_BASE) ||
        effect->address - call->base >= STACK_REACH)
        return;
    for (unsigned left = FRAMES_SEARCHED; left && call->parent; left--) {
        call = replay_call(decoded->replay, call->parent);
        if (call->kind != CALL_ROOT && (call->flags & CALL_HAS_BASE) &&
            call->base > effect->address) {
            effect->size =
                min_u64(effect->size, max_u64(call->base - effect->address, effect->byte_count));
            return;
        }
    }
}

static void describe_registers(const struct decoded_chunk *decoded, const struct call *call,
                               struct action *action)
{
    const struct trace *trace = decoded->trace;
    const struct arch *arch = trace->arch;
    const struct insn *insn = trace_insn(trace, call->site);
    const uint8_t *slots = arch->arguments;
    unsigned most = arch->argument_count, count = most;
    struct api_record api;
    action->clobbered = volatile_places(arch);
    if (call->kind == CALL_SYSTEM) {
        slots = syscall_argument_slots(arch);
        most = SVC_ARGUMENT_COUNT;
        count = syscall_identify(trace, call).argument_count;
        action->arguments = places_of(arch, insn->general_reads, 0);
        action->clobbered = places_of(arch, insn->general_writes | (uint64_t)1 << arch->result, 0);
    } else if (!call->objc && replay_api(decoded->replay, call, &api)) {
        count = api.argument_count;
    }
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++) {
        /* The flags stand in for arguments that are in no register, and are never among them. */
        action->places[i] = i < most ? (uint8_t)place_of_slot(arch, slots[i]) : PLACE_FLAGS;
        action->arguments |= (uint64_t)(i < most && i < count) << action->places[i];
    }
}

static bool describe(struct decoded_chunk *decoded, struct recall *recall, struct note *note)
{
    struct action *action = &note->action;
    const struct call *call = replay_call(decoded->replay, action->call);
    struct effects effects;
    if (call_is_followed(decoded->trace, call))
        return true;
    describe_registers(decoded, call, action);
    recall->wanted = note->step;
    action->is_known = effects_of(decoded->trace, decoded->replay, call,
                                  &(struct peek){ recall_bytes, recall }, &effects);
    note->has_action = true;
    if (!action->is_known)
        return true;
    action->is_partial = effects.is_partial;
    action->reads_more = effects.reads_more;
    action->result = effects.result;
    action->effects = (uint32_t)decoded->effects.count;
    action->effect_count = effects.count;
    for (unsigned i = 0; i < decoded->trace->arch->argument_count; i++)
        action->values |= (uint64_t)(effects.value_arguments >> i & 1) << action->places[i];
    for (unsigned i = 0; i < effects.count; i++)
        confine(decoded, call, &effects.list[i]);
    return !effects.count || array_append(&decoded->effects, effects.list, effects.count);
}

bool decoded_chunk_add_actions(struct decoded_chunk *decoded, struct error *error)
{
    struct recall recall = { .decoded = decoded };
    bool sound = true;
    for (size_t i = 1; sound && i < decoded->notes.count; i++)
        if (decoded->notes.items[i].action.call)
            sound = describe(decoded, &recall, &decoded->notes.items[i]) && !recall.values.failed;
    byte_set_free(&recall.values);
    array_free(&recall.copied.list);
    return sound || fail_memory(error);
}
