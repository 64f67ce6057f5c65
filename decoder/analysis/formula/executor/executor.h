/*
 * Runs the steps of a trace on expressions. A register or a byte of memory holds an expression only
 * if it depends on a symbol; all others have the values that the trace gives them, and a step that
 * touches none of the first kind costs a few tests. Each result is held against the recorded one.
 * An executor belongs to one thread.
 *
 *     struct executor *x = executor_open(&(struct executor_setup){ trace, pool, ... }, task);
 *     executor_set_memory(x, address, 4, expr_symbol(pool, 32, recorded, name));
 *     while ((step = replay_next(replay)) && executor_step(x, replay, step))
 *         continue;
 *     expr result = executor_memory(x, address, 4, next_number);
 */
#pragma once

#include "decoder/analysis/formula/expr/expr.h"
#include "decoder/base/task.h"
#include "decoder/trace/replay.h"

struct memory;

struct executor_setup {
    const struct trace *trace;
    struct expr_pool *pool;
    /* A node's `step` is its instruction's number less this. */
    uint64_t first;
    /* Where tables and other bytes that no step shows come from. If NULL, they are unknown. */
    const struct memory *memory;

    /*
     * Optional. Asked before each load of up to 8 bytes that hold no expression. It may give one
     * for them, such as a new symbol, or NO_EXPR. With it, every step that loads is lifted.
     * `where` is the address as an expression, or NO_EXPR if it depends on no symbol.
     */
    expr (*name_load)(void *context, expr where, uint64_t address, unsigned size, uint64_t value);
    /* Optional. Told of each store of up to 8 bytes that a lifted step makes. */
    void (*note_store)(void *context, expr where, uint64_t address, unsigned size, expr value);
    /* An address that depends on a symbol is taken as recorded, with no table and no condition. */
    bool keeps_addresses;
    void *context;
};

/* A branch, address or length depended on a symbol, and `holds` was 1. */
struct condition_met {
    expr holds;
    uint32_t node_count; /* of the pool, just after it was made */
    uint32_t site;
    uint64_t number;
};

enum doubt_reason {
    DOUBT_NOT_UNDERSTOOD,
    DOUBT_DISAGREES,
    DOUBT_NOT_RECORDED, /* a value that it needs is not in the trace */
    DOUBT_CHANGED_UNSEEN,
    DOUBT_CALL,         /* the results of a known call that cannot be followed */
    DOUBT_UNKNOWN_CALL, /* a call of unknown effect could reach a symbol */
    DOUBT_RECEIVED,     /* bytes came from outside the program after symbols had gone there */
    DOUBT_GAP,          /* code ran that the trace does not show */
};

/* Where following the symbols failed, once for each site and reason. A frozen node names one. */
struct doubt {
    uint64_t number, count; /* the first time, and how many */
    uint32_t site;
    uint8_t reason;
    bool affects_all; /* not only the values that were frozen */
    const char *call; /* its name, or NULL */
    uint64_t last;
};

struct executor_findings {
    ARRAY(struct condition_met) conditions;
    ARRAY(struct doubt) doubts;
    uint64_t lifted; /* how many steps were more than skipped */
    /* Calls of unknown effect that no argument gave a way to a symbol, and the first of them. */
    uint64_t unknown_calls, first_unknown_call;
};

enum { EXECUTOR_MAX_MEMORY = 16 << 20, EXECUTOR_MAX_TABLE = 1 << 18 };

struct executor;

/* The task, the pool and the memory must outlast it. Its faults go to the task. */
struct executor *executor_open(const struct executor_setup *setup, struct task *task);
void executor_close(struct executor *x);

/* Forgets all expressions and findings, but not the decoded sites. The pool may then be rewound. */
void executor_reset(struct executor *x);

/* False on a failure, a full pool or an interruption. Outside calls that it makes are included. */
bool executor_step(struct executor *x, const struct replay *replay, const struct step *step);

/* False if anything so far has failed. */
bool executor_is_sound(struct executor *x);

const struct executor_findings *executor_findings(const struct executor *x);

/* `size` is 1 to 8. A general register is set whole, and NO_EXPR gives it back to the trace. */
void executor_set_register(struct executor *x, uint32_t thread, unsigned slot, expr value);
void executor_set_vector(struct executor *x, uint32_t thread, unsigned slot, unsigned offset,
                         unsigned size, expr value);
void executor_set_memory(struct executor *x, uint64_t address, unsigned size, expr value);

/* What a register holds, where `recorded` are the thread's registers at this moment. */
expr executor_register(struct executor *x, uint32_t thread, const struct registers *recorded,
                       unsigned slot);
expr executor_vector(struct executor *x, uint32_t thread, const struct registers *recorded,
                     unsigned slot, unsigned offset, unsigned size);

/* Fetches the values of a range at one go, which is quicker than as they are read. */
void executor_fetch(struct executor *x, uint64_t address, uint64_t size, uint64_t number);

/* What 1 to 8 bytes hold now, which is just before instruction `number`. */
expr executor_memory(struct executor *x, uint64_t address, unsigned size, uint64_t number);
