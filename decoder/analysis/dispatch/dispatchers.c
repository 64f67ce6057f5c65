/* The second stage of the scan, which turns events into steps. */
#include "decoder/analysis/dispatch/dispatchers.h"

#include "decoder/analysis/dispatch/events.h"
#include "decoder/analysis/dispatch/tally.h"
#include "decoder/trace/addresses.h"

/* A step that has not ended. */
struct open_step {
    uint64_t first, call;
    size_t index; /* in the steps of its chunk */
    uint32_t operation, level;
    uint8_t candidate;
};

/* Where a candidate's next step is, and the instruction that showed it. */
struct next_step {
    uint64_t position, number;
};

struct thread_state {
    ARRAY(struct open_step) open;          /* the innermost last */
    ARRAY(struct next_step) next_position; /* by candidate; NO_POSITION until one is read */
    uint32_t branch, branch_level; /* its last instruction, if that is a candidate's branch */
    uint64_t last_number, resumed_at;
};

struct follower {
    const struct trace *trace;
    const struct candidates *candidates;
    struct dispatchers *result;
    struct tally tally;
    ARRAY(struct thread_state) threads;
    struct thread_state *thread;
    uint64_t calls;

    dispatch_steps steps; /* of the chunk */
    uint64_t chunk_first, chunk_candidates;
};

/* Ends the thread's innermost step just before instruction `number`. */
static bool end_step(struct follower *follower, uint64_t number)
{
    struct thread_state *thread = follower->thread;
    const struct open_step *open = &thread->open.items[--thread->open.count];
    uint64_t last =
        max_u64(open->first, number == thread->resumed_at ? thread->last_number : number - 1);
    struct operation *operation = &follower->tally.operations.items[open->operation].operation;
    if (operation->first == open->first)
        operation->last = last;
    if (open->first >= follower->chunk_first) {
        follower->steps.items[open->index].last = last;
        return true;
    }
    struct dispatch_step late = { open->first, last, open->operation };
    return array_append(&follower->result->steps.late, &late, 1);
}

static bool end_steps_below(struct follower *follower, uint32_t level, uint64_t number)
{
    const struct thread_state *thread = follower->thread;
    while (thread->open.count && thread->open.items[thread->open.count - 1].level > level)
        if (!end_step(follower, number))
            return false;
    return true;
}

/* Ends the candidate's step at this level, and gives it. Its `call` is 0 if there is none. */
static bool end_previous(struct follower *follower, uint8_t candidate, uint32_t level,
                         uint64_t number, struct open_step *previous)
{
    struct thread_state *thread = follower->thread;
    struct open_step *open = thread->open.items;
    *previous = (struct open_step){ .operation = NO_OPERATION };
    for (size_t i = thread->open.count; open && i-- && open[i].level >= level;) {
        if (open[i].candidate != candidate || open[i].level != level)
            continue;
        *previous = open[i];
        memmove(&open[i], &open[i + 1], (thread->open.count - i - 1) * sizeof *open);
        open[thread->open.count - 1] = *previous;
        return end_step(follower, number);
    }
    return true;
}

static bool begin_step(struct follower *follower, const struct operation *step, uint32_t level)
{
    struct thread_state *thread = follower->thread;
    struct open_step open;
    if (!end_previous(follower, step->candidate, level, step->first, &open) ||
        !array_reserve(&thread->open, 1) || !array_reserve(&follower->steps, 1))
        return false;
    uint64_t call = open.call ? open.call : ++follower->calls;
    uint32_t operation = tally_step(&follower->tally, step, open.operation, call);
    if (operation == NO_OPERATION)
        return false;
    size_t at = thread->open.count++;
    for (; at && thread->open.items[at - 1].level > level; at--)
        thread->open.items[at] = thread->open.items[at - 1];
    thread->open.items[at] = (struct open_step){ step->first, call,  follower->steps.count,
                                                 operation,   level, step->candidate };
    follower->steps.items[follower->steps.count++] =
        (struct dispatch_step){ step->first, 0, operation };
    follower->chunk_candidates |= 1ULL << step->candidate % 64;
    return true;
}

static struct next_step *next_position(struct follower *follower, uint8_t candidate)
{
    struct thread_state *thread = follower->thread;
    size_t count = follower->candidates->list.count + 1;
    if (!thread->next_position.count) {
        if (!array_add(&thread->next_position, count))
            return NULL;
        memset(thread->next_position.items, 0xff, count * sizeof(struct next_step));
    }
    return &thread->next_position.items[candidate];
}

static bool see_handler(struct follower *follower, uint32_t branch, uint32_t level,
                        const struct dispatch_event *event)
{
    const struct site_rule *rule = candidates_rule(follower->candidates, branch);
    const struct candidate *candidate = &follower->candidates->list.items[rule->brancher - 1];
    enum flow flow = trace_insn(follower->trace, branch)->flow;
    struct next_step *next = next_position(follower, rule->brancher);
    if (!next)
        return false;
    struct operation step = { .position = next->position,
                              .fetched = next->number,
                              .first = event->number,
                              .handler = event->site,
                              .candidate = rule->brancher };
    next->position = NO_POSITION;
    if (rule->reader && rule->state.source == STATE_IS_TARGET)
        step.position = trace_site_shown(follower->trace, event->site);
    /* A test that no position comes before is one that a handler makes for its own ends. */
    if (step.position == NO_POSITION && flow == FLOW_BRANCH)
        return true;
    level += (flow == FLOW_CALL && candidate->has_tail_calls) - candidate->is_stepped;
    const struct thread_state *thread = follower->thread;
    const struct open_step *inner =
        thread->open.count ? &thread->open.items[thread->open.count - 1] : NULL;
    if (candidate->is_nested && inner && inner->candidate == step.candidate)
        level = inner->level;
    return begin_step(follower, &step, level);
}

/* A state that gives way to another before a handler is reached has an empty block. */
static bool see_position(struct follower *follower, const struct dispatch_event *event)
{
    struct next_step *next = next_position(follower, event->candidate);
    if (!next)
        return false;
    struct operation step = { .position = next->position,
                              .fetched = next->number,
                              .first = event->number,
                              .handler = event->site,
                              .candidate = event->candidate };
    if (next->position != event->value)
        *next = (struct next_step){ event->value, event->number };
    return step.position == NO_POSITION || step.position == event->value ||
           follower->candidates->list.items[event->candidate - 1].kind != DISPATCHER_FLATTENED ||
           begin_step(follower, &step, event->level);
}

static bool resume_thread(struct follower *follower, const struct dispatch_event *event)
{
    struct thread_state *thread = follower->thread = &follower->threads.items[event->value];
    thread->resumed_at = event->number;
    return !rule_leads_to_handler(candidates_rule(follower->candidates, thread->branch),
                                  event->site) ||
           see_handler(follower, thread->branch, thread->branch_level, event);
}

static bool see_event(struct follower *follower, const struct dispatch_event *event)
{
    switch (event->kind) {
    case EVENT_THREAD: return resume_thread(follower, event);
    case EVENT_POSITION: return see_position(follower, event);
    case EVENT_HANDLER: return see_handler(follower, (uint32_t)event->value, event->level, event);
    case EVENT_UNWIND: return end_steps_below(follower, event->level, event->number);
    default:
        follower->thread->branch = event->site;
        follower->thread->branch_level = event->level;
        follower->thread->last_number = event->number;
        return true;
    }
}

static bool begin_chunk(const void *state, void *events, size_t chunk, struct error *error)
{
    (void)state, (void)chunk, (void)error;
    dispatch_events_begin(events);
    return true;
}

static void see_step(const void *state, void *events, const struct replay *replay,
                     const struct step *step)
{
    const struct follower *follower = state;
    dispatch_events_add_step(events, follower->candidates, follower->trace, replay, step);
}

static bool merge_chunk(void *state, void *output, size_t chunk, struct error *error)
{
    struct follower *follower = state;
    struct dispatch_events *events = output;
    follower->steps.count = follower->chunk_candidates = 0;
    follower->chunk_first = follower->trace->firsts.items[chunk];
    if (!dispatch_events_end(events, error))
        return false;
    for (size_t i = 0; i < events->list.count; i++)
        if (!see_event(follower, &events->list.items[i]))
            return fail_memory(error);
    return step_list_add(&follower->result->steps, &follower->steps, follower->chunk_first,
                         follower->chunk_candidates, error);
}

static int by_first(const void *a, const void *b)
{
    return ORDER(((const struct dispatch_step *)a)->first,
                 ((const struct dispatch_step *)b)->first);
}

static bool finish_scan(void *state, struct task *task)
{
    struct follower *follower = state;
    bool sound = true;
    follower->chunk_first = UINT64_MAX;
    for (size_t i = 0; sound && i < follower->threads.count; i++) {
        struct thread_state *thread = follower->thread = &follower->threads.items[i];
        while (sound && thread->open.count)
            sound = end_step(follower, thread->resumed_at);
    }
    array_sort(&follower->result->steps.late, by_first);
    return (sound && tally_conclude(&follower->tally, follower->candidates, follower->result)) ||
           fail_memory(&task->error);
}

static void free_events(void *events)
{
    array_free(&((struct dispatch_events *)events)->list);
}

static void close_scan(void *state)
{
    struct follower *follower = state;
    for (size_t i = 0; i < follower->threads.count; i++) {
        array_free(&follower->threads.items[i].open);
        array_free(&follower->threads.items[i].next_position);
    }
    array_free(&follower->threads);
    array_free(&follower->steps);
    tally_free(&follower->tally);
    free(follower);
}

bool dispatchers_consumer(struct dispatchers *dispatchers, const struct trace *trace,
                          const struct candidates *candidates, struct scan_consumer *consumer,
                          struct error *error)
{
    struct follower *follower = calloc(1, sizeof *follower);
    if (!follower || !array_add(&follower->threads, trace->threads.count + 1)) {
        free(follower);
        return fail_memory(error);
    }
    follower->thread = follower->threads.items;
    follower->trace = trace;
    follower->candidates = candidates;
    follower->result = dispatchers;
    *consumer = (struct scan_consumer){ .state = follower,
                                        .output_size = sizeof(struct dispatch_events),
                                        .begin = begin_chunk,
                                        .step = candidates->list.count ? see_step : NULL,
                                        .merge = merge_chunk,
                                        .finish = finish_scan,
                                        .free_output = free_events,
                                        .close = close_scan };
    return true;
}

void dispatchers_saved(struct dispatchers *dispatchers, struct saved *saved)
{
    saved_array(saved, &dispatchers->list);
    saved_array(saved, &dispatchers->operations);
    saved_array(saved, &dispatchers->transitions);
    step_list_saved(&dispatchers->steps, saved);
}

void dispatchers_free(struct dispatchers *dispatchers)
{
    array_free(&dispatchers->list);
    array_free(&dispatchers->operations);
    array_free(&dispatchers->transitions);
    step_list_free(&dispatchers->steps);
}
