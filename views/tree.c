#include "views/tree.h"

#include "decoder/base/bytes.h"
#include "decoder/base/os/os.h"
#include "decoder/base/parallel.h"
#include "views/core/escape.h"
#include "views/core/internal.h"
#include "views/core/read_ahead.h"
#include "views/formats.h"

enum { DEFAULT_CACHE_BYTES = 64 << 20, MOST_DEFAULT_THREADS = 16 };

static unsigned default_threads(void)
{
    unsigned cpus = os_cpu_count();
    return cpus && cpus < MOST_DEFAULT_THREADS ? cpus : MOST_DEFAULT_THREADS;
}

struct tree *tree_open(const struct tree_options *options, struct error *error)
{
    struct tree *tree = calloc(1, sizeof *tree);
    if (!tree) {
        (void)fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&tree->lock, NULL);
    pthread_cond_init(&tree->changed, NULL);
    pthread_mutex_init(&tree->kept_tables.lock, NULL);
    tree->threads = options->threads ? options->threads : default_threads();
    tree->lazy = options->lazy;
    tree->format = format_for(options->trace);
    uint64_t budget = options->cache_bytes ? options->cache_bytes : DEFAULT_CACHE_BYTES;
    if (!(tree->trace = tree->format->open(options, error)) ||
        !(tree->cache = cache_open(budget, error)) ||
        !(tree->root = node_create(tree, NULL, "", error))) {
        tree_close(tree);
        return NULL;
    }
    tree->root->view = tree->format->root;
    return tree;
}

void tree_adopt(struct tree *tree, struct task *task)
{
    if (!task->stopping)
        task->stopping = &tree->stopping;
    task->scheduler = tree->scheduler;
}

uint64_t tree_scans_ended(struct tree *tree)
{
    return scheduler_jobs_ended(tree->scheduler);
}

static bool is_closing(void *tree)
{
    return ((struct tree *)tree)->closing;
}

static void *run_background(void *context)
{
    struct tree *tree = context;
    struct task task = { .interrupted = is_closing, .requester = tree, .in_background = true };
    tree_adopt(tree, &task);
    tree->format->work_ahead(tree->trace, tree, &task);
    return NULL;
}

static void *run_indexer(void *context)
{
    struct tree *tree = context;
    struct task task = { 0 };
    tree_adopt(tree, &task);
    bool indexed = tree->format->index(tree->trace, tree, &task);
    pthread_mutex_lock(&tree->lock);
    tree->index_error = task.error;
    tree->state = indexed ? INDEX_READY : INDEX_FAILED;
    pthread_cond_broadcast(&tree->changed);
    pthread_mutex_unlock(&tree->lock);
    if (indexed && !tree->lazy && tree->format->work_ahead)
        tree->background_started = thread_start(&tree->background, run_background, tree);
    if (indexed && tree->format->save)
        tree->format->save(tree->trace, &task);
    return NULL;
}

bool tree_start(struct tree *tree, struct error *error)
{
    if (!(tree->scheduler = scheduler_open(tree->threads, error)) ||
        !(tree->read_ahead = read_ahead_open(tree->threads, error)))
        return false;
    tree->indexer_started = thread_start(&tree->indexer, run_indexer, tree);
    return tree->indexer_started || fail(error, "cannot start a thread");
}

void tree_stop(struct tree *tree)
{
    tree->stopping = true;
}

void tree_close(struct tree *tree)
{
    if (!tree)
        return;
    if (tree->state == INDEX_UNFINISHED)
        tree_stop(tree);
    tree->closing = true;
    if (tree->indexer_started)
        pthread_join(tree->indexer, NULL);
    if (tree->background_started)
        pthread_join(tree->background, NULL);
    read_ahead_close(tree->read_ahead);
    scheduler_close(tree->scheduler);
    node_put(tree->root);
    cache_close(tree->cache);
    kept_tables_free(&tree->kept_tables);
    if (tree->trace)
        tree->format->close(tree->trace);
    pthread_mutex_destroy(&tree->lock);
    pthread_cond_destroy(&tree->changed);
    free(tree);
}

struct node *tree_root(struct tree *tree)
{
    return tree->root;
}

struct timespec tree_time(const struct tree *tree)
{
    return tree->format->time(tree->trace);
}

const char *tree_early_damage(const struct tree *tree)
{
    return tree->format->early_damage ? tree->format->early_damage(tree->trace) : NULL;
}

const char *tree_found_file(const struct tree *tree, size_t index)
{
    return tree->format->found_file ? tree->format->found_file(tree->trace, index) : NULL;
}

unsigned tree_threads(const struct tree *tree)
{
    return tree->threads;
}

uint64_t tree_item_count(const struct tree *tree)
{
    return tree->format->item_count(tree->trace);
}

struct progress tree_step(struct tree *tree, unsigned from, unsigned to)
{
    return (struct progress){ &tree->progress, from, to };
}

unsigned tree_progress(struct tree *tree)
{
    return tree->state == INDEX_UNFINISHED ? (unsigned)min_u64(tree->progress, PROGRESS_DONE - 1)
                                           : PROGRESS_DONE;
}

bool tree_outcome(struct tree *tree, const struct error **failure, struct task *task)
{
    bool waited = true;
    tree_adopt(tree, task);
    if (tree->state == INDEX_UNFINISHED) {
        pthread_mutex_lock(&tree->lock);
        while (waited && tree->state == INDEX_UNFINISHED)
            waited = task_wait(task, &tree->changed, &tree->lock);
        pthread_mutex_unlock(&tree->lock);
    }
    *failure = tree->state == INDEX_FAILED ? &tree->index_error : NULL;
    return waited;
}

bool tree_wait(struct tree *tree, struct task *task)
{
    const struct error *failure;
    if (!tree_outcome(tree, &failure, task))
        return false;
    if (failure)
        task->error = *failure;
    return !failure;
}

bool tree_report(struct tree *tree, struct report *report, struct task *task)
{
    if (!tree_wait(tree, task))
        return false;
    report->main_log = tree->format->main_log;
    tree->format->report(tree->trace, report);
    return !(report->summary.failed || report->damage.failed || report->warnings.failed) ||
           fail_memory(&task->error);
}

void report_free(struct report *report)
{
    text_free(&report->summary);
    text_free(&report->damage);
    text_free(&report->warnings);
}

/* Writes `lines` after `first`, with `between` in place of every newline but the last. */
static void put_lines(struct text *out, const struct text *lines, const char *first,
                      const char *between)
{
    struct word rest = { lines->data, lines->length }, line;
    const char *before = first;
    for (; rest.length && word_split(rest, '\n', &line, &rest); before = between) {
        text_put(out, before);
        text_bytes(out, line.text, line.length);
    }
    if (lines->length)
        text_char(out, '\n');
}

bool tree_write_findings(struct tree *tree, struct text *out, struct task *task)
{
    const struct error *failure;
    if (!tree_outcome(tree, &failure, task))
        return false;
    if (failure) {
        text_put(out, "error: ");
        text_message(out, failure->message);
        text_char(out, '\n');
        return true;
    }
    struct report report = { 0 };
    bool reported = tree_report(tree, &report, task);
    if (reported) {
        if (!report.damage.length)
            text_put(out, "damage: none\n");
        put_lines(out, &report.damage, "damage: ", "; ");
        put_lines(out, &report.warnings, "warning: ", "\nwarning: ");
    }
    report_free(&report);
    return reported;
}
