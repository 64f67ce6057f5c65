/* The calls, and the outcomes of instructions, that a replay of one chunk could not work out. */
#include "decoder/trace/index/learn.h"

enum { MAX_STORED_CALLS = 1 << 26 };

void learn_deferred_outcome(struct indexer *indexer, uint32_t call, bool taken)
{
    struct deferred_outcome *outcome = array_add(&indexer->trace->deferred, 1);
    if (!outcome) {
        machine_out_of_memory(&indexer->replay);
        return;
    }
    outcome->number = indexer->replay.thread->last_number;
    outcome->call = call;
    outcome->taken = taken;
    if (call)
        machine_edit_call(&indexer->replay, call)->flags |= CALL_LATE;
}

static bool too_many(struct indexer *indexer)
{
    indexer->replay.failed = true;
    return fail_limit(&indexer->replay.error, "more calls outlast their block than the limit of %d",
                      MAX_STORED_CALLS);
}

uint32_t learn_call_record(struct indexer *indexer, const uint8_t *record)
{
    struct trace *trace = indexer->trace;
    size_t place = trace->call_records.count + 1;
    if (place > INT32_MAX)
        return too_many(indexer);
    return array_append(&trace->call_records, record, record_size(&trace->layout, record))
               ? (uint32_t)place
               : machine_out_of_memory(&indexer->replay);
}

/* A local call that has been stored has its new id in place of its serial. */
static uint32_t lasting_id(const struct replay *replay, uint32_t id)
{
    return id & LOCAL_CALL ? machine_call(replay, id)->serial : id;
}

static void store(struct indexer *indexer, struct call *local)
{
    struct replay *replay = &indexer->replay;
    struct call call = *local;
    call.parent = lasting_id(replay, call.parent);
    call.flags |= CALL_STORED;
    if (call.api)
        call.api = learn_call_record(indexer, replay->call_records.items + call.api - 1);
    if (call.objc)
        call.objc = learn_call_record(indexer, replay->call_records.items + call.objc - 1);
    local->serial = (uint32_t)indexer->trace->calls.count;
    if (local->serial > MAX_STORED_CALLS)
        too_many(indexer);
    else if (!array_append(&indexer->trace->calls, &call, 1))
        machine_out_of_memory(replay);
}

void learn_lasting_calls(struct indexer *indexer, size_t first_deferred)
{
    struct replay *replay = &indexer->replay;
    const unsigned lasting = CALL_OPEN | CALL_LATE;
    for (size_t i = replay->calls.count; i--;) {
        const struct call *call = &replay->calls.items[i];
        if ((call->flags & lasting) && (call->parent & LOCAL_CALL))
            machine_edit_call(replay, call->parent)->flags |= CALL_LATE;
    }
    for (size_t i = 0; i < replay->calls.count && !replay->failed; i++)
        if (replay->calls.items[i].flags & lasting)
            store(indexer, &replay->calls.items[i]);
    for (size_t i = first_deferred; i < indexer->trace->deferred.count; i++)
        indexer->trace->deferred.items[i].call =
            lasting_id(replay, indexer->trace->deferred.items[i].call);
    for (size_t i = 0; i < replay->threads.count; i++) {
        struct thread *thread = replay->threads.items[i];
        thread->top = lasting_id(replay, thread->top);
        thread->outgoing = lasting_id(replay, thread->outgoing);
        thread->announced = lasting_id(replay, thread->announced);
    }
}
