/* functions/: the index, and a folder for each function. */
#include "views/execution/analysis/analyses.h"
#include "views/execution/code_address.h"
#include "views/execution/logs.h"
#include "views/execution/rows.h"
#include "views/execution/views.h"

static bool find_function(const struct node *node, uint32_t *function)
{
    const struct execution *execution = execution_of(node);
    return function_names_find(&execution->names, execution->trace, node_question(node)->word,
                               function);
}

static bool function_exists(const struct node *node, struct error *error)
{
    uint32_t function;
    return find_function(node, &function) ||
           fail_missing(error, "no such function: see functions/index.txt");
}

uint32_t node_function(const struct node *node)
{
    uint32_t function;
    find_function(node, &function);
    return function;
}

static bool open_slice(const struct node *node, struct log *log, struct task *task)
{
    (void)task;
    logs_open(node, log,
              log_sizes_function_key(node_function(node), node_question(node)->key - WHOLE_LOG(0)));
    return true;
}

static const struct view slice = { NODE_FILE, .open = open_slice, .cuts = true,
                                   .is_quick = always_quick };

static const struct entry function_entries[] = {
    { "trace.txt", &slice, NULL, WHOLE_LOG(LOG_TRACE) },
    { "writes.txt", &slice, NULL, WHOLE_LOG(LOG_WRITES) },
    { "reads.txt", &slice, NULL, WHOLE_LOG(LOG_READS) },
    { "calls.txt", &slice, NULL, WHOLE_LOG(LOG_TREE) },
    { "disassembly.txt", &disassembly_file, NULL, 0 },
    { "cfg.dot", &cfg_file, NULL, 0 },
    { 0 },
};

static const struct view function_folder = { NODE_FOLDER, .exists = function_exists,
                                             .entries = function_entries };

static void write_index_row(const struct rows *rows, size_t index, struct text *out)
{
    const struct execution *execution = rows->execution;
    uint32_t id = execution->names.order.items[index];
    const struct function *function = &execution->trace->functions.items[id];
    const uint64_t counts[] = { function->calls, function->own, function->total, function->first };
    if (id == NO_FUNCTION)
        text_char(out, '?');
    else
        text_shown(out, execution->trace, trace_function_shown(execution->trace, id));
    text_char(out, ' ');
    text_function(out, &execution->names, id);
    rows_end_with(out, counts, COUNT_OF(counts));
}

static bool open_index(const struct node *node, struct log *log, struct task *task)
{
    const struct execution *execution = execution_of(node);
    struct rows rows = { write_index_row, execution, .end = execution->names.order.count };
    return rows_open(log, rows, SHORT_ROWS, &task->error);
}

static const struct view index_file = { NODE_FILE, .open = open_index };

static const struct view *resolve_function(const char *name, struct question *question)
{
    question->word = name;
    return name[0] == '.' ? NULL : &function_folder;
}

static bool list_functions(const struct node *folder, const struct listing *listing,
                           struct task *task)
{
    const struct function_names *names = &execution_of(folder)->names;
    for (size_t i = 0; i < names->order.count; i++)
        if (!listing_add(listing, function_file_name(names, names->order.items[i]), NODE_FOLDER,
                         &task->error))
            return false;
    return true;
}

static const struct entry functions_entries[] = {
    { "index.txt", &index_file, "one line per function", 0 }, { 0 }
};

const struct view functions_folder = {
    NODE_FOLDER,
    .entries = functions_entries,
    .resolve = resolve_function,
    .names = "a function of index.txt, by name or address",
    .list = list_functions,
    .help =
        "index.txt has a line for each function, by address:\n\n"
        "  ADDRESS NAME CALLS OWN_INSTRUCTIONS TOTAL_INSTRUCTIONS FIRST_N\n\n"
        "A function's folder answers to its name, to sub_ADDRESS and to its ADDRESS. It has\n\n"
        "  trace.txt        its own instructions, without its callees'\n"
        "  writes.txt       their writes, and reads.txt their reads\n"
        "  calls.txt        its lines of calls/tree.txt: each call of it\n"
        "  disassembly.txt  its code, with how often each instruction ran in it\n"
        "  cfg.dot          its blocks and the edges taken, for dot -Tsvg\n\n"
        "Names come from a recording's own symbols, or from -o image=FILE or -o symbols=FILE.\n",
};
