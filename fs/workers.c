#include "fs/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#include "decoder/base/os/os.h"
#include "decoder/base/parallel.h"

enum { MAX_IDLE = 16, WAKE_SIGNAL = SIGURG, RETRY_MICROSECONDS = 1000 };

struct worker {
    LIST_ENTRY(worker) link;
    struct workers *workers;
    pthread_t thread;
};

struct workers {
    struct fuse_session *session;
    int ended_fd;
    pthread_mutex_t lock; /* guards all below */
    LIST_HEAD(, worker) running;
    struct worker *ended; /* the last to end, joined by the next, so that only one is left over */
    unsigned idle;
    bool stopping;
};

static void *work(void *context);

/* With the lock held. */
static bool start_worker(struct workers *workers)
{
    struct worker *worker = malloc(sizeof *worker);
    if (!worker)
        return false;
    worker->workers = workers;
    if (!thread_start(&worker->thread, work, worker)) {
        free(worker);
        return false;
    }
    LIST_INSERT_HEAD(&workers->running, worker, link);
    workers->idle++;
    return true;
}

static void join_worker(struct worker *worker)
{
    if (worker)
        pthread_join(worker->thread, NULL);
    free(worker);
}

static void end_worker(struct worker *worker)
{
    struct workers *workers = worker->workers;
    pthread_mutex_lock(&workers->lock);
    struct worker *earlier = workers->ended;
    workers->ended = worker;
    LIST_REMOVE(worker, link);
    pthread_mutex_unlock(&workers->lock);
    join_worker(earlier);
}

static void serve(struct workers *workers, const struct fuse_buf *request)
{
    pthread_mutex_lock(&workers->lock);
    if (!--workers->idle && !workers->stopping)
        start_worker(workers);
    pthread_mutex_unlock(&workers->lock);
    fuse_session_process_buf(workers->session, request);
}

/* Takes one request. False if this thread is no longer needed. */
static bool serve_one(struct workers *workers, struct fuse_buf *request)
{
    int size = fuse_session_receive_buf(workers->session, request);
    bool ended = size <= 0 && size != -EINTR && size != -EAGAIN && size != -ENOMEM;
    if (size > 0)
        serve(workers, request);
    else if (ended)
        os_event_set(workers->ended_fd);
    else if (size == -ENOMEM)
        usleep(100 * RETRY_MICROSECONDS);

    pthread_mutex_lock(&workers->lock);
    workers->idle += size > 0;
    bool needed = !ended && !workers->stopping && workers->idle <= MAX_IDLE;
    workers->idle -= !needed;
    pthread_mutex_unlock(&workers->lock);
    return needed;
}

static void *work(void *context)
{
    struct worker *worker = context;
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
    struct fuse_buf request = { 0 };
    while (serve_one(worker->workers, &request))
        continue;
    free(request.mem);
    end_worker(worker);
    return NULL;
}

/* Its only effect is that a thread's read of the device fails with EINTR. */
static void on_wake(int signal)
{
    (void)signal;
}

struct workers *workers_start(struct fuse_session *session, struct error *error)
{
    struct workers *workers = malloc(sizeof *workers);
    if (!workers) {
        (void)fail_memory(error);
        return NULL;
    }
    *workers = (struct workers){ .session = session,
                                 .ended_fd = os_event_fd(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER };
    sigaction(WAKE_SIGNAL, &(struct sigaction){ .sa_handler = on_wake }, NULL);
    pthread_mutex_lock(&workers->lock);
    bool started = workers->ended_fd >= 0 && start_worker(workers);
    pthread_mutex_unlock(&workers->lock);
    if (started)
        return workers;
    (void)fail(error, "cannot start a thread to serve the mount");
    workers_stop(workers);
    return NULL;
}

int workers_ended_fd(const struct workers *workers)
{
    return workers->ended_fd;
}

/*
 * Tells every worker to end, and is false once none is left. A signal that comes just before a
 * worker reads the device is lost, so the caller repeats this.
 */
static bool wake_workers(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    struct worker *first = LIST_FIRST(&workers->running);
    for (struct worker *worker = first; worker; worker = LIST_NEXT(worker, link))
        pthread_kill(worker->thread, WAKE_SIGNAL);
    pthread_mutex_unlock(&workers->lock);
    return first != NULL;
}

void workers_stop(struct workers *workers)
{
    while (wake_workers(workers))
        usleep(RETRY_MICROSECONDS);
    join_worker(workers->ended);
    if (workers->ended_fd >= 0)
        close(workers->ended_fd);
    free(workers);
}
