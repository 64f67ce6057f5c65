/* The indexer's threads: every one's state, and which of them run in the current chunk. */
#include "decoder/trace/index/learn.h"
#include "decoder/trace/replay/checkpoint.h"
#include "decoder/trace/replay/stack.h"

bool indexer_add_thread(struct indexer *indexer)
{
    struct replay *replay = &indexer->replay;
    if (indexer->threads.count > MAX_TRACED_THREADS) {
        replay->failed = true;
        return fail_limit(&replay->error, "more threads than the limit of %d", MAX_TRACED_THREADS);
    }
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread || !array_add(&indexer->trace->threads, 1) ||
        !array_append(&indexer->threads, &thread, 1)) {
        free(thread);
        return machine_out_of_memory(replay);
    }
    thread->index = (uint32_t)indexer->threads.count - 1;
    replay->thread = thread;
    return true;
}

static void name_thread(struct indexer *indexer, uint64_t id)
{
    uint32_t index = indexer->replay.thread->index;
    uint64_t *known = map_add(&indexer->thread_indexes, id);
    if (!known) {
        machine_out_of_memory(&indexer->replay);
        return;
    }
    *known = index;
    indexer->trace->threads.items[index].id = id;
    indexer->trace->threads.items[index].has_id = true;
}

/* One record may come ahead of its THREAD; more than that are some other thread's. */
bool learn_thread_id(struct indexer *indexer, uint64_t id)
{
    const struct thread *thread = indexer->replay.thread;
    if (indexer->threads.count > 1 || indexer->trace->threads.items[0].has_id || thread->count > 1)
        return false;
    name_thread(indexer, id);
    return true;
}

/* Any thread may have run in what was lost. Each forgets its state when it is next needed. */
static void forget_if_lost(struct indexer *indexer, struct thread *thread)
{
    if (thread->losses_seen == indexer->losses)
        return;
    stack_abandon(&indexer->replay);
    *thread = (struct thread){
        .index = thread->index,
        .count = thread->count,
        .counted = thread->counted,
        .sp = thread->sp,
        .after_loss = true,
        .losses_seen = indexer->losses,
    };
}

void indexer_enter_thread(struct indexer *indexer, struct thread *thread)
{
    struct replay *replay = &indexer->replay;
    replay->thread = thread;
    if (thread->chunk_seen == indexer->chunk_serial)
        return;
    forget_if_lost(indexer, thread);
    thread->chunk_seen = indexer->chunk_serial;
    if (!array_append(&replay->threads, &thread, 1) || !checkpoint_write(indexer->trace, thread))
        machine_out_of_memory(replay);
}

void indexer_select(struct indexer *indexer, uint64_t id)
{
    const uint64_t *index = map_find(&indexer->thread_indexes, id);
    if (index)
        indexer->replay.thread = indexer->threads.items[*index];
    else if (indexer_add_thread(indexer))
        name_thread(indexer, id);
}

void indexer_switch(struct indexer *indexer, uint64_t id)
{
    indexer_select(indexer, id);
    indexer_enter_thread(indexer, indexer->replay.thread);
}

const struct thread *indexer_find_thread(const struct indexer *indexer, uint64_t id)
{
    const uint64_t *index = map_find(&indexer->thread_indexes, id);
    const struct thread *thread = index ? indexer->threads.items[*index] : NULL;
    return thread && thread->losses_seen == indexer->losses ? thread : NULL;
}

void indexer_guess_thread(struct indexer *indexer, uint64_t sp)
{
    enum { MOST_LOOKED_AT = 4096 };
    const struct thread *current = indexer->replay.thread;
    uint64_t nearest = max_u64(sp, current->sp) - min_u64(sp, current->sp);
    for (size_t i = 0; i < indexer->threads.count && i < MOST_LOOKED_AT; i++) {
        struct thread *thread = indexer->threads.items[i];
        uint64_t distance = max_u64(sp, thread->sp) - min_u64(sp, thread->sp);
        if (thread->sp && distance < nearest) {
            nearest = distance;
            indexer->replay.thread = thread;
        }
    }
}

void indexer_end_threads(struct indexer *indexer)
{
    for (size_t i = 0; i < indexer->threads.count; i++) {
        indexer->replay.thread = indexer->threads.items[i];
        stack_abandon(&indexer->replay);
        indexer->trace->threads.items[i].instructions = indexer->replay.thread->count;
    }
}

void indexer_free_threads(struct indexer *indexer)
{
    while (indexer->threads.count)
        free(indexer->threads.items[--indexer->threads.count]);
    array_free(&indexer->threads);
    map_free(&indexer->thread_indexes);
}
