/*
 * Results: what views work out from a whole execution, such as its strings or its control flow.
 * A result is made when it is first needed, by whoever asks first, and is kept until the execution
 * is closed. Any thread may ask for one. A view describes its result with a constant:
 *
 *     static const struct result_type loops_result = {
 *         .name = "loops", .size = sizeof(struct loops), .make = find_loops, .free = free_loops };
 *
 *     const struct loops *loops = execution_result(execution, &loops_result, task);
 */
#pragma once

#include "decoder/analysis/scan.h"
#include "decoder/base/saved.h"

struct execution;

struct result_type {
    const char *name; /* unique; it names the saved form */
    size_t size;      /* the result starts as this many zeroed bytes */
    /*
     * Optional. A result that is made before this one is made or loaded. Name any scan that `make`
     * asks for, so that background work does not start this one too early.
     */
    const struct result_type *needs;

    /* A type has one of these two. `make` fills the result in, and may ask for other results. */
    bool (*make)(void *result, struct execution *execution, struct task *task);
    /*
     * `scan` fills in a zeroed consumer that will fill the result in. Results of this kind can
     * share one pass over the trace, so it must ask for no result but the one that it `needs`. If
     * it fails, the consumer is not closed.
     */
    bool (*scan)(void *result, struct execution *execution, struct scan_consumer *consumer,
                 struct task *task);

    /*
     * Optional. Frees what the result owns. It also gets zeroed and half-made results, and other
     * results may be gone by then.
     */
    void (*free)(void *result);
    /* Optional. Saves or loads the result (see saved.h), so that a later mount need not make it. */
    void (*saved)(void *result, struct execution *execution, struct saved *saved);
    /* The saved form stays right when a function is renamed. */
    bool ignores_names;
};

/*
 * The result, loaded or made first if need be. NULL on failure; the next caller then tries again,
 * unless the failure was ERROR_LIMIT.
 */
void *execution_result(struct execution *execution, const struct result_type *type,
                       struct task *task);

/* The result if it is already there, or else NULL. It never waits. */
void *execution_result_if_made(const struct execution *execution, const struct result_type *type);

/* Makes those of the results that nobody has made or is making, in as few passes as possible. */
void results_make_together(struct execution *execution, const struct result_type *const *types,
                           size_t count, struct task *task);

void results_free(struct execution *execution);
