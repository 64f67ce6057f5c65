#include "decoder/analysis/dispatch/grouping.h"

#include "decoder/analysis/dispatch/groups.h"

enum { MAX_THREAD_STRIDE = 1 << 12 /* from one cell of directly threaded code to the next run */ };

struct grouper {
    const struct decisions *decisions;
    const struct trace *trace;
    struct groups sites;
    struct map by_table, by_handler, by_frame; /* the last gives 1 more than a decision */
};

/* Joins the site with the first that had the same key. */
static bool join_by(struct grouper *grouper, struct map *map, uint64_t key, uint32_t site)
{
    uint64_t *first = map_add(map, key);
    if (first && *first)
        groups_join(&grouper->sites, site, (uint32_t)*first);
    else if (first)
        *first = site;
    return first;
}

/* Directly threaded code has no table: its jumps take their targets from neighbouring cells. */
static bool join_threaded(struct grouper *grouper, const struct decision *decision)
{
    const struct decisions *decisions = grouper->decisions;
    uint64_t *latest = map_add(&grouper->by_frame, decision->frame);
    if (!latest)
        return false;
    if (*latest) {
        const struct decision *before = &decisions->list.items[*latest - 1];
        const struct selector_load *loads = decisions->loads.items;
        bool is_near = decision->load_count && before->load_count
                           ? loads[decision->first_load].address -
                                     loads[before->first_load].address + MAX_THREAD_STRIDE <
                                 2 * MAX_THREAD_STRIDE
                           : decision->load_count == before->load_count;
        if (is_near && !(decision->table && before->table))
            groups_join(&grouper->sites, decision_last_branch(decisions, decision)->site,
                        decision_last_branch(decisions, before)->site);
    }
    *latest = (uint64_t)(decision - decisions->list.items) + 1;
    return true;
}

static bool join_decision(struct grouper *grouper, const struct decision *decision)
{
    const struct branch *last = decision_last_branch(grouper->decisions, decision);
    for (const struct branch *branch = last - decision->branch_count + 1; branch < last; branch++)
        groups_join(&grouper->sites, branch->site, last->site);
    if (!decision->jumps)
        return join_by(grouper, &grouper->by_handler,
                       (decision->selector + 1) * 0x9e3779b97f4a7c15 + last->next, last->site);

    bool is_call = trace_insn(grouper->trace, last->site)->flow == FLOW_CALL;
    uint32_t scope = is_call ? decision->function + 1 : 0;
    return (decision->table ? join_by(grouper, &grouper->by_table, decision->table, last->site)
                            : join_by(grouper, &grouper->by_handler, pair_key(scope, last->next),
                                      last->site)) &&
           (is_call || join_threaded(grouper, decision));
}

static int by_group(const void *a, const void *b)
{
    const struct grouped_decision *first = a, *second = b;
    return ORDER(pair_key(first->group, first->decision),
                 pair_key(second->group, second->decision));
}

bool decisions_group(const struct decisions *decisions, const struct trace *trace,
                     grouped_decisions *grouped)
{
    struct grouper grouper = { .decisions = decisions, .trace = trace };
    bool sound = groups_open(&grouper.sites, trace_site_count(trace)) &&
                 array_add(grouped, decisions->list.count);
    for (size_t i = 0; sound && i < decisions->list.count; i++)
        sound = join_decision(&grouper, &decisions->list.items[i]);
    for (uint32_t i = 0; sound && i < decisions->list.count; i++) {
        uint32_t site = decision_last_branch(decisions, &decisions->list.items[i])->site;
        grouped->items[i] = (struct grouped_decision){ groups_find(&grouper.sites, site), i };
    }
    if (sound)
        array_sort(grouped, by_group);
    groups_free(&grouper.sites);
    map_free(&grouper.by_table);
    map_free(&grouper.by_handler);
    map_free(&grouper.by_frame);
    return sound;
}
