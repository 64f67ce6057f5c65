#include "decoder/analysis/flow/runs.h"

#include "decoder/base/parallel.h"
#include "decoder/trace/replay/machine.h"

static bool add_exit(const struct run_source *source, const struct replay *replay,
                     const struct call *call, struct runs *runs)
{
    char name[OUTSIDE_NAME_MAX];
    bool has_target = call->kind == CALL_OUTSIDE && (call->flags & CALL_HAS_TARGET);
    struct run_exit exit = { .target = call->target,
                             .name = (uint32_t)runs->names.count,
                             .depth = call->depth,
                             .is_system = call->kind == CALL_SYSTEM,
                             .has_target = has_target,
                             .in_module = has_target && trace_holds_target(source->trace, call) };
    return source->namer->name(source->namer->context, replay, call, name) &&
           array_append(&runs->names, name, strlen(name) + 1) &&
           array_append(&runs->exits, &exit, 1);
}

static bool cut(const struct run_source *source, struct replay *replay, uint64_t first,
                uint64_t end, struct runs *runs)
{
    const struct hot_site *hot_sites = source->trace->code.hot_sites.items;
    struct run *run = NULL;
    uint32_t call = NO_CALL; /* of a run that may go on */
    uint64_t next_pc = 0;
    for (const struct step *step; (step = machine_step(replay)) && step->number < end;) {
        const struct hot_site *site = &hot_sites[step->site];
        if (step->number < first)
            continue;
        if (!run || step->call != call || site->pc != next_pc ||
            (site->slow_flags & SLOW_CHANGED) || (source->starts && source->starts[step->site])) {
            const struct call *frame = machine_call(replay, step->call);
            if (!array_reserve(&runs->list, 1))
                return false;
            run = &runs->list.items[runs->list.count++];
            *run = (struct run){ .first = step->number,
                                 .site = step->site,
                                 .thread = step->thread,
                                 .function = step->function,
                                 .depth = frame->depth,
                                 .entered = step->entered,
                                 .by_tail_call = step->entered && frame->kind == CALL_TAIL };
        }
        run->last_site = step->site;
        next_pc = site->pc + site->size;
        bool goes_on = ++run->length < RUN_MAX_LENGTH && site->size && !step->outgoing &&
                       (site->flow == FLOW_NEXT || site->flow == FLOW_UNKNOWN);
        call = goes_on && step->site != NO_SITE ? step->call : NO_CALL;
        if (step->outgoing && source->namer) {
            if (!add_exit(source, replay, machine_call(replay, step->outgoing), runs))
                return false;
            run->exit = (uint32_t)runs->exits.count;
        }
    }
    return true;
}

bool runs_read(const struct run_source *source, size_t chunk, uint64_t first, uint64_t end,
               struct runs *runs, struct error *error)
{
    struct replay *replay = replay_open(source->trace, chunk, error);
    if (!replay)
        return false;
    runs->list.count = runs->exits.count = runs->names.count = 0;
    bool whole = cut(source, replay, first, end, runs);
    return replay_close(replay, error) && (whole || fail_memory(error));
}

void runs_free(struct runs *runs)
{
    array_free(&runs->list);
    array_free(&runs->exits);
    array_free(&runs->names);
}

struct scan {
    const struct run_source *source;
    struct runs *slots;
    runs_user *use;
    void *context;
};

static bool make_slot(void *context, size_t chunk, unsigned slot, struct error *error)
{
    struct scan *scan = context;
    struct runs runs = scan->slots[slot]; /* a copy, as the slots share cache lines */
    bool sound = runs_read(scan->source, chunk, 0, NEVER, &runs, error);
    scan->slots[slot] = runs;
    return sound;
}

static bool use_slot(void *context, size_t chunk, unsigned slot, bool *done, struct task *task)
{
    (void)chunk, (void)done;
    struct scan *scan = context;
    return scan->use(scan->context, &scan->slots[slot], &task->error);
}

bool runs_scan(const struct run_source *source, unsigned threads, runs_user *use, void *context,
               struct task *task)
{
    struct scan scan = { source, calloc(pipeline_slots(threads), sizeof *scan.slots), use,
                         context };
    if (!scan.slots)
        return fail_memory(&task->error);
    bool sound = pipeline_run(&(struct pipeline){ make_slot, use_slot, &scan }, threads,
                              source->trace->chunks.count, task);
    for (unsigned i = 0; i < pipeline_slots(threads); i++)
        runs_free(&scan.slots[i]);
    free(scan.slots);
    return sound;
}
