#include "decoder/base/scheduler.h"

#include <stdlib.h>
#include <time.h>

#include "decoder/base/parallel.h"

enum {
    SHORT_JOB_ITEMS = 16,
    SHORT_JOBS = 4, /* that may run at once */
    LONG_JOBS = 3,
    PAUSE_MILLISECONDS = 30, /* after the last reader, before background work goes on */
    HURRY_MILLISECONDS = 100,
};

/* A job that is running. The scheduler's lock guards all but `job`. */
struct running_job {
    const struct scheduled_job *job;
    struct running_job *next;
    bool in_background;
    size_t claimed, used; /* how many items */
    unsigned makers;      /* threads that are making an item */
    enum { SLOT_FREE, SLOT_MAKING, SLOT_MADE } slots[2 * MAX_THREADS + 2];
    pthread_cond_t made;
    bool over, failed;
    struct error error;
};

struct waiter {
    uint64_t ticket;
    struct waiter *next;
    pthread_cond_t called;
};

struct queue {
    unsigned running, limit;
    struct waiter *first; /* by ticket */
};

struct scheduler {
    pthread_t workers[MAX_THREADS];
    unsigned worker_count;
    _Atomic uint64_t paused_until, hurried_until; /* in milliseconds */

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work;
    struct running_job *jobs; /* the newest first */
    struct queue short_jobs, long_jobs;
    uint64_t tickets, jobs_ended;
    bool closing;
};

static uint64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void scheduler_note_reader(struct scheduler *scheduler)
{
    atomic_store_explicit(&scheduler->paused_until, milliseconds_now() + PAUSE_MILLISECONDS,
                          memory_order_relaxed);
}

void scheduler_hurry(struct scheduler *scheduler)
{
    scheduler->hurried_until = milliseconds_now() + HURRY_MILLISECONDS;
}

static bool is_paused(const struct scheduler *scheduler, const struct running_job *running)
{
    if (!running->in_background)
        return false;
    uint64_t now = milliseconds_now();
    return now >= scheduler->hurried_until &&
           (now < scheduler->paused_until || scheduler->short_jobs.running ||
            scheduler->long_jobs.running);
}

static bool has_item(const struct scheduler *scheduler, const struct running_job *running)
{
    const struct scheduled_job *job = running->job;
    return !running->over && running->claimed < job->count && running->makers < job->threads &&
           (!job->use || running->claimed - running->used < job->slot_count) &&
           !is_paused(scheduler, running);
}

/* Makes the job's next item, which it must have. Called, and returns, with the lock held. */
static void make_item(struct scheduler *scheduler, struct running_job *running)
{
    const struct scheduled_job *job = running->job;
    size_t index = running->claimed++;
    unsigned slot = job->use ? index % job->slot_count : 0;
    while (running->slots[slot] != SLOT_FREE)
        slot++;
    running->slots[slot] = SLOT_MAKING;
    running->makers++;
    if (has_item(scheduler, running))
        pthread_cond_signal(&scheduler->has_work);

    struct error error;
    pthread_mutex_unlock(&scheduler->lock);
    bool made = job->make(job->context, index, slot, &error);
    pthread_mutex_lock(&scheduler->lock);

    running->makers--;
    running->slots[slot] = made && job->use ? SLOT_MADE : SLOT_FREE;
    running->used += !job->use;
    if (!made && !running->over) {
        running->over = running->failed = true;
        running->error = error;
    }
    pthread_cond_signal(&running->made);
}

static void *work(void *context)
{
    struct scheduler *scheduler = context;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->closing) {
        struct running_job *running = scheduler->jobs;
        while (running && !has_item(scheduler, running))
            running = running->next;
        if (running)
            make_item(scheduler, running);
        else
            pthread_cond_wait(&scheduler->has_work, &scheduler->lock);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

struct scheduler *scheduler_open(unsigned threads, struct error *error)
{
    struct scheduler *scheduler = malloc(sizeof *scheduler);
    if (!scheduler) {
        (void)fail_memory(error);
        return NULL;
    }
    *scheduler = (struct scheduler){ .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .has_work = PTHREAD_COND_INITIALIZER,
                                     .short_jobs.limit = SHORT_JOBS,
                                     .long_jobs.limit = LONG_JOBS };
    /* A thread that cannot be started only costs time. */
    while (scheduler->worker_count + 1 < threads && scheduler->worker_count < MAX_THREADS &&
           thread_start(&scheduler->workers[scheduler->worker_count], work, scheduler))
        scheduler->worker_count++;
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->closing = true;
    pthread_cond_broadcast(&scheduler->has_work);
    pthread_mutex_unlock(&scheduler->lock);
    while (scheduler->worker_count)
        pthread_join(scheduler->workers[--scheduler->worker_count], NULL);
    free(scheduler);
}

uint64_t scheduler_jobs_ended(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    bool busy = scheduler->jobs || scheduler->short_jobs.first || scheduler->long_jobs.first;
    uint64_t ended = busy ? 0 : scheduler->jobs_ended;
    pthread_mutex_unlock(&scheduler->lock);
    return ended;
}

static void call_next(struct queue *queue)
{
    if (queue->first && queue->running < queue->limit)
        pthread_cond_signal(&queue->first->called);
}

/* A task keeps its ticket, so a request that scans several times does not go to the back. */
static bool wait_for_turn(struct scheduler *scheduler, struct queue *queue, struct task *task)
{
    task->ticket = task->ticket ? task->ticket : ++scheduler->tickets;
    struct waiter **link = &queue->first;
    while (*link && (*link)->ticket < task->ticket)
        link = &(*link)->next;
    struct waiter waiter = { task->ticket, *link, PTHREAD_COND_INITIALIZER };
    *link = &waiter;
    bool wanted = true;
    while (wanted && (queue->first != &waiter || queue->running == queue->limit))
        wanted = task_wait(task, &waiter.called, &scheduler->lock);
    for (link = &queue->first; *link != &waiter;)
        link = &(*link)->next;
    *link = waiter.next;
    queue->running += wanted;
    call_next(queue);
    return wanted;
}

/* Hands the next item to `use`. Called, and returns, with the lock held. */
static bool use_item(struct scheduler *scheduler, struct running_job *running, bool *done,
                     struct task *task)
{
    const struct scheduled_job *job = running->job;
    size_t index = running->used;
    unsigned slot = index % job->slot_count;
    pthread_mutex_unlock(&scheduler->lock);
    bool used = job->use(job->context, index, slot, done, task);
    pthread_mutex_lock(&scheduler->lock);
    running->slots[slot] = SLOT_FREE;
    running->used++;
    if (has_item(scheduler, running))
        pthread_cond_signal(&scheduler->has_work);
    return used;
}

static bool is_still_wanted(struct scheduler *scheduler, struct task *task)
{
    pthread_mutex_unlock(&scheduler->lock);
    bool wanted = task_continue(task);
    pthread_mutex_lock(&scheduler->lock);
    return wanted;
}

/* The caller's share of the job. Called, and returns, with the lock held. */
static bool drive(struct scheduler *scheduler, struct running_job *running, struct task *task)
{
    const struct scheduled_job *job = running->job;
    bool sound = true, done = false;
    while (sound && !done && running->used < job->count) {
        if (!is_still_wanted(scheduler, task))
            return false;
        if (running->failed) {
            task->error = running->error;
            return false;
        }
        if (job->use && running->slots[running->used % job->slot_count] == SLOT_MADE)
            sound = use_item(scheduler, running, &done, task);
        else if (has_item(scheduler, running))
            make_item(scheduler, running);
        else if (running->used < job->count)
            sound = task_wait(task, &running->made, &scheduler->lock);
    }
    if (sound && !done && running->failed)
        task->error = running->error;
    return sound && (done || !running->failed);
}

static bool run(struct scheduler *scheduler, const struct scheduled_job *job, struct task *task)
{
    struct running_job running = { .job = job,
                                   .next = scheduler->jobs,
                                   .in_background = task->in_background,
                                   .made = PTHREAD_COND_INITIALIZER };
    scheduler->jobs = &running;
    bool sound = drive(scheduler, &running, task);
    running.over = true;
    while (running.makers)
        pthread_cond_wait(&running.made, &scheduler->lock);
    struct running_job **link = &scheduler->jobs;
    while (*link != &running)
        link = &(*link)->next;
    *link = running.next;
    scheduler->jobs_ended++;
    return sound;
}

bool scheduler_run(struct scheduler *scheduler, const struct scheduled_job *job, struct task *task)
{
    struct queue *queue =
        job->count <= SHORT_JOB_ITEMS ? &scheduler->short_jobs : &scheduler->long_jobs;
    pthread_mutex_lock(&scheduler->lock);
    bool sound;
    if (task->in_background || task->has_turn) {
        sound = run(scheduler, job, task);
    } else if ((sound = wait_for_turn(scheduler, queue, task))) {
        task->has_turn = true;
        sound = run(scheduler, job, task);
        task->has_turn = false;
        queue->running--;
        call_next(queue);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return sound;
}
