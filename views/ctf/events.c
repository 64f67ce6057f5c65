#include "views/ctf/events.h"

#include "decoder/base/bytes.h"
#include "decoder/ctf/replay.h"

struct period {
    int64_t first, last;
};

struct selection {
    const struct ctf_trace *trace;
    size_t key;
    struct span span;
    const struct period *period; /* NULL for any time */
    struct text *out;
};

static void write_if_selected(void *context, const struct ctf_cursor *event, uint32_t stream,
                              uint64_t number)
{
    const struct selection *selection = context;
    const struct period *period = selection->period;
    const struct schema *schema = schema_of(selection->trace, event);
    if (number >= selection->span.first && number <= selection->span.last &&
        (!period || (event->time >= period->first && event->time <= period->last)) &&
        (selection->key == ALL_EVENTS_KEY || selection->key == stream_key(stream) ||
         selection->key == class_key(selection->trace, class_number_of(schema, event))))
        line_template_write(&schema->line_template, event, selection->out);
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct ctf_trace *trace = log->trace;
    struct selection selection = { trace, log->key, span, log->context, out };
    struct ctf_replay replay = { &trace->sources, &trace->index, CTF_ALL_STREAMS, write_if_selected,
                                 &selection };
    /* The other streams matter only for counting events up to the edge of a cut. */
    if (log->key >= stream_key(0) && log->key < class_key(trace, 0) &&
        span.first <= log->firsts[chunk] && span.last >= log->firsts[chunk + 1] - 1)
        replay.stream = (uint32_t)(log->key - stream_key(0));
    struct ctf_chunk_start start = ctf_index_chunk_start(&trace->index, chunk);
    return ctf_replay_chunk(&replay, &start, error);
}

void ctf_events_describe(const struct ctf_trace *trace, size_t key, struct log *log)
{
    log->write = write_chunk;
    log->trace = trace;
    log->key = key;
    log->chunk_count = trace->index.chunks.count;
    log->firsts = trace->index.firsts.items;
    log->table = tables_get(&trace->tables, key);
    log->has_table = true;
    log->part_offsets = key == ALL_EVENTS_KEY ? trace->part_offsets.items : NULL;
}

static bool open_events(const struct node *node, struct log *log, struct task *task)
{
    (void)task;
    ctf_events_describe(node_trace(node), ALL_EVENTS_KEY, log);
    return true;
}

const struct view ctf_events_file = { NODE_FILE, .open = open_events, .cuts = true };

static bool overlaps_period(const struct log *log, size_t index)
{
    const struct ctf_trace *trace = log->trace;
    const struct ctf_chunk *chunk = &trace->index.chunks.items[index];
    const struct period *period = log->context;
    return chunk->earliest <= period->last && chunk->latest >= period->first;
}

bool ctf_events_describe_period(const struct ctf_trace *trace, int64_t first, int64_t last,
                                struct log *log, struct error *error)
{
    struct period *period = malloc(sizeof *period);
    if (!period)
        return fail_memory(error);
    *period = (struct period){ first + (first == CTF_NO_TIME), last - (last == CTF_TIME_OVERFLOW) };
    ctf_events_describe(trace, ALL_EVENTS_KEY, log);
    log->has_table = false;
    log->part_offsets = NULL;
    log->context = period;
    log->may_have = overlaps_period;
    log->close = log_free_context;
    return true;
}
