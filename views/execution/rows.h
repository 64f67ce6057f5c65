/* A log that is written from a table in memory, a few rows at a time. */
#pragma once

#include "views/execution/execution.h"

struct rows {
    /* Writes row `index`, which may be any number of lines. It runs on many threads. */
    void (*write)(const struct rows *rows, size_t index, struct text *out);
    const struct execution *execution;
    const void *table;
    size_t first, end;
};

/* Rows in a chunk: a short row is about a line, and a long one may hold hundreds of names. */
enum { SHORT_ROWS = 4096, LONG_ROWS = 128 };

bool rows_open(struct log *log, struct rows rows, size_t per_chunk, struct error *error);

/* The same for a table from malloc(), which is freed with the log, or at once on failure. */
bool rows_open_owning(struct log *log, struct rows rows, size_t per_chunk, struct error *error);

/* A space and a number for each of `values`, then the end of the line. */
void rows_end_with(struct text *out, const uint64_t *values, size_t count);
