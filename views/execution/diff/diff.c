#include "views/execution/diff/diff.h"

#include "views/execution/diff/files.h"
#include "views/execution/execution.h"

#define FILES_HELP                                                                                 \
    "summary.txt    where control and data first differ, and counts\n"                             \
    "flow.txt       stretches that both ran (=), only ours (<) or only theirs (>):\n"              \
    "                 =|<|> A-B C-D FUNCTION\n"                                                    \
    "decisions.txt  branches, indirect jumps and selects that went differently:\n"                 \
    "                 N M ADDRESS FUNCTION DISASSEMBLY OURS | THEIRS\n"                            \
    "values.txt     both lines of trace.txt, for each instruction whose values differ\n"           \
    "inputs.txt     bytes and results that differ though nothing that they came from does:\n"      \
    "                 N M ADDRESS FUNCTION BUFFER|REGISTER OURS | THEIRS\n\n"                      \
    "Pointers that differ only by where a module, the stack or a heap block lay count as equal.\n"

static const struct entry files[] = {
    { "summary.txt", &diff_summary_file, NULL, 0 },
    { "flow.txt", &diff_flow_file, NULL, 0 },
    { "decisions.txt", &diff_decisions_file, NULL, 0 },
    { "values.txt", &diff_values_file, NULL, 0 },
    { "inputs.txt", &diff_inputs_file, NULL, 0 },
    { 0 },
};

/* Without a second trace the folder lists only its README.txt, which says how to give one. */
static bool list_files(const struct node *folder, const struct listing *listing, struct task *task)
{
    for (const struct entry *file = files; execution_of(folder)->other && file->name; file++)
        if (!listing_add(listing, file->name, NODE_FILE, &task->error))
            return false;
    return true;
}

static const struct view *resolve_file(const char *name, struct question *question)
{
    (void)question;
    const struct entry *file = files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->view;
}

const struct view diff_folder = {
    NODE_FOLDER,
    .resolve = resolve_file,
    .names = "one of the files that README.txt lists",
    .list = list_files,
    .help = "Mount with -o compare=OTHER, and this folder compares this run (ours) with that one\n"
            "(theirs). For two calls in this run, see calls/N/diff/M/.\n\n" FILES_HELP,
};

static bool second_call_exists(const struct node *node, struct error *error)
{
    struct moment moment;
    parse_moment(word_of(node_question(node)->word), &moment);
    return execution_has_moment(execution_of(node), moment, error);
}

static const struct view call_diff_folder = {
    NODE_FOLDER,
    .exists = second_call_exists,
    .entries = files,
    .help = "This compares the call that runs at N (ours) with the one that runs at M "
            "(theirs).\n\n" FILES_HELP,
};

static const struct view *resolve_second_call(const char *name, struct question *question)
{
    struct moment moment;
    question->word = name;
    return parse_moment(word_of(name), &moment) ? &call_diff_folder : NULL;
}

const struct view call_diffs_folder = {
    NODE_FOLDER,
    .resolve = resolve_second_call,
    .names = "the number of an instruction in the other call",
    .help = "M/, for any instruction M, compares this call with the one that runs at M.\n",
};
