/* Keeps the memory events of each call in a chunk, together with what it does to the registers. */
#include "decoder/analysis/taint/decoded_chunk.h"

/* Past this, the bytes that calls read and write are not kept, and only their ranges are. */
enum { MOST_EFFECT_BYTES = 4 << 20 };

uint64_t action_places(const struct action *action, unsigned arguments)
{
    uint64_t places = (uint64_t)(arguments >> FIRST_REAL) << PLACE_VECTOR;
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if ((arguments >> i & 1) && action->places[i] != PLACE_NONE)
            places |= PLACE_BIT(action->places[i]);
    return places;
}

static struct action *latest_action(struct decoded_chunk *decoded)
{
    struct note *note = decoded_note(decoded, decoded->steps.count - 1);
    if (!note->has_action) {
        note->has_action = true;
        note->action = (struct action){ .first_effect = (uint32_t)decoded->effects.count,
                                        .first_exposed = (uint32_t)decoded->exposed.count,
                                        .is_known = true };
        memset(note->action.places, PLACE_NONE, sizeof note->action.places);
    }
    return &note->action;
}

static void describe_registers(const struct decoded_chunk *decoded, const struct call *call,
                               struct action *action)
{
    const struct trace *trace = decoded->trace;
    const struct abi *abi = trace->abi;
    const struct insn *insn = trace_insn(trace, call->site);
    const uint8_t *slots = abi->arguments;
    unsigned most = abi->argument_count, count = most;
    struct api_record api;
    action->clobbered = volatile_places(abi);
    if (call->kind == CALL_SYSTEM) {
        slots = trace_syscall_slots(trace, call);
        most = SYSCALL_ARGUMENTS;
        count = trace_syscall(trace, call).argument_count;
        action->arguments = places_of(abi->arch, insn->general_reads, 0);
        action->clobbered =
            places_of(abi->arch, insn->general_writes | (uint64_t)1 << abi->result, 0);
    } else if (!call->objc && replay_api(decoded->replay, call, &api) && !api.count_is_guessed) {
        count = api.argument_count;
    }
    for (unsigned i = 0; i < most; i++)
        action->places[i] = (uint8_t)place_of_slot(abi->arch, slots[i]);
    action->arguments |= action_places(action, (1U << min_u64(count, most)) - 1);
}

static void begin_call(void *context, uint32_t id, const struct effects *effects)
{
    struct decoded_chunk *decoded = context;
    struct action *action = latest_action(decoded);
    action->call = id;
    describe_registers(decoded, replay_call(decoded->replay, id), action);
    action->is_known = effects->name || !effects->is_partial;
    action->is_partial = effects->is_partial;
    action->reads_more = effects->reads_more;
    action->is_vague = effects_are_vague(effects);
    action->result = effects->result;
    action->values = action_places(action, effects->value_arguments);
}

/* Until actions_finish(), an effect's bytes are only known to come next in `effect_bytes`. */
static void add_effect(struct decoded_chunk *decoded, struct effect effect)
{
    if (decoded->effect_bytes.count + effect.byte_count > MOST_EFFECT_BYTES)
        effect.byte_count = 0;
    /* A context stands for state that is really read and written, however large it is. */
    if (effect.is_context)
        effect.extent = EXTENT_EXACT;
    latest_action(decoded)->effect_count++;
    decoded->failed |= !array_append(&decoded->effects, &effect, 1) ||
                       (effect.byte_count &&
                        !array_append(&decoded->effect_bytes, effect.bytes, effect.byte_count));
}

static void visit(void *context, const struct memory_event *event)
{
    struct decoded_chunk *decoded = context;
    if (event->role <= MEM_WRITE && !event->only_shows) {
        add_effect(decoded, event->range);
    } else if (event->role == MEM_EXPOSED) {
        latest_action(decoded)->exposed_count++;
        decoded->failed |= !array_append(&decoded->exposed, &event->range, 1);
    }
}

static const struct peek *peek_for(void *context, const struct call *call)
{
    const struct decoded_chunk *decoded = context;
    return call->first == decoded->refined ? distant_peek_at(decoded->distant, call->first) : NULL;
}

struct event_visitor actions_visitor(struct decoded_chunk *decoded)
{
    return (struct event_visitor){ .last = UINT64_MAX,
                                   .visit = visit,
                                   .context = decoded,
                                   .skips_accesses = true,
                                   .begin_call = begin_call,
                                   .peek_for = decoded->distant ? peek_for : NULL };
}

/* A repeated string instruction may be recorded as one step with all its bytes. */
void actions_add_repeat(struct decoded_chunk *decoded)
{
    struct decoded_step *step = &decoded->steps.items[decoded->steps.count - 1];
    struct decoded_access *from = decoded->accesses.items + step->accesses, *to = from + 1;
    const struct insn *insn = trace_insn(decoded->trace, step->site);
    for (unsigned i = 0; i < step->read_count + step->write_count; i++)
        from[i].is_bulk = true;
    if (step->read_count != 1 || step->write_count != 1 || from->size != to->size)
        return;
    struct effect read = { from->address, from->size, .bytes = from->value,
                           .byte_count = from->is_known ? from->size : 0 };
    add_effect(decoded, read);
    add_effect(decoded,
               (struct effect){ to->address, to->size, from->address, .bytes = to->value,
                                .byte_count = to->is_known ? to->size : 0, .kind = EFFECT_COPY });
    /* The instruction's second operand is the source. */
    if (insn->read_count > 1)
        latest_action(decoded)->places[0] =
            (uint8_t)place_of_slot(decoded->trace->arch, insn->reads[1].slot);
    step->read_count = step->write_count = 0;
}

void actions_finish(struct decoded_chunk *decoded)
{
    const uint8_t *bytes = decoded->effect_bytes.items;
    for (size_t i = 0; i < decoded->effects.count; i++) {
        decoded->effects.items[i].bytes = bytes;
        bytes += decoded->effects.items[i].byte_count;
    }
    for (size_t i = 0; i < decoded->notes.count; i++) {
        struct action *action = &decoded->notes.items[i].action;
        action->effects = decoded->effects.items + action->first_effect;
        action->exposed = decoded->exposed.items + action->first_exposed;
    }
}
