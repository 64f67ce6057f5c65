#include "decoder/analysis/taint/tape.h"

#include "decoder/arch/address.h"
#include "decoder/trace/replay/machine.h"
#include "decoder/trace/replay/stack.h"

enum { RSI = 4 };

static struct note *note_of(struct tape *tape, struct beat *beat)
{
    if (!beat->note && array_add(&tape->notes, 1)) {
        beat->note = (uint32_t)tape->notes.count - 1;
        tape->notes.items[beat->note].beat = (uint32_t)(beat - tape->beats.items);
    }
    return beat->note ? &tape->notes.items[beat->note] : NULL;
}

/* Room has been made for them. Gives their number. */
ALWAYS_INLINE unsigned add_contacts(struct tape *tape, const struct step *step,
                                    enum direction direction)
{
    const struct arch *arch = tape->trace->arch;
    struct contact *first = tape->contacts.items + tape->contacts.count, *end = first;
    uint64_t lowest = UINT64_MAX;
    for (unsigned i = 0; i < step->access_count; i++) {
        struct access access;
        if (!step_access(tape->trace, step, i, direction, &access) || !access.size_known ||
            !access.size)
            continue;
        end->address = address_untagged(arch, access.address);
        end->size = (uint32_t)address_room(arch, end->address, access.size);
        end->is_known = access.value_known;
        store_le64(end->value, access.value[0]);
        store_le64(end->value + 8, access.value[1]);
        lowest = min_u64(lowest, end++->address);
    }
    for (struct contact *contact = first; contact < end; contact++) {
        uint64_t offset = contact->address - lowest;
        contact->offset = (uint8_t)min_u64(offset, 63);
        contact->is_lump = offset > 63 || offset + contact->size > 64;
    }
    tape->contacts.count += end - first;
    return (unsigned)(end - first);
}

/* A repeated string instruction may be recorded as one step with all its bytes. */
static bool note_repeats(struct tape *tape, struct beat *beat)
{
    struct contact *contacts = tape->contacts.items + beat->contacts;
    for (unsigned i = 0; i < beat->read_count + beat->write_count; i++)
        contacts[i].is_lump = true;
    if (beat->read_count != 1 || beat->write_count != 1 || contacts[0].size != contacts[1].size)
        return true;
    struct effect copy[] = {
        { contacts[0].address, contacts[0].size, .kind = EFFECT_READ },
        { contacts[1].address, contacts[1].size, contacts[0].address, .kind = EFFECT_COPY },
    };
    struct note *note = note_of(tape, beat);
    if (!note)
        return false;
    note->has_action = true;
    note->action = (struct action){ .effects = (uint32_t)tape->effects.count,
                                    .effect_count = COUNT_OF(copy),
                                    .is_known = true,
                                    .places = { RSI } };
    beat->read_count = beat->write_count = 0;
    return array_append(&tape->effects, copy, COUNT_OF(copy));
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

static uint32_t outside_caller(const struct tape *tape, const struct call *callback)
{
    return replay_call(tape->replay, callback->parent)->kind == CALL_OUTSIDE ? callback->parent
                                                                             : NO_CALL;
}

static bool is_true_callback(const struct tape *tape, const struct call *call)
{
    return call->kind == CALL_BACK &&
           !call_is_followed(tape->trace, replay_call(tape->replay, call->parent));
}

static bool note_entry(struct tape *tape, struct beat *beat)
{
    const struct call *call = replay_call(tape->replay, beat->call);
    enum arrival arrival = call->kind == CALL_ROOT ? root_arrival(tape->trace, call, beat->site)
                           : is_true_callback(tape, call) ? ARRIVAL_FROM_OUTSIDE
                                                          : ARRIVAL_PLAIN;
    struct note *note = arrival ? note_of(tape, beat) : NULL;
    if (note) {
        note->arrival = arrival;
        note->arrived_from = outside_caller(tape, call);
    }
    return note || !arrival;
}

/* A callback ends at its return, or at the outside call that it hands over to. */
static bool note_exit(struct tape *tape, struct beat *beat, uint64_t number)
{
    const struct call *call = replay_call(tape->replay, beat->call);
    while (call->kind == CALL_TAIL && call->last == number)
        call = replay_call(tape->replay, call->parent);
    if (call->last != number || (call->flags & CALL_OPEN) || !is_true_callback(tape, call))
        return true;
    struct note *note = note_of(tape, beat);
    if (note) {
        note->returns_outside = true;
        note->returns_to = outside_caller(tape, call);
    }
    return note;
}

static bool note_oddities(struct tape *tape, struct beat *beat, const struct step *step)
{
    const struct trace *trace = tape->trace;
    bool unseen = trace_site(trace, step->site)->flow == FLOW_UNKNOWN;
    if (step->entered && !note_entry(tape, beat))
        return false;
    if (!step->outgoing && !unseen)
        return true;
    struct note *note = note_of(tape, beat);
    if (!note)
        return false;
    note->action.call = step->outgoing;
    if (unseen) {
        struct surprises changed = step_surprises(trace, step);
        note->changed = trace_has(trace, HAS_DIFFS)
                            ? places_of(trace->arch, changed.general, changed.vectors)
                            : UINT64_MAX;
    }
    return true;
}

ALWAYS_INLINE bool add_beat(struct tape *tape, const struct step *step)
{
    const struct code *code = &tape->trace->code;
    struct beat *beat = &tape->beats.items[tape->beats.count++];
    *beat = (struct beat){ step->site, step->call, (uint32_t)tape->contacts.count,
                           .thread = (uint16_t)step->thread };
    if (step->access_count) {
        if (!array_reserve(&tape->contacts, 2 * step->access_count))
            return false;
        beat->read_count = (uint8_t)add_contacts(tape, step, DIRECTION_READ);
        beat->write_count = (uint8_t)add_contacts(tape, step, DIRECTION_WRITE);
        if (tape->trace->arch->id == ARCH_X86_64 &&
            (code->insns.items[step->site].traits & INSN_REPEATS) && !note_repeats(tape, beat))
            return false;
    }
    bool is_odd =
        step->entered || step->outgoing || code->sites.items[step->site].flow == FLOW_UNKNOWN;
    return likely(!is_odd) || note_oddities(tape, beat, step);
}

/* Only now is it known where the calls end. */
static bool note_exits(struct tape *tape)
{
    uint32_t call = NO_CALL;
    for (size_t i = tape->beats.count; i--;) {
        struct beat *beat = &tape->beats.items[i];
        if (beat->call != call && !note_exit(tape, beat, tape->first + i))
            return false;
        call = beat->call;
    }
    return true;
}

static void drop_replay(struct tape *tape)
{
    struct error reported;
    if (tape->replay)
        replay_close(tape->replay, &reported);
    tape->replay = NULL;
}

bool tape_load(struct tape *tape, const struct trace *trace, size_t chunk, struct error *error)
{
    drop_replay(tape);
    tape->trace = trace;
    tape->first = trace->firsts.items[chunk];
    tape->beats.count = tape->contacts.count = tape->notes.count = tape->effects.count = 0;
    uint64_t count = trace->firsts.items[chunk + 1] - tape->first;
    if (!array_reserve(&tape->beats, count + 1) || !array_reserve(&tape->contacts, 1) ||
        !array_reserve(&tape->effects, 1) || !array_add(&tape->notes, 1))
        return fail_memory(error);
    struct replay *replay = tape->replay = replay_open(trace, chunk, error);
    if (!replay)
        return false;
    for (const struct step *step; tape->beats.count < count && (step = machine_step(replay));)
        if (!add_beat(tape, step))
            return fail_memory(error);
    if (replay->failed) {
        tape->replay = NULL;
        return replay_close(replay, error);
    }
    if (tape->beats.count < count)
        return fail(error, "the trace has changed since it was indexed");
    return tape_add_actions(tape, error) && (note_exits(tape) || fail_memory(error));
}

void tape_free(struct tape *tape)
{
    drop_replay(tape);
    array_free(&tape->beats);
    array_free(&tape->contacts);
    array_free(&tape->notes);
    array_free(&tape->effects);
}
