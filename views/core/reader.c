#include "views/core/reader.h"

#include "decoder/base/bytes.h"
#include "views/core/internal.h"
#include "views/core/read_ahead.h"
#include "views/core/sorted_text.h"

/* What the node keeps in the cache: chunks by their own numbers, and these. */
#define LAYOUT_INDEX SIZE_MAX
#define FIRST_FRAME_INDEX (SIZE_MAX / 2)

/* A log of fewer chunks is measured about as quickly as its table is loaded. */
enum { FEWEST_SAVED_CHUNKS = 32 };

struct reader {
    struct node *node;
    struct log log;
    struct tables measured;
    uint64_t start, end;         /* the part of `log.table` that this file is */
    _Atomic uint64_t kept_bytes; /* that measuring has put in the cache */
    atomic_bool has_rendered;
    /* Hints only, so races between readers are harmless. */
    atomic_size_t next_piece, ahead_until;
};

/*
 * The table unpacked for searching, and cached like a chunk: of each piece, which is a chunk that
 * has lines in this file, the offset at which it ends, and then of each its chunk.
 */
struct layout {
    size_t count;
    const uint64_t *ends, *chunks;
};

static size_t chunk_of(const struct log *log, uint64_t item)
{
    return count_at_most(log->firsts, log->chunk_count, item) - 1;
}

static bool take_text(void *context, size_t index, struct cached *made, struct task *task)
{
    (void)index;
    struct text *text = context;
    char *fitted = realloc(text->data, text->length);
    if (!fitted)
        return fail_memory(&task->error);
    *made = (struct cached){ fitted, text->length };
    *text = (struct text){ 0 };
    return true;
}

static bool keep(struct reader *reader, size_t chunk, struct text *text, struct error *error)
{
    struct node *node = reader->node;
    struct task task = { .stopping = &node->tree->stopping };
    reader->kept_bytes += text->length;
    struct cached *item =
        cache_get(node->tree->cache, &node->cached, chunk, take_text, text, &task);
    if (item)
        cache_put(node->tree->cache, item);
    else
        *error = task.error;
    return item;
}

static bool measure_chunk(void *context, size_t chunk, struct tally *tally, struct error *error)
{
    struct reader *reader = context;
    const struct log *log = &reader->log;
    if (log->may_have && !log->may_have(log, chunk))
        return true;
    bool keeps = log->is_sparse && reader->kept_bytes < cache_budget(reader->node->tree->cache) / 2;
    struct text text = { .counting = !keeps };
    bool written =
        log->write(log, chunk, log->span, &text, error) && (!text.failed || fail_memory(error));
    tally_add(tally, 0, text.length);
    written = written && (!keeps || !text.length || keep(reader, chunk, &text, error));
    text_free(&text);
    return written;
}

static bool measure_log(void *context, struct tables *tables, struct task *task)
{
    struct reader *reader = context;
    const struct log *log = &reader->log;
    bool is_cut = reader->node->whole;
    struct measurement measurement = {
        .measure = measure_chunk,
        .context = reader,
        .first_chunk = is_cut ? chunk_of(log, log->span.first) : 0,
        .end_chunk = is_cut ? chunk_of(log, log->span.last) + 1 : log->chunk_count,
        .key_count = 1,
        .threads = reader->node->tree->threads,
    };
    return tables_measure(tables, &measurement, task);
}

static bool measure(struct reader *reader, struct task *task)
{
    const struct tables *tables = &reader->measured;
    const struct slow_file *slow = reader->node->whole ? NULL : slow_file_of(reader->node);
    if (slow ? !(tables = kept_tables_get(
                     reader->node, slow->is_saved && reader->log.chunk_count >= FEWEST_SAVED_CHUNKS,
                     measure_log, reader, task))
             : !measure_log(reader, &reader->measured, task))
        return false;
    reader->log.table = tables_get(tables, 0);
    reader->end = reader->log.table.total;
    return true;
}

/* How many bytes of the whole log are for items before `item`. */
static bool offset_of(const struct log *log, uint64_t item, uint64_t *offset, struct error *error)
{
    *offset = log->table.total;
    if (item >= log->firsts[log->chunk_count])
        return true;
    if (log->part_offsets && item % PART_ITEMS == 0) {
        *offset = log->part_offsets[item / PART_ITEMS];
        return true;
    }
    size_t chunk = chunk_of(log, item);
    struct text counter = { .counting = true };
    *offset = 0;
    for (struct table_cursor at = { .table = log->table }; table_next(&at) && at.chunk <= chunk;) {
        if (at.chunk < chunk)
            *offset += at.bytes;
        else if (item > log->firsts[chunk] &&
                 !log->write(log, chunk, (struct span){ 0, item - 1 }, &counter, error))
            return false;
    }
    *offset += counter.length;
    return true;
}

static bool find_bounds(struct reader *reader, struct task *task)
{
    const struct log *log = &reader->log;
    bool is_cut = reader->node->whole;
    if (!log->has_table)
        return measure(reader, task);
    reader->end = log->table.total;
    return !is_cut || (offset_of(log, log->span.first, &reader->start, &task->error) &&
                       offset_of(log, log->span.last + 1, &reader->end, &task->error));
}

struct reader *reader_open(struct node *node, struct task *task)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        (void)fail_memory(&task->error);
        return NULL;
    }
    reader->node = node;
    reader->log.span = WHOLE_SPAN;
    if (node->whole) {
        reader->log.span = node->question.span;
        span_settle(&reader->log.span, tree_item_count(node->tree));
    }
    const struct node *whole = node->whole ? node->whole : node;
    if (whole->view->open(whole, &reader->log, task) && find_bounds(reader, task)) {
        reader->log.sorted = node->whole ? NULL : reader->log.sorted;
        return reader;
    }
    reader_close(reader);
    return NULL;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->log.close)
        reader->log.close(&reader->log);
    tables_free(&reader->measured);
    free(reader);
}

uint64_t reader_size(const struct reader *reader)
{
    return reader->end - reader->start;
}

bool reader_is_quick_to_open(const struct reader *reader)
{
    enum { SMALL_BYTES = 1 << 20 };
    const struct log *log = &reader->log;
    /* A log with `firsts` is written from the trace, and one without from tables in memory. */
    return !reader->node->whole && reader_size(reader) <= SMALL_BYTES &&
           (log->has_table || (!log->firsts && log->chunk_count <= 2));
}

/* Counts the pieces and, unless the arrays are NULL, lists them. */
static size_t list_pieces(const struct reader *reader, uint64_t *ends, uint64_t *chunks)
{
    size_t count = 0;
    struct table_cursor at = { .table = reader->log.table };
    for (uint64_t end = 0; end < reader->end && table_next(&at);) {
        end += at.bytes;
        if (end <= reader->start)
            continue;
        if (ends) {
            ends[count] = min_u64(end, reader->end) - reader->start;
            chunks[count] = at.chunk;
        }
        count++;
    }
    return count;
}

static bool make_layout(void *reader, size_t index, struct cached *made, struct task *task)
{
    (void)index;
    size_t count = list_pieces(reader, NULL, NULL);
    uint64_t *words = malloc((2 * count + 1) * sizeof *words);
    if (!words)
        return fail_memory(&task->error);
    list_pieces(reader, words, words + count);
    *made = (struct cached){ words, 2 * count * sizeof *words };
    return true;
}

static struct cached *get_layout(struct reader *reader, struct layout *layout, struct task *task)
{
    struct node *node = reader->node;
    struct cached *item =
        cache_get(node->tree->cache, &node->cached, LAYOUT_INDEX, make_layout, reader, task);
    if (item) {
        layout->count = item->size / (2 * sizeof *layout->ends);
        layout->ends = item->data;
        layout->chunks = layout->ends + layout->count;
    }
    return item;
}

static uint64_t piece_start(const struct layout *layout, size_t piece)
{
    return piece ? layout->ends[piece - 1] : 0;
}

/* However many readers there are, few chunks are being rendered at a time: that bounds memory. */
static bool begin_rendering(struct tree *tree, struct task *task)
{
    bool taken = task_continue(task);
    pthread_mutex_lock(&tree->lock);
    while (taken && tree->renderers >= 2 * tree->threads + 2)
        taken = task_wait(task, &tree->changed, &tree->lock);
    tree->renderers += taken;
    pthread_mutex_unlock(&tree->lock);
    return taken;
}

static void end_rendering(struct tree *tree)
{
    pthread_mutex_lock(&tree->lock);
    tree->renderers--;
    pthread_cond_broadcast(&tree->changed);
    pthread_mutex_unlock(&tree->lock);
}

struct rendering {
    struct reader *reader;
    uint64_t size;
};

static bool render(void *context, size_t chunk, struct cached *made, struct task *task)
{
    enum { LINE_ROOM = 2048 }; /* so that the last line's generous bound moves nothing */
    const struct rendering *rendering = context;
    const struct log *log = &rendering->reader->log;
    struct tree *tree = rendering->reader->node->tree;
    uint64_t size = rendering->size;
    if (!begin_rendering(tree, task))
        return false;
    struct text text = { 0 };
    text_reserve(&text, size + LINE_ROOM);
    bool written = log->write(log, chunk, log->span, &text, &task->error);
    end_rendering(tree);
    if (log->sorted)
        sorted_text_note_decoding(log->sorted,
                                  !atomic_exchange(&rendering->reader->has_rendered, true));
    if (written && text.failed)
        written = fail_memory(&task->error);
    if (written && text.length != size)
        written = fail(&task->error, "%s is not the size that was measured",
                       rendering->reader->node->name);
    if (written)
        *made = (struct cached){ text.data, text.length };
    else
        text_free(&text);
    return written;
}

static struct cached *get_piece(struct reader *reader, const struct layout *layout, size_t piece,
                                struct task *task)
{
    struct rendering rendering = { reader, layout->ends[piece] - piece_start(layout, piece) };
    struct node *node = reader->node;
    return cache_get(node->tree->cache, &node->cached, layout->chunks[piece], render, &rendering,
                     task);
}

static void render_ahead(struct node *node, size_t piece)
{
    struct reader *reader = node->reader;
    struct task task = { .stopping = &node->tree->stopping };
    struct layout layout;
    struct cached *table = piece < reader->next_piece ? NULL : get_layout(reader, &layout, &task);
    if (!table)
        return;
    struct cached *text = get_piece(reader, &layout, piece, &task);
    if (text)
        cache_put(node->tree->cache, text);
    cache_put(node->tree->cache, table);
}

/* The kernel's own read-ahead comes a little out of order, so the last two pieces are no seek. */
static void read_ahead_of(struct reader *reader, const struct layout *layout, size_t piece)
{
    struct tree *tree = reader->node->tree;
    size_t expected = reader->next_piece;
    if (piece < expected && piece + 2 >= expected)
        return;
    reader->next_piece = piece + 1;
    if (piece != expected || !piece) {
        reader->ahead_until = 0;
        return;
    }
    /* The page cache has what was read, and the next chunk can reuse its memory while warm. */
    if (piece >= 2)
        cache_drop(tree->cache, &reader->node->cached, layout->chunks[piece - 2]);
    size_t next = max_u64(reader->ahead_until, piece + 1);
    size_t end = min_u64(layout->count, piece + 2 * (size_t)tree->threads + 1);
    while (next < end &&
           layout->ends[next] - layout->ends[piece] <= cache_budget(tree->cache) / 2 &&
           read_ahead_add(tree->read_ahead, render_ahead, reader->node, next))
        next++;
    reader->ahead_until = next;
}

bool reader_prepare(struct reader *reader, struct task *task)
{
    return !reader->log.sorted || sorted_text_prepare(reader->log.sorted, task);
}

static bool read_frame(void *context, size_t index, struct cached *made, struct task *task)
{
    const struct sorted_text *sorted = context;
    return sorted_text_read(sorted, &sorted->frames.items[index - FIRST_FRAME_INDEX], made,
                            &task->error);
}

static struct cached *get_frame(struct reader *reader, const struct sorted_frame *frame,
                                uint64_t *offset, struct task *task)
{
    enum { FRAMES_KEPT = 8 }; /* behind the reader: the kernel has what it has read */
    struct node *node = reader->node;
    size_t index = FIRST_FRAME_INDEX + (size_t)(frame - reader->log.sorted->frames.items);
    *offset -= frame->text_offset;
    cache_drop(node->tree->cache, &node->cached, index - FRAMES_KEPT);
    return cache_get(node->tree->cache, &node->cached, index, read_frame, reader->log.sorted, task);
}

struct cached *reader_get(struct reader *reader, uint64_t *offset, struct task *task)
{
    const struct log *log = &reader->log;
    const struct sorted_frame *frame =
        log->sorted ? sorted_text_find(log->sorted, log->slice, *offset) : NULL;
    if (frame)
        return get_frame(reader, frame, offset, task);
    struct layout layout;
    struct cached *table = get_layout(reader, &layout, task);
    if (!table)
        return NULL;
    size_t piece = count_at_most(layout.ends, layout.count, *offset);
    *offset -= piece_start(&layout, piece);
    read_ahead_of(reader, &layout, piece);
    struct cached *text = get_piece(reader, &layout, piece, task);
    cache_put(reader->node->tree->cache, table);
    return text;
}
