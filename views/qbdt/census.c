#include "views/qbdt/census.h"

#include "decoder/qbdt/machine.h"
#include "views/qbdt/access_line.h"
#include "views/qbdt/call_line.h"
#include "views/qbdt/line.h"

struct scan {
    struct qbdt *qbdt;
    const struct progress *progress;
    atomic_size_t chunks_done;
    _Atomic uint64_t reads, writes;
    pthread_mutex_t lock; /* guards `guests` */
    struct map guests;    /* runs, by spot and function */
};

/* One chunk's count. A stretch is some instructions in a row of one function and thread. */
struct count {
    struct tally *tally;
    uint32_t function, thread;
    struct text lines; /* of the whole chunk */
    size_t lines_credited, reads_bytes, writes_bytes;
    uint64_t reads, writes;
    ARRAY(uint32_t) calls;
    struct map guests;
    bool failed;
};

struct selection census_selection(const struct trace *trace, size_t key)
{
    size_t first_thread = census_thread_key(trace, 0);
    if (key < WHOLE_LOGS)
        return (struct selection){ .log = (enum census_log)key };
    if (key >= first_thread)
        return (struct selection){ LOG_TRACE, .by_thread = true,
                                   .id = (uint32_t)(key - first_thread) };
    return (struct selection){ (enum census_log)((key - WHOLE_LOGS) % FUNCTION_LOGS),
                               .by_function = true,
                               .id = (uint32_t)((key - WHOLE_LOGS) / FUNCTION_LOGS) };
}

bool census_log_has_call(enum census_log log, const struct call *call)
{
    switch (log) {
    case LOG_EXTERNAL: return call->kind == CALL_OUTSIDE;
    case LOG_API: return call->api;
    case LOG_OBJC: return call->objc;
    case LOG_SYSCALLS: return call->kind == CALL_SYSTEM;
    default: return true;
    }
}

static void add_both(struct count *count, enum census_log log, uint32_t function, size_t bytes)
{
    tally_add(count->tally, log, bytes);
    tally_add(count->tally, census_function_key(function, log), bytes);
}

static void end_stretch(struct count *count, const struct trace *trace)
{
    size_t bytes = count->lines.length - count->lines_credited;
    add_both(count, LOG_TRACE, count->function, bytes);
    add_both(count, LOG_READS, count->function, count->reads_bytes);
    add_both(count, LOG_WRITES, count->function, count->writes_bytes);
    tally_add(count->tally, census_thread_key(trace, count->thread), bytes);
    count->lines_credited = count->lines.length;
    count->reads_bytes = count->writes_bytes = 0;
}

static void note_oddities(struct count *count, const struct qbdt *qbdt, const struct step *step)
{
    if (step->function != count->function || step->thread != count->thread) {
        end_stretch(count, qbdt->trace);
        count->function = step->function;
        count->thread = step->thread;
    }
    if (step->entered)
        count->failed |= !array_append(&count->calls, &step->call, 1);
    if (step->outgoing)
        count->failed |= !array_append(&count->calls, &step->outgoing, 1);
    if (qbdt->forms.list.items[step->spot].owner != step->function) {
        uint64_t *runs = map_add(&count->guests, (uint64_t)step->spot << 32 | step->function);
        count->failed |= !runs;
        if (runs)
            ++*runs;
    }
}

static void count_steps(struct count *count, struct qbdt *qbdt, struct replay *replay,
                        uint64_t first)
{
    struct numbering numbering = { 0 };
    uint64_t next_part = (first + PART_ITEMS - 1) / PART_ITEMS * PART_ITEMS;
    for (const struct step *step; (step = machine_step(replay));) {
        if (unlikely(step->number == next_part)) {
            qbdt->census.part_offsets.items[next_part / PART_ITEMS] = count->lines.length;
            next_part += PART_ITEMS;
        }
        if ((step->function ^ count->function) | (step->thread ^ count->thread) | step->entered |
            step->outgoing | (qbdt->forms.list.items[step->spot].owner ^ step->function))
            note_oddities(count, qbdt, step);
        line_write_inline(qbdt, replay, step, &numbering, &count->lines, true);
        if (step->access_count) {
            struct pen reads = COUNTING_PEN, writes = COUNTING_PEN;
            count->reads += pen_access_lines(&reads, qbdt, step, DIRECTION_READ, &numbering);
            count->writes += pen_access_lines(&writes, qbdt, step, DIRECTION_WRITE, &numbering);
            count->reads_bytes += reads.at;
            count->writes_bytes += writes.at;
        }
    }
    end_stretch(count, qbdt->trace);
}

static void count_call(struct count *count, const struct qbdt *qbdt, const struct replay *replay,
                       const struct call *call)
{
    struct text line = { .counting = true };
    call_write_tree_line(qbdt, replay, call, &line);
    if (call_is_traced(call)) {
        add_both(count, LOG_TREE, call->function, line.length);
        return;
    }
    tally_add(count->tally, LOG_TREE, line.length);
    line.length = 0;
    call_write_log_line(qbdt, replay, call, &line);
    for (enum census_log log = LOG_EXTERNAL; log < WHOLE_LOGS; log++)
        if (census_log_has_call(log, call))
            tally_add(count->tally, log, line.length);
}

static bool merge_guests(struct scan *scan, const struct map *guests)
{
    bool merged = true;
    struct map_slot entry;
    pthread_mutex_lock(&scan->lock);
    for (size_t cursor = 0; merged && map_next(guests, &cursor, &entry);) {
        uint64_t *runs = map_add(&scan->guests, entry.key);
        if ((merged = runs))
            *runs += entry.value;
    }
    pthread_mutex_unlock(&scan->lock);
    return merged;
}

static bool measure_chunk(void *context, size_t chunk, struct tally *tally, struct error *error)
{
    struct scan *scan = context;
    const struct trace *trace = scan->qbdt->trace;
    struct replay *replay = replay_open(trace, chunk, error);
    if (!replay)
        return false;
    struct count count = { .tally = tally, .lines.counting = true };
    count_steps(&count, scan->qbdt, replay, trace->firsts.items[chunk]);
    for (size_t i = 0; i < count.calls.count; i++)
        count_call(&count, scan->qbdt, replay, replay_call(replay, count.calls.items[i]));
    bool counted = !count.failed && merge_guests(scan, &count.guests);
    array_free(&count.calls);
    map_free(&count.guests);
    scan->reads += count.reads;
    scan->writes += count.writes;
    scan->progress->tell(scan->progress->context,
                         (unsigned)(1000 * ++scan->chunks_done / trace->chunks.count));
    return replay_close(replay, error) && (counted || fail_memory(error));
}

/* The scan gave each part's offset within its chunk. */
static void place_parts(struct census *census, const struct trace *trace)
{
    struct table_cursor at = { .table = tables_get(&census->tables, LOG_TRACE) };
    size_t part = 0;
    for (uint64_t before = 0; table_next(&at); before += at.bytes)
        for (; (uint64_t)part * PART_ITEMS < trace->firsts.items[at.chunk + 1]; part++)
            census->part_offsets.items[part] += before;
}

static int compare_guests(const void *a, const void *b)
{
    const struct guest *first = a, *second = b;
    return first->spot != second->spot ? ORDER(first->spot, second->spot)
                                       : ORDER(first->function, second->function);
}

static bool list_guests(struct census *census, const struct map *guests)
{
    struct map_slot entry;
    for (size_t cursor = 0; map_next(guests, &cursor, &entry);) {
        struct guest guest = { (uint32_t)(entry.key >> 32), (uint32_t)entry.key, entry.value };
        if (!array_append(&census->guests, &guest, 1))
            return false;
    }
    array_sort(&census->guests, compare_guests);
    return true;
}

bool census_take(struct qbdt *qbdt, const struct progress *progress, struct task *task)
{
    const struct trace *trace = qbdt->trace;
    struct census *census = &qbdt->census;
    struct scan scan = { .qbdt = qbdt, .progress = progress, .lock = PTHREAD_MUTEX_INITIALIZER };
    struct measurement measurement = {
        .measure = measure_chunk,
        .context = &scan,
        .end_chunk = trace->chunks.count,
        .key_count = census_thread_key(trace, (uint32_t)trace->threads.count),
        .threads = qbdt->threads,
    };
    if (!array_add(&census->part_offsets, trace_length(trace) / PART_ITEMS + 1))
        return fail_memory(&task->error);
    bool taken = tables_measure(&census->tables, &measurement, task) &&
                 (list_guests(census, &scan.guests) || fail_memory(&task->error));
    map_free(&scan.guests);
    if (taken)
        place_parts(census, trace);
    census->reads = scan.reads;
    census->writes = scan.writes;
    return taken;
}

void census_saved(struct census *census, struct saved *saved)
{
    tables_saved(&census->tables, saved);
    saved_array(saved, &census->part_offsets);
    saved_array(saved, &census->guests);
    saved_value(saved, &census->reads);
    saved_value(saved, &census->writes);
}

void census_free(struct census *census)
{
    tables_free(&census->tables);
    array_free(&census->part_offsets);
    array_free(&census->guests);
}
