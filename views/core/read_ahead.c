#include "views/core/read_ahead.h"

#include <stdlib.h>

#include "decoder/base/os/os.h"
#include "decoder/base/parallel.h"

enum { QUEUE_SIZE = 4 * MAX_THREADS };

struct request {
    read_ahead_job *job;
    struct node *node;
    size_t piece;
};

struct read_ahead {
    pthread_t threads[MAX_THREADS];
    unsigned thread_count;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t added;
    struct request queue[QUEUE_SIZE];
    size_t first, end;
    bool closing;
};

static void *serve(void *context)
{
    struct read_ahead *ahead = context;
    os_lower_thread_priority();
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->closing) {
        if (ahead->first == ahead->end) {
            pthread_cond_wait(&ahead->added, &ahead->lock);
            continue;
        }
        struct request request = ahead->queue[ahead->first++ % QUEUE_SIZE];
        pthread_mutex_unlock(&ahead->lock);
        request.job(request.node, request.piece);
        node_put(request.node);
        pthread_mutex_lock(&ahead->lock);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

struct read_ahead *read_ahead_open(unsigned threads, struct error *error)
{
    struct read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead) {
        (void)fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->added, NULL);
    while (ahead->thread_count < threads &&
           thread_start(&ahead->threads[ahead->thread_count], serve, ahead))
        ahead->thread_count++;
    return ahead;
}

void read_ahead_close(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->closing = true;
    pthread_cond_broadcast(&ahead->added);
    pthread_mutex_unlock(&ahead->lock);
    while (ahead->thread_count)
        pthread_join(ahead->threads[--ahead->thread_count], NULL);
    while (ahead->first != ahead->end)
        node_put(ahead->queue[ahead->first++ % QUEUE_SIZE].node);
    pthread_mutex_destroy(&ahead->lock);
    pthread_cond_destroy(&ahead->added);
    free(ahead);
}

bool read_ahead_add(struct read_ahead *ahead, read_ahead_job *job, struct node *node, size_t piece)
{
    pthread_mutex_lock(&ahead->lock);
    bool added = ahead->thread_count && ahead->end - ahead->first < QUEUE_SIZE;
    if (added) {
        ahead->queue[ahead->end++ % QUEUE_SIZE] = (struct request){ job, node_get(node), piece };
        pthread_cond_signal(&ahead->added);
    }
    pthread_mutex_unlock(&ahead->lock);
    return added;
}
