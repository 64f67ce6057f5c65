/*
 * The state of a replay, which is private to decoder/trace. Four parts work on it:
 *
 *   dispatch.c   moves the cursor over the records between two instructions
 *   machine.h    runs one instruction, and fast_path.h runs many
 *   stack.c      tracks calls and returns
 *   outside.c    tracks system calls and calls that leave the traced code
 */
#pragma once

#include "decoder/base/map.h"
#include "decoder/trace/replay.h"
#include "decoder/trace/replay/observer.h"

#define BIT(slot) ((uint64_t)1 << (slot))

/* A thread's last instruction. It is brought up to date by dispatch_records(). */
struct last_instruction {
    uint64_t pc, number;
    uint32_t site;
    uint8_t flow, size;
    bool exists, pc_known;
};

/* What the records have said since a thread's last instruction. */
struct interval {
    uint64_t anchor_pc;
    uint64_t fresh;              /* the registers that have been given a value */
    uint32_t outgoing;           /* the call that the last instruction made */
    uint32_t announced;          /* a system call whose record came ahead of its INST */
    uint8_t signal, next_signal; /* whose handlers are about to start, or 0 */
    bool anchored;
    bool left;        /* the thread has left the traced code */
    bool interrupted; /* what follows the instruction cannot be seen from its step */
    bool undecided;   /* and whether it branched could not be told */
};

/* What the next step is to say of itself. */
struct step_news {
    bool entered, after_gap, restored;
    uint8_t restore_cause;
};

struct call_stack {
    uint64_t sp;            /* which is followed even where the registers are not known */
    uint64_t used, written; /* by the innermost call: read before written, and written */
    uint32_t top, function;
    bool sp_known, after_loss, is_coroutine;
};

struct thread {
    /* Checkpoints hold all up to `now`, and the registers that are in use. */
    uint64_t count; /* of its instructions */
    uint32_t index;
    bool has_early_anchor, has_prior;
    struct last_instruction last;
    struct interval since;
    struct call_stack stack;
    struct step_news news;

    struct registers now;
    struct registers early_anchor; /* as they will be after the next instruction */
    struct registers prior;        /* as the last instruction left them, if `now` has changed */
};

/* The place in the records, and what is needed to step over an INST. */
struct cursor {
    const uint8_t *at, *end;
    const uint8_t *record;    /* the last INST */
    const uint8_t *last_head; /* the last place where the head of an INST fits */
    unsigned inst_size, access_size, vector_count_offset;
    bool has_delta;
};

/* How this trace's records act on the registers. Each instruction needs these at hand. */
struct register_rules {
    uint64_t all;        /* the general registers but the pc */
    uint64_t special;    /* those whose diffs need machine_fix_up() */
    uint64_t high_diffs; /* the slots past HOT_SLOT_COUNT whose diffs the fast path may apply */
    uint64_t nzcv_bit;   /* of the flags, where they are shown as letters */
    unsigned sp_slot;
    unsigned nzcv_slot; /* where the flags in the head of an INST go */
    bool has_nzcv, works_out_sp, may_miss_vectors, always_irregular, has_fast_path;
};

/* The calls that began in this chunk. The index has those that outlast it. */
struct chunk_calls {
    ARRAY(struct call) list;
    ARRAY(uint8_t) records;
    uint32_t next_stored, end_stored;
};

struct replay {
    const struct trace *trace;
    const struct observer *observer; /* or NULL */
    struct indexer *indexer;         /* the observer's state */
    struct cursor cursor;
    struct register_rules rules;
    struct thread *thread;
    uint64_t number;  /* of the next instruction */
    uint64_t counted; /* the instructions before this one are in their thread's count */

    /* The cursor is at an INST of this site, and the call stack is set for it. */
    bool ready;
    uint32_t site;
    const struct hot_site *hot_sites; /* the indexer moves them only in dispatch_records() */

    /* What the next instruction must do beyond the usual. */
    bool stepped;   /* `step` is an instruction whose thread has not been told of it yet */
    bool refresh;   /* the step's thread, call or function may have changed */
    bool has_news;  /* the step says something that holds for one instruction alone */
    bool irregular; /* it needs machine_fix_up() */
    uint8_t halt;   /* not 0 if it needs dispatch_records() */

    /* Where `before` lags behind the thread's registers. The last two need a `refresh`. */
    uint8_t changed[2];
    bool stale; /* anywhere */
    uint64_t changed_vectors;

    struct step step;
    struct registers before, prior;
    struct chunk_calls calls;

    ARRAY(struct thread *) threads; /* those that have run in this chunk */
    struct map thread_slots;        /* by id */
    const uint8_t *checkpoint;      /* of the next thread to appear */

    bool failed;
    struct error error;
    struct unpacker unpacker;
    struct replay *next_idle;
};

static inline bool machine_out_of_memory(struct replay *replay)
{
    replay->failed = true;
    return fail_memory(&replay->error);
}

static inline const struct site *machine_site(const struct replay *replay, uint32_t id)
{
    return &replay->trace->code.sites.items[id];
}

static inline const struct call *machine_call(const struct replay *replay, uint32_t id)
{
    return id & LOCAL_CALL ? &replay->calls.list.items[id & ~LOCAL_CALL]
                           : &replay->trace->calls.items[id];
}
