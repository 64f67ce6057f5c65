#include "views/execution/format.h"

#include "views/execution/analysis/analyses.h"
#include "views/execution/memory/memory.h"
#include "views/execution/taint/slices.h"
#include "views/execution/views.h"

/* How the time of a first mount divides, in thousandths. */
enum { SURVEY_SHARE = 400 };

static void close_trace(void *context)
{
    struct qbdt *qbdt = context;
    slices_close(qbdt->slices);
    analyses_close(qbdt->analyses);
    shares_free(&qbdt->ctf_shares);
    shares_free(&qbdt->tenet_shares);
    tables_free(&qbdt->histories);
    array_free(&qbdt->code_rows);
    memory_findings_close(qbdt->memory);
    census_free(&qbdt->census);
    forms_free(&qbdt->forms);
    function_names_free(&qbdt->names);
    trace_close(qbdt->trace);
    free(qbdt);
}

static void *open_trace(const struct tree_options *options, struct error *error)
{
    static const enum vector_layout layouts[] = { [VECTORS_DETECT] = LAYOUT_UNSAID,
                                                  [VECTORS_PAIRS] = LAYOUT_PAIRS,
                                                  [VECTORS_HALVES] = LAYOUT_HALVES };
    struct trace_options trace_options = {
        .path = options->trace,
        .image = options->image,
        .symbols = options->symbols,
        .runtime_addresses = options->runtime_addresses,
        .nocache = options->nocache,
        .vectors = layouts[options->vectors],
        .grain = options->grain,
    };
    struct qbdt *qbdt = calloc(1, sizeof *qbdt);
    if (qbdt ? !(qbdt->trace = trace_open(&trace_options, error)) : !fail_memory(error)) {
        free(qbdt);
        return NULL;
    }
    qbdt->nocache = options->nocache;
    once_init(&qbdt->ctf_shares.once);
    once_init(&qbdt->tenet_shares.once);
    once_init(&qbdt->histories_once);
    once_init(&qbdt->code_rows_once);
    if ((qbdt->analyses = analyses_open(error)) && (qbdt->slices = slices_open(error)) &&
        (qbdt->memory = memory_findings_open(error)))
        return qbdt;
    close_trace(qbdt);
    return NULL;
}

static void saved_contents_of(struct saved *saved, void *context)
{
    struct qbdt *qbdt = context;
    trace_saved(qbdt->trace, saved);
    census_saved(&qbdt->census, saved);
}

/*
 * The saved index brings its own list of blocks, so the one from the file is set aside meanwhile.
 */
static bool load(struct qbdt *qbdt, struct task *task)
{
    struct blocks *blocks = &qbdt->trace->blocks, listed = *blocks;
    memset(&blocks->list, 0, sizeof blocks->list);
    if (saved_load(qbdt->key, saved_contents_of, qbdt, task)) {
        array_free(&listed.list);
        return true;
    }
    array_free(&blocks->list);
    blocks->list = listed.list;
    blocks->losses = listed.losses;
    blocks->scratch.file.size = 0;
    census_free(&qbdt->census);
    return false;
}

static bool index_trace(void *context, struct tree *tree, struct task *task)
{
    struct qbdt *qbdt = context;
    struct trace *trace = qbdt->trace;
    struct progress surveying = tree_step(tree, 0, SURVEY_SHARE),
                    counting = tree_step(tree, SURVEY_SHARE, PROGRESS_DONE);
    qbdt->threads = tree_threads(tree);
    if (!qbdt->nocache && !trace_key(trace, qbdt->threads, &qbdt->key, task))
        return false;
    bool loaded = !qbdt->nocache && load(qbdt, task);
    if (!loaded && !trace_survey(trace, qbdt->threads, &surveying, task))
        return false;
    for (size_t i = 0; i < trace->threads.count; i++)
        qbdt->thread_count += trace->threads.items[i].instructions > 0;
    qbdt->needs_saving = !loaded && !qbdt->nocache;
    return function_names_make(&qbdt->names, trace, &task->error) &&
           forms_make(&qbdt->forms, trace, &task->error) &&
           (loaded || census_take(qbdt, &counting, task));
}

static void save(void *context, struct task *task)
{
    struct qbdt *qbdt = context;
    if (qbdt->needs_saving && file_unchanged(&qbdt->trace->file))
        saved_store(qbdt->key, saved_contents_of, qbdt, task);
}

static struct timespec trace_time(const void *qbdt)
{
    return ((const struct qbdt *)qbdt)->trace->file.modified;
}

static const char *early_damage(const void *qbdt)
{
    const char *fault = ((const struct qbdt *)qbdt)->trace->blocks.index_fault;
    return *fault ? fault : NULL;
}

static uint64_t item_count(const void *qbdt)
{
    return trace_length(((const struct qbdt *)qbdt)->trace);
}

static void report(const void *qbdt, struct report *into)
{
    info_report(qbdt, into);
}

const struct format qbdt_format = {
    .root = &root_folder,
    .main_log = "trace.txt",
    .open = open_trace,
    .close = close_trace,
    .time = trace_time,
    .early_damage = early_damage,
    .index = index_trace,
    .save = save,
    .item_count = item_count,
    .report = report,
};
