/* Follows one thread into and out of loops. A pass lasts from entering a loop to leaving it. */
#pragma once

#include "decoder/analysis/flow/nest.h"

/* Instructions in a row: of one function, or with `iterations` those of a pass with its callees. */
struct section {
    uint64_t first, last, iterations;
    uint32_t function, site;
};

struct pass {
    uint32_t loop, depth;
    uint64_t clock;     /* how many instructions the thread had run before it */
    struct section own; /* the pass as a section; its `last` is not set */
    /* For the observer: */
    struct section before;
    uint64_t bytes_before;
};

/* Each is false if memory ran out. Inner passes end before outer ones. */
struct pass_observer {
    bool (*begins)(void *context, struct pass *pass);
    bool (*ends)(void *context, const struct pass *pass, uint64_t instructions);
    void *context;
};

/* A zeroed one is in no loop. */
struct passes {
    ARRAY(struct pass) open;
    uint64_t clock;
};

/* Where a run lies among the loops. Runs must have been cut at the nest's borders. */
struct loop_position {
    uint32_t loop;
    bool is_head;
};

static inline struct loop_position
loop_position_of(const struct nest *nest, const struct graph *graph, const struct run *run)
{
    uint32_t vertex = graph_find(graph, run->function, run->site);
    uint32_t loop = vertex == NO_VERTEX ? NO_LOOP : nest->innermost.items[vertex];
    return (struct loop_position){ loop, loop && nest->loops.items[loop].head == vertex };
}

/* Ends the passes that the thread's next run is no part of, and begins those that it enters. */
bool passes_follow(struct passes *passes, const struct nest *nest, const struct run *run,
                   struct loop_position position, const struct pass_observer *observer);
bool passes_end(struct passes *passes, const struct pass_observer *observer);
