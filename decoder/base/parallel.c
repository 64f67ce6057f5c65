#include "decoder/base/parallel.h"

#include <signal.h>

#include "decoder/base/bytes.h"

enum { STACK_BYTES = 2 << 20 };

bool thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes))
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = !pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* A task with no scheduler gets one for this job alone. */
static bool run_job(const struct scheduled_job *job, struct task *task)
{
    if (task->scheduler)
        return scheduler_run(task->scheduler, job, task);
    struct scheduler *scheduler =
        scheduler_open((unsigned)min_u64(job->threads, job->count), &task->error);
    bool done = scheduler && scheduler_run(scheduler, job, task);
    scheduler_close(scheduler);
    return done;
}

bool parallel_for(unsigned threads, size_t count, parallel_job *job, void *context,
                  struct task *task)
{
    return run_job(
        &(struct scheduled_job){ job, NULL, context, count, (unsigned)max_u64(threads, 1), 0 },
        task);
}

bool pipeline_run(const struct pipeline *pipeline, unsigned threads, size_t count,
                  struct task *task)
{
    return run_job(&(struct scheduled_job){ pipeline->make, pipeline->use, pipeline->context, count,
                                            (unsigned)max_u64(threads, 1),
                                            pipeline_slots(threads) },
                   task);
}
