/*
 * The one mechanism behind every large file. A log is a pure function from a chunk to text, and a
 * table of how many bytes each chunk gives. A read finds its chunk in the table and renders that.
 */
#pragma once

#include "views/core/names.h"
#include "views/core/tables.h"
#include "views/core/text.h"

struct log {
    /*
     * Writes the chunk's lines for the items in `span`. It runs on many threads, once with a text
     * that only counts and again for every read, and must give the same bytes each time.
     */
    bool (*write)(const struct log *log, size_t chunk, struct span span, struct text *out,
                  struct error *error);
    /* Optional. False if the chunk surely has no lines, which saves looking at it. */
    bool (*may_have)(const struct log *log, size_t chunk);
    /* Finding its few lines costs more than writing them, so measuring keeps the text if it can. */
    bool is_sparse;
    /* Optional. Frees `context` when the file is forgotten. */
    void (*close)(struct log *log);

    const void *trace; /* this and the next two are for the callbacks to use */
    void *context;
    uint64_t key;

    size_t chunk_count;
    /* Each chunk's first item, then the number of items. Only a log that `cuts` needs it. */
    const uint64_t *firsts;
    /* The items wanted: all, or those of a cut. Set before the view's open(). */
    struct span span;

    /* The whole log's table, if indexing made it; otherwise it is measured when first needed. */
    struct table table;
    bool has_table;
    /*
     * Optional: the bytes before each multiple of PART_ITEMS, so that parts cost nothing to size.
     */
    const uint64_t *part_offsets;

    /* Optional: this log is one of many slices of a larger one. */
    struct sorted_text *sorted;
    uint32_t slice;
};

/* The `close` of a log whose context is one allocation. */
static inline void log_free_context(struct log *log)
{
    free(log->context);
}

enum { PART_ITEMS = 100000 };
