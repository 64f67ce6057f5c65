#include "views/execution/rows.h"

struct chunked_rows {
    struct rows rows;
    size_t per_chunk;
};

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    (void)span, (void)error;
    const struct chunked_rows *kept = log->context;
    const struct rows *rows = &kept->rows;
    size_t first = rows->first + chunk * kept->per_chunk;
    for (size_t i = first; i < min_u64(first + kept->per_chunk, rows->end); i++)
        rows->write(rows, i, out);
    return true;
}

bool rows_open(struct log *log, struct rows rows, size_t per_chunk, struct error *error)
{
    struct chunked_rows *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_memory(error);
    *kept = (struct chunked_rows){ rows, per_chunk };
    log->write = write_chunk;
    log->close = log_free_context;
    log->context = kept;
    log->chunk_count = (rows.end - rows.first + per_chunk - 1) / per_chunk;
    return true;
}

static void close_owning(struct log *log)
{
    free((void *)((struct chunked_rows *)log->context)->rows.table);
    log_free_context(log);
}

bool rows_open_owning(struct log *log, struct rows rows, size_t per_chunk, struct error *error)
{
    if (!rows_open(log, rows, per_chunk, error)) {
        free((void *)rows.table);
        return false;
    }
    log->close = close_owning;
    return true;
}

void rows_end_with(struct text *out, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_char(out, ' ');
        text_decimal(out, values[i]);
    }
    text_char(out, '\n');
}
