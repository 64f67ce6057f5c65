/* The state that the views of a mounted CTF trace share. It is constant once indexed. */
#pragma once

#include "decoder/ctf/index.h"
#include "views/core/format.h"
#include "views/ctf/line_template.h"
#include "views/ctf/name_table.h"

/* What the views derive from one metadata text. */
struct schema {
    struct line_template line_template;
    ARRAY(uint32_t) class_numbers; /* by event class */
};

struct ctf_trace {
    struct ctf_sources sources;
    bool nocache, loaded;
    ARRAY(struct schema) schemas; /* by metadata */
    /* Event classes of one name share a class number and a folder, across streams and traces. */
    struct name_table class_names;
    struct name_table streams;

    /* These are saved. */
    struct ctf_index index;
    struct tables tables;
    ARRAY(uint64_t) class_counts;
    ARRAY(uint64_t) part_offsets;
};

/* The keys of `tables`. */
enum { ALL_EVENTS_KEY };

static inline size_t stream_key(size_t stream)
{
    return 1 + stream;
}

static inline size_t class_key(const struct ctf_trace *trace, size_t class_number)
{
    return 1 + trace->index.streams.count + class_number;
}

static inline const struct schema *schema_of(const struct ctf_trace *trace,
                                             const struct ctf_cursor *event)
{
    return &trace->schemas.items[ctf_file_folder(&trace->sources, event->file)->metadata];
}

static inline uint32_t class_number_of(const struct schema *schema, const struct ctf_cursor *event)
{
    return schema->class_numbers
        .items[event->event_class - schema->line_template.model->events.items];
}

/* These are the format's callbacks of the same names. */
void *ctf_trace_open(const struct tree_options *options, struct error *error);
void ctf_trace_close(void *trace);
bool ctf_trace_index(void *trace, struct tree *tree, struct task *task);
void ctf_trace_save(void *trace, struct task *task);
