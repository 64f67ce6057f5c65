/*
 * How much each loop ran, and an outline of the run. The outline is a list of sections that cover
 * every instruction once. A section is either some instructions in a row of one function, or a long
 * pass through a loop with all that it calls. Any thread may read an outline once it is scanned.
 *
 * Only the sections that cross from one chunk to another are kept. The others are worked out again
 * from their chunk alone. That gives the same result, since part of a short pass cannot look long.
 */
#pragma once

#include "decoder/analysis/flow/passes.h"

enum { FOLD_ITERATIONS = 8 /* the fewest that make a pass long */ };

struct loop_total {
    const struct vertex *head;
    uint32_t head_id; /* its index, which unlike the pointer can be saved */
    uint64_t entries;
    uint64_t instructions; /* with those of callees; each once, however deep the recursion */
};

/* A zeroed one is empty. */
struct sections {
    ARRAY(struct section) list;
};

/* A zeroed one is empty. */
struct outline {
    const struct trace *trace;
    const struct graph *graph;
    struct nest nest;
    ARRAY(struct loop_total) totals; /* most instructions first */
    struct sections crossing;
    ARRAY(uint64_t)
    chunk_bytes; /* by chunk: the size of the text of the sections that begin there */
};

/* Gives the size of a section's text, so that one scan can also measure the outline as a file. */
struct section_sizer {
    size_t (*size)(const void *context, const struct section *section);
    const void *context;
};

/*
 * Makes the consumer of a scan that fills a zeroed `outline`. Free `outline` however the scan ends.
 * The trace and the graph must outlast it.
 */
bool outline_consumer(struct outline *outline, const struct trace *trace, const struct graph *graph,
                      struct section_sizer sizer, struct scan_consumer *consumer,
                      struct task *task);
void outline_saved(struct outline *outline, const struct trace *trace, const struct graph *graph,
                   struct saved *saved);
void outline_free(struct outline *outline);

/* Fills an empty `sections` with those that begin in the chunk. The caller frees its list. */
bool outline_read(const struct outline *outline, size_t chunk, struct sections *sections,
                  struct error *error);
