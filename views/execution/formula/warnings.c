/* What a formula's program says at its top about where it may be wrong. */
#include <inttypes.h>
#include <string.h>

#include "views/core/escape.h"
#include "views/execution/execution.h"
#include "views/execution/formula/program.h"

enum { MOST_LISTED = 100 };

static const char *const reasons[] = {
    [DOUBT_NOT_UNDERSTOOD] = "is not understood, so its results are frozen as recorded",
    [DOUBT_DISAGREES] = "did not give what was worked out, so its results are frozen as recorded",
    [DOUBT_NOT_RECORDED] =
        "needs a value that the trace does not show, so its results are frozen as recorded",
    [DOUBT_CHANGED_UNSEEN] =
        "read a value that changed outside the trace, which is frozen as recorded",
    [DOUBT_CALL] = "cannot be followed, so its results are frozen as recorded",
    [DOUBT_UNKNOWN_CALL] =
        "calls unknown code that can reach the input; its results are taken as constants",
    [DOUBT_RECEIVED] =
        "receives bytes after the input was sent out, so they are frozen as recorded",
    [DOUBT_GAP] =
        "is or follows code that the trace does not show; its results are taken as constants",
};

static void write_doubt(const struct trace *trace, const struct doubt *doubt, struct text *out)
{
    const char *name = doubt->call ? doubt->call : trace_disassembly(trace, doubt->site);
    text_format(out, "# WARNING: %" PRIu64 " ", doubt->number);
    text_site_address(out, trace, doubt->site);
    text_put(out, " `");
    text_escaped(out, name, strlen(name));
    text_format(out, "` %s", reasons[doubt->reason]);
    if (doubt->count > 1)
        text_format(out, " (%" PRIu64 " times)", doubt->count);
    text_put(out, ".\n");
}

static size_t write_doubts(const struct trace *trace, const struct formula *formula,
                           const struct node_layout *layout, struct text *out)
{
    const struct executor_findings *findings = executor_findings(formula->executor);
    bool *matters = calloc(findings->doubts.count + 1, sizeof *matters);
    size_t count = 0;
    out->failed |= !matters;
    for (expr e = 0; matters && e < formula->pool->count; e++)
        if (layout[e].uses && expr_at(formula->pool, e)->op == EXPR_FROZEN)
            matters[expr_at(formula->pool, e)->a] = true;
    for (size_t i = 0; matters && i < findings->doubts.count; i++)
        if ((matters[i] || findings->doubts.items[i].affects_all) && count++ < MOST_LISTED)
            write_doubt(trace, &findings->doubts.items[i], out);
    if (count > MOST_LISTED)
        text_format(out, "# WARNING: %zu more instructions are like those.\n", count - MOST_LISTED);
    free(matters);
    return count;
}

size_t warnings_write(const struct trace *trace, const struct formula *formula,
                      const struct node_layout *layout, struct text *out)
{
    const struct executor_findings *findings = executor_findings(formula->executor);
    size_t count = write_doubts(trace, formula, layout, out), unknown = 0, unrecorded = 0,
           partial = 0;
    bool uses_input = false;
    for (expr e = 0; e < formula->pool->count; e++) {
        const struct expr_node *node = expr_at(formula->pool, e);
        uses_input |= layout[e].uses && (node->flags & EXPR_VARIES);
        unknown += layout[e].uses && node->op == EXPR_UNKNOWN;
        unrecorded += layout[e].uses && node->op == EXPR_SYMBOL && (node->flags & EXPR_UNRECORDED);
        partial += layout[e].uses && node->op == EXPR_TABLE && !node->c && layout[e].is_partial;
    }
    if (unknown)
        text_put(out, "# WARNING: the trace does not show all the values needed, so the program "
                      "stops at unknown().\n");
    if (unrecorded)
        text_format(out,
                    "# WARNING: the trace does not show %zu of the input's bytes; RECORDED has 00 "
                    "for them.\n",
                    unrecorded);
    if (partial)
        text_put(out, "# Note: table entries that the trace does not show are None; an input that "
                      "needs one is refused.\n# Mount with -o image=BINARY to take constant "
                      "tables from there.\n");
    if (findings->unknown_calls)
        text_format(out,
                    "# Note: calls of unknown code whose arguments do not lead to the input are "
                    "taken not to\n"
                    "# depend on it: %" PRIu64 " of them, the first at instruction %" PRIu64 ".\n",
                    findings->unknown_calls, findings->first_unknown_call);
    if (!uses_input)
        text_put(out, "# Note: the output does not depend on the input.\n");
    return count + (unknown != 0);
}
