#include "decoder/base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* The first version of the kernel's struct sched_attr, which glibc declares only from 2.41 on. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t slice_nanoseconds, deadline, period;
};

/*
 * Niceness sets a thread's share, but one that wakes up may still wait for its slice to end. From
 * Linux 6.12 on, a thread with a longer slice than the waker's gives way at once.
 */
void thread_stand_back(void)
{
    enum { NICENESS = 5, SLICE_NANOSECONDS = 50 * 1000 * 1000 };
    struct scheduling now = { 0 };
    if (syscall(SYS_sched_getattr, 0, &now, sizeof now, 0) || now.policy != SCHED_OTHER)
        return;
    now.niceness += NICENESS;
    now.slice_nanoseconds = SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &now, 0);
}

struct crew {
    pthread_t threads[MAX_THREADS];
    unsigned count;
};

static void crew_start(struct crew *crew, unsigned threads, size_t items, void *(*run)(void *),
                       void *context)
{
    crew->count = 0;
    while (crew->count + 1 < threads && crew->count + 1 < items && crew->count < MAX_THREADS &&
           thread_start(&crew->threads[crew->count], run, context))
        crew->count++;
}

static void crew_join(struct crew *crew)
{
    while (crew->count)
        pthread_join(crew->threads[--crew->count], NULL);
}

struct loop {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_uint workers;
    atomic_bool failed;
    struct error error; /* written by whoever sets `failed` */
};

static void loop_work(struct loop *loop, struct task *task)
{
    unsigned worker = loop->workers++;
    for (size_t index; !loop->failed && (index = loop->next++) < loop->count;) {
        bool done = task_continue(task) && loop->job(loop->context, index, worker, &task->error);
        if (!done && !atomic_exchange(&loop->failed, true))
            loop->error = task->error;
    }
}

static void *loop_thread(void *loop)
{
    loop_work(loop, &(struct task){ 0 });
    return NULL;
}

bool parallel_for(unsigned threads, size_t count, parallel_job *job, void *context,
                  struct task *task)
{
    struct loop loop = { .job = job, .context = context, .count = count };
    struct crew crew;
    crew_start(&crew, threads, count, loop_thread, &loop);
    loop_work(&loop, task);
    crew_join(&crew);
    if (loop.failed)
        task->error = loop.error;
    return !loop.failed;
}

struct line {
    const struct pipeline *pipeline;
    size_t count;
    unsigned slots;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    size_t claimed, used;
    bool made[2 * MAX_THREADS + 2];
    bool over, failed;
    struct error error;
};

/* Makes one more item if a slot is free. Called, and returns, with the lock held. */
static bool line_make(struct line *line)
{
    if (line->claimed == line->count || line->claimed - line->used == line->slots)
        return false;
    size_t index = line->claimed++;
    struct error error;
    pthread_mutex_unlock(&line->lock);
    bool made = line->pipeline->make(line->pipeline->context, index, index % line->slots, &error);
    pthread_mutex_lock(&line->lock);
    line->made[index % line->slots] = made;
    if (!made && !line->over) {
        line->over = line->failed = true;
        line->error = error;
    }
    pthread_cond_broadcast(&line->changed);
    return true;
}

static void *line_thread(void *context)
{
    struct line *line = context;
    pthread_mutex_lock(&line->lock);
    while (!line->over)
        if (!line_make(line))
            pthread_cond_wait(&line->changed, &line->lock);
    pthread_mutex_unlock(&line->lock);
    return NULL;
}

static bool line_use(struct line *line, struct task *task)
{
    const struct pipeline *pipeline = line->pipeline;
    bool sound = true, done = false;
    pthread_mutex_lock(&line->lock);
    while (sound && !done && !line->failed && line->used < line->count) {
        size_t index = line->used;
        unsigned slot = index % line->slots;
        if (!line->made[slot]) {
            if (!line_make(line))
                pthread_cond_wait(&line->changed, &line->lock);
            continue;
        }
        pthread_mutex_unlock(&line->lock);
        sound = task_continue(task) && pipeline->use(pipeline->context, index, slot, &done, task);
        pthread_mutex_lock(&line->lock);
        line->made[slot] = false;
        line->used++;
        pthread_cond_broadcast(&line->changed);
    }
    if (sound && !done && line->failed) {
        task->error = line->error;
        sound = false;
    }
    line->over = true;
    pthread_cond_broadcast(&line->changed);
    pthread_mutex_unlock(&line->lock);
    return sound;
}

bool pipeline_run(const struct pipeline *pipeline, unsigned threads, size_t count,
                  struct task *task)
{
    struct line line = { .pipeline = pipeline,
                         .count = count,
                         .slots = pipeline_slots(threads),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER };
    struct crew crew;
    crew_start(&crew, threads, count, line_thread, &line);
    bool sound = line_use(&line, task);
    crew_join(&crew);
    return sound;
}
