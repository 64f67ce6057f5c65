#include "views/execution/renames.h"

#include "decoder/base/hash.h"
#include "decoder/trace/addresses.h"
#include "views/execution/execution.h"

/* With more different outside calls than this, any change of a name counts as a change of theirs.
 */
enum { MOST_OUTSIDE_CALLS = 1 << 16 };

bool name_uses_add(struct name_uses *uses, const struct trace *trace, const struct call *call)
{
    if (call->kind != CALL_OUTSIDE)
        return true;
    const uint64_t identity[] = { call->site, call->flags & CALL_HAS_TARGET, call->target,
                                  modules_find(trace->modules, call->target, call->first) };
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    pthread_mutex_lock(&uses->lock);
    bool added = uses->outside.count == MOST_OUTSIDE_CALLS || map_find(&uses->seen, key) ||
                 (map_add(&uses->seen, key) && array_append(&uses->outside, call, 1));
    pthread_mutex_unlock(&uses->lock);
    return added;
}

void name_uses_free(struct name_uses *uses)
{
    map_free(&uses->seen);
    array_free(&uses->outside);
    array_free(&uses->label_lengths);
}

static uint64_t hash_name(uint64_t hash, const char *name)
{
    return name ? hash_bytes(hash, name, strlen(name)) : hash_number(hash + 1);
}

uint64_t name_uses_hash(const struct name_uses *uses, const struct trace *trace)
{
    if (uses->outside.count == MOST_OUTSIDE_CALLS)
        return modules_names_hash(trace->modules);
    uint64_t hash = 0;
    for (size_t i = 0; i < uses->outside.count; i++) {
        const struct call *call = &uses->outside.items[i];
        const struct symbol *target = trace_symbol_at(trace, call->target, call->first);
        hash = hash_name(hash_name(hash, trace_callee_name(trace, call)),
                         target ? target->name : NULL);
    }
    return hash;
}

void renames_saved(struct execution *execution, struct saved *saved)
{
    struct name_uses *uses = &execution->log_sizes.name_uses;
    const struct function_names *names = &execution->names;
    bool is_loading = !names->list.count;
    saved_array(saved, &uses->outside);
    if (!saved_check(saved, true))
        return;
    uint64_t hash = name_uses_hash(uses, execution->trace), saved_hash = hash;
    saved_value(saved, &saved_hash);
    size_t count = execution->trace->functions.count;
    if (!saved_check(saved,
                     saved_hash == hash && (!is_loading || array_add(&uses->label_lengths, count))))
        return;
    for (size_t id = 0; id < count; id++)
        saved_value(saved, is_loading ? &uses->label_lengths.items[id]
                                      : &names->list.items[id].label_length);
}

struct correction {
    const struct execution *execution;
    int64_t *whole_tree; /* how much calls/tree.txt grows, by chunk */
    size_t key;
    struct table_cursor calls; /* of the function whose tree is `key` */
};

static int64_t label_growth(const struct execution *execution, uint32_t function)
{
    return (int64_t)execution->names.list.items[function].label_length -
           execution->log_sizes.name_uses.label_lengths.items[function];
}

static struct table_cursor calls_of(const struct execution *execution, uint32_t function)
{
    return (struct table_cursor){ .table =
                                      tables_get(&execution->log_sizes.tables,
                                                 log_sizes_calls_key(execution->trace, function)) };
}

/* A function's tree has lines in exactly the chunks in which it is called. */
static uint64_t corrected_size(void *context, size_t key, size_t chunk, uint64_t bytes)
{
    struct correction *correction = context;
    struct selection selection = log_sizes_selection(correction->execution->trace, key);
    if (selection.log != LOG_TREE)
        return bytes;
    if (!selection.by_function)
        return bytes + correction->whole_tree[chunk];
    if (correction->key != key)
        correction->calls = calls_of(correction->execution, selection.id);
    correction->key = key;
    table_next(&correction->calls);
    return bytes + correction->calls.bytes * label_growth(correction->execution, selection.id);
}

bool renames_apply(struct execution *execution, struct error *error)
{
    const struct trace *trace = execution->trace;
    struct correction correction = { .execution = execution,
                                     .whole_tree =
                                         calloc(trace->chunks.count + 1, sizeof(int64_t)) };
    if (!correction.whole_tree)
        return fail_memory(error);
    bool has_changed = false;
    for (uint32_t id = 0; id < trace->functions.count; id++) {
        int64_t growth = label_growth(execution, id);
        has_changed |= growth != 0;
        for (struct table_cursor at = calls_of(execution, id); growth && table_next(&at);)
            correction.whole_tree[at.chunk] += growth * (int64_t)at.bytes;
    }
    bool applied = !has_changed ||
                   tables_change(&execution->log_sizes.tables, corrected_size, &correction, error);
    free(correction.whole_tree);
    return applied;
}
