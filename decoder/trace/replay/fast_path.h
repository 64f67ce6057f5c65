/*
 * The fast path of a replay. Nine instructions in ten have at most two diffs, do only what their
 * code says, and lead straight to the next. The fast path runs those with its state in local
 * variables, and stops before any other, which machine_step() then takes. steps.h and the indexer
 * drive it.
 */
#pragma once

#include "decoder/trace/plain_step.h"
#include "decoder/trace/replay/stack.h"

/* Sets the step's `direction`. False if its accesses are not plain. */
ALWAYS_INLINE bool plain_accesses(struct plain_step *step)
{
    step->direction = 0;
    if (!step->access_count)
        return true;
    /* Type, flags and size, each less its least value. */
    const uint32_t least = 1 << 16 | DIRECTION_READ, most = (ACCESS_MAX_VALUE - 1) << 16 | 1;
    uint32_t first = load_le32(access_bytes(step->accesses)) - least;
    uint32_t last =
        load_le32(access_bytes(step->accesses) + (step->access_count - 1) * PLAIN_ACCESS_SIZE) -
        least;
    step->direction = (first & 1) + DIRECTION_READ;
    return !(((first | last) & ~most) | ((first ^ last) & 1) | (step->access_count - 1) >> 1);
}

/* Whether a step that did not come from the fast path is plain all the same. */
ALWAYS_INLINE bool step_is_plain(const struct replay *replay, const struct step *step,
                                 struct plain_step *plain)
{
    const struct hot_site *hot = &replay->trace->code.hot_sites.items[step->site];
    uint64_t named = hot->writes & ~LINK_LOADED;
    uint64_t named_sp = hot->sp_kind ? BIT(replay->rules.sp_slot) : 0;
    named |= named_sp | (hot->slow_flags & SLOW_NZCV ? 0 : replay->rules.nzcv_bit);
    plain->number = step->number;
    plain->site = step->site;
    plain->taken = step->outcome;
    plain->before = step->before->general;
    plain->after = step->after->general;
    plain->accesses = step->accesses;
    plain->access_count = step->access_count;
    const struct insn *insn = trace_insn(replay->trace, step->site);
    uint64_t unknown = replay->rules.all & ~(step->before->known & step->after->known);
    return !((unknown && (unknown & (insn->general_reads | insn->general_writes | named_sp))) |
             step->is_skipped | !hot->has_few_operands | (step->listed & ~named) |
             step->vectors_listed | step->outgoing | (step->outcome == BRANCH_UNKNOWN) |
             (step->access_count && replay->cursor.access_size != PLAIN_ACCESS_SIZE)) &&
           plain_accesses(plain);
}

struct fast_path {
    struct plain_step step;
    struct replay *replay;
    uint64_t *now;
    const struct hot_site *hot;
    const uint8_t *at, *next_record;
    uint64_t limit, distance;       /* from this instruction to the next, in bytes */
    uint64_t usage;                 /* the thread's `used`, and above it `written` */
    size_t first_slot, second_slot; /* of the diffs */
    uint32_t unknown;               /* of the first 32 slots */
    uint8_t stop_flags;
    bool is_viewed, needs_dispatch;
};

/* Fills in what the step says of the next instruction before it runs. NULL at the chunk's end. */
ALWAYS_INLINE const struct step *fast_path_prepare(struct replay *replay)
{
    if (!replay->ready)
        return NULL;
    if (!replay->observer)
        machine_commit(replay, &replay->thread->now);
    if (replay->refresh)
        machine_refresh(replay);
    return &replay->step;
}

/* Runs no instruction from `limit` on. Unless `is_viewed`, a step has only its number and site. */
ALWAYS_INLINE void fast_path_begin(struct fast_path *fast, struct replay *replay, uint64_t limit,
                                   bool is_viewed)
{
    struct thread *thread = replay->thread;
    uint64_t unknown = replay->rules.all & ~thread->now.known;
    uint8_t stop_flags = SLOW_ALWAYS | (unknown & replay->rules.nzcv_bit ? SLOW_NAMES_FLAGS : 0);
    bool open = replay->rules.has_fast_path && !thread->has_early_anchor && !replay->halt &&
                !(replay->hot_sites[replay->site].slow_flags & stop_flags) &&
                !(unknown && !trace_is_annotated(replay->trace)) &&
                !(replay->rules.has_nzcv && (unknown & replay->rules.nzcv_bit));
    /* One field at a time: assigning the whole would keep the compiler from using registers. */
    fast->step.number = replay->number;
    fast->step.site = replay->site;
    fast->step.before = replay->before.general;
    fast->step.after = fast->now = thread->now.general;
    fast->replay = replay;
    fast->hot = &replay->hot_sites[replay->site];
    fast->at = replay->cursor.at;
    fast->limit = open ? limit : 0;
    fast->usage = (uint32_t)thread->stack.used | thread->stack.written << 32;
    fast->unknown = (uint32_t)unknown;
    fast->stop_flags = stop_flags | SLOW_START | SLOW_CHANGED;
    fast->is_viewed = is_viewed;
    fast->needs_dispatch = false;
}

/* Whether a jump to `target` can neither begin nor end a call, unless a function starts there. */
ALWAYS_INLINE bool fast_path_may_jump(const struct fast_path *fast, uint64_t target)
{
    const struct replay *replay = fast->replay;
    const struct call *top = machine_call(replay, replay->thread->stack.top);
    uint64_t frame = top->base - replay->trace->abi->call_push - fast->now[replay->rules.sp_slot];
    /* A jump from a function with no frame may be a tail call, which is for the indexer to judge.
     */
    return frame <= SMALL_FRAME && (frame || !replay->observer) && top->kind != CALL_TAIL &&
           (top->flags & CALL_HAS_BASE) && replay->thread->stack.sp_known &&
           !(fast->unknown >> replay->rules.sp_slot & 1) &&
           !same_code_address(target, top->return_address);
}

/* The site at `pc` if it has run before, or else NO_SITE. */
uint32_t fast_path_find_site(const struct replay *replay, uint64_t pc, uint64_t number);

/* Whether the instruction is known to write the slot that a diff names. */
ALWAYS_INLINE bool fast_path_names(const struct replay *replay, const struct hot_site *hot,
                                   size_t slot)
{
    if (likely(slot < HOT_SLOT_COUNT))
        return hot->writes >> slot & 1;
    return slot < MAX_REGISTERS && (replay->rules.high_diffs >> slot & 1) &&
           (slot == replay->rules.sp_slot ? hot->sp_kind : !(hot->slow_flags & SLOW_NZCV));
}

/* Runs the next instruction, unless it is not for the fast path. */
ALWAYS_INLINE bool fast_path_run(struct fast_path *fast)
{
    const struct replay *replay = fast->replay;
    const struct hot_site *hot = fast->hot;
    const uint8_t *record = fast->at, *diffs = record + replay->cursor.inst_size;
    size_t count = record[INST_DIFF_COUNT];
    fast->step.access_count = record[INST_ACCESS_COUNT];
    fast->step.accesses = (const struct access_list *)(diffs + count * DIFF_SIZE);
    fast->next_record =
        access_bytes(fast->step.accesses) + (size_t)fast->step.access_count * PLAIN_ACCESS_SIZE;
    if (unlikely(fast->step.number >= fast->limit) ||
        unlikely(fast->next_record > replay->cursor.last_head) ||
        unlikely(fast->next_record[0] != RECORD_INST) ||
        unlikely(record[replay->cursor.vector_count_offset]))
        return false;
    if (unlikely(fast->unknown) && (fast->unknown & (hot->reads | (hot->writes & ~LINK_LOADED))))
        return false;
    uint64_t flags = (uint32_t)record[INST_FLAGS] << 28;
    if (fast->is_viewed && (unlikely((flags ^ fast->now[replay->rules.nzcv_slot]) >> 28 &
                                     hot->slow_flags & SLOW_NZCV) ||
                            unlikely(!plain_accesses(&fast->step))))
        return false;

    fast->distance = replay->cursor.has_delta ? inst_delta(fast->next_record)
                                              : record_address(fast->next_record) - hot->pc;
    if (unlikely(hot->flow == FLOW_JUMP) && !fast_path_may_jump(fast, hot->pc + fast->distance))
        return false;

    fast->first_slot = fast->second_slot = SPARE_SLOT;
    if (count && unlikely(!fast_path_names(replay, hot, fast->first_slot = diffs[0])))
        return false;
    if (unlikely(count > 1) &&
        (count > 2 || !fast_path_names(replay, hot, fast->second_slot = diffs[DIFF_SIZE])))
        return false;
    if (unlikely(hot->sp_step))
        fast->now[replay->rules.sp_slot] += (uint64_t)(int64_t)hot->sp_step;
    fast->now[fast->first_slot] = load_le64(diffs + 8);
    if (unlikely(count > 1))
        fast->now[fast->second_slot] = load_le64(diffs + DIFF_SIZE + 8);
    fast->now[replay->rules.nzcv_slot] = flags;
    fast->usage |= (hot->reads | (uint64_t)hot->writes << 32) & ~(fast->usage >> 32);
    fast->step.taken = hot->flow & (fast->distance != hot->size);
    return true;
}

/* False if the fast path ends here. */
ALWAYS_INLINE bool fast_path_advance(struct fast_path *fast)
{
    struct replay *replay = fast->replay;
    const struct hot_site *hot = fast->hot;
    if (fast->is_viewed) {
        uint64_t *before = replay->before.general;
        before[fast->first_slot] = fast->now[fast->first_slot];
        before[fast->second_slot] = fast->now[fast->second_slot];
        before[replay->rules.nzcv_slot] = fast->now[replay->rules.nzcv_slot];
        if (unlikely(hot->sp_step))
            before[replay->rules.sp_slot] = fast->now[replay->rules.sp_slot];
    }
    replay->step.site = fast->step.site;
    fast->step.number++;
    fast->at = fast->next_record;
    fast->step.site = hot->next[0];
    if (unlikely(fast->distance != hot->size)) {
        fast->step.site = hot->next[1];
        if (unlikely(replay->hot_sites[fast->step.site].pc != hot->pc + fast->distance))
            fast->step.site =
                hot->flow == FLOW_JUMP && fast->distance
                    ? fast_path_find_site(replay, hot->pc + fast->distance, fast->step.number)
                    : NO_SITE;
    }
    fast->hot = &replay->hot_sites[fast->step.site];
    if (likely(!(fast->hot->slow_flags & fast->stop_flags)))
        return true;
    fast->needs_dispatch = fast->hot->slow_flags & (SLOW_START | SLOW_CHANGED);
    return false;
}

/* True if the next instruction is for machine_step(); if not, the stack may have changed. */
ALWAYS_INLINE bool fast_path_end(const struct fast_path *fast)
{
    struct replay *replay = fast->replay;
    struct thread *thread = replay->thread;
    if (fast->step.number == replay->number)
        return true;
    thread->stack.used = (uint32_t)fast->usage;
    thread->stack.written = fast->usage >> 32;
    if (likely(!(fast->unknown >> replay->rules.sp_slot & 1)))
        thread->stack.sp = fast->now[replay->rules.sp_slot];
    replay->cursor.at = fast->at;
    replay->site = fast->step.site;
    replay->number = fast->step.number;
    replay->step.number = fast->step.number - 1;
    replay->refresh |= replay->has_news;
    if (!fast->is_viewed && !replay->observer)
        replay->stale = replay->refresh = true;
    if (fast->needs_dispatch && !replay->observer)
        dispatch_records(replay);
    return !fast->needs_dispatch;
}

/* Runs the plain instructions before number `limit` unseen. Returns what fast_path_end() does. */
ALWAYS_INLINE bool fast_path_skip(struct replay *replay, uint64_t limit)
{
    struct fast_path fast;
    fast_path_begin(&fast, replay, limit, false);
    while (fast_path_run(&fast) && fast_path_advance(&fast))
        continue;
    return fast_path_end(&fast);
}
