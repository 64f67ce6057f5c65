#include "views/execution/analysis/analyses.h"

#include "views/execution/call_line.h"

struct analyses {
    struct once flow_once, outline_once, crypto_once;
    struct control_flow flow;
    struct error refusal; /* ERROR_LIMIT if the flow is past its limit: not worth a second scan */
    struct outline outline;
    struct findings crypto;
};

struct analyses *analyses_open(struct error *error)
{
    struct analyses *analyses = calloc(1, sizeof *analyses);
    if (!analyses) {
        (void)fail_memory(error);
        return NULL;
    }
    once_init(&analyses->flow_once);
    once_init(&analyses->outline_once);
    once_init(&analyses->crypto_once);
    return analyses;
}

void analyses_close(struct analyses *analyses)
{
    if (!analyses)
        return;
    array_free(&analyses->crypto.list);
    outline_free(&analyses->outline);
    flow_free(&analyses->flow);
    free(analyses);
}

static bool name_outsider(const void *execution, const struct replay *replay,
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

static bool make_flow(void *context, struct task *task)
{
    struct execution *execution = context;
    struct analyses *analyses = execution->analyses;
    if (analyses->refusal.kind == ERROR_LIMIT) {
        task->error = analyses->refusal;
        return false;
    }
    if (flow_scan(&analyses->flow, execution->trace, &(struct namer){ name_outsider, execution },
                  execution->threads, task))
        return true;
    analyses->refusal = task->error;
    return false;
}

const struct control_flow *analyses_flow(struct execution *execution, struct task *task)
{
    struct analyses *analyses = execution->analyses;
    return once_run(&analyses->flow_once, make_flow, execution, task) ? &analyses->flow : NULL;
}

static bool make_outline(void *context, struct task *task)
{
    struct execution *execution = context;
    const struct control_flow *flow = analyses_flow(execution, task);
    return flow && outline_scan(&execution->analyses->outline, execution->trace, &flow->graph,
                                execution->threads, task);
}

const struct outline *analyses_outline(struct execution *execution, struct task *task)
{
    struct analyses *analyses = execution->analyses;
    return once_run(&analyses->outline_once, make_outline, execution, task) ? &analyses->outline
                                                                            : NULL;
}

static bool make_findings(void *context, struct task *task)
{
    struct execution *execution = context;
    return findings_scan(&execution->analyses->crypto, execution->trace, execution->threads, task);
}

const struct findings *analyses_crypto(struct execution *execution, struct task *task)
{
    struct analyses *analyses = execution->analyses;
    return once_run(&analyses->crypto_once, make_findings, execution, task) ? &analyses->crypto
                                                                            : NULL;
}

const char *routine_label(const struct execution *execution, const struct control_flow *flow,
                          uint32_t routine)
{
    size_t functions = execution->trace->functions.count;
    return routine < functions
               ? function_label(&execution->names, routine)
               : flow->names.items + flow->outsiders.items[routine - functions].name;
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
