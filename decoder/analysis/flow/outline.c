#include "decoder/analysis/flow/outline.h"

/* Turns runs into sections. It starts afresh with each turn of a thread. */
struct outliner {
    const struct outline *outline;
    struct sections *out;
    /* In a scan of the whole trace, sections are measured and only those that cross are kept. */
    uint64_t *chunk_bytes;
    struct section_sizer sizer;
    struct passes passes;
    struct section open; /* none if its `first` is `next` */
    uint64_t next;       /* the instruction after those seen */
    size_t chunk;        /* that holds `next` */
    uint32_t thread;
};

static size_t chunk_of(const struct outliner *outliner, uint64_t number)
{
    const struct trace *trace = outliner->outline->trace;
    return number >= trace->firsts.items[outliner->chunk] ? outliner->chunk
                                                          : trace_chunk_of(trace, number);
}

/* Gives out a section that ends just before `end`, unless that leaves it empty. */
static bool emit(struct outliner *outliner, struct section section, uint64_t end)
{
    if (section.first >= end)
        return true;
    section.last = end - 1;
    if (outliner->chunk_bytes) {
        size_t chunk = chunk_of(outliner, section.first);
        outliner->chunk_bytes[chunk] += outliner->sizer.size(outliner->sizer.context, &section);
        if (chunk == chunk_of(outliner, section.last))
            return true;
    }
    return array_append(&outliner->out->list, &section, 1);
}

static bool note_open_section(void *context, struct pass *pass)
{
    const struct outliner *outliner = context;
    pass->before = outliner->open;
    if (outliner->chunk_bytes)
        pass->bytes_before = outliner->chunk_bytes[chunk_of(outliner, pass->before.first)];
    return true;
}

/* A long pass takes the place of all that was given out since it began. */
static bool fold(void *context, const struct pass *pass, uint64_t instructions)
{
    (void)instructions;
    struct outliner *outliner = context;
    struct sections *out = outliner->out;
    if (pass->own.iterations < FOLD_ITERATIONS)
        return true;
    while (out->list.count && out->list.items[out->list.count - 1].first >= pass->before.first)
        out->list.count--;
    if (outliner->chunk_bytes) {
        size_t chunk = chunk_of(outliner, pass->before.first);
        outliner->chunk_bytes[chunk] = pass->bytes_before;
        while (++chunk <= outliner->chunk)
            outliner->chunk_bytes[chunk] = 0;
    }
    outliner->open.first = outliner->next;
    return emit(outliner, pass->before, pass->own.first) &&
           emit(outliner, pass->own, outliner->next);
}

static bool end_turn(struct outliner *outliner)
{
    if (!passes_end(&outliner->passes,
                    &(struct pass_observer){ note_open_section, fold, outliner }) ||
        !emit(outliner, outliner->open, outliner->next))
        return false;
    outliner->open.first = outliner->next;
    return true;
}

static bool fold_run(struct outliner *outliner, const struct run *run,
                     struct loop_position position)
{
    if ((run->thread != outliner->thread && !end_turn(outliner)) ||
        !passes_follow(&outliner->passes, &outliner->outline->nest, run, position,
                       &(struct pass_observer){ note_open_section, fold, outliner }))
        return false;
    if (outliner->open.first == outliner->next || outliner->open.function != run->function) {
        if (!emit(outliner, outliner->open, outliner->next))
            return false;
        outliner->open =
            (struct section){ .first = run->first, .function = run->function, .site = run->site };
    }
    outliner->thread = run->thread;
    outliner->next = run->first + run->length;
    return true;
}

struct scan {
    struct run_source source;
    struct outline *outline;
    struct outliner outliner;
    uint32_t thread;
    struct map open_counts; /* by thread and loop: more than 1 in recursion */
    struct passes threads[];
};

static bool count_entry(void *context, struct pass *pass)
{
    struct scan *scan = context;
    uint64_t *open = map_add(&scan->open_counts, pair_key(scan->thread, pass->loop));
    if (open)
        ++*open;
    scan->outline->totals.items[pass->loop - 1].entries++;
    return open;
}

static bool count_instructions(void *context, const struct pass *pass, uint64_t instructions)
{
    struct scan *scan = context;
    if (!--*map_find(&scan->open_counts, pair_key(scan->thread, pass->loop)))
        scan->outline->totals.items[pass->loop - 1].instructions += instructions;
    return true;
}

static bool take_runs(void *state, void *output, size_t chunk, struct error *error)
{
    struct scan *scan = state;
    const struct run_list *runs = output;
    const struct outline *outline = scan->outline;
    const struct pass_observer counter = { count_entry, count_instructions, scan };
    scan->outliner.chunk = chunk;
    for (size_t i = 0; i < runs->list.count; i++) {
        const struct run *run = &runs->list.items[i];
        struct loop_position position = loop_position_of(&outline->nest, outline->graph, run);
        scan->thread = run->thread;
        if (!passes_follow(&scan->threads[run->thread], &outline->nest, run, position, &counter) ||
            !fold_run(&scan->outliner, run, position))
            return fail_memory(error);
    }
    return true;
}

static int by_instructions(const void *a, const void *b)
{
    const struct loop_total *first = a, *second = b;
    int order = ORDER(second->instructions, first->instructions);
    return order ? order : ORDER(first->head->first, second->head->first);
}

static bool finish_scan(void *state, struct task *task)
{
    struct scan *scan = state;
    for (scan->thread = 0; scan->thread < scan->source.trace->threads.count; scan->thread++)
        passes_end(&scan->threads[scan->thread],
                   &(struct pass_observer){ count_entry, count_instructions, scan });
    array_sort(&scan->outline->totals, by_instructions);
    return end_turn(&scan->outliner) || fail_memory(&task->error);
}

static void close_scan(void *state)
{
    struct scan *scan = state;
    for (size_t i = 0; i < scan->source.trace->threads.count; i++)
        array_free(&scan->threads[i].open);
    map_free(&scan->open_counts);
    array_free(&scan->outliner.passes.open);
    free(scan);
}

static void point_at_heads(struct outline *outline)
{
    for (size_t i = 0; i < outline->totals.count; i++)
        outline->totals.items[i].head =
            &outline->graph->vertices.items[outline->totals.items[i].head_id];
}

bool outline_consumer(struct outline *outline, const struct trace *trace, const struct graph *graph,
                      struct section_sizer sizer, struct scan_consumer *consumer, struct task *task)
{
    *outline = (struct outline){ .trace = trace, .graph = graph };
    const struct nest *nest = &outline->nest;
    if (!nest_find(&outline->nest, graph, trace_site_count(trace), task))
        return false;
    struct scan *scan = array_add(&outline->totals, nest->loops.count - 1) &&
                                array_add(&outline->chunk_bytes, trace->chunks.count)
                            ? calloc(1, sizeof *scan + trace->threads.count * sizeof *scan->threads)
                            : NULL;
    if (!scan)
        return fail_memory(&task->error);
    for (size_t i = 1; i < nest->loops.count; i++)
        outline->totals.items[i - 1].head_id = nest->loops.items[i].head;
    point_at_heads(outline);
    scan->source = (struct run_source){ trace, .starts = nest->borders.items };
    scan->outline = outline;
    scan->outliner = (struct outliner){ .outline = outline,
                                        .out = &outline->crossing,
                                        .chunk_bytes = outline->chunk_bytes.items,
                                        .sizer = sizer };
    *consumer = run_list_consumer(&scan->source);
    consumer->merge = take_runs;
    consumer->finish = finish_scan;
    consumer->close = close_scan;
    return true;
}

void outline_saved(struct outline *outline, const struct trace *trace, const struct graph *graph,
                   struct saved *saved)
{
    saved_array(saved, &outline->nest.loops);
    saved_array(saved, &outline->nest.innermost);
    saved_array(saved, &outline->nest.borders);
    saved_array(saved, &outline->totals);
    saved_array(saved, &outline->crossing.list);
    saved_array(saved, &outline->chunk_bytes);
    if (outline->trace) /* it is being saved, and others may be reading it */
        return;
    outline->trace = trace;
    outline->graph = graph;
    point_at_heads(outline);
}

void outline_free(struct outline *outline)
{
    nest_free(&outline->nest);
    array_free(&outline->totals);
    array_free(&outline->crossing.list);
    array_free(&outline->chunk_bytes);
}

/* The kept section that holds both `number` and the instruction before it, or NULL. */
static const struct section *crossing_at(const struct outline *outline, uint64_t number)
{
    const struct section *list = outline->crossing.list.items;
    size_t begun = count_while(i, outline->crossing.list.count, list[i].first < number);
    return begun && list[begun - 1].last >= number ? &list[begun - 1] : NULL;
}

static bool fold_range(const struct outline *outline, size_t chunk, uint64_t first, uint64_t end,
                       struct sections *sections, struct error *error)
{
    struct outliner outliner = {
        .outline = outline, .out = sections, .open.first = first, .next = first
    };
    struct run_list runs = { 0 };
    struct run_source source = { outline->trace, .starts = outline->nest.borders.items };
    bool read = run_list_read(&runs, &source, chunk, first, end, error);
    bool folded = read;
    for (size_t i = 0; folded && i < runs.list.count; i++)
        folded = fold_run(&outliner, &runs.list.items[i],
                          loop_position_of(&outline->nest, outline->graph, &runs.list.items[i]));
    folded = folded && end_turn(&outliner);
    run_list_free(&runs);
    array_free(&outliner.passes.open);
    return read && (folded || fail_memory(error));
}

bool outline_read(const struct outline *outline, size_t chunk, struct sections *sections,
                  struct error *error)
{
    uint64_t first = outline->trace->firsts.items[chunk],
             end = outline->trace->firsts.items[chunk + 1];
    const struct section *incoming = crossing_at(outline, first),
                         *outgoing = crossing_at(outline, end);
    if (incoming && incoming == outgoing)
        return true;
    first = incoming ? incoming->last + 1 : first;
    end = outgoing ? outgoing->first : end;
    return (first >= end || fold_range(outline, chunk, first, end, sections, error)) &&
           (!outgoing || array_append(&sections->list, outgoing, 1) || fail_memory(error));
}
