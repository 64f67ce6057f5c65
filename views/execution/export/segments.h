/*
 * The exports that have a file for each thread. Such a file is a row of segments, each what the
 * thread ran in one chunk. What a segment cannot work out from its own chunk, such as a packet's
 * header, is its lead: bytes that one scan of the whole trace makes, and that go before it.
 *
 * Constant once scanned, and then any thread may read it.
 */
#pragma once

#include "decoder/base/map.h"
#include "decoder/base/once.h"
#include "decoder/trace/replay.h"
#include "views/core/view.h"

struct execution;

struct segment {
    uint64_t first, last; /* instructions */
    uint64_t body_bytes;
    uint64_t lead_offset; /* in `leads` */
    uint32_t lead_bytes, thread;
};

struct segments {
    struct once once;
    const struct segment_format *format;
    ARRAY(struct segment) list; /* by thread, then in order */
    ARRAY(size_t) starts;       /* where each thread's begin in `list`, and then its length */
    struct text leads;
};

/* One chunk's segments while they are measured, each at the start of a struct of the format's own.
 */
struct visits {
    ARRAY(struct segment *) list;
    struct map places; /* 1 more than where in `list`, by thread */
    size_t size;
};

struct segment_format {
    size_t visit_size;
    /* Sets `last` and `body_bytes` of each thread's segment. False if memory ran out. */
    bool (*measure)(const struct execution *execution, struct replay *replay,
                    struct visits *visits);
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

/* One thread's segments, scanning the trace first if need be. NULL on failure. */
const struct segment *segments_get(struct segments *segments, const struct segment_format *format,
                                   const struct execution *execution, uint32_t thread,
                                   size_t *count, struct task *task);

/* Describes the log that is one thread's file. */
bool segments_open(struct segments *segments, const struct segment_format *format,
                   const struct execution *execution, uint32_t thread, struct log *log,
                   struct task *task);

void segments_free(struct segments *segments);
