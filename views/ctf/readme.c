/* The top README.txt, with examples made from the trace itself. */
#include <inttypes.h>

#include "views/ctf/folders.h"
#include "views/ctf/format.h"
#include "views/ctf/scalars.h"

/* A command that ends in the path of a file in a named folder, quoted for the shell. */
static void write_example(struct text *out, const char *command, const char *name, const char *file)
{
    text_format(out, "  $ %s'", command);
    for (; *name; name++) {
        if (*name == '\'')
            text_put(out, "'\\'");
        text_char(out, *name);
    }
    text_format(out, "'/%s\n", file);
}

static size_t busiest_stream(const struct ctf_index *index)
{
    size_t best = 0;
    for (size_t i = 0; i < index->streams.count; i++)
        if (index->streams.items[i].event_count > index->streams.items[best].event_count)
            best = i;
    return best;
}

static size_t commonest_class(const struct ctf_trace *trace)
{
    size_t best = 0;
    for (size_t i = 0; i < trace->class_counts.count; i++)
        if (trace->class_counts.items[i] > trace->class_counts.items[best])
            best = i;
    return best;
}

static void write_examples(struct text *out, const struct ctf_trace *trace)
{
    const struct ctf_totals *totals = &trace->index.totals;
    const char *stream = name_table_get(&trace->streams, busiest_stream(&trace->index));
    text_format(out,
                "\nThe first and last events, and ten from the middle (they count from 0):\n"
                "  $ head events.txt\n  $ tail events.txt\n  $ cat events/%" PRIu64 "+10.txt\n",
                totals->events / 2);
    if (totals->earliest != CTF_NO_TIME) {
        text_put(out, "\nThe first millisecond, and the last moment:\n"
                      "  $ head time/+0-+0.001.txt\n  $ head time/");
        text_ctf_time(out, totals->latest);
        text_put(out, "-end.txt\n");
    }
    text_put(out, "\nThe most frequent events:\n  $ head classes/index.txt\n");
    write_example(out, "head classes/", name_table_get(&trace->class_names, commonest_class(trace)),
                  "events.txt");
    text_put(out, "\nThe busiest stream, and its packets with what the tracer lost:\n");
    write_example(out, "head streams/", stream, "events.txt");
    write_example(out, "head streams/", stream, "packets.txt");
}

static bool write_readme(const struct node *node, struct text *out, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    const struct error *failure;
    if (!tree_outcome(node_tree(node), &failure, task))
        return false;
    text_put(out, "A CTF trace as text files. An event's line is what\n"
                  "`babeltrace2 --clock-seconds --no-delta` prints for it.\n\n");
    view_describe(ctf_format.root, out);
    text_put(out, "\nEach folder has a README.txt of its own, with its names and columns.\n"
                  "\nWhat the trace holds, and whether anything is lost:\n  $ cat info.txt\n");
    if (!failure && trace->index.totals.events)
        write_examples(out, trace);
    return true;
}

const struct view ctf_readme_file = { NODE_FILE, .early = true, .write = write_readme };
