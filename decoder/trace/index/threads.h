/* The indexer's threads: the state of each, and which of them run in the current chunk. */
#pragma once

#include "decoder/trace/replay/state.h"

struct indexed_thread {
    struct thread state; /* first, so that the replay's pointer leads here */
    uint64_t credited;   /* how many of its instructions are in their functions' counts */
    uint64_t losses_seen, chunk_seen;
    /* Since its last anchor: the vectors that diffs have set, and those written with no diff. */
    uint64_t vectors_set, vectors_assumed;
};

struct thread_table {
    ARRAY(struct indexed_thread *) list;
    struct map indexes; /* by id */
};

static inline struct indexed_thread *indexed_thread_of(struct thread *thread)
{
    return (struct indexed_thread *)thread;
}

/* Adds a thread that has no id yet, and makes it the current one. */
bool threads_add(struct indexer *indexer);

/* Each makes the thread of that id current, adding it if it is new: between chunks, and in one. */
void threads_select(struct indexer *indexer, uint64_t id);
void threads_switch(struct indexer *indexer, uint64_t id);

/* True if the id is taken to be that of the current thread, which had none. */
bool threads_name_first(struct indexer *indexer, uint64_t id);

/* The thread of that id, or NULL if it has no state. */
const struct thread *threads_find(const struct indexer *indexer, uint64_t id);

/* Brings a thread into the chunk: writes its checkpoint, unless it has run in it already. */
void threads_enter(struct indexer *indexer, struct thread *thread);

/* After a loss: makes current the thread whose stack is nearest `sp`. */
void threads_guess(struct indexer *indexer, uint64_t sp);

/* At the end of the trace: ends every call, and counts each thread's instructions. */
void threads_finish(struct indexer *indexer);
void threads_free(struct thread_table *threads);
