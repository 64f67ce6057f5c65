#include "decoder/base/once.h"

#include "decoder/base/scheduler.h"

void once_init(struct once *once)
{
    *once = (struct once){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
}

/* Called with the lock held. */
static bool claim(struct once *once, const struct task *task)
{
    if (once->running || once->done)
        return false;
    once->running = true;
    once->in_background = task->in_background;
    return true;
}

bool once_begin(struct once *once, struct task *task)
{
    if (once->done)
        return false;
    bool wanted = true;
    pthread_mutex_lock(&once->lock);
    while (wanted && once->running) {
        if (once->in_background && task->scheduler)
            scheduler_hurry(task->scheduler);
        wanted = task_wait(task, &once->changed, &once->lock);
    }
    bool begun = wanted && claim(once, task);
    pthread_mutex_unlock(&once->lock);
    return begun;
}

bool once_try(struct once *once, const struct task *task)
{
    pthread_mutex_lock(&once->lock);
    bool begun = claim(once, task);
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
    if (!once_begin(once, task))
        return once->done;
    bool succeeded = work(context, task);
    once_end(once, succeeded);
    return succeeded;
}
