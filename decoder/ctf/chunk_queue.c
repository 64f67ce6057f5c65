#include "decoder/ctf/chunk_queue.h"

/* The merge may move the index's arrays, so a worker reads its own copy of the checkpoints. */
struct worker {
    struct ctf_chunk_queue *queue;
    unsigned number;
    ARRAY(struct ctf_checkpoint) checkpoints;
};

/* Takes the next chunk. The lock is held on entry and on return, but not during the work. */
static bool visit_next(struct worker *worker, struct error *error)
{
    struct ctf_chunk_queue *queue = worker->queue;
    const struct ctf_index *index = queue->index;
    const struct ctf_indexing *indexing = queue->indexing;
    struct ctf_chunk_start start = ctf_index_chunk_start(index, queue->next++);
    worker->checkpoints.count = 0;
    if (!array_append(&worker->checkpoints, start.checkpoints, start.checkpoint_count))
        return fail_memory(error);
    start.checkpoints = worker->checkpoints.items;
    pthread_mutex_unlock(&queue->lock);
    bool visited = indexing->visit_chunk(indexing->context, &start, worker->number, error);
    pthread_mutex_lock(&queue->lock);
    return visited;
}

static void *run_worker(void *context)
{
    struct ctf_chunk_queue *queue = context;
    struct error error;
    pthread_mutex_lock(&queue->lock);
    struct worker worker = { .queue = queue, .number = ++queue->next_worker };
    while (!queue->closed && !queue->failed) {
        if (queue->next == queue->complete) {
            pthread_cond_wait(&queue->changed, &queue->lock);
        } else if (!visit_next(&worker, &error) && !queue->failed) {
            queue->failed = true;
            queue->error = error;
        }
    }
    pthread_mutex_unlock(&queue->lock);
    array_free(&worker.checkpoints);
    return NULL;
}

void ctf_chunk_queue_open(struct ctf_chunk_queue *queue, const struct ctf_index *index,
                          const struct ctf_indexing *indexing)
{
    *queue = (struct ctf_chunk_queue){ .index = index,
                                       .indexing = indexing,
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .changed = PTHREAD_COND_INITIALIZER };
    while (queue->thread_count + 1 < indexing->threads && queue->thread_count + 1 < MAX_THREADS &&
           thread_start(&queue->threads[queue->thread_count], run_worker, queue))
        queue->thread_count++;
}

bool ctf_chunk_queue_publish(struct ctf_chunk_queue *queue, struct error *error)
{
    pthread_mutex_lock(&queue->lock);
    queue->complete = queue->index->chunks.count;
    bool failed = queue->failed;
    if (failed)
        *error = queue->error;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return !failed;
}

bool ctf_chunk_queue_close(struct ctf_chunk_queue *queue, bool merged, struct task *task)
{
    struct worker worker = { .queue = queue };
    bool done = merged && ctf_chunk_queue_publish(queue, &task->error);
    pthread_mutex_lock(&queue->lock);
    while (done && !queue->failed && queue->next < queue->complete) {
        progress_tell(&queue->indexing->visiting, queue->next, queue->complete);
        done = task_continue(task) && visit_next(&worker, &task->error);
    }
    queue->closed = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    while (queue->thread_count)
        pthread_join(queue->threads[--queue->thread_count], NULL);
    if (done && queue->failed)
        task->error = queue->error;
    array_free(&worker.checkpoints);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    return done && !queue->failed;
}
