/*
 * Replays both sides of an alignment together. Any number of threads may do so, each with its own
 * part.
 */
#pragma once

#include "decoder/analysis/diff/align.h"

/* One thread's share of the work. It starts at `offset` in a stretch, and may span several. */
struct aligned_part {
    size_t stretch;
    uint64_t offset, length;
};

/* Both traces, aligned, with the alignment cut into parts of about a chunk. Constant once cut. */
struct aligned_runs {
    const struct trace *traces[SIDES];
    struct alignment alignment;
    ARRAY(struct aligned_part) parts;
};

bool aligned_runs_cut(struct aligned_runs *runs, struct error *error);
void aligned_runs_free(struct aligned_runs *runs);

/* One instruction as the sides ran it. It lasts only while it is visited. */
struct pair {
    const struct step *steps[SIDES]; /* NULL for a side that did not run it */
    const struct replay *replays[SIDES];
    const struct aligned_stretch *stretch;
};

struct pair_visitor {
    void (*visit)(void *context, const struct pair *pair);
    void *context;
    bool wants_all; /* also the instructions that only one side ran */
};

bool pairs_visit(const struct aligned_runs *runs, size_t part, const struct pair_visitor *visitor,
                 struct error *error);
