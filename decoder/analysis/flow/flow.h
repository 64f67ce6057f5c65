/*
 * Where control went, from one scan of the trace: within each function, from function to function,
 * through indirect branches, and under which call stacks. Constant once scanned.
 *
 * A routine is anything that can be called. Below trace->functions.count, its number is the id of a
 * function. From there on, the numbers stand for `externals`.
 */
#pragma once

#include "decoder/analysis/flow/graph.h"

enum {
    /* The scan keeps three runs, arcs or indirect pairs for each site, and this many more. */
    FLOW_SPARE_EDGES = 1 << 21,
    FLOW_MAX_STACKS = 1 << 20, /* further ones count as `beyond` their longest known start */
    FLOW_STACK_DEPTH = 256,
};

/* A library function, Objective-C message or system call. There is one for each name. */
struct external {
    uint64_t calls;
    size_t name; /* in `names` */
    bool is_system;
};

/* The calls of a routine from one instruction, or the callbacks from a library function. */
struct arc {
    uint32_t caller, site, callee;
    bool is_tail;
    uint64_t count;
};

/* An indirect branch and one of its targets, with addresses as the views show them. */
struct indirect {
    uint64_t site, target, count, first;
    bool has_target;
};

struct folded_stack {
    uint32_t outer, routine;
    uint64_t instructions, beyond;
};

/* A zeroed one is empty. */
struct control_flow {
    struct graph graph;
    ARRAY(struct external) externals;
    ARRAY(char) names;
    ARRAY(struct arc) site_arcs;       /* by caller and site, the most frequent first */
    ARRAY(struct arc) arcs;            /* the same with the sites joined, by caller and callee */
    ARRAY(struct indirect) indirects;  /* by site and target */
    ARRAY(struct folded_stack) stacks; /* as they first appeared; the first is the empty stack */
};

/* Makes the consumer of a scan that fills a zeroed `flow`. Free `flow` however the scan ends. */
bool flow_consumer(struct control_flow *flow, const struct trace *trace, struct namer namer,
                   struct scan_consumer *consumer, struct error *error);
void flow_saved(struct control_flow *flow, const struct trace *trace, struct saved *saved);
void flow_free(struct control_flow *flow);

/* The calls that one instruction made in one function. */
const struct arc *flow_site_arcs(const struct control_flow *flow, const struct vertex *vertex,
                                 size_t *count);
