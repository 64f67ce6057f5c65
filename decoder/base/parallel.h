/*
 * Work on several cores. These use the workers of the task's scheduler, and may first wait for
 * their turn: see scheduler.h. One item must never wait for another.
 */
#pragma once

#include <stddef.h>

#include "decoder/base/scheduler.h"

/* Does item `index`. `worker` is below the number of threads and is never in two calls at once. */
typedef bool parallel_job(void *context, size_t index, unsigned worker, struct error *error);

/* Does items 0 to count - 1, in any order, on the caller's thread and threads - 1 others. */
bool parallel_for(unsigned threads, size_t count, parallel_job *job, void *context,
                  struct task *task);

/*
 * Items made on any thread and used in order on the caller's. `make` fills the caller's slot
 * number `worker`, which is below pipeline_slots(threads) and is left alone until `use` has
 * returned for that item. `use` may set `*done` to stop early.
 */
struct pipeline {
    parallel_job *make;
    bool (*use)(void *context, size_t index, unsigned slot, bool *done, struct task *task);
    void *context;
};

static inline unsigned pipeline_slots(unsigned threads)
{
    return 2 * threads + 2;
}

bool pipeline_run(const struct pipeline *pipeline, unsigned threads, size_t count,
                  struct task *task);

/* Starts a thread with a modest stack that takes no signals. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *context);
