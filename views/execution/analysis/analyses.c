#include "views/execution/analysis/analyses.h"

#include "views/execution/call_line.h"

static bool name_external(const void *execution, const struct replay *replay,
                          const struct call *call, char name[OUTSIDE_NAME_MAX])
{
    struct text text = { 0 };
    call_write_name(execution, replay, call, &text);
    const char *whole = text_string(&text);
    size_t length = strnlen(whole, OUTSIDE_NAME_MAX - 1);
    while (length && (whole[length] & 0xc0) == 0x80) /* not in the middle of a character */
        length--;
    memcpy(name, whole, length);
    name[length] = 0;
    bool written = !text.failed;
    text_free(&text);
    return written;
}

static bool scan_flow(void *flow, struct execution *execution, struct scan_consumer *consumer,
                      struct task *task)
{
    return flow_consumer(flow, execution->trace, (struct namer){ name_external, execution },
                         consumer, &task->error);
}

static void saved_flow(void *flow, struct execution *execution, struct saved *saved)
{
    flow_saved(flow, execution->trace, saved);
}

static void free_flow(void *flow)
{
    flow_free(flow);
}

const struct result_type flow_result = {
    .name = "flow",
    .size = sizeof(struct control_flow),
    .scan = scan_flow,
    .saved = saved_flow,
    .free = free_flow,
};

const struct control_flow *analyses_flow(struct execution *execution, struct task *task)
{
    return execution_result(execution, &flow_result, task);
}

void text_section(struct text *out, const struct execution *execution,
                  const struct section *section)
{
    text_decimal(out, section->first);
    text_char(out, '-');
    text_decimal(out, section->last);
    text_char(out, ' ');
    text_function(out, &execution->names, section->function);
    text_char(out, ' ');
    text_site_address(out, execution->trace, section->site);
    if (section->iterations) {
        text_put(out, " loop x");
        text_decimal(out, section->iterations);
    }
    text_char(out, '\n');
}

static size_t section_size(const void *execution, const struct section *section)
{
    struct text line = { .counting = true };
    text_section(&line, execution, section);
    return line.length;
}

static const struct graph *graph_of(const struct execution *execution)
{
    const struct control_flow *flow = execution_result_if_made(execution, &flow_result);
    return &flow->graph;
}

static bool scan_outline(void *outline, struct execution *execution, struct scan_consumer *consumer,
                         struct task *task)
{
    return outline_consumer(outline, execution->trace, graph_of(execution),
                            (struct section_sizer){ section_size, execution }, consumer, task);
}

static void saved_outline(void *outline, struct execution *execution, struct saved *saved)
{
    outline_saved(outline, execution->trace, graph_of(execution), saved);
}

static void free_outline(void *outline)
{
    outline_free(outline);
}

const struct result_type outline_result = {
    .name = "outline",
    .size = sizeof(struct outline),
    .needs = &flow_result,
    .scan = scan_outline,
    .saved = saved_outline,
    .free = free_outline,
};

const struct outline *analyses_outline(struct execution *execution, struct task *task)
{
    return execution_result(execution, &outline_result, task);
}

static bool scan_crypto(void *findings, struct execution *execution, struct scan_consumer *consumer,
                        struct task *task)
{
    return findings_consumer(findings, execution->trace, consumer, task);
}

static void saved_crypto(void *findings, struct execution *execution, struct saved *saved)
{
    (void)execution;
    findings_saved(findings, saved);
}

static void free_crypto(void *findings)
{
    findings_free(findings);
}

const struct result_type crypto_result = {
    .name = "crypto",
    .size = sizeof(struct findings),
    .scan = scan_crypto,
    .saved = saved_crypto,
    .free = free_crypto,
};

const struct findings *analyses_crypto(struct execution *execution, struct task *task)
{
    return execution_result(execution, &crypto_result, task);
}

const char *routine_label(const struct execution *execution, const struct control_flow *flow,
                          uint32_t routine)
{
    size_t functions = execution->trace->functions.count;
    return routine < functions
               ? function_label(&execution->names, routine)
               : flow->names.items + flow->externals.items[routine - functions].name;
}

static const struct entry analysis_entries[] = {
    { "loops.txt", &loops_file, "every loop, most instructions first", 0 },
    { "folded.txt", &folded_file, "the run as an outline, with long loops folded", 0 },
    { "crypto.txt", &crypto_file, "the ciphers, hashes and encodings that ran, and where", 0 },
    { 0 },
};

const struct view analysis_folder = {
    NODE_FOLDER,
    .entries = analysis_entries,
    .help =
        "loops.txt has a line for each loop, most instructions first:\n\n"
        "  HEAD_ADDRESS FUNCTION ENTRIES ITERATIONS INSTRUCTIONS FIRST_N\n\n"
        "ITERATIONS is how often the head ran. INSTRUCTIONS includes those of callees.\n\n"
        "folded.txt has a line for each stretch of the run in one function:\n\n"
        "  A-B FUNCTION FIRST_ADDRESS [loop xITERATIONS]\n\n"
        "A loop that goes round 8 times or more is one line, with all that it calls.\n"
        "../trace/A-B.txt has a line's instructions, and folded/500-900.txt the lines that\n"
        "begin at instructions 500 to 900.\n\n"
        "crypto.txt has a line for each algorithm that a function ran or called:\n\n"
        "  FIRST_N ADDRESS FUNCTION ALGORITHM EVIDENCE\n\n"
        "ALGORITHM is ? for a library call that does not tell. What is hidden well, or changed\n"
        "in its constants, has no line: look among the heaviest loops.\n",
};
