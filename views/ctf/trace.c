#include "views/ctf/trace.h"

#include <string.h>

#include "decoder/base/hash.h"
#include "views/ctf/sizes.h"

/* Where the progress bar stands after each step. */
enum { HASHED = 50, MERGED = 850 };

/* `known` maps the hash of each name seen so far to its class number, plus 1. */
static bool add_schema(struct ctf_trace *trace, const struct ctf_model *model, struct map *known,
                       struct error *error)
{
    struct schema *schema = array_add(&trace->schemas, 1);
    if (!schema || !array_add(&schema->class_numbers, model->events.count))
        return fail_memory(error);
    for (size_t i = 0; i < model->events.count; i++) {
        const char *name = ctf_string(model, model->events.items[i].name);
        uint64_t *class_number = map_add(known, hash_bytes(0, name, strlen(name)));
        if (!class_number)
            return fail_memory(error);
        if (!*class_number && !name_table_add(&trace->class_names, name, error))
            return false;
        *class_number = *class_number ? *class_number : trace->class_names.starts.count;
        schema->class_numbers.items[i] = (uint32_t)*class_number - 1;
    }
    return line_template_build(&schema->line_template, model, error);
}

void *ctf_trace_open(const struct tree_options *options, struct error *error)
{
    struct ctf_trace *trace = calloc(1, sizeof *trace);
    if (!trace) {
        (void)fail_memory(error);
        return NULL;
    }
    trace->nocache = options->nocache;
    struct map known = { 0 };
    bool opened = (!options->image && !options->symbols) ||
                  fail(error, "image= and symbols= are for QBDT traces, and this one is CTF");
    opened = opened && ctf_sources_open(&trace->sources, options->trace, error);
    for (size_t i = 0; opened && i < trace->sources.metadata.count; i++)
        opened = add_schema(trace, &trace->sources.metadata.items[i].model, &known, error);
    map_free(&known);
    if (opened)
        return trace;
    ctf_trace_close(trace);
    return NULL;
}

static void name_saved(struct saved *saved, void *context)
{
    struct ctf_trace *trace = context;
    ctf_index_saved(&trace->index, saved);
    tables_saved(&trace->tables, saved);
    saved_array(saved, &trace->class_counts);
    saved_array(saved, &trace->part_offsets);
}

static void free_saved(struct ctf_trace *trace)
{
    ctf_index_free(&trace->index);
    tables_free(&trace->tables);
    array_free(&trace->class_counts);
    array_free(&trace->part_offsets);
}

void ctf_trace_close(void *context)
{
    struct ctf_trace *trace = context;
    for (size_t i = 0; i < trace->schemas.count; i++) {
        line_template_free(&trace->schemas.items[i].line_template);
        array_free(&trace->schemas.items[i].class_numbers);
    }
    array_free(&trace->schemas);
    name_table_free(&trace->class_names);
    name_table_free(&trace->streams);
    free_saved(trace);
    ctf_sources_close(&trace->sources);
    free(trace);
}

static bool build(struct ctf_trace *trace, struct tree *tree, struct task *task)
{
    struct ctf_indexing indexing = { .boundary = PART_ITEMS,
                                     .threads = tree_threads(tree),
                                     .merging = tree_step(tree, HASHED, MERGED),
                                     .visiting = tree_step(tree, MERGED, PROGRESS_DONE) };
    free_saved(trace);
    return ctf_index_and_measure(trace, indexing, task);
}

/* A stream is named after its first file. */
static bool name_streams(struct ctf_trace *trace, struct error *error)
{
    const struct ctf_index *index = &trace->index;
    for (size_t i = 0; i < index->streams.count; i++) {
        uint32_t file = index->packets.items[index->streams.items[i].first_packet].file;
        if (!name_table_add(&trace->streams,
                            strrchr(trace->sources.files.items[file].path, '/') + 1, error))
            return false;
    }
    return true;
}

bool ctf_trace_index(void *context, struct tree *tree, struct task *task)
{
    struct ctf_trace *trace = context;
    if (!ctf_sources_hash(&trace->sources, tree_threads(tree), task))
        return false;
    trace->loaded = !trace->nocache && saved_load(trace->sources.hash, name_saved, trace, task);
    return (trace->loaded || build(trace, tree, task)) && name_streams(trace, &task->error);
}

void ctf_trace_save(void *context, struct task *task)
{
    struct ctf_trace *trace = context;
    if (!trace->nocache && !trace->loaded)
        saved_store(trace->sources.hash, name_saved, trace, task);
}
