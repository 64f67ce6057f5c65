/*
 * The logs that the size pass sizes: instructions, accesses and calls, whole or of one function or
 * thread.
 */
#pragma once

#include "views/execution/execution.h"

/* Describes the log of that key. */
void logs_open(const struct node *node, struct log *log, size_t key);

struct sliced_text;

/* Writes a chunk's lines of every function or every thread: the selection's id is ANY_ID. */
bool logs_write_slices(const struct execution *execution, struct selection selection, size_t chunk,
                       struct sliced_text *out, struct error *error);

/* A whole log. Its entry's key is WHOLE_LOG() of which one. */
extern const struct view whole_log;

#define WHOLE_LOG(log) ((log) + 1)
