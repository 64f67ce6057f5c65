#include "views/execution/results.h"

#include "decoder/base/hash.h"
#include "views/execution/execution.h"

/* The results of a shorter trace are made in a moment, and are not worth a file each. */
enum { FEWEST_SAVED_INSTRUCTIONS = 1 << 19 };

struct result {
    const struct result_type *type;
    struct result *next;
    struct once once;
    struct error refusal; /* ERROR_LIMIT if another attempt would be in vain; guarded by `once` */
    max_align_t data[];
};

static struct result *find(struct result *first, const struct result_type *type)
{
    while (first && first->type != type)
        first = first->next;
    return first;
}

/* The list only grows, and at its head, so it needs no lock. */
static struct result *find_or_add(struct execution *execution, const struct result_type *type,
                                  struct error *error)
{
    for (;;) {
        struct result *first = execution->results, *result = find(first, type);
        if (result)
            return result;
        if (!(result = calloc(1, sizeof *result + type->size))) {
            (void)fail_memory(error);
            return NULL;
        }
        result->type = type;
        result->next = first;
        once_init(&result->once);
        if (atomic_compare_exchange_strong(&execution->results, &first, result))
            return result;
        free(result);
    }
}

static void clear(struct result *result)
{
    if (result->type->free)
        result->type->free(result->data);
    memset(result->data, 0, result->type->size);
}

struct saved_result {
    struct execution *execution;
    struct result *result;
};

static void transfer(struct saved *saved, void *context)
{
    const struct saved_result *subject = context;
    subject->result->type->saved(subject->result->data, subject->execution, saved);
}

static uint64_t saved_key(const struct execution *execution, const struct result_type *type)
{
    return hash_bytes(type->ignores_names ? execution->key_without_names
                                          : execution->key_with_names,
                      type->name, strlen(type->name));
}

static bool is_saved(const struct execution *execution, const struct result_type *type)
{
    return type->saved && !execution->nocache &&
           trace_length(execution->trace) >= FEWEST_SAVED_INSTRUCTIONS;
}

static bool load(struct execution *execution, struct result *result, struct task *task)
{
    if (!is_saved(execution, result->type))
        return false;
    if (saved_load(saved_key(execution, result->type), transfer,
                   &(struct saved_result){ execution, result }, task))
        return true;
    clear(result);
    return false;
}

/* Ends an attempt to make the result. `failure` is read only if it was not `made`. */
static void conclude(struct execution *execution, struct result *result, bool made,
                     const struct error *failure, struct task *task)
{
    if (!made) {
        result->refusal = *failure;
        clear(result);
    }
    once_end(&result->once, made);
    if (made && is_saved(execution, result->type) && execution_may_save(execution))
        saved_store(saved_key(execution, result->type), transfer,
                    &(struct saved_result){ execution, result },
                    &(struct task){ .stopping = task->stopping });
}

/*
 * Does all that the result needs short of a scan, for a caller who has begun its `once`. True if it
 * is left to the consumer; otherwise the attempt is over.
 */
static bool start(struct execution *execution, struct result *result,
                  struct scan_consumer *consumer, struct task *task)
{
    const struct result_type *type = result->type;
    *consumer = (struct scan_consumer){ 0 };
    if (result->refusal.kind == ERROR_LIMIT) {
        task->error = result->refusal;
        once_end(&result->once, false);
    } else if (type->needs && !execution_result(execution, type->needs, task)) {
        once_end(&result->once, false);
    } else if (load(execution, result, task)) {
        once_end(&result->once, true);
    } else if (type->make) {
        bool made = type->make(result->data, execution, task);
        conclude(execution, result, made, &task->error, task);
    } else if (!type->scan(result->data, execution, consumer, task)) {
        conclude(execution, result, false, &task->error, task);
    } else {
        return true;
    }
    return false;
}

static void scan_for(struct execution *execution, struct result *const *results,
                     struct scan_consumer *consumers, size_t count, struct task *task)
{
    scan_run(execution->trace, consumers, count, execution->threads, task);
    for (size_t i = 0; i < count; i++)
        conclude(execution, results[i], !consumers[i].failed, &consumers[i].error, task);
}

void *execution_result(struct execution *execution, const struct result_type *type,
                       struct task *task)
{
    struct result *result = find_or_add(execution, type, &task->error);
    struct scan_consumer consumer;
    if (result && once_begin(&result->once, task) && start(execution, result, &consumer, task))
        scan_for(execution, &result, &consumer, 1, task);
    return result && result->once.done ? result->data : NULL;
}

void *execution_result_if_made(const struct execution *execution, const struct result_type *type)
{
    struct result *result = find(execution->results, type);
    return result && result->once.done ? result->data : NULL;
}

/* How many passes over the trace must come before the one that makes this result. */
static unsigned depth_of(const struct result_type *type)
{
    return type->needs ? (type->needs->scan != NULL) + depth_of(type->needs) : 0;
}

/* The results are all claimed before any is started, so that no reader begins a pass of its own. */
static void scan_together(struct execution *execution, const struct result_type *const *types,
                          size_t count, unsigned depth, struct task *task)
{
    struct result **results = calloc(count, sizeof(struct result *));
    struct scan_consumer *consumers = calloc(count, sizeof *consumers);
    size_t claimed = 0, started = 0;
    for (size_t i = 0; i < count; i++)
        if (types[i]->needs && depth_of(types[i]) == depth)
            execution_result(execution, types[i]->needs, task);
    for (size_t i = 0; results && consumers && i < count; i++) {
        struct result *result = types[i]->scan && depth_of(types[i]) == depth
                                    ? find_or_add(execution, types[i], &task->error)
                                    : NULL;
        if (result && once_try(&result->once, task))
            results[claimed++] = result;
    }
    for (size_t i = 0; i < claimed; i++)
        if (start(execution, results[i], &consumers[started], task))
            results[started++] = results[i];
    if (started)
        scan_for(execution, results, consumers, started, task);
    free(results);
    free(consumers);
}

void results_make_together(struct execution *execution, const struct result_type *const *types,
                           size_t count, struct task *task)
{
    for (size_t depth = 0, left = count; left && task_continue(task); depth++) {
        scan_together(execution, types, count, (unsigned)depth, task);
        for (size_t i = 0; i < count; i++) {
            if (depth_of(types[i]) != depth)
                continue;
            left--;
            if (types[i]->make && task_continue(task))
                execution_result(execution, types[i], task);
        }
    }
}

void results_free(struct execution *execution)
{
    for (struct result *result = execution->results, *next; result; result = next) {
        next = result->next;
        clear(result);
        free(result);
    }
    execution->results = NULL;
}
