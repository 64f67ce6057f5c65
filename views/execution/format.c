#include "views/execution/format.h"

#include "decoder/base/hash.h"
#include "views/execution/background.h"
#include "views/execution/views.h"

/* How the time of a first mount divides, in thousandths. */
enum { CONVERSION_SHARE = 650, INDEX_PASS_SHARE = 400 };

/* Gives `options` its own copies of its strings or, if `keep` is false, frees them. */
static bool own_strings(struct tree_options *options, bool keep)
{
    const char **strings[] = { &options->trace, &options->image, &options->symbols,
                               &options->compare, &options->log_format };
    bool copied = true;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (!keep)
            free((char *)*strings[i]);
        else if (*strings[i] && !(*strings[i] = strdup(*strings[i])))
            copied = false;
    }
    return copied;
}

/* Frees what execution_index() has built on the decoder's index, or as much as it got to. */
static void forget_index(struct execution *execution)
{
    log_sizes_free(&execution->log_sizes);
    line_templates_free(&execution->templates);
    function_names_free(&execution->names);
    execution->thread_count = 0;
}

void execution_close(struct execution *execution)
{
    results_free(execution);
    if (execution->other)
        execution_close(execution->other);
    free(execution->other);
    forget_index(execution);
    if (execution->trace)
        trace_close(execution->trace);
    own_strings(&execution->options, false);
}

/* The lists of symbols are left out, since they may be pipes, which can be read only once. */
static bool open_other(struct execution *execution, const struct tree_options *options,
                       struct error *error)
{
    struct tree_options other = *options;
    other.trace = options->compare;
    other.compare = other.log_format = other.symbols = NULL;
    other.more_symbols = NULL;
    other.has_slide = false;
    if (!(execution->other = calloc(1, sizeof *execution->other)))
        return fail_memory(error);
    return execution_open(execution->other, &other, error);
}

bool execution_open(struct execution *execution, const struct tree_options *options,
                    struct error *error)
{
    static const enum vector_layout layouts[] = { [VECTORS_DETECT] = LAYOUT_UNSAID,
                                                  [VECTORS_PAIRS] = LAYOUT_PAIRS,
                                                  [VECTORS_HALVES] = LAYOUT_HALVES };
    struct trace_options trace_options = {
        .path = options->trace,
        .image = options->image,
        .symbols = options->symbols,
        .log_format = options->log_format,
        .modules = { .more_images = options->more_images,
                     .more_symbols = options->more_symbols,
                     .has_slide = options->has_slide,
                     .slide = options->slide },
        .runtime_addresses = options->runtime_addresses,
        .nocache = options->nocache,
        .vectors = layouts[options->vectors],
        .chunk_sizes = options->chunk_sizes,
    };
    execution->options = *options;
    execution->options.more_images = execution->options.more_symbols = NULL;
    if (!own_strings(&execution->options, true))
        return fail_memory(error);
    execution->nocache = options->nocache;
    execution->trace = trace_open(&trace_options, error);
    return execution->trace && (!options->compare || open_other(execution, options, error));
}

static void saved_contents_of(struct saved *saved, void *context)
{
    struct execution *execution = context;
    trace_saved(execution->trace, saved);
    log_sizes_saved(&execution->log_sizes, saved);
    renames_saved(execution, saved);
}

/*
 * The saved index brings its own list of blocks, so the one from the file is set aside meanwhile.
 */
static bool load(struct execution *execution, struct task *task)
{
    struct blocks *blocks = &execution->trace->blocks, listed = *blocks;
    memset(&blocks->list, 0, sizeof blocks->list);
    if (saved_load(execution->index_key, saved_contents_of, execution, task)) {
        array_free(&listed.list);
        return true;
    }
    array_free(&blocks->list);
    blocks->list = listed.list;
    blocks->losses = listed.losses;
    blocks->scratch.file.size = 0;
    log_sizes_free(&execution->log_sizes);
    return false;
}

bool execution_index(struct execution *execution, unsigned threads, const struct progress *progress,
                     struct task *task)
{
    struct trace *trace = execution->trace;
    unsigned converted = trace->log ? CONVERSION_SHARE : 0;
    struct progress converting = progress_part(progress, 0, converted),
                    rest = progress_part(progress, converted, PROGRESS_DONE),
                    indexing = progress_part(&rest, 0, INDEX_PASS_SHARE),
                    counting = progress_part(&rest, INDEX_PASS_SHARE, PROGRESS_DONE);
    execution->threads = threads;
    if (!trace_convert(trace, threads, &converting, task))
        return false;
    forget_index(execution);
    trace_forget(trace);
    if (!execution->nocache && !trace_key(trace, execution->threads, &execution->index_key, task))
        return false;
    bool loaded = !execution->nocache && load(execution, task);
    if (!loaded && !trace_index(trace, execution->threads, &indexing, task))
        return false;
    for (size_t i = 0; i < trace->threads.count; i++)
        execution->thread_count += trace->threads.items[i].instructions > 0;
    execution->needs_saving = !loaded && !execution->nocache;
    if (!function_names_make(&execution->names, trace, &task->error) ||
        !line_templates_make(&execution->templates, trace, &task->error) ||
        !(loaded ? renames_apply(execution, &task->error)
                 : size_pass_run(execution, &counting, task)))
        return false;
    execution->key_with_names =
        hash_number(execution->index_key) ^ modules_names_hash(trace->modules);
    execution->key_without_names =
        execution->index_key ^ name_uses_hash(&execution->log_sizes.name_uses, trace);
    return true;
}

bool execution_may_save(const struct execution *execution)
{
    return !execution->nocache && file_unchanged(&execution->trace->file);
}

void execution_save(struct execution *execution, struct task *task)
{
    if (execution->needs_saving && execution_may_save(execution))
        saved_store(execution->index_key, saved_contents_of, execution, task);
}

static void close_trace(void *execution)
{
    execution_close(execution);
    free(execution);
}

static void *open_trace(const struct tree_options *options, struct error *error)
{
    struct execution *execution = calloc(1, sizeof *execution);
    if (!execution) {
        (void)fail_memory(error);
        return NULL;
    }
    if (execution_open(execution, options, error))
        return execution;
    close_trace(execution);
    return NULL;
}

static bool index_trace(void *execution, struct tree *tree, struct task *task)
{
    struct progress progress = tree_step(tree, 0, PROGRESS_DONE);
    return execution_index(execution, tree_threads(tree), &progress, task);
}

static void save(void *execution, struct task *task)
{
    execution_save(execution, task);
}

static bool saved_key(const void *context, uint64_t *key)
{
    const struct execution *execution = context;
    *key = execution->key_with_names;
    return execution_may_save(execution);
}

static struct timespec trace_time(const void *execution)
{
    return ((const struct execution *)execution)->trace->file.modified;
}

static const char *early_damage(const void *execution)
{
    const char *fault = ((const struct execution *)execution)->trace->blocks.index_fault;
    return *fault ? fault : NULL;
}

static uint64_t item_count(const void *execution)
{
    return trace_length(((const struct execution *)execution)->trace);
}

static void report(const void *execution, struct report *into)
{
    info_report(execution, into);
}

const struct format execution_format = {
    .root = &root_folder,
    .main_log = "trace.txt",
    .ignore_rules = "# The trace shows memory only as numbers, so its text is searched too.\n"
                    "!/memory/\n/memory/*\n!/memory/strings.txt\n",
    .open = open_trace,
    .close = close_trace,
    .time = trace_time,
    .early_damage = early_damage,
    .index = index_trace,
    .save = save,
    .work_ahead = background_run,
    .slow_files = background_files,
    .saved_key = saved_key,
    .item_count = item_count,
    .report = report,
};
