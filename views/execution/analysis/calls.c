/* calls/indirect.txt and calls/stacks.folded. */
#include "views/execution/analysis/analyses.h"
#include "views/execution/code_address.h"
#include "views/execution/rows.h"

static void write_indirect(const struct rows *rows, size_t index, struct text *out)
{
    const struct indirect *pair = (const struct indirect *)rows->table + index;
    text_shown(out, rows->execution->trace, pair->site);
    text_char(out, ' ');
    if (pair->has_target)
        text_shown(out, rows->execution->trace, pair->target);
    else
        text_char(out, '?');
    rows_end_with(out, (uint64_t[]){ pair->count, pair->first }, 2);
}

static bool open_indirect(const struct node *node, struct log *log, struct task *task)
{
    const struct control_flow *flow = analyses_flow(execution_of(node), task);
    return flow && rows_open(log,
                             (struct rows){ write_indirect, execution_of(node),
                                            flow->indirects.items, 0, flow->indirects.count },
                             LONG_ROWS, &task->error);
}

const struct view indirect_file = { NODE_FILE, .open = open_indirect };

/* To flame graph tools `;` parts frames, `#` starts a comment and a space may start the count. */
static void put_frame(struct text *out, const char *name)
{
    while (*name) {
        size_t plain = strcspn(name, ";# ");
        text_bytes(out, name, plain);
        name += plain;
        if (*name == ' ' && name[1] && !strchr("0123456789", name[1])) {
            text_char(out, *name++);
        } else if (*name) {
            text_put(out, "\\x");
            text_hex_bytes(out, (const uint8_t *)name++, 1);
        }
    }
}

/* Deep stacks make a very long file, so each is measured from its outer one, not by its frames. */
struct stack_table {
    const struct control_flow *flow;
    size_t lengths[]; /* of each stack's frames, with the semicolons between them */
};

static struct stack_table *measure_stacks(const struct execution *execution,
                                          const struct control_flow *flow)
{
    struct stack_table *table = calloc(1, sizeof *table + flow->stacks.count * sizeof(size_t));
    if (!table)
        return NULL;
    table->flow = flow;
    for (size_t i = 1; i < flow->stacks.count; i++) {
        const struct folded_stack *stack = &flow->stacks.items[i];
        struct text frame = { .counting = true };
        put_frame(&frame, routine_label(execution, flow, stack->routine));
        table->lengths[i] = (stack->outer ? table->lengths[stack->outer] + 1 : 0) + frame.length;
    }
    return table;
}

/* Each frame of the stack, outermost first. */
static void put_frames(struct text *out, const struct rows *rows, size_t index)
{
    const struct stack_table *table = rows->table;
    if (out->counting) {
        out->length += table->lengths[index];
        return;
    }
    const struct control_flow *flow = table->flow;
    uint32_t routines[FLOW_STACK_DEPTH];
    size_t count = 0;
    for (; index; index = flow->stacks.items[index].outer)
        routines[count++] = flow->stacks.items[index].routine;
    while (count--) {
        put_frame(out, routine_label(rows->execution, flow, routines[count]));
        if (count)
            text_char(out, ';');
    }
}

static void write_stack(const struct rows *rows, size_t index, struct text *out)
{
    const struct folded_stack *stack =
        &((const struct stack_table *)rows->table)->flow->stacks.items[index];
    if (stack->instructions) {
        put_frames(out, rows, index);
        rows_end_with(out, &stack->instructions, 1);
    }
    if (stack->beyond) {
        put_frames(out, rows, index);
        text_put(out, index ? ";..." : "...");
        rows_end_with(out, &stack->beyond, 1);
    }
}

static bool open_stacks(const struct node *node, struct log *log, struct task *task)
{
    const struct control_flow *flow = analyses_flow(execution_of(node), task);
    if (!flow)
        return false;
    struct stack_table *table = measure_stacks(execution_of(node), flow);
    if (!table)
        return fail_memory(&task->error);
    struct rows rows = { write_stack, execution_of(node), table, 0, flow->stacks.count };
    return rows_open_owning(log, rows, LONG_ROWS, &task->error);
}

const struct view stacks_file = { NODE_FILE, .open = open_stacks };
