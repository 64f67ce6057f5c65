#include "views/execution/execution.h"

#include <inttypes.h>

#include "views/execution/values.h"

void qbdt_log(const struct node *node, struct log *log, chunk_writer *write, uint64_t key)
{
    const struct qbdt *qbdt = qbdt_of(node);
    log->write = write;
    log->trace = qbdt;
    log->key = key;
    log->chunk_count = qbdt->trace->chunks.count;
    log->firsts = qbdt->trace->firsts.items;
}

bool qbdt_write_steps(const struct log *log, size_t chunk, struct span span, step_writer *write,
                      struct text *out, struct error *error)
{
    const struct qbdt *qbdt = log->trace;
    struct replay *replay = replay_open(qbdt->trace, chunk, error);
    if (!replay)
        return false;
    for (const struct step *step = replay_skip_to(replay, span.first);
         step && step->number <= span.last; step = replay_next(replay))
        write(log, replay, step, out);
    return replay_close(replay, error);
}

struct replay *qbdt_replay_at(const struct qbdt *qbdt, uint64_t number, const struct step **step,
                              struct error *error)
{
    struct replay *replay = replay_open(qbdt->trace, trace_chunk_of(qbdt->trace, number), error);
    if (!replay || (*step = replay_skip_to(replay, number)))
        return replay;
    if (replay_close(replay, error))
        error_set(error, ERROR_FAILED, "instruction %" PRIu64 " is not in its chunk", number);
    return NULL;
}

bool qbdt_moment_exists(const struct node *node, struct error *error)
{
    struct moment moment = node_question(node)->moment;
    uint64_t count = trace_length(qbdt_of(node)->trace);
    return moment_settle(&moment, count) ||
           fail_missing(error, "past the end: the trace has %" PRIu64 " instructions", count);
}

void text_spot_address(struct text *out, const struct trace *trace, uint32_t spot)
{
    if (spot)
        text_hex(out, trace_shown(trace, trace->code.spots.items[spot].pc));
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
    struct pen pen = pen_take(out, VALUE_MAX);
    if (!registers_know(registers, slot)) {
        pen_char(&pen, '?');
    } else if (slot >= VECTOR_SLOT) {
        pen_literal(&pen, "0x");
        pen_digits(&pen, registers->vectors[slot - VECTOR_SLOT][1], 16);
        pen_digits(&pen, registers->vectors[slot - VECTOR_SLOT][0], 16);
    } else if (slot == arch->flags && arch->id == ARCH_AARCH64) {
        pen_nzcv(&pen, registers->general[slot]);
    } else {
        pen_hex(&pen, part_value(registers->general[slot], part));
    }
    pen_return(out, &pen);
}
