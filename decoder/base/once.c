#include "decoder/base/once.h"

void once_init(struct once *once)
{
    *once = (struct once){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
}

bool once_begin(struct once *once, struct task *task)
{
    if (once->done)
        return false;
    bool wanted = true;
    pthread_mutex_lock(&once->lock);
    while (wanted && once->running)
        wanted = task_wait(task, &once->changed, &once->lock);
    bool begun = wanted && !once->done;
    once->running |= begun;
    pthread_mutex_unlock(&once->lock);
    return begun;
}

bool once_try(struct once *once)
{
    pthread_mutex_lock(&once->lock);
    bool begun = !once->running && !once->done;
    once->running |= begun;
    pthread_mutex_unlock(&once->lock);
    return begun;
}

void once_end(struct once *once, bool succeeded)
{
    pthread_mutex_lock(&once->lock);
    once->done = succeeded;
    once->running = false;
    pthread_cond_broadcast(&once->changed);
    pthread_mutex_unlock(&once->lock);
}

bool once_run(struct once *once, bool (*work)(void *context, struct task *task), void *context,
              struct task *task)
{
    if (once_begin(once, task))
        once_end(once, work(context, task));
    return once->done;
}
