/* Tarjan's search for strongly connected components, without recursion, once for each level. */
#include "decoder/analysis/flow/nest.h"

#define SETTLED UINT32_MAX

struct mark {
    uint32_t order; /* 0 until the search comes to it; SETTLED once its component is known */
    uint32_t low, next_edge, parent;
};

struct search {
    struct nest *nest;
    const struct graph *graph;
    struct mark *marks;
    uint32_t *waiting; /* the vertices that are in no component yet */
    uint32_t waiting_count, visited;
};

static void visit(struct search *search, uint32_t id, uint32_t parent)
{
    uint32_t order = ++search->visited;
    search->marks[id] =
        (struct mark){ order, order, search->graph->vertices.items[id].first_edge, parent };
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
 * Takes off the component that the search entered at `root`, and makes a loop of it if it is one.
 */
static bool settle(struct search *search, uint32_t root)
{
    struct nest *nest = search->nest;
    const struct vertex *vertices = search->graph->vertices.items;
    uint32_t outer = nest->innermost.items[root], id;
    bool is_loop =
        search->waiting[search->waiting_count - 1] != root || follows_itself(search->graph, root);
    struct loop loop = { root, outer, nest->loops.items[outer].level + 1 };
    do {
        id = search->waiting[--search->waiting_count];
        search->marks[id].order = SETTLED;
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
    visit(search, id, NO_VERTEX);
    while (id != NO_VERTEX) {
        struct mark *mark = &search->marks[id];
        if (mark->next_edge < search->graph->vertices.items[id + 1].first_edge) {
            uint32_t to = search->graph->edges.items[mark->next_edge++].to;
            if (innermost[to] != loop)
                continue;
            if (search->marks[to].order) {
                mark->low = (uint32_t)min_u64(mark->low, search->marks[to].order);
            } else {
                visit(search, to, id);
                id = to;
            }
            continue;
        }
        if (mark->low == mark->order && !settle(search, id))
            return false;
        id = mark->parent;
        if (id != NO_VERTEX)
            search->marks[id].low = (uint32_t)min_u64(search->marks[id].low, mark->low);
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
        search->marks[id].order = loop->level == level && loop->head != id ? 0 : SETTLED;
    }
    for (uint32_t id = 0; id < nest->innermost.count; id++)
        if (!search->marks[id].order && !search_from(search, id))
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
                             .marks = calloc(count + 1, sizeof *search.marks),
                             .waiting = calloc(count + 1, sizeof *search.waiting) };
    bool sound = (search.marks && search.waiting && array_add(&nest->innermost, count) &&
                  array_add(&nest->borders, site_count) &&
                  array_append(&nest->loops, &(struct loop){ .head = NO_VERTEX }, 1)) ||
                 fail_memory(&task->error);
    for (unsigned level = 0; sound && level < NEST_MAX_LEVELS &&
                             nest->loops.items[nest->loops.count - 1].level == level;
         level++)
        sound = task_continue(task) && (search_level(&search, level) || fail_memory(&task->error));
    free(search.marks);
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
