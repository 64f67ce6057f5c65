#include "views/execution/export/segments.h"

#include "decoder/base/parallel.h"
#include "views/execution/execution.h"

struct scan {
    struct shares *shares;
    const struct share_format *format;
    const struct qbdt *qbdt;
    struct visits *slots;
    struct share **latest; /* visits, by thread */
};

struct share *visits_get(struct visits *visits, const struct step *step)
{
    uint64_t *place = map_add(&visits->places, step->thread);
    if (!place)
        return NULL;
    if (*place)
        return visits->list.items[*place - 1];
    struct share *visit = calloc(1, visits->size);
    if (!visit || !array_append(&visits->list, &visit, 1)) {
        free(visit);
        return NULL;
    }
    *place = visits->list.count;
    visit->thread = step->thread;
    visit->first = step->number;
    return visit;
}

static void drop_visit(const struct share_format *format, struct share *visit)
{
    if (visit && format->release)
        format->release(visit);
    free(visit);
}

static void drop_visits(const struct share_format *format, struct visits *visits)
{
    for (size_t i = 0; i < visits->list.count; i++)
        drop_visit(format, visits->list.items[i]);
    array_free(&visits->list);
    map_free(&visits->places);
}

static bool measure_chunk(void *context, size_t chunk, unsigned slot, struct error *error)
{
    struct scan *scan = context;
    struct replay *replay = replay_open(scan->qbdt->trace, chunk, error);
    if (!replay)
        return false;
    scan->slots[slot].size = scan->format->visit_size;
    bool measured = scan->format->measure(scan->qbdt, replay, &scan->slots[slot]);
    return replay_close(replay, error) && (measured || fail_memory(error));
}

static bool join_chunk(void *context, size_t chunk, unsigned slot, bool *done, struct task *task)
{
    (void)chunk, (void)done;
    struct scan *scan = context;
    struct visits *visits = &scan->slots[slot];
    struct text *leads = &scan->shares->leads;
    if (!array_reserve(&scan->shares->list, visits->list.count))
        return fail_memory(&task->error);
    for (size_t i = 0; i < visits->list.count; i++) {
        struct share *visit = visits->list.items[i], **latest = &scan->latest[visit->thread];
        visit->lead_offset = leads->length;
        if (scan->format->join)
            scan->format->join(scan->qbdt, visit, *latest, leads);
        visit->lead_bytes = (uint32_t)(leads->length - visit->lead_offset);
        scan->shares->list.items[scan->shares->list.count++] = *visit;
        visits->list.items[i] = *latest;
        *latest = visit;
    }
    drop_visits(scan->format, visits);
    return task_continue(task);
}

static int compare_shares(const void *a, const void *b)
{
    const struct share *first = a, *second = b;
    return first->thread != second->thread ? ORDER(first->thread, second->thread)
                                           : ORDER(first->first, second->first);
}

static bool finish_threads(const struct scan *scan, struct error *error)
{
    struct shares *shares = scan->shares;
    size_t *starts = array_add(&shares->starts, scan->qbdt->trace->threads.count + 1);
    if (!starts)
        return fail_memory(error);
    array_sort(&shares->list, compare_shares);
    for (size_t thread = 0, at = 0; thread + 1 < shares->starts.count; starts[++thread] = at) {
        while (at < shares->list.count && shares->list.items[at].thread == thread)
            at++;
        if (scan->format->finish && at > starts[thread])
            scan->format->finish(scan->qbdt, &shares->list.items[starts[thread]],
                                 at - starts[thread], &shares->leads);
    }
    shares->format = scan->format;
    return !shares->leads.failed || fail_memory(error);
}

static bool scan_trace(void *context, struct task *task)
{
    struct scan *scan = context;
    const struct trace *trace = scan->qbdt->trace;
    const struct pipeline pipeline = { measure_chunk, join_chunk, scan };
    unsigned threads = scan->qbdt->threads, slot_count = pipeline_slots(threads);
    scan->slots = calloc(slot_count, sizeof *scan->slots);
    scan->latest = calloc(trace->threads.count, sizeof(struct share *));
    bool scanned = scan->slots && scan->latest
                       ? pipeline_run(&pipeline, threads, trace->chunks.count, task) &&
                             finish_threads(scan, &task->error)
                       : fail_memory(&task->error);
    for (unsigned i = 0; scan->slots && i < slot_count; i++)
        drop_visits(scan->format, &scan->slots[i]);
    for (size_t i = 0; scan->latest && i < trace->threads.count; i++)
        drop_visit(scan->format, scan->latest[i]);
    free(scan->slots);
    free(scan->latest);
    if (!scanned)
        shares_free(scan->shares);
    return scanned;
}

const struct share *shares_get(struct shares *shares, const struct share_format *format,
                               const struct qbdt *qbdt, uint32_t thread, size_t *count,
                               struct task *task)
{
    struct scan scan = { .shares = shares, .format = format, .qbdt = qbdt };
    if (!once_run(&shares->once, scan_trace, &scan, task))
        return NULL;
    size_t first = shares->starts.items[thread];
    *count = shares->starts.items[thread + 1] - first;
    return &shares->list.items[first];
}

/* The log's chunks are the thread's shares, and its key is the first of them. */
static bool write_share(const struct log *log, size_t index, struct span span, struct text *out,
                        struct error *error)
{
    (void)span;
    const struct qbdt *qbdt = log->trace;
    const struct shares *shares = log->context;
    const struct share *share = &shares->list.items[log->key + index];
    if (out->counting) {
        out->length += share->lead_bytes + share->body_bytes;
        return true;
    }
    struct replay *replay =
        replay_open(qbdt->trace, trace_chunk_of(qbdt->trace, share->first), error);
    if (!replay)
        return false;
    text_bytes(out, shares->leads.data + share->lead_offset, share->lead_bytes);
    shares->format->write(qbdt, replay, share, out);
    return replay_close(replay, error);
}

bool shares_open(struct shares *shares, const struct share_format *format, const struct qbdt *qbdt,
                 uint32_t thread, struct log *log, struct task *task)
{
    const struct share *first = shares_get(shares, format, qbdt, thread, &log->chunk_count, task);
    if (!first)
        return false;
    log->write = write_share;
    log->trace = qbdt;
    log->context = shares;
    log->key = first - shares->list.items;
    return true;
}

void shares_free(struct shares *shares)
{
    array_free(&shares->list);
    array_free(&shares->starts);
    text_free(&shares->leads);
}
