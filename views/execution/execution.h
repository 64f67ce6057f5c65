/*
 * An instruction trace as the views see it: the decoder's index, and the sizes of the main logs. It
 * is constant once indexed. Whatever else a view needs is a result, which results.h describes.
 */
#pragma once

#include "decoder/base/once.h"
#include "decoder/trace/replay.h"
#include "views/core/format.h"
#include "views/execution/export/segments.h"
#include "views/execution/function_names.h"
#include "views/execution/line_templates.h"
#include "views/execution/results.h"
#include "views/execution/size_pass.h"

/* One instruction as a function's disassembly lists it. */
struct code_row {
    uint32_t function, site;
    uint64_t runs;
};

struct execution {
    struct trace *trace;
    struct tree_options options; /* with strings of its own */
    bool nocache, needs_saving;
    /* The keys of saved files: the index, results that show functions' names, and other results. */
    uint64_t index_key, key_with_names, key_without_names;
    unsigned threads;

    struct function_names names;
    struct line_templates templates;
    struct log_sizes log_sizes;
    size_t thread_count; /* of those that ran */

    _Atomic(struct result *) results;
    struct execution *other; /* of `-o compare=`, or NULL; diff/ indexes it on first need */
};

/*
 * Opens `options->trace` into a zeroed execution. It reads only headers and starts no thread.
 * Call execution_close() whether or not it succeeds; that also accepts a zeroed execution.
 */
bool execution_open(struct execution *execution, const struct tree_options *options,
                    struct error *error);
void execution_close(struct execution *execution);

/* Loads the saved index, or builds one. After a failure it may be called again. */
bool execution_index(struct execution *execution, unsigned threads, const struct progress *progress,
                     struct task *task);

/* Saves the index, if execution_index() had to build it. */
void execution_save(struct execution *execution, struct task *task);

/* Whether what has been worked out from the trace may be saved for later mounts. */
bool execution_may_save(const struct execution *execution);

static inline struct execution *execution_of(const struct node *node)
{
    return node_trace(node);
}

typedef bool chunk_writer(const struct log *log, size_t chunk, struct span span, struct text *out,
                          struct error *error);

/* Describes a log that is written from the trace's chunks. Its `trace` is the struct execution. */
void execution_log(const struct node *node, struct log *log, chunk_writer *write, uint64_t key);

/* Writes something for one step. `replay` is for its calls. */
typedef void step_writer(const struct log *log, const struct replay *replay,
                         const struct step *step, struct text *out);

/* The usual body of a chunk_writer: replays the chunk and hands on each step in the span. */
bool execution_write_steps(const struct log *log, size_t chunk, struct span span,
                           step_writer *write, struct text *out, struct error *error);

/*
 * Opens a replay and runs it to instruction `number`, which the trace must have. NULL on failure.
 */
struct replay *execution_replay_at(const struct execution *execution, uint64_t number,
                                   const struct step **step, struct error *error);

/* The innermost call at a moment that the trace has. One that is not seen to end lasts to the end.
 */
bool execution_call_at(const struct execution *execution, struct moment moment, struct call *call,
                       struct error *error);

/* Fails with fail_missing() if the moment is past the end. */
bool execution_has_moment(const struct execution *execution, struct moment moment,
                          struct error *error);

/* An `exists` for a view whose question has a moment. */
bool execution_moment_exists(const struct node *node, struct error *error);

/* A code address as the views show it, or `?` for NO_SITE. */
void text_site_address(struct text *out, const struct trace *trace, uint32_t site);

/* The name of a thread's folder: its id, or `unknown`. */
void text_thread(struct text *out, const struct trace *trace, uint32_t thread);

/* A register's value, or `?`. */
void text_register(struct text *out, const struct arch *arch, const struct registers *registers,
                   unsigned slot, enum part part);
