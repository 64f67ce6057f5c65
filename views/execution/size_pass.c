#include "views/execution/size_pass.h"

#include "views/execution/access_line.h"
#include "views/execution/call_line.h"
#include "views/execution/line.h"

struct scan {
    struct execution *execution;
    const struct progress *progress;
    atomic_size_t chunks_done;
    _Atomic uint64_t reads, writes;
    pthread_mutex_t lock; /* guards `guests` */
    struct map guests;    /* runs, by site and function */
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

struct selection log_sizes_selection(const struct trace *trace, size_t key)
{
    size_t first_thread = log_sizes_thread_key(trace, 0);
    if (key < WHOLE_LOGS)
        return (struct selection){ .log = (enum main_log)key };
    if (key >= first_thread)
        return (struct selection){ LOG_TRACE, .by_thread = true,
                                   .id = (uint32_t)(key - first_thread) };
    return (struct selection){ (enum main_log)((key - WHOLE_LOGS) % FUNCTION_LOGS),
                               .by_function = true,
                               .id = (uint32_t)((key - WHOLE_LOGS) / FUNCTION_LOGS) };
}

bool main_log_has_call(enum main_log log, const struct call *call)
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
    size_t key = log_sizes_function_key(count->function, 0);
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
    tally_add(count->tally, log_sizes_thread_key(trace, count->thread),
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

static void count_guest(struct count *count, uint32_t site)
{
    uint64_t *runs = map_add(&count->guests, (uint64_t)site << 32 | count->function);
    count->failed |= !runs;
    if (runs)
        ++*runs;
}

/* Gives the length of its line in trace.txt. */
ALWAYS_INLINE size_t count_plain_step(struct count *count, const struct execution *execution,
                                      const struct plain_step *step)
{
    struct line_writer line = COUNTING_WRITER;
    line_put_plain_line(&line, &execution->templates, step, &count->numbering);
    if (step->access_count) {
        for (unsigned i = 0; i < step->access_count; i++)
            footprint_note_small(&count->footprint, plain_access(step, i).address);
        struct line_writer lines = COUNTING_WRITER;
        line_put_plain_accesses(&lines, execution, step, &count->numbering);
        count->access_bytes[step->direction] += lines.at;
        count->accesses[step->direction] += step->access_count;
    }
    return line.at;
}

__attribute__((noinline)) static void count_full_step(struct count *count,
                                                      const struct execution *execution,
                                                      const struct replay *replay,
                                                      const struct step *step)
{
    if (step->outgoing)
        count->failed |= !array_append(&count->calls, &step->outgoing, 1);
    if (execution->templates.sites.items[step->site].owner != count->function)
        count_guest(count, step->site);
    line_write_fully(execution, replay, step, &count->lines);
    footprint_note_step(&count->footprint, execution->trace, step);
    for (enum direction direction = DIRECTION_READ; direction <= DIRECTION_WRITE; direction++) {
        struct line_writer lines = COUNTING_WRITER;
        count->accesses[direction] +=
            line_put_access_lines(&lines, execution, step, direction, &count->numbering);
        count->access_bytes[direction] += lines.at;
    }
}

__attribute__((noinline)) static void count_steps(struct count *count,
                                                  const struct execution *execution,
                                                  struct replay *replay, uint64_t last)
{
    const struct site_template *sites = execution->templates.sites.items;
    struct steps steps = steps_begin(replay, STEPS_OF_ALL(0, last));
    for (enum step_form form; (form = steps_next(&steps));) {
        if (likely(form == STEP_PLAIN)) {
            const struct plain_step *step = steps_plain(&steps);
            if (unlikely(sites[step->site].owner != count->function))
                count_guest(count, step->site);
            count->lines.length += count_plain_step(count, execution, step);
        } else if (form == STEP_CONTEXT) {
            begin_stretch(count, execution->trace, steps_full(&steps));
        } else {
            count_full_step(count, execution, replay, steps_full(&steps));
        }
    }
}

/* Also notes where in the chunk's text each part of trace/ starts. */
static void count_chunk(struct count *count, struct execution *execution, struct replay *replay,
                        size_t chunk)
{
    const uint64_t *firsts = execution->trace->firsts.items;
    for (uint64_t part = firsts[chunk] / PART_ITEMS; part * PART_ITEMS < firsts[chunk + 1];
         part++) {
        if (part * PART_ITEMS >= firsts[chunk])
            execution->log_sizes.part_offsets.items[part] = count->lines.length;
        count_steps(count, execution, replay, (part + 1) * PART_ITEMS - 1);
    }
    credit_function(count);
    credit_thread(count, execution->trace);
    tally_add(count->tally, LOG_TRACE, count->lines.length);
    tally_add(count->tally, LOG_READS, count->all_access_bytes[DIRECTION_READ]);
    tally_add(count->tally, LOG_WRITES, count->all_access_bytes[DIRECTION_WRITE]);
}

static void count_call(struct count *count, struct execution *execution,
                       const struct replay *replay, const struct call *call)
{
    struct text line = { .counting = true };
    footprint_note_call(&count->footprint, execution->trace, replay, call);
    call_write_tree_line(execution, replay, call, &line);
    tally_add(count->tally, LOG_TREE, line.length);
    if (call_is_traced(call)) {
        tally_add(count->tally, log_sizes_function_key(call->function, LOG_TREE), line.length);
        tally_add(count->tally, log_sizes_calls_key(execution->trace, call->function), 1);
        return;
    }
    count->failed |= !name_uses_add(&execution->log_sizes.name_uses, execution->trace, call);
    line.length = 0;
    call_write_log_line(execution, replay, call, &line);
    for (enum main_log log = LOG_EXTERNAL; log < WHOLE_LOGS; log++)
        if (main_log_has_call(log, call))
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
    const struct trace *trace = scan->execution->trace;
    struct replay *replay = replay_open(trace, chunk, error);
    if (!replay)
        return false;
    struct count count = { .tally = tally, .lines.counting = true, .footprint.arch = trace->arch };
    count_chunk(&count, scan->execution, replay, chunk);
    for (size_t i = 0; i < count.calls.count; i++)
        count_call(&count, scan->execution, replay, replay_call(replay, count.calls.items[i]));
    count.failed |=
        !footprint_finish(&count.footprint, &scan->execution->log_sizes.footprints.items[chunk]);
    bool counted = !count.failed && merge_guests(scan, &count.guests);
    array_free(&count.calls);
    map_free(&count.guests);
    scan->reads += count.accesses[DIRECTION_READ];
    scan->writes += count.accesses[DIRECTION_WRITE];
    progress_tell(scan->progress, ++scan->chunks_done, trace->chunks.count);
    return replay_close(replay, error) && (counted || fail_memory(error));
}

/* The scan gave each part's offset within its chunk. */
static void place_parts(struct log_sizes *log_sizes, const struct trace *trace)
{
    struct table_cursor at = { .table = tables_get(&log_sizes->tables, LOG_TRACE) };
    size_t part = 0;
    for (uint64_t before = 0; table_next(&at); before += at.bytes)
        for (; (uint64_t)part * PART_ITEMS < trace->firsts.items[at.chunk + 1]; part++)
            log_sizes->part_offsets.items[part] += before;
}

static int compare_guests(const void *a, const void *b)
{
    const struct guest *first = a, *second = b;
    return first->site != second->site ? ORDER(first->site, second->site)
                                       : ORDER(first->function, second->function);
}

static bool list_guests(struct log_sizes *log_sizes, const struct map *guests)
{
    struct map_slot entry;
    for (size_t cursor = 0; map_next(guests, &cursor, &entry);) {
        struct guest guest = { (uint32_t)(entry.key >> 32), (uint32_t)entry.key, entry.value };
        if (!array_append(&log_sizes->guests, &guest, 1))
            return false;
    }
    array_sort(&log_sizes->guests, compare_guests);
    return true;
}

bool size_pass_run(struct execution *execution, const struct progress *progress, struct task *task)
{
    const struct trace *trace = execution->trace;
    struct log_sizes *log_sizes = &execution->log_sizes;
    struct scan scan = { .execution = execution,
                         .progress = progress,
                         .lock = PTHREAD_MUTEX_INITIALIZER };
    struct measurement measurement = {
        .measure = measure_chunk,
        .context = &scan,
        .end_chunk = trace->chunks.count,
        .key_count = log_sizes_calls_key(trace, (uint32_t)trace->functions.count),
        .threads = execution->threads,
    };
    pthread_mutex_init(&log_sizes->name_uses.lock, NULL);
    if (!array_add(&log_sizes->part_offsets, trace_length(trace) / PART_ITEMS + 1) ||
        !array_add(&log_sizes->footprints, trace->chunks.count))
        return fail_memory(&task->error);
    bool taken = tables_measure(&log_sizes->tables, &measurement, task) &&
                 (list_guests(log_sizes, &scan.guests) || fail_memory(&task->error));
    map_free(&scan.guests);
    if (taken)
        place_parts(log_sizes, trace);
    footprints_complete(log_sizes->footprints.items, trace);
    log_sizes->reads = scan.reads;
    log_sizes->writes = scan.writes;
    return taken;
}

void log_sizes_saved(struct log_sizes *log_sizes, struct saved *saved)
{
    tables_saved(&log_sizes->tables, saved);
    saved_array(saved, &log_sizes->part_offsets);
    saved_array(saved, &log_sizes->guests);
    saved_array(saved, &log_sizes->footprints);
    saved_value(saved, &log_sizes->reads);
    saved_value(saved, &log_sizes->writes);
}

void log_sizes_free(struct log_sizes *log_sizes)
{
    tables_free(&log_sizes->tables);
    array_free(&log_sizes->part_offsets);
    array_free(&log_sizes->guests);
    array_free(&log_sizes->footprints);
    name_uses_free(&log_sizes->name_uses);
}
