#include "decoder/trace/index/indexer.h"
#include "decoder/trace/replay/checkpoint.h"
#include "decoder/trace/replay/stack.h"

bool threads_add(struct indexer *indexer)
{
    struct replay *replay = &indexer->replay;
    if (indexer->threads.list.count > MAX_TRACED_THREADS) {
        replay->failed = true;
        return fail_limit(&replay->error, "more threads than the limit of %d", MAX_TRACED_THREADS);
    }
    struct indexed_thread *thread = calloc(1, sizeof *thread);
    if (!thread || !array_add(&indexer->trace->threads, 1) ||
        !array_append(&indexer->threads.list, &thread, 1)) {
        free(thread);
        return machine_out_of_memory(replay);
    }
    thread->state.index = (uint32_t)indexer->threads.list.count - 1;
    replay->thread = &thread->state;
    return true;
}

static void name_thread(struct indexer *indexer, uint64_t id)
{
    uint32_t index = indexer->replay.thread->index;
    uint64_t *known = map_add(&indexer->threads.indexes, id);
    if (!known) {
        machine_out_of_memory(&indexer->replay);
        return;
    }
    *known = index;
    indexer->trace->threads.items[index].id = id;
    indexer->trace->threads.items[index].has_id = true;
}

/* One record may come ahead of its THREAD; more than that are some other thread's. */
bool threads_name_first(struct indexer *indexer, uint64_t id)
{
    const struct thread *thread = indexer->replay.thread;
    if (indexer->threads.list.count > 1 || indexer->trace->threads.items[0].has_id ||
        thread->count > 1)
        return false;
    name_thread(indexer, id);
    return true;
}

/* Any thread may have run in what was lost. Each forgets its state when it is next needed. */
static void forget_if_lost(struct indexer *indexer, struct indexed_thread *thread)
{
    if (thread->losses_seen == indexer->losses)
        return;
    stack_abandon(&indexer->replay);
    *thread = (struct indexed_thread){
        .state = { .index = thread->state.index,
                   .count = thread->state.count,
                   .stack = { .sp = thread->state.stack.sp, .after_loss = true } },
        .credited = thread->credited,
        .losses_seen = indexer->losses,
    };
}

void threads_enter(struct indexer *indexer, struct thread *thread)
{
    struct replay *replay = &indexer->replay;
    struct indexed_thread *indexed = indexed_thread_of(thread);
    replay->thread = thread;
    if (indexed->chunk_seen == indexer->chunk_serial)
        return;
    forget_if_lost(indexer, indexed);
    indexed->chunk_seen = indexer->chunk_serial;
    if (!array_append(&replay->threads, &thread, 1) || !checkpoint_write(indexer->trace, thread))
        machine_out_of_memory(replay);
}

void threads_select(struct indexer *indexer, uint64_t id)
{
    const uint64_t *index = map_find(&indexer->threads.indexes, id);
    if (index)
        indexer->replay.thread = &indexer->threads.list.items[*index]->state;
    else if (threads_add(indexer))
        name_thread(indexer, id);
}

void threads_switch(struct indexer *indexer, uint64_t id)
{
    threads_select(indexer, id);
    threads_enter(indexer, indexer->replay.thread);
}

const struct thread *threads_find(const struct indexer *indexer, uint64_t id)
{
    const uint64_t *index = map_find(&indexer->threads.indexes, id);
    const struct indexed_thread *thread = index ? indexer->threads.list.items[*index] : NULL;
    return thread && thread->losses_seen == indexer->losses ? &thread->state : NULL;
}

void threads_guess(struct indexer *indexer, uint64_t sp)
{
    enum { MOST_LOOKED_AT = 4096 };
    const struct thread *current = indexer->replay.thread;
    uint64_t nearest = max_u64(sp, current->stack.sp) - min_u64(sp, current->stack.sp);
    for (size_t i = 0; i < indexer->threads.list.count && i < MOST_LOOKED_AT; i++) {
        struct thread *thread = &indexer->threads.list.items[i]->state;
        uint64_t distance = max_u64(sp, thread->stack.sp) - min_u64(sp, thread->stack.sp);
        if (thread->stack.sp && distance < nearest) {
            nearest = distance;
            indexer->replay.thread = thread;
        }
    }
}

void threads_finish(struct indexer *indexer)
{
    for (size_t i = 0; i < indexer->threads.list.count; i++) {
        indexer->replay.thread = &indexer->threads.list.items[i]->state;
        stack_abandon(&indexer->replay);
        indexer->trace->threads.items[i].instructions = indexer->replay.thread->count;
    }
}

void threads_free(struct thread_table *threads)
{
    while (threads->list.count)
        free(threads->list.items[--threads->list.count]);
    array_free(&threads->list);
    map_free(&threads->indexes);
}
