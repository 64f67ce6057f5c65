/* The calls, and the outcomes of instructions, that a replay of one chunk could not work out. */
#include "decoder/trace/index/learn.h"

enum { MAX_STORED_CALLS = 1 << 26 };

void learn_sequel(struct survey *survey, uint32_t call, bool taken)
{
    struct sequel *sequel = array_add(&survey->trace->sequels, 1);
    if (!sequel) {
        machine_out_of_memory(&survey->replay);
        return;
    }
    sequel->number = survey->replay.thread->last_number;
    sequel->call = call;
    sequel->taken = taken;
    if (call)
        machine_edit_call(&survey->replay, call)->flags |= CALL_LATE;
}

static bool too_many(struct survey *survey)
{
    survey->replay.failed = true;
    return fail_limit(&survey->replay.error, "more calls outlast their block than the limit of %d",
                      MAX_STORED_CALLS);
}

uint32_t learn_call_record(struct survey *survey, const uint8_t *record)
{
    struct trace *trace = survey->trace;
    size_t place = trace->call_records.count + 1;
    if (place > INT32_MAX)
        return too_many(survey);
    return array_append(&trace->call_records, record, record_size(&trace->layout, record))
               ? (uint32_t)place
               : machine_out_of_memory(&survey->replay);
}

/* A local call that has been stored has its new id in place of its serial. */
static uint32_t lasting_id(const struct replay *replay, uint32_t id)
{
    return id & LOCAL_CALL ? machine_call(replay, id)->serial : id;
}

static void store(struct survey *survey, struct call *local)
{
    struct replay *replay = &survey->replay;
    struct call call = *local;
    call.parent = lasting_id(replay, call.parent);
    call.flags |= CALL_STORED;
    if (call.api)
        call.api = learn_call_record(survey, replay->call_records.items + call.api - 1);
    if (call.objc)
        call.objc = learn_call_record(survey, replay->call_records.items + call.objc - 1);
    local->serial = (uint32_t)survey->trace->calls.count;
    if (local->serial > MAX_STORED_CALLS)
        too_many(survey);
    else if (!array_append(&survey->trace->calls, &call, 1))
        machine_out_of_memory(replay);
}

void learn_lasting_calls(struct survey *survey, size_t first_sequel)
{
    struct replay *replay = &survey->replay;
    const unsigned lasting = CALL_OPEN | CALL_LATE;
    for (size_t i = replay->calls.count; i--;) {
        const struct call *call = &replay->calls.items[i];
        if ((call->flags & lasting) && (call->parent & LOCAL_CALL))
            machine_edit_call(replay, call->parent)->flags |= CALL_LATE;
    }
    for (size_t i = 0; i < replay->calls.count && !replay->failed; i++)
        if (replay->calls.items[i].flags & lasting)
            store(survey, &replay->calls.items[i]);
    for (size_t i = first_sequel; i < survey->trace->sequels.count; i++)
        survey->trace->sequels.items[i].call =
            lasting_id(replay, survey->trace->sequels.items[i].call);
    for (size_t i = 0; i < replay->threads.count; i++) {
        struct thread *thread = replay->threads.items[i];
        thread->top = lasting_id(replay, thread->top);
        thread->outgoing = lasting_id(replay, thread->outgoing);
        thread->announced = lasting_id(replay, thread->announced);
    }
}
