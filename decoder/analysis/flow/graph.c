#include "decoder/analysis/flow/graph.h"

enum { RUNS_BETWEEN_CHECKS = 4096 };

static bool add_vertices(struct graph *graph, const struct code *code,
                         const struct counted_run *counted)
{
    uint32_t site = counted->run.site;
    for (unsigned i = 0; i < counted->run.length; i++, site = run_next_site(code, site)) {
        struct vertex fresh = { .first = NEVER, .function = counted->run.function, .site = site };
        uint64_t *place = map_add(&graph->by_place, pair_key(fresh.function, site));
        if (!place || (!*place && !array_append(&graph->vertices, &fresh, 1)))
            return false;
        *place = *place ? *place : graph->vertices.count;
        struct vertex *vertex = &graph->vertices.items[*place - 1];
        vertex->runs += counted->count;
        vertex->entries += !i && counted->from == NO_SITE ? counted->count : 0;
        vertex->first = min_u64(vertex->first, counted->run.first + i);
    }
    return true;
}

static int by_place(const void *a, const void *b, void *context)
{
    const struct site *sites = ((const struct code *)context)->sites.items;
    const struct vertex *first = a, *second = b;
    int order = ORDER(first->function, second->function);
    order = order ? order : ORDER(sites[first->site].pc, sites[second->site].pc);
    return order ? order : ORDER(first->site, second->site);
}

static bool sort_vertices(struct graph *graph, const struct code *code)
{
    if (!array_add(&graph->vertices, 1))
        return false;
    struct vertex *vertices = graph->vertices.items;
    qsort_r(vertices, --graph->vertices.count, sizeof *vertices, by_place, (void *)code);
    for (size_t i = 0; i < graph->vertices.count; i++)
        *map_find(&graph->by_place, pair_key(vertices[i].function, vertices[i].site)) = i + 1;
    return true;
}

static bool count_edges(const struct graph *graph, const struct code *code,
                        const struct counted_run *counted, struct map *counts)
{
    uint32_t from = graph_find(graph, counted->run.function, counted->from),
             site = counted->run.site;
    for (unsigned i = 0; i < counted->run.length; i++, site = run_next_site(code, site)) {
        uint32_t to = graph_find(graph, counted->run.function, site);
        if (from != NO_VERTEX) {
            uint64_t *count = map_add(counts, pair_key(from, to));
            if (!count)
                return false;
            *count += counted->count;
        }
        from = to;
    }
    return true;
}

static int by_ends(const void *a, const void *b)
{
    const struct edge *first = a, *second = b;
    return ORDER(pair_key(first->from, first->to), pair_key(second->from, second->to));
}

static bool list_edges(struct graph *graph, const struct map *counts)
{
    struct edge *edges = array_add(&graph->edges, counts->count);
    if (!edges)
        return false;
    struct map_slot entry;
    for (size_t cursor = 0, i = 0; map_next(counts, &cursor, &entry);)
        edges[i++] = (struct edge){ (uint32_t)(entry.key >> 32), (uint32_t)entry.key, entry.value };
    array_sort(&graph->edges, by_ends);
    uint32_t edge = 0;
    for (size_t i = 0; i <= graph->vertices.count; i++) {
        while (edge < graph->edges.count && edges[edge].from < i)
            edge++;
        graph->vertices.items[i].first_edge = edge;
    }
    return true;
}

/* Whether vertex `id` ran after the one before it, always and only, with no jump between them. */
static bool continues_block(const struct graph *graph, const struct code *code, uint32_t id)
{
    const struct vertex *vertex = &graph->vertices.items[id], *before = vertex - 1;
    if (vertex->first_edge - before->first_edge != 1)
        return false;
    const struct edge *edge = &graph->edges.items[before->first_edge];
    const struct site *site = &code->sites.items[before->site];
    return edge->to == id && edge->count == vertex->runs && edge->count == before->runs &&
           site->flow != FLOW_BRANCH && site->flow != FLOW_JUMP && site->flow != FLOW_RETURN &&
           code->sites.items[vertex->site].pc - site->pc <=
               (site->size ? site->size : INSN_MAX_BYTES);
}

bool graph_build(struct graph *graph, const struct code *code,
                 const struct counted_run *counted_runs, size_t count, struct task *task)
{
    struct map counts = { 0 };
    bool sound = true;
    for (size_t i = 0; sound && i < count; i++)
        sound = (i % RUNS_BETWEEN_CHECKS || task_continue(task)) &&
                (add_vertices(graph, code, &counted_runs[i]) || fail_memory(&task->error));
    sound = sound && (sort_vertices(graph, code) || fail_memory(&task->error));
    for (size_t i = 0; sound && i < count; i++)
        sound = (i % RUNS_BETWEEN_CHECKS || task_continue(task)) &&
                (count_edges(graph, code, &counted_runs[i], &counts) || fail_memory(&task->error));
    sound = sound && (list_edges(graph, &counts) || fail_memory(&task->error));
    map_free(&counts);
    struct vertex *vertices = graph->vertices.items;
    for (uint32_t id = 0; sound && id < graph->vertices.count; id++)
        vertices[id].leader = id && continues_block(graph, code, id) ? vertices[id - 1].leader : id;
    return sound;
}

void graph_free(struct graph *graph)
{
    array_free(&graph->vertices);
    array_free(&graph->edges);
    map_free(&graph->by_place);
}

size_t graph_function_start(const struct graph *graph, uint32_t function)
{
    return count_while(i, graph->vertices.count, graph->vertices.items[i].function < function);
}
