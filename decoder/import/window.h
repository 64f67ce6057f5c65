/*
 * The next few instructions of a log, each with all its facts. What a line leaves out is often on a
 * later one, so an instruction is converted only when the window behind it is full.
 */
#pragma once

#include "decoder/import/code_table.h"

enum {
    WINDOW_STEPS = 128,       /* a power of 2 */
    STEP_MAX_FACTS = 1 << 15, /* further ones are lost */
};

struct log_step {
    struct log_code *code; /* NULL for what precedes the first instruction */
    ARRAY(struct fact) facts;
    uint64_t named_outputs; /* the general registers that have a FACT_AFTER */
    uint32_t kinds;         /* a bit for each kind of fact that it has */
    uint32_t open_string;   /* 1 more than the index of a string that the next line may continue */
    uint8_t flags, bank;    /* as logged */
    bool is_linked_jump;    /* the code before it has pointed the link register just past it */
    bool follows_skipped, lost_facts, last_access_writes;
    bool has_returns; /* its call's line ended in a carriage return, and so do all lines */
};

/* These two go through a step's facts, and then give NULL. */
static inline const struct fact *step_first(const struct log_step *step)
{
    return step->facts.count ? step->facts.items : NULL;
}

static inline const struct fact *step_next(const struct log_step *step, const struct fact *fact)
{
    /* Skipping the usual length of 0 lets the processor run ahead. */
    fact = likely(!fact->length) ? fact + 1 : fact_next(fact);
    return fact < step->facts.items + step->facts.count ? fact : NULL;
}

static inline bool step_has(const struct log_step *step, enum fact_kind kind)
{
    return step->kinds >> kind & 1;
}

static inline bool step_is_call(const struct log_step *step)
{
    return step->code->insn.flow == FLOW_CALL || step->is_linked_jump;
}

/* A zeroed one is empty, and needs a first window_push() for what precedes all instructions. */
struct window {
    struct log_step steps[WINDOW_STEPS];
    uint64_t first, end;
    uint64_t lines;      /* in the pieces before the one whose facts are being added */
    uint64_t ever_named; /* the general registers that any step so far has as an output */
    uint64_t passed_over, first_passed_over;
    uint64_t joined, first_joined; /* lines that are not blank, and went into a string */
};

/* The step that lies `ahead` of the oldest, or NULL. */
static inline const struct log_step *window_step(const struct window *window, unsigned ahead)
{
    return window->first + ahead < window->end
               ? &window->steps[(window->first + ahead) % WINDOW_STEPS]
               : NULL;
}

static inline bool window_is_full(const struct window *window)
{
    return window->end - window->first == WINDOW_STEPS;
}

/* Adds an empty step to a window that is not full. */
struct log_step *window_push(struct window *window);

/* Adds facts to the newest step. False if memory ran out. */
bool window_add_facts(struct window *window, const struct fact *facts, const struct fact *end);

void window_free(struct window *window);
