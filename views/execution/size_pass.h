/*
 * The second pass of indexing: one parallel scan that sizes the main logs, each thread's and each
 * function's, so that listing them costs nothing and a slice reads only its own chunks.
 */
#pragma once

#include "decoder/analysis/memory/footprint.h"
#include "views/core/format.h"

/* The first four are also each function's. */
enum census_log {
    LOG_TRACE,
    LOG_WRITES,
    LOG_READS,
    LOG_TREE,
    LOG_EXTERNAL,
    LOG_API,
    LOG_OBJC,
    LOG_SYSCALLS,
    WHOLE_LOGS,
    FUNCTION_LOGS = LOG_EXTERNAL,
};

/* Runs of an instruction in another function than its owner. */
struct guest {
    uint32_t spot, function;
    uint64_t runs;
};

struct census {
    struct tables tables;
    ARRAY(uint64_t) part_offsets;       /* of trace.txt */
    ARRAY(struct guest) guests;         /* by spot */
    ARRAY(struct footprint) footprints; /* by chunk */
    uint64_t reads, writes;
};

struct qbdt;

bool census_take(struct qbdt *qbdt, const struct progress *progress, struct task *task);
void census_saved(struct census *census, struct saved *saved);
void census_free(struct census *census);

/* The keys of the tables. A whole log's is its `enum census_log`. */

static inline size_t census_function_key(uint32_t function, enum census_log log)
{
    return WHOLE_LOGS + (size_t)function * FUNCTION_LOGS + log;
}

static inline size_t census_thread_key(const struct trace *trace, uint32_t thread)
{
    return census_function_key((uint32_t)trace->functions.count, 0) + thread;
}

/* What a key stands for. */
struct selection {
    enum census_log log;
    bool by_function, by_thread;
    uint32_t id;
};

struct selection census_selection(const struct trace *trace, size_t key);

/* Whether a call has a line in that log of calls. */
bool census_log_has_call(enum census_log log, const struct call *call);
