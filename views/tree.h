/*
 * A trace as a tree of files: all that fs/ knows of it, with the nodes of views/core/node.h.
 * Any thread may call these between tree_start() and tree_close().
 */
#pragma once

#include <time.h>

#include "decoder/base/chunk_sizes.h"
#include "decoder/base/progress.h"
#include "views/core/node.h"
#include "views/core/text.h"

enum vector_option { VECTORS_DETECT, VECTORS_PAIRS, VECTORS_HALVES };

/* Zero is the default of each. The strings need only last until tree_open() returns. */
struct tree_options {
    const char *trace, *image, *symbols;
    /* Optional. The images and lists that were given before those two. Each array ends in NULL. */
    const char *const *more_images, *const *more_symbols;
    const char *compare;    /* a second trace, for diff/ */
    const char *log_format; /* which tracer wrote the log, where its text does not tell */
    bool has_slide;
    uint64_t slide; /* of the main module, in place of the trace's own */
    bool lazy;      /* work out nothing in the background */
    bool runtime_addresses;
    enum vector_option vectors;
    bool nocache; /* neither load nor save an index, and write nothing that outlives the tree */
    uint64_t cache_bytes;
    unsigned threads;               /* at most MAX_THREADS */
    struct chunk_sizes chunk_sizes; /* only with `nocache` */
};

/* What to tell the user of a trace. Every line is escaped and ends in a newline. */
struct report {
    struct text summary;  /* one line: "79421 instructions, 112 functions, 1 thread" */
    struct text damage;   /* a line for each loss; empty if there is none */
    struct text warnings; /* a line for each thing that limits a view */
    const char *main_log; /* the file to try first: "trace.txt" */
};

/* Reads no more than headers, and starts no thread, so that the caller may still fork. */
struct tree *tree_open(const struct tree_options *options, struct error *error);

/* Damage that tree_open() could already see, as one line to escape, or NULL. */
const char *tree_early_damage(const struct tree *tree);

/* The files that tree_open() found by searching, and will open again by path. NULL past the last.
 */
const char *tree_found_file(const struct tree *tree, size_t index);

/* Starts indexing on a thread of its own and, unless `lazy`, background work after that. */
bool tree_start(struct tree *tree, struct error *error);

/* Makes all work and every wait fail soon with ERROR_INTERRUPTED. Safe in a signal handler. */
void tree_stop(struct tree *tree);

/* Every node must have been put. Unless stopped, a finished index is saved first. */
void tree_close(struct tree *tree);

/* It stays valid until tree_close(), and is not put. */
struct node *tree_root(struct tree *tree);
struct timespec tree_time(const struct tree *tree);

/* How far indexing is: PROGRESS_DONE only once tree_wait() would not wait. */
unsigned tree_progress(struct tree *tree);

/* How many scans have ended; or 0 while one is under way. */
uint64_t tree_scans_ended(struct tree *tree);

/* Waits for the index. Fails if the task is interrupted or if indexing failed. */
bool tree_wait(struct tree *tree, struct task *task);

/* Waits for the index and fills a zeroed report, which the caller frees either way. */
bool tree_report(struct tree *tree, struct report *report, struct task *task);
void report_free(struct report *report);
