#include "views/ctf/events.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/ctf/replay.h"

enum { MAX_CHUNK_BYTES = 256 << 20 };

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
    return ctf_replay_chunk(&replay, chunk, error);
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

struct scan {
    struct ctf_trace *trace;
    const struct progress *progress;
};

struct chunk_scan {
    const struct ctf_trace *trace;
    struct tally *tally;
    uint64_t bytes;
    size_t counts_key; /* after the logs' keys come as many that count each kind's events */
};

static void measure_event(void *context, const struct ctf_cursor *event, uint32_t stream,
                          uint64_t number)
{
    (void)number;
    struct chunk_scan *scan = context;
    if (scan->bytes > MAX_CHUNK_BYTES)
        return;
    const struct schema *schema = schema_of(scan->trace, event);
    uint32_t class_number = class_number_of(schema, event);
    struct text counter = { .counting = true };
    line_template_write(&schema->line_template, event, &counter);
    scan->bytes += counter.length;
    tally_add(scan->tally, stream_key(stream), counter.length);
    tally_add(scan->tally, class_key(scan->trace, class_number), counter.length);
    tally_add(scan->tally, scan->counts_key + class_number, 1);
}

static size_t first_count_key(const struct ctf_trace *trace)
{
    return class_key(trace, trace->class_names.starts.count);
}

static bool measure_chunk(void *context, size_t chunk, struct tally *tally, struct error *error)
{
    const struct scan *scan = context;
    const struct ctf_trace *trace = scan->trace;
    struct chunk_scan own = { trace, tally, 0, first_count_key(trace) };
    struct ctf_replay replay = { &trace->sources, &trace->index, CTF_STREAMS_UNMERGED,
                                 measure_event, &own };
    progress_tell(scan->progress, chunk, trace->index.chunks.count);
    if (!ctf_replay_chunk(&replay, chunk, error))
        return false;
    tally_add(tally, ALL_EVENTS_KEY, own.bytes);
    return own.bytes <= MAX_CHUNK_BYTES ||
           fail_limit(error, "a few events from number %" PRIu64 " on make over %d MiB of text",
                      trace->index.firsts.items[chunk], MAX_CHUNK_BYTES >> 20);
}

/* Every part starts a chunk, and every chunk has lines. */
static bool find_parts(struct ctf_trace *trace)
{
    uint64_t offset = 0;
    struct table_cursor at = { .table = tables_get(&trace->tables, ALL_EVENTS_KEY) };
    for (; table_next(&at); offset += at.bytes)
        if (trace->index.firsts.items[at.chunk] % PART_ITEMS == 0 &&
            !array_append(&trace->part_offsets, &offset, 1))
            return false;
    return true;
}

bool ctf_events_measure(struct ctf_trace *trace, unsigned threads, const struct progress *progress,
                        struct task *task)
{
    size_t classes = trace->class_names.starts.count;
    struct scan scan = { trace, progress };
    struct measurement measurement = {
        .measure = measure_chunk,
        .context = &scan,
        .end_chunk = trace->index.chunks.count,
        .key_count = first_count_key(trace) + classes,
        .threads = threads,
    };
    if (!tables_measure(&trace->tables, &measurement, task))
        return false;
    if (!array_add(&trace->class_counts, classes) || !find_parts(trace))
        return fail_memory(&task->error);
    for (size_t i = 0; i < classes; i++)
        trace->class_counts.items[i] = tables_get(&trace->tables, first_count_key(trace) + i).total;
    return true;
}
