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
    for (const struct step *next; replay->number <= span.last && (next = dash_prepare(replay));) {
        bool selected = is_selected(selection, next);
        if (selected && replay->number >= span.first)
            return true;
        if (dash_over(replay, selected ? span.first - 1 : UINT64_MAX))
            replay_next(replay);
    }
    return false;
}

/* Each dash stops one short of the span's last instruction, since a step always follows it. */
ALWAYS_INLINE void write_instructions(const struct qbdt *qbdt, struct replay *replay,
                                      struct selection selection, struct span span,
                                      struct text *out, bool counting)
{
    struct numbering numbering = { 0 };
    const struct form *forms = qbdt->forms.list.items;
    while (find_selected(replay, selection, span)) {
        struct dash dash = dash_begin(replay, span.last, true);
        while (likely(forms[dash.step.spot].is_plain) && dash_run(&dash)) {
            line_write_plain(&qbdt->forms, &forms[dash.step.spot], &dash.step, &numbering, out,
                             counting);
            if (!dash_advance(&dash))
                break;
        }
        if (dash_end(&dash))
            line_write_inline(qbdt, replay, machine_step(replay), &numbering, out, counting);
    }
}

static void write_accesses(const struct qbdt *qbdt, struct replay *replay,
                           struct selection selection, struct span span, struct text *out)
{
    struct numbering numbering = { 0 };
    enum direction direction = selection.log == LOG_READS ? DIRECTION_READ : DIRECTION_WRITE;
    while (find_selected(replay, selection, span)) {
        struct dash dash = dash_begin(replay, span.last, true);
        while (dash_run(&dash)) {
            if (dash.step.direction == direction) {
                struct pen pen = pen_take(out, (size_t)2 * ACCESS_LINE_MAX);
                pen_plain_accesses(&pen, qbdt, &qbdt->forms.list.items[dash.step.spot], &dash.step,
                                   &numbering);
                pen_return(out, &pen);
            }
            if (!dash_advance(&dash))
                break;
        }
        if (!dash_end(&dash))
            continue;
        const struct step *step = replay_next(replay);
        struct pen pen = pen_take(out, (size_t)step->access_count * ACCESS_LINE_MAX);
        pen_access_lines(&pen, qbdt, step, direction, &numbering);
        pen_return(out, &pen);
    }
}

/* A line says how its call ends, so the whole chunk is replayed before any is written. */
static void write_calls(const struct qbdt *qbdt, struct replay *replay, struct selection selection,
                        struct span span, struct text *out)
{
    ARRAY(uint32_t) ids = { 0 };
    for (const struct step *next; (next = dash_prepare(replay));) {
        bool selected = is_selected(selection, next);
        if (selected && next->entered && selection.log == LOG_TREE &&
            span_holds(span, replay->number))
            out->failed |= !array_append(&ids, &next->call, 1);
        if (!dash_over(replay, UINT64_MAX))
            continue;
        const struct step *step = replay_next(replay);
        if (selected && step->outgoing && !selection.by_function && span_holds(span, step->number))
            out->failed |= !array_append(&ids, &step->outgoing, 1);
    }
    for (size_t i = 0; i < ids.count; i++) {
        const struct call *call = replay_call(replay, ids.items[i]);
        if (selection.log == LOG_TREE)
            call_write_tree_line(qbdt, replay, call, out);
        else if (census_log_has_call(selection.log, call))
            call_write_log_line(qbdt, replay, call, out);
    }
    array_free(&ids);
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct qbdt *qbdt = log->trace;
    struct selection selection = census_selection(qbdt->trace, log->key);
    struct replay *replay = replay_open(qbdt->trace, chunk, error);
    if (!replay)
        return false;
    if (selection.log == LOG_TRACE && out->counting)
        write_instructions(qbdt, replay, selection, span, out, true);
    else if (selection.log == LOG_TRACE)
        write_instructions(qbdt, replay, selection, span, out, false);
    else if (selection.log == LOG_READS || selection.log == LOG_WRITES)
        write_accesses(qbdt, replay, selection, span, out);
    else
        write_calls(qbdt, replay, selection, span, out);
    return replay_close(replay, error) && (!out->failed || fail_memory(error));
}

void logs_open(const struct node *node, struct log *log, size_t key)
{
    qbdt_log(node, log, write_chunk, key);
    log->table = tables_get(&qbdt_of(node)->census.tables, key);
    log->has_table = true;
    if (key == LOG_TRACE)
        log->part_offsets = qbdt_of(node)->census.part_offsets.items;
}

static bool open_whole(const struct node *node, struct log *log, struct task *task)
{
    (void)task;
    logs_open(node, log, node_question(node)->key - WHOLE_LOG(0));
    return true;
}

const struct view whole_log = { NODE_FILE, .open = open_whole, .cuts = true };
