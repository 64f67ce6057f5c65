#include "views/execution/dispatch/programs.h"

#include "views/execution/analysis/analyses.h"
#include "views/execution/code_address.h"
#include "views/execution/dispatch/dispatch.h"
#include "views/execution/dispatch/effect_text.h"

static bool make_candidates(void *candidates, struct execution *execution, struct task *task)
{
    const struct control_flow *flow = analyses_flow(execution, task);
    return flow &&
           candidates_find(candidates, execution->trace, &flow->graph, execution->threads, task);
}

static void save_candidates(void *candidates, struct execution *execution, struct saved *saved)
{
    (void)execution;
    candidates_saved(candidates, saved);
}

static void free_candidates(void *candidates)
{
    candidates_free(candidates);
}

static const struct result_type candidates_result = {
    .name = "dispatch candidates",
    .size = sizeof(struct candidates),
    .needs = &flow_result,
    .make = make_candidates,
    .saved = save_candidates,
    .ignores_names = true,
    .free = free_candidates,
};

static bool scan_dispatchers(void *dispatchers, struct execution *execution,
                             struct scan_consumer *consumer, struct task *task)
{
    return dispatchers_consumer(dispatchers, execution->trace,
                                execution_result_if_made(execution, &candidates_result), consumer,
                                &task->error);
}

static void save_dispatchers(void *dispatchers, struct execution *execution, struct saved *saved)
{
    (void)execution;
    dispatchers_saved(dispatchers, saved);
}

static void free_dispatchers(void *dispatchers)
{
    dispatchers_free(dispatchers);
}

const struct result_type dispatchers_result = {
    .name = "dispatchers",
    .size = sizeof(struct dispatchers),
    .needs = &candidates_result,
    .scan = scan_dispatchers,
    .saved = save_dispatchers,
    .ignores_names = true,
    .free = free_dispatchers,
};

const struct dispatchers *dispatchers_of(struct execution *execution, struct task *task)
{
    return execution_result(execution, &dispatchers_result, task);
}

typedef ARRAY(struct program) programs;

static bool add_programs(programs *all, const struct execution *execution)
{
    const struct dispatchers *dispatchers =
        execution_result_if_made(execution, &dispatchers_result);
    if (!array_add(all, dispatchers->list.count))
        return false;
    for (size_t i = 0; i < all->count; i++)
        all->items[i] =
            (struct program){ .execution = execution,
                              .candidates = execution_result_if_made(execution, &candidates_result),
                              .dispatchers = dispatchers,
                              .dispatcher = &dispatchers->list.items[i] };
    return true;
}

static int by_first(const void *a, const void *b)
{
    return ORDER(((const struct step_range *)a)->first, ((const struct step_range *)b)->first);
}

static bool list_first_steps(const struct program *program, step_ranges *firsts)
{
    const struct dispatcher *dispatcher = program->dispatcher;
    for (uint32_t i = dispatcher->first_operation; i < dispatcher->end_operation; i++) {
        const struct operation *operation = &program->dispatchers->operations.items[i];
        struct step_range range = step_range_of(
            program->dispatchers, &(struct dispatch_step){ operation->first, operation->last, i });
        if (operation->position != NO_POSITION && !array_append(firsts, &range, 1))
            return false;
    }
    array_sort(firsts, by_first);
    for (size_t i = 1; i < firsts->count; i++)
        firsts->items[i - 1].limit = firsts->items[i].first;
    firsts->count = min_u64(firsts->count, MAX_EFFECTS);
    return true;
}

static bool write_effects(struct program *program, const step_ranges *firsts, struct task *task)
{
    struct effect_finder finder;
    bool sound = effect_finder_open(&finder, program->execution->trace, program->candidates,
                                    &program->variables, task);
    text_bytes(&program->effects, "?", 2);
    for (const struct step_range *range = firsts->items;
         sound && range < firsts->items + firsts->count; range++) {
        program->effect_offsets.items[range->operation - program->dispatcher->first_operation] =
            (uint32_t)program->effects.length;
        sound = effect_find(&finder, range, task);
        if (sound)
            effect_text_make(program, &finder);
    }
    return effect_finder_close(&finder, &task->error) && sound &&
           ((!program->effects.failed && variables_number(&program->variables)) ||
            fail_memory(&task->error));
}

static bool make_programs(void *result, struct execution *execution, struct task *task)
{
    programs *all = result;
    bool sound = add_programs(all, execution) || fail_memory(&task->error);
    for (struct program *program = all->items; sound && program < all->items + all->count;
         program++) {
        const struct dispatcher *dispatcher = program->dispatcher;
        step_ranges firsts = { 0 };
        sound = ((list_first_steps(program, &firsts) &&
                  array_add(&program->effect_offsets,
                            dispatcher->end_operation - dispatcher->first_operation)) ||
                 fail_memory(&task->error)) &&
                variables_find(&program->variables, execution->trace, program->candidates, &firsts,
                               task) &&
                write_effects(program, &firsts, task);
        array_free(&firsts);
    }
    return sound;
}

static void save_programs(void *result, struct execution *execution, struct saved *saved)
{
    programs *all = result;
    if (!all->items && !saved_check(saved, add_programs(all, execution)))
        return;
    for (size_t i = 0; i < all->count; i++) {
        variables_saved(&all->items[i].variables, saved);
        text_saved(&all->items[i].effects, saved);
        saved_array(saved, &all->items[i].effect_offsets);
    }
}

static void free_programs(void *result)
{
    programs *all = result;
    for (size_t i = 0; i < all->count; i++) {
        variables_free(&all->items[i].variables);
        text_free(&all->items[i].effects);
        array_free(&all->items[i].effect_offsets);
    }
    array_free(all);
}

static const struct result_type programs_result = {
    .name = "dispatch programs",
    .size = sizeof(programs),
    .needs = &dispatchers_result,
    .make = make_programs,
    .saved = save_programs,
    .ignores_names = true,
    .free = free_programs,
};

bool dispatcher_named(const struct node *node, size_t *index, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct dispatchers *dispatchers = dispatchers_of(execution, task);
    if (!dispatchers)
        return false;
    uint64_t pcs[MAX_MEANINGS];
    size_t count = code_address_meanings(execution->trace, word_of(node_question(node)->word), pcs);
    for (size_t meaning = 0; meaning < count; meaning++)
        for (*index = 0; *index < dispatchers->list.count; ++*index)
            if (trace_site(execution->trace, dispatchers->list.items[*index].candidate.site)->pc ==
                pcs[meaning])
                return true;
    return fail_missing(&task->error, "no such dispatcher: see dispatch/index.txt");
}

const struct program *program_of(const struct node *node, struct task *task)
{
    size_t index;
    if (!dispatcher_named(node, &index, task))
        return NULL;
    const programs *all = execution_result(execution_of(node), &programs_result, task);
    return all ? &all->items[index] : NULL;
}

void text_position(struct text *out, uint64_t position)
{
    if (position == NO_POSITION)
        text_char(out, '?');
    else
        text_hex(out, position);
}
