#include "decoder/analysis/dispatch/decisions.h"

#include "decoder/analysis/dispatch/selector.h"
#include "decoder/analysis/dispatch/step_reader.h"
#include "decoder/base/parallel.h"

enum {
    MAX_PER_EDGE = 48, /* decisions in one window that end with the same branch and handler */
    MAX_DECISIONS = 1 << 19,
    FRAME_SLOTS = 64,
    JOB_INSTRUCTIONS = 1 << 17,
};

/* It watches the windows of one job, and is used for one job after another. */
struct observer {
    const struct trace *trace;
    const struct windows *windows;
    struct origins origins;
    struct decisions found;
    struct map edge_counts;
    bool failed;

    uint64_t window, frames[FRAME_SLOTS]; /* by level, modulo their number */
    uint32_t thread, call, level;

    /* The decision that is being made has branches. */
    struct decision open;
    uint32_t selector, tested, handler_function;
    uint64_t last_branch; /* its number; it may be an opaque predicate's */
    unsigned opaque_tests;
    bool awaits_next;
};

static bool is_wanted(struct observer *observer, const struct branch *last)
{
    uint64_t *count = map_add(&observer->edge_counts, pair_key(last->site, last->next));
    observer->failed |= !count;
    return count &&
           ++*count <= (observer->open.branch_count > 1 || observer->open.jumps ? MAX_PER_EDGE : 2);
}

static void close_decision(struct observer *observer)
{
    struct decision *open = &observer->open;
    struct decisions *found = &observer->found;
    if (!open->branch_count)
        return;
    open->setter = selector_setter(&observer->origins, observer->tested);
    if (observer->awaits_next || !is_wanted(observer, decision_last_branch(found, open))) {
        found->branches.count = open->first_branch;
    } else {
        struct selector_load loads[MAX_SELECTOR_LOADS];
        open->first_load = (uint32_t)found->loads.count;
        open->load_count = selector_loads(&observer->origins, observer->tested, loads);
        open->handler_function = observer->handler_function;
        observer->failed |= !array_append(&found->loads, loads, open->load_count) ||
                            !array_append(&found->list, open, 1);
    }
    open->branch_count = 0;
    observer->awaits_next = false;
}

static void add_branch(struct observer *observer, const struct step *step, struct state_rule state)
{
    struct decision *open = &observer->open;
    if (!open->branch_count)
        *open = (struct decision){ .window = observer->window,
                                   .frame = observer->frames[observer->level % FRAME_SLOTS],
                                   .caller_frame =
                                       observer->frames[(observer->level - 1) % FRAME_SLOTS],
                                   .function = step->function,
                                   .handovers = observer->origins.handovers,
                                   .first_branch = (uint32_t)observer->found.branches.count };
    struct branch branch = { step->site, NO_SITE, state };
    if (!array_append(&observer->found.branches, &branch, 1)) {
        observer->failed = true;
        return;
    }
    open->branch_count++;
    open->number = observer->last_branch = step->number;
    observer->opaque_tests = 0;
    observer->awaits_next = true;
}

static bool has_branch(const struct observer *observer, uint32_t site)
{
    const struct decision *open = &observer->open;
    for (unsigned i = 0; i < open->branch_count; i++)
        if (observer->found.branches.items[open->first_branch + i].site == site)
            return true;
    return open->branch_count == MAX_TESTS;
}

static void see_test(struct observer *observer, const struct step *step)
{
    struct origins *origins = &observer->origins;
    struct comparison tested = origins_tested(origins, step);
    uint32_t selector = selector_of(origins, &tested, step->site);
    bool is_related = selector_is_related(origins, selector, observer->selector);
    if (!is_related && observer->open.branch_count &&
        observer->windows->is_one_way.items[step->site] &&
        observer->opaque_tests++ < MAX_OPAQUE_TESTS) {
        observer->last_branch = step->number;
        return;
    }
    if (!is_related || has_branch(observer, step->site))
        close_decision(observer);
    if (!tested.value)
        return;
    bool is_first = !observer->open.branch_count;
    uint64_t state = is_first ? origins_value(origins, selector)->bits & size_mask(tested.size)
                              : observer->open.selector;
    bool shows_state = is_first || selector_is_same(origins, selector, observer->selector);
    add_branch(observer, step,
               (struct state_rule){ state - tested.bits, shows_state ? tested.site : NO_SITE,
                                    tested.slot == NO_SLOT ? STATE_IN_MEMORY : STATE_IN_REGISTER,
                                    tested.slot, tested.size });
    if (is_first) {
        observer->open.selector = state;
        observer->selector = selector;
        observer->tested = tested.value;
    }
}

static void see_jump(struct observer *observer, const struct step *step, uint32_t target)
{
    struct origins *origins = &observer->origins;
    if (!selector_feeds(origins, observer->selector, target))
        close_decision(observer);
    bool follows_tests = observer->open.branch_count;
    uint32_t entry = selector_table_entry(origins, target);
    const struct value *load = origins_value(origins, entry);
    uint64_t table = entry ? origins_array(origins, entry) : 0;
    struct state_rule state = { .site = follows_tests ? NO_SITE : step->site,
                                .source = STATE_IS_TARGET };
    if (table && !follows_tests)
        state = (struct state_rule){ -table, load->site, STATE_IS_INDEX, NO_SLOT, load->size };
    add_branch(observer, step, state);
    observer->open.jumps = true;
    observer->open.table = table;
    observer->tested = target;
    if (!follows_tests)
        observer->open.selector = table ? load->address - table : 0;
}

static void enter_context(struct observer *observer, const struct replay *replay,
                          const struct step *step)
{
    const struct call *call = replay_call(replay, step->call);
    observer->call = step->call;
    observer->level = call_level(call);
    if (step->entered && call->kind != CALL_TAIL)
        observer->frames[observer->level % FRAME_SLOTS] = (step->number + 1) * (FRAME_SLOTS + 1);
}

static void restart(struct observer *observer, const struct step *step)
{
    close_decision(observer);
    observer->failed |= !origins_restart(&observer->origins);
    map_free(&observer->edge_counts);
    observer->window = step->number;
    observer->thread = step->thread;
    observer->selector = NO_VALUE;
    for (unsigned i = 0; i < FRAME_SLOTS; i++)
        observer->frames[i] = step->number * (FRAME_SLOTS + 1) + i + 1;
}

static void see_step(struct observer *observer, const struct replay *replay,
                     const struct step *step)
{
    struct decision *open = &observer->open;
    if (observer->awaits_next) {
        observer->found.branches.items[observer->found.branches.count - 1].next = step->site;
        observer->handler_function = step->function;
        observer->awaits_next = false;
    }
    if (open->branch_count && (open->jumps || step->number - observer->last_branch > MAX_TEST_GAP))
        close_decision(observer);
    if (step->call != observer->call || step->entered || step->number == observer->window)
        enter_context(observer, replay, step);
    const struct insn *insn = trace_insn(observer->trace, step->site);
    if (insn->flow == FLOW_BRANCH && observer->windows->has_tests.items[step->function]) {
        see_test(observer, step);
        return;
    }
    bool jumps = insn_is_computed_jump(insn) && !step->is_skipped && !step->outgoing;
    uint32_t target = jumps ? origins_register(&observer->origins, step, insn->target_slot) : 0;
    uint32_t load = origins_follow(&observer->origins, step);
    if (jumps)
        see_jump(observer, step, load ? load : target);
    else if (insn->flow == FLOW_CALL || insn->flow == FLOW_RETURN ||
             (insn->traits & INSN_STORES && !step_uses_frame(observer->trace, step)))
        close_decision(observer);
}

/* A job is the windows from one of `firsts` to the next. */
struct observation {
    ARRAY(size_t) firsts;
    struct observer *observers;
    struct decisions *decisions;
};

static bool observe_job(void *context, size_t job, unsigned slot, struct error *error)
{
    const struct observation *observation = context;
    struct observer *observer = &observation->observers[slot];
    const struct window *windows = observer->windows->list.items;
    struct step_reader reader = { .trace = observer->trace };
    observer->found.list.count = observer->found.branches.count = observer->found.loads.count = 0;
    bool sound = true;
    for (size_t i = observation->firsts.items[job]; i < observation->firsts.items[job + 1]; i++) {
        for (uint64_t number = windows[i].first; sound && number < windows[i].end; number++) {
            const struct step *step = step_reader_at(&reader, number, error);
            if (step && (number == windows[i].first || step->thread != observer->thread))
                restart(observer, step);
            sound = step && (!(observer->failed | observer->origins.failed) || fail_memory(error));
            if (sound)
                see_step(observer, reader.replay, step);
        }
        observer->awaits_next = true; /* the window may have cut the last decision short */
        close_decision(observer);
        observer->awaits_next = false;
    }
    return step_reader_close(&reader, error) && sound;
}

static bool merge_job(void *context, size_t job, unsigned slot, bool *done, struct task *task)
{
    (void)job;
    const struct observation *observation = context;
    struct decisions *all = observation->decisions, *found = &observation->observers[slot].found;
    for (size_t i = 0; i < found->list.count; i++) {
        found->list.items[i].first_branch += (uint32_t)all->branches.count;
        found->list.items[i].first_load += (uint32_t)all->loads.count;
    }
    *done = all->list.count + found->list.count >= MAX_DECISIONS;
    return (array_append(&all->list, found->list.items, found->list.count) &&
            array_append(&all->branches, found->branches.items, found->branches.count) &&
            array_append(&all->loads, found->loads.items, found->loads.count)) ||
           fail_memory(&task->error);
}

static bool divide_windows(struct observation *observation, const struct windows *windows)
{
    uint64_t job_start = 0;
    for (size_t i = 0; i < windows->list.count; i++) {
        if (i && windows->list.items[i].first - job_start < JOB_INSTRUCTIONS)
            continue;
        job_start = windows->list.items[i].first;
        if (!array_append(&observation->firsts, &i, 1))
            return false;
    }
    return array_append(&observation->firsts, &windows->list.count, 1);
}

bool decisions_observe(struct decisions *decisions, const struct trace *trace,
                       const struct windows *windows, unsigned threads, struct task *task)
{
    unsigned slots = pipeline_slots(threads);
    struct observation observation = { .observers = calloc(slots, sizeof(struct observer)),
                                       .decisions = decisions };
    bool sound = (observation.observers && divide_windows(&observation, windows)) ||
                 fail_memory(&task->error);
    for (unsigned i = 0; sound && i < slots; i++)
        observation.observers[i] =
            (struct observer){ .trace = trace, .windows = windows, .origins.trace = trace };
    sound = sound && pipeline_run(&(struct pipeline){ observe_job, merge_job, &observation },
                                  threads, observation.firsts.count - 1, task);
    for (unsigned i = 0; observation.observers && i < slots; i++) {
        origins_free(&observation.observers[i].origins);
        decisions_free(&observation.observers[i].found);
        map_free(&observation.observers[i].edge_counts);
    }
    free(observation.observers);
    array_free(&observation.firsts);
    return sound;
}

void decisions_free(struct decisions *decisions)
{
    array_free(&decisions->list);
    array_free(&decisions->branches);
    array_free(&decisions->loads);
}
