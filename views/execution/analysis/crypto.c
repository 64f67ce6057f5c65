/* analysis/crypto.txt: `FIRST_N ADDRESS FUNCTION ALGORITHM EVIDENCE; EVIDENCE`. */
#include "decoder/analysis/crypto/base64_table.h"
#include "decoder/analysis/memory/memory_at.h"
#include "views/core/escape.h"
#include "views/execution/analysis/analyses.h"
#include "views/execution/memory/memory.h"

static void put_call(struct text *out, const struct finding *finding)
{
    text_put(out, "calls ");
    text_escaped(out, finding->name, strlen(finding->name));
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

/* A letter that the trace does not tell is `?`. */
static bool put_alphabet(struct text *out, const struct execution *execution,
                         const struct finding *finding, struct task *task)
{
    struct memory memory = memory_of(execution);
    struct memory_byte bytes[BASE64_LETTERS];
    if (!memory_at(&memory, finding->table, BASE64_LETTERS, finding->last, NULL, bytes, task))
        return false;
    char letters[BASE64_LETTERS];
    for (size_t i = 0; i < BASE64_LETTERS; i++)
        letters[i] = (char)(bytes[i].is_known ? bytes[i].value : '?');
    text_escaped(out, letters, BASE64_LETTERS);
    return true;
}

static void put_subject(struct text *out, const struct execution *execution,
                        const struct finding *finding)
{
    text_decimal(out, finding->at.number);
    text_char(out, ' ');
    text_site_address(out, execution->trace, finding->at.site);
    text_char(out, ' ');
    text_function(out, &execution->names, finding->at.function);
    text_format(out, " %s ", algorithm_name(finding->algorithm));
}

static bool write_crypto(const struct node *node, struct text *out, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct findings *findings = analyses_crypto(execution, task);
    for (size_t i = 0; findings && i < findings->list.count; i++) {
        const struct finding *finding = &findings->list.items[i];
        if (!i || !share_a_line(finding - 1, finding))
            put_subject(out, execution, finding);
        (finding->signature == API_CALL ? put_call : put_evidence)(out, finding);
        if (finding->signature == BASE64_CUSTOM && !put_alphabet(out, execution, finding, task))
            return false;
        text_put(out,
                 i + 1 < findings->list.count && share_a_line(finding, finding + 1) ? "; " : "\n");
    }
    return findings;
}

const struct view crypto_file = { NODE_FILE, .write = write_crypto };
