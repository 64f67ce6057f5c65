/* What a trace format gives the tree, and what the tree offers it in return. */
#pragma once

#include "views/core/view.h"
#include "views/tree.h"

struct slow_file {
    const char *pattern; /* for its path, as in a shell, with no slash in front */
    bool is_saved;       /* its sizes are saved for later mounts */
};

struct format {
    const struct view *root;
    const char *main_log;     /* the file to try first */
    const char *ignore_rules; /* optional: lines for the end of .ignore */

    /* Reads headers only and starts no thread. */
    void *(*open)(const struct tree_options *options, struct error *error);
    void (*close)(void *trace);
    struct timespec (*time)(const void *trace);
    const char *(*early_damage)(const void *trace);             /* optional */
    const char *(*found_file)(const void *trace, size_t index); /* optional: tree_found_file() */

    /* Loads or builds the index, on a thread of its own. The trace is constant afterwards. */
    bool (*index)(void *trace, struct tree *tree, struct task *task);
    /* Optional. Runs on that thread after a successful index(), while files are being served. */
    void (*save)(void *trace, struct task *task);
    /* Optional. Makes what listings will need, in the background. A lazy tree does not call it.
     */
    void (*work_ahead)(void *trace, struct tree *tree, struct task *task);
    /* Optional. The listed files that are slow to size; the last has no pattern. */
    const struct slow_file *slow_files;
    /*
     * Needed with those. Gives the key under which their sizes are saved, which must change with
     * anything that their text depends on. False if nothing should be loaded or saved.
     */
    bool (*saved_key)(const void *trace, uint64_t *key);

    /* How many instructions or events there are: what ranges count. */
    uint64_t (*item_count)(const void *trace);
    void (*report)(const void *trace, struct report *report);
};

/* Finds the size of each of the format's slow files. Failures are left for a reader to meet. */
void tree_size_slow_files(struct tree *tree, struct task *task);

unsigned tree_threads(const struct tree *tree);
uint64_t tree_item_count(const struct tree *tree);

/* The part of the progress bar that a step of indexing fills. */
struct progress tree_step(struct tree *tree, unsigned from, unsigned to);

/*
 * Waits for the index, and then says why there is none: `*failure` is NULL if all is well.
 * For an `early` view, such as info.txt, that has something to say either way.
 */
bool tree_outcome(struct tree *tree, const struct error **failure, struct task *task);

/* Writes info.txt's `damage:` and `warning:` lines, or the `error:` that stopped indexing. */
bool tree_write_findings(struct tree *tree, struct text *out, struct task *task);
