/* calls/graph.dot: who called whom, and how often. */
#include "views/execution/analysis/analyses.h"
#include "views/execution/analysis/dot.h"
#include "views/execution/rows.h"

/* A function that ran this share of all instructions itself is shaded. */
enum { BUSY_SHARE = 20 };

static void begin_routine(struct text *out, const struct rows *rows, uint32_t routine,
                          uint64_t calls)
{
    text_put(out, "  n");
    text_decimal(out, routine);
    text_put(out, " [label=\"");
    dot_label_text(out, routine_label(rows->execution, rows->table, routine));
    text_put(out, "\\n");
    text_count(out, calls, "call");
}

static void put_function(struct text *out, const struct rows *rows, uint32_t id)
{
    const struct trace *trace = rows->execution->trace;
    const struct function *function = &trace->functions.items[id];
    if (!function->calls)
        return;
    begin_routine(out, rows, id, function->calls);
    text_put(out, ", ");
    text_count(out, function->own, "instruction");
    text_put(out, function->own > trace_length(trace) / BUSY_SHARE ? "\", fillcolor=moccasin];\n"
                                                                   : "\"];\n");
}

/* The rows are the routines, then the arcs, then the graph's end. */
static void write_row(const struct rows *rows, size_t index, struct text *out)
{
    const struct control_flow *flow = rows->table;
    size_t functions = rows->execution->trace->functions.count;
    size_t routines = functions + flow->externals.count;
    if (!index)
        dot_begin(out, "", "  rankdir=LR;\n");
    if (index == rows->end - 1) {
        text_put(out, "}\n");
    } else if (index < functions) {
        put_function(out, rows, (uint32_t)index);
    } else if (index < routines) {
        const struct external *external = &flow->externals.items[index - functions];
        begin_routine(out, rows, (uint32_t)index, external->calls);
        text_put(out, external->is_system
                          ? "\", style=\"filled,rounded\", fillcolor=thistle];\n"
                          : "\", style=\"filled,rounded\", fillcolor=lightblue];\n");
    } else {
        const struct arc *arc = &flow->arcs.items[index - routines];
        dot_edge(out, arc->caller, arc->callee, arc->count, arc->is_tail ? ", style=dashed" : "");
    }
}

static bool open_graph(const struct node *node, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct control_flow *flow = analyses_flow(execution, task);
    if (!flow)
        return false;
    size_t count = execution->trace->functions.count + flow->externals.count + flow->arcs.count + 1;
    return rows_open(log, (struct rows){ write_row, execution, flow, 0, count }, LONG_ROWS,
                     &task->error);
}

const struct view call_graph_file = { NODE_FILE, .open = open_graph };
