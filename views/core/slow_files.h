/*
 * The tables of the logs that a format names as slow to size. Other logs keep their tables in their
 * nodes. These are kept by path instead, so that background work and a reader share one, it
 * survives when the kernel forgets the name, and it can be saved. Any thread may call these.
 */
#pragma once

#include "decoder/base/map.h"
#include "views/core/format.h"

struct kept_tables {
    pthread_mutex_t lock; /* guards the two below */
    struct map by_path;   /* 1 more than the index in `list`, by the hash of the path */
    ARRAY(struct kept_table *) list;
};

void kept_tables_free(struct kept_tables *kept);

/* The format's row for the node's path, or NULL. */
const struct slow_file *slow_file_of(const struct node *node);

typedef bool tables_maker(void *context, struct tables *tables, struct task *task);

/* The tables for the node's path, loaded or made first if need be. NULL on failure. */
const struct tables *kept_tables_get(const struct node *node, bool is_saved, tables_maker *make,
                                     void *context, struct task *task);
