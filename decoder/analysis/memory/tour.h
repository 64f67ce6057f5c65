/* Visits the touches of many chunks in turn, on the caller's thread, while others decompress. */
#pragma once

#include "decoder/analysis/memory/touch.h"

struct tour {
    struct visitor visitor;
    size_t from, to;   /* chunks, both in; the second may be the lower */
    bool unseen_only;  /* go to the chunks with a TOUCH_UNSEEN, not to those of the range */
    size_t *budget;    /* if set, how many more chunks may be visited */
    const bool *done;  /* if set, it is looked at after each chunk */
    bool is_cut_short; /* on return: the budget ran out */
};

bool tour_run(const struct memory *memory, struct tour *tour, struct task *task);

/* A tour of all memory, over the chunks of instructions `first` to `last`, which must exist. */
struct tour tour_of_all(const struct trace *trace, uint64_t first, uint64_t last,
                        void (*visit)(void *context, const struct touch *touch), void *context);
