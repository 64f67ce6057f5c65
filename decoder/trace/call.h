/* One call, which is also one frame of a call stack. It holds no pointer. */
#pragma once

#include <stdbool.h>

#include "decoder/arch/arch.h"

enum call_kind {
    CALL_ROOT, /* what a thread was running when it was first seen, or seen again after damage */
    CALL_PLAIN,
    CALL_TAIL,
    CALL_BACK,    /* from outside the traced code into it */
    CALL_SIGNAL,  /* of a handler; its `site` is the instruction that the signal came after */
    CALL_OUTSIDE, /* from the traced code out of it */
    CALL_SYSTEM,  /* never on a stack */
};

enum call_flag {
    CALL_OPEN = 1 << 0, /* not seen to end */
    CALL_HAS_RESULT = 1 << 1,
    CALL_HAS_TARGET = 1 << 2,
    CALL_HAS_BASE = 1 << 3,
    CALL_SHARES_RETURN = 1 << 4, /* when it returns, so does its parent */
    CALL_CARRY = 1 << 5,         /* the carry flag was set with the result */
    CALL_AFTER_LOSS = 1 << 6,    /* a root whose callers were lost */
    CALL_STORED = 1 << 7,        /* it lies in the index, and so do its records */
    CALL_LATE = 1 << 8,          /* its line needs what comes after the next instruction */
    CALL_AFTER_PLAIN = 1 << 9,   /* a signal that came after an instruction that did not branch */
    CALL_INDIRECT = 1 << 10,     /* a system call whose number was the first argument of call 0 */
    CALL_COROUTINE = 1 << 11,    /* a root on a stack that its thread has switched to */
};

/* Ids of calls that live in one replay have LOCAL_CALL set; the others are the index's. */
#define NO_CALL 0U
#define LOCAL_CALL 0x80000000U

enum { MAX_DEPTH = 1 << 21, USUAL_ARGUMENTS = 4 /* shown where their number cannot be told */ };

struct call {
    /* The callee's first and last instruction; an outside or system call starts at its maker. */
    uint64_t first, last;
    uint64_t target; /* of an outside call; the number of a system call or signal */
    uint64_t arguments[MAX_ARGUMENTS], result;
    uint64_t return_address; /* 0 if not known */
    uint64_t base;           /* the caller's stack pointer: the frame lies below */
    uint64_t caller_used, caller_written;
    uint64_t thread_count; /* how many instructions the thread had run before it */
    uint32_t parent, depth, thread;
    uint32_t function;  /* of a call of traced code */
    uint32_t site;      /* the site from which the parent made it */
    uint32_t api, objc; /* 1 more than where the record lies, or 0: see replay_api() */
    uint32_t serial;    /* which of the calls begun in its chunk it is */
    uint16_t flags;
    uint8_t kind;
    uint8_t known_arguments; /* a bit for each */
    uint8_t next_signal; /* of a handler: one delivered with it, whose handler runs afterwards */
};

static inline bool call_is_traced(const struct call *call)
{
    return call->kind < CALL_OUTSIDE;
}
