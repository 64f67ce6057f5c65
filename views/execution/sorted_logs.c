#include "views/execution/sorted_logs.h"

#include "decoder/trace/steps.h"
#include "views/core/sorted_text.h"
#include "views/execution/logs.h"

/* The functions' slices of each of their logs, by `enum main_log`, and then the threads'. */
enum { OF_THREADS = FUNCTION_LOGS, KINDS };

struct sorted_logs {
    struct sorted_text kinds[KINDS];
};

static bool write_chunk(const struct sorted_source *source, size_t chunk, struct sliced_text *out,
                        struct error *error)
{
    bool by_thread = source->key == OF_THREADS;
    struct selection all = { by_thread ? LOG_TRACE : (enum main_log)source->key,
                             .by_function = !by_thread, .by_thread = by_thread, .id = ANY_ID };
    return logs_write_slices(source->trace, all, chunk, out, error);
}

static bool make(void *result, struct execution *execution, struct task *task)
{
    (void)task;
    const struct trace *trace = execution->trace;
    for (unsigned kind = 0; kind < KINDS; kind++) {
        struct sorted_source source = {
            .write = write_chunk,
            .trace = execution,
            .key = kind,
            .chunk_count = trace->chunks.count,
            .slice_count = kind == OF_THREADS ? trace->threads.count : trace->functions.count,
            .threads = execution->threads,
            .may_use_cache = !execution->nocache,
        };
        sorted_text_init(&((struct sorted_logs *)result)->kinds[kind], source);
    }
    return true;
}

static void free_logs(void *result)
{
    for (unsigned kind = 0; kind < KINDS; kind++)
        sorted_text_free(&((struct sorted_logs *)result)->kinds[kind]);
}

static const struct result_type sorted_logs_result = {
    .name = "sorted logs",
    .size = sizeof(struct sorted_logs),
    .make = make,
    .free = free_logs,
};

/* A log can be read without its sorted text, so running out of memory here is no failure. */
void sorted_logs_attach(struct execution *execution, struct selection selection, struct log *log)
{
    struct sorted_logs *logs =
        selection.by_function || selection.by_thread
            ? execution_result(execution, &sorted_logs_result, &(struct task){ 0 })
            : NULL;
    log->sorted = logs ? &logs->kinds[selection.by_thread ? OF_THREADS : selection.log] : NULL;
    log->slice = selection.id;
}
