/* README.txt: the tree in a page, with examples that work on this very trace. */
#include <inttypes.h>

#include "decoder/trace/addresses.h"
#include "views/execution/views.h"

static uint32_t busiest_function(const struct trace *trace)
{
    uint32_t busiest = NO_FUNCTION;
    for (uint32_t id = 1; id < trace->functions.count; id++)
        if (trace->functions.items[id].own > (busiest ? trace->functions.items[busiest].own : 0))
            busiest = id;
    return busiest;
}

/* Only numbers and addresses go into a command: a name from the trace could mean something to a
 * shell. */
static void put_examples(struct text *out, const struct trace *trace)
{
    uint32_t id = busiest_function(trace);
    const struct function *function = &trace->functions.items[id];
    uint64_t first = id ? function->first : 0, shown = trace_function_shown(trace, id);
    char address[SHOWN_TEXT_MAX];
    shown_format(trace, shown, address);
    text_put(out, "\nTry, from this folder:\n\n"
                  "  $ head trace.txt\n"
                  "  $ head -20 calls/tree.txt\n"
                  "  $ sort -k4,4nr functions/index.txt | head\n");
    text_format(out, "  $ cat trace/%" PRIu64 "+20.txt\n", first);
    text_format(out, "  $ cat registers/%" PRIu64 ".txt\n", first);
    if (id) {
        text_format(out, "  $ grep -m3 ' %s ' functions/%s/trace.txt\n", address, address);
        text_format(out, "  $ head functions/%s/calls.txt\n", address);
    }
    text_format(out, "  $ head memory/writes/%" PRIu64 "-end.txt\n", first);
}

static bool write_readme(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    const struct trace *trace = execution_of(node)->trace;
    text_format(
        out, "A QBDT trace of %" PRIu64 " instructions, as text that is made when you read it.\n\n",
        trace_length(trace));
    view_describe(&root_folder, out);
    text_format(
        out,
        "\nA line of trace.txt is\n\n"
        "  N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE\n\n"
        "Instructions are numbered from 0. R4@ADDRESS=VALUE is a read of 4 bytes, and W a write.\n"
        "Code addresses are %s; data addresses and values are as they ran.\n"
        "What the trace does not tell is ?. Most names work without being listed: each folder's\n"
        "README.txt has its own, and any log X.txt can be cut as X/A-B.txt.\n"
        "To search a long trace, read search/regex/PATTERN.txt, which is faster than grep.\n",
        trace->runtime_addresses ? "runtime ones" : "static, as in IDA and Ghidra");
    if (trace_length(trace))
        put_examples(out, trace);
    return true;
}

const struct view readme_file = { NODE_FILE, .write = write_readme };
