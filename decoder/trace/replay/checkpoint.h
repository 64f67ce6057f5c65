/*
 * A chunk's checkpoint: the state of each thread that runs in it, in the order in which they first
 * do. The indexer writes a thread's as it appears, and a replay reads it at the same point.
 */
#pragma once

#include "decoder/trace/replay/machine.h"

/* Makes the thread of that id the replay's current one. */
void checkpoint_switch(struct replay *replay, uint64_t id);

/* Appends the thread's state to the trace's checkpoints. */
bool checkpoint_write(struct trace *trace, const struct thread *thread);

/* Makes the checkpoint's next thread the replay's current one. */
bool checkpoint_read(struct replay *replay);
