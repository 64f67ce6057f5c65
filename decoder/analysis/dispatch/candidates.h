/*
 * The groups of branches that behave like dispatchers in the windows, and the rules by which a scan
 * of the whole trace can follow them. That scan decides which of them are dispatchers indeed.
 * Constant once found.
 */
#pragma once

#include "decoder/analysis/dispatch/decisions.h"

enum { MAX_CANDIDATES = 255 };

enum dispatcher_kind { DISPATCHER_VM, DISPATCHER_FLATTENED };

struct candidate {
    uint64_t runs;           /* of its busiest branch */
    uint32_t site, function; /* of that branch */
    uint8_t kind;
    bool is_stepped;     /* its function does one step for each call */
    bool is_nested;      /* each handler calls the next, and none returns until the last does */
    bool has_jumps;      /* or calls, as against only compares */
    bool has_tail_calls; /* so a call of a handler only starts a chain of them */
    bool reads_text;     /* its opcodes are printable characters */
    bool passes_values;  /* its handlers load what others have stored in an array or a stack */
};

/* What a site does for candidates. Their numbers count from 1 here, and 0 is none. */
struct site_rule {
    uint8_t reader;   /* whose position it shows: its load's address, or else by `state` */
    uint8_t brancher; /* whose handler it leads to, unless one of `goes_on` follows it */
    uint8_t owner;    /* whose handlers' addresses or opcodes it loads */
    uint32_t goes_on[2];
    struct state_rule state;
};

/* A zeroed one is empty. */
struct candidates {
    ARRAY(struct candidate) list;
    ARRAY(struct site_rule) rules; /* the first is for the sites that do nothing */
    ARRAY(uint32_t) by_site;       /* indexes of rules */
};

bool candidates_find(struct candidates *candidates, const struct trace *trace,
                     const struct graph *graph, unsigned threads, struct task *task);
void candidates_saved(struct candidates *candidates, struct saved *saved);
void candidates_free(struct candidates *candidates);

static inline const struct site_rule *candidates_rule(const struct candidates *candidates,
                                                      uint32_t site)
{
    return &candidates->rules.items[candidates->by_site.items[site]];
}
