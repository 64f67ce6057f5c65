/* analysis/crypto.txt: `FIRST_N ADDRESS FUNCTION ALGORITHM EVIDENCE; EVIDENCE`. */
#include "views/core/escape.h"
#include "views/execution/analysis/analyses.h"
#include "views/execution/rows.h"

static void put_call(struct text *out, const struct finding *finding)
{
    text_put(out, "calls ");
    text_escaped(out, finding->name, strnlen(finding->name, OUTSIDE_NAME_MAX));
    if (finding->detail)
        text_format(out, " with %s", finding->detail);
    if (finding->count > 1) {
        text_put(out, " x");
        text_decimal(out, finding->count);
    }
}

static void put_evidence(struct text *out, const struct finding *finding)
{
    for (const char *at = signatures[finding->signature].evidence; *at; at++) {
        if (*at == '#')
            text_decimal(out, finding->count);
        else
            text_char(out, *at);
    }
}

static bool share_a_line(const struct finding *first, const struct finding *second)
{
    return first->at.function == second->at.function && first->algorithm == second->algorithm;
}

static void write_finding(const struct rows *rows, size_t index, struct text *out)
{
    const struct finding *finding = (const struct finding *)rows->table + index;
    if (!index || !share_a_line(finding - 1, finding)) {
        text_decimal(out, finding->at.number);
        text_char(out, ' ');
        text_site_address(out, rows->execution->trace, finding->at.site);
        text_char(out, ' ');
        text_function(out, &rows->execution->names, finding->at.function);
        text_format(out, " %s ", algorithm_name(finding->algorithm));
    }
    (finding->signature == API_CALL ? put_call : put_evidence)(out, finding);
    text_put(out, index + 1 < rows->end && share_a_line(finding, finding + 1) ? "; " : "\n");
}

static bool open_crypto(const struct node *node, struct log *log, struct task *task)
{
    const struct findings *findings = analyses_crypto(execution_of(node), task);
    return findings && rows_open(log,
                                 (struct rows){ write_finding, execution_of(node),
                                                findings->list.items, 0, findings->list.count },
                                 LONG_ROWS, &task->error);
}

const struct view crypto_file = { NODE_FILE, .open = open_crypto };
