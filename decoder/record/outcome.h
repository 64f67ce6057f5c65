/* Puts into words how a run ended, and what Valgrind had to say about it. */
#pragma once

#include "decoder/record/child.h"

enum { OUTCOME_SIZE = 400, MAX_WARNINGS = 8 };

struct outcome {
    char ended[OUTCOME_SIZE]; /* as info.txt has it */
    bool is_exec, is_failure; /* the recording ended early: by an exec, or as Valgrind failed */
    char warnings[MAX_WARNINGS][OUTCOME_SIZE];
    unsigned warning_count;
};

/* Whether the program runs on although the tool has hung up. If not, wait for it first. */
bool outcome_is_early(const struct child *child);

void outcome_describe(struct outcome *outcome, const struct child *child);

/* The status that a shell would give for a child that has ended. */
int outcome_status(const struct child *child);
