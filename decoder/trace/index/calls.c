#include "decoder/trace/index/indexer.h"
#include "decoder/trace/replay/stack.h"

enum { MAX_STORED_CALLS = 1 << 26 };

void calls_defer_outcome(struct indexer *indexer, uint32_t call, bool taken)
{
    struct deferred_outcome *outcome = array_add(&indexer->trace->deferred, 1);
    if (!outcome) {
        machine_out_of_memory(&indexer->replay);
        return;
    }
    outcome->number = indexer->replay.thread->last.number;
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

uint32_t calls_store_record(struct indexer *indexer, const uint8_t *record)
{
    struct trace *trace = indexer->trace;
    size_t place = trace->call_records.count + 1;
    if (place > INT32_MAX)
        return too_many(indexer);
    return array_append(&trace->call_records, record, record_size(&trace->layout, record))
               ? (uint32_t)place
               : machine_out_of_memory(&indexer->replay);
}

struct call *calls_get_stored(struct indexer *indexer, uint32_t id)
{
    return &indexer->trace->calls.items[id];
}

void calls_suspend_stack(struct indexer *indexer)
{
    struct replay *replay = &indexer->replay;
    const struct call *top = machine_call(replay, replay->thread->stack.top);
    functions_pause_stack(indexer);
    /* A stub may push more before it jumps on, so the call that was really made has the base. */
    while ((top->flags & CALL_SHARES_RETURN) && top->parent)
        top = machine_call(replay, top->parent);
    if (!top->return_address || !(top->flags & CALL_HAS_BASE))
        return;
    uint64_t *entry = map_add(&indexer->suspended.tops, top->base);
    if (entry && array_append(&indexer->suspended.new_keys, &top->base, 1))
        *entry = replay->thread->stack.top;
    else
        machine_out_of_memory(replay);
}

uint32_t calls_find_suspended(struct indexer *indexer, uint64_t pc)
{
    struct replay *replay = &indexer->replay;
    uint64_t *entry = map_find(&indexer->suspended.tops, replay->thread->stack.sp);
    if (!entry || !*entry)
        return NO_CALL;
    struct resumption resumption;
    memset(&resumption, 0, sizeof resumption); /* its padding is saved too */
    resumption.number = replay->number;
    resumption.call = (uint32_t)*entry;
    const struct call *call = machine_call(replay, resumption.call);
    if (call->thread != replay->thread->index || !same_code_address(call->return_address, pc))
        return NO_CALL;
    *entry = NO_CALL;
    return array_append(&indexer->trace->resumptions, &resumption, 1)
               ? resumption.call
               : machine_out_of_memory(replay);
}

void suspended_stacks_free(struct suspended_stacks *stacks)
{
    map_free(&stacks->tops);
    array_free(&stacks->new_keys);
}

static bool is_lasting(const struct call *call)
{
    return call->flags & (CALL_OPEN | CALL_LATE);
}

/* A local call that has been stored has its new id in place of its serial. */
static uint32_t lasting_id(const struct replay *replay, uint32_t id)
{
    return (id & LOCAL_CALL) && is_lasting(machine_call(replay, id))
               ? machine_call(replay, id)->serial
               : id;
}

static void store(struct indexer *indexer, struct call *local)
{
    struct replay *replay = &indexer->replay;
    struct call call = *local;
    call.parent = lasting_id(replay, call.parent);
    call.flags |= CALL_STORED;
    if (call.api)
        call.api = calls_store_record(indexer, replay->calls.records.items + call.api - 1);
    if (call.objc)
        call.objc = calls_store_record(indexer, replay->calls.records.items + call.objc - 1);
    local->serial = (uint32_t)indexer->trace->calls.count;
    if (local->serial > MAX_STORED_CALLS)
        too_many(indexer);
    else if (!array_append(&indexer->trace->calls, &call, 1))
        machine_out_of_memory(replay);
}

static void update_ids(struct indexer *indexer, struct chunk_start start)
{
    const struct replay *replay = &indexer->replay;
    struct suspended_stacks *suspended = &indexer->suspended;
    while (suspended->new_keys.count) {
        uint64_t *top =
            map_find(&suspended->tops, suspended->new_keys.items[--suspended->new_keys.count]);
        *top = lasting_id(replay, (uint32_t)*top);
    }
    for (size_t i = start.resumptions; i < indexer->trace->resumptions.count; i++)
        indexer->trace->resumptions.items[i].call =
            lasting_id(replay, indexer->trace->resumptions.items[i].call);
    for (size_t i = start.deferred; i < indexer->trace->deferred.count; i++)
        indexer->trace->deferred.items[i].call =
            lasting_id(replay, indexer->trace->deferred.items[i].call);
    for (size_t i = 0; i < replay->threads.count; i++) {
        struct thread *thread = replay->threads.items[i];
        thread->stack.top = lasting_id(replay, thread->stack.top);
        thread->since.outgoing = lasting_id(replay, thread->since.outgoing);
        thread->since.announced = lasting_id(replay, thread->since.announced);
    }
}

void calls_store_lasting(struct indexer *indexer, struct chunk_start start)
{
    struct replay *replay = &indexer->replay;
    for (size_t i = replay->calls.list.count; i--;) {
        const struct call *call = &replay->calls.list.items[i];
        if (is_lasting(call) && (call->parent & LOCAL_CALL))
            machine_edit_call(replay, call->parent)->flags |= CALL_LATE;
    }
    for (size_t i = 0; i < replay->calls.list.count && !replay->failed; i++)
        if (is_lasting(&replay->calls.list.items[i]))
            store(indexer, &replay->calls.list.items[i]);
    update_ids(indexer, start);
}
