/* memory/BUFFER/history.txt. */
#include "views/execution/access_line.h"
#include "views/execution/call_line.h"
#include "views/execution/memory/buffer.h"
#include "views/execution/memory/memory.h"

enum { MOST_SHOWN = 32 /* bytes of a call's range */ };

struct writing {
    const struct execution *execution;
    const struct buffer *buffer;
    struct span span;
    struct text *out;
    struct numbering numbering;
    uint64_t last_whole; /* 1 more than the last instruction whose formatted output has its line */
};

/* Byte `offset` of the event's range, or of the formatted output that it is a piece of. */
static int shown_byte(const struct memory_event *event, uint64_t offset)
{
    if (!event->whole)
        return effect_byte(&event->range, offset);
    const struct effect *piece = event->effects->pieces;
    for (unsigned left = event->effects->piece_count; left; left--, piece++)
        if (event->whole->address + offset - piece->address < piece->size)
            return effect_byte(piece, event->whole->address + offset - piece->address);
    return UNKNOWN_BYTE;
}

static void write_call(const struct writing *writing, const struct memory_event *event)
{
    const struct effect *range = event->whole ? event->whole : &event->range;
    struct text *out = writing->out;
    int16_t values[MOST_SHOWN];
    size_t count = shown_byte(event, 0) < 0 ? 0 : min_u64(range->size, MOST_SHOWN);
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)shown_byte(event, i);
    text_hex(out, range->address);
    text_char(out, ' ');
    if (range->extent == EXTENT_EXACT)
        text_decimal(out, range->size);
    else
        text_char(out, '?');
    text_put(out, count ? " ? " : " ? ?");
    text_value_bytes(out, values, count);
    text_char(out, ' ');
    text_value_column(out, values, count);
    text_put(out, " # ");
    if (event->step->outgoing)
        call_write(writing->execution, event->replay,
                   replay_call(event->replay, event->step->outgoing), out);
    else
        text_put(out, "kernel");
    text_char(out, '\n');
}

static void visit(void *context, const struct memory_event *event)
{
    struct writing *writing = context;
    const struct effect *range = &event->range;
    enum direction direction = range->kind == EFFECT_READ ? DIRECTION_READ : DIRECTION_WRITE;
    if (event->role > MEM_EMPTY || event->only_shows ||
        !span_holds(writing->span, event->step->number))
        return;
    if (event->whole && writing->last_whole == event->step->number + 1)
        return;
    writing->last_whole = event->whole ? event->step->number + 1 : writing->last_whole;
    /* A string of unknown length is not known to be read any further than it is known. */
    if (range->extent == EXTENT_STRING && direction == DIRECTION_READ &&
        range->address + range->byte_count < writing->buffer->address)
        return;
    struct line_writer writer = line_writer_begin(writing->out, ACCESS_LINE_MAX);
    line_put_step_place(&writer, writing->execution, event->step, &writing->numbering);
    line_put_bytes(&writer, direction == DIRECTION_READ ? "R " : "W ", 2);
    if (event->access)
        line_put_access_rest(&writer, writing->execution->trace, event->access, direction);
    line_writer_end(writing->out, &writer);
    if (!event->access)
        write_call(writing, event);
}

static bool may_have(const struct log *log, size_t chunk)
{
    struct memory memory = memory_of(log->trace);
    const struct buffer *buffer = log->context;
    return memory_chunk_meets(&memory, chunk, buffer->address,
                              buffer->address + (buffer->size - 1));
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    struct writing writing = { log->trace, log->context, span, .out = out };
    struct memory memory = memory_of(writing.execution);
    struct event_visitor visitor = { writing.buffer->address,
                                     writing.buffer->address + (writing.buffer->size - 1), visit,
                                     .context = &writing };
    struct replay *replay = replay_open(memory.trace, chunk, error);
    return replay && events_of_chunk(&memory, chunk, replay, &visitor, error) &&
           (!out->failed || fail_memory(error));
}

static bool open_history(const struct node *node, struct log *log, struct task *task)
{
    struct buffer_name name;
    buffer_parse(word_of(node_question(node)->word), &name);
    execution_log(node, log, write_chunk, 0);
    log->may_have = may_have;
    log->close = log_free_context;
    if (!(log->context = malloc(sizeof(struct buffer))))
        return fail_memory(&task->error);
    return buffer_settle(execution_of(node), &name, (struct moment){ 0 }, log->context,
                         &task->error);
}

const struct view buffer_history_file = { NODE_FILE, .open = open_history, .cuts = true };
