/* analysis/loops.txt and analysis/folded.txt. */
#include "views/execution/analysis/analyses.h"
#include "views/execution/rows.h"

static void write_loop(const struct rows *rows, size_t index, struct text *out)
{
    const struct loop_total *loop = (const struct loop_total *)rows->table + index;
    const uint64_t counts[] = { loop->entries, loop->head->runs, loop->instructions,
                                loop->head->first };
    text_site_address(out, rows->execution->trace, loop->head->site);
    text_char(out, ' ');
    text_function(out, &rows->execution->names, loop->head->function);
    rows_end_with(out, counts, COUNT_OF(counts));
}

static bool open_loops(const struct node *node, struct log *log, struct task *task)
{
    const struct outline *outline = analyses_outline(execution_of(node), task);
    return outline && rows_open(log,
                                (struct rows){ write_loop, execution_of(node),
                                               outline->totals.items, 0, outline->totals.count },
                                LONG_ROWS, &task->error);
}

const struct view loops_file = { NODE_FILE, .open = open_loops };

static bool write_folded(const struct log *log, size_t chunk, struct span span, struct text *out,
                         struct error *error)
{
    const struct outline *outline = log->context;
    if (out->counting && span.first <= log->firsts[chunk] &&
        span.last >= log->firsts[chunk + 1] - 1) {
        out->length += outline->chunk_bytes.items[chunk];
        return true;
    }
    struct sections sections = { 0 };
    bool sound = outline_read(outline, chunk, &sections, error);
    for (size_t i = 0; sound && i < sections.list.count; i++) {
        const struct section *section = &sections.list.items[i];
        if (span_holds(span, section->first))
            text_section(out, log->trace, section);
    }
    array_free(&sections.list);
    return sound;
}

static bool open_folded(const struct node *node, struct log *log, struct task *task)
{
    execution_log(node, log, write_folded, 0);
    log->context = (void *)analyses_outline(execution_of(node), task);
    return log->context;
}

const struct view folded_file = { NODE_FILE, .open = open_folded, .cuts = true };
