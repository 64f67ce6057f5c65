#include "decoder/analysis/flow/run_list.h"

#include "decoder/trace/steps.h"

static bool add_exit(struct run_list *runs, const struct run_source *source,
                     const struct replay *replay, const struct call *call)
{
    char name[OUTSIDE_NAME_MAX];
    bool has_target = call->kind == CALL_OUTSIDE && (call->flags & CALL_HAS_TARGET);
    struct run_exit exit = { .target = call->target,
                             .name = (uint32_t)runs->names.count,
                             .depth = call->depth,
                             .is_system = call->kind == CALL_SYSTEM,
                             .has_target = has_target,
                             .in_module = has_target && trace_holds_target(source->trace, call) };
    return source->namer.name(source->namer.context, replay, call, name) &&
           array_append(&runs->names, name, strlen(name) + 1) &&
           array_append(&runs->exits, &exit, 1);
}

ALWAYS_INLINE void add_step(struct run_list *runs, const struct run_source *source,
                            const struct replay *replay, const struct step *step)
{
    const struct hot_site *site = &source->trace->code.hot_sites.items[step->site];
    if (!runs->list.count || step->call != runs->next_call || site->pc != runs->next_pc ||
        (site->slow_flags & SLOW_CHANGED) || (source->starts && source->starts[step->site])) {
        if (!array_reserve(&runs->list, 1)) {
            runs->failed = true;
            return;
        }
        const struct call *frame = replay_call(replay, step->call);
        runs->list.items[runs->list.count++] =
            (struct run){ .first = step->number,
                          .site = step->site,
                          .thread = step->thread,
                          .function = step->function,
                          .depth = frame->depth,
                          .entered = step->entered,
                          .by_tail_call = step->entered && frame->kind == CALL_TAIL };
    }
    struct run *run = &runs->list.items[runs->list.count - 1];
    run->last_site = step->site;
    runs->next_pc = site->pc + site->size;
    bool goes_on = ++run->length < RUN_MAX_LENGTH && site->size && !step->outgoing &&
                   (site->flow == FLOW_NEXT || site->flow == FLOW_UNKNOWN);
    runs->next_call = goes_on && step->site != NO_SITE ? step->call : NO_CALL;
    if (unlikely(step->outgoing) && source->namer.name) {
        runs->failed |= !add_exit(runs, source, replay, replay_call(replay, step->outgoing));
        run->exit = (uint32_t)runs->exits.count;
    }
}

bool run_list_read(struct run_list *runs, const struct run_source *source, size_t chunk,
                   uint64_t first, uint64_t end, struct error *error)
{
    struct replay *replay = replay_open(source->trace, chunk, error);
    if (!replay)
        return false;
    struct step plain = { 0 }; /* as much of a step as add_step() looks at */
    struct steps steps = steps_begin(replay, STEPS_OF_ALL(first, end - 1));
    for (enum step_form form; (form = steps_next(&steps));) {
        const struct step *step = steps_full(&steps);
        if (likely(form == STEP_PLAIN)) {
            plain.number = steps_plain(&steps)->number;
            plain.site = steps_plain(&steps)->site;
            add_step(runs, source, replay, &plain);
            plain.entered = false;
        } else if (form == STEP_CONTEXT) {
            plain = (struct step){ .entered = step->entered,
                                   .thread = step->thread,
                                   .function = step->function,
                                   .call = step->call };
        } else {
            add_step(runs, source, replay, step);
        }
    }
    return replay_close(replay, error) && (!runs->failed || fail_memory(error));
}

void run_list_free(struct run_list *runs)
{
    array_free(&runs->list);
    array_free(&runs->exits);
    array_free(&runs->names);
}

static bool begin_chunk(const void *source, void *output, size_t chunk, struct error *error)
{
    (void)source, (void)chunk, (void)error;
    struct run_list *runs = output;
    runs->list.count = runs->exits.count = runs->names.count = 0;
    return true;
}

static bool read_chunk(const void *source, void *runs, size_t chunk, struct error *error)
{
    return begin_chunk(source, runs, chunk, error) &&
           run_list_read(runs, source, chunk, 0, NEVER, error);
}

static void see_step(const void *source, void *runs, const struct replay *replay,
                     const struct step *step)
{
    add_step(runs, source, replay, step);
}

static bool end_chunk(const void *source, void *runs, const struct replay *replay,
                      struct error *error)
{
    (void)source, (void)replay;
    return !((const struct run_list *)runs)->failed || fail_memory(error);
}

static void free_output(void *runs)
{
    run_list_free(runs);
}

struct scan_consumer run_list_consumer(struct run_source *source)
{
    return (struct scan_consumer){ .state = source,
                                   .output_size = sizeof(struct run_list),
                                   .begin = begin_chunk,
                                   .step = see_step,
                                   .end = end_chunk,
                                   .read_alone = read_chunk,
                                   .free_output = free_output };
}
