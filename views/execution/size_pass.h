/*
 * The second pass of indexing: one parallel scan that sizes the main logs, each thread's and each
 * function's, so that listing them costs nothing and a slice reads only its own chunks.
 */
#pragma once

#include "decoder/analysis/memory/footprint.h"
#include "views/core/format.h"
#include "views/execution/renames.h"

/* The first four are also each function's. */
enum main_log {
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
    uint32_t site, function;
    uint64_t runs;
};

struct log_sizes {
    struct tables tables;
    ARRAY(uint64_t) part_offsets;       /* of trace.txt */
    ARRAY(struct guest) guests;         /* by site */
    ARRAY(struct footprint) footprints; /* by chunk */
    uint64_t reads, writes;
    struct name_uses name_uses;
};

struct execution;

bool size_pass_run(struct execution *execution, const struct progress *progress, struct task *task);
void log_sizes_saved(struct log_sizes *log_sizes, struct saved *saved);
void log_sizes_free(struct log_sizes *log_sizes);

/* The keys of the tables. A whole log's is its `enum main_log`. */

static inline size_t log_sizes_function_key(uint32_t function, enum main_log log)
{
    return WHOLE_LOGS + (size_t)function * FUNCTION_LOGS + log;
}

static inline size_t log_sizes_thread_key(const struct trace *trace, uint32_t thread)
{
    return log_sizes_function_key((uint32_t)trace->functions.count, 0) + thread;
}

/* This table is of no log: it counts a function's calls where the others count bytes. */
static inline size_t log_sizes_calls_key(const struct trace *trace, uint32_t function)
{
    return log_sizes_thread_key(trace, (uint32_t)trace->threads.count) + function;
}

/* What a key stands for. */
struct selection {
    enum main_log log;
    bool by_function, by_thread;
    uint32_t id;
};

struct selection log_sizes_selection(const struct trace *trace, size_t key);

/* Whether a call has a line in that log of calls. */
bool main_log_has_call(enum main_log log, const struct call *call);
