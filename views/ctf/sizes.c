#include "views/ctf/sizes.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"
#include "decoder/base/parallel.h"
#include "decoder/ctf/replay.h"

enum { MAX_CHUNK_BYTES = 256 << 20, CACHE_LINE_BYTES = 64 };

/*
 * What one thread has measured. After the keys of the logs come keys that count each class.
 *
 * tables_measure() must know the number of chunks, but here they are measured while the merge still
 * makes more. So each worker keeps its rows, and they are passed on once the merge has ended.
 */
struct worker {
    _Alignas(CACHE_LINE_BYTES) const struct ctf_trace *trace;
    uint64_t *sums;       /* by key, for the current chunk */
    ARRAY(uint32_t) keys; /* those whose sum is not 0; it has room for all */
    /* For each chunk, in rising order, varints: the chunk, a count, and that many (key, sum). */
    ARRAY(uint8_t) rows;
    size_t rows_read;
};

struct scan {
    struct worker workers[MAX_THREADS];
    const struct ctf_trace *trace;
};

static size_t count_key(const struct ctf_trace *trace, size_t class_number)
{
    return class_key(trace, trace->class_names.starts.count + class_number);
}

static size_t key_count(const struct ctf_trace *trace)
{
    return count_key(trace, trace->class_names.starts.count);
}

static inline void add(struct worker *worker, size_t key, uint64_t amount)
{
    if (unlikely(!worker->sums[key]))
        worker->keys.items[worker->keys.count++] = (uint32_t)key;
    worker->sums[key] += amount;
}

static void measure_event(void *context, const struct ctf_cursor *event, uint32_t stream,
                          uint64_t number)
{
    (void)number;
    struct worker *worker = context;
    if (worker->sums[ALL_EVENTS_KEY] > MAX_CHUNK_BYTES)
        return;
    const struct schema *schema = schema_of(worker->trace, event);
    uint32_t class_number = class_number_of(schema, event);
    size_t length = line_template_measure(&schema->line_template, event);
    add(worker, ALL_EVENTS_KEY, length);
    add(worker, stream_key(stream), length);
    add(worker, class_key(worker->trace, class_number), length);
    add(worker, count_key(worker->trace, class_number), 1);
}

static bool store_row(struct worker *worker, size_t chunk)
{
    if (!array_reserve(&worker->rows, (2 + 2 * worker->keys.count) * VARINT_MAX))
        return false;
    uint8_t *at = worker->rows.items + worker->rows.count;
    at += varint_store(at, chunk);
    at += varint_store(at, worker->keys.count);
    for (size_t i = 0; i < worker->keys.count; i++) {
        uint32_t key = worker->keys.items[i];
        at += varint_store(at, key);
        at += varint_store(at, worker->sums[key]);
        worker->sums[key] = 0;
    }
    worker->rows.count = at - worker->rows.items;
    worker->keys.count = 0;
    return true;
}

static bool measure_chunk(void *context, const struct ctf_chunk_start *start, unsigned number,
                          struct error *error)
{
    struct scan *scan = context;
    struct worker *worker = &scan->workers[number];
    const struct ctf_trace *trace = worker->trace = scan->trace;
    if (!worker->sums && (!(worker->sums = calloc(key_count(trace), sizeof *worker->sums)) ||
                          !array_reserve(&worker->keys, key_count(trace))))
        return fail_memory(error);
    struct ctf_replay replay = { &trace->sources, &trace->index, CTF_STREAMS_UNMERGED,
                                 measure_event, worker };
    if (!ctf_replay_chunk(&replay, start, error))
        return false;
    if (worker->sums[ALL_EVENTS_KEY] > MAX_CHUNK_BYTES)
        return fail_limit(error, "a few events from number %" PRIu64 " on make over %d MiB of text",
                          start->first_event, MAX_CHUNK_BYTES >> 20);
    return store_row(worker, start->chunk) || fail_memory(error);
}

/* Passes on a chunk's row, which is the next unread one of some worker. */
static bool copy_row(void *context, size_t chunk, struct tally *tally, struct error *error)
{
    (void)error;
    for (struct worker *worker = ((struct scan *)context)->workers;; worker++) {
        if (worker->rows_read == worker->rows.count)
            continue;
        const uint8_t *at = worker->rows.items + worker->rows_read;
        if (varint_load(&at) != chunk)
            continue;
        for (uint64_t count = varint_load(&at); count--;) {
            uint64_t key = varint_load(&at);
            tally_add(tally, key, varint_load(&at));
        }
        worker->rows_read = at - worker->rows.items;
        return true;
    }
}

/* Every part of events.txt starts a chunk, and every chunk has lines. */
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

static bool make_tables(struct ctf_trace *trace, struct scan *scan, struct task *task)
{
    size_t classes = trace->class_names.starts.count;
    struct measurement measurement = {
        .measure = copy_row,
        .context = scan,
        .end_chunk = trace->index.chunks.count,
        .key_count = key_count(trace),
        .threads = 1, /* so that the chunks come in order */
    };
    if (!tables_measure(&trace->tables, &measurement, task))
        return false;
    if (!array_add(&trace->class_counts, classes) || !find_parts(trace))
        return fail_memory(&task->error);
    for (size_t i = 0; i < classes; i++)
        trace->class_counts.items[i] = tables_get(&trace->tables, count_key(trace, i)).total;
    return true;
}

bool ctf_index_and_measure(struct ctf_trace *trace, struct ctf_indexing indexing, struct task *task)
{
    struct scan scan = { .trace = trace };
    indexing.visit_chunk = measure_chunk;
    indexing.context = &scan;
    bool done = ctf_index_build(&trace->index, &trace->sources, &indexing, task) &&
                make_tables(trace, &scan, task);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        free(scan.workers[i].sums);
        array_free(&scan.workers[i].keys);
        array_free(&scan.workers[i].rows);
    }
    return done;
}
