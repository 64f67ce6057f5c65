#include "decoder/trace/replay.h"

#include "decoder/trace/replay/checkpoint.h"
#include "decoder/trace/steps.h"

enum { MOST_IDLE = 8 };

struct replay_pool {
    pthread_mutex_t lock; /* guards the list */
    struct replay *idle;
    unsigned idle_count;
};

struct replay_pool *replay_pool_open(struct error *error)
{
    struct replay_pool *pool = calloc(1, sizeof *pool);
    if (pool)
        pthread_mutex_init(&pool->lock, NULL);
    else
        (void)fail_memory(error);
    return pool;
}

static void destroy(struct replay *replay)
{
    array_free(&replay->calls.list);
    array_free(&replay->calls.records);
    array_free(&replay->threads);
    unpacker_free(&replay->unpacker);
    free(replay);
}

void replay_pool_close(struct replay_pool *pool)
{
    if (!pool)
        return;
    for (struct replay *replay = pool->idle, *next; replay; replay = next) {
        next = replay->next_idle;
        destroy(replay);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* The idle replay that holds the block, or else the one used last, whose memory is warm. */
static struct replay *take_idle(struct replay_pool *pool, size_t block)
{
    pthread_mutex_lock(&pool->lock);
    struct replay **link = &pool->idle;
    while (*link && (*link)->unpacker.held != block + 1)
        link = &(*link)->next_idle;
    link = *link ? link : &pool->idle;
    struct replay *replay = *link;
    if (replay) {
        *link = replay->next_idle;
        pool->idle_count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return replay;
}

bool replay_failed(const struct replay *replay)
{
    return replay->failed;
}

bool replay_close(struct replay *replay, struct error *error)
{
    struct replay_pool *pool = replay->trace->pool;
    bool sound = !replay->failed;
    if (!sound)
        *error = replay->error;
    while (replay->threads.count)
        free(replay->threads.items[--replay->threads.count]);
    map_free(&replay->thread_slots);

    pthread_mutex_lock(&pool->lock);
    bool kept = pool->idle_count < MOST_IDLE;
    if (kept) {
        replay->next_idle = pool->idle;
        pool->idle = replay;
        pool->idle_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!kept)
        destroy(replay);
    return sound;
}

static bool load(struct replay *replay, const struct chunk *chunk)
{
    const struct trace *trace = replay->trace;
    if (!blocks_read(&trace->blocks, chunk->block, &replay->unpacker, &replay->error))
        return false;
    uint8_t *bytes = replay->unpacker.bytes;
    replay->checkpoint = trace->checkpoints.items + chunk->checkpoint;
    if (chunk->start < 0) {
        memcpy(bytes + chunk->start, replay->checkpoint, -chunk->start);
        replay->checkpoint -= chunk->start;
    }
    replay->cursor.at = bytes + chunk->start;
    replay->cursor.end = bytes + chunk->end;
    replay->calls.next_stored = chunk->first_call;
    replay->calls.end_stored = chunk->end_call;
    return checkpoint_read(replay);
}

struct replay *replay_open(const struct trace *trace, size_t chunk, struct error *error)
{
    struct replay *replay = take_idle(trace->pool, trace->chunks.items[chunk].block);
    if (!replay && !(replay = calloc(1, sizeof *replay))) {
        (void)fail_memory(error);
        return NULL;
    }
    replay->trace = trace;
    machine_reset(replay, trace->firsts.items[chunk]);
    if (load(replay, &trace->chunks.items[chunk])) {
        dispatch_records(replay);
        return replay;
    }
    replay->failed = true;
    replay_close(replay, error);
    return NULL;
}

uint32_t fast_path_find_site(const struct replay *replay, uint64_t pc, uint64_t number)
{
    uint32_t id = pc ? code_find(&replay->trace->code, pc, number) : NO_SITE;
    return machine_site(replay, id)->first_run < number ? id : NO_SITE;
}

const struct step *replay_next(struct replay *replay)
{
    return machine_step(replay);
}

const struct step *replay_skip_to(struct replay *replay, uint64_t number)
{
    while (replay->number < number && fast_path_prepare(replay))
        if (fast_path_skip(replay, number) && replay->number < number)
            replay_next(replay);
    return replay_next(replay);
}

const struct step *replay_skip_to_address(struct replay *replay, uint64_t pc, uint64_t last)
{
    while (replay->number <= last && fast_path_prepare(replay)) {
        struct fast_path fast;
        fast_path_begin(&fast, replay, last, false);
        while (likely(fast.hot->pc != pc) && fast_path_run(&fast) && fast_path_advance(&fast))
            continue;
        const struct step *step = fast_path_end(&fast) ? machine_step(replay) : NULL;
        if (step && step->site && replay->hot_sites[step->site].pc == pc)
            return step;
    }
    return NULL;
}

bool steps_seek(struct replay *replay, uint64_t first, uint64_t last, uint32_t function,
                uint32_t thread)
{
    const struct step_filter filter = { first, last, function, thread, false };
    for (const struct step *next;
         replay->number <= filter.last && (next = fast_path_prepare(replay));) {
        uint64_t limit = steps_filter_takes(&filter, next) ? filter.first : UINT64_MAX;
        if (replay->number >= limit)
            return true;
        if (fast_path_skip(replay, limit) && replay->number < limit)
            replay_next(replay);
    }
    return false;
}

void replay_complete(struct replay *replay, uint32_t call)
{
    uint32_t outermost = NO_CALL; /* of those that the index does not have complete already */
    for (; call & LOCAL_CALL; call = machine_call(replay, call)->parent)
        outermost = call;
    while (outermost && (machine_call(replay, outermost)->flags & CALL_OPEN) &&
           fast_path_prepare(replay)) {
        if (fast_path_skip(replay, UINT64_MAX))
            replay_next(replay);
    }
}

const struct call *replay_call(const struct replay *replay, uint32_t id)
{
    return machine_call(replay, id);
}

static const uint8_t *call_record(const struct replay *replay, const struct call *call,
                                  uint32_t place)
{
    return (call->flags & CALL_STORED ? replay->trace->call_records.items
                                      : replay->calls.records.items) +
           place - 1;
}

bool replay_api(const struct replay *replay, const struct call *call, struct api_record *api)
{
    if (call->api)
        api_record_read(&replay->trace->layout, call_record(replay, call, call->api), api);
    return call->api;
}

bool replay_objc(const struct replay *replay, const struct call *call, struct objc_record *objc)
{
    if (call->objc)
        objc_record_read(&replay->trace->layout, call_record(replay, call, call->objc), objc);
    return call->objc;
}

/* Without REG_DIFF a record lists every register, so being listed is no sign of a change. */
struct surprises step_surprises(const struct trace *trace, const struct step *step)
{
    const struct insn *insn = trace_insn(trace, step->site);
    const struct registers *before = step->before, *after = step->after;
    uint64_t trusted = trace_has(trace, HAS_DIFFS) ? UINT64_MAX : 0;
    struct surprises surprises = { step->listed & ~insn->general_writes,
                                   step->vectors_listed & UINT32_MAX & ~insn->vector_writes };
    for (uint64_t left = surprises.general; left; left &= left - 1) {
        unsigned slot = __builtin_ctzll(left);
        if (registers_know(before, slot)
                ? before->general[slot] == after->general[slot]
                : !trusted || (slot == trace->arch->flags && trace->arch->has_nzcv))
            surprises.general &= ~BIT(slot);
    }
    for (uint64_t left = surprises.vectors; left; left &= left - 1) {
        unsigned index = __builtin_ctzll(left);
        if (registers_know(before, VECTOR_SLOT + index)
                ? memcmp(before->vectors[index], after->vectors[index], sizeof *after->vectors) == 0
                : !trusted || trace->facts.quirks.vectors_missed)
            surprises.vectors &= ~BIT(index);
    }
    return surprises;
}

bool registers_differ(const struct registers *a, const struct registers *b, unsigned slot)
{
    if (!registers_know(a, slot) || !registers_know(b, slot))
        return registers_know(a, slot) != registers_know(b, slot);
    if (slot < VECTOR_SLOT)
        return a->general[slot] != b->general[slot];
    return memcmp(a->vectors[slot - VECTOR_SLOT], b->vectors[slot - VECTOR_SLOT],
                  sizeof *a->vectors) != 0;
}

bool step_changes(const struct trace *trace, const struct step *step, unsigned slot)
{
    const struct insn *insn = trace_insn(trace, step->site);
    const struct registers *before = step->before, *after = step->after;
    bool is_vector = slot >= VECTOR_SLOT,
         unseen = trace->code.sites.items[step->site].flow == FLOW_UNKNOWN;
    unsigned index = slot % VECTOR_SLOT;
    bool listed = (is_vector ? step->vectors_listed : step->listed) >> index & 1;
    bool written = !step->is_skipped &&
                   (is_vector ? (uint64_t)insn->vector_writes : insn->general_writes) >> index & 1;
    if (!listed && !written && !unseen)
        return false;
    /* A recorder that misses vector diffs also lists registers that were not written. */
    bool trusted = !is_vector || !trace->facts.quirks.vectors_missed;
    if (!registers_know(before, slot))
        return registers_know(after, slot) && (written || (listed && trusted));
    return registers_differ(before, after, slot);
}
