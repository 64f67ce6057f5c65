/* Work that is done when first needed, by whoever asks first. Any thread may ask. */
#pragma once

#include "decoder/base/task.h"

struct once {
    pthread_mutex_t lock; /* guards `running` */
    pthread_cond_t changed;
    bool running;
    atomic_bool done;
};

void once_init(struct once *once);

/*
 * True once `work` has succeeded, here or on another thread. If it fails or is interrupted, it must
 * leave nothing behind: the next requester tries again.
 */
bool once_run(struct once *once, bool (*work)(void *context, struct task *task), void *context,
              struct task *task);
