/* Stores what a replay of one chunk could not work out: calls that outlast it, and late outcomes.
 */
#pragma once

#include "decoder/trace/replay/state.h"

struct suspended_stacks {
    struct map tops;          /* the innermost call of each, by its `base` */
    ARRAY(uint64_t) new_keys; /* those of this chunk, whose calls may still have local ids */
};

/* How long the index's lists were when a chunk began. */
struct chunk_start {
    size_t deferred, resumptions;
};

/* At the end of a chunk: moves the calls that outlast it into the index. */
void calls_store_lasting(struct indexer *indexer, struct chunk_start start);

void suspended_stacks_free(struct suspended_stacks *stacks);

/* See observer.h. */
struct call *calls_get_stored(struct indexer *indexer, uint32_t id);
uint32_t calls_store_record(struct indexer *indexer, const uint8_t *record);
void calls_defer_outcome(struct indexer *indexer, uint32_t call, bool taken);
void calls_suspend_stack(struct indexer *indexer);
uint32_t calls_find_suspended(struct indexer *indexer, uint64_t pc);
