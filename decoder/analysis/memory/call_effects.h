/*
 * Applies the table of call effects (abi/effects/effects.h) to the calls of a trace. These are pure
 * functions, and any thread may call them. events.h adds what the trace's annotations say.
 */
#pragma once

#include "decoder/abi/effects/effects.h"
#include "decoder/trace/replay.h"

/* Whether the trace's transfers are all that its system calls read and wrote. */
bool trace_knows_kernel_writes(const struct trace *trace);

/* An outside or system call, ready for effects_find(). Its strings last as replay_api()'s do. */
struct named_call {
    struct observed_call observed;
    const char *name; /* NULL if it is not known, or is in doubt */
    char spelling[64];
};

/* `registers` are those after the instruction that made the call, or NULL. */
void call_observe(const struct trace *trace, const struct replay *replay, const struct call *call,
                  const struct registers *registers, struct named_call *named);

/* call_observe() and effects_find() in one. The effects come after the step's own accesses. */
bool effects_of(const struct trace *trace, const struct replay *replay, const struct call *call,
                const struct peek *peek, struct effects *effects);

/*
 * The stack pointer of the frame that the call returns to, or 0 if it is not known. It is not the
 * call's own `base` if a stub pushed something first, as one does to have its symbol resolved.
 */
uint64_t call_caller_stack(const struct replay *replay, const struct call *call);

/* Whether the recorder named an outside call and then traced its instructions all the same. */
bool call_is_followed(const struct trace *trace, const struct call *call);
