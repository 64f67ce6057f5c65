#include "views/execution/execution.h"

#include <inttypes.h>

#include "views/execution/code_address.h"
#include "views/execution/values.h"

void execution_log(const struct node *node, struct log *log, chunk_writer *write, uint64_t key)
{
    const struct execution *execution = execution_of(node);
    log->write = write;
    log->trace = execution;
    log->key = key;
    log->chunk_count = execution->trace->chunks.count;
    log->firsts = execution->trace->firsts.items;
}

bool execution_write_steps(const struct log *log, size_t chunk, struct span span,
                           step_writer *write, struct text *out, struct error *error)
{
    const struct execution *execution = log->trace;
    struct replay *replay = replay_open(execution->trace, chunk, error);
    if (!replay)
        return false;
    for (const struct step *step = replay_skip_to(replay, span.first);
         step && step->number <= span.last; step = replay_next(replay))
        write(log, replay, step, out);
    return replay_close(replay, error);
}

struct replay *execution_replay_at(const struct execution *execution, uint64_t number,
                                   const struct step **step, struct error *error)
{
    struct replay *replay =
        replay_open(execution->trace, trace_chunk_of(execution->trace, number), error);
    if (!replay || (*step = replay_skip_to(replay, number)))
        return replay;
    if (replay_close(replay, error))
        error_set(error, ERROR_FAILED, "instruction %" PRIu64 " is not in its chunk", number);
    return NULL;
}

bool execution_has_moment(const struct execution *execution, struct moment moment,
                          struct error *error)
{
    uint64_t count = trace_length(execution->trace);
    return moment_settle(&moment, count) ||
           fail_missing(error, "past the end: the trace has %" PRIu64 " instructions", count);
}

bool execution_moment_exists(const struct node *node, struct error *error)
{
    return execution_has_moment(execution_of(node), node_question(node)->moment, error);
}

bool execution_call_at(const struct execution *execution, struct moment moment, struct call *call,
                       struct error *error)
{
    const struct step *step;
    moment_settle(&moment, trace_length(execution->trace));
    struct replay *replay = execution_replay_at(execution, moment.number, &step, error);
    if (!replay)
        return false;
    uint32_t id = step->call;
    replay_complete(replay, id);
    *call = *replay_call(replay, id);
    call->last = min_u64(max_u64(call->last, moment.number), trace_length(execution->trace) - 1);
    return replay_close(replay, error);
}

void text_site_address(struct text *out, const struct trace *trace, uint32_t site)
{
    if (site)
        text_shown(out, trace, trace_site_shown(trace, site));
    else
        text_char(out, '?');
}

void text_thread(struct text *out, const struct trace *trace, uint32_t thread)
{
    if (trace->threads.items[thread].has_id)
        text_decimal(out, trace->threads.items[thread].id);
    else
        text_put(out, "unknown");
}

void text_register(struct text *out, const struct arch *arch, const struct registers *registers,
                   unsigned slot, enum part part)
{
    struct line_writer writer = line_writer_begin(out, VALUE_MAX);
    if (!registers_know_part(registers, slot, part)) {
        line_put_char(&writer, '?');
    } else if (slot >= VECTOR_SLOT) {
        line_put_literal(&writer, "0x");
        line_put_digits(&writer, registers->vectors[slot - VECTOR_SLOT][1], 16);
        line_put_digits(&writer, registers->vectors[slot - VECTOR_SLOT][0], 16);
    } else if (slot == arch->flags && arch->has_nzcv) {
        line_put_nzcv(&writer, registers->general[slot]);
    } else {
        line_put_hex(&writer, part_value(registers->general[slot], part));
    }
    line_writer_end(out, &writer);
}
