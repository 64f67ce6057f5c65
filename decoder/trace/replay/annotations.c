/* What annotations do to the current thread: its registers, its signals and the gaps in its run. */
#include "decoder/qbdt/annotation_read.h"
#include "decoder/trace/replay/outside.h"
#include "decoder/trace/replay/stack.h"

struct given {
    uint64_t general, vectors;
};

static struct given load_registers(const struct replay *replay, const uint8_t *annotation,
                                   struct registers *into)
{
    const uint8_t *end = annotation + annotation_size(annotation);
    uint64_t lost_vectors = annotation_number(annotation);
    struct given given = { 0 };
    into->known &= ~record_address(annotation);
    into->low_known &= ~record_address(annotation);
    for (const uint8_t *at = annotation + ANNOTATION_BODY; at < end;
         at += stored_register_size(at)) {
        if (*at < STORED_VECTOR) {
            into->general[*at] = load_le64(at + 1);
            given.general |= BIT(*at) & replay->rules.all;
        } else if (*at >= STORED_LOW_HALF) {
            into->general[*at - STORED_LOW_HALF] = load_le32(at + 1);
            into->known &= ~BIT(*at - STORED_LOW_HALF);
            into->low_known |= BIT(*at - STORED_LOW_HALF);
        } else if (trace_has(replay->trace, HAS_VECTORS)) {
            unsigned index = *at < STORED_UPPER_HALF ? *at - STORED_VECTOR
                                                     : *at - STORED_UPPER_HALF + VECTOR_COUNT;
            into->vectors[index][0] = load_le64(at + 1);
            into->vectors[index][1] = load_le64(at + 9);
            given.vectors |= BIT(index);
        }
    }
    into->known |= given.general;
    into->vectors_known &= ~(lost_vectors | lost_vectors << VECTOR_COUNT);
    into->vectors_known |= given.vectors;
    return given;
}

/* Whether the replay's step is still the current thread's last instruction. */
static bool step_is_open(const struct replay *replay)
{
    return replay->thread->last.exists && !replay->thread->since.interrupted;
}

static void take_registers(struct replay *replay, const uint8_t *annotation)
{
    struct thread *thread = replay->thread;
    struct step *step = &replay->step;
    bool is_result = annotation[ANNOTATION_TYPE] == REGISTERS_AFTER_LAST && step_is_open(replay);
    struct given given =
        load_registers(replay, annotation, is_result ? &thread->now : machine_registers(replay));
    if (is_result) {
        if (thread->has_prior)
            load_registers(replay, annotation, &thread->prior);
        step->listed |= given.general;
        step->vectors_listed |= given.vectors;
        replay->changed_vectors |= given.vectors;
        replay->stale |= given.general || thread->now.low_known || replay->before.low_known;
    }
    thread->since.fresh |= given.general | thread->now.low_known;
    if ((given.general | record_address(annotation)) & BIT(replay->rules.sp_slot)) {
        thread->stack.sp = thread->now.general[replay->rules.sp_slot];
        thread->stack.sp_known = registers_know(&thread->now, replay->rules.sp_slot);
    }
}

static void drop_system_call(struct replay *replay)
{
    struct call *call = machine_edit_call(replay, replay->thread->since.outgoing);
    if (call)
        call->flags &= ~CALL_OPEN;
    replay->thread->since.outgoing = NO_CALL;
}

/* An emulator may serve a library call with a system call instruction, as unidbg does for JNI. */
static void take_call(struct replay *replay, const uint8_t *annotation)
{
    struct thread *thread = replay->thread;
    if (step_is_open(replay) && machine_call(replay, thread->since.outgoing)->kind == CALL_SYSTEM) {
        drop_system_call(replay);
        thread->last.flow = FLOW_CALL;
    }
    outside_take_record(replay, annotation);
}

static void take_skipped(struct replay *replay, const uint8_t *annotation)
{
    struct thread *thread = replay->thread;
    if (!step_is_open(replay) || thread->since.left)
        return;
    drop_system_call(replay);
    thread->last.flow = FLOW_NEXT;
    replay->step.is_skipped = true;
    replay->step.has_faulted = annotation[ANNOTATION_TYPE];
}

static void take_signal(struct replay *replay, const uint8_t *annotation)
{
    struct thread *thread = replay->thread;
    /* The next instruction does not say whether the last one branched, so only the flags can. */
    dispatch_interrupt(replay);
    thread->since.undecided = false;
    if (annotation[ANNOTATION_TYPE] == SIGNAL_DELIVERED) {
        thread->since.next_signal = thread->since.signal;
        thread->since.signal =
            (uint8_t)min_u64(max_u64(annotation_number(annotation), 1), UINT8_MAX);
    } else if (thread->since.signal) {
        /* Its handler is not in the trace. */
        thread->since.signal = thread->since.next_signal;
        thread->since.next_signal = 0;
    } else {
        stack_leave_handler(replay);
    }
}

static void take_gap(struct replay *replay, const uint8_t *annotation)
{
    struct thread *thread = replay->thread;
    dispatch_interrupt(replay);
    thread->news.after_gap = true;
    if (!(annotation[ANNOTATION_TYPE] & GAP_ENDS_CALLS))
        return;
    if (thread->last.flow == FLOW_RETURN && !thread->since.left)
        stack_finish(replay, true);
    stack_abandon(replay);
    thread->since.left = false;
}

void annotation_take(struct replay *replay, const uint8_t *annotation)
{
    switch (annotation[0]) {
    case ANNOTATION_REGISTERS: take_registers(replay, annotation); return;
    case ANNOTATION_SKIPPED: take_skipped(replay, annotation); return;
    case ANNOTATION_SIGNAL: take_signal(replay, annotation); return;
    case ANNOTATION_CALL: take_call(replay, annotation); return;
    case ANNOTATION_GAP: take_gap(replay, annotation); break;
    default: break;
    }
    OBSERVE(replay, description, annotation);
}
