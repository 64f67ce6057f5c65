/*
 * The loops of a graph, and how they nest. A loop is a largest set of instructions that all lead to
 * one another, so it may be entered anywhere; its head is the one that ran first. The loops in it
 * are those that remain without the head. Constant once found.
 */
#pragma once

#include "decoder/analysis/flow/graph.h"

enum { NO_LOOP = 0, NEST_MAX_LEVELS = 16 /* deeper loops are part of the one around them */ };

struct loop {
    uint32_t head;         /* a vertex */
    uint32_t outer, level; /* an outermost loop is of level 1 */
};

/* A zeroed one is empty. */
struct nest {
    ARRAY(struct loop) loops;  /* the first is NO_LOOP, of level 0 */
    ARRAY(uint32_t) innermost; /* by vertex */
    ARRAY(bool) borders;       /* by site: it is a head, or control comes to it from another loop */
};

bool nest_find(struct nest *nest, const struct graph *graph, size_t site_count, struct task *task);
void nest_free(struct nest *nest);
