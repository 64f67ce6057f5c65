/* A mounted CTF trace: what its views share. Constant once indexed. */
#pragma once

#include "decoder/ctf/index.h"
#include "views/core/format.h"
#include "views/ctf/form.h"
#include "views/ctf/roster.h"

/* What goes with one metadata text. */
struct dialect {
    struct form form;
    ARRAY(uint32_t) kinds; /* by event class */
};

struct ctf_trace {
    struct ctf_sources sources;
    bool nocache, loaded;
    ARRAY(struct dialect) dialects; /* by metadata */
    /* Event classes of one name, in whatever streams and traces, are one kind, and one folder. */
    struct roster kinds;
    struct roster streams;

    /* These are saved. */
    struct ctf_index index;
    struct tables tables;
    ARRAY(uint64_t) kind_counts;
    ARRAY(uint64_t) part_offsets;
};

/* The keys of `tables`. */
enum { ALL_EVENTS_KEY };

static inline size_t stream_key(size_t stream)
{
    return 1 + stream;
}

static inline size_t kind_key(const struct ctf_trace *trace, size_t kind)
{
    return 1 + trace->index.streams.count + kind;
}

static inline const struct dialect *dialect_of(const struct ctf_trace *trace,
                                               const struct ctf_cursor *event)
{
    return &trace->dialects.items[ctf_file_folder(&trace->sources, event->file)->metadata];
}

static inline uint32_t kind_of(const struct dialect *dialect, const struct ctf_cursor *event)
{
    return dialect->kinds.items[event->event_class - dialect->form.model->events.items];
}

/* These are the format's callbacks of the same names. */
void *ctf_trace_open(const struct tree_options *options, struct error *error);
void ctf_trace_close(void *trace);
bool ctf_trace_index(void *trace, struct tree *tree, struct task *task);
void ctf_trace_save(void *trace, struct task *task);
