/* What the files of the call tracker share. All of it is about the current thread of a replay. */
#pragma once

#include "decoder/trace/replay/stack.h"

enum {
    SEARCH_DEPTH = 64,    /* frames that one return may skip without the stack pointer's help */
    STACK_SPAN = 1 << 30, /* a stack pointer that moves further has moved to another stack */
};

struct frame {
    enum call_kind kind;
    uint32_t function, site;
    uint64_t return_address;
    unsigned flags;
};

static inline const struct call *top_of(const struct replay *replay)
{
    return machine_call(replay, replay->thread->stack.top);
}

/* What a call instruction pushes. */
static inline uint64_t pushed(const struct replay *replay)
{
    return replay->trace->abi->call_push;
}

static inline uint64_t link_bit(const struct replay *replay)
{
    return pushed(replay) ? 0 : BIT(replay->trace->arch->link);
}

/* The link register, or 0 if there is none or it is not known. */
static inline uint64_t link_value(const struct replay *replay)
{
    const struct registers *now = &replay->thread->now;
    return now->known & link_bit(replay)
               ? arch_code_address(replay->trace->arch, now->general[replay->trace->arch->link])
               : 0;
}

static inline bool can_compare(const struct replay *replay, const struct call *call)
{
    return replay->thread->stack.sp_known && (call->flags & CALL_HAS_BASE);
}

static inline bool starts_function(const struct replay *replay, uint32_t site)
{
    return machine_site(replay, site)->start_since <= replay->number;
}

/* Whether the call's frame lies wholly below `sp`. A root may have begun in mid-function. */
static inline bool is_below(const struct call *call, uint64_t sp)
{
    return call->kind != CALL_ROOT && (call->flags & CALL_HAS_BASE) && sp - call->base < STACK_SPAN;
}

static inline bool sp_as_on_entry(const struct replay *replay)
{
    const struct call *top = top_of(replay);
    uint64_t base = replay->thread->stack.sp + pushed(replay);
    return can_compare(replay, top) &&
           (base == top->base || (top->kind == CALL_ROOT && base > top->base));
}

static inline uint32_t function_starting(struct replay *replay, uint32_t site)
{
    OBSERVE(replay, function_start, site);
    return machine_site(replay, site)->function;
}

/* Begins a call, which becomes the innermost. */
void stack_push(struct replay *replay, struct frame frame);

/* After a longjmp or an exception. */
void stack_unwind(struct replay *replay);

/* The same without a stack pointer: code that has run before is known to be some function's. */
bool stack_unwind_to_owner(struct replay *replay, uint32_t id);

/* The innermost call that returns to `pc`, or NO_CALL. */
uint32_t stack_find_return(const struct replay *replay, uint64_t pc, unsigned depth);

/* Ends that call as having returned, and those above it. */
void stack_return_from(struct replay *replay, uint32_t id);

/*
 * If going to `site` moves the thread to another stack, as coroutines do, suspends the calls under
 * way and gives true. The thread is then back in calls that were suspended before, or has none.
 */
bool stack_switch(struct replay *replay, uint32_t site);

/* Whether the innermost call is a signal handler, or a function that one has tail-called. */
bool stack_in_handler(const struct replay *replay);

/* Begins the call of the handler of the thread's `signal`. */
void stack_enter_handler(struct replay *replay, uint32_t site);

/* Ends the innermost call alone. */
void stack_pop(struct replay *replay, bool returned);

/* The thread had left the traced code, and its next instruction is at `site`. */
void stack_come_back(struct replay *replay, uint32_t site);

/* From outside code to an address that no call returns to. */
void stack_come_in(struct replay *replay, uint32_t site);

/* A signal that was noted first stays the cause, since it replaces every register. */
static inline void stack_note_restore(struct thread *thread, enum restore_cause cause)
{
    if (!thread->news.restored)
        thread->news.restore_cause = (uint8_t)cause;
    thread->news.restored = true;
}
