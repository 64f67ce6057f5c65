/*
 * Return addresses pair calls with returns, and the stack pointer settles the rest: a call is over
 * once the stack pointer is back above its frame.
 */
#include "decoder/qbdt/stack.h"

#include "decoder/qbdt/learn.h"
#include "decoder/qbdt/outside.h"

enum {
    SEARCH_DEPTH = 64,    /* frames that one return may skip without the stack pointer's help */
    STACK_SPAN = 1 << 30, /* a stack pointer that moves further has moved to another stack */
    LANDING_REACH = 1 << 16,
};

static const struct call *top_of(const struct replay *replay)
{
    return machine_call(replay, replay->thread->top);
}

/* What a call instruction pushes. */
static uint64_t pushed(const struct replay *replay)
{
    return replay->trace->arch->link == NO_SLOT ? 8 : 0;
}

static uint64_t link_bit(const struct replay *replay)
{
    return pushed(replay) ? 0 : BIT(replay->trace->arch->link);
}

/* The link register, or 0 if there is none or it is not known. */
static uint64_t link_value(const struct replay *replay)
{
    const struct registers *now = &replay->thread->now;
    return now->known & link_bit(replay) ? now->general[replay->trace->arch->link] : 0;
}

static uint64_t argument_bits(const struct arch *arch)
{
    uint64_t bits = BIT(arch->result);
    for (unsigned i = 0; i < arch->argument_count; i++)
        bits |= BIT(arch->arguments[i]);
    return bits;
}

static bool can_compare(const struct replay *replay, const struct call *call)
{
    return replay->thread->sp_known && (call->flags & CALL_HAS_BASE);
}

static bool starts_function(const struct replay *replay, uint32_t spot)
{
    return machine_spot(replay, spot)->start_since <= replay->number;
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

struct frame {
    enum call_kind kind;
    uint32_t function, site;
    uint64_t return_address;
    unsigned flags;
};

static void push(struct replay *replay, struct frame frame)
{
    const struct arch *arch = replay->trace->arch;
    struct thread *thread = replay->thread;
    uint32_t id, depth = thread->top ? top_of(replay)->depth + 1 : 0;
    struct call *call = machine_begin_call(replay, &id);
    if (!call)
        return;
    call->kind = (uint8_t)frame.kind;
    call->flags |= frame.flags | (thread->sp_known ? CALL_HAS_BASE : 0);
    call->first = frame.kind == CALL_OUTSIDE ? thread->last_number : replay->number;
    call->return_address = frame.return_address;
    call->base = thread->sp + pushed(replay);
    call->caller_used = thread->used;
    call->caller_written = thread->written;
    call->thread_count = thread->count;
    call->parent = thread->top;
    call->depth = depth;
    call->function = frame.function;
    call->site = frame.site;
    stack_take_arguments(thread, arch->arguments, arch->argument_count, call);
    if (replay->survey)
        learn_call_begins(replay->survey, call);
    thread->top = id;
    thread->function = frame.function;
    thread->entered = frame.kind != CALL_OUTSIDE;
    thread->used = 0;
    thread->written = thread->entered ? 0 : argument_bits(arch);
}

static void pop(struct replay *replay, bool returned)
{
    struct thread *thread = replay->thread;
    const struct call *call = top_of(replay);
    struct call *edit = machine_edit_call(replay, thread->top);
    if (edit) {
        edit->last = thread->last_number;
        edit->flags &= ~CALL_OPEN;
    }
    if (returned)
        outside_take_result(replay, thread->top);
    if (replay->survey)
        learn_call_ends(replay->survey, call);
    /* An argument that the caller only passed on is one of the caller's too. */
    uint64_t arguments = argument_bits(replay->trace->arch);
    thread->used = call->caller_used | (thread->used & arguments & ~call->caller_written);
    thread->written = call->caller_written | (thread->written & arguments);
    thread->top = call->parent;
    thread->function = top_of(replay)->function;
}

/* Ends the innermost call, and those that end when it does. */
static void finish(struct replay *replay, bool returned)
{
    for (bool shared = true; shared && replay->thread->top;) {
        shared = top_of(replay)->flags & CALL_SHARES_RETURN;
        pop(replay, returned);
    }
}

/* Ends the innermost call, whose call instruction has turned out to be a mere jump. */
static void discard(struct replay *replay)
{
    if (replay->survey && top_of(replay)->kind == CALL_PLAIN)
        learn_mere_jump(replay->survey, top_of(replay)->site);
    pop(replay, false);
}

void stack_abandon(struct replay *replay)
{
    while (replay->thread->top)
        pop(replay, false);
}

/* Whether the call's frame lies wholly below `sp`. A root may have begun in mid-function. */
static bool is_below(const struct call *call, uint64_t sp)
{
    return call->kind != CALL_ROOT && (call->flags & CALL_HAS_BASE) && sp - call->base < STACK_SPAN;
}

/* After a longjmp or an exception. */
static void unwind(struct replay *replay)
{
    while (is_below(top_of(replay), replay->thread->sp))
        pop(replay, false);
}

/* The same without a stack pointer: code that has run before is known to be some function's. */
static bool unwind_to_owner(struct replay *replay, uint32_t id)
{
    const struct spot *spot = machine_spot(replay, id);
    if (spot->first_run >= replay->number || starts_function(replay, id))
        return false;
    uint32_t frame = replay->thread->top;
    for (unsigned left = SEARCH_DEPTH; frame && left; left--) {
        const struct call *call = machine_call(replay, frame);
        if (call_is_traced(call) && call->function == spot->owner) {
            while (replay->thread->top != frame)
                pop(replay, false);
            return true;
        }
        frame = call->parent;
    }
    return false;
}

/* The innermost call that returns to `pc`, or NO_CALL. */
static uint32_t find_return(const struct replay *replay, uint64_t pc, unsigned depth)
{
    uint32_t id = replay->thread->top;
    for (unsigned i = 0; id && i < depth; i++) {
        const struct call *call = machine_call(replay, id);
        if (call->return_address && same_code_address(call->return_address, pc) &&
            (!i || !can_compare(replay, call) || replay->thread->sp >= call->base))
            return id;
        id = call->parent;
    }
    return NO_CALL;
}

static void return_from(struct replay *replay, uint32_t id)
{
    struct thread *thread = replay->thread;
    while (thread->top != id) {
        if (thread->left || (thread->used & link_bit(replay)))
            pop(replay, false);
        else
            discard(replay);
    }
    const struct call *call = top_of(replay);
    bool overshot = can_compare(replay, call) && thread->sp > call->base + 8 * pushed(replay);
    if (!thread->sp_known && (call->flags & CALL_HAS_BASE)) {
        thread->sp = call->base;
        thread->sp_known = true;
    }
    finish(replay, !overshot);
    if (overshot)
        unwind(replay);
}

static uint32_t function_starting(struct replay *replay, uint32_t spot)
{
    if (replay->survey)
        learn_start(replay->survey, spot);
    return machine_spot(replay, spot)->function;
}

static void enter_root(struct replay *replay, uint32_t spot)
{
    struct thread *thread = replay->thread;
    bool at_start = starts_function(replay, spot);
    if (replay->survey && !at_start)
        learn_root(replay->survey, spot);
    push(replay, (struct frame){
                     .kind = CALL_ROOT,
                     .function = at_start ? function_starting(replay, spot)
                                          : machine_spot(replay, spot)->owner,
                     .return_address = link_value(replay),
                     .flags = thread->after_loss ? CALL_AFTER_LOSS : 0,
                 });
}

/* A further tail call takes the place of the one before, so that a threaded interpreter stays flat.
 */
static void enter_tail(struct replay *replay, uint32_t spot)
{
    const struct call *top = top_of(replay);
    struct frame frame = { CALL_TAIL, function_starting(replay, spot), replay->thread->last_spot,
                           top->return_address, CALL_SHARES_RETURN };
    if (top->kind == CALL_TAIL) {
        frame.site = top->site;
        pop(replay, false);
    }
    push(replay, frame);
}

static bool sp_as_on_entry(const struct replay *replay)
{
    const struct call *top = top_of(replay);
    uint64_t base = replay->thread->sp + pushed(replay);
    return can_compare(replay, top) &&
           (base == top->base || (top->kind == CALL_ROOT && base > top->base));
}

/* Falling or branching into the start of another function is a tail call. */
static void flow_on(struct replay *replay, uint32_t id)
{
    const struct spot *spot = machine_spot(replay, id);
    const struct function *current = &replay->trace->functions.items[replay->thread->function];
    /* Where others jump into the middle of a function, that function itself runs straight on. */
    if (spot->only_jumped_to && replay->thread->flow == FLOW_NEXT)
        return;
    if (starts_function(replay, id) && spot->pc != current->pc &&
        (spot->has_symbol || sp_as_on_entry(replay) || !can_compare(replay, top_of(replay))))
        enter_tail(replay, id);
}

static void after_jump(struct replay *replay, uint32_t id)
{
    struct thread *thread = replay->thread;
    const struct spot *spot = machine_spot(replay, id);
    const struct call *top = top_of(replay);
    bool direct = replay->trace->code.insns.items[thread->last_spot].traits & INSN_DIRECT;
    if (!direct && find_return(replay, spot->pc, 1)) {
        return_from(replay, thread->top);
        return;
    }
    if (!thread->sp_known) {
        if (!direct && unwind_to_owner(replay, id))
            return;
    } else if (is_below(top, thread->sp) && thread->sp + pushed(replay) != top->base) {
        if (direct)
            discard(replay);
        else
            unwind(replay);
        return;
    }
    /* The cold part of a function jumps back into the middle of it. */
    if (top->kind == CALL_TAIL && !starts_function(replay, id) && spot->owner != top->function &&
        spot->owner == machine_call(replay, top->parent)->function) {
        pop(replay, false);
        return;
    }
    if (replay->survey && sp_as_on_entry(replay))
        learn_jump(replay->survey, id);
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
        return thread->sp_known && is_below(top, thread->sp + pushed(replay));
    if (can_compare(replay, top) && thread->sp != top->base)
        return false;
    return !(thread->used & link_bit(replay)) ||
           (can_compare(replay, top) && top->site == thread->last_spot);
}

/* A link can be kept in a register for a call or two, but not by call after call with no stack. */
static bool piles_up(const struct replay *replay)
{
    enum { MOST_WITHOUT_STACK = 8 };
    const struct call *call = top_of(replay);
    for (unsigned i = 0; i < MOST_WITHOUT_STACK; i++, call = machine_call(replay, call->parent))
        if (call->kind == CALL_ROOT || !can_compare(replay, call) ||
            call->base != replay->thread->sp)
            return false;
    return true;
}

static void after_call(struct replay *replay, uint32_t spot)
{
    struct thread *thread = replay->thread;
    uint64_t return_address = thread->last_pc + thread->size;
    if (machine_spot(replay, spot)->pc == return_address)
        return;
    if (loses_its_return(replay))
        discard(replay);
    else if (piles_up(replay))
        finish(replay, false);
    if (machine_spot(replay, thread->last_spot)->jump_since <= replay->number)
        return;
    if (replay->survey)
        learn_called(replay->survey, spot);
    push(replay, (struct frame){ CALL_PLAIN, function_starting(replay, spot), thread->last_spot,
                                 return_address, 0 });
}

/* For a `ret` that goes where no call returns to, from a function with no frame to tell by. */
static bool ret_is_jump(const struct replay *replay)
{
    const struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    if (top->kind == CALL_ROOT && (thread->written & link_bit(replay)) &&
        !(thread->written & LINK_LOADED))
        return true;
    for (uint64_t left = thread->now.known & thread->written & ~link_bit(replay); left;
         left &= left - 1)
        if (top->return_address &&
            thread->now.general[__builtin_ctzll(left)] == top->return_address)
            return true;
    return false;
}

static void after_return(struct replay *replay, uint32_t spot)
{
    struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    uint32_t id = find_return(replay, machine_spot(replay, spot)->pc, SEARCH_DEPTH);
    if (id)
        return_from(replay, id);
    else if (!can_compare(replay, top) ? unwind_to_owner(replay, spot) : false)
        return;
    else if (can_compare(replay, top) &&
             (thread->sp < top->base || (thread->sp == top->base && ret_is_jump(replay))))
        after_jump(replay, spot);
    else if (can_compare(replay, top) && thread->sp > top->base && top->kind != CALL_ROOT)
        unwind(replay);
    else
        finish(replay, true);
}

uint32_t stack_call_outside(struct replay *replay)
{
    struct thread *thread = replay->thread;
    struct frame frame = { CALL_OUTSIDE, NO_FUNCTION, thread->last_spot,
                           thread->last_pc + thread->size, 0 };
    if (thread->flow != FLOW_CALL) {
        uint64_t link = link_value(replay), inherited = top_of(replay)->return_address;
        bool is_tail = !link || !inherited || same_code_address(link, inherited);
        frame.return_address = link && thread->flow != FLOW_RETURN ? link : inherited;
        frame.flags = is_tail || thread->flow == FLOW_RETURN ? CALL_SHARES_RETURN : 0;
    }
    push(replay, frame);
    return replay->failed ? NO_CALL : thread->top;
}

bool stack_return_outside(struct replay *replay, uint64_t target, bool surely)
{
    uint32_t id = find_return(replay, target, surely ? SEARCH_DEPTH : 1);
    if (id)
        return_from(replay, id);
    else if (surely)
        finish(replay, true);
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

/* Whether coming back to `spot` is a longjmp or an exception, as opposed to a callback. */
static bool lands_in_caller(const struct replay *replay, uint32_t spot)
{
    const struct thread *thread = replay->thread;
    const struct call *top = top_of(replay);
    if (!is_below(top, thread->sp))
        return false;
    uint64_t distance = machine_spot(replay, spot)->pc - machine_spot(replay, top->site)->pc;
    return thread->sp > top->base ||
           (!starts_function(replay, spot) && distance + LANDING_REACH < 2 * LANDING_REACH &&
            !(replay->trace->code.insns.items[spot].traits & INSN_PROLOGUE));
}

/* From outside code to an address that no call returns to. */
static void come_in(struct replay *replay, uint32_t spot)
{
    struct thread *thread = replay->thread;
    if (top_of(replay)->kind == CALL_OUTSIDE && returns_unseen(replay))
        finish(replay, false);
    if (!thread->top || (!thread->sp_known && unwind_to_owner(replay, spot)))
        return;
    if (thread->sp_known && lands_in_caller(replay, spot)) {
        unwind(replay);
        if (!thread->top || call_is_traced(top_of(replay)))
            return;
    }
    const struct call *top = top_of(replay);
    uint64_t link = link_value(replay);
    bool shared = top->kind == CALL_OUTSIDE &&
                  (pushed(replay) ? sp_as_on_entry(replay)
                                  : link && same_code_address(link, top->return_address));
    push(replay,
         (struct frame){ CALL_BACK, function_starting(replay, spot), NO_SPOT,
                         shared ? top->return_address : link, shared ? CALL_SHARES_RETURN : 0 });
}

static void come_back(struct replay *replay, uint32_t spot)
{
    struct thread *thread = replay->thread;
    const struct call *outgoing = machine_call(replay, thread->outgoing);
    uint64_t pc = machine_spot(replay, spot)->pc;
    if (outgoing->kind == CALL_OUTSIDE && outgoing->target == pc &&
        pc != outgoing->return_address) {
        /* The recorder named the call, and then traced it all the same. */
        push(replay, (struct frame){ CALL_BACK, function_starting(replay, spot), NO_SPOT,
                                     outgoing->return_address, CALL_SHARES_RETURN });
        return;
    }
    thread->sp_known = thread->fresh == UINT64_MAX;
    uint32_t id = find_return(replay, pc, SEARCH_DEPTH);
    outside_forget_registers(replay, id && id == thread->outgoing);
    if (id)
        return_from(replay, id);
    else
        come_in(replay, spot);
}

void stack_arrive(struct replay *replay, uint32_t spot)
{
    struct thread *thread = replay->thread;
    if (!thread->pc_known) {
        if (spot)
            stack_abandon(replay);
    } else if (thread->left) {
        come_back(replay, spot);
    } else if (thread->flow == FLOW_CALL) {
        after_call(replay, spot);
    } else if (thread->flow == FLOW_RETURN) {
        after_return(replay, spot);
    } else if (thread->flow == FLOW_JUMP) {
        after_jump(replay, spot);
    } else if (thread->flow == FLOW_UNKNOWN &&
               find_return(replay, machine_spot(replay, spot)->pc, 1)) {
        return_from(replay, thread->top);
    } else {
        flow_on(replay, spot);
    }
    if (top_of(replay)->kind == CALL_OUTSIDE)
        come_in(replay, spot);
    if (!thread->top)
        enter_root(replay, spot);
}
