#include "views/execution/modules.h"

#include <inttypes.h>

#include "views/core/escape.h"
#include "views/execution/line.h"
#include "views/execution/logs.h"

/* A row is a module's id. One more row, `unknown`, has the code that lies in no module. */
struct module_counts {
    ARRAY(uint64_t) instructions; /* by row */
    size_t busiest;
    uint64_t main_end; /* just past the last instruction that ran in the main module */
};

static size_t row_of_site(const struct trace *trace, uint32_t site)
{
    size_t unknown = modules_count(trace->modules);
    return site == NO_SITE ? unknown : min_u64(trace_site(trace, site)->module, unknown);
}

static const char *row_name(const struct trace *trace, size_t row)
{
    return row < modules_count(trace->modules) ? modules_item(trace->modules, (uint32_t)row)->name
                                               : "unknown";
}

static bool count_instructions(void *result, struct execution *execution, struct task *task)
{
    struct module_counts *counts = result;
    const struct trace *trace = execution->trace;
    uint64_t *instructions = array_add(&counts->instructions, modules_count(trace->modules) + 1);
    if (!instructions)
        return fail_memory(&task->error);
    for (uint32_t id = 0; id < trace_site_count(trace); id++) {
        const struct site *site = trace_site(trace, id);
        size_t row = row_of_site(trace, id);
        instructions[row] += site->runs;
        if (instructions[row] > instructions[counts->busiest])
            counts->busiest = row;
        if (row == MAIN_MODULE && site->runs)
            counts->main_end = max_u64(counts->main_end, site->pc + site->size);
    }
    return true;
}

static void free_counts(void *counts)
{
    array_free(&((struct module_counts *)counts)->instructions);
}

static const struct result_type counts_result = { .name = "module counts",
                                                  .size = sizeof(struct module_counts),
                                                  .make = count_instructions,
                                                  .free = free_counts };

/* The busiest module's lines are not measured: their size is trace.txt's less the others'. */
struct size_scan {
    const struct execution *execution;
    struct tables *tables;
    size_t row_count, busiest;
    struct table_cursor whole;
    struct table_builder builder;
};

typedef ARRAY(uint64_t) row_bytes;

static bool begin_chunk(const void *state, void *output, size_t chunk, struct error *error)
{
    (void)chunk;
    row_bytes *bytes = output;
    bytes->count = 0;
    return array_add(bytes, ((const struct size_scan *)state)->row_count) || fail_memory(error);
}

static void measure_step(const void *state, void *output, const struct replay *replay,
                         const struct step *step)
{
    const struct size_scan *scan = state;
    size_t row = row_of_site(scan->execution->trace, step->site);
    if (row == scan->busiest)
        return;
    struct text line = { .counting = true };
    line_write(scan->execution, replay, step, &line);
    ((row_bytes *)output)->items[row] += line.length;
}

static bool merge_chunk(void *state, void *output, size_t chunk, struct error *error)
{
    (void)chunk;
    struct size_scan *scan = state;
    uint64_t *bytes = ((row_bytes *)output)->items;
    uint64_t rest = table_next(&scan->whole) ? scan->whole.bytes : 0;
    for (size_t row = 0; row < scan->row_count; row++)
        rest -= bytes[row];
    bytes[scan->busiest] = rest;
    return table_builder_add(&scan->builder, bytes, scan->row_count, error);
}

static bool finish_scan(void *state, struct task *task)
{
    struct size_scan *scan = state;
    return table_builder_finish(&scan->builder, scan->row_count, scan->tables, &task->error);
}

static void free_output(void *output)
{
    array_free((row_bytes *)output);
}

static void close_scan(void *state)
{
    array_free(&((struct size_scan *)state)->builder.rows);
    free(state);
}

static bool scan_sizes(void *tables, struct execution *execution, struct scan_consumer *consumer,
                       struct task *task)
{
    const struct module_counts *counts = execution_result(execution, &counts_result, task);
    if (!counts)
        return false;
    struct size_scan *scan = malloc(sizeof *scan);
    if (!scan)
        return fail_memory(&task->error);
    *scan =
        (struct size_scan){ execution, tables, counts->instructions.count, counts->busiest,
                            .whole.table = tables_get(&execution->log_sizes.tables, LOG_TRACE) };
    bool is_alone = counts->instructions.items[counts->busiest] == trace_length(execution->trace);
    *consumer = (struct scan_consumer){ .state = scan,
                                        .output_size = sizeof(row_bytes),
                                        .begin = begin_chunk,
                                        .step = is_alone ? NULL : measure_step,
                                        .merge = merge_chunk,
                                        .finish = finish_scan,
                                        .free_output = free_output,
                                        .close = close_scan };
    return true;
}

static void free_sizes(void *tables)
{
    tables_free(tables);
}

static void save_sizes(void *tables, struct execution *execution, struct saved *saved)
{
    (void)execution;
    tables_saved(tables, saved);
}

const struct result_type module_sizes_result = { .name = "module sizes",
                                                 .size = sizeof(struct tables),
                                                 .needs = &counts_result,
                                                 .scan = scan_sizes,
                                                 .free = free_sizes,
                                                 .saved = save_sizes,
                                                 .ignores_names = true };

static bool find_row(const struct node *node, size_t *row)
{
    const struct trace *trace = execution_of(node)->trace;
    for (*row = 0; *row <= modules_count(trace->modules); ++*row)
        if (!strcmp(row_name(trace, *row), node_question(node)->word))
            return true;
    return false;
}

static void write_step(const struct log *log, const struct replay *replay, const struct step *step,
                       struct text *out)
{
    const struct execution *execution = log->trace;
    if (row_of_site(execution->trace, step->site) == log->key)
        line_write(execution, replay, step, out);
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    return execution_write_steps(log, chunk, span, write_step, out, error);
}

static bool open_trace(const struct node *node, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    const struct module_counts *counts = execution_result(execution, &counts_result, task);
    size_t row;
    if (!counts || !find_row(node, &row))
        return false;
    if (counts->instructions.items[row] == trace_length(execution->trace)) {
        logs_open(node, log, LOG_TRACE);
        return true;
    }
    const struct tables *sizes = execution_result(execution, &module_sizes_result, task);
    if (!sizes)
        return false;
    execution_log(node, log, write_chunk, row);
    log->table = tables_get(sizes, row);
    log->has_table = true;
    return true;
}

static bool module_exists(const struct node *node, struct error *error)
{
    size_t row;
    return find_row(node, &row) || fail_missing(error, "no such module: see modules/index.txt");
}

static const struct view trace_file = { NODE_FILE, .open = open_trace, .cuts = true };
static const struct entry module_entries[] = { { "trace.txt", &trace_file, NULL, 0 }, { 0 } };
static const struct view module_folder = { NODE_FOLDER, .exists = module_exists,
                                           .entries = module_entries };

static bool is_listed(const struct module_counts *counts, size_t row)
{
    return row + 1 < counts->instructions.count || counts->instructions.items[row];
}

static void write_row(struct text *out, const struct trace *trace,
                      const struct module_counts *counts, size_t row)
{
    uint64_t instructions = counts->instructions.items[row];
    text_put(out, row_name(trace, row));
    if (row == modules_count(trace->modules)) {
        text_format(out, " ? ? %" PRIu64 " ?\n", instructions);
        return;
    }
    const struct module *module = modules_item(trace->modules, (uint32_t)row);
    uint64_t end = module->end != UINT64_MAX
                       ? module->end
                       : max_u64(module->base, max_u64(counts->main_end, trace->header.trace_end));
    text_format(out, " 0x%" PRIx64 " 0x%" PRIx64 " %" PRIu64 " ", module->base, end, instructions);
    const char *path = !module->has_file ? "-" : *module->path ? module->path : "?";
    text_escaped(out, path, strlen(path));
    text_char(out, '\n');
}

static bool write_index(const struct node *node, struct text *out, struct task *task)
{
    const struct module_counts *counts = execution_result(execution_of(node), &counts_result, task);
    for (size_t row = 0; counts && row < counts->instructions.count; row++)
        if (is_listed(counts, row))
            write_row(out, execution_of(node)->trace, counts, row);
    return counts;
}

static const struct view *resolve_module(const char *name, struct question *question)
{
    question->word = name;
    return name[0] == '.' ? NULL : &module_folder;
}

static bool list_modules(const struct node *folder, const struct listing *listing,
                         struct task *task)
{
    const struct module_counts *counts =
        execution_result(execution_of(folder), &counts_result, task);
    for (size_t row = 0; counts && row < counts->instructions.count; row++)
        if (is_listed(counts, row) &&
            !listing_add(listing, row_name(execution_of(folder)->trace, row), NODE_FOLDER,
                         &task->error))
            return false;
    return counts;
}

static const struct view index_file = { NODE_FILE, .write = write_index };
static const struct entry modules_entries[] = {
    { "index.txt", &index_file, "one line per module", 0 }, { 0 }
};

const struct view modules_folder = {
    NODE_FOLDER,
    .entries = modules_entries,
    .resolve = resolve_module,
    .names = "a module of index.txt",
    .list = list_modules,
    .help = "index.txt has a line for each module, the main one first:\n\n"
            "  NAME BASE END INSTRUCTIONS PATH\n\n"
            "BASE and END are runtime addresses. PATH is - for code in no file, such as a JIT's.\n"
            "NAME/trace.txt has the lines of trace.txt that ran in that module.\n\n"
            "Code outside the main module has addresses such as libc.so.6+0x9d2a0, where the\n"
            "number is the static address in that file. They work in names too.\n",
};
