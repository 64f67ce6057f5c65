#include "decoder/analysis/dispatch/windows.h"

#include "decoder/analysis/dispatch/groups.h"

enum {
    LEAD_IN = 200,  /* instructions before the one of interest */
    LEAD_OUT = 600, /* and after it */
    HUB_LEAD_OUT = 6000,
    MAX_WINDOW = 1 << 16,
    MAX_SEEDS = 6000, /* the ones whose branches ran most are kept */
    MIN_TESTS = 3,
    MIN_RUNS = 6,
};

struct seed {
    uint64_t number, weight;
    unsigned length;
};

struct chooser {
    const struct trace *trace;
    const struct graph *graph;
    ARRAY(struct seed) seeds;
    struct groups chains; /* of vertices: conditional branches that test the same operand */
};

static const struct insn *insn_at(const struct chooser *chooser, uint32_t vertex)
{
    return trace_insn(chooser->trace, chooser->graph->vertices.items[vertex].site);
}

static uint32_t edge_count(const struct graph *graph, uint32_t vertex)
{
    return graph->vertices.items[vertex + 1].first_edge - graph->vertices.items[vertex].first_edge;
}

/* The register that a branch tests, VECTOR_SLOT for memory, or NO_SLOT if its block does not say.
 */
static unsigned tested_operand(const struct chooser *chooser, uint32_t vertex)
{
    const struct insn *insn = insn_at(chooser, vertex);
    uint64_t flags = 1ULL << chooser->trace->arch->flags;
    uint32_t leader = chooser->graph->vertices.items[vertex].leader;
    if (insn->general_reads & flags) {
        do {
            if (vertex == leader)
                return NO_SLOT;
            insn = insn_at(chooser, --vertex);
        } while (!(insn->general_writes & flags));
    }
    return insn->traits & INSN_LOADS ? VECTOR_SLOT
           : insn->read_count        ? insn->reads[0].slot
                                     : NO_SLOT;
}

/* The conditional branch that soon follows `vertex` with no work before it, or NO_VERTEX. */
static uint32_t test_after(const struct chooser *chooser, uint32_t vertex)
{
    const struct graph *graph = chooser->graph;
    for (unsigned i = 0; i < MAX_TEST_GAP; i++) {
        const struct insn *insn = insn_at(chooser, vertex);
        if (insn->flow == FLOW_BRANCH)
            return vertex;
        if (edge_count(graph, vertex) != 1 || insn->flow == FLOW_CALL)
            break;
        vertex = graph->edges.items[graph->vertices.items[vertex].first_edge].to;
    }
    return NO_VERTEX;
}

/* The test that a branch with only one way to go leads to, or NO_VERTEX. */
static uint32_t test_beyond(const struct chooser *chooser, uint32_t vertex)
{
    const struct graph *graph = chooser->graph;
    if (edge_count(graph, vertex) != 1)
        return NO_VERTEX;
    return test_after(chooser, graph->edges.items[graph->vertices.items[vertex].first_edge].to);
}

static bool tests_alike(const struct chooser *chooser, unsigned operand, uint32_t start,
                        uint32_t next)
{
    unsigned other = tested_operand(chooser, next);
    /* A compiler may test two forms of an encrypted opcode in turn. */
    bool is_bare = next == start + 1 && operand < VECTOR_SLOT && other < VECTOR_SLOT &&
                   insn_at(chooser, start)->read_count == 1;
    return is_bare || operand == other || operand == NO_SLOT || other == NO_SLOT;
}

static void join_tests(struct chooser *chooser, uint32_t vertex, struct windows *windows)
{
    const struct vertex *test = &chooser->graph->vertices.items[vertex];
    unsigned operand = tested_operand(chooser, vertex);
    windows->is_one_way.items[test->site] = test_beyond(chooser, vertex) != NO_VERTEX;
    for (uint32_t i = test->first_edge; i < test[1].first_edge; i++) {
        uint32_t start = chooser->graph->edges.items[i].to, next = test_after(chooser, start);
        for (unsigned passed = 0; next != NO_VERTEX && passed <= MAX_OPAQUE_TESTS; passed++) {
            if (tests_alike(chooser, operand, start, next))
                groups_join(&chooser->chains, vertex, next);
            next = test_beyond(chooser, next);
        }
    }
}

/* Adds seeds for a branch, and for where it leads within its function. */
static bool add_seeds(struct chooser *chooser, uint32_t id, uint64_t weight, unsigned length)
{
    const struct graph *graph = chooser->graph;
    const struct vertex *vertex = &graph->vertices.items[id];
    bool added =
        array_append(&chooser->seeds, (&(struct seed){ vertex->first, weight, length }), 1);
    for (uint32_t i = vertex->first_edge; added && i < vertex[1].first_edge; i++) {
        struct seed seed = { graph->vertices.items[graph->edges.items[i].to].first, weight,
                             LEAD_OUT };
        added = array_append(&chooser->seeds, &seed, 1);
    }
    return added;
}

struct chain_facts {
    uint64_t runs;  /* of its busiest test */
    uint32_t forks; /* its tests that went both ways */
};

static bool seed_chains(struct chooser *chooser, struct windows *windows)
{
    const struct graph *graph = chooser->graph;
    struct chain_facts *facts = calloc(graph->vertices.count + 1, sizeof *facts);
    bool added = facts && groups_open(&chooser->chains, graph->vertices.count);
    for (uint32_t id = 0; added && id < graph->vertices.count; id++)
        if (insn_at(chooser, id)->flow == FLOW_BRANCH)
            join_tests(chooser, id, windows);
    for (uint32_t id = 0; added && id < graph->vertices.count; id++) {
        struct chain_facts *chain = &facts[groups_find(&chooser->chains, id)];
        chain->runs = max_u64(chain->runs, graph->vertices.items[id].runs);
        chain->forks += insn_at(chooser, id)->flow == FLOW_BRANCH && edge_count(graph, id) > 1;
    }
    for (uint32_t id = 0; added && id < graph->vertices.count; id++) {
        const struct chain_facts *chain = &facts[groups_find(&chooser->chains, id)];
        const struct vertex *vertex = &graph->vertices.items[id];
        if (chain->forks < MIN_TESTS || chain->runs < MIN_RUNS)
            continue;
        windows->has_tests.items[vertex->function] = true;
        added = add_seeds(chooser, id, chain->runs * chain->forks,
                          vertex->runs == chain->runs ? HUB_LEAD_OUT / 2 : LEAD_OUT);
    }
    free(facts);
    return added;
}

/* A jump with one target counts too, since threaded code has a jump in every handler. */
static bool seed_jumps(struct chooser *chooser, struct windows *windows)
{
    const struct graph *graph = chooser->graph;
    for (uint32_t id = 0; id < graph->vertices.count; id++) {
        const struct vertex *vertex = &graph->vertices.items[id];
        const struct insn *insn = insn_at(chooser, id);
        bool is_call = insn->flow == FLOW_CALL;
        if (!insn_is_computed_jump(insn) || (is_call && vertex->runs < MIN_RUNS))
            continue;
        windows->has_tests.items[vertex->function] |= !is_call;
        unsigned length = is_call || edge_count(graph, id) > 2 ? HUB_LEAD_OUT : LEAD_OUT;
        if (!add_seeds(chooser, id, is_call ? vertex->runs : UINT64_MAX, length))
            return false;
    }
    return true;
}

static int by_weight(const void *a, const void *b)
{
    const struct seed *first = a, *second = b;
    int order = ORDER(second->weight, first->weight);
    order = order ? order : ORDER(first->number, second->number);
    return order ? order : ORDER(first->length, second->length);
}

static int by_number(const void *a, const void *b)
{
    return ORDER(((const struct seed *)a)->number, ((const struct seed *)b)->number);
}

static bool cover_seeds(struct chooser *chooser, struct windows *windows)
{
    array_sort(&chooser->seeds, by_weight);
    chooser->seeds.count = min_u64(chooser->seeds.count, MAX_SEEDS);
    array_sort(&chooser->seeds, by_number);
    for (size_t i = 0; i < chooser->seeds.count; i++) {
        const struct seed *seed = &chooser->seeds.items[i];
        struct window fresh = { seed->number - min_u64(seed->number, LEAD_IN),
                                min_u64(seed->number + seed->length,
                                        trace_length(chooser->trace)) };
        struct window *last =
            windows->list.count ? &windows->list.items[windows->list.count - 1] : NULL;
        if (last && fresh.first <= last->end && last->end - last->first < MAX_WINDOW) {
            last->end = max_u64(last->end, fresh.end);
            continue;
        }
        if (last && fresh.first <= last->end) {
            fresh.end = max_u64(fresh.end, last->end);
            last->end = fresh.first;
        }
        if (!array_append(&windows->list, &fresh, 1))
            return false;
    }
    return true;
}

bool windows_choose(struct windows *windows, const struct trace *trace, const struct graph *graph,
                    struct task *task)
{
    struct chooser chooser = { .trace = trace, .graph = graph };
    bool chosen = array_add(&windows->has_tests, trace->functions.count + 1) &&
                  array_add(&windows->is_one_way, trace_site_count(trace)) &&
                  seed_chains(&chooser, windows) && seed_jumps(&chooser, windows) &&
                  cover_seeds(&chooser, windows);
    array_free(&chooser.seeds);
    groups_free(&chooser.chains);
    return chosen || fail_memory(&task->error);
}

void windows_free(struct windows *windows)
{
    array_free(&windows->list);
    array_free(&windows->has_tests);
    array_free(&windows->is_one_way);
}
