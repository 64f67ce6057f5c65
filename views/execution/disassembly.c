/* disassembly.txt, whole and of one function: `ADDRESS BYTES TIMES_RUN DISASSEMBLY`. */
#include "views/execution/code_address.h"
#include "views/execution/rows.h"
#include "views/execution/views.h"

struct code_rows {
    ARRAY(struct code_row) list; /* all by address, then each function's by address */
    size_t whole_count;
};

static const struct site *site_of(const struct trace *trace, const struct code_row *row)
{
    return trace_site(trace, row->site);
}

static int compare_bytes(const struct trace *trace, const struct code_row *a,
                         const struct code_row *b)
{
    const struct insn *first = trace_insn(trace, a->site), *second = trace_insn(trace, b->site);
    return first->size != second->size ? ORDER(first->size, second->size)
                                       : memcmp(first->bytes, second->bytes, first->size);
}

static int compare_places(const struct trace *trace, const struct code_row *a,
                          const struct code_row *b)
{
    uint64_t first = site_of(trace, a)->pc, second = site_of(trace, b)->pc;
    if (a->function != b->function)
        return ORDER(a->function, b->function);
    int order = ORDER(trace_site_shown(trace, a->site), trace_site_shown(trace, b->site));
    return order ? order : ORDER(first, second);
}

static int by_place_and_age(const void *a, const void *b, void *trace)
{
    int order = compare_places(trace, a, b);
    return order ? order
                 : ORDER(((const struct code_row *)a)->site, ((const struct code_row *)b)->site);
}

static int by_place_and_bytes(const void *a, const void *b, void *trace)
{
    int order = compare_places(trace, a, b);
    order = order ? order : compare_bytes(trace, a, b);
    return order ? order : by_place_and_age(a, b, trace);
}

/*
 * Sorts rows, and joins those where code was changed and then changed back. Gives how many are
 * left.
 */
static size_t sort_and_join(const struct trace *trace, struct code_row *rows, size_t count)
{
    size_t kept = 0;
    qsort_r(rows, count, sizeof *rows, by_place_and_bytes, (void *)trace);
    for (size_t i = 0; i < count; i++) {
        if (kept && !compare_places(trace, &rows[kept - 1], &rows[i]) &&
            !compare_bytes(trace, &rows[kept - 1], &rows[i]))
            rows[kept - 1].runs += rows[i].runs;
        else
            rows[kept++] = rows[i];
    }
    qsort_r(rows, kept, sizeof *rows, by_place_and_age, (void *)trace);
    return kept;
}

static bool adjoins(const struct trace *trace, const struct code_row *before,
                    const struct code_row *row)
{
    const struct site *site = site_of(trace, before);
    return site_of(trace, row)->pc - site->pc <= (site->size ? site->size : INSN_MAX_BYTES);
}

/*
 * Writes each function's rows to `rows`, in no order. Code that never ran goes with the code before
 * it.
 */
static size_t rows_by_function(const struct execution *execution, const struct code_rows *made,
                               struct code_row *rows)
{
    const struct trace *trace = execution->trace;
    const struct code_row *whole = made->list.items;
    const struct guest *guest = execution->log_sizes.guests.items,
                       *guests_end = guest ? guest + execution->log_sizes.guests.count : NULL;
    size_t count = 0;
    for (uint32_t id = 0; id < trace_site_count(trace); id++) {
        struct code_row own = { trace_site(trace, id)->owner, id, trace_site(trace, id)->runs };
        for (; guest != guests_end && guest->site == id; guest++) {
            rows[count] = (struct code_row){ guest->function, id, guest->runs };
            count += id != NO_SITE;
            own.runs -= guest->runs;
        }
        if (own.runs && id != NO_SITE)
            rows[count++] = own;
    }
    uint32_t function = NO_FUNCTION;
    for (size_t i = 0; i < made->whole_count; i++) {
        const struct site *site = site_of(trace, &whole[i]);
        if (whole[i].runs || site->has_symbol || !i || !adjoins(trace, &whole[i - 1], &whole[i]))
            function = site->owner;
        if (!whole[i].runs && function != NO_FUNCTION)
            rows[count++] = (struct code_row){ function, whole[i].site, 0 };
    }
    return count;
}

static bool make_rows(void *result, struct execution *execution, struct task *task)
{
    struct code_rows *made = result;
    const struct trace *trace = execution->trace;
    size_t sites = trace_site_count(trace);
    if (!array_reserve(&made->list, 2 * sites + execution->log_sizes.guests.count))
        return fail_memory(&task->error);
    struct code_row *rows = made->list.items;
    for (uint32_t id = 1; id < sites; id++)
        rows[id - 1] = (struct code_row){ NO_FUNCTION, id, trace_site(trace, id)->runs };
    size_t whole = made->whole_count = sort_and_join(trace, rows, sites - 1);
    made->list.count =
        whole + sort_and_join(trace, rows + whole, rows_by_function(execution, made, rows + whole));
    return true;
}

static void free_rows(void *result)
{
    array_free(&((struct code_rows *)result)->list);
}

static const struct result_type rows_result = {
    .name = "disassembly",
    .size = sizeof(struct code_rows),
    .make = make_rows,
    .free = free_rows,
};

static void write_row(const struct rows *rows, size_t index, struct text *out)
{
    const struct execution *execution = rows->execution;
    const struct code_row *row = (const struct code_row *)rows->table + index;
    const struct trace *trace = execution->trace;
    const struct insn *insn = trace_insn(trace, row->site);
    uint64_t pc = site_of(trace, row)->pc;
    const uint64_t *function =
        map_find(&execution->names.by_address, trace_site_shown(trace, row->site));
    if (index && !adjoins(trace, row - 1, row))
        text_char(out, '\n');
    if (function && (!index || site_of(trace, row - 1)->pc != pc)) {
        text_function(out, &execution->names, (uint32_t)*function);
        text_put(out, ":\n");
    }
    text_site_address(out, trace, row->site);
    size_t size = insn->traits & INSN_NO_BYTES ? 0 : insn->size;
    text_put(out, size ? " " : " ?");
    text_hex_bytes(out, insn->bytes, size);
    text_char(out, ' ');
    text_decimal(out, row->runs);
    text_char(out, ' ');
    text_put(out, trace_disassembly(trace, row->site));
    text_char(out, '\n');
}

/* The first of the functions' rows whose function is not below `function`. */
static size_t first_row(const struct code_rows *made, uint32_t function)
{
    const struct code_row *rows = made->list.items;
    return count_while(i, made->list.count, i < made->whole_count || rows[i].function < function);
}

const struct code_row *disassembly_rows(struct execution *execution, uint32_t function,
                                        size_t *count, struct task *task)
{
    const struct code_rows *made = execution_result(execution, &rows_result, task);
    if (!made)
        return NULL;
    size_t first = function == ALL_FUNCTIONS ? 0 : first_row(made, function);
    *count = function == ALL_FUNCTIONS ? made->whole_count : first_row(made, function + 1) - first;
    return made->list.items + first;
}

static bool open_rows(const struct node *node, struct log *log, struct task *task)
{
    uint32_t function = node_question(node)->word ? node_function(node) : ALL_FUNCTIONS;
    struct rows rows = { .write = write_row, .execution = execution_of(node) };
    rows.table = disassembly_rows(execution_of(node), function, &rows.end, task);
    return rows.table && rows_open(log, rows, SHORT_ROWS, &task->error);
}

static bool has_rows_of_function(const struct node *node)
{
    return node_question(node)->word && execution_result_if_made(execution_of(node), &rows_result);
}

const struct view disassembly_file = { NODE_FILE, .open = open_rows,
                                       .is_quick = has_rows_of_function };
