/*
 * Offset tables: how many bytes a log has in each chunk where it has any. Many logs, told apart by
 * a small key, are measured in one parallel scan and kept together.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/saved.h"
#include "decoder/base/task.h"

/* One log's table, lent by its `struct tables`: pairs of varints, (chunks skipped, bytes). */
struct table {
    const uint8_t *data, *end;
    uint64_t total;
};

struct table_head {
    uint64_t data_end, total;
};

/* A zeroed one is empty. Constant once measured or loaded. */
struct tables {
    ARRAY(struct table_head) heads; /* by key */
    ARRAY(uint8_t) data;
};

/* One chunk's sizes while they are being added up. */
struct tally;
void tally_add(struct tally *tally, size_t key, uint64_t bytes);

struct measurement {
    bool (*measure)(void *context, size_t chunk, struct tally *tally, struct error *error);
    void *context;
    size_t first_chunk, end_chunk, key_count;
    unsigned threads;
};

bool tables_measure(struct tables *tables, const struct measurement *measurement,
                    struct task *task);

/* Makes tables from sizes that come chunk by chunk, in order. A zeroed one is empty. */
struct table_builder {
    ARRAY(uint8_t) rows;
    size_t chunk_count;
};

/* Adds the next chunk. `bytes` has its size for each key; `key_count` is the same every time. */
bool table_builder_add(struct table_builder *builder, const uint64_t *bytes, size_t key_count,
                       struct error *error);
/* Fills empty tables, and empties the builder whether or not it succeeds. */
bool table_builder_finish(struct table_builder *builder, size_t key_count, struct tables *tables,
                          struct error *error);

/* Gives a chunk's new size, which is not 0. It is called by key, and then by chunk. */
typedef uint64_t size_changer(void *context, size_t key, size_t chunk, uint64_t bytes);

/* Changes the sizes in every table. Until it returns, `tables` still has the old ones. */
bool tables_change(struct tables *tables, size_changer *change, void *context, struct error *error);

struct table tables_get(const struct tables *tables, size_t key);
void tables_saved(struct tables *tables, struct saved *saved);
void tables_free(struct tables *tables);

/* Steps through a table's chunks in order. Start with `{ .table = table }`. */
struct table_cursor {
    struct table table;
    size_t chunk, next_chunk;
    uint64_t bytes;
};

bool table_next(struct table_cursor *cursor);
