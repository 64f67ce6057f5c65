/* Work that is done when first needed, by whoever asks first. Any thread may ask. */
#pragma once

#include "decoder/base/task.h"

struct once {
    pthread_mutex_t lock; /* guards the two flags */
    pthread_cond_t changed;
    bool running, in_background;
    atomic_bool done;
};

void once_init(struct once *once);

/*
 * True once `work` has succeeded, here or on another thread. If it fails or is interrupted, it must
 * leave nothing behind: the next requester tries again.
 */
bool once_run(struct once *once, bool (*work)(void *context, struct task *task), void *context,
              struct task *task);

/*
 * The same in steps. once_begin() waits for any other thread that is at work, and is true if the
 * work now falls to the caller, who must then call once_end(). It is false if the work is done or
 * the task was interrupted. once_try() is the same, but is false rather than wait.
 */
bool once_begin(struct once *once, struct task *task);
bool once_try(struct once *once, const struct task *task);
void once_end(struct once *once, bool succeeded);
