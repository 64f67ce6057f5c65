/*
 * Threads that have several stacks, as with coroutines. Each stack keeps its own calls, which stay
 * open while the thread runs on another.
 */
#include "decoder/trace/replay/outside.h"
#include "decoder/trace/replay/stack_internal.h"

enum {
    LARGEST_FRAME = 8 << 20,
    /* Of outside code below a callback, and of unseen callers above a stack's outermost call. */
    UNSEEN_FRAMES = 64 << 10,
    /* Coroutines have small stacks, which often lie side by side. */
    UNSEEN_COROUTINE_FRAMES = 8 << 10,
    SMALLEST_STACK = 256,
    DEEPEST_SUSPENDED = 4096,
};

/* The index has the indexer's answer for each instruction that resumed a call. */
static uint32_t find_suspended(struct replay *replay, uint64_t pc)
{
    if (replay->observer)
        return replay->observer->find_suspended(replay->indexer, pc);
    const struct resumption *all = replay->trace->resumptions.items;
    size_t count = replay->trace->resumptions.count;
    size_t at = count_while(i, count, all[i].number < replay->number);
    return at < count && all[at].number == replay->number ? all[at].call : NO_CALL;
}

/* The innermost call whose frame the stack pointer may be in or just above, or NO_CALL. */
static uint32_t find_frame(const struct replay *replay)
{
    const struct thread *thread = replay->thread;
    uint64_t sp = thread->stack.sp;
    /* A jump may come from within a large frame. A return cannot, and nor does a callback. */
    uint64_t reach = thread->stack.is_coroutine ? UNSEEN_COROUTINE_FRAMES : UNSEEN_FRAMES;
    if (thread->last.flow == FLOW_JUMP && !thread->since.left)
        reach = LARGEST_FRAME;
    uint32_t id = thread->stack.top;
    for (unsigned left = DEEPEST_SUSPENDED; id; left--) {
        const struct call *call = machine_call(replay, id);
        if (!left || !(call->flags & CALL_HAS_BASE) || call->base - sp <= reach ||
            (!call->parent && !thread->stack.is_coroutine && sp - call->base <= UNSEEN_FRAMES))
            break;
        /* A caller's frame reaches down to its callee's, unless that is on another stack. */
        reach = call->base < sp || call->kind == CALL_SIGNAL ? LARGEST_FRAME : 0;
        id = call->parent;
    }
    return id;
}

/* A coroutine's stack may be an array in a caller's frame. Unwinding never ends at a start. */
static bool starts_in_callers_frame(const struct replay *replay, uint32_t site)
{
    const struct call *top = top_of(replay);
    /* A start that the indexer finds at this very instruction is not yet known to it here. */
    return machine_site(replay, site)->start_since < replay->number &&
           is_below(top, replay->thread->stack.sp - SMALLEST_STACK);
}

static void suspend(struct replay *replay)
{
    struct thread *thread = replay->thread;
    if (top_of(replay)->depth >= DEEPEST_SUSPENDED)
        stack_abandon(replay);
    for (uint32_t id = thread->stack.top; id; id = machine_call(replay, id)->parent) {
        struct call *call = machine_edit_call(replay, id);
        if (call)
            call->last = thread->last.number;
    }
    if (replay->observer)
        replay->observer->stack_suspended(replay->indexer);
    thread->stack.top = NO_CALL;
    thread->stack.function = NO_FUNCTION;
    thread->stack.used = thread->stack.written = 0;
    thread->stack.is_coroutine = true;
}

static void resume(struct replay *replay, uint32_t top)
{
    const struct call *root = machine_call(replay, top);
    while (root->parent)
        root = machine_call(replay, root->parent);
    replay->thread->stack.is_coroutine = root->flags & CALL_COROUTINE;
    replay->thread->stack.top = top;
    replay->thread->stack.function = top_of(replay)->function;
    if (replay->observer)
        replay->observer->stack_resumed(replay->indexer);
    stack_return_from(replay, top);
}

/* Whether the way down to `frame` leaves a signal handler that ran on a stack of its own. */
static bool leaves_signal_stack(const struct replay *replay, uint32_t frame)
{
    for (uint32_t id = replay->thread->stack.top; id != frame;
         id = machine_call(replay, id)->parent)
        if (machine_call(replay, id)->kind == CALL_SIGNAL &&
            !is_below(machine_call(replay, id), replay->thread->stack.sp))
            return true;
    return false;
}

bool stack_switch(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    if (!thread->stack.sp_known)
        return false;
    uint32_t resumed = find_suspended(replay, machine_site(replay, site)->pc);
    if (!resumed && !thread->stack.top)
        return false;
    uint32_t frame =
        resumed || starts_in_callers_frame(replay, site) ? NO_CALL : find_frame(replay);
    if (frame && !leaves_signal_stack(replay, frame))
        return false;
    if (thread->since.left) {
        outside_forget_registers(replay, false);
        stack_note_restore(thread, RESTORE_BY_JUMP);
    }
    if (frame) {
        while (thread->stack.top != frame)
            stack_pop(replay, false);
        stack_unwind(replay);
        return true;
    }
    suspend(replay);
    if (resumed)
        resume(replay, resumed);
    return true;
}
