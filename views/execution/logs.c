#include "views/execution/logs.h"

#include "views/core/sorted_text.h"
#include "views/execution/access_line.h"
#include "views/execution/call_line.h"
#include "views/execution/line.h"
#include "views/execution/sorted_logs.h"

static struct step_filter filter_of(struct selection selection, struct span span)
{
    return (struct step_filter){ span.first, span.last,
                                 .function = selection.by_function ? selection.id : ANY_ID,
                                 .thread = selection.by_thread ? selection.id : ANY_ID };
}

/* `sliced` is NULL unless the lines of all functions or threads are being written at once. */
static void note_slice(struct sliced_text *sliced, struct selection selection,
                       const struct step *step)
{
    if (sliced)
        sliced_text_switch(sliced, selection.by_thread ? step->thread : step->function);
}

/* `counting` is the text's, as a constant. */
ALWAYS_INLINE void write_instructions(const struct execution *execution, struct replay *replay,
                                      struct selection selection, struct span span,
                                      struct text *out, struct sliced_text *sliced, bool counting)
{
    struct numbering numbering = { 0 };
    struct steps steps = steps_begin(replay, filter_of(selection, span));
    for (enum step_form form; (form = steps_next(&steps));) {
        if (likely(form == STEP_PLAIN))
            line_write_plain(&execution->templates, steps_plain(&steps), &numbering, out, counting);
        else if (form == STEP_FULL)
            line_write_fully(execution, replay, steps_full(&steps), out);
        else
            note_slice(sliced, selection, steps_full(&steps));
    }
}

static void write_accesses(const struct execution *execution, struct replay *replay,
                           struct selection selection, struct span span, struct text *out,
                           struct sliced_text *sliced)
{
    struct numbering numbering = { 0 };
    enum direction direction = selection.log == LOG_READS ? DIRECTION_READ : DIRECTION_WRITE;
    struct steps steps = steps_begin(replay, filter_of(selection, span));
    for (enum step_form form; (form = steps_next(&steps));) {
        if (form == STEP_PLAIN && steps_plain(&steps)->direction == direction) {
            struct line_writer writer = line_writer_begin(out, (size_t)2 * ACCESS_LINE_MAX);
            line_put_plain_accesses(&writer, execution, steps_plain(&steps), &numbering);
            line_writer_end(out, &writer);
        } else if (form == STEP_FULL) {
            const struct step *step = steps_full(&steps);
            struct line_writer writer =
                line_writer_begin(out, (size_t)step->access_count * ACCESS_LINE_MAX);
            line_put_access_lines(&writer, execution, step, direction, &numbering);
            line_writer_end(out, &writer);
        } else if (form == STEP_CONTEXT) {
            note_slice(sliced, selection, steps_full(&steps));
        }
    }
}

/* A line says how its call ends, so the whole chunk is replayed before any is written. */
static void write_calls(const struct execution *execution, struct replay *replay,
                        struct selection selection, struct span span, struct text *out,
                        struct sliced_text *sliced)
{
    ARRAY(uint32_t) ids = { 0 };
    struct step_filter filter = filter_of(selection, span);
    filter.omits_plain = true;
    struct steps steps = steps_begin(replay, filter);
    for (enum step_form form; (form = steps_next(&steps));) {
        const struct step *step = steps_full(&steps);
        if (form == STEP_CONTEXT && step->entered && selection.log == LOG_TREE)
            out->failed |= !array_append(&ids, &step->call, 1);
        if (form == STEP_FULL && step->outgoing && !selection.by_function)
            out->failed |= !array_append(&ids, &step->outgoing, 1);
    }
    replay_skip_to(replay, NEVER);
    for (size_t i = 0; i < ids.count; i++) {
        const struct call *call = replay_call(replay, ids.items[i]);
        if (sliced)
            sliced_text_switch(sliced, call->function);
        if (selection.log == LOG_TREE)
            call_write_tree_line(execution, replay, call, out);
        else if (main_log_has_call(selection.log, call))
            call_write_log_line(execution, replay, call, out);
    }
    array_free(&ids);
}

static bool write_lines(const struct execution *execution, struct selection selection, size_t chunk,
                        struct span span, struct text *out, struct sliced_text *sliced,
                        struct error *error)
{
    struct replay *replay = replay_open(execution->trace, chunk, error);
    if (!replay)
        return false;
    if (selection.log == LOG_TRACE && out->counting)
        write_instructions(execution, replay, selection, span, out, NULL, true);
    else if (selection.log == LOG_TRACE)
        write_instructions(execution, replay, selection, span, out, sliced, false);
    else if (selection.log == LOG_READS || selection.log == LOG_WRITES)
        write_accesses(execution, replay, selection, span, out, sliced);
    else
        write_calls(execution, replay, selection, span, out, sliced);
    return replay_close(replay, error) && (!out->failed || fail_memory(error));
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct execution *execution = log->trace;
    return write_lines(execution, log_sizes_selection(execution->trace, log->key), chunk, span, out,
                       NULL, error);
}

bool logs_write_slices(const struct execution *execution, struct selection selection, size_t chunk,
                       struct sliced_text *out, struct error *error)
{
    return write_lines(execution, selection, chunk, WHOLE_SPAN, &out->text, out, error);
}

void logs_open(const struct node *node, struct log *log, size_t key)
{
    execution_log(node, log, write_chunk, key);
    log->table = tables_get(&execution_of(node)->log_sizes.tables, key);
    log->has_table = true;
    sorted_logs_attach(execution_of(node), log_sizes_selection(execution_of(node)->trace, key),
                       log);
    if (key == LOG_TRACE)
        log->part_offsets = execution_of(node)->log_sizes.part_offsets.items;
}

static bool open_whole(const struct node *node, struct log *log, struct task *task)
{
    (void)task;
    logs_open(node, log, node_question(node)->key - WHOLE_LOG(0));
    return true;
}

const struct view whole_log = { NODE_FILE, .open = open_whole, .cuts = true,
                                .is_quick = always_quick };
