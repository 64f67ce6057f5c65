/*
 * Shares the cores and the memory among the scans of one mount. Any thread may call these.
 *
 * All scans use one pool of worker threads. Each running scan holds buffers for several chunks, so
 * only a few run at a time: the others wait for their turn, oldest request first. Short scans have
 * a queue of their own, so that they do not wait behind long ones. A background scan needs no turn,
 * but pauses while readers are being served, unless one of them is waiting for it.
 *
 * Scans are started through parallel.h, which finds the scheduler in the task.
 */
#pragma once

#include <stddef.h>

#include "decoder/base/task.h"

enum { MAX_THREADS = 64 };

/* Starts threads - 1 workers, since whoever runs a job works on it too. */
struct scheduler *scheduler_open(unsigned threads, struct error *error);
/* No job may be running. */
void scheduler_close(struct scheduler *scheduler);

/* Says that a reader is being served, so that background scans pause for a moment. */
void scheduler_note_reader(struct scheduler *scheduler);

/* Says that a reader is waiting for background work, which therefore must not pause. */
void scheduler_hurry(struct scheduler *scheduler);

/* How many jobs have ended; or 0 while a job is running or waiting for its turn. */
uint64_t scheduler_jobs_ended(struct scheduler *scheduler);

/*
 * Items 0 to count - 1, which `make` makes on up to `threads` threads. Without `use`, `slot` is
 * below `threads`. With it, `slot` is below `slot_count`, and `use` gets the items in order on the
 * caller's thread. No two items have the same slot at the same time.
 */
struct scheduled_job {
    bool (*make)(void *context, size_t index, unsigned slot, struct error *error);
    bool (*use)(void *context, size_t index, unsigned slot, bool *done, struct task *task);
    void *context;
    size_t count;
    unsigned threads, slot_count;
};

/* Waits for the task's turn, and runs the job to its end or to its first failure. */
bool scheduler_run(struct scheduler *scheduler, const struct scheduled_job *job, struct task *task);
