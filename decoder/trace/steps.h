/*
 * Inline ways through a replay, for the loops that visit every instruction. The iterator gives most
 * instructions as plain steps, which are several times cheaper than full ones.
 *
 *     struct steps steps = steps_begin(replay, STEPS_OF_ALL(first, last));
 *     for (enum step_form form; (form = steps_next(&steps));)
 *         if (form == STEP_PLAIN)
 *             ... steps_plain(&steps) ...
 *         else if (form == STEP_FULL)
 *             ... steps_full(&steps) ...
 */
#pragma once

#include "decoder/trace/replay/fast_path.h"

/* replay_next(), without the cost of a call. */
ALWAYS_INLINE const struct step *replay_step(struct replay *replay)
{
    return machine_step(replay);
}

/* Gives the short form of a step from replay_next(), if it has one. */
ALWAYS_INLINE bool replay_plain_step(const struct replay *replay, const struct step *step,
                                     struct plain_step *plain)
{
    return step_is_plain(replay, step, plain);
}

#define ANY_ID UINT32_MAX

/* Which instructions to give. */
struct step_filter {
    uint64_t first, last;
    uint32_t function, thread; /* or ANY_ID */
    bool omits_plain;          /* for those who only follow the calls */
};

#define STEPS_OF_ALL(first, last) ((struct step_filter){ first, last, ANY_ID, ANY_ID, false })

enum step_form {
    STEPS_END,
    /*
     * No instruction yet. The `thread`, `function` and `call` of steps_full() hold from here until
     * the next STEP_CONTEXT, and its `entered` holds for the next instruction.
     */
    STEP_CONTEXT,
    STEP_PLAIN,
    STEP_FULL,
};

/* Private to the functions below. It must stay a local variable, or it loses its speed. */
struct steps {
    struct step_filter filter;
    struct replay *replay;
    struct fast_path fast;
    enum { STEPS_BETWEEN, STEPS_READY, STEPS_RUNNING } state;
};

ALWAYS_INLINE struct steps steps_begin(struct replay *replay, struct step_filter filter)
{
    return (struct steps){ .filter = filter, .replay = replay };
}

ALWAYS_INLINE const struct plain_step *steps_plain(const struct steps *steps)
{
    return &steps->fast.step;
}

ALWAYS_INLINE const struct step *steps_full(const struct steps *steps)
{
    return &steps->replay->step;
}

/* Runs on to just before the next instruction that a filter of these takes. False if there is none.
 */
bool steps_seek(struct replay *replay, uint64_t first, uint64_t last, uint32_t function,
                uint32_t thread);

ALWAYS_INLINE bool steps_filter_takes(const struct step_filter *filter, const struct step *step)
{
    return (filter->function == ANY_ID || step->function == filter->function) &&
           (filter->thread == ANY_ID || step->thread == filter->thread);
}

ALWAYS_INLINE enum step_form steps_next(struct steps *steps)
{
    struct replay *replay = steps->replay;
    struct fast_path *fast = &steps->fast;
    const struct step_filter *filter = &steps->filter;
    if (likely(steps->state != STEPS_BETWEEN)) {
        for (bool goes_on = steps->state == STEPS_READY || fast_path_advance(fast);
             likely(goes_on) && fast_path_run(fast); goes_on = fast_path_advance(fast)) {
            if (!filter->omits_plain) {
                steps->state = STEPS_RUNNING;
                return STEP_PLAIN;
            }
        }
        steps->state = STEPS_BETWEEN;
        if (fast_path_end(fast)) {
            const struct step *step = machine_step(replay);
            return !filter->omits_plain && step_is_plain(replay, step, &fast->step) ? STEP_PLAIN
                                                                                    : STEP_FULL;
        }
    }
    if (replay->number > filter->last || !fast_path_prepare(replay) ||
        ((replay->number < filter->first || !steps_filter_takes(filter, &replay->step)) &&
         !steps_seek(replay, filter->first, filter->last, filter->function, filter->thread)))
        return STEPS_END;
    /* The fast path stops short of the last instruction, since a full step may follow it. */
    fast_path_begin(fast, replay, filter->last, !filter->omits_plain);
    steps->state = STEPS_READY;
    return STEP_CONTEXT;
}
