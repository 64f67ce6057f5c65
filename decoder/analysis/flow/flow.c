#include "decoder/analysis/flow/flow.h"

#include "decoder/base/hash.h"
#include "decoder/trace/addresses.h"

/* What the scan remembers of a call that is under way. */
struct frame {
    uint32_t routine;
    uint32_t site;     /* that it ran last, or NO_SITE */
    uint32_t place;    /* an id for the pair of routine and site */
    uint32_t last_run; /* the id of the counted run that ended there, or 0 */
    uint32_t stack;
    bool beyond; /* there was no room for its stack, so `stack` has only the outer calls */
};

struct thread_state {
    ARRAY(struct frame) frames; /* by depth */
    uint64_t jump;              /* the indirect branch that waits for its target, if `jump_site` */
    uint32_t jump_site;
};

struct scan {
    struct run_source source;
    struct control_flow *flow;
    const struct trace *trace;
    ARRAY(struct counted_run) counted_runs;
    /* Each gives an id, which is 1 more than an index in the matching array. */
    struct map places, addresses, run_ids, arc_ids, indirect_ids, stack_ids, external_ids;
    struct thread_state threads[];
};

/* Numbers the keys from 1 as they come. 0 if memory ran out. */
static uint32_t intern(struct map *map, uint64_t key)
{
    uint64_t *id = map_add(map, key);
    if (id && !*id)
        *id = map->count;
    return id ? (uint32_t)*id : 0;
}

static bool count_arc(struct scan *scan, const struct frame *from, uint32_t callee, bool is_tail)
{
    struct control_flow *flow = scan->flow;
    struct arc arc = { from->routine, from->site, callee, is_tail, 0 };
    uint32_t id = intern(&scan->arc_ids, pair_key(from->place, callee << 1 | is_tail));
    if (!id || (id > flow->site_arcs.count && !array_append(&flow->site_arcs, &arc, 1)))
        return false;
    flow->site_arcs.items[id - 1].count++;
    return true;
}

static bool count_indirect(struct scan *scan, struct thread_state *thread, bool has_target,
                           uint64_t target)
{
    struct control_flow *flow = scan->flow;
    uint64_t site = trace_site_shown(scan->trace, thread->jump_site);
    struct indirect pair = { site, has_target ? target : 0, 0, thread->jump, has_target };
    uint32_t from = intern(&scan->addresses, site), to = intern(&scan->addresses, pair.target);
    uint32_t id = from && to ? intern(&scan->indirect_ids, pair_key(from, has_target ? to : 0)) : 0;
    if (!id || (id > flow->indirects.count && !array_append(&flow->indirects, &pair, 1)))
        return false;
    struct indirect *found = &flow->indirects.items[id - 1];
    found->count++;
    found->first = min_u64(found->first, thread->jump);
    thread->jump_site = NO_SITE;
    return true;
}

/* `frame` comes with its caller's stack. This adds the frame's own routine to it. */
static bool extend_stack(struct scan *scan, struct frame *frame)
{
    struct control_flow *flow = scan->flow;
    struct folded_stack stack = { .outer = frame->stack, .routine = frame->routine };
    uint64_t key = pair_key(stack.outer, stack.routine);
    if (flow->stacks.count > FLOW_MAX_STACKS && !map_find(&scan->stack_ids, key)) {
        frame->beyond = true;
        return true;
    }
    frame->stack = intern(&scan->stack_ids, key);
    return frame->stack &&
           (frame->stack < flow->stacks.count || array_append(&flow->stacks, &stack, 1));
}

/* Makes a new call of `routine` the thread's innermost, in place of those at `depth` and below. */
static bool enter(struct scan *scan, struct thread_state *thread, uint32_t depth, uint32_t routine)
{
    thread->frames.count = min_u64(thread->frames.count, depth);
    struct frame frame = { 0 };
    if (thread->frames.count)
        frame = thread->frames.items[thread->frames.count - 1];
    if (!array_reserve(&thread->frames, depth + 1 - thread->frames.count))
        return false;
    /* Outside calls that no instruction was seen to make leave a gap. */
    while (thread->frames.count < depth)
        thread->frames.items[thread->frames.count++] = frame;
    frame.routine = routine;
    frame.site = NO_SITE;
    frame.last_run = 0;
    frame.place = intern(&scan->places, pair_key(routine, NO_SITE));
    if (!frame.place || (depth < FLOW_STACK_DEPTH && !frame.beyond && !extend_stack(scan, &frame)))
        return false;
    thread->frames.items[thread->frames.count++] = frame;
    return true;
}

/*
 * A tail call is the work of the function that jumped, even if it takes that function's place. A
 * call that comes back into view, as in a resumed coroutine, is not counted again.
 */
static bool begin_call(struct scan *scan, struct thread_state *thread, const struct run *run)
{
    size_t callers =
        run->by_tail_call ? thread->frames.count : min_u64(thread->frames.count, run->depth);
    return (!callers || !run->entered ||
            count_arc(scan, &thread->frames.items[callers - 1], run->function,
                      run->by_tail_call)) &&
           enter(scan, thread, run->depth, run->function);
}

/* The id of the run as taken from the frame's place, numbered from 1. 0 if memory ran out. */
static uint32_t find_run(struct scan *scan, const struct frame *frame, const struct run *run)
{
    uint32_t id = intern(&scan->run_ids, pair_key(frame->place, run->site << 8 | run->length));
    if (id <= scan->counted_runs.count)
        return id;
    struct counted_run counted = { *run, .from = frame->site,
                                   .end = intern(&scan->places,
                                                 pair_key(run->function, run->last_site)) };
    return counted.end && array_append(&scan->counted_runs, &counted, 1) ? id : 0;
}

/* A run is usually followed by the same one as the last time, which saves looking that up. */
static bool count_run(struct scan *scan, struct frame *frame, const struct run *run)
{
    struct counted_run *runs = scan->counted_runs.items;
    uint32_t id = frame->last_run ? runs[frame->last_run - 1].next : 0;
    if (!id || runs[id - 1].run.site != run->site || runs[id - 1].run.length != run->length) {
        if (!(id = find_run(scan, frame, run)))
            return false;
        runs = scan->counted_runs.items;
        if (frame->last_run)
            runs[frame->last_run - 1].next = id;
    }
    runs[id - 1].count++;
    frame->last_run = id;
    frame->site = run->last_site;
    frame->place = runs[id - 1].end;
    return true;
}

static bool take_exit(struct scan *scan, struct thread_state *thread, const struct run_exit *exit,
                      const char *name)
{
    struct control_flow *flow = scan->flow;
    size_t size = strlen(name) + 1;
    struct external external = { 0, flow->names.count, exit->is_system };
    uint32_t id = intern(&scan->external_ids, hash_bytes(exit->is_system, name, size));
    if (!id || (id > flow->externals.count && !(array_append(&flow->names, name, size) &&
                                                array_append(&flow->externals, &external, 1))))
        return false;
    flow->externals.items[id - 1].calls++;
    uint32_t routine = (uint32_t)scan->trace->functions.count + id - 1;
    uint64_t target =
        exit->in_module ? trace_shown_at(scan->trace, exit->target, thread->jump) : exit->target;
    return count_arc(scan, &thread->frames.items[thread->frames.count - 1], routine, false) &&
           (!thread->jump_site || count_indirect(scan, thread, exit->has_target, target)) &&
           (exit->is_system || enter(scan, thread, exit->depth, routine));
}

static bool is_indirect(const struct code *code, uint32_t site)
{
    unsigned flow = code->sites.items[site].flow;
    return (flow == FLOW_JUMP || flow == FLOW_CALL) &&
           !(code_insn(code, site)->traits & INSN_DIRECT);
}

static bool take_run(struct scan *scan, const struct run_list *runs, const struct run *run)
{
    const struct trace *trace = scan->trace;
    struct thread_state *thread = &scan->threads[run->thread];
    if (thread->jump_site &&
        !count_indirect(scan, thread, run->site != NO_SITE && !(run->entered && !run->depth),
                        trace_site_shown(trace, run->site)))
        return false;
    bool resumes = !run->entered && run->depth < thread->frames.count &&
                   thread->frames.items[run->depth].routine == run->function;
    if (!resumes && !begin_call(scan, thread, run))
        return false;
    thread->frames.count = run->depth + 1;
    struct frame *frame = &thread->frames.items[run->depth];
    struct folded_stack *stack = &scan->flow->stacks.items[frame->stack];
    *(frame->beyond ? &stack->beyond : &stack->instructions) += run->length;
    if (run->site != NO_SITE && !count_run(scan, frame, run))
        return false;
    if (is_indirect(&trace->code, run->last_site)) {
        thread->jump_site = run->last_site;
        thread->jump = run->first + run->length - 1;
    }
    const struct run_exit *exit = run->exit ? &runs->exits.items[run->exit - 1] : NULL;
    return !exit || take_exit(scan, thread, exit, runs->names.items + exit->name);
}

static bool take_runs(void *state, void *output, size_t chunk, struct error *error)
{
    (void)chunk;
    struct scan *scan = state;
    const struct run_list *runs = output;
    for (size_t i = 0; i < runs->list.count; i++)
        if (!take_run(scan, runs, &runs->list.items[i]))
            return fail_memory(error);
    size_t most = FLOW_SPARE_EDGES + 3 * trace_site_count(scan->trace);
    return scan->counted_runs.count + scan->arc_ids.count + scan->indirect_ids.count <= most ||
           fail_limit(error, "control goes more different ways than the limit of %zu", most);
}

static int by_callee(const void *a, const void *b)
{
    const struct arc *first = a, *second = b;
    int order =
        ORDER(pair_key(first->caller, first->callee), pair_key(second->caller, second->callee));
    return order ? order : ORDER(first->is_tail, second->is_tail);
}

static int by_site(const void *a, const void *b)
{
    const struct arc *first = a, *second = b;
    int order = ORDER(pair_key(first->caller, first->site), pair_key(second->caller, second->site));
    order = order ? order : ORDER(second->count, first->count);
    return order ? order : by_callee(a, b);
}

static int by_site_and_target(const void *a, const void *b)
{
    const struct indirect *first = a, *second = b;
    int order = ORDER(first->site, second->site);
    order = order ? order : ORDER(second->has_target, first->has_target);
    return order ? order : ORDER(first->target, second->target);
}

static bool put_in_order(struct control_flow *flow)
{
    array_sort(&flow->indirects, by_site_and_target);
    array_sort(&flow->site_arcs, by_site);
    if (!flow->site_arcs.count)
        return true;
    if (!array_append(&flow->arcs, flow->site_arcs.items, flow->site_arcs.count))
        return false;
    array_sort(&flow->arcs, by_callee);
    struct arc *last = flow->arcs.items;
    for (const struct arc *arc = last + 1; arc < flow->arcs.items + flow->arcs.count; arc++) {
        if (by_callee(last, arc))
            *++last = *arc;
        else
            last->count += arc->count;
    }
    flow->arcs.count = (size_t)(last + 1 - flow->arcs.items);
    return true;
}

static void free_maps(struct scan *scan)
{
    struct map *maps[] = { &scan->places,      &scan->addresses,    &scan->run_ids,
                           &scan->arc_ids,     &scan->indirect_ids, &scan->stack_ids,
                           &scan->external_ids };
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}

static bool finish_scan(void *state, struct task *task)
{
    struct scan *scan = state;
    free_maps(scan);
    return graph_build(&scan->flow->graph, &scan->trace->code, scan->counted_runs.items,
                       scan->counted_runs.count, task) &&
           (put_in_order(scan->flow) || fail_memory(&task->error));
}

static void close_scan(void *state)
{
    struct scan *scan = state;
    for (size_t i = 0; i < scan->trace->threads.count; i++)
        array_free(&scan->threads[i].frames);
    free_maps(scan);
    array_free(&scan->counted_runs);
    free(scan);
}

bool flow_consumer(struct control_flow *flow, const struct trace *trace, struct namer namer,
                   struct scan_consumer *consumer, struct error *error)
{
    struct scan *scan = array_add(&flow->stacks, 1)
                            ? calloc(1, sizeof *scan + trace->threads.count * sizeof *scan->threads)
                            : NULL;
    if (!scan)
        return fail_memory(error);
    scan->source = (struct run_source){ trace, namer, NULL };
    scan->flow = flow;
    scan->trace = trace;
    *consumer = run_list_consumer(&scan->source);
    consumer->merge = take_runs;
    consumer->finish = finish_scan;
    consumer->close = close_scan;
    return true;
}

void flow_saved(struct control_flow *flow, const struct trace *trace, struct saved *saved)
{
    graph_saved(&flow->graph, trace_site_count(trace), saved);
    saved_array(saved, &flow->externals);
    saved_array(saved, &flow->names);
    saved_array(saved, &flow->site_arcs);
    saved_array(saved, &flow->arcs);
    saved_array(saved, &flow->indirects);
    saved_array(saved, &flow->stacks);
}

void flow_free(struct control_flow *flow)
{
    graph_free(&flow->graph);
    array_free(&flow->externals);
    array_free(&flow->names);
    array_free(&flow->site_arcs);
    array_free(&flow->arcs);
    array_free(&flow->indirects);
    array_free(&flow->stacks);
}

static size_t first_arc_from(const struct control_flow *flow, uint64_t place)
{
    const struct arc *arcs = flow->site_arcs.items;
    return count_while(i, flow->site_arcs.count, pair_key(arcs[i].caller, arcs[i].site) < place);
}

const struct arc *flow_site_arcs(const struct control_flow *flow, const struct vertex *vertex,
                                 size_t *count)
{
    uint64_t place = pair_key(vertex->function, vertex->site);
    size_t first = first_arc_from(flow, place);
    *count = first_arc_from(flow, place + 1) - first;
    return *count ? &flow->site_arcs.items[first] : NULL;
}

_Static_assert(MAX_SITES <= 1 << 24 && RUN_MAX_LENGTH < 1 << 8, "a counted's key holds both");
