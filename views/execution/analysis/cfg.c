/* functions/NAME/cfg.dot: the basic blocks that ran, with their code, and the edges taken. */
#include "views/execution/analysis/analyses.h"
#include "views/execution/analysis/dot.h"
#include "views/execution/rows.h"
#include "views/execution/views.h"

enum { MOST_CALLEES = 3 /* named beside one instruction */ };

static void put_callees(struct text *out, const struct rows *rows, const struct vertex *vertex)
{
    size_t count;
    const struct arc *arcs = flow_site_arcs(rows->table, vertex, &count);
    for (size_t i = 0; i < min_u64(count, MOST_CALLEES); i++) {
        text_put(out, i ? ", " : "  ; ");
        dot_label_text(out, routine_label(rows->execution, rows->table, arcs[i].callee));
    }
    if (count > MOST_CALLEES)
        text_format(out, " and %zu more", count - MOST_CALLEES);
}

/* As in IDA: green for a branch that is taken, red for one that is not, blue for the rest. */
static const char *edge_look(const struct site *from, const struct site *to)
{
    return from->flow != FLOW_BRANCH         ? ", color=royalblue"
           : to->pc == from->pc + from->size ? ", color=firebrick"
                                             : ", color=forestgreen";
}

static void end_block(struct text *out, const struct rows *rows, const struct vertex *last)
{
    const struct graph *graph = &((const struct control_flow *)rows->table)->graph;
    const struct vertex *vertices = graph->vertices.items;
    const struct site *sites = rows->execution->trace->code.sites.items;
    text_put(out, vertices[last->leader].entries ? ", fillcolor=honeydew, penwidth=2];\n" : "];\n");
    for (uint32_t i = last->first_edge; i < last[1].first_edge; i++) {
        const struct edge *edge = &graph->edges.items[i];
        dot_edge(out, last->leader - rows->first, edge->to - rows->first, edge->count,
                 edge_look(&sites[last->site], &sites[vertices[edge->to].site]));
    }
}

/* A row is a vertex. Each is a string of its own, since Graphviz limits the length of one. */
static void write_vertex(const struct rows *rows, size_t index, struct text *out)
{
    const struct trace *trace = rows->execution->trace;
    const struct vertex *vertex =
        &((const struct control_flow *)rows->table)->graph.vertices.items[index];
    if (index == rows->first)
        dot_begin(out, function_label(&rows->execution->names, vertex->function), "");
    if (vertex->leader == index) {
        text_format(out, "  n%zu [label=\"", index - rows->first);
        text_count(out, vertex->runs, "run");
        text_put(out, ", first at ");
        text_decimal(out, vertex->first);
        text_put(out, "\\l\"");
    }
    text_put(out, "\n    + \"");
    text_site_address(out, trace, vertex->site);
    text_char(out, ' ');
    dot_label_text(out, trace_disassembly(trace, vertex->site));
    put_callees(out, rows, vertex);
    text_put(out, "\\l\"");
    if (index + 1 == rows->end || vertex[1].leader != vertex->leader)
        end_block(out, rows, vertex);
    if (index + 1 == rows->end)
        text_put(out, "}\n");
}

/* For the function of the instructions whose addresses are not known. */
static void write_no_blocks(const struct rows *rows, size_t index, struct text *out)
{
    dot_begin(out, function_label(&rows->execution->names, (uint32_t)index), "}\n");
}

static bool open_cfg(const struct node *node, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct control_flow *flow = analyses_flow(execution, task);
    if (!flow)
        return false;
    uint32_t function = node_function(node);
    struct rows rows = { write_vertex, execution, flow,
                         graph_function_start(&flow->graph, function),
                         graph_function_start(&flow->graph, function + 1) };
    if (rows.first == rows.end)
        rows = (struct rows){ write_no_blocks, execution, flow, function, function + 1 };
    return rows_open(log, rows, LONG_ROWS, &task->error);
}

static bool has_flow(const struct node *node)
{
    return execution_result_if_made(execution_of(node), &flow_result);
}

const struct view cfg_file = { NODE_FILE, .open = open_cfg, .is_quick = has_flow };
