/* The trail through library and system calls: what both directions share. */
#pragma once

#include "decoder/analysis/taint/tracker.h"

#define WHOLE_REGISTER 0xff

void action_forward(struct tracker *tracker, const struct action *action);
void action_backward(struct tracker *tracker, const struct action *action);

/*
 * The action, worked out again with all that the trace tells of memory if it is vague and the trail
 * meets it. It lasts until the next step. NULL if the tracker has failed.
 */
const struct action *action_refine(struct tracker *tracker, const struct action *action);

/* The register that points at what an effect reads, as a set, if addresses are followed. */
uint64_t action_pointer_place(const struct tracker *tracker, const struct action *action,
                              const struct effect *read);

/* The same for the read that a copy is made from. */
uint64_t action_source_place(const struct tracker *tracker, const struct action *action,
                             const struct effect *copy);

/* Takes the step and the call that it makes into the slice. */
void action_select(struct tracker *tracker, const struct action *action);

/* Which of the followed bytes in `line` are known to differ from what the effect has there. */
uint64_t effect_contradicts(const struct effect *effect, const struct byte_line *line);

/* The bytes of `line` that lie beyond what the effect certainly covers. */
uint64_t effect_guesses(const struct effect *effect, const struct byte_line *line);

/* Reports the tracker's `found` bytes, as guessed if the effect only may cover some. */
void effect_end_found(struct tracker *tracker, const struct effect *effect, struct cause cause);

/* Keeps the tracker's `found` bytes for later, as they will lie once moved by `distance`. */
void tracker_carry_found(struct tracker *tracker, uint64_t distance);
void tracker_put_carried(struct tracker *tracker);
