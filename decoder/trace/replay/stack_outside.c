/*
 * The call stack at the edge of the traced code: calls out of it, returns, callbacks and longjmps.
 */
#include "decoder/trace/replay/outside.h"
#include "decoder/trace/replay/stack_internal.h"

enum { LANDING_REACH = 1 << 16 };

uint32_t stack_call_outside(struct replay *replay)
{
    struct thread *thread = replay->thread;
    struct frame frame = { CALL_OUTSIDE, NO_FUNCTION, thread->last_site,
                           thread->last_pc + thread->size, 0 };
    if (thread->flow != FLOW_CALL) {
        uint64_t link = link_value(replay), inherited = top_of(replay)->return_address;
        bool is_tail = !link || !inherited || same_code_address(link, inherited);
        frame.return_address = link && thread->flow != FLOW_RETURN ? link : inherited;
        frame.flags = is_tail || thread->flow == FLOW_RETURN ? CALL_SHARES_RETURN : 0;
    }
    stack_push(replay, frame);
    return replay->failed ? NO_CALL : thread->top;
}

bool stack_return_outside(struct replay *replay, uint64_t target, bool surely)
{
    uint32_t id = stack_find_return(replay, target, surely ? SEARCH_DEPTH : 1);
    if (id)
        stack_return_from(replay, id);
    else if (surely)
        stack_finish(replay, true);
    return id || surely;
}

/* Whether the outside call on top took over from a callback, and so returns to outside code too. */
static bool returns_unseen(const struct replay *replay)
{
    const struct call *call = top_of(replay);
    for (unsigned left = SEARCH_DEPTH; left && (call->flags & CALL_SHARES_RETURN); left--)
        call = machine_call(replay, call->parent);
    return call->kind == CALL_BACK || call->kind == CALL_ROOT;
}

/* Whether coming back to `site` is a longjmp or an exception, as opposed to a callback. */
static bool lands_in_caller(const struct replay *replay, uint32_t site)
{
    const struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    if (!is_below(top, thread->sp))
        return false;
    uint64_t distance = machine_site(replay, site)->pc - machine_site(replay, top->site)->pc;
    return thread->sp > top->base ||
           (!starts_function(replay, site) && distance + LANDING_REACH < 2 * LANDING_REACH &&
            !(replay->trace->code.insns.items[site].traits & INSN_PROLOGUE));
}

void stack_come_in(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    if (top_of(replay)->kind == CALL_OUTSIDE && returns_unseen(replay))
        stack_finish(replay, false);
    if (!thread->top || (!thread->sp_known && stack_unwind_to_owner(replay, site)))
        return;
    if (thread->sp_known && lands_in_caller(replay, site)) {
        stack_unwind(replay);
        if (!thread->top || call_is_traced(top_of(replay)))
            return;
    }
    const struct call *top = top_of(replay);
    uint64_t link = link_value(replay);
    bool shared = top->kind == CALL_OUTSIDE &&
                  (pushed(replay) ? sp_as_on_entry(replay)
                                  : link && same_code_address(link, top->return_address));
    stack_push(replay, (struct frame){ CALL_BACK, function_starting(replay, site), NO_SITE,
                                       shared ? top->return_address : link,
                                       shared ? CALL_SHARES_RETURN : 0 });
}

void stack_come_back(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    const struct call *outgoing = machine_call(replay, thread->outgoing);
    uint64_t pc = machine_site(replay, site)->pc;
    if (outgoing->kind == CALL_OUTSIDE && outgoing->target == pc &&
        pc != outgoing->return_address) {
        /* The recorder named the call, and then traced it all the same. */
        stack_push(replay, (struct frame){ CALL_BACK, function_starting(replay, site), NO_SITE,
                                           outgoing->return_address, CALL_SHARES_RETURN });
        return;
    }
    thread->sp_known = thread->fresh & thread->now.known & BIT(replay->sp_slot);
    uint32_t id = stack_find_return(replay, pc, SEARCH_DEPTH);
    outside_forget_registers(replay, id && id == thread->outgoing);
    uint32_t outside = thread->top;
    if (id)
        stack_return_from(replay, id);
    else
        stack_come_in(replay, site);
    bool is_callback = thread->entered && top_of(replay)->kind == CALL_BACK;
    thread->restored |= id ? id != outside : outside && !is_callback;
}
