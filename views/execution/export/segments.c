#include "views/execution/export/segments.h"

#include "views/execution/execution.h"

struct scan {
    struct segments *segments;
    const struct segment_format *format;
    const struct execution *execution;
    struct segment **latest; /* visits, by thread */
};

struct segment *visits_get(struct visits *visits, const struct step *step)
{
    uint64_t *place = map_add(&visits->places, step->thread);
    if (!place)
        return NULL;
    if (*place)
        return visits->list.items[*place - 1];
    struct segment *visit = calloc(1, visits->format->visit_size);
    if (!visit || !array_append(&visits->list, &visit, 1)) {
        free(visit);
        return NULL;
    }
    *place = visits->list.count;
    visit->thread = step->thread;
    visit->first = step->number;
    return visit;
}

static void drop_visit(const struct segment_format *format, struct segment *visit)
{
    if (visit && format->release)
        format->release(visit);
    free(visit);
}

static void drop_visits(const struct segment_format *format, struct visits *visits)
{
    for (size_t i = 0; i < visits->list.count; i++)
        drop_visit(format, visits->list.items[i]);
    array_free(&visits->list);
    map_free(&visits->places);
}

static bool merge_visits(void *state, void *output, size_t chunk, struct error *error)
{
    (void)chunk;
    struct scan *scan = state;
    struct visits *visits = output;
    struct text *leads = &scan->segments->leads;
    if (!array_reserve(&scan->segments->list, visits->list.count))
        return fail_memory(error);
    for (size_t i = 0; i < visits->list.count; i++) {
        struct segment *visit = visits->list.items[i], **latest = &scan->latest[visit->thread];
        visit->lead_offset = leads->length;
        if (scan->format->join)
            scan->format->join(scan->execution, visit, *latest, leads);
        visit->lead_bytes = (uint32_t)(leads->length - visit->lead_offset);
        scan->segments->list.items[scan->segments->list.count++] = *visit;
        visits->list.items[i] = *latest;
        *latest = visit;
    }
    drop_visits(scan->format, visits);
    return true;
}

static int compare_segments(const void *a, const void *b)
{
    const struct segment *first = a, *second = b;
    return first->thread != second->thread ? ORDER(first->thread, second->thread)
                                           : ORDER(first->first, second->first);
}

static bool finish_threads(const struct scan *scan, struct error *error)
{
    struct segments *segments = scan->segments;
    size_t *starts = array_add(&segments->starts, scan->execution->trace->threads.count + 1);
    if (!starts)
        return fail_memory(error);
    array_sort(&segments->list, compare_segments);
    for (size_t thread = 0, at = 0; thread + 1 < segments->starts.count; starts[++thread] = at) {
        while (at < segments->list.count && segments->list.items[at].thread == thread)
            at++;
        if (scan->format->finish && at > starts[thread])
            scan->format->finish(scan->execution, &segments->list.items[starts[thread]],
                                 at - starts[thread], &segments->leads);
    }
    return !segments->leads.failed || fail_memory(error);
}

struct segments_log {
    const struct segment_format *format;
    const struct segments *segments;
};

/* The log's chunks are the thread's segments, and its key is the first of them. */
static bool write_segment(const struct log *log, size_t index, struct span span, struct text *out,
                          struct error *error)
{
    (void)span;
    const struct execution *execution = log->trace;
    const struct segments_log *context = log->context;
    const struct segments *segments = context->segments;
    const struct segment *segment = &segments->list.items[log->key + index];
    if (out->counting) {
        out->length += segment->lead_bytes + segment->body_bytes;
        return true;
    }
    struct replay *replay =
        replay_open(execution->trace, trace_chunk_of(execution->trace, segment->first), error);
    if (!replay)
        return false;
    text_bytes(out, segments->leads.data + segment->lead_offset, segment->lead_bytes);
    context->format->write(execution, replay, segment, out);
    return replay_close(replay, error);
}

static bool begin_visits(const void *state, void *output, size_t chunk, struct error *error)
{
    (void)chunk, (void)error;
    const struct scan *scan = state;
    *(struct visits *)output =
        (struct visits){ .execution = scan->execution, .format = scan->format };
    return true;
}

static bool end_visits(const void *state, void *output, const struct replay *replay,
                       struct error *error)
{
    const struct scan *scan = state;
    struct visits *visits = output;
    for (size_t i = 0; scan->format->end && !visits->failed && i < visits->list.count; i++)
        visits->failed = !scan->format->end(scan->execution, replay, visits->list.items[i]);
    return !visits->failed || fail_memory(error);
}

static bool finish_scan(void *scan, struct task *task)
{
    return finish_threads(scan, &task->error);
}

static void free_visits(void *output)
{
    struct visits *visits = output;
    drop_visits(visits->format, visits);
}

static void close_scan(void *state)
{
    struct scan *scan = state;
    for (size_t i = 0; i < scan->execution->trace->threads.count; i++)
        drop_visit(scan->format, scan->latest[i]);
    free(scan->latest);
    free(scan);
}

bool segments_scan(struct segments *segments, const struct segment_format *format,
                   const struct execution *execution, struct scan_consumer *consumer,
                   struct task *task)
{
    struct scan *scan = malloc(sizeof *scan);
    struct segment **latest = calloc(execution->trace->threads.count + 1, sizeof(struct segment *));
    if (!scan || !latest) {
        free(scan);
        free(latest);
        return fail_memory(&task->error);
    }
    *scan = (struct scan){
        .segments = segments, .format = format, .execution = execution, .latest = latest
    };
    *consumer = (struct scan_consumer){ .state = scan,
                                        .output_size = sizeof(struct visits),
                                        .begin = begin_visits,
                                        .step = format->step,
                                        .end = end_visits,
                                        .merge = merge_visits,
                                        .finish = finish_scan,
                                        .free_output = free_visits,
                                        .close = close_scan };
    return true;
}

void segments_release(void *result)
{
    struct segments *segments = result;
    array_free(&segments->list);
    array_free(&segments->starts);
    text_free(&segments->leads);
}

void segments_saved(void *result, struct execution *execution, struct saved *saved)
{
    (void)execution;
    struct segments *segments = result;
    saved_array(saved, &segments->list);
    saved_array(saved, &segments->starts);
    text_saved(&segments->leads, saved);
}

const struct segment *segments_of_thread(const struct segments *segments, uint32_t thread,
                                         size_t *count)
{
    size_t first = segments->starts.items[thread];
    *count = segments->starts.items[thread + 1] - first;
    return &segments->list.items[first];
}

bool segments_log(const struct segment_format *format, struct execution *execution, uint32_t thread,
                  struct log *log, struct task *task)
{
    const struct segments *segments = execution_result(execution, format->result, task);
    if (!segments)
        return false;
    struct segments_log *context = malloc(sizeof *context);
    if (!context)
        return fail_memory(&task->error);
    *context = (struct segments_log){ format, segments };
    log->key = segments_of_thread(segments, thread, &log->chunk_count) - segments->list.items;
    log->write = write_segment;
    log->close = log_free_context;
    log->trace = execution;
    log->context = context;
    return true;
}
