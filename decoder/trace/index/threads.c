/* The survey's threads: every one's state, and which of them run in the current chunk. */
#include "decoder/trace/index/learn.h"
#include "decoder/trace/replay/checkpoint.h"
#include "decoder/trace/replay/stack.h"

bool survey_add_thread(struct survey *survey)
{
    struct replay *replay = &survey->replay;
    if (survey->threads.count > MAX_TRACED_THREADS) {
        replay->failed = true;
        return fail_limit(&replay->error, "more threads than the limit of %d", MAX_TRACED_THREADS);
    }
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread || !array_add(&survey->trace->threads, 1) ||
        !array_append(&survey->threads, &thread, 1)) {
        free(thread);
        return machine_out_of_memory(replay);
    }
    thread->index = (uint32_t)survey->threads.count - 1;
    replay->thread = thread;
    return true;
}

static void name_thread(struct survey *survey, uint64_t id)
{
    uint32_t index = survey->replay.thread->index;
    uint64_t *known = map_add(&survey->thread_indexes, id);
    if (!known) {
        machine_out_of_memory(&survey->replay);
        return;
    }
    *known = index;
    survey->trace->threads.items[index].id = id;
    survey->trace->threads.items[index].has_id = true;
}

/* One record may come ahead of its THREAD; more than that are some other thread's. */
bool learn_thread_id(struct survey *survey, uint64_t id)
{
    const struct thread *thread = survey->replay.thread;
    if (survey->threads.count > 1 || survey->trace->threads.items[0].has_id || thread->count > 1)
        return false;
    name_thread(survey, id);
    return true;
}

/* Any thread may have run in what was lost. Each forgets its state when it is next needed. */
static void forget_if_lost(struct survey *survey, struct thread *thread)
{
    if (thread->losses_seen == survey->losses)
        return;
    stack_abandon(&survey->replay);
    *thread = (struct thread){
        .index = thread->index,
        .count = thread->count,
        .counted = thread->counted,
        .sp = thread->sp,
        .after_loss = true,
        .losses_seen = survey->losses,
    };
}

void survey_admit_thread(struct survey *survey, struct thread *thread)
{
    struct replay *replay = &survey->replay;
    replay->thread = thread;
    if (thread->chunk_seen == survey->chunk_serial)
        return;
    forget_if_lost(survey, thread);
    thread->chunk_seen = survey->chunk_serial;
    if (!array_append(&replay->threads, &thread, 1) || !checkpoint_write(survey->trace, thread))
        machine_out_of_memory(replay);
}

void survey_select(struct survey *survey, uint64_t id)
{
    const uint64_t *index = map_find(&survey->thread_indexes, id);
    if (index)
        survey->replay.thread = survey->threads.items[*index];
    else if (survey_add_thread(survey))
        name_thread(survey, id);
}

void survey_switch(struct survey *survey, uint64_t id)
{
    survey_select(survey, id);
    survey_admit_thread(survey, survey->replay.thread);
}

const struct thread *survey_find_thread(const struct survey *survey, uint64_t id)
{
    const uint64_t *index = map_find(&survey->thread_indexes, id);
    const struct thread *thread = index ? survey->threads.items[*index] : NULL;
    return thread && thread->losses_seen == survey->losses ? thread : NULL;
}

void survey_guess_thread(struct survey *survey, uint64_t sp)
{
    enum { MOST_LOOKED_AT = 4096 };
    const struct thread *current = survey->replay.thread;
    uint64_t nearest = max_u64(sp, current->sp) - min_u64(sp, current->sp);
    for (size_t i = 0; i < survey->threads.count && i < MOST_LOOKED_AT; i++) {
        struct thread *thread = survey->threads.items[i];
        uint64_t distance = max_u64(sp, thread->sp) - min_u64(sp, thread->sp);
        if (thread->sp && distance < nearest) {
            nearest = distance;
            survey->replay.thread = thread;
        }
    }
}

void survey_end_threads(struct survey *survey)
{
    for (size_t i = 0; i < survey->threads.count; i++) {
        survey->replay.thread = survey->threads.items[i];
        stack_abandon(&survey->replay);
        survey->trace->threads.items[i].instructions = survey->replay.thread->count;
    }
}

void survey_free_threads(struct survey *survey)
{
    while (survey->threads.count)
        free(survey->threads.items[--survey->threads.count]);
    array_free(&survey->threads);
    map_free(&survey->thread_indexes);
}
