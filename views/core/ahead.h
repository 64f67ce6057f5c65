/* Threads that do, at a low priority, work that a reader is about to need. Any thread may add. */
#pragma once

#include "views/core/node.h"

struct ahead;
typedef void ahead_job(struct node *node, size_t piece);

struct ahead *ahead_open(unsigned threads, struct error *error);

/* Drops the jobs that have not begun, and waits for those that have. */
void ahead_close(struct ahead *ahead);

/* Holds a reference to the node until the job is done. False if too many are waiting. */
bool ahead_add(struct ahead *ahead, ahead_job *job, struct node *node, size_t piece);
