/* The CPU of a replay: what each instruction does to the current thread's registers. */
#pragma once

#include "decoder/trace/replay/state.h"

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
    before->general[replay->rules.nzcv_slot] = now->general[replay->rules.nzcv_slot];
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
    const uint8_t *record = replay->cursor.record = replay->cursor.at;
    struct thread *thread = replay->thread;
    struct registers *now = &thread->now;
    struct step *step = &replay->step;

    if (!indexing)
        machine_commit(replay, now);
    if (replay->refresh)
        machine_refresh(replay);
    replay->refresh = replay->has_news;
    const struct hot_site *site = &replay->hot_sites[replay->site];
    if (site->sp_kind && replay->rules.works_out_sp)
        machine_move_sp(replay);
    thread->stack.used |= site->reads & ~thread->stack.written;
    thread->stack.written |= site->writes;

    unsigned diff_count = record[INST_DIFF_COUNT], access_count = record[INST_ACCESS_COUNT];
    const uint8_t *diffs = record + replay->cursor.inst_size;
    uint64_t listed = machine_apply_diffs(replay, now, diffs, diff_count);
    bool odd = (listed & replay->rules.special) | replay->irregular |
               record[replay->cursor.vector_count_offset] |
               (replay->rules.may_miss_vectors & !site->has_few_operands);
    now->known |= listed;
    if (replay->rules.has_nzcv) {
        uint64_t flags = (uint64_t)(record[INST_FLAGS] & 15) << 28;
        listed |= (uint64_t)(flags != now->general[replay->rules.nzcv_slot])
                  << replay->rules.nzcv_slot;
        now->general[replay->rules.nzcv_slot] = flags;
        now->known |= BIT(replay->rules.nzcv_slot);
    }
    step->listed = listed;
    step->vectors_listed = 0;
    replay->cursor.at = diffs + diff_count * DIFF_SIZE;
    if (unlikely(odd))
        machine_fix_up(replay);
    step->accesses = (const struct access_list *)replay->cursor.at;
    replay->cursor.at += access_count * replay->cursor.access_size;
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
    const uint8_t *record = replay->cursor.at;
    uint64_t pc = replay->cursor.has_delta ? site->pc + inst_delta(record) : record_address(record);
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
    uint32_t next =
        replay->cursor.at < replay->cursor.end ? machine_plain_successor(replay) : NO_SITE;
    if (next)
        replay->site = next;
    else
        dispatch_records(replay);
    return &replay->step;
}

_Static_assert(FLOW_NEXT == 0 && FLOW_BRANCH == 1 && BRANCH_TAKEN == 1 && RECORD_INST == 0,
               "machine_plain_successor() computes with these");
