/*
 * The exports that have a file for each thread. Such a file is a series of segments, and a segment
 * is what the thread ran in one chunk. Some bytes, such as a packet's header, cannot be worked out
 * from that chunk alone. These are the segment's lead: one scan of the whole trace makes them, and
 * they are written before the segment's body.
 *
 * Constant once scanned, and then any thread may read it.
 */
#pragma once

#include "decoder/base/map.h"
#include "decoder/trace/replay.h"
#include "views/core/view.h"
#include "views/execution/results.h"

struct execution;

struct segment {
    uint64_t first, last; /* instructions */
    uint64_t body_bytes;
    uint64_t lead_offset; /* in `leads` */
    uint32_t lead_bytes, thread;
    uint64_t renamed_count; /* in a Tenet file: how often it has `fp` or `lr` */
};

struct segments {
    ARRAY(struct segment) list; /* by thread, then in order */
    ARRAY(size_t) starts;       /* where each thread's begin in `list`, and then its length */
    struct text leads;
};

/*
 * One chunk's segments while they are being measured. Each is the first member of a visit, a struct
 * in which the format keeps what else it needs.
 */
struct visits {
    ARRAY(struct segment *) list;
    struct map places; /* 1 more than where in `list`, by thread */
    const struct execution *execution;
    const struct segment_format *format;
    struct segment *current; /* of the last step */
    bool failed;             /* memory ran out */
};

struct segment_format {
    size_t visit_size;
    const struct result_type *result; /* made with SEGMENTS_RESULT() */
    /*
     * Adds a step to the `body_bytes` of its visit, which visit_of() gives. This is the `step` of a
     * scan_consumer whose output is a struct visits.
     */
    void (*step)(const void *state, void *visits, const struct replay *replay,
                 const struct step *step);
    /* Optional. Completes a visit when its chunk's replay is over. False if memory ran out. */
    bool (*end)(const struct execution *execution, const struct replay *replay,
                struct segment *visit);
    /* Optional. Sees each visit in order, with its thread's one before or NULL. */
    void (*join)(const struct execution *execution, struct segment *visit, struct segment *previous,
                 struct text *leads);
    /* Optional. Frees what a visit points at. */
    void (*release)(struct segment *visit);
    /* Optional. Sees all of one thread's segments, after the scan. */
    void (*finish)(const struct execution *execution, struct segment *segments, size_t count,
                   struct text *leads);
    /* Writes a segment's body from a new replay of its chunk. */
    void (*write)(const struct execution *execution, struct replay *replay,
                  const struct segment *segment, struct text *out);
};

/*
 * The visit of the step's thread, zeroed but for `thread` and `first` if new. NULL for no memory.
 */
struct segment *visits_get(struct visits *visits, const struct step *step);

/* The visit of the step's thread, which now ends with the step. NULL if memory ran out. */
static inline struct segment *visit_of(struct visits *visits, const struct step *step)
{
    if (unlikely(!visits->current || visits->current->thread != step->thread) &&
        !(visits->current = visits_get(visits, step))) {
        visits->failed = true;
        return NULL;
    }
    visits->current->last = step->number;
    return visits->current;
}

/* The type of a format's result, a struct segments. `scan_function` calls segments_scan(). */
#define SEGMENTS_RESULT(result_name, scan_function)                                                \
    {                                                                                              \
        .name = (result_name), .size = sizeof(struct segments), .scan = (scan_function),           \
        .free = segments_release, .saved = segments_saved                                          \
    }

bool segments_scan(struct segments *segments, const struct segment_format *format,
                   const struct execution *execution, struct scan_consumer *consumer,
                   struct task *task);
void segments_release(void *segments);
void segments_saved(void *result, struct execution *execution, struct saved *saved);

/* One thread's segments. */
const struct segment *segments_of_thread(const struct segments *segments, uint32_t thread,
                                         size_t *count);

/* Describes the log that is one thread's file, scanning the trace first if need be. */
bool segments_log(const struct segment_format *format, struct execution *execution, uint32_t thread,
                  struct log *log, struct task *task);
