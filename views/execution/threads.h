/* Folders that have an entry for each thread that ran, such as threads/. */
#pragma once

#include "views/execution/execution.h"

/* The entry is PREFIX, the thread's id or `unknown`, and SUFFIX. */
struct thread_naming {
    const char *prefix, *suffix;
    enum node_kind kind;
};

/* For a `resolve`: false unless the name is of that shape. */
bool threads_ask(const char *name, const struct thread_naming *naming, struct question *question);

bool threads_list(const struct node *folder, const struct thread_naming *naming,
                  const struct listing *listing, struct error *error);

/* The `exists` of such an entry. */
bool thread_exists(const struct node *node, struct error *error);

/* The thread whose entry a node is, or is in. */
uint32_t node_thread(const struct node *node);
