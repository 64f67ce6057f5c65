/*
 * Where a thread's registers do not come from its last instruction: at its start, at a callback,
 * and where outside code restores them, as an exception, `longjmp`, `swapcontext` and the return
 * from a signal do. It also notes the moments at which such code may have saved them.
 */
#include "decoder/analysis/taint/decoded_chunk.h"

enum {
    FRAMES_SEARCHED = 4096,
    LONGEST_STUB = 32, /* in instructions, between a call and the outside code that it leads to */
};

/* Pointer authentication signs the top bits of a return address, so only the low ones count. */
static uint64_t comparable_pc(const struct arch *arch, uint64_t pointer)
{
    return arch_code_address(arch, pointer) & UINT64_MAX >> 28;
}

static const struct call *call_of(const struct decoded_chunk *decoded, uint32_t id)
{
    return replay_call(decoded->replay, id);
}

/* `registers` may be NULL if the values are not known. Gives the point's index. */
static uint32_t add_point(struct decoded_chunk *decoded, struct register_point point,
                          const struct registers *registers)
{
    const struct arch *arch = decoded->trace->arch;
    if (!array_reserve(&decoded->values, PLACE_MEMORY) || !array_reserve(&decoded->points, 1)) {
        decoded->failed = true;
        return 0;
    }
    if (registers)
        point.known =
            point.places & places_of(arch, registers->known, (uint32_t)registers->vectors_known);
    point.values = (uint32_t)decoded->values.count;
    for (uint64_t left = registers ? point.known : 0; left; left &= left - 1) {
        unsigned place = __builtin_ctzll(left);
        decoded->values.items[decoded->values.count++] =
            place >= PLACE_VECTOR ? registers->vectors[place - PLACE_VECTOR][0]
                                  : registers->general[place == PLACE_FLAGS ? arch->flags : place];
    }
    decoded->points.items[decoded->points.count] = point;
    return (uint32_t)decoded->points.count++;
}

/* The point at which a call leaves its caller's frame, and at which it returns there. */
static struct register_point point_of_call(const struct decoded_chunk *decoded,
                                           const struct call *call)
{
    const struct abi *abi = decoded->trace->abi;
    return (struct register_point){
        .sp = call_caller_stack(decoded->replay, call),
        .pc = comparable_pc(abi->arch, call->return_address),
        .places = places_of(abi->arch, abi->preserved, abi->preserved_vectors),
        .comes_back = call->flags & CALL_HAS_RESULT,
    };
}

static uint64_t stack_pointer(const struct arch *arch, const struct registers *registers)
{
    return registers->known >> arch->sp & 1 ? registers->general[arch->sp] : 0;
}

/* The places whose value differs, or is no longer known. */
static uint64_t changed_places(const struct arch *arch, const struct registers *old,
                               const struct registers *now)
{
    uint64_t general = old->known & ~now->known, vectors = old->vectors_known & ~now->vectors_known;
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        if (registers_know(old, slot) && old->general[slot] != now->general[slot])
            general |= (uint64_t)1 << slot;
    for (uint64_t left = old->vectors_known & now->vectors_known; left; left &= left - 1) {
        unsigned index = __builtin_ctzll(left);
        vectors |=
            (uint64_t) !!memcmp(old->vectors[index], now->vectors[index], sizeof *now->vectors)
            << index;
    }
    return places_of(arch, general, (uint32_t)(vectors | vectors >> VECTOR_COUNT));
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
                      : comparable_pc(trace->arch, call->return_address) !=
                            comparable_pc(trace->arch, trace_site(trace, site)->pc);
    return called ? ARRIVAL_FROM_OUTSIDE : ARRIVAL_PLAIN;
}

static uint32_t outside_caller(const struct decoded_chunk *decoded, const struct call *callback)
{
    return call_of(decoded, callback->parent)->kind == CALL_OUTSIDE ? callback->parent : NO_CALL;
}

static bool is_true_callback(const struct decoded_chunk *decoded, const struct call *call)
{
    return call->kind == CALL_BACK &&
           !call_is_followed(decoded->trace, call_of(decoded, call->parent));
}

/* What the thread did last before its registers were replaced. */
struct departure {
    enum { LEFT_NOT_KNOWN, LEFT_UNASKED, LEFT_BY_CALL, LEFT_SIGNAL_HANDLER } how;
    bool unwinds; /* the frame that is resumed is a caller of the one that was left */
};

static bool ends_signal_handler(const struct trace *trace, const struct replay *replay, uint32_t id,
                                uint32_t outgoing, uint64_t number)
{
    const struct call *call = replay_call(replay, outgoing);
    const char *name =
        outgoing && call->kind == CALL_SYSTEM ? trace_syscall(trace, call).name : NULL;
    if (name && strstr(name, "sigreturn"))
        return true;
    for (unsigned left = FRAMES_SEARCHED; !outgoing && id && left; left--, id = call->parent) {
        call = replay_call(replay, id);
        if (call->last != number || (call->flags & CALL_OPEN))
            break;
        if (call->kind == CALL_SIGNAL)
            return true;
    }
    return false;
}

/* The two ids are those of the step `number`, in `replay`. `resumed` is the call after it. */
static struct departure departure_of(const struct trace *trace, const struct replay *replay,
                                     uint32_t id, uint32_t outgoing, uint64_t number,
                                     const struct call *resumed)
{
    if (ends_signal_handler(trace, replay, id, outgoing, number))
        return (struct departure){ LEFT_SIGNAL_HANDLER, false };
    bool is_call = outgoing && replay_call(replay, outgoing)->kind == CALL_OUTSIDE;
    struct departure departure = { is_call ? LEFT_BY_CALL : LEFT_UNASKED, false };
    for (unsigned left = FRAMES_SEARCHED; id && left && !departure.unwinds; left--) {
        const struct call *call = replay_call(replay, id);
        departure.unwinds = call->first == resumed->first && call->kind == resumed->kind;
        if (call->kind == CALL_BACK && call->last == number)
            departure.how = LEFT_BY_CALL;
        id = call->kind == CALL_BACK ? NO_CALL : call->parent;
    }
    return departure;
}

static bool find_departure(const struct decoded_chunk *decoded, const struct step *replayed,
                           struct departure *departure, struct error *error)
{
    const struct trace *trace = decoded->trace;
    const struct call *resumed = call_of(decoded, replayed->call);
    *departure = (struct departure){ LEFT_NOT_KNOWN, false };
    for (size_t i = decoded->steps.count - 1; i--;) {
        const struct decoded_step *step = &decoded->steps.items[i];
        if (step->thread != (uint16_t)replayed->thread)
            continue;
        *departure =
            departure_of(trace, decoded->replay, step->call,
                         decoded->notes.items[step->note].action.call, decoded->first + i, resumed);
        return true;
    }
    if (!decoded->first)
        return true;
    struct replay *replay = replay_open(trace, trace_chunk_of(trace, decoded->first - 1), error);
    const struct step *last = replay ? replay_skip_to(replay, decoded->first - 1) : NULL;
    if (last && last->thread == replayed->thread)
        *departure = departure_of(trace, replay, last->call, last->outgoing, last->number, resumed);
    return replay && replay_close(replay, error);
}

/*
 * Whether a frame resumes where one particular call returns to, as after `setjmp` or `swapcontext`.
 * An exception's landing pad may follow a call too, but then one that has never returned.
 */
static bool is_return_site(const struct trace *trace, const struct step *replayed, bool unwinds)
{
    const struct site *site = trace_site(trace, replayed->site);
    for (unsigned size = trace->arch->code_unit; size <= INSN_MAX_BYTES;
         size += trace->arch->code_unit) {
        const struct site *call =
            trace_site(trace, trace_find_site(trace, site->pc - size, replayed->number));
        if (call->flow == FLOW_CALL && call->size == size && call->first_run < replayed->number)
            return !unwinds || site->first_run - call->first_run <= LONGEST_STUB;
    }
    return false;
}

/* A signal's handler begins, or the registers change with no cause that the trace shows. */
static void note_interruption(struct decoded_chunk *decoded, const struct step *replayed)
{
    const struct arch *arch = decoded->trace->arch;
    struct register_point save = { stack_pointer(arch, replayed->prior), PC_OF_SIGNAL,
                                   .places = UINT64_MAX, .comes_back = true };
    struct note *note = decoded_note(decoded, decoded->steps.count - 1);
    note->save_before = add_point(decoded, save, replayed->prior);
    note->replaced = changed_places(arch, replayed->prior, replayed->before);
}

static bool note_restore(struct decoded_chunk *decoded, const struct step *replayed,
                         struct error *error)
{
    const struct trace *trace = decoded->trace;
    const struct call *call = call_of(decoded, replayed->call);
    struct departure departure = { LEFT_UNASKED, false };
    if (!(replayed->entered && call->kind == CALL_SIGNAL) &&
        !find_departure(decoded, replayed, &departure, error))
        return false;
    if (departure.how == LEFT_UNASKED) {
        note_interruption(decoded, replayed);
        return true;
    }
    struct register_point restore = point_of_call(decoded, call);
    restore.sp = stack_pointer(trace->arch, replayed->before);
    restore.left_sp = stack_pointer(trace->arch, replayed->prior);
    restore.pc = PC_OF_ANY_CALL;
    if (departure.how == LEFT_SIGNAL_HANDLER) {
        restore.pc = PC_OF_SIGNAL;
        restore.places = UINT64_MAX;
    } else if (is_return_site(trace, replayed, departure.unwinds)) {
        restore.pc = comparable_pc(trace->arch, trace_site(trace, replayed->site)->pc);
    } else if (replayed->entered && call->kind == CALL_BACK) {
        return true;
    }
    struct note *note = decoded_note(decoded, decoded->steps.count - 1);
    note->restore_before = add_point(decoded, restore, replayed->before);
    note->replaced =
        changed_places(trace->arch, replayed->prior, replayed->before) & restore.places;
    return true;
}

static bool may_unwind(const struct decoded_chunk *decoded)
{
    return decoded->memory->footprints[decoded->index].flags & FOOTPRINT_BEFORE_UNWIND;
}

static void note_entry(struct decoded_chunk *decoded, const struct step *replayed)
{
    const struct call *call = call_of(decoded, replayed->call);
    size_t index = decoded->steps.count - 1;
    if (call->kind == CALL_PLAIN && may_unwind(decoded)) {
        uint64_t point = add_point(decoded, point_of_call(decoded, call), replayed->before);
        decoded->failed |= !array_append(&decoded->entries, &(uint64_t){ index << 32 | point }, 1);
    }
    enum arrival arrival = call->kind == CALL_ROOT
                               ? root_arrival(decoded->trace, call, replayed->site)
                           : is_true_callback(decoded, call) ? ARRIVAL_FROM_OUTSIDE
                                                             : ARRIVAL_PLAIN;
    if (!arrival)
        return;
    struct note *note = decoded_note(decoded, index);
    /* The return from a signal gives back every register, whatever the call stack makes of it. */
    if (note->restore_before && decoded->points.items[note->restore_before].pc == PC_OF_SIGNAL)
        return;
    note->arrival = arrival;
    note->arrived_from = outside_caller(decoded, call);
    /* A callback sees what its outside caller has left of the preserved registers. */
    if (note->arrived_from && !note->restore_before) {
        struct register_point restore =
            point_of_call(decoded, call_of(decoded, note->arrived_from));
        restore.call = note->arrived_from;
        restore.is_callback = true;
        note->restore_before = add_point(decoded, restore, replayed->before);
    }
}

/* Any outside call may be a `setjmp`, but only one that is not plainly over needs more than that.
 */
static void note_outgoing(struct decoded_chunk *decoded, const struct step *replayed)
{
    const struct call *call = call_of(decoded, replayed->outgoing);
    bool is_plain = (call->flags & (CALL_HAS_RESULT | CALL_LATE | CALL_OPEN)) == CALL_HAS_RESULT &&
                    call->last == call->first;
    if (call->kind != CALL_OUTSIDE || (is_plain && !may_unwind(decoded)))
        return;
    uint32_t save = add_point(decoded, point_of_call(decoded, call), replayed->after);
    decoded_note(decoded, decoded->steps.count - 1)->save_after = save;
}

bool arrivals_note_step(struct decoded_chunk *decoded, const struct step *replayed,
                        struct error *error)
{
    if (replayed->follows_restore && !note_restore(decoded, replayed, error))
        return false;
    if (replayed->follows_gap && !replayed->follows_restore) {
        struct note *note = decoded_note(decoded, decoded->steps.count - 1);
        note->follows_gap = true;
        note->replaced = changed_places(decoded->trace->arch, replayed->prior, replayed->before);
    }
    if (replayed->entered)
        note_entry(decoded, replayed);
    if (replayed->outgoing)
        note_outgoing(decoded, replayed);
    return true;
}

/* A callback ends at its return, or at the outside call that it hands over to. */
static void note_exit(struct decoded_chunk *decoded, size_t index)
{
    uint64_t number = decoded->first + index;
    const struct call *call = call_of(decoded, decoded->steps.items[index].call);
    while (call->kind == CALL_TAIL && call->last == number)
        call = call_of(decoded, call->parent);
    if (call->last != number || (call->flags & CALL_OPEN) || !is_true_callback(decoded, call))
        return;
    struct note *note = decoded_note(decoded, index);
    note->returns_outside = true;
    note->returns_to = outside_caller(decoded, call);
    bool is_unwound = note->action.call && !(call->flags & CALL_HAS_RESULT);
    if (note->returns_to && !is_unwound) {
        struct register_point restore = point_of_call(decoded, call_of(decoded, note->returns_to));
        restore.call = note->returns_to;
        note->restore_after = add_point(decoded, restore, NULL);
    }
}

/* Only at the chunk's end is it known how its calls end. */
void arrivals_finish(struct decoded_chunk *decoded)
{
    uint32_t later = NO_CALL;
    for (size_t i = decoded->steps.count; i--; later = decoded->steps.items[i].call)
        if (decoded->steps.items[i].call != later)
            note_exit(decoded, i);
    /* An exception restores the registers that a frame had when it made the call that is unwound.
     */
    for (size_t i = 0; i < decoded->entries.count; i++) {
        size_t index = decoded->entries.items[i] >> 32;
        if (!(call_of(decoded, decoded->steps.items[index].call)->flags & CALL_HAS_RESULT))
            decoded_note(decoded, index)->save_before = (uint32_t)decoded->entries.items[i];
    }
}
