/*
 * The control flow that each function was seen to take, instruction by instruction. An edge joins
 * two instructions that followed one another in one call, whatever its callees did in between.
 * Constant once built.
 */
#pragma once

#include "decoder/analysis/flow/run_list.h"
#include "decoder/base/map.h"
#include "decoder/base/saved.h"

/* A run that was taken `count` times from the site `from`, or on entry if that is NO_SITE. */
struct counted_run {
    struct run run; /* the first of them */
    uint64_t count;
    uint32_t from;
    /* For the scan: the id of its function and last site, and of the run that last came next. */
    uint32_t end, next;
};

/* An instruction in one function. */
struct vertex {
    uint64_t runs;
    uint64_t first;
    uint32_t function, site;
    uint32_t first_edge;  /* its edges end where the next vertex's begin */
    uint32_t leader : 31; /* the first vertex of its basic block, whose vertices are neighbours */
    uint32_t entries : 1; /* it has run as the first of a call */
};

struct edge {
    uint32_t from, to;
    uint64_t count;
};

/* A zeroed one is empty. */
struct graph {
    ARRAY(struct vertex) vertices; /* by function and address; one more lies past `count` */
    ARRAY(struct edge) edges;      /* by their ends */
    /* Nearly every site runs in one function alone. These give 1 more than a vertex, or 0. */
    ARRAY(uint32_t) by_site; /* the site's first vertex */
    struct map further;      /* its other vertices, by function and site */
};

bool graph_build(struct graph *graph, const struct code *code,
                 const struct counted_run *counted_runs, size_t count, struct task *task);
void graph_free(struct graph *graph);
void graph_saved(struct graph *graph, size_t site_count, struct saved *saved);

/* The first vertex whose function is not below `function`. */
size_t graph_function_start(const struct graph *graph, uint32_t function);

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#define NO_VERTEX UINT32_MAX

static inline uint32_t graph_find(const struct graph *graph, uint32_t function, uint32_t site)
{
    uint32_t first = graph->by_site.items[site];
    if (!first || graph->vertices.items[first - 1].function == function)
        return first - 1;
    const uint64_t *found = map_find(&graph->further, pair_key(function, site));
    return found ? (uint32_t)*found - 1 : NO_VERTEX;
}
