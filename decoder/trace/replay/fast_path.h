/*
 * A replay's fast lane, for the loops that visit every instruction. Nine instructions in ten have
 * two diffs at most, do only what their code says, and lead straight to the next. A dash runs those
 * with its state in registers and stops before any other, which machine_step() then takes.
 *
 *     while ((next = dash_prepare(replay))) {
 *         struct dash dash = dash_begin(replay, limit, true);
 *         while (dash_run(&dash)) {
 *             ... dash.step ...
 *             if (!dash_advance(&dash))
 *                 break;
 *         }
 *         if (dash_end(&dash))
 *             step = machine_step(replay);
 *     }
 */
#pragma once

#include "decoder/trace/replay/machine.h"

/* A step with every general register known, no call, and no change that its code does not name. */
struct plain_step {
    uint64_t number;
    uint32_t spot;
    bool taken;
    const uint64_t *before, *after; /* by slot */
    /* Up to two accesses, all in one direction, each with its size and value: plain_access(). */
    const uint8_t *accesses;
    unsigned access_count, direction;
};

enum { PLAIN_ACCESS_SIZE = 32 };

ALWAYS_INLINE struct access plain_access(const struct plain_step *step, unsigned index)
{
    const uint8_t *record = step->accesses + index * PLAIN_ACCESS_SIZE;
    struct access access = { .address = load_le64(record + 8),
                             .size = load_le16(record + 2),
                             .size_known = true,
                             .value_known = true };
    access_value(record + 16, access.size, access.value);
    return access;
}

/* Sets the step's `direction`. False if its accesses are not plain. */
ALWAYS_INLINE bool plain_accesses(struct plain_step *step)
{
    step->direction = 0;
    if (!step->access_count)
        return true;
    /* Type, flags and size, each less its least value. */
    const uint32_t least = 1 << 16 | DIRECTION_READ, most = (ACCESS_MAX_VALUE - 1) << 16 | 1;
    uint32_t first = load_le32(step->accesses) - least;
    uint32_t last =
        load_le32(step->accesses + (step->access_count - 1) * PLAIN_ACCESS_SIZE) - least;
    step->direction = (first & 1) + DIRECTION_READ;
    return !(((first | last) & ~most) | ((first ^ last) & 1) | (step->access_count - 1) >> 1);
}

/* Whether a step that did not come from a dash is plain all the same. */
ALWAYS_INLINE bool step_is_plain(const struct replay *replay, const struct step *step,
                                 struct plain_step *plain)
{
    const struct stride *stride = &replay->trace->code.strides.items[step->spot];
    uint64_t named = stride->writes & ~LINK_LOADED;
    named |= (stride->sp_kind ? BIT(replay->sp_slot) : 0) |
             (stride->bars & BAR_NZCV ? 0 : BIT(AARCH64_FLAGS));
    *plain = (struct plain_step){ .number = step->number,
                                  .spot = step->spot,
                                  .taken = step->outcome,
                                  .before = step->before->general,
                                  .after = step->after->general,
                                  .accesses = step->accesses,
                                  .access_count = step->access_count };
    return !((replay->all_registers & ~(step->before->known & step->after->known)) |
             (step->listed & ~named) | step->vectors_listed | step->outgoing |
             (step->outcome == BRANCH_UNKNOWN) |
             (step->access_count && replay->access_size != PLAIN_ACCESS_SIZE)) &&
           plain_accesses(plain);
}

struct dash {
    struct plain_step step;
    struct replay *replay;
    uint64_t *now;
    const struct stride *stride;
    const uint8_t *at, *next_record;
    uint64_t limit, distance; /* from this instruction to the next, in bytes */
    uint64_t usage;           /* the thread's `used`, and above it `written` */
    size_t slots[2];
    bool is_viewed, at_gap;
};

/*
 * The thread, function, call and `entered` of the next instruction, which hold up to and including
 * the next machine_step(), but for `entered`: that is told here alone. NULL at the chunk's end.
 */
ALWAYS_INLINE const struct step *dash_prepare(struct replay *replay)
{
    if (!replay->ready)
        return NULL;
    if (!replay->survey)
        machine_commit(replay, &replay->thread->now);
    if (replay->refresh)
        machine_refresh(replay);
    return &replay->step;
}

/* Runs no instruction from number `limit` on. Unless `is_viewed`, steps only have number and spot.
 */
ALWAYS_INLINE struct dash dash_begin(struct replay *replay, uint64_t limit, bool is_viewed)
{
    struct thread *thread = replay->thread;
    bool open = replay->can_dash && !thread->is_foretold && !replay->halt &&
                !(replay->strides[replay->spot].bars & BAR_DASH) &&
                !(replay->all_registers & ~thread->now.known);
    return (struct dash){
        .step = { .number = replay->number,
                  .spot = replay->spot,
                  .before = replay->before.general,
                  .after = thread->now.general },
        .replay = replay,
        .now = thread->now.general,
        .stride = &replay->strides[replay->spot],
        .at = replay->at,
        .limit = open ? limit : 0,
        .usage = (uint32_t)thread->used | thread->written << 32,
        .is_viewed = is_viewed,
    };
}

ALWAYS_INLINE bool dash_names(const struct stride *stride, size_t slot)
{
    return slot < STRIDE_SLOT_COUNT && (stride->writes >> slot & 1);
}

/* Runs the next instruction, unless it is not for a dash. */
ALWAYS_INLINE bool dash_run(struct dash *dash)
{
    const struct replay *replay = dash->replay;
    const struct stride *stride = dash->stride;
    const uint8_t *record = dash->at, *diffs = record + replay->inst_size;
    size_t count = record[INST_DIFF_COUNT];
    dash->step.access_count = record[INST_ACCESS_COUNT];
    dash->step.accesses = diffs + count * DIFF_SIZE;
    dash->next_record = dash->step.accesses + (size_t)dash->step.access_count * PLAIN_ACCESS_SIZE;
    if (unlikely(dash->step.number >= dash->limit) ||
        unlikely(dash->next_record > replay->dash_end) ||
        unlikely(dash->next_record[0] != RECORD_INST) ||
        unlikely(record[replay->vector_count_offset]))
        return false;
    uint64_t flags = (uint32_t)record[INST_FLAGS] << 28;
    if (dash->is_viewed &&
        (unlikely((flags ^ dash->now[AARCH64_FLAGS]) >> 28 & stride->bars & BAR_NZCV) ||
         unlikely(!plain_accesses(&dash->step))))
        return false;

    dash->slots[0] = dash->slots[1] = SPARE_SLOT;
    if (count && unlikely(!dash_names(stride, dash->slots[0] = diffs[0])))
        return false;
    if (unlikely(count > 1) &&
        (count > 2 || !dash_names(stride, dash->slots[1] = diffs[DIFF_SIZE])))
        return false;
    if (unlikely(stride->sp_step))
        dash->now[replay->sp_slot] += (uint64_t)(int64_t)stride->sp_step;
    dash->now[dash->slots[0]] = load_le64(diffs + 8);
    if (unlikely(count > 1))
        dash->now[dash->slots[1]] = load_le64(diffs + DIFF_SIZE + 8);
    dash->now[AARCH64_FLAGS] = flags;
    dash->usage |= (stride->reads | (uint64_t)stride->writes << 32) & ~(dash->usage >> 32);
    dash->distance = replay->has_delta ? inst_delta(dash->next_record)
                                       : record_address(dash->next_record) - stride->pc;
    dash->step.taken = stride->flow & (dash->distance != stride->size);
    return true;
}

/* False if the dash ends here. */
ALWAYS_INLINE bool dash_advance(struct dash *dash)
{
    struct replay *replay = dash->replay;
    const struct stride *stride = dash->stride;
    if (dash->is_viewed) {
        uint64_t *before = replay->before.general;
        before[dash->slots[0]] = dash->now[dash->slots[0]];
        before[dash->slots[1]] = dash->now[dash->slots[1]];
        before[AARCH64_FLAGS] = dash->now[AARCH64_FLAGS];
        if (unlikely(stride->sp_step))
            before[replay->sp_slot] = dash->now[replay->sp_slot];
    }
    replay->step.spot = dash->step.spot;
    dash->step.number++;
    dash->at = dash->next_record;
    dash->step.spot = stride->next[0];
    if (unlikely(dash->distance != stride->size)) {
        dash->step.spot = stride->next[1];
        if (unlikely(replay->strides[dash->step.spot].pc != stride->pc + dash->distance))
            dash->step.spot = NO_SPOT;
    }
    dash->stride = &replay->strides[dash->step.spot];
    if (likely(!(dash->stride->bars & (BAR_DASH | BAR_START | BAR_CHANGED))))
        return true;
    dash->at_gap = dash->stride->bars & (BAR_START | BAR_CHANGED);
    return false;
}

/* True if the next instruction is for machine_step(); if not, the stack may have changed. */
ALWAYS_INLINE bool dash_end(const struct dash *dash)
{
    struct replay *replay = dash->replay;
    struct thread *thread = replay->thread;
    if (dash->step.number == replay->number)
        return true;
    thread->used = (uint32_t)dash->usage;
    thread->written = dash->usage >> 32;
    thread->sp = dash->now[replay->sp_slot];
    replay->at = dash->at;
    replay->spot = dash->step.spot;
    replay->number = dash->step.number;
    replay->step.number = dash->step.number - 1;
    if (!dash->is_viewed && !replay->survey)
        replay->stale = replay->refresh = true;
    if (dash->at_gap && !replay->survey)
        gap_cross(replay);
    return !dash->at_gap;
}

/* Runs the plain instructions that come next, up to number `limit`, unseen. Then is dash_end(). */
ALWAYS_INLINE bool dash_over(struct replay *replay, uint64_t limit)
{
    struct dash dash = dash_begin(replay, limit, false);
    while (dash_run(&dash) && dash_advance(&dash))
        continue;
    return dash_end(&dash);
}
