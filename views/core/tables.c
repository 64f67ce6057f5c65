#include "views/core/tables.h"

#include "decoder/base/bytes.h"
#include "decoder/base/parallel.h"

struct tally {
    uint64_t *bytes; /* by key */
    ARRAY(uint32_t) touched;
    bool failed;
    /* The worker's chunks so far, each as varints: a count, then that many (key, bytes). */
    ARRAY(uint8_t) rows;
};

struct scan {
    const struct measurement *measurement;
    struct tally tallies[MAX_THREADS];
    uint8_t *worker_of; /* by chunk, or NULL for all 0; a worker's chunks come in rising order */
};

void tally_add(struct tally *tally, size_t key, uint64_t bytes)
{
    if (bytes && !tally->bytes[key]) {
        if (!array_reserve(&tally->touched, 1)) {
            tally->failed = true;
            return;
        }
        tally->touched.items[tally->touched.count++] = (uint32_t)key;
    }
    tally->bytes[key] += bytes;
}

static bool measure_chunk(void *context, size_t index, unsigned worker, struct error *error)
{
    struct scan *scan = context;
    const struct measurement *measurement = scan->measurement;
    struct tally *tally = &scan->tallies[worker];
    if (!tally->bytes && !(tally->bytes = calloc(measurement->key_count, sizeof *tally->bytes)))
        return fail_memory(error);
    if (!measurement->measure(measurement->context, measurement->first_chunk + index, tally, error))
        return false;
    if (tally->failed || !array_reserve(&tally->rows, (1 + 2 * tally->touched.count) * VARINT_MAX))
        return fail_memory(error);
    uint8_t *at = tally->rows.items + tally->rows.count;
    at += varint_store(at, tally->touched.count);
    for (size_t i = 0; i < tally->touched.count; i++) {
        uint32_t key = tally->touched.items[i];
        at += varint_store(at, key);
        at += varint_store(at, tally->bytes[key]);
        tally->bytes[key] = 0;
    }
    tally->rows.count = at - tally->rows.items;
    tally->touched.count = 0;
    scan->worker_of[index] = (uint8_t)worker;
    return true;
}

/*
 * Distributes the rows by key, moving each key's `data_end` on. With no `data` to write to, that
 * gives each table's length.
 */
static void distribute(const struct scan *scan, struct table_head *heads, uint32_t *next_chunks,
                       uint8_t *data)
{
    const struct measurement *measurement = scan->measurement;
    const uint8_t *rows[MAX_THREADS];
    for (unsigned i = 0; i < MAX_THREADS; i++)
        rows[i] = scan->tallies[i].rows.items;
    memset(next_chunks, 0, measurement->key_count * sizeof *next_chunks);
    for (size_t chunk = measurement->first_chunk; chunk < measurement->end_chunk; chunk++) {
        const uint8_t **row =
            &rows[scan->worker_of ? scan->worker_of[chunk - measurement->first_chunk] : 0];
        for (uint64_t count = varint_load(row); count--;) {
            uint64_t key = varint_load(row), bytes = varint_load(row);
            uint8_t scratch[2 * VARINT_MAX], *to = data ? data + heads[key].data_end : scratch;
            size_t size = varint_store(to, chunk - next_chunks[key]);
            heads[key].data_end += size + varint_store(to + size, bytes);
            heads[key].total += data ? bytes : 0;
            next_chunks[key] = (uint32_t)chunk + 1;
        }
    }
}

static bool gather(struct tables *tables, const struct scan *scan, struct error *error)
{
    size_t key_count = scan->measurement->key_count;
    uint32_t *next_chunks = malloc((key_count + 1) * sizeof *next_chunks);
    struct table_head *heads = array_add(&tables->heads, key_count);
    uint8_t *data = NULL;
    if (next_chunks && heads) {
        distribute(scan, heads, next_chunks, NULL);
        uint64_t start = 0;
        for (size_t key = 0; key < key_count; key++) {
            uint64_t length = heads[key].data_end;
            heads[key].data_end = start;
            start += length;
        }
        if ((data = array_add(&tables->data, start)))
            distribute(scan, heads, next_chunks, data);
    }
    free(next_chunks);
    return data || fail_memory(error);
}

bool tables_measure(struct tables *tables, const struct measurement *measurement, struct task *task)
{
    size_t chunks = measurement->end_chunk - measurement->first_chunk;
    struct scan scan = { .measurement = measurement, .worker_of = malloc(chunks + 1) };
    bool done = scan.worker_of
                    ? parallel_for(measurement->threads, chunks, measure_chunk, &scan, task)
                    : fail_memory(&task->error);
    for (unsigned i = 0; i < MAX_THREADS; i++) {
        free(scan.tallies[i].bytes);
        array_free(&scan.tallies[i].touched);
    }
    done = done && gather(tables, &scan, &task->error);
    for (unsigned i = 0; i < MAX_THREADS; i++)
        array_free(&scan.tallies[i].rows);
    free(scan.worker_of);
    if (!done)
        tables_free(tables);
    return done;
}

bool table_builder_add(struct table_builder *builder, const uint64_t *bytes, size_t key_count,
                       struct error *error)
{
    if (!array_reserve(&builder->rows, (1 + 2 * key_count) * VARINT_MAX))
        return fail_memory(error);
    size_t used = 0;
    for (size_t key = 0; key < key_count; key++)
        used += bytes[key] != 0;
    uint8_t *at = builder->rows.items + builder->rows.count;
    at += varint_store(at, used);
    for (size_t key = 0; key < key_count; key++) {
        if (!bytes[key])
            continue;
        at += varint_store(at, key);
        at += varint_store(at, bytes[key]);
    }
    builder->rows.count = at - builder->rows.items;
    builder->chunk_count++;
    return true;
}

bool table_builder_finish(struct table_builder *builder, size_t key_count, struct tables *tables,
                          struct error *error)
{
    struct measurement measurement = { .end_chunk = builder->chunk_count, .key_count = key_count };
    struct scan scan = { .measurement = &measurement };
    scan.tallies[0].rows.items = builder->rows.items;
    bool gathered = gather(tables, &scan, error);
    array_free(&builder->rows);
    builder->chunk_count = 0;
    return gathered;
}

bool tables_change(struct tables *tables, size_changer *change, void *context, struct error *error)
{
    struct tables changed = { 0 };
    bool sound = array_add(&changed.heads, tables->heads.count);
    for (size_t key = 0; sound && key < tables->heads.count; key++) {
        struct table_cursor at = { .table = tables_get(tables, key) };
        for (size_t expected = 0; sound && table_next(&at); expected = at.next_chunk) {
            uint64_t bytes = change(context, key, at.chunk, at.bytes);
            uint8_t pair[2 * VARINT_MAX];
            size_t size = varint_store(pair, at.chunk - expected);
            size += varint_store(pair + size, bytes);
            sound = array_append(&changed.data, pair, size);
            changed.heads.items[key].total += bytes;
        }
        changed.heads.items[key].data_end = changed.data.count;
    }
    tables_free(sound ? tables : &changed);
    if (sound)
        *tables = changed;
    return sound || fail_memory(error);
}

struct table tables_get(const struct tables *tables, size_t key)
{
    const struct table_head *head = &tables->heads.items[key];
    if (!head->total) /* then there may be no data to point into */
        return (struct table){ 0 };
    return (struct table){ tables->data.items + (key ? head[-1].data_end : 0),
                           tables->data.items + head->data_end, head->total };
}

void tables_saved(struct tables *tables, struct saved *saved)
{
    saved_array(saved, &tables->heads);
    saved_array(saved, &tables->data);
}

void tables_free(struct tables *tables)
{
    array_free(&tables->heads);
    array_free(&tables->data);
}

bool table_next(struct table_cursor *cursor)
{
    if (cursor->table.data == cursor->table.end)
        return false;
    cursor->chunk = cursor->next_chunk + varint_load(&cursor->table.data);
    cursor->bytes = varint_load(&cursor->table.data);
    cursor->next_chunk = cursor->chunk + 1;
    return true;
}
