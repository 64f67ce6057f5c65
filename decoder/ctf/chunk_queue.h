/*
 * Hands each chunk to worker threads as soon as the merge has completed it, so that work on the
 * chunks overlaps the merge. All calls come from the thread that merges.
 */
#pragma once

#include "decoder/base/parallel.h"
#include "decoder/ctf/index.h"

struct ctf_chunk_queue {
    const struct ctf_index *index;
    const struct ctf_indexing *indexing;
    pthread_t threads[MAX_THREADS];
    unsigned thread_count;

    /* The lock guards the rest, and the merge holds it to grow the index's chunks or checkpoints.
     */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next, complete; /* the first chunk that is not yet taken, and that is not yet complete */
    unsigned next_worker;
    bool closed, failed;
    struct error error; /* of the first worker that failed */
};

void ctf_chunk_queue_open(struct ctf_chunk_queue *queue, const struct ctf_index *index,
                          const struct ctf_indexing *indexing);

/* Says that all the index's chunks so far are complete. False if a worker has failed. */
bool ctf_chunk_queue_publish(struct ctf_chunk_queue *queue, struct error *error);

/* If the merge succeeded, helps with the chunks that are left. In any case, ends the workers. */
bool ctf_chunk_queue_close(struct ctf_chunk_queue *queue, bool merged, struct task *task);
