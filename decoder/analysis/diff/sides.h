/* The two things that are compared: whole runs, or one call in each. They may be of one trace. */
#pragma once

#include "decoder/trace/replay.h"

/* Nearly everything in this folder comes in twos, and is indexed by these. */
enum { OURS, THEIRS, SIDES };

#define NO_THREAD UINT32_MAX

/* The instructions from `first` to `last` that one thread ran. With NO_THREAD there are none. */
struct side {
    const struct trace *trace;
    uint32_t thread;
    uint64_t first, last;
    const uint32_t *chunks; /* in rising order, those in which the thread runs */
    size_t chunk_count;
};
