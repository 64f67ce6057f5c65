/*
 * A chunk as runs: instructions that follow one another in memory, within one call. Chunks are cut
 * into runs on all cores, which leaves an analysis that must go in order far fewer steps to take.
 */
#pragma once

#include "decoder/analysis/scan.h"

enum { RUN_MAX_LENGTH = 255, OUTSIDE_NAME_MAX = 1024 };

/*
 * Its sites after the first are the oldest at their addresses. A run also ends at the end of a
 * chunk and at RUN_MAX_LENGTH, so its end need not be a branch.
 */
struct run {
    uint64_t first;
    uint32_t site, last_site;
    uint32_t thread, function, depth;
    uint32_t exit; /* 1 more than the index of the exit that its last instruction takes, or 0 */
    uint8_t length;
    bool entered, by_tail_call;
};

/* An outside or system call. */
struct run_exit {
    uint64_t target;
    uint32_t name, depth;
    bool is_system, has_target, in_module;
};

/* A zeroed one is empty. */
struct run_list {
    ARRAY(struct run) list;
    ARRAY(struct run_exit) exits;
    ARRAY(char) names; /* each ends in NUL */

    /* While it is being filled: the call and address of a step that would continue the last run. */
    uint32_t next_call;
    uint64_t next_pc;
    bool failed;
};

/* Writes what an outside or system call is called, on any thread. False if memory ran out. */
struct namer {
    bool (*name)(const void *context, const struct replay *replay, const struct call *call,
                 char name[OUTSIDE_NAME_MAX]);
    const void *context;
};

struct run_source {
    const struct trace *trace;
    struct namer namer; /* zeroed to leave exits out */
    const bool *starts; /* by site: those at which a run must start. May be NULL */
};

/* Fills an empty list with the runs of a chunk's instructions from `first` to just before `end`. */
bool run_list_read(struct run_list *runs, const struct run_source *source, size_t chunk,
                   uint64_t first, uint64_t end, struct error *error);
void run_list_free(struct run_list *runs);

/*
 * A consumer whose first stage makes a struct run_list of each chunk. `source` is the first member
 * of its state. The caller adds the second stage.
 */
struct scan_consumer run_list_consumer(struct run_source *source);

/* The site after `site` in a run. */
static inline uint32_t run_next_site(const struct code *code, uint32_t site)
{
    return code_find(code, code->sites.items[site].pc + code->sites.items[site].size, 0);
}
