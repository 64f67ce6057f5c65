/*
 * The call stack at the edge of the traced code: calls out of it, returns, callbacks and longjmps.
 */
#include "decoder/trace/replay/outside.h"
#include "decoder/trace/replay/stack_internal.h"

enum { LANDING_REACH = 1 << 16 };

uint32_t stack_call_outside(struct replay *replay)
{
    struct thread *thread = replay->thread;
    struct frame frame = { CALL_OUTSIDE, NO_FUNCTION, thread->last.site,
                           thread->last.pc + thread->last.size, 0 };
    if (thread->last.flow != FLOW_CALL) {
        uint64_t link = link_value(replay), inherited = top_of(replay)->return_address;
        bool is_tail = !link || !inherited || same_code_address(link, inherited);
        frame.return_address = link && thread->last.flow != FLOW_RETURN ? link : inherited;
        frame.flags = is_tail || thread->last.flow == FLOW_RETURN ? CALL_SHARES_RETURN : 0;
    }
    stack_push(replay, frame);
    return replay->failed ? NO_CALL : thread->stack.top;
}

bool stack_return_outside(struct replay *replay, uint64_t target, bool surely)
{
    uint32_t id = stack_find_return(replay, target, surely ? SEARCH_DEPTH : 1);
    if (id)
        stack_return_from(replay, id);
    else if (surely && !stack_in_handler(replay))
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
    if (!is_below(top, thread->stack.sp))
        return false;
    uint64_t distance = machine_site(replay, site)->pc - machine_site(replay, top->site)->pc;
    return thread->stack.sp > top->base ||
           (!starts_function(replay, site) && distance + LANDING_REACH < 2 * LANDING_REACH &&
            !(trace_insn(replay->trace, site)->traits & INSN_PROLOGUE));
}

void stack_come_in(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    if (top_of(replay)->kind == CALL_OUTSIDE && returns_unseen(replay))
        stack_finish(replay, false);
    if (!thread->stack.top || (!thread->stack.sp_known && stack_unwind_to_owner(replay, site)))
        return;
    if (thread->stack.sp_known && lands_in_caller(replay, site)) {
        stack_unwind(replay);
        if (!thread->stack.top || call_is_traced(top_of(replay)))
            return;
    }
    const struct call *top = top_of(replay);
    uint64_t link = link_value(replay);
    bool shared = top->kind == CALL_OUTSIDE &&
                  (pushed(replay) ? sp_as_on_entry(replay)
                                  : link && same_code_address(link, top->return_address));
    /* No function starts inside one that a symbol describes. */
    const struct site *landing = machine_site(replay, site);
    uint32_t function = landing->in_symbol && !starts_function(replay, site)
                            ? landing->owner
                            : function_starting(replay, site);
    stack_push(replay,
               (struct frame){ CALL_BACK, function, NO_SITE, shared ? top->return_address : link,
                               shared ? CALL_SHARES_RETURN : 0 });
}

void stack_come_back(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    const struct call *outgoing = machine_call(replay, thread->since.outgoing);
    uint64_t pc = machine_site(replay, site)->pc;
    if (outgoing->kind == CALL_OUTSIDE && outgoing->target == pc &&
        pc != outgoing->return_address) {
        /* The recorder named the call, and then traced it all the same. */
        stack_push(replay, (struct frame){ CALL_BACK, function_starting(replay, site), NO_SITE,
                                           outgoing->return_address, CALL_SHARES_RETURN });
        return;
    }
    thread->stack.sp_known = thread->since.fresh & thread->now.known & BIT(replay->rules.sp_slot);
    if (thread->stack.sp != top_of(replay)->base && stack_switch(replay, site))
        return;
    uint32_t id = stack_find_return(replay, pc, SEARCH_DEPTH);
    outside_forget_registers(replay, id && id == thread->since.outgoing);
    uint32_t outside = thread->stack.top;
    if (id)
        stack_return_from(replay, id);
    else
        stack_come_in(replay, site);
    bool is_callback = thread->news.entered && top_of(replay)->kind == CALL_BACK;
    if (id ? id != outside : outside && !is_callback)
        stack_note_restore(thread, id ? RESTORE_BY_RETURN : RESTORE_BY_JUMP);
}
