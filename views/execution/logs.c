#include "views/execution/logs.h"

#include "views/execution/access_line.h"
#include "views/execution/call_line.h"
#include "views/execution/line.h"

static bool is_selected(struct selection selection, const struct step *step)
{
    return (!selection.by_function || step->function == selection.id) &&
           (!selection.by_thread || step->thread == selection.id);
}

/* Runs on to the next instruction in the span that is selected. False if there is none. */
static bool find_selected(struct replay *replay, struct selection selection, struct span span)
{
    for (const struct step *next;
         replay->number <= span.last && (next = fast_path_prepare(replay));) {
        bool selected = is_selected(selection, next);
        if (selected && replay->number >= span.first)
            return true;
        if (fast_path_skip(replay, selected ? span.first - 1 : UINT64_MAX))
            replay_next(replay);
    }
    return false;
}

/* Each fast path stops one short of the span's last instruction, since a step always follows it. */
ALWAYS_INLINE void write_instructions(const struct execution *execution, struct replay *replay,
                                      struct selection selection, struct span span,
                                      struct text *out, bool counting)
{
    struct numbering numbering = { 0 };
    const struct line_template *templates = execution->templates.list.items;
    while (find_selected(replay, selection, span)) {
        struct fast_path fast = fast_path_begin(replay, span.last, true);
        while (likely(templates[fast.step.site].is_plain) && fast_path_run(&fast)) {
            line_write_plain(&execution->templates, &templates[fast.step.site], &fast.step,
                             &numbering, out, counting);
            if (!fast_path_advance(&fast))
                break;
        }
        if (fast_path_end(&fast))
            line_write_inline(execution, replay, machine_step(replay), &numbering, out, counting);
    }
}

static void write_accesses(const struct execution *execution, struct replay *replay,
                           struct selection selection, struct span span, struct text *out)
{
    struct numbering numbering = { 0 };
    enum direction direction = selection.log == LOG_READS ? DIRECTION_READ : DIRECTION_WRITE;
    while (find_selected(replay, selection, span)) {
        struct fast_path fast = fast_path_begin(replay, span.last, true);
        while (fast_path_run(&fast)) {
            if (fast.step.direction == direction) {
                struct line_writer writer = line_writer_begin(out, (size_t)2 * ACCESS_LINE_MAX);
                line_put_plain_accesses(&writer, execution,
                                        &execution->templates.list.items[fast.step.site],
                                        &fast.step, &numbering);
                line_writer_end(out, &writer);
            }
            if (!fast_path_advance(&fast))
                break;
        }
        if (!fast_path_end(&fast))
            continue;
        const struct step *step = replay_next(replay);
        struct line_writer writer =
            line_writer_begin(out, (size_t)step->access_count * ACCESS_LINE_MAX);
        line_put_access_lines(&writer, execution, step, direction, &numbering);
        line_writer_end(out, &writer);
    }
}

/* A line says how its call ends, so the whole chunk is replayed before any is written. */
static void write_calls(const struct execution *execution, struct replay *replay,
                        struct selection selection, struct span span, struct text *out)
{
    ARRAY(uint32_t) ids = { 0 };
    for (const struct step *next; (next = fast_path_prepare(replay));) {
        bool selected = is_selected(selection, next);
        if (selected && next->entered && selection.log == LOG_TREE &&
            span_holds(span, replay->number))
            out->failed |= !array_append(&ids, &next->call, 1);
        if (!fast_path_skip(replay, UINT64_MAX))
            continue;
        const struct step *step = replay_next(replay);
        if (selected && step->outgoing && !selection.by_function && span_holds(span, step->number))
            out->failed |= !array_append(&ids, &step->outgoing, 1);
    }
    for (size_t i = 0; i < ids.count; i++) {
        const struct call *call = replay_call(replay, ids.items[i]);
        if (selection.log == LOG_TREE)
            call_write_tree_line(execution, replay, call, out);
        else if (main_log_has_call(selection.log, call))
            call_write_log_line(execution, replay, call, out);
    }
    array_free(&ids);
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct execution *execution = log->trace;
    struct selection selection = log_sizes_selection(execution->trace, log->key);
    struct replay *replay = replay_open(execution->trace, chunk, error);
    if (!replay)
        return false;
    if (selection.log == LOG_TRACE && out->counting)
        write_instructions(execution, replay, selection, span, out, true);
    else if (selection.log == LOG_TRACE)
        write_instructions(execution, replay, selection, span, out, false);
    else if (selection.log == LOG_READS || selection.log == LOG_WRITES)
        write_accesses(execution, replay, selection, span, out);
    else
        write_calls(execution, replay, selection, span, out);
    return replay_close(replay, error) && (!out->failed || fail_memory(error));
}

void logs_open(const struct node *node, struct log *log, size_t key)
{
    execution_log(node, log, write_chunk, key);
    log->table = tables_get(&execution_of(node)->log_sizes.tables, key);
    log->has_table = true;
    if (key == LOG_TRACE)
        log->part_offsets = execution_of(node)->log_sizes.part_offsets.items;
}

static bool open_whole(const struct node *node, struct log *log, struct task *task)
{
    (void)task;
    logs_open(node, log, node_question(node)->key - WHOLE_LOG(0));
    return true;
}

const struct view whole_log = { NODE_FILE, .open = open_whole, .cuts = true };
