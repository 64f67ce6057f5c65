#include "decoder/analysis/taint/decoded_chunk.h"

#include "decoder/arch/address.h"
#include "decoder/trace/replay/machine.h"
#include "decoder/trace/replay/stack.h"

enum { RSI = 4 };

static struct note *note_of(struct decoded_chunk *decoded, struct decoded_step *step)
{
    if (!step->note && array_add(&decoded->notes, 1)) {
        step->note = (uint32_t)decoded->notes.count - 1;
        decoded->notes.items[step->note].step = (uint32_t)(step - decoded->steps.items);
    }
    return step->note ? &decoded->notes.items[step->note] : NULL;
}

/* Room has been made for them. Gives their number. */
ALWAYS_INLINE unsigned add_accesses(struct decoded_chunk *decoded, const struct step *replayed,
                                    enum direction direction)
{
    const struct arch *arch = decoded->trace->arch;
    struct decoded_access *first = decoded->accesses.items + decoded->accesses.count, *end = first;
    uint64_t lowest = UINT64_MAX;
    for (unsigned i = 0; i < replayed->access_count; i++) {
        struct access recorded;
        if (!step_access(decoded->trace, replayed, i, direction, &recorded) ||
            !recorded.size_known || !recorded.size)
            continue;
        end->address = address_untagged(arch, recorded.address);
        end->size = (uint32_t)address_room(arch, end->address, recorded.size);
        end->is_known = recorded.value_known;
        store_le64(end->value, recorded.value[0]);
        store_le64(end->value + 8, recorded.value[1]);
        lowest = min_u64(lowest, end++->address);
    }
    for (struct decoded_access *access = first; access < end; access++) {
        uint64_t offset = access->address - lowest;
        access->offset = (uint8_t)min_u64(offset, 63);
        access->is_bulk = offset > 63 || offset + access->size > 64;
    }
    decoded->accesses.count += end - first;
    return (unsigned)(end - first);
}

/* A repeated string instruction may be recorded as one step with all its bytes. */
static bool note_repeats(struct decoded_chunk *decoded, struct decoded_step *step)
{
    struct decoded_access *accesses = decoded->accesses.items + step->accesses;
    for (unsigned i = 0; i < step->read_count + step->write_count; i++)
        accesses[i].is_bulk = true;
    if (step->read_count != 1 || step->write_count != 1 || accesses[0].size != accesses[1].size)
        return true;
    struct effect copy[] = {
        { accesses[0].address, accesses[0].size, .kind = EFFECT_READ },
        { accesses[1].address, accesses[1].size, accesses[0].address, .kind = EFFECT_COPY },
    };
    struct note *note = note_of(decoded, step);
    if (!note)
        return false;
    note->has_action = true;
    note->action = (struct action){ .effects = (uint32_t)decoded->effects.count,
                                    .effect_count = COUNT_OF(copy),
                                    .is_known = true,
                                    .places = { RSI } };
    step->read_count = step->write_count = 0;
    return array_append(&decoded->effects, copy, COUNT_OF(copy));
}

/* A thread that runs out of frames has either returned into a caller, or been called anew. */
static enum arrival root_arrival(const struct trace *trace, const struct call *call, uint32_t site)
{
    if (call->flags & CALL_AFTER_LOSS)
        return ARRIVAL_AFTER_LOSS;
    if (!call->thread_count)
        return ARRIVAL_FIRST;
    bool called = trace->arch->link == NO_SLOT
                      ? trace_insn(trace, site)->traits & INSN_PROLOGUE
                      : !same_code_address(call->return_address, trace_site(trace, site)->pc);
    return called ? ARRIVAL_FROM_OUTSIDE : ARRIVAL_PLAIN;
}

bool call_is_followed(const struct trace *trace, const struct call *call)
{
    return call->kind == CALL_OUTSIDE && (call->flags & CALL_HAS_TARGET) &&
           trace_site(trace, trace_find_site(trace, call->target, call->first + 1))->runs;
}

static uint32_t outside_caller(const struct decoded_chunk *decoded, const struct call *callback)
{
    return replay_call(decoded->replay, callback->parent)->kind == CALL_OUTSIDE ? callback->parent
                                                                                : NO_CALL;
}

static bool is_true_callback(const struct decoded_chunk *decoded, const struct call *call)
{
    return call->kind == CALL_BACK &&
           !call_is_followed(decoded->trace, replay_call(decoded->replay, call->parent));
}

static bool note_entry(struct decoded_chunk *decoded, struct decoded_step *step)
{
    const struct call *call = replay_call(decoded->replay, step->call);
    enum arrival arrival = call->kind == CALL_ROOT ? root_arrival(decoded->trace, call, step->site)
                           : is_true_callback(decoded, call) ? ARRIVAL_FROM_OUTSIDE
                                                             : ARRIVAL_PLAIN;
    struct note *note = arrival ? note_of(decoded, step) : NULL;
    if (note) {
        note->arrival = arrival;
        note->arrived_from = outside_caller(decoded, call);
    }
    return note || !arrival;
}

/* A callback ends at its return, or at the outside call that it hands over to. */
static bool note_exit(struct decoded_chunk *decoded, struct decoded_step *step, uint64_t number)
{
    const struct call *call = replay_call(decoded->replay, step->call);
    while (call->kind == CALL_TAIL && call->last == number)
        call = replay_call(decoded->replay, call->parent);
    if (call->last != number || (call->flags & CALL_OPEN) || !is_true_callback(decoded, call))
        return true;
    struct note *note = note_of(decoded, step);
    if (note) {
        note->returns_outside = true;
        note->returns_to = outside_caller(decoded, call);
    }
    return note;
}

static bool note_oddities(struct decoded_chunk *decoded, struct decoded_step *step,
                          const struct step *replayed)
{
    const struct trace *trace = decoded->trace;
    bool unseen = trace_site(trace, replayed->site)->flow == FLOW_UNKNOWN;
    if (replayed->entered && !note_entry(decoded, step))
        return false;
    if (!replayed->outgoing && !unseen)
        return true;
    struct note *note = note_of(decoded, step);
    if (!note)
        return false;
    note->action.call = replayed->outgoing;
    if (unseen) {
        struct surprises changed = step_surprises(trace, replayed);
        note->changed = trace_has(trace, HAS_DIFFS)
                            ? places_of(trace->arch, changed.general, changed.vectors)
                            : UINT64_MAX;
    }
    return true;
}

ALWAYS_INLINE bool add_step(struct decoded_chunk *decoded, const struct step *replayed)
{
    const struct code *code = &decoded->trace->code;
    struct decoded_step *step = &decoded->steps.items[decoded->steps.count++];
    *step =
        (struct decoded_step){ replayed->site, replayed->call, (uint32_t)decoded->accesses.count,
                               .thread = (uint16_t)replayed->thread };
    if (replayed->access_count) {
        if (!array_reserve(&decoded->accesses, 2 * replayed->access_count))
            return false;
        step->read_count = (uint8_t)add_accesses(decoded, replayed, DIRECTION_READ);
        step->write_count = (uint8_t)add_accesses(decoded, replayed, DIRECTION_WRITE);
        if (decoded->trace->arch->id == ARCH_X86_64 &&
            (code->insns.items[replayed->site].traits & INSN_REPEATS) &&
            !note_repeats(decoded, step))
            return false;
    }
    bool is_odd = replayed->entered || replayed->outgoing ||
                  code->sites.items[replayed->site].flow == FLOW_UNKNOWN;
    return likely(!is_odd) || note_oddities(decoded, step, replayed);
}

/* Only now is it known where the calls end. */
static bool note_exits(struct decoded_chunk *decoded)
{
    uint32_t call = NO_CALL;
    for (size_t i = decoded->steps.count; i--;) {
        struct decoded_step *step = &decoded->steps.items[i];
        if (step->call != call && !note_exit(decoded, step, decoded->first + i))
            return false;
        call = step->call;
    }
    return true;
}

static void drop_replay(struct decoded_chunk *decoded)
{
    struct error reported;
    if (decoded->replay)
        replay_close(decoded->replay, &reported);
    decoded->replay = NULL;
}

bool decoded_chunk_load(struct decoded_chunk *decoded, const struct trace *trace, size_t chunk,
                        struct error *error)
{
    drop_replay(decoded);
    decoded->trace = trace;
    decoded->first = trace->firsts.items[chunk];
    decoded->steps.count = decoded->accesses.count = decoded->notes.count = decoded->effects.count =
        0;
    uint64_t count = trace->firsts.items[chunk + 1] - decoded->first;
    if (!array_reserve(&decoded->steps, count + 1) || !array_reserve(&decoded->accesses, 1) ||
        !array_reserve(&decoded->effects, 1) || !array_add(&decoded->notes, 1))
        return fail_memory(error);
    struct replay *replay = decoded->replay = replay_open(trace, chunk, error);
    if (!replay)
        return false;
    for (const struct step *replayed;
         decoded->steps.count < count && (replayed = machine_step(replay));)
        if (!add_step(decoded, replayed))
            return fail_memory(error);
    if (replay->failed) {
        decoded->replay = NULL;
        return replay_close(replay, error);
    }
    if (decoded->steps.count < count)
        return fail(error, "the trace has changed since it was indexed");
    return decoded_chunk_add_actions(decoded, error) && (note_exits(decoded) || fail_memory(error));
}

void decoded_chunk_free(struct decoded_chunk *decoded)
{
    drop_replay(decoded);
    array_free(&decoded->steps);
    array_free(&decoded->accesses);
    array_free(&decoded->notes);
    array_free(&decoded->effects);
}
