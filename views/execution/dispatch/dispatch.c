/* The folders under dispatch/, index.txt and program.txt. */
#include "views/execution/dispatch/dispatch.h"

#include "views/execution/code_address.h"
#include "views/execution/dispatch/effect_text.h"
#include "views/execution/rows.h"

static bool write_index(const struct node *node, struct text *out, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct dispatchers *dispatchers = dispatchers_of(execution, task);
    for (size_t i = 0; dispatchers && i < dispatchers->list.count; i++) {
        const struct dispatcher *dispatcher = &dispatchers->list.items[i];
        const uint64_t counts[] = { dispatcher->steps, dispatcher->positions,
                                    dispatcher->handlers };
        text_site_address(out, execution->trace, dispatcher->candidate.site);
        text_put(out, dispatcher->candidate.kind == DISPATCHER_VM ? " vm " : " flattened ");
        text_function(out, &execution->names, dispatcher->candidate.function);
        rows_end_with(out, counts, COUNT_OF(counts));
    }
    return dispatchers;
}

static void write_operation(const struct rows *rows, size_t index, struct text *out)
{
    const struct program *program = rows->table;
    const struct operation *operation = &program->dispatchers->operations.items[index];
    text_position(out, operation->position);
    text_char(out, ' ');
    text_decimal(out, operation->runs);
    text_char(out, ' ');
    text_site_address(out, rows->execution->trace, operation->handler);
    text_char(out, ' ');
    text_decimal(out, operation->first);
    text_char(out, ' ');
    effect_text_write(out, program, index);
    text_char(out, '\n');
}

static bool open_program(const struct node *node, struct log *log, struct task *task)
{
    const struct program *program = program_of(node, task);
    return program && rows_open(log,
                                (struct rows){ write_operation, program->execution, program,
                                               program->dispatcher->first_operation,
                                               program->dispatcher->end_operation },
                                SHORT_ROWS, &task->error);
}

static const struct view program_file = { NODE_FILE, .open = open_program };
static const struct view index_file = { NODE_FILE, .write = write_index };

/* This must be quick, so until the dispatchers have been found it leaves the answer to the files.
 */
static bool dispatcher_exists(const struct node *node, struct error *error)
{
    struct task task = { 0 };
    size_t index;
    if (!execution_result_if_made(execution_of(node), &dispatchers_result) ||
        dispatcher_named(node, &index, &task))
        return true;
    *error = task.error;
    return false;
}

static const struct entry dispatcher_entries[] = {
    { "program.txt", &program_file, NULL, 0 },
    { "steps.txt", &dispatch_steps_file, NULL, 0 },
    { "cfg.dot", &dispatch_cfg_file, NULL, 0 },
    { 0 },
};

static const struct view dispatcher_folder = { NODE_FOLDER, .exists = dispatcher_exists,
                                               .entries = dispatcher_entries };

static const struct view *resolve_dispatcher(const char *name, struct question *question)
{
    struct code_address address;
    question->word = name;
    return parse_code_address(word_of(name), &address) ? &dispatcher_folder : NULL;
}

static bool list_dispatchers(const struct node *folder, const struct listing *listing,
                             struct task *task)
{
    struct execution *execution = execution_of(folder);
    const struct dispatchers *dispatchers = dispatchers_of(execution, task);
    for (size_t i = 0; dispatchers && i < dispatchers->list.count; i++) {
        char name[SHOWN_TEXT_MAX];
        shown_format(execution->trace,
                     trace_site_shown(execution->trace, dispatchers->list.items[i].candidate.site),
                     name);
        if (!listing_add(listing, name, NODE_FOLDER, &task->error))
            return false;
    }
    return dispatchers;
}

static const struct entry dispatch_entries[] = {
    { "index.txt", &index_file, "one line per interpreter or flattened function", 0 },
    { 0 },
};

const struct view dispatch_folder = {
    NODE_FOLDER,
    .entries = dispatch_entries,
    .resolve = resolve_dispatcher,
    .names = "an address from index.txt",
    .list = list_dispatchers,
    .help =
        "index.txt has a line for each interpreter or flattened function, the busiest first:\n\n"
        "  ADDRESS vm|flattened FUNCTION STEPS POSITIONS HANDLERS\n\n"
        "A position is an address in the bytecode, or a value of the function's state.\n"
        "ADDRESS/program.txt lists the positions, with what each did the first time it ran:\n\n"
        "  POSITION TIMES_RUN HANDLER FIRST_N EFFECT\n\n"
        "ADDRESS/steps.txt has every step in order, with the data that it read and wrote:\n\n"
        "  A-B POSITION HANDLER READ... => WRITTEN...\n\n"
        "../trace/A-B.txt has a step's instructions, and ADDRESS/steps/500-900.txt the steps\n"
        "that begin at instructions 500 to 900.\n\n"
        "ADDRESS/cfg.dot is the control flow of the bytecode, or of the function with its\n"
        "dispatcher taken out, for dot -Tsvg.\n",
};
