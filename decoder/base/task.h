/*
 * One request that may take long: who can call it off, and where its fault goes.
 * A task belongs to the thread that made it.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "decoder/base/error.h"

struct task {
    bool (*interrupted)(void *requester); /* may be NULL */
    void *requester;
    const atomic_bool *stopping; /* may be NULL; set when the whole mount is going away */
    struct error error;

    struct scheduler *scheduler; /* may be NULL */
    bool in_background;          /* nobody has asked for this work yet */
    bool has_turn;               /* this and the next are the scheduler's */
    uint64_t ticket;
};

/* False, with ERROR_INTERRUPTED, once the work is no longer wanted. Ask every few milliseconds. */
bool task_continue(struct task *task);

/* Waits for `changed` for a moment at most, with `lock` held, then is task_continue(). */
bool task_wait(struct task *task, pthread_cond_t *changed, pthread_mutex_t *lock);
