#include "views/execution/diff/comparison.h"

#include "decoder/base/parallel.h"

typedef ARRAY(uint32_t) chunk_list;

/* Fills in the side's list of chunks, from the table of its thread's trace.txt. */
static bool list_chunks(const struct execution *execution, struct side *side, chunk_list *chunks)
{
    const struct trace *trace = execution->trace;
    if (side->thread == NO_THREAD)
        return true;
    size_t key = log_sizes_thread_key(trace, side->thread);
    for (struct table_cursor at = { .table = tables_get(&execution->log_sizes.tables, key) };
         table_next(&at);) {
        uint32_t chunk = (uint32_t)at.chunk;
        if (trace->firsts.items[chunk] <= side->last &&
            trace->firsts.items[chunk + 1] > side->first && !array_append(chunks, &chunk, 1))
            return false;
    }
    side->chunks = chunks->items;
    side->chunk_count = chunks->count;
    return true;
}

static bool align_sides(struct compared_runs *compared, struct side sides[SIDES],
                        const struct code_ids *ids, struct task *task)
{
    chunk_list chunks[SIDES] = { 0 };
    bool aligned =
        list_chunks(compared->executions[OURS], &sides[OURS], &chunks[OURS]) &&
                list_chunks(compared->executions[THEIRS], &sides[THEIRS], &chunks[THEIRS])
            ? alignment_add(&compared->runs.alignment, sides, ids,
                            compared->executions[OURS]->threads, task)
            : fail_memory(&task->error);
    array_free(&chunks[OURS]);
    array_free(&chunks[THEIRS]);
    return aligned;
}

/* The next thread that ran, from `*next` on, or NO_THREAD. */
static uint32_t next_thread(const struct trace *trace, uint32_t *next)
{
    while (*next < trace->threads.count)
        if (trace->threads.items[(*next)++].instructions)
            return *next - 1;
    return NO_THREAD;
}

/* Threads are paired in the order in which they first ran. */
static bool align_threads(struct compared_runs *compared, const struct code_ids *ids,
                          struct task *task)
{
    for (uint32_t next[SIDES] = { 0 };;) {
        struct side sides[SIDES];
        for (unsigned side = 0; side < SIDES; side++) {
            const struct trace *trace = compared->runs.traces[side];
            sides[side] =
                (struct side){ trace, next_thread(trace, &next[side]), .last = UINT64_MAX };
        }
        if (sides[OURS].thread == NO_THREAD && sides[THEIRS].thread == NO_THREAD)
            return true;
        if (!align_sides(compared, sides, ids, task))
            return false;
    }
}

/* Aligns two calls or, if `calls` is NULL, the whole runs. */
static bool compare_control(struct compared_runs *compared, const struct execution *ours,
                            const struct execution *theirs, struct side *calls, struct task *task)
{
    if (ours->trace->arch != theirs->trace->arch)
        return fail(&task->error,
                    "the traces cannot be compared: one is of %s code, and the other of %s code",
                    ours->trace->arch->name, theirs->trace->arch->name);
    *compared =
        (struct compared_runs){ { ours, theirs }, .runs.traces = { ours->trace, theirs->trace } };
    struct code_ids ids = { 0 };
    bool aligned =
        code_ids_make(&ids, compared->runs.traces, &task->error) &&
        (calls ? align_sides(compared, calls, &ids, task) : align_threads(compared, &ids, task));
    code_ids_free(&ids);
    return aligned && aligned_runs_cut(&compared->runs, &task->error);
}

struct counting {
    const struct aligned_runs *runs;
    struct compared_data *data;
    struct part_counts *counts;
};

static void note_first(struct shared_place *first, const struct pair *pair)
{
    const struct step *ours = pair->steps[OURS];
    if (!first->is_set)
        *first = (struct shared_place){
            { ours->number, pair->steps[THEIRS]->number }, ours->site, ours->function, true
        };
}

static void count_pair(void *context, const struct pair *pair)
{
    const struct counting *counting = context;
    struct part_counts *counts = counting->counts;
    bool is_main =
        trace_site(counting->runs->traces[OURS], pair->steps[OURS]->site)->module == MAIN_MODULE;
    if (pair_decision(counting->runs, pair).kind != DECISION_NONE) {
        counts->decisions++;
        if (is_main)
            note_first(&counts->firsts[FIRST_DECISION_IN_MAIN], pair);
    }
    if (pair_values_differ(counting->runs, &counting->data->inputs.relocations, pair)) {
        counts->values++;
        note_first(&counts->firsts[FIRST_VALUES], pair);
        if (is_main)
            note_first(&counts->firsts[FIRST_VALUES_IN_MAIN], pair);
    }
}

static bool count_part(void *context, size_t part, unsigned worker, struct error *error)
{
    (void)worker;
    struct part_counts counts = { 0 };
    struct counting counting = *(struct counting *)context;
    counting.counts = &counts;
    bool sound = pairs_visit(counting.runs, part,
                             &(struct pair_visitor){ count_pair, &counting, false }, error);
    counting.data->parts.items[part] = counts;
    return sound;
}

static bool compare_data(struct compared_data *data, const struct compared_runs *compared,
                         struct task *task)
{
    struct counting counting = { &compared->runs, data, NULL };
    return (array_add(&data->parts, compared->runs.parts.count) || fail_memory(&task->error)) &&
           differing_inputs_find(&data->inputs, &compared->runs, task) &&
           parallel_for(compared->executions[OURS]->threads, data->parts.count, count_part,
                        &counting, task);
}

static void free_control(void *compared)
{
    aligned_runs_free(&((struct compared_runs *)compared)->runs);
}

static void free_data(void *result)
{
    struct compared_data *data = result;
    differing_inputs_free(&data->inputs);
    array_free(&data->parts);
}

static bool index_other(void *unused, struct execution *execution, struct task *task)
{
    (void)unused;
    if (!execution_index(execution->other, execution->threads, &(struct progress){ 0 }, task))
        return false;
    execution_save(execution->other, task);
    return true;
}

static const struct result_type other_result = { .name = "other index",
                                                 .size = 1,
                                                 .make = index_other };

static bool make_control(void *compared, struct execution *execution, struct task *task)
{
    return compare_control(compared, execution, execution->other, NULL, task);
}

static const struct result_type control_result = { .name = "diff control",
                                                   .size = sizeof(struct compared_runs),
                                                   .needs = &other_result,
                                                   .make = make_control,
                                                   .free = free_control };

static bool make_data(void *data, struct execution *execution, struct task *task)
{
    return compare_data(data, execution_result_if_made(execution, &control_result), task);
}

static const struct result_type data_result = { .name = "diff data",
                                                .size = sizeof(struct compared_data),
                                                .needs = &control_result,
                                                .make = make_data,
                                                .free = free_data };

/* The innermost call at a moment, with its callees. */
static bool find_call(const struct execution *execution, struct moment moment, struct side *side,
                      struct error *error)
{
    struct call call;
    if (!execution_call_at(execution, moment, &call, error))
        return false;
    *side = (struct side){ execution->trace, call.thread, call.first, .last = call.last };
    return true;
}

/* The question has N as its moment, and M as its word. */
static bool compare_calls(struct comparison *comparison, const struct node *file, bool with_data,
                          struct task *task)
{
    const struct execution *execution = execution_of(file);
    struct moment other;
    struct side calls[SIDES];
    parse_moment(word_of(node_question(file)->word), &other);
    comparison->control = &comparison->own_control;
    comparison->data = with_data ? &comparison->own_data : NULL;
    return find_call(execution, node_question(file)->moment, &calls[OURS], &task->error) &&
           find_call(execution, other, &calls[THEIRS], &task->error) &&
           compare_control(&comparison->own_control, execution, execution, calls, task) &&
           (!with_data || compare_data(&comparison->own_data, comparison->control, task));
}

static bool compare_runs(struct comparison *comparison, struct execution *execution, bool with_data,
                         struct task *task)
{
    return (comparison->control = execution_result(execution, &control_result, task)) &&
           (!with_data || (comparison->data = execution_result(execution, &data_result, task)));
}

struct comparison *comparison_open(const struct node *file, bool with_data, struct task *task)
{
    struct comparison *comparison = calloc(1, sizeof *comparison);
    if (!comparison) {
        (void)fail_memory(&task->error);
        return NULL;
    }
    if (node_question(file)->word ? compare_calls(comparison, file, with_data, task)
                                  : compare_runs(comparison, execution_of(file), with_data, task))
        return comparison;
    comparison_close(comparison);
    return NULL;
}

void comparison_close(struct comparison *comparison)
{
    free_control(&comparison->own_control);
    free_data(&comparison->own_data);
    free(comparison);
}
