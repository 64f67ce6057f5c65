#include "decoder/analysis/flow/graph.h"

enum { RUNS_BETWEEN_CHECKS = 4096 };

/* Makes graph_find() give the vertex `id`, which it does not yet. */
static bool index_vertex(struct graph *graph, size_t id)
{
    const struct vertex *vertex = &graph->vertices.items[id];
    if (!graph->by_site.items[vertex->site]) {
        graph->by_site.items[vertex->site] = (uint32_t)id + 1;
        return true;
    }
    uint64_t *place = map_add(&graph->further, pair_key(vertex->function, vertex->site));
    if (place)
        *place = id + 1;
    return place;
}

static bool index_vertices(struct graph *graph, size_t site_count)
{
    map_free(&graph->further);
    graph->by_site.count = 0;
    bool indexed = array_add(&graph->by_site, site_count);
    for (size_t id = 0; indexed && id < graph->vertices.count; id++)
        indexed = index_vertex(graph, id);
    return indexed;
}

static bool add_vertices(struct graph *graph, const struct code *code,
                         const struct counted_run *counted)
{
    uint32_t site = counted->run.site;
    for (unsigned i = 0; i < counted->run.length; i++, site = run_next_site(code, site)) {
        struct vertex fresh = { .first = NEVER, .function = counted->run.function, .site = site };
        uint32_t id = graph_find(graph, fresh.function, site);
        if (id == NO_VERTEX) {
            id = (uint32_t)graph->vertices.count;
            if (!array_append(&graph->vertices, &fresh, 1) || !index_vertex(graph, id))
                return false;
        }
        struct vertex *vertex = &graph->vertices.items[id];
        vertex->runs += counted->count;
        vertex->entries |= !i && counted->from == NO_SITE;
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
    return index_vertices(graph, code->sites.count);
}

/* How often each edge was taken. */
struct edge_counts {
    uint64_t *to_next; /* by vertex: most edges lead to the vertex after it */
    struct map others; /* by their two ends */
};

static bool count_edges(const struct graph *graph, const struct code *code,
                        const struct counted_run *counted, struct edge_counts *counts)
{
    uint32_t from = graph_find(graph, counted->run.function, counted->from),
             site = counted->run.site;
    for (unsigned i = 0; i < counted->run.length; i++, site = run_next_site(code, site)) {
        uint32_t to = graph_find(graph, counted->run.function, site);
        if (from != NO_VERTEX) {
            uint64_t *count = to == from + 1 ? &counts->to_next[from]
                                             : map_add(&counts->others, pair_key(from, to));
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

static bool list_edges(struct graph *graph, const struct edge_counts *counts)
{
    if (!array_reserve(&graph->edges, graph->vertices.count + counts->others.count))
        return false;
    struct edge *edges = graph->edges.items;
    for (uint32_t from = 0; from < graph->vertices.count; from++)
        if (counts->to_next[from])
            edges[graph->edges.count++] = (struct edge){ from, from + 1, counts->to_next[from] };
    struct map_slot entry;
    for (size_t cursor = 0; map_next(&counts->others, &cursor, &entry);)
        edges[graph->edges.count++] =
            (struct edge){ (uint32_t)(entry.key >> 32), (uint32_t)entry.key, entry.value };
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
    struct edge_counts counts = { 0 };
    bool sound = index_vertices(graph, code->sites.count) || fail_memory(&task->error);
    for (size_t i = 0; sound && i < count; i++)
        sound = (i % RUNS_BETWEEN_CHECKS || task_continue(task)) &&
                (add_vertices(graph, code, &counted_runs[i]) || fail_memory(&task->error));
    sound =
        sound && ((sort_vertices(graph, code) &&
                   (counts.to_next = calloc(graph->vertices.count + 1, sizeof *counts.to_next))) ||
                  fail_memory(&task->error));
    for (size_t i = 0; sound && i < count; i++)
        sound = (i % RUNS_BETWEEN_CHECKS || task_continue(task)) &&
                (count_edges(graph, code, &counted_runs[i], &counts) || fail_memory(&task->error));
    sound = sound && (list_edges(graph, &counts) || fail_memory(&task->error));
    free(counts.to_next);
    map_free(&counts.others);
    struct vertex *vertices = graph->vertices.items;
    for (uint32_t id = 0; sound && id < graph->vertices.count; id++)
        vertices[id].leader = id && continues_block(graph, code, id) ? vertices[id - 1].leader : id;
    return sound;
}

void graph_free(struct graph *graph)
{
    array_free(&graph->vertices);
    array_free(&graph->edges);
    array_free(&graph->by_site);
    map_free(&graph->further);
}

void graph_saved(struct graph *graph, size_t site_count, struct saved *saved)
{
    bool is_loading = !graph->vertices.items;
    __typeof__(graph->vertices) with_last = graph->vertices;
    with_last.count += !is_loading;
    saved_array(saved, &with_last);
    saved_array(saved, &graph->edges);
    if (!is_loading)
        return;
    graph->vertices = with_last;
    if (saved_check(saved, with_last.count)) {
        graph->vertices.count--;
        saved_check(saved, index_vertices(graph, site_count));
    }
}

size_t graph_function_start(const struct graph *graph, uint32_t function)
{
    return count_while(i, graph->vertices.count, graph->vertices.items[i].function < function);
}
