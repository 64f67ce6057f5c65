/*
 * A log as a file: finds its size, maps offsets to chunks, renders them through the cache, and
 * renders ahead of whoever reads in order. It belongs to its node, and any thread may call it.
 */
#pragma once

#include "decoder/base/cache.h"
#include "views/core/node.h"

struct reader;

/* Measures the node's log, or the cut of it, unless indexing has. */
struct reader *reader_open(struct node *node, struct task *task);
void reader_close(struct reader *reader);
uint64_t reader_size(const struct reader *reader);

/* Whether the log is small, and took next to no work to measure. */
bool reader_is_quick_to_open(const struct reader *reader);

/* Does whatever long work would speed up reading, while that can still be interrupted. */
bool reader_prepare(struct reader *reader, struct task *task);

/* Gives the cached text that holds `*offset`, and makes the offset relative to that text. */
struct cached *reader_get(struct reader *reader, uint64_t *offset, struct task *task);
