#include "decoder/analysis/dispatch/tally.h"

enum {
    MAX_ADVANCE = 64, /* bytes from one instruction of bytecode to the next */
    MIN_HANDLERS = 4,
    MIN_STEPS = 12,
    /* Bytecode without a loop is easily confused with data, so it must show more. */
    MIN_STRAIGHT_HANDLERS = 7,
    MIN_STRAIGHT_STEPS = 16, /* in a call, unless it has many handlers */
    MANY_HANDLERS = 16,
    MIN_LINKED_HANDLERS = 6, /* where each instruction points to the next */
};

static bool is_operation(const struct operation *operation, const struct operation *step)
{
    return operation->position == step->position && operation->handler == step->handler &&
           operation->candidate == step->candidate;
}

static uint32_t find_operation(struct tally *tally, struct operation step)
{
    struct candidate_counts *counts = &tally->counts[step.candidate];
    bool is_full =
        counts->operations >= MAX_OPERATIONS || tally->operations.count >= MAX_ALL_OPERATIONS;
    uint64_t key;
    for (;; step.position = NO_POSITION) {
        key = step.position * 0x9e3779b97f4a7c15 + pair_key(step.handler, step.candidate);
        for (const uint64_t *found; (found = map_find(&tally->by_key, key)); key++)
            if (is_operation(&tally->operations.items[*found - 1].operation, &step))
                return (uint32_t)*found - 1;
        if (!is_full || step.position == NO_POSITION)
            break;
    }
    struct counted_operation fresh = { .operation = step, .next = NO_OPERATION };
    uint64_t *place =
        array_append(&tally->operations, &fresh, 1) ? map_add(&tally->by_key, key) : NULL;
    if (!place)
        return NO_OPERATION;
    tally->operations.items[tally->operations.count - 1].operation.first_next = NO_POSITION;
    counts->operations++;
    *place = tally->operations.count;
    return (uint32_t)*place - 1;
}

static bool flush_transition(struct tally *tally, uint32_t from)
{
    struct counted_operation *counted = &tally->operations.items[from];
    if (!counted->next_count)
        return true;
    uint64_t *count = map_add(&tally->transitions, pair_key(from, counted->next));
    if (count)
        *count += counted->next_count;
    counted->next_count = 0;
    return count;
}

uint32_t tally_step(struct tally *tally, const struct operation *step, uint32_t previous,
                    uint64_t call)
{
    bool follows = previous != NO_OPERATION;
    uint32_t id = follows ? tally->operations.items[previous].next : NO_OPERATION;
    if (id == NO_OPERATION || !is_operation(&tally->operations.items[id].operation, step)) {
        id = find_operation(tally, *step);
        if (id == NO_OPERATION || (follows && !flush_transition(tally, previous)))
            return NO_OPERATION;
    }
    struct counted_operation *counted = &tally->operations.items[id];
    struct candidate_counts *counts = &tally->counts[step->candidate];
    counts->steps++;
    counts->repeats += counted->call == call && counted->operation.position != NO_POSITION;
    counted->call = call;
    counted->operation.runs++;
    counted->operation.entries += !follows;
    if (follows) {
        struct counted_operation *before = &tally->operations.items[previous];
        if (before->operation.last + 1 == step->first)
            before->operation.first_next = step->position;
        before->next = id;
        before->next_count++;
        counts->followers++;
        counts->advances += step->position - before->operation.position - 1 < MAX_ADVANCE;
    }
    return id;
}

/*
 * An interpreter mostly goes straight on, and each instruction has few successors. What sets it
 * apart from a loop over records or text is that it comes back to positions within one call, or
 * at least that its handlers work on each other's results.
 */
static bool is_interpreter(const struct dispatcher *found, const struct candidate_counts *counts,
                           size_t transitions)
{
    const struct candidate *candidate = &found->candidate;
    bool loops = counts->repeats * 10 >= counts->steps;
    bool goes_straight = counts->advances * 2 >= counts->followers;
    if (counts->steps < MIN_STEPS || counts->followers * 2 < counts->steps ||
        transitions > 2 * (size_t)counts->operations)
        return false;
    if (loops && !candidate->is_stepped)
        return goes_straight ||
               (counts->repeats * 2 >= counts->steps && found->handlers >= MIN_LINKED_HANDLERS &&
                transitions * 3 <= 4 * (size_t)counts->operations);
    if (candidate->reads_text || counts->advances * 3 < counts->followers * 2)
        return false;
    return loops ||
           (candidate->passes_values && counts->steps >= 2ULL * found->handlers &&
            found->handlers >= MIN_STRAIGHT_HANDLERS &&
            (found->handlers >= MANY_HANDLERS ||
             counts->followers >= MIN_STRAIGHT_STEPS * (counts->steps - counts->followers)));
}

/* In a flattened function each state has a block of its own. */
static bool is_flattened(const struct dispatcher *found, const struct candidate_counts *counts)
{
    return !found->candidate.is_stepped && counts->followers * 3 >= counts->steps * 2 &&
           counts->operations * 2 <= found->handlers * 3 &&
           counts->operations * 4 <= found->positions * 5;
}

static bool measure(const struct tally *tally, struct dispatcher *found)
{
    struct map positions = { 0 }, handlers = { 0 };
    bool sound = true;
    for (size_t i = 0; sound && i < tally->operations.count; i++) {
        const struct operation *operation = &tally->operations.items[i].operation;
        if (operation->candidate == found->id)
            sound =
                map_add(&handlers, operation->handler) &&
                (operation->position == NO_POSITION || map_add(&positions, operation->position));
    }
    found->positions = (uint32_t)positions.count;
    found->handlers = (uint32_t)handlers.count;
    map_free(&positions);
    map_free(&handlers);
    return sound;
}

static int by_steps(const void *a, const void *b)
{
    const struct dispatcher *first = a, *second = b;
    int order = ORDER(second->steps, first->steps);
    return order ? order : ORDER(first->id, second->id);
}

/* A switch within one of an interpreter's handlers repeats as its bytecode does. */
static void drop_inner_switches(struct dispatchers *dispatchers)
{
    struct dispatcher *list = dispatchers->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < dispatchers->list.count; i++) {
        bool is_inner = false;
        for (size_t j = 0; j < kept; j++)
            is_inner |= list[j].candidate.kind == DISPATCHER_VM &&
                        list[j].candidate.function == list[i].candidate.function &&
                        list[j].handlers > 2 * list[i].handlers;
        if (!is_inner)
            list[kept++] = list[i];
    }
    dispatchers->list.count = kept;
}

static bool choose_dispatchers(const struct tally *tally, const struct candidates *candidates,
                               struct dispatchers *dispatchers)
{
    size_t transitions[MAX_CANDIDATES + 1] = { 0 };
    struct map_slot entry;
    for (size_t cursor = 0; map_next(&tally->transitions, &cursor, &entry);)
        transitions[tally->operations.items[entry.key >> 32].operation.candidate]++;
    for (size_t id = 1; id <= candidates->list.count; id++) {
        const struct candidate_counts *counts = &tally->counts[id];
        struct dispatcher found = { .candidate = candidates->list.items[id - 1],
                                    .id = (uint8_t)id,
                                    .steps = counts->steps };
        if (!measure(tally, &found))
            return false;
        bool is_one =
            found.handlers >= MIN_HANDLERS && found.positions >= MIN_HANDLERS &&
            (found.candidate.kind == DISPATCHER_VM ? is_interpreter(&found, counts, transitions[id])
                                                   : is_flattened(&found, counts));
        if (is_one && !array_append(&dispatchers->list, &found, 1))
            return false;
    }
    array_sort(&dispatchers->list, by_steps);
    drop_inner_switches(dispatchers);
    return true;
}

static int by_position(const void *a, const void *b)
{
    const struct operation *first = a, *second = b;
    int order = ORDER(first->position, second->position);
    return order ? order : ORDER(first->first, second->first);
}

static bool list_operations(const struct tally *tally, struct dispatchers *dispatchers,
                            struct dispatcher *dispatcher)
{
    dispatcher->first_operation = (uint32_t)dispatchers->operations.count;
    for (uint32_t i = 0; i < tally->operations.count; i++) {
        struct operation operation = tally->operations.items[i].operation;
        operation.first_transition = i; /* kept here while they are sorted */
        if (operation.candidate == dispatcher->id &&
            !array_append(&dispatchers->operations, &operation, 1))
            return false;
    }
    dispatcher->end_operation = (uint32_t)dispatchers->operations.count;
    struct operation *operations = dispatchers->operations.items;
    qsort(operations + dispatcher->first_operation,
          dispatcher->end_operation - dispatcher->first_operation, sizeof *operations, by_position);
    for (uint32_t i = dispatcher->first_operation; i < dispatcher->end_operation; i++) {
        dispatchers->steps.renumbering.items[operations[i].first_transition] = i;
        operations[i].first_transition = 0;
    }
    return true;
}

static int by_ends(const void *a, const void *b)
{
    const struct transition *first = a, *second = b;
    return ORDER(pair_key(first->from, first->to), pair_key(second->from, second->to));
}

static bool list_transitions(const struct tally *tally, struct dispatchers *dispatchers)
{
    const uint32_t *renumbering = dispatchers->steps.renumbering.items;
    struct map_slot entry;
    for (size_t cursor = 0; map_next(&tally->transitions, &cursor, &entry);) {
        struct transition transition = { renumbering[entry.key >> 32],
                                         renumbering[(uint32_t)entry.key], entry.value };
        if (transition.from != NO_OPERATION &&
            !array_append(&dispatchers->transitions, &transition, 1))
            return false;
    }
    array_sort(&dispatchers->transitions, by_ends);
    for (uint32_t i = 0; i < dispatchers->transitions.count; i++) {
        const struct transition *transition = &dispatchers->transitions.items[i];
        struct operation *from = &dispatchers->operations.items[transition->from];
        if (!from->transition_count++)
            from->first_transition = i;
        dispatchers->operations.items[transition->to].predecessors++;
    }
    return true;
}

bool tally_conclude(struct tally *tally, const struct candidates *candidates,
                    struct dispatchers *dispatchers)
{
    uint32_t *renumbering = array_add(&dispatchers->steps.renumbering, tally->operations.count);
    bool sound = renumbering;
    for (uint32_t i = 0; sound && i < tally->operations.count; i++) {
        renumbering[i] = NO_OPERATION;
        sound = flush_transition(tally, i);
    }
    sound = sound && choose_dispatchers(tally, candidates, dispatchers);
    for (size_t i = 0; sound && i < dispatchers->list.count; i++)
        sound = list_operations(tally, dispatchers, &dispatchers->list.items[i]);
    return sound && list_transitions(tally, dispatchers);
}

void tally_free(struct tally *tally)
{
    array_free(&tally->operations);
    map_free(&tally->by_key);
    map_free(&tally->transitions);
}
