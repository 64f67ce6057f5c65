#include "decoder/analysis/flow/flow.h"

#include "decoder/base/hash.h"
#include "decoder/trace/addresses.h"

/* What the scan remembers of a call that is under way. */
struct level {
    uint32_t routine;
    uint32_t site;  /* that it ran last, or NO_SITE */
    uint32_t place; /* the id of the two together */
    uint32_t stack;
    bool beyond; /* `stack` is only the start of its own, for which there was no room */
};

struct strand {
    ARRAY(struct level) levels; /* by depth */
    uint64_t jump;              /* the indirect branch that waits for its target, if `jump_site` */
    uint32_t jump_site;
};

struct scan {
    struct control_flow *flow;
    const struct trace *trace;
    struct strand *strands; /* by thread */
    ARRAY(struct leg) legs;
    /* Each gives 1 more than an index. */
    struct map places, addresses, leg_ids, arc_ids, indirect_ids, stack_ids, outsider_ids;
};

/* Numbers the keys from 1 as they come. 0 if memory ran out. */
static uint32_t intern(struct map *map, uint64_t key)
{
    uint64_t *id = map_add(map, key);
    if (id && !*id)
        *id = map->count;
    return id ? (uint32_t)*id : 0;
}

static bool count_arc(struct scan *scan, const struct level *from, uint32_t callee, bool is_tail)
{
    struct control_flow *flow = scan->flow;
    struct arc arc = { from->routine, from->site, callee, is_tail, 0 };
    uint32_t id = intern(&scan->arc_ids, pair_key(from->place, callee << 1 | is_tail));
    if (!id || (id > flow->site_arcs.count && !array_append(&flow->site_arcs, &arc, 1)))
        return false;
    flow->site_arcs.items[id - 1].count++;
    return true;
}

static bool count_indirect(struct scan *scan, struct strand *strand, bool has_target,
                           uint64_t target)
{
    struct control_flow *flow = scan->flow;
    uint64_t site = trace_site_shown(scan->trace, strand->jump_site);
    struct indirect pair = { site, has_target ? target : 0, 0, strand->jump, has_target };
    uint32_t from = intern(&scan->addresses, site), to = intern(&scan->addresses, pair.target);
    uint32_t id = from && to ? intern(&scan->indirect_ids, pair_key(from, has_target ? to : 0)) : 0;
    if (!id || (id > flow->indirects.count && !array_append(&flow->indirects, &pair, 1)))
        return false;
    struct indirect *found = &flow->indirects.items[id - 1];
    found->count++;
    found->first = min_u64(found->first, strand->jump);
    strand->jump_site = NO_SITE;
    return true;
}

/* Turns the caller's stack in `level` into its own. */
static bool extend_stack(struct scan *scan, struct level *level)
{
    struct control_flow *flow = scan->flow;
    struct call_stack stack = { .outer = level->stack, .routine = level->routine };
    uint64_t key = pair_key(stack.outer, stack.routine);
    if (flow->stacks.count > FLOW_MAX_STACKS && !map_find(&scan->stack_ids, key)) {
        level->beyond = true;
        return true;
    }
    level->stack = intern(&scan->stack_ids, key);
    return level->stack &&
           (level->stack < flow->stacks.count || array_append(&flow->stacks, &stack, 1));
}

/* Makes a new call of `routine` the thread's innermost, in place of those at `depth` and below. */
static bool enter(struct scan *scan, struct strand *strand, uint32_t depth, uint32_t routine)
{
    strand->levels.count = min_u64(strand->levels.count, depth);
    struct level level = { 0 };
    if (strand->levels.count)
        level = strand->levels.items[strand->levels.count - 1];
    if (!array_reserve(&strand->levels, depth + 1 - strand->levels.count))
        return false;
    /* Outside calls that no instruction was seen to make leave a gap. */
    while (strand->levels.count < depth)
        strand->levels.items[strand->levels.count++] = level;
    level.routine = routine;
    level.site = NO_SITE;
    level.place = intern(&scan->places, pair_key(routine, NO_SITE));
    if (!level.place || (depth < FLOW_STACK_DEPTH && !level.beyond && !extend_stack(scan, &level)))
        return false;
    strand->levels.items[strand->levels.count++] = level;
    return true;
}

/* A tail call is the work of the function that jumped, even if it takes that function's place. */
static bool begin_call(struct scan *scan, struct strand *strand, const struct run *run)
{
    size_t callers =
        run->by_tail_call ? strand->levels.count : min_u64(strand->levels.count, run->depth);
    return (!callers || count_arc(scan, &strand->levels.items[callers - 1], run->function,
                                  run->by_tail_call)) &&
           enter(scan, strand, run->depth, run->function);
}

static bool count_leg(struct scan *scan, struct level *level, const struct run *run)
{
    uint64_t key = pair_key(level->place, run->site << 8 | run->length);
    const uint64_t *known = map_find(&scan->leg_ids, key);
    if (!known) {
        struct leg leg = { *run, 0, level->site,
                           intern(&scan->places, pair_key(run->function, run->last_site)) };
        if (!leg.end || !intern(&scan->leg_ids, key) || !array_append(&scan->legs, &leg, 1))
            return false;
    }
    struct leg *leg = &scan->legs.items[(known ? *known : scan->legs.count) - 1];
    leg->count++;
    level->site = run->last_site;
    level->place = leg->end;
    return true;
}

static bool take_exit(struct scan *scan, struct strand *strand, const struct run_exit *exit,
                      const char *name)
{
    struct control_flow *flow = scan->flow;
    size_t size = strlen(name) + 1;
    struct outsider outsider = { 0, flow->names.count, exit->is_system };
    uint32_t id = intern(&scan->outsider_ids, hash_bytes(exit->is_system, name, size));
    if (!id || (id > flow->outsiders.count && !(array_append(&flow->names, name, size) &&
                                                array_append(&flow->outsiders, &outsider, 1))))
        return false;
    flow->outsiders.items[id - 1].calls++;
    uint32_t routine = (uint32_t)scan->trace->functions.count + id - 1;
    uint64_t target =
        exit->in_module ? trace_shown_at(scan->trace, exit->target, strand->jump) : exit->target;
    return count_arc(scan, &strand->levels.items[strand->levels.count - 1], routine, false) &&
           (!strand->jump_site || count_indirect(scan, strand, exit->has_target, target)) &&
           (exit->is_system || enter(scan, strand, exit->depth, routine));
}

static bool is_indirect(const struct code *code, uint32_t site)
{
    unsigned flow = code->sites.items[site].flow;
    return (flow == FLOW_JUMP || flow == FLOW_CALL) &&
           !(code->insns.items[site].traits & INSN_DIRECT);
}

static bool take_run(struct scan *scan, const struct runs *runs, const struct run *run)
{
    const struct trace *trace = scan->trace;
    struct strand *strand = &scan->strands[run->thread];
    if (strand->jump_site &&
        !count_indirect(scan, strand, run->site != NO_SITE && !(run->entered && !run->depth),
                        trace_site_shown(trace, run->site)))
        return false;
    bool resumes = !run->entered && run->depth < strand->levels.count &&
                   strand->levels.items[run->depth].routine == run->function;
    if (!resumes && !begin_call(scan, strand, run))
        return false;
    strand->levels.count = run->depth + 1;
    struct level *level = &strand->levels.items[run->depth];
    struct call_stack *stack = &scan->flow->stacks.items[level->stack];
    *(level->beyond ? &stack->beyond : &stack->instructions) += run->length;
    if (run->site != NO_SITE && !count_leg(scan, level, run))
        return false;
    if (is_indirect(&trace->code, run->last_site)) {
        strand->jump_site = run->last_site;
        strand->jump = run->first + run->length - 1;
    }
    const struct run_exit *exit = run->exit ? &runs->exits.items[run->exit - 1] : NULL;
    return !exit || take_exit(scan, strand, exit, runs->names.items + exit->name);
}

static bool take_runs(void *context, const struct runs *runs, struct error *error)
{
    struct scan *scan = context;
    for (size_t i = 0; i < runs->list.count; i++)
        if (!take_run(scan, runs, &runs->list.items[i]))
            return fail_memory(error);
    size_t most = FLOW_SPARE_WAYS + 3 * trace_site_count(scan->trace);
    return scan->legs.count + scan->arc_ids.count + scan->indirect_ids.count <= most ||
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

bool flow_scan(struct control_flow *flow, const struct trace *trace, const struct namer *namer,
               unsigned threads, struct task *task)
{
    struct scan scan = { .flow = flow,
                         .trace = trace,
                         .strands = calloc(trace->threads.count + 1, sizeof *scan.strands) };
    bool sound =
        scan.strands && array_add(&flow->stacks, 1)
            ? runs_scan(&(struct run_source){ trace, namer, NULL }, threads, take_runs, &scan, task)
            : fail_memory(&task->error);
    for (size_t i = 0; scan.strands && i < trace->threads.count; i++)
        array_free(&scan.strands[i].levels);
    free(scan.strands);
    struct map *maps[] = { &scan.places,       &scan.addresses, &scan.leg_ids,     &scan.arc_ids,
                           &scan.indirect_ids, &scan.stack_ids, &scan.outsider_ids };
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    sound = sound &&
            graph_build(&flow->graph, &trace->code, scan.legs.items, scan.legs.count, task) &&
            (put_in_order(flow) || fail_memory(&task->error));
    array_free(&scan.legs);
    if (!sound)
        flow_free(flow);
    return sound;
}

void flow_free(struct control_flow *flow)
{
    graph_free(&flow->graph);
    array_free(&flow->outsiders);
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

_Static_assert(MAX_SITES <= 1 << 24 && RUN_MAX_LENGTH < 1 << 8, "a leg's key holds both");
