/* The slices that open files are made from, so that those of one folder share the work. */
#pragma once

#include "decoder/analysis/taint/slice.h"
#include "decoder/base/once.h"
#include "views/execution/results.h"

struct shared_slice {
    struct slice slice;
    struct taint_question question;
    size_t reach;
    struct once made, placed;
    size_t references;
    struct shared_slice *next;
};

struct slice_need {
    const struct trace *trace;
    unsigned threads;
    struct taint_question question;
    size_t reach; /* as for slice_make() */
    bool ends;
};

struct slices;

/* The result is the struct slices of an execution. */
extern const struct result_type slices_result;

/* Gives a slice that reaches at least as far as needed, until slices_put(). Any thread may ask. */
struct shared_slice *slices_get(struct slices *slices, const struct slice_need *need,
                                struct task *task);
void slices_put(struct slices *slices, struct shared_slice *shared);
