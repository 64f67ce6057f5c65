/* dispatch/ADDRESS/cfg.dot: the program's basic blocks with their effects, and the edges taken. */
#include "views/execution/analysis/dot.h"
#include "views/execution/dispatch/effect_text.h"
#include "views/execution/rows.h"

enum { WRAP_COLUMN = 72 };

static const struct operation *operation_at(const struct program *program, size_t index)
{
    return &program->dispatchers->operations.items[index];
}

/* Whether the operation ran after the one that is listed before it, always and only. */
static bool continues_block(const struct program *program, size_t index)
{
    const struct dispatcher *dispatcher = program->dispatcher;
    if (dispatcher->candidate.kind != DISPATCHER_VM || index == dispatcher->first_operation ||
        index == dispatcher->end_operation)
        return false;
    const struct operation *operation = operation_at(program, index), *before = operation - 1;
    return !operation->entries && operation->predecessors == 1 && before->transition_count == 1 &&
           program->dispatchers->transitions.items[before->first_transition].to == index &&
           before->runs == operation->runs;
}

/* A long effect is broken after a statement. */
static void put_effect(struct text *out, const struct program *program, size_t index)
{
    struct text effect = { 0 };
    effect_text_write(&effect, program, index);
    text_char(&effect, 0);
    out->failed |= effect.failed;
    for (char *line = effect.failed ? NULL : effect.data; line;) {
        char *cut = strlen(line) > WRAP_COLUMN ? strstr(line, "; ") : NULL;
        if (cut)
            *cut = 0;
        dot_label_text(out, line);
        text_put(out, cut ? "\\l    " : "\\l");
        line = cut ? cut + 2 : NULL;
    }
    text_free(&effect);
}

static void end_block(struct text *out, const struct rows *rows, size_t last)
{
    const struct program *program = rows->table;
    const struct operation *operation = operation_at(program, last);
    size_t leader = last;
    while (continues_block(program, leader))
        leader--;
    text_put(out, operation_at(program, leader)->entries ? ", fillcolor=honeydew, penwidth=2];\n"
                                                         : "];\n");
    for (uint32_t i = 0; i < operation->transition_count; i++) {
        const struct transition *edge =
            &program->dispatchers->transitions.items[operation->first_transition + i];
        dot_edge(out, leader - rows->first, edge->to - rows->first, edge->count,
                 operation->transition_count > 1 ? ", color=forestgreen" : ", color=royalblue");
    }
}

/* A row is an operation. Each is a string of its own, since Graphviz limits the length of one. */
static void write_operation(const struct rows *rows, size_t index, struct text *out)
{
    const struct program *program = rows->table;
    const struct operation *operation = operation_at(program, index);
    if (index == rows->first)
        dot_begin(out,
                  function_label(&rows->execution->names, program->dispatcher->candidate.function),
                  "");
    if (!continues_block(program, index)) {
        text_format(out, "  n%zu [label=\"", index - rows->first);
        text_count(out, operation->runs, "run");
        text_put(out, ", first at ");
        text_decimal(out, operation->first);
        text_put(out, "\\l\"");
    }
    text_put(out, "\n    + \"");
    text_position(out, operation->position);
    text_put(out, "  ");
    put_effect(out, program, index);
    text_char(out, '"');
    if (!continues_block(program, index + 1))
        end_block(out, rows, index);
    if (index + 1 == rows->end)
        text_put(out, "}\n");
}

static bool open_cfg(const struct node *node, struct log *log, struct task *task)
{
    const struct program *program = program_of(node, task);
    return program && rows_open(log,
                                (struct rows){ write_operation, program->execution, program,
                                               program->dispatcher->first_operation,
                                               program->dispatcher->end_operation },
                                SHORT_ROWS, &task->error);
}

const struct view dispatch_cfg_file = { NODE_FILE, .open = open_cfg };
