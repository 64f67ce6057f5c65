/*
 * The names of a folder, taken once when it is opened, so that reading them in pieces costs no more
 * than reading them whole. Any thread may call these.
 */
#pragma once

#include <sys/queue.h>

#include "views/core/node.h"

struct listing;

/* The open ones, since an unmount does not close them. */
struct listings {
    pthread_mutex_t lock; /* guards `open` */
    LIST_HEAD(, listing) open;
};

struct listing *listing_open(struct listings *listings, struct node *folder, struct task *task);
void listing_close(struct listings *listings, struct listing *listing);
void listings_close(struct listings *listings);

/* The name at `*cursor`, which starts at 0 and is moved on; NULL at the end. `.` and `..` lead. */
const char *listing_next(const struct listing *listing, uint64_t *cursor, enum node_kind *kind);
