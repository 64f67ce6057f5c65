#include "views/qbdt/analysis/rows.h"

/* Few, since a row of stacks.folded may hold hundreds of names. */
enum { CHUNK_ROWS = 128 };

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    (void)span, (void)error;
    const struct rows *rows = log->context;
    size_t first = rows->first + chunk * CHUNK_ROWS;
    for (size_t i = first; i < min_u64(first + CHUNK_ROWS, rows->end); i++)
        rows->write(rows, i, out);
    return true;
}

static void close_rows(struct log *log)
{
    free(log->context);
}

bool rows_open(struct log *log, struct rows rows, struct error *error)
{
    struct rows *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_memory(error);
    *kept = rows;
    log->write = write_chunk;
    log->close = close_rows;
    log->context = kept;
    log->chunk_count = (rows.end - rows.first + CHUNK_ROWS - 1) / CHUNK_ROWS;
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
