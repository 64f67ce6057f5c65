/*
 * Return addresses pair calls with returns, and the stack pointer settles the rest: a call is over
 * once the stack pointer is back above its frame.
 */
#include "decoder/trace/replay/stack.h"

#include "decoder/trace/replay/outside.h"
#include "decoder/trace/replay/stack_internal.h"

static uint64_t argument_bits(const struct abi *abi)
{
    uint64_t bits = BIT(abi->result);
    for (unsigned i = 0; i < abi->argument_count; i++)
        bits |= BIT(abi->arguments[i]);
    return bits;
}

void stack_take_arguments(const struct thread *thread, const uint8_t *slots, unsigned count,
                          struct call *call)
{
    unsigned known = 0;
    for (unsigned i = 0; i < count; i++) {
        call->arguments[i] = thread->now.general[slots[i]];
        known |= (unsigned)(thread->now.known >> slots[i] & 1) << i;
    }
    call->known_arguments = (uint8_t)known;
}

void stack_push(struct replay *replay, struct frame frame)
{
    const struct abi *abi = replay->trace->abi;
    struct thread *thread = replay->thread;
    uint32_t id, depth = thread->stack.top ? top_of(replay)->depth + 1 : 0;
    struct call *call = machine_begin_call(replay, &id);
    if (!call)
        return;
    call->kind = (uint8_t)frame.kind;
    call->flags |= frame.flags | (thread->stack.sp_known ? CALL_HAS_BASE : 0);
    call->first = frame.kind == CALL_OUTSIDE ? thread->last.number : replay->number;
    call->return_address = frame.return_address;
    call->base = thread->stack.sp + pushed(replay);
    /* A tail call returns as its caller would, whatever that has pushed, as a lazy PLT stub does.
     */
    const struct call *caller = top_of(replay);
    if (frame.kind == CALL_TAIL && caller->kind != CALL_ROOT && can_compare(replay, caller) &&
        caller->base - call->base <= SMALL_FRAME)
        call->base = caller->base;
    call->caller_used = thread->stack.used;
    call->caller_written = thread->stack.written;
    call->thread_count = thread->count;
    call->parent = thread->stack.top;
    call->depth = depth;
    call->function = frame.function;
    call->site = frame.site;
    stack_take_arguments(thread, abi->arguments, abi->argument_count, call);
    OBSERVE(replay, call_begins, call);
    thread->stack.top = id;
    thread->stack.function = frame.function;
    thread->news.entered = frame.kind != CALL_OUTSIDE;
    thread->stack.used = 0;
    thread->stack.written = thread->news.entered ? 0 : argument_bits(abi);
}

void stack_pop(struct replay *replay, bool returned)
{
    struct thread *thread = replay->thread;
    const struct call *call = top_of(replay);
    struct call *edit = machine_edit_call(replay, thread->stack.top);
    if (edit) {
        edit->last = thread->last.number;
        edit->flags &= ~CALL_OPEN;
    }
    if (returned)
        outside_take_result(replay, thread->stack.top);
    OBSERVE(replay, call_ends, call);
    /* An argument that the caller only passed on is one of the caller's too. */
    uint64_t arguments = argument_bits(replay->trace->abi);
    thread->stack.used =
        call->caller_used | (thread->stack.used & arguments & ~call->caller_written);
    thread->stack.written = call->caller_written | (thread->stack.written & arguments);
    thread->stack.top = call->parent;
    thread->stack.function = top_of(replay)->function;
}

void stack_finish(struct replay *replay, bool returned)
{
    for (bool shared = true; shared && replay->thread->stack.top;) {
        shared = top_of(replay)->flags & CALL_SHARES_RETURN;
        stack_pop(replay, returned);
    }
}

/* Ends the innermost call, whose call instruction has turned out to be only a jump. */
static void discard(struct replay *replay)
{
    if (top_of(replay)->kind == CALL_PLAIN)
        OBSERVE(replay, call_was_jump, top_of(replay)->site);
    stack_pop(replay, false);
}

void stack_abandon(struct replay *replay)
{
    while (replay->thread->stack.top)
        stack_pop(replay, false);
}

void stack_unwind(struct replay *replay)
{
    while (is_below(top_of(replay), replay->thread->stack.sp))
        stack_pop(replay, false);
}

bool stack_unwind_to_owner(struct replay *replay, uint32_t id)
{
    const struct site *site = machine_site(replay, id);
    if (site->first_run >= replay->number || starts_function(replay, id))
        return false;
    uint32_t frame = replay->thread->stack.top;
    for (unsigned left = SEARCH_DEPTH; frame && left; left--) {
        const struct call *call = machine_call(replay, frame);
        if (call_is_traced(call) && call->function == site->owner) {
            while (replay->thread->stack.top != frame)
                stack_pop(replay, false);
            return true;
        }
        frame = call->parent;
    }
    return false;
}

uint32_t stack_find_return(const struct replay *replay, uint64_t pc, unsigned depth)
{
    uint32_t id = replay->thread->stack.top;
    for (unsigned i = 0; id && i < depth; i++) {
        const struct call *call = machine_call(replay, id);
        if (call->return_address && same_code_address(call->return_address, pc) &&
            (!i || !can_compare(replay, call) || replay->thread->stack.sp >= call->base))
            return id;
        id = call->parent;
    }
    return NO_CALL;
}

void stack_return_from(struct replay *replay, uint32_t id)
{
    struct thread *thread = replay->thread;
    while (thread->stack.top != id) {
        if (thread->since.left || (thread->stack.used & link_bit(replay)))
            stack_pop(replay, false);
        else
            discard(replay);
    }
    const struct call *call = top_of(replay);
    bool overshot = can_compare(replay, call) && thread->stack.sp > call->base + 8 * pushed(replay);
    if (!thread->stack.sp_known && (call->flags & CALL_HAS_BASE)) {
        thread->stack.sp = call->base;
        thread->stack.sp_known = true;
    }
    stack_finish(replay, !overshot);
    if (overshot)
        stack_unwind(replay);
}

static void enter_root(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    bool at_start = starts_function(replay, site);
    if (!at_start)
        OBSERVE(replay, root_in_function, site);
    stack_push(replay, (struct frame){
                           .kind = CALL_ROOT,
                           .function = at_start ? function_starting(replay, site)
                                                : machine_site(replay, site)->owner,
                           .return_address = link_value(replay),
                           .flags = (thread->stack.after_loss ? CALL_AFTER_LOSS : 0) |
                                    (thread->stack.is_coroutine ? CALL_COROUTINE : 0),
                       });
}

/*
 * A further tail call takes the place of the one before, so that a threaded interpreter stays flat.
 */
static void enter_tail(struct replay *replay, uint32_t site)
{
    const struct call *top = top_of(replay);
    struct frame frame = { CALL_TAIL, function_starting(replay, site), replay->thread->last.site,
                           top->return_address, CALL_SHARES_RETURN };
    if (top->kind == CALL_TAIL) {
        frame.site = top->site;
        stack_pop(replay, false);
    }
    stack_push(replay, frame);
}

/* Falling or branching into the start of another function is a tail call. */
static void flow_on(struct replay *replay, uint32_t id)
{
    const struct site *site = machine_site(replay, id);
    const struct function *current =
        &replay->trace->functions.items[replay->thread->stack.function];
    /* Where others jump into the middle of a function, that function itself runs straight on. */
    if (site->only_jumped_to && replay->thread->last.flow == FLOW_NEXT)
        return;
    if (starts_function(replay, id) && site->pc != current->pc &&
        (site->has_symbol || sp_as_on_entry(replay) || !can_compare(replay, top_of(replay))))
        enter_tail(replay, id);
}

static void after_jump(struct replay *replay, uint32_t id)
{
    struct thread *thread = replay->thread;
    const struct site *site = machine_site(replay, id);
    const struct call *top = top_of(replay);
    bool direct = trace_insn(replay->trace, thread->last.site)->traits & INSN_DIRECT;
    if (!direct && stack_find_return(replay, site->pc, 1)) {
        stack_return_from(replay, thread->stack.top);
        return;
    }
    if (!thread->stack.sp_known) {
        if (!direct && stack_unwind_to_owner(replay, id))
            return;
    } else if (is_below(top, thread->stack.sp) && thread->stack.sp + pushed(replay) != top->base) {
        if (direct)
            discard(replay);
        else
            stack_unwind(replay);
        return;
    }
    /* The cold part of a function jumps back into it. A site has no owner until it has run. */
    if (top->kind == CALL_TAIL && site->first_run < replay->number &&
        !starts_function(replay, id) && site->owner != top->function &&
        site->owner == machine_call(replay, top->parent)->function) {
        stack_pop(replay, false);
        return;
    }
    if (replay->observer && sp_as_on_entry(replay))
        OBSERVE(replay, possible_tail_call, id);
    flow_on(replay, id);
}

/* Whether a call made now leaves the innermost one with no way to return. */
static bool loses_its_return(const struct replay *replay)
{
    const struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    if (top->kind != CALL_PLAIN)
        return false;
    if (pushed(replay))
        return thread->stack.sp_known && is_below(top, thread->stack.sp + pushed(replay));
    if (can_compare(replay, top) && thread->stack.sp != top->base)
        return false;
    return !(thread->stack.used & link_bit(replay)) ||
           (can_compare(replay, top) && top->site == thread->last.site);
}

/* A link can be kept in a register for a call or two, but not by call after call with no stack. */
static bool piles_up(const struct replay *replay)
{
    enum { MOST_WITHOUT_STACK = 8 };
    const struct call *call = top_of(replay);
    for (unsigned i = 0; i < MOST_WITHOUT_STACK; i++, call = machine_call(replay, call->parent))
        if (call->kind == CALL_ROOT || !can_compare(replay, call) ||
            call->base != replay->thread->stack.sp)
            return false;
    return true;
}

static void after_call(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    uint64_t return_address = thread->last.pc + thread->last.size;
    if (machine_site(replay, site)->pc == return_address)
        return;
    if (loses_its_return(replay))
        discard(replay);
    else if (piles_up(replay))
        stack_finish(replay, false);
    if (machine_site(replay, thread->last.site)->jump_since <= replay->number)
        return;
    OBSERVE(replay, call_target, site);
    stack_push(replay, (struct frame){ CALL_PLAIN, function_starting(replay, site),
                                       thread->last.site, return_address, 0 });
}

/* For a `ret` that goes where no call returns to, from a function with no frame to tell by. */
static bool ret_is_jump(const struct replay *replay)
{
    const struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    if (top->kind == CALL_ROOT && (thread->stack.written & link_bit(replay)) &&
        !(thread->stack.written & LINK_LOADED))
        return true;
    for (uint64_t left = thread->now.known & thread->stack.written & ~link_bit(replay); left;
         left &= left - 1)
        if (top->return_address &&
            arch_code_address(replay->trace->arch, thread->now.general[__builtin_ctzll(left)]) ==
                top->return_address)
            return true;
    return false;
}

static void after_return(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    uint32_t id = stack_find_return(replay, machine_site(replay, site)->pc, SEARCH_DEPTH);
    if (id)
        stack_return_from(replay, id);
    else if (stack_in_handler(replay) &&
             (!can_compare(replay, top) || thread->stack.sp == top->base))
        enter_tail(replay, site); /* the code that makes the sigreturn call */
    else if (!can_compare(replay, top) ? stack_unwind_to_owner(replay, site) : false)
        return;
    else if (can_compare(replay, top) && (thread->stack.sp < top->base ||
                                          (thread->stack.sp == top->base && ret_is_jump(replay))))
        after_jump(replay, site);
    else if (can_compare(replay, top) && thread->stack.sp > top->base && top->kind != CALL_ROOT)
        stack_unwind(replay);
    else
        stack_finish(replay, true);
}

/* Only a return or an indirect jump can, with the stack pointer away from the innermost call's
 * frame. */
static bool may_switch_stacks(const struct replay *replay)
{
    const struct thread *thread = replay->thread;
    return top_of(replay)->base - thread->stack.sp > SMALL_FRAME + pushed(replay) &&
           !(trace_insn(replay->trace, thread->last.site)->traits & INSN_DIRECT);
}

void stack_arrive(struct replay *replay, uint32_t site)
{
    struct thread *thread = replay->thread;
    /* The handler has returned through code that the trace does not have. */
    if (thread->since.left && thread->last.flow == FLOW_RETURN && !thread->since.signal &&
        stack_in_handler(replay))
        stack_leave_handler(replay);
    if (thread->since.signal) {
        stack_enter_handler(replay, site);
    } else if (!thread->last.pc_known || (thread->news.after_gap && !thread->stack.top)) {
        if (site)
            stack_abandon(replay);
    } else if (thread->since.left) {
        stack_come_back(replay, site);
    } else if (thread->last.flow == FLOW_CALL) {
        after_call(replay, site);
    } else if (thread->last.flow == FLOW_RETURN || thread->last.flow == FLOW_JUMP) {
        if (!may_switch_stacks(replay) || !stack_switch(replay, site))
            (thread->last.flow == FLOW_RETURN ? after_return : after_jump)(replay, site);
    } else if (thread->last.flow == FLOW_UNKNOWN &&
               stack_find_return(replay, machine_site(replay, site)->pc, 1)) {
        stack_return_from(replay, thread->stack.top);
    } else {
        flow_on(replay, site);
    }
    if (top_of(replay)->kind == CALL_OUTSIDE)
        stack_come_in(replay, site);
    if (!thread->stack.top)
        enter_root(replay, site);
}
