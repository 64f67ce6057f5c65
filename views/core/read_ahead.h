/* Threads that do, at a low priority, work that a reader is about to need. Any thread may add. */
#pragma once

#include "views/core/node.h"

struct read_ahead;
typedef void read_ahead_job(struct node *node, size_t piece);

struct read_ahead *read_ahead_open(unsigned threads, struct error *error);

/* Drops the jobs that have not begun, and waits for those that have. */
void read_ahead_close(struct read_ahead *ahead);

/* Holds a reference to the node until the job is done. False if too many are waiting. */
bool read_ahead_add(struct read_ahead *ahead, read_ahead_job *job, struct node *node, size_t piece);
