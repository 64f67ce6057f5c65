#include "views/execution/size_pass.h"

#include "views/execution/access_line.h"
#include "views/execution/call_line.h"
#include "views/execution/line.h"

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
    size_t function_credited, thread_credited;
    size_t access_bytes[3], all_access_bytes[3]; /* by direction: the stretch's, and the chunk's */
    uint64_t accesses[3];
    struct numbering numbering;
    ARRAY(uint32_t) calls;
    struct map guests;
    struct footprint_maker footprint;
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

static void credit_function(struct count *count)
{
    size_t key = census_function_key(count->function, 0);
    tally_add(count->tally, key + LOG_TRACE, count->lines.length - count->function_credited);
    count->function_credited = count->lines.length;
    for (enum direction direction = DIRECTION_READ; direction <= DIRECTION_WRITE; direction++) {
        tally_add(count->tally, key + (direction == DIRECTION_READ ? LOG_READS : LOG_WRITES),
                  count->access_bytes[direction]);
        count->all_access_bytes[direction] += count->access_bytes[direction];
        count->access_bytes[direction] = 0;
    }
}

static void credit_thread(struct count *count, const struct trace *trace)
{
    tally_add(count->tally, census_thread_key(trace, count->thread),
              count->lines.length - count->thread_credited);
    count->thread_credited = count->lines.length;
}

static void begin_stretch(struct count *count, const struct trace *trace, const struct step *next)
{
    if (next->function != count->function)
        credit_function(count);
    if (next->thread != count->thread)
        credit_thread(count, trace);
    count->function = next->function;
    count->thread = next->thread;
    if (next->entered)
        count->failed |= !array_append(&count->calls, &next->call, 1);
}

ALWAYS_INLINE void count_plain_step(struct count *count, const struct qbdt *qbdt,
                                    const struct form *form, const struct plain_step *step,
                                    size_t *line_bytes)
{
    struct pen line = COUNTING_PEN;
    pen_plain_line(&line, &qbdt->forms, form, step, &count->numbering);
    *line_bytes += line.at;
    if (step->access_count) {
        for (unsigned i = 0; i < step->access_count; i++)
            footprint_note_small(&count->footprint, plain_access(step, i).address);
        struct pen lines = COUNTING_PEN;
        pen_plain_accesses(&lines, qbdt, form, step, &count->numbering);
        count->access_bytes[step->direction] += lines.at;
        count->accesses[step->direction] += step->access_count;
    }
}

__attribute__((noinline)) static bool count_dash(struct count *count, const struct qbdt *qbdt,
                                                 struct replay *replay, uint64_t limit)
{
    const struct form *forms = qbdt->forms.list.items;
    size_t line_bytes = 0;
    struct dash dash = dash_begin(replay, limit, true);
    while (likely(forms[dash.step.spot].plain_in == count->function) && dash_run(&dash)) {
        count_plain_step(count, qbdt, &forms[dash.step.spot], &dash.step, &line_bytes);
        if (!dash_advance(&dash))
            break;
    }
    count->lines.length += line_bytes;
    return dash_end(&dash);
}

static void count_step(struct count *count, const struct qbdt *qbdt, const struct replay *replay,
                       const struct step *step)
{
    const struct form *form = &qbdt->forms.list.items[step->spot];
    if (step->outgoing)
        count->failed |= !array_append(&count->calls, &step->outgoing, 1);
    if (form->plain_in != step->function &&
        qbdt->trace->code.spots.items[step->spot].owner != step->function) {
        uint64_t *runs = map_add(&count->guests, (uint64_t)step->spot << 32 | step->function);
        count->failed |= !runs;
        if (runs)
            ++*runs;
    }
    struct plain_step plain;
    if (form->is_plain && step_is_plain(replay, step, &plain)) {
        count_plain_step(count, qbdt, form, &plain, &count->lines.length);
        return;
    }
    line_write_fully(qbdt, replay, step, &count->lines);
    footprint_note_step(&count->footprint, qbdt->trace, step);
    for (enum direction direction = DIRECTION_READ; direction <= DIRECTION_WRITE; direction++) {
        struct pen lines = COUNTING_PEN;
        count->accesses[direction] +=
            pen_access_lines(&lines, qbdt, step, direction, &count->numbering);
        count->access_bytes[direction] += lines.at;
    }
}

static void count_steps(struct count *count, struct qbdt *qbdt, struct replay *replay,
                        uint64_t first)
{
    uint64_t next_part = (first + PART_ITEMS - 1) / PART_ITEMS * PART_ITEMS;
    for (const struct step *next; (next = dash_prepare(replay));) {
        begin_stretch(count, qbdt->trace, next);
        if (!count_dash(count, qbdt, replay, next_part))
            continue;
        const struct step *step = machine_step(replay);
        if (step->number == next_part) {
            qbdt->census.part_offsets.items[next_part / PART_ITEMS] = count->lines.length;
            next_part += PART_ITEMS;
        }
        count_step(count, qbdt, replay, step);
    }
    credit_function(count);
    credit_thread(count, qbdt->trace);
    tally_add(count->tally, LOG_TRACE, count->lines.length);
    tally_add(count->tally, LOG_READS, count->all_access_bytes[DIRECTION_READ]);
    tally_add(count->tally, LOG_WRITES, count->all_access_bytes[DIRECTION_WRITE]);
}

static void count_call(struct count *count, const struct qbdt *qbdt, const struct replay *replay,
                       const struct call *call)
{
    struct text line = { .counting = true };
    footprint_note_call(&count->footprint, qbdt->trace, replay, call);
    call_write_tree_line(qbdt, replay, call, &line);
    tally_add(count->tally, LOG_TREE, line.length);
    if (call_is_traced(call)) {
        tally_add(count->tally, census_function_key(call->function, LOG_TREE), line.length);
        return;
    }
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
    struct count count = { .tally = tally, .lines.counting = true, .footprint.arch = trace->arch };
    count_steps(&count, scan->qbdt, replay, trace->firsts.items[chunk]);
    for (size_t i = 0; i < count.calls.count; i++)
        count_call(&count, scan->qbdt, replay, replay_call(replay, count.calls.items[i]));
    count.failed |=
        !footprint_finish(&count.footprint, &scan->qbdt->census.footprints.items[chunk]);
    bool counted = !count.failed && merge_guests(scan, &count.guests);
    array_free(&count.calls);
    map_free(&count.guests);
    scan->reads += count.accesses[DIRECTION_READ];
    scan->writes += count.accesses[DIRECTION_WRITE];
    progress_tell(scan->progress, ++scan->chunks_done, trace->chunks.count);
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
    if (!array_add(&census->part_offsets, trace_length(trace) / PART_ITEMS + 1) ||
        !array_add(&census->footprints, trace->chunks.count))
        return fail_memory(&task->error);
    bool taken = tables_measure(&census->tables, &measurement, task) &&
                 (list_guests(census, &scan.guests) || fail_memory(&task->error));
    map_free(&scan.guests);
    if (taken)
        place_parts(census, trace);
    footprints_complete(census->footprints.items, trace);
    census->reads = scan.reads;
    census->writes = scan.writes;
    return taken;
}

void census_saved(struct census *census, struct saved *saved)
{
    tables_saved(&census->tables, saved);
    saved_array(saved, &census->part_offsets);
    saved_array(saved, &census->guests);
    saved_array(saved, &census->footprints);
    saved_value(saved, &census->reads);
    saved_value(saved, &census->writes);
}

void census_free(struct census *census)
{
    tables_free(&census->tables);
    array_free(&census->part_offsets);
    array_free(&census->guests);
    array_free(&census->footprints);
}
