/* Each thread's call stack: which calls begin and end between two instructions. */
#pragma once

#include "decoder/trace/replay/machine.h"

/* A stack pointer this near below a call's base is surely still on that call's stack. */
enum { SMALL_FRAME = 4096 };

/* Pointer authentication signs the top bits of an address, and how many depends on the system. */
static inline bool same_code_address(uint64_t a, uint64_t b)
{
    return !((a ^ b) << 28);
}

/* Sets the current thread's stack for its next instruction, which is at `site`. */
void stack_arrive(struct replay *replay, uint32_t site);

/* Begins an outside call, made by the last instruction. */
uint32_t stack_call_outside(struct replay *replay);

/* If going to `target` is a return, or `surely` is one anyway, ends the calls that it ends. */
bool stack_return_outside(struct replay *replay, uint64_t target, bool surely);

/* Ends the innermost call, and those that end when it does. */
void stack_finish(struct replay *replay, bool returned);

/* Ends the innermost signal handler, so that the thread goes on from where it was interrupted. */
void stack_leave_handler(struct replay *replay);

/* Ends every call of the current thread, with no result. */
void stack_abandon(struct replay *replay);

/* Gives a call the thread's argument registers as they are now. */
void stack_take_arguments(const struct thread *thread, const uint8_t *slots, unsigned count,
                          struct call *call);
