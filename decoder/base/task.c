#include "decoder/base/task.h"

#include <time.h>

enum { POLL_NANOSECONDS = 20 * 1000 * 1000, NANOSECONDS = 1000 * 1000 * 1000 };

bool task_continue(struct task *task)
{
    if ((task->stopping && atomic_load(task->stopping)) ||
        (task->interrupted && task->interrupted(task->requester)))
        return fail_as(&task->error, ERROR_INTERRUPTED, "interrupted");
    return true;
}

bool task_wait(struct task *task, pthread_cond_t *changed, pthread_mutex_t *lock)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += POLL_NANOSECONDS;
    until.tv_sec += until.tv_nsec / NANOSECONDS;
    until.tv_nsec %= NANOSECONDS;
    pthread_cond_timedwait(changed, lock, &until);
    return task_continue(task);
}
