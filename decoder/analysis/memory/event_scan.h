/* Visits the events of many chunks in turn on the caller's thread, while others decompress. */
#pragma once

#include "decoder/analysis/memory/events.h"

struct event_scan {
    struct event_visitor visitor;
    size_t from, to;   /* chunks, both in; the second may be the lower */
    bool unseen_only;  /* go to the chunks with a MEM_UNSEEN, not to those of the range */
    uint8_t needs;     /* go only to the chunks with these flags in their footprint */
    size_t *budget;    /* if set, how many more chunks may be visited */
    const bool *done;  /* if set, it is looked at after each chunk */
    bool is_cut_short; /* on return: the budget ran out */
};

bool event_scan_run(const struct memory *memory, struct event_scan *scan, struct task *task);

/* A scan of all memory, over the chunks of instructions `first` to `last`, which must exist. */
struct event_scan event_scan_of_all(const struct trace *trace, uint64_t first, uint64_t last,
                                    void (*visit)(void *context, const struct memory_event *event),
                                    void *context);
