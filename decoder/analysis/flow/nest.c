/* Tarjan's search for strongly connected components, without recursion, once for each level. */
#include "decoder/analysis/flow/nest.h"

#define ASSIGNED UINT32_MAX

struct visit {
    uint32_t order; /* 0 until the search comes to it; ASSIGNED once its component is known */
    uint32_t low, next_edge, parent;
};

struct search {
    struct nest *nest;
    const struct graph *graph;
    struct visit *visits;
    uint32_t *waiting; /* the vertices that are in no component yet */
    uint32_t waiting_count, visited;
};

static void discover(struct search *search, uint32_t id, uint32_t parent)
{
    uint32_t order = ++search->visited;
    search->visits[id] =
        (struct visit){ order, order, search->graph->vertices.items[id].first_edge, parent };
    search->waiting[search->waiting_count++] = id;
}

static bool follows_itself(const struct graph *graph, uint32_t id)
{
    const struct vertex *vertex = &graph->vertices.items[id];
    for (uint32_t edge = vertex->first_edge; edge < vertex[1].first_edge; edge++)
        if (graph->edges.items[edge].to == id)
            return true;
    return false;
}

/*
 * Pops the component that the search entered at `root`. If it has a cycle, it becomes a loop.
 */
static bool take_component(struct search *search, uint32_t root)
{
    struct nest *nest = search->nest;
    const struct vertex *vertices = search->graph->vertices.items;
    uint32_t outer = nest->innermost.items[root], id;
    bool is_loop =
        search->waiting[search->waiting_count - 1] != root || follows_itself(search->graph, root);
    struct loop loop = { root, outer, nest->loops.items[outer].level + 1 };
    do {
        id = search->waiting[--search->waiting_count];
        search->visits[id].order = ASSIGNED;
        if (is_loop)
            nest->innermost.items[id] = (uint32_t)nest->loops.count;
        if (vertices[id].first < vertices[loop.head].first)
            loop.head = id;
    } while (id != root);
    return !is_loop || array_append(&nest->loops, &loop, 1);
}

static bool search_from(struct search *search, uint32_t id)
{
    const uint32_t *innermost = search->nest->innermost.items, loop = innermost[id];
    discover(search, id, NO_VERTEX);
    while (id != NO_VERTEX) {
        struct visit *state = &search->visits[id];
        if (state->next_edge < search->graph->vertices.items[id + 1].first_edge) {
            uint32_t to = search->graph->edges.items[state->next_edge++].to;
            if (innermost[to] != loop)
                continue;
            if (search->visits[to].order) {
                state->low = (uint32_t)min_u64(state->low, search->visits[to].order);
            } else {
                discover(search, to, id);
                id = to;
            }
            continue;
        }
        if (state->low == state->order && !take_component(search, id))
            return false;
        id = state->parent;
        if (id != NO_VERTEX)
            search->visits[id].low = (uint32_t)min_u64(search->visits[id].low, state->low);
    }
    return true;
}

/* Finds the loops inside those of `level`. */
static bool search_level(struct search *search, unsigned level)
{
    const struct nest *nest = search->nest;
    search->visited = 0;
    for (uint32_t id = 0; id < nest->innermost.count; id++) {
        const struct loop *loop = &nest->loops.items[nest->innermost.items[id]];
        search->visits[id].order = loop->level == level && loop->head != id ? 0 : ASSIGNED;
    }
    for (uint32_t id = 0; id < nest->innermost.count; id++)
        if (!search->visits[id].order && !search_from(search, id))
            return false;
    return true;
}

static void mark_borders(struct nest *nest, const struct graph *graph)
{
    const uint32_t *innermost = nest->innermost.items;
    for (size_t i = 0; i < graph->edges.count; i++) {
        const struct edge *edge = &graph->edges.items[i];
        if (innermost[edge->from] != innermost[edge->to] ||
            nest->loops.items[innermost[edge->to]].head == edge->to)
            nest->borders.items[graph->vertices.items[edge->to].site] = true;
    }
}

bool nest_find(struct nest *nest, const struct graph *graph, size_t site_count, struct task *task)
{
    size_t count = graph->vertices.count;
    struct search search = { .nest = nest,
                             .graph = graph,
                             .visits = calloc(count + 1, sizeof *search.visits),
                             .waiting = calloc(count + 1, sizeof *search.waiting) };
    bool sound = (search.visits && search.waiting && array_add(&nest->innermost, count) &&
                  array_add(&nest->borders, site_count) &&
                  array_append(&nest->loops, &(struct loop){ .head = NO_VERTEX }, 1)) ||
                 fail_memory(&task->error);
    for (unsigned level = 0; sound && level < NEST_MAX_LEVELS &&
                             nest->loops.items[nest->loops.count - 1].level == level;
         level++)
        sound = task_continue(task) && (search_level(&search, level) || fail_memory(&task->error));
    free(search.visits);
    free(search.waiting);
    if (sound)
        mark_borders(nest, graph);
    return sound;
}

void nest_free(struct nest *nest)
{
    array_free(&nest->loops);
    array_free(&nest->innermost);
    array_free(&nest->borders);
}
