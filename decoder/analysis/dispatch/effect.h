/*
 * What one step does to the program's data, as expressions. The step is run with a symbol for each
 * piece of data, and with the bytecode and all that serves the dispatch as constants. An effect
 * finder belongs to one thread.
 */
#pragma once

#include "decoder/analysis/dispatch/origins.h"
#include "decoder/analysis/dispatch/variables.h"
#include "decoder/analysis/formula/executor/executor.h"

enum { EFFECT_MAX_PLACES = 96, EFFECT_MAX_CONDITIONS = 4, EFFECT_MAX_CALLS = 4 };

/* Somewhere that data lies. A symbol's name is the index of its place. */
struct data_place {
    expr where;        /* its address, if that depends on data */
    uint32_t variable; /* or else its index among the variables */
    uint64_t address;
    uint8_t size;
    uint64_t stored_at; /* 1 more than the last instruction that stored there, or 0 */
    expr before;        /* its symbol, if the step read it */
    /* What the step left there. If that is NO_EXPR and it was stored, it is `constant`. */
    expr after;
    uint64_t constant;
};

static inline bool data_place_is_changed(const struct data_place *place)
{
    return place->after ? place->after != place->before : place->stored_at != 0;
}

/* What held in the step. */
struct conditions {
    unsigned count;
    bool has_more;
    expr items[EFFECT_MAX_CONDITIONS];
};

struct effect {
    bool is_whole; /* if not, it has only its calls */
    unsigned place_count, call_count;
    struct data_place places[EFFECT_MAX_PLACES];
    struct conditions path;   /* of the handler's own branches */
    uint32_t branch;          /* the site of the last of those */
    struct conditions choice; /* by which the dispatch came to the next position */
    bool is_computed;         /* data gave the next position, as in a return, and no test did */
    struct effect_call {
        uint32_t function; /* or NO_FUNCTION for code that the trace leaves out */
        uint64_t number;
    } calls[EFFECT_MAX_CALLS];
};

struct effect_finder {
    const struct candidates *candidates;
    struct variables *variables;
    struct expr_pool *pool;
    struct executor *executor;
    /* A step is read from its fetch on, which lies in the step before, so two readers take turns.
     */
    struct step_reader reader, other_reader;
    struct map tables; /* the arrays that the dispatch loads from */
    struct origins origins;
    struct effect effect;

    /* Of the step and instruction in hand. */
    const struct step_range *range;
    const struct step *step;
    uint64_t stack_pointer;
    uint32_t empty_pool, load;
    bool failed;
};

/* The finder must stay where it is. Close it whether or not this succeeds. */
bool effect_finder_open(struct effect_finder *finder, const struct trace *trace,
                        const struct candidates *candidates, struct variables *variables,
                        struct task *task);
bool effect_finder_close(struct effect_finder *finder, struct error *error);

/*
 * Fills in `finder->effect`, whose expressions last until the next call. It also notes in the
 * variables which of them the bytecode names.
 */
bool effect_find(struct effect_finder *finder, const struct step_range *range, struct task *task);
