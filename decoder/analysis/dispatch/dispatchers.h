/*
 * The interpreters and flattened functions of a trace, with every step that they took. A step runs
 * from the first instruction of its handler to just before that of the next step, or to the end of
 * the dispatcher's call. Constant once scanned.
 */
#pragma once

#include "decoder/analysis/dispatch/candidates.h"
#include "decoder/analysis/dispatch/step_list.h"
#include "decoder/analysis/scan.h"

enum {
    /* Further positions of one dispatcher, or of all together, are taken as not known. */
    MAX_OPERATIONS = 1 << 18,
    MAX_ALL_OPERATIONS = 1 << 19,
};

#define NO_POSITION UINT64_MAX
#define NO_OPERATION UINT32_MAX

/* A position with the handler that ran for it. Bytecode that is rewritten has several at one. */
struct operation {
    uint64_t position, runs;
    uint64_t first, last; /* the instructions of its first step */
    uint64_t fetched;     /* the instruction that read its position for that step */
    uint64_t first_next;  /* the position of the step after that, or NO_POSITION */
    uint64_t entries;     /* its steps that were the first of their call */
    uint32_t handler;     /* a site */
    uint32_t first_transition, transition_count;
    uint32_t predecessors; /* how many operations came just before it */
    uint8_t candidate;     /* counted from 1 */
};

struct transition {
    uint32_t from, to; /* operations */
    uint64_t count;
};

struct dispatcher {
    struct candidate candidate;
    uint8_t id; /* of the candidate, counted from 1 */
    uint64_t steps;
    uint32_t first_operation, end_operation, positions, handlers;
};

/* A zeroed one is empty. */
struct dispatchers {
    ARRAY(struct dispatcher) list;        /* the one with most steps first */
    ARRAY(struct operation) operations;   /* by dispatcher and position */
    ARRAY(struct transition) transitions; /* by their ends */
    struct step_list steps;
};

/* Makes the consumer of a scan that fills a zeroed result. Free that however the scan ends. */
bool dispatchers_consumer(struct dispatchers *dispatchers, const struct trace *trace,
                          const struct candidates *candidates, struct scan_consumer *consumer,
                          struct error *error);
void dispatchers_saved(struct dispatchers *dispatchers, struct saved *saved);
void dispatchers_free(struct dispatchers *dispatchers);
