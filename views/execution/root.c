/* The top of the tree, and the folders that are nothing but a table. */
#include "views/core/ignore.h"
#include "views/execution/analysis/analyses.h"
#include "views/execution/diff/diff.h"
#include "views/execution/dispatch/dispatch.h"
#include "views/execution/export/export.h"
#include "views/execution/formula/folder.h"
#include "views/execution/logs.h"
#include "views/execution/memory/memory.h"
#include "views/execution/modules.h"
#include "views/execution/search/search.h"
#include "views/execution/taint/taint.h"
#include "views/execution/views.h"

static const struct entry calls_entries[] = {
    { "tree.txt", &whole_log, "every call, nested, with arguments and result",
      WHOLE_LOG(LOG_TREE) },
    { "external.txt", &whole_log, "calls that leave the traced code", WHOLE_LOG(LOG_EXTERNAL) },
    { "api.txt", &whole_log, "those of known library functions", WHOLE_LOG(LOG_API) },
    { "objc.txt", &whole_log, "those that are Objective-C messages", WHOLE_LOG(LOG_OBJC) },
    { "syscalls.txt", &whole_log, "system calls by name", WHOLE_LOG(LOG_SYSCALLS) },
    { "decoded.txt", &decoded_calls_file, "system and outside calls, as strace prints them", 0 },
    { "indirect.txt", &indirect_file, "where indirect jumps and calls went", 0 },
    { "graph.dot", &call_graph_file, "the call graph, for Graphviz", 0 },
    { "stacks.folded", &stacks_file, "instructions by call stack, for flame graphs", 0 },
    { 0 },
};

static const struct view calls_folder = {
    NODE_FOLDER,
    .entries = calls_entries,
    .resolve = call_resolve,
    .names = "the number of an instruction, such as 1042",
    .help =
        "tree.txt has every call, and the file that holds it with its callees:\n\n"
        "  N DEPTH NAME(ARGUMENTS) = RESULT FILE\n\n"
        "external.txt, its subsets api.txt and objc.txt, and syscalls.txt:\n\n"
        "  N ADDRESS NAME(ARGUMENTS) = RESULT\n\n"
        "decoded.txt has the calls of both with their strings, flags and errors spelled out.\n\n"
        "N/io.txt, for any instruction N, has the buffers that the call running then took in\n"
        "and gave out:\n\n"
        "  in|out ARGUMENT ADDRESS+LEN BYTES |TEXT|\n\n"
        "N/diff/M/ compares the call at N with the call at M.\n\n"
        "indirect.txt, for each jump or call through a register or memory:\n\n"
        "  SITE TARGET COUNT FIRST_N\n\n"
        "graph.dot is for dot -Tsvg, and stacks.folded for flamegraph.pl or speedscope.\n\n"
        "The result is ? for a call that is not seen to return. tree/500-900.txt and the like\n"
        "are the calls that begin at instructions 500 to 900.\n",
};

static const struct entry root_entries[] = {
    { ".ignore", &ignore_file, NULL, 0 },
    { "README.txt", &readme_file, NULL, 0 },
    { "info.txt", &info_file, "header, counts, damage and warnings", 0 },
    { "trace.txt", &whole_log, "one line per executed instruction", WHOLE_LOG(LOG_TRACE) },
    { "trace", &parts_folder, "the same in parts for any editor, or any range: A-B.txt", 0 },
    { "disassembly.txt", &disassembly_file, "each instruction once, with how often it ran", 0 },
    { "registers", &registers_folder, "N.txt: every register and the call stack at N", 0 },
    { "memory", &memory_folder, "ADDRESS+LEN/N.txt: a buffer at N; history.txt beside it", 0 },
    { "functions", &functions_folder, "a folder for each function", 0 },
    { "calls", &calls_folder, "N/io.txt: the buffers that one call took in and gave out", 0 },
    { "modules", &modules_folder, "NAME/trace.txt: the instructions of one executable or library",
      0 },
    { "threads", &threads_folder, "TID/trace.txt: one thread's instructions", 0 },
    { "search", &search_folder, NULL, 0 },
    { "taint", &taint_folder, NULL, 0 },
    { "formula", &formula_folder, "A-B/INPUT/OUTPUT.py: a program that computes one from the other",
      0 },
    { "analysis", &analysis_folder, NULL, 0 },
    { "dispatch", &dispatch_folder, "ADDRESS/program.txt: the bytecode that an interpreter ran",
      0 },
    { "diff", &diff_folder, "with -o compare=OTHER: where two runs differ", 0 },
    { "export", &export_folder, NULL, 0 },
    { 0 },
};

const struct view root_folder = { NODE_FOLDER, .entries = root_entries };
