#include "decoder/base/once.h"

void once_init(struct once *once)
{
    *once = (struct once){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
}

bool once_run(struct once *once, bool (*work)(void *context, struct task *task), void *context,
              struct task *task)
{
    if (once->done)
        return true;
    bool sound = true;
    pthread_mutex_lock(&once->lock);
    while (sound && once->running)
        sound = task_wait(task, &once->changed, &once->lock);
    if (sound && !once->done) {
        once->running = true;
        pthread_mutex_unlock(&once->lock);
        once->done = sound = work(context, task);
        pthread_mutex_lock(&once->lock);
        once->running = false;
        pthread_cond_broadcast(&once->changed);
    }
    pthread_mutex_unlock(&once->lock);
    return sound;
}
