/*
 * A trace as runs of instructions that follow one another in memory. Chunks are cut into runs on
 * all cores, so an analysis that must go in order has a fraction of the steps left to take.
 */
#pragma once

#include "decoder/trace/replay.h"

enum { RUN_MAX_LENGTH = 255, OUTSIDE_NAME_MAX = 1024 };

/* Its sites after the first are the oldest at their addresses. A run may end for no reason. */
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
struct runs {
    ARRAY(struct run) list;
    ARRAY(struct run_exit) exits;
    ARRAY(char) names; /* each ends in NUL */
};

/* Writes what an outside or system call is called, on any thread. False if memory ran out. */
struct namer {
    bool (*name)(const void *context, const struct replay *replay, const struct call *call,
                 char name[OUTSIDE_NAME_MAX]);
    const void *context;
};

struct run_source {
    const struct trace *trace;
    const struct namer *namer; /* NULL to leave exits out */
    const bool *starts;        /* by site: those at which a run must start. May be NULL */
};

/* Replaces `runs` with those of the chunk's instructions from `first` up to, not with, `end`. */
bool runs_read(const struct run_source *source, size_t chunk, uint64_t first, uint64_t end,
               struct runs *runs, struct error *error);
void runs_free(struct runs *runs);

typedef bool runs_user(void *context, const struct runs *runs, struct error *error);

/* Hands each chunk's runs to `use`, in order, on the caller's thread. */
bool runs_scan(const struct run_source *source, unsigned threads, runs_user *use, void *context,
               struct task *task);

/* The site after `site` in a run. */
static inline uint32_t run_next_site(const struct code *code, uint32_t site)
{
    return code_find(code, code->sites.items[site].pc + code->sites.items[site].size, 0);
}
