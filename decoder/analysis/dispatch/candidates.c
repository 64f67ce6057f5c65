#include "decoder/analysis/dispatch/candidates.h"

#include "decoder/analysis/dispatch/grouping.h"

enum {
    MIN_HANDLERS = 3, /* in the windows; the whole trace must show more */
    MIN_SETTERS = 3,
    NEAR = 64, /* bytes */
    FAR = 1 << 16,
    SHORT_STEP = 120, /* instructions */
    MAX_LEVELS = 3,   /* a table of handlers, a table that maps opcodes, and the bytecode */
};

/* The decisions of one group, and what they show. */
struct group {
    const struct decisions *decisions;
    const struct grouped_decision *members;
    size_t count;
    struct candidate candidate;
    struct map
        variables;      /* addresses that hold the position, or pointers that the dispatch needs */
    struct map detours; /* sites that load from a table which only some paths go through */
    bool has_key;       /* nearly every decision also loads from an array just before its fetch */
    size_t handlers;
    unsigned level; /* how many tables lie between the bytecode and the branch */
};

static const struct decision *member(const struct group *group, size_t index)
{
    return &group->decisions->list.items[group->members[index].decision];
}

static uint32_t handler_of(const struct group *group, size_t index)
{
    return decision_last_branch(group->decisions, member(group, index))->next;
}

static bool follows_in_window(const struct group *group, size_t index)
{
    return index && member(group, index - 1)->window == member(group, index)->window;
}

/* The loads of a decision that came after the group's previous one, and are not of variables. */
static unsigned fresh_loads(const struct group *group, size_t index,
                            const struct selector_load *fresh[MAX_SELECTOR_LOADS])
{
    const struct decision *decision = member(group, index);
    uint64_t since = follows_in_window(group, index) ? member(group, index - 1)->number + 1 : 0;
    unsigned count = 0;
    for (unsigned i = 0; i < decision->load_count; i++) {
        const struct selector_load *load = &group->decisions->loads.items[decision->first_load + i];
        if (load->number >= since && !map_find(&group->variables, load->address) &&
            !map_find(&group->detours, load->site))
            fresh[count++] = load;
    }
    return count;
}

static bool loads_from(const struct group *group, size_t index, uint64_t address)
{
    const struct selector_load *fresh[MAX_SELECTOR_LOADS];
    for (unsigned count = fresh_loads(group, index, fresh); count--;)
        if (fresh[count]->address == address)
            return true;
    return false;
}

/* No piece of bytecode and no entry of a table leads to several handlers in three steps running. */
static bool find_variables(struct group *group)
{
    for (size_t i = 2; i < group->count; i++) {
        const struct selector_load *fresh[MAX_SELECTOR_LOADS];
        if (!follows_in_window(group, i) || !follows_in_window(group, i - 1) ||
            handler_of(group, i) == handler_of(group, i - 1))
            continue;
        for (unsigned count = fresh_loads(group, i, fresh); count--;)
            if (loads_from(group, i - 1, fresh[count]->address) &&
                loads_from(group, i - 2, fresh[count]->address) &&
                !map_add(&group->variables, fresh[count]->address))
                return false;
    }
    return true;
}

/* The load of the bytecode for a decision, or NULL. Compares need no table, so they have it first.
 */
static const struct selector_load *load_at(const struct group *group, size_t index, unsigned level)
{
    const struct selector_load *fresh[MAX_SELECTOR_LOADS];
    unsigned count = fresh_loads(group, index, fresh);
    bool lacks_table = !member(group, index)->jumps && group->candidate.has_jumps && level;
    return level - lacks_table < count ? fresh[level - lacks_table] : NULL;
}

struct level_facts {
    size_t present, addresses, texts, indexed;
};

static bool measure_level(const struct group *group, unsigned level, struct level_facts *facts)
{
    struct map addresses = { 0 };
    bool sound = true;
    *facts = (struct level_facts){ 0 };
    for (size_t i = 0; sound && i < group->count; i++) {
        const struct selector_load *load = load_at(group, i, level);
        if (load) {
            facts->present++;
            facts->texts += load->is_text;
            facts->indexed += load->is_indexed;
            sound = map_add(&addresses, load->address);
        }
    }
    facts->addresses = addresses.count;
    map_free(&addresses);
    return sound;
}

/* The bytecode is what nearly every decision loads from, at the most addresses. */
static bool find_bytecode(struct group *group, bool *found)
{
    struct level_facts best = { 0 }, facts;
    size_t tables = 0;
    for (unsigned level = 0; level < MAX_LEVELS; level++) {
        if (!measure_level(group, level, &facts))
            return false;
        if (facts.present * 4 >= group->count * 3 && facts.addresses >= best.addresses)
            best = facts, group->level = level;
    }
    if (!measure_level(group, group->level + 1, &facts))
        return false;
    group->has_key = facts.indexed * 10 >= group->count * 9;
    for (size_t i = 0; i < group->count; i++)
        tables += member(group, i)->table != 0;
    bool is_only_a_table =
        !group->level && tables * 2 > group->count && best.addresses <= group->handlers + 1;
    group->candidate.reads_text = best.texts * 10 >= best.present * 9;
    *found = best.addresses >= group->handlers && !is_only_a_table;
    return true;
}

static bool are_near(const struct selector_load *a, const struct selector_load *b,
                     uint64_t distance)
{
    return a->address - b->address + distance <= 2 * distance;
}

/* A load from a far array, between two from neighbouring bytecode, is of one more table. */
static bool find_detours(struct group *group)
{
    for (size_t i = 2; i < group->count; i++) {
        const struct selector_load *before = load_at(group, i - 2, group->level),
                                   *load = load_at(group, i - 1, group->level),
                                   *after = load_at(group, i, group->level);
        if (before && load && after && load->is_indexed && load->site != before->site &&
            load->site != after->site && are_near(before, after, NEAR) &&
            !are_near(before, load, FAR) && !map_add(&group->detours, load->site))
            return false;
    }
    return true;
}

static void group_free(struct group *group)
{
    map_free(&group->variables);
    map_free(&group->detours);
}

/* Looks at how each decision follows the one before it. False if they do not form a loop. */
static bool find_loop(struct group *group)
{
    size_t same_call = 0, same_caller = 0, descents = 0, handovers = 0;
    for (size_t i = 1; i < group->count; i++) {
        const struct decision *before = member(group, i - 1), *decision = member(group, i);
        if (!follows_in_window(group, i))
            continue;
        same_call += before->frame == decision->frame;
        same_caller += before->caller_frame == decision->caller_frame;
        descents += before->frame == decision->caller_frame;
        handovers += before->handovers != decision->handovers &&
                     decision->number - before->number <= SHORT_STEP;
    }
    group->candidate.is_nested = !same_call && !same_caller && descents * 4 >= group->count * 3;
    group->candidate.is_stepped = !same_call && same_caller * 2 >= group->count;
    group->candidate.passes_values = handovers * 3 >= group->count;
    return same_call >= MIN_HANDLERS || group->candidate.is_stepped || group->candidate.is_nested;
}

static bool count_distinct(struct group *group, const struct trace *trace, size_t *setters)
{
    struct map handlers = { 0 }, setter_sites = { 0 };
    struct candidate *candidate = &group->candidate;
    bool sound = true;
    for (size_t i = 0; sound && i < group->count; i++) {
        const struct decision *decision = member(group, i);
        const struct branch *last = decision_last_branch(group->decisions, decision);
        uint32_t site = decision->jumps ? last->site : last[1 - decision->branch_count].site;
        bool is_first_jump = decision->jumps && !candidate->has_jumps;
        if (is_first_jump || (decision->jumps == candidate->has_jumps &&
                              trace_site(trace, site)->runs > candidate->runs)) {
            candidate->runs = trace_site(trace, site)->runs;
            candidate->site = site;
            candidate->function = decision->function;
        }
        candidate->has_jumps |= decision->jumps;
        candidate->has_tail_calls |= trace_insn(trace, last->site)->flow == FLOW_JUMP &&
                                     decision->handler_function != decision->function;
        bool is_within =
            follows_in_window(group, i) && member(group, i - 1)->frame == decision->frame;
        sound = map_add(&handlers, last->next) &&
                (!is_within || !decision->setter || map_add(&setter_sites, decision->setter));
    }
    group->handlers = handlers.count;
    *setters = setter_sites.count;
    map_free(&handlers);
    map_free(&setter_sites);
    return sound;
}

static bool judge_group(struct group *group, const struct trace *trace, bool *is_candidate)
{
    size_t setters;
    bool has_bytecode;
    *is_candidate = false;
    if (!count_distinct(group, trace, &setters))
        return false;
    if (group->handlers < MIN_HANDLERS || !find_loop(group))
        return true;
    if (!find_variables(group) || !find_bytecode(group, &has_bytecode))
        return false;
    group->candidate.kind = has_bytecode ? DISPATCHER_VM : DISPATCHER_FLATTENED;
    *is_candidate = has_bytecode || setters >= MIN_SETTERS;
    return !has_bytecode || find_detours(group);
}

static struct site_rule *rule_for(struct candidates *candidates, uint32_t site)
{
    uint32_t *index = &candidates->by_site.items[site];
    if (!*index && array_add(&candidates->rules, 1))
        *index = (uint32_t)candidates->rules.count - 1;
    return *index ? &candidates->rules.items[*index] : NULL;
}

static bool add_branch_rules(struct candidates *candidates, const struct group *group,
                             const struct decision *decision, uint8_t id)
{
    const struct branch *last = decision_last_branch(group->decisions, decision);
    for (const struct branch *branch = last + 1 - decision->branch_count; branch <= last;
         branch++) {
        struct site_rule *rule = rule_for(candidates, branch->site);
        if (!rule)
            return false;
        rule->brancher = id;
        if (branch < last)
            rule->goes_on[rule->goes_on[0] && rule->goes_on[0] != branch->next] = branch->next;
        if (group->candidate.kind != DISPATCHER_FLATTENED || !branch->state.site)
            continue;
        if (!(rule = rule_for(candidates, branch->state.site)))
            return false;
        if (!rule->reader)
            rule->reader = id, rule->state = branch->state;
    }
    return true;
}

/* A group that chooses by the bytecode of a busier one is a switch within one of its handlers. */
static bool shares_bytecode(const struct candidates *candidates, const struct group *group)
{
    for (size_t i = 0; group->candidate.kind == DISPATCHER_VM && i < group->count; i++) {
        const struct selector_load *fetch = load_at(group, i, group->level);
        if (fetch && candidates_rule(candidates, fetch->site)->reader)
            return true;
    }
    return false;
}

static bool add_candidate(struct candidates *candidates, const struct group *group)
{
    if (!array_append(&candidates->list, &group->candidate, 1))
        return false;
    uint8_t id = (uint8_t)candidates->list.count;
    bool is_vm = group->candidate.kind == DISPATCHER_VM;
    for (size_t i = 0; i < group->count; i++) {
        if (!add_branch_rules(candidates, group, member(group, i), id))
            return false;
        for (unsigned level = 0; level <= (is_vm ? group->level + group->has_key : 0); level++) {
            const struct selector_load *load = load_at(group, i, level);
            if (!load || (!is_vm && !member(group, i)->table))
                continue;
            struct site_rule *rule = rule_for(candidates, load->site);
            if (!rule)
                return false;
            rule->owner = id;
            if (is_vm && level == group->level)
                rule->reader = id;
        }
    }
    return true;
}

static int by_runs(const void *a, const void *b)
{
    const struct candidate *first = &((const struct group *)a)->candidate,
                           *second = &((const struct group *)b)->candidate;
    int order = ORDER(second->runs, first->runs);
    return order ? order : ORDER(first->site, second->site);
}

static bool judge_groups(struct candidates *candidates, const struct trace *trace,
                         const struct decisions *decisions, const grouped_decisions *grouped)
{
    ARRAY(struct group) groups = { 0 };
    bool sound = true;
    for (size_t first = 0, end; sound && first < grouped->count; first = end) {
        for (end = first;
             end < grouped->count && grouped->items[end].group == grouped->items[first].group;)
            end++;
        struct group group = { .decisions = decisions,
                               .members = grouped->items + first,
                               .count = end - first };
        bool is_candidate;
        sound = judge_group(&group, trace, &is_candidate) &&
                (!is_candidate || array_append(&groups, &group, 1));
        if (!sound || !is_candidate)
            group_free(&group);
    }
    array_sort(&groups, by_runs);
    for (size_t i = 0; i < groups.count; i++) {
        if (sound && candidates->list.count < MAX_CANDIDATES &&
            !shares_bytecode(candidates, &groups.items[i]))
            sound = add_candidate(candidates, &groups.items[i]);
        group_free(&groups.items[i]);
    }
    array_free(&groups);
    return sound;
}

bool candidates_find(struct candidates *candidates, const struct trace *trace,
                     const struct graph *graph, unsigned threads, struct task *task)
{
    struct windows windows = { 0 };
    struct decisions decisions = { 0 };
    grouped_decisions grouped = { 0 };
    bool found =
        windows_choose(&windows, trace, graph, task) &&
        decisions_observe(&decisions, trace, &windows, threads, task) &&
        ((array_add(&candidates->by_site, trace_site_count(trace)) &&
          array_add(&candidates->rules, 1) && decisions_group(&decisions, trace, &grouped) &&
          judge_groups(candidates, trace, &decisions, &grouped)) ||
         fail_memory(&task->error));
    array_free(&grouped);
    decisions_free(&decisions);
    windows_free(&windows);
    return found;
}

void candidates_saved(struct candidates *candidates, struct saved *saved)
{
    saved_array(saved, &candidates->list);
    saved_array(saved, &candidates->rules);
    saved_array(saved, &candidates->by_site);
}

void candidates_free(struct candidates *candidates)
{
    array_free(&candidates->list);
    array_free(&candidates->rules);
    array_free(&candidates->by_site);
}
