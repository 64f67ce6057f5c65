/*
 * The inside of a replay, shared by the files that make it up. Others may use machine_step() and
 * fast_path.h.
 *
 * The same code runs twice over. Under an indexer it goes through the whole trace and learns: it
 * adds code, finds functions and completes calls. Without one it only reads what was learnt. For
 * the two to agree, a learnt fact says from which instruction on it holds, and the course of a
 * replay never depends on a field of a call that is filled in after the call begins.
 */
#pragma once

#include "decoder/base/map.h"
#include "decoder/trace/replay.h"

#define BIT(slot) ((uint64_t)1 << (slot))

struct thread {
    /* All up to `now` is saved in checkpoints. The last instruction's is set by dispatch_records().
     */
    uint64_t last_pc, last_number, count;
    uint64_t anchor_pc;
    uint64_t sp;            /* for the call stack, which needs it even where no registers are */
    uint64_t used, written; /* by the innermost call: read before written, and written */
    uint64_t fresh;         /* registers given a value since the last instruction */
    uint32_t index, last_site, function;
    uint32_t top, outgoing, announced; /* calls; the last is a system call ahead of its INST */
    uint8_t signal, next_signal;       /* whose handlers are about to start, or 0 */
    uint8_t flow, size;
    bool has_run, pc_known, sp_known;
    bool anchored, has_early_anchor; /* since the last instruction */
    bool left;                       /* the traced code, since the last instruction */
    bool interrupted;                /* a chunk or a turn has ended since the last instruction */
    bool undecided;                  /* and whether that branched could not be told then */
    bool entered, after_loss;
    bool after_gap, restored, has_prior; /* since the last instruction */

    struct registers now;
    struct registers early_anchor; /* after the next instruction */
    struct registers prior; /* as the last instruction left them, if `now` has changed since */

    /* The indexer's alone. */
    uint64_t counted, losses_seen, chunk_seen, vectors_set;
};

struct replay {
    const struct trace *trace;
    struct indexer *indexer; /* or NULL */
    const uint8_t *at, *end;
    uint64_t number; /* of the next instruction */
    struct thread *thread;

    /* `at` is an INST, of this site, and the call stack is set for it. */
    bool ready;
    uint32_t site;

    bool stepped;   /* `step` is an instruction whose thread has not been told of it yet */
    bool refresh;   /* the step's thread, call or function may have changed */
    bool has_news;  /* the step says something of one instruction alone, such as `entered` */
    bool stale;     /* `before` differs from the thread's registers in more than `changed` */
    bool irregular; /* the next instruction needs machine_fix_up() */
    uint8_t halt;   /* not 0 if the next instruction needs dispatch_records() */
    uint8_t changed[2];
    uint64_t changed_vectors; /* in which `before` differs too; they need a `refresh` */
    /* Copies of what each instruction needs of the trace. */
    const struct hot_site *hot_sites; /* an indexer moves them only in dispatch_records() */
    unsigned inst_size, access_size, vector_count_offset, sp_slot;
    uint64_t all_registers;
    uint64_t nzcv_bit;   /* of the flags, where they are shown as letters */
    uint64_t high_diffs; /* the slots past HOT_SLOT_COUNT whose diffs the fast path may apply */
    unsigned nzcv_slot;  /* where the fast path puts the flags of an INST's head */
    const uint8_t *fast_path_end; /* the last place where the head of an INST fits */
    bool has_nzcv, has_delta, works_out_sp, always_irregular, has_fast_path;

    uint64_t special; /* registers whose diffs need machine_fix_up() */
    uint64_t counted; /* the instructions before this one are in their thread's count */
    const uint8_t *record;

    struct step step;
    struct registers before, prior;

    ARRAY(struct call) calls;
    ARRAY(uint8_t) call_records;
    uint32_t next_stored, end_stored;

    ARRAY(struct thread *) threads; /* those that have run in this chunk */
    struct map thread_slots;        /* by id */
    const uint8_t *checkpoint;      /* of the next thread to appear */

    bool failed;
    struct error error;
    struct unpacker unpacker;
    struct replay *next_idle;
};

/* Sets what depends on the trace's flags and quirks, and starts a chunk at instruction `number`. */
void machine_reset(struct replay *replay, uint64_t number);
void machine_refresh(struct replay *replay);
void machine_move_sp(struct replay *replay);
void machine_fix_up(struct replay *replay);

/* The thread's registers, to change between instructions without disturbing the step. */
struct registers *machine_registers(struct replay *replay);

/* Sets the registers that an anchor has. */
void machine_load_anchor(const struct trace *trace, const uint8_t *record, struct registers *into);

/* Adds a zeroed call. A replay's id may be the index's, and then what is filled in is ignored. */
struct call *machine_begin_call(struct replay *replay, uint32_t *id);

/* The call, to be completed, or NULL if the index has it complete already. */
struct call *machine_edit_call(struct replay *replay, uint32_t id);

/* Takes an annotation about the current thread. */
void annotation_take(struct replay *replay, const uint8_t *annotation);

/* Notes that what follows the thread's last instruction cannot be seen from here. */
void dispatch_interrupt(struct replay *replay);

/* Reads the records up to the next INST, and sets `ready` if there is one. */
void dispatch_records(struct replay *replay);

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
    return id & LOCAL_CALL ? &replay->calls.items[id & ~LOCAL_CALL]
                           : &replay->trace->calls.items[id];
}

/* How much of `vectors` in a struct registers the trace uses. */
static inline size_t vector_bytes(const struct trace *trace)
{
    return (VECTOR_COUNT + (trace_is_annotated(trace) ? UPPER_COUNT : 0)) * sizeof(uint64_t[2]);
}

/* Other recorders put N, Z, C and V in bits 31 to 28, or in bits 3 to 0. */
static inline uint64_t nzcv_normal(const struct trace *trace, uint64_t value)
{
    if (trace_is_annotated(trace))
        return value;
    return value >> 28 & 15 ? value & 0xf0000000 : (value & 15) << 28;
}

enum { SPARE_SLOT = 63 };

/* Brings `before` up to date with the last instruction's results. */
ALWAYS_INLINE void machine_commit(struct replay *replay, const struct registers *now)
{
    struct registers *before = &replay->before;
    before->general[replay->changed[0]] = now->general[replay->changed[0]];
    before->general[replay->changed[1]] = now->general[replay->changed[1]];
    before->general[replay->nzcv_slot] = now->general[replay->nzcv_slot];
    before->known = now->known;
}

/* Nearly every instruction has up to two diffs, in no pattern: those are applied with no branch. */
ALWAYS_INLINE uint64_t machine_apply_diffs(struct replay *replay, struct registers *now,
                                           const uint8_t *diff, unsigned count)
{
    unsigned first = (diff[0] | (count - 1) >> 8) & SPARE_SLOT;
    unsigned second = (diff[DIFF_SIZE] | (count - 2) >> 8) & SPARE_SLOT;
    now->general[first] = load_le64(diff + 8);
    now->general[second] = load_le64(diff + DIFF_SIZE + 8);
    replay->changed[0] = (uint8_t)first;
    replay->changed[1] = (uint8_t)second;
    uint64_t listed = BIT(first) | BIT(second);
    for (unsigned i = 2; unlikely(i < count); i++) {
        unsigned slot = diff[i * DIFF_SIZE] & SPARE_SLOT;
        now->general[slot] = load_le64(diff + i * DIFF_SIZE + 8);
        listed |= BIT(slot);
        replay->stale = replay->refresh = true;
    }
    return listed & ~BIT(SPARE_SLOT);
}

/* Runs the instruction that is `ready`, and moves past its record. */
ALWAYS_INLINE void machine_execute(struct replay *replay, bool indexing)
{
    const uint8_t *record = replay->record = replay->at;
    struct thread *thread = replay->thread;
    struct registers *now = &thread->now;
    struct step *step = &replay->step;

    if (!indexing)
        machine_commit(replay, now);
    if (replay->refresh)
        machine_refresh(replay);
    replay->refresh = replay->has_news;
    const struct hot_site *site = &replay->hot_sites[replay->site];
    if (site->sp_kind && replay->works_out_sp)
        machine_move_sp(replay);
    thread->used |= site->reads & ~thread->written;
    thread->written |= site->writes;

    unsigned diff_count = record[INST_DIFF_COUNT], access_count = record[INST_ACCESS_COUNT];
    const uint8_t *diffs = record + replay->inst_size;
    uint64_t listed = machine_apply_diffs(replay, now, diffs, diff_count);
    bool odd = (listed & replay->special) | replay->irregular | record[replay->vector_count_offset];
    now->known |= listed;
    if (replay->has_nzcv) {
        uint64_t flags = (uint64_t)(record[INST_FLAGS] & 15) << 28;
        listed |= (uint64_t)(flags != now->general[replay->nzcv_slot]) << replay->nzcv_slot;
        now->general[replay->nzcv_slot] = flags;
        now->known |= BIT(replay->nzcv_slot);
    }
    step->listed = listed;
    step->vectors_listed = 0;
    replay->at = diffs + diff_count * DIFF_SIZE;
    if (unlikely(odd))
        machine_fix_up(replay);
    step->accesses = (const struct access_list *)replay->at;
    replay->at += access_count * replay->access_size;
    step->access_count = access_count;
    step->site = replay->site;
    step->number = replay->number++;
}

/*
 * The site of the INST at `at`, if it plainly follows the instruction just run: no record between
 * them, no call or jump, and no function's start. Otherwise NO_SITE, and dispatch_records() must
 * look.
 */
ALWAYS_INLINE uint32_t machine_plain_successor(struct replay *replay)
{
    const struct hot_site *site = &replay->hot_sites[replay->site];
    const uint8_t *record = replay->at;
    uint64_t pc = replay->has_delta ? site->pc + inst_delta(record) : record_address(record);
    bool jumped = pc != site->pc + site->size;
    uint32_t id = site->next[jumped];
    replay->step.outcome = site->flow & jumped;
    bool odd = (replay->hot_sites[id].pc ^ pc) |
               (replay->hot_sites[id].slow_flags & (SLOW_START | SLOW_CHANGED)) | replay->halt |
               record[0] | site->flow >> 1;
    return unlikely(odd) ? NO_SITE : id;
}

/* replay_next(), for those who cannot afford a call for each instruction. */
ALWAYS_INLINE const struct step *machine_step(struct replay *replay)
{
    if (!replay->ready)
        return NULL;
    machine_execute(replay, false);
    uint32_t next = replay->at < replay->end ? machine_plain_successor(replay) : NO_SITE;
    if (next)
        replay->site = next;
    else
        dispatch_records(replay);
    return &replay->step;
}

_Static_assert(FLOW_NEXT == 0 && FLOW_BRANCH == 1 && BRANCH_TAKEN == 1 && RECORD_INST == 0,
               "machine_plain_successor() computes with these");
