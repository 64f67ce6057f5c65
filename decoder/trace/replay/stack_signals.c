/* Signal handlers, which are calls that the interrupted code did not make. */
#include "decoder/trace/replay/stack_internal.h"

bool stack_in_handler(const struct replay *replay)
{
    const struct call *top = top_of(replay);
    return (top->kind == CALL_TAIL ? machine_call(replay, top->parent) : top)->kind == CALL_SIGNAL;
}

void stack_enter_handler(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    struct frame frame = { CALL_SIGNAL, function_starting(replay, site), thread->last.site, 0,
                           thread->last.flow == FLOW_NEXT ? CALL_AFTER_PLAIN : 0 };
    stack_push(replay, frame);
    struct call *call = replay->failed ? NULL : machine_edit_call(replay, thread->stack.top);
    if (call) {
        call->target = thread->since.signal;
        call->next_signal = thread->since.next_signal;
    }
    thread->since.signal = thread->since.next_signal = 0;
    thread->news.restored = true;
}

void stack_leave_handler(struct replay *replay)
{
    struct thread *thread = replay->thread;
    uint32_t id = thread->stack.top;
    for (unsigned left = SEARCH_DEPTH; id && machine_call(replay, id)->kind != CALL_SIGNAL;)
        id = left-- ? machine_call(replay, id)->parent : NO_CALL;
    thread->news.restored = true;
    if (!id)
        return;
    while (thread->stack.top != id)
        stack_pop(replay, false);
    const struct call *handler = top_of(replay);
    const struct site *site = machine_site(replay, handler->site);
    thread->last.site = handler->site;
    thread->last.pc = site->pc;
    thread->last.flow = handler->flags & CALL_AFTER_PLAIN ? FLOW_NEXT : site->flow;
    thread->last.size = site->size;
    thread->since.signal = handler->next_signal;
    stack_pop(replay, false);
    thread->since.left = top_of(replay)->kind == CALL_OUTSIDE;
}
