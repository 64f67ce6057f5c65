/*
 * The names of a folder, taken once when it is opened, so that reading them in pieces costs no more
 * than reading them whole. Any thread may call these.
 */
#pragma once

#include <sys/queue.h>

#include "views/core/node.h"

struct dirents;

/* The open ones, since an unmount does not close them. */
struct open_dirents {
    pthread_mutex_t lock; /* guards `all` */
    LIST_HEAD(, dirents) all;
};

struct dirents *dirents_open(struct open_dirents *opened, struct node *folder, struct task *task);
void dirents_close(struct open_dirents *opened, struct dirents *dirents);
void dirents_close_all(struct open_dirents *opened);

/* The name at `*cursor`, which starts at 0 and is moved on; NULL at the end. Dots come first. */
const char *dirents_next(const struct dirents *dirents, uint64_t *cursor, enum node_kind *kind);
