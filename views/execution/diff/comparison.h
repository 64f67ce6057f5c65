/* What one diff/ folder compares, and what has been worked out of it. Constant once made. */
#pragma once

#include "decoder/analysis/diff/inputs.h"
#include "views/execution/execution.h"

struct compared_runs {
    const struct execution *executions[SIDES];
    struct aligned_runs runs;
};

/* One instruction that both sides ran. */
struct shared_place {
    uint64_t numbers[SIDES];
    uint32_t site, function; /* in our trace */
    bool is_set;
};

/* The kinds of difference whose first occurrence summary.txt gives. */
enum first_kind { FIRST_VALUES, FIRST_VALUES_IN_MAIN, FIRST_DECISION_IN_MAIN, FIRST_KINDS };

/* What one part of the alignment has. */
struct part_counts {
    uint64_t decisions, values;
    struct shared_place firsts[FIRST_KINDS];
};

struct compared_data {
    struct differing_inputs inputs;
    ARRAY(struct part_counts) parts;
};

/* The results for whole runs are shared by the files of the folder. Those for two calls are not. */
struct comparison {
    const struct compared_runs *control;
    const struct compared_data *data; /* NULL unless it was asked for */
    struct compared_runs own_control;
    struct compared_data own_data;
};

/* For a file in diff/ or in calls/N/diff/M/. NULL on failure. */
struct comparison *comparison_open(const struct node *file, bool with_data, struct task *task);
void comparison_close(struct comparison *comparison);

static inline bool pair_values_differ(const struct aligned_runs *runs,
                                      const struct relocations *relocations,
                                      const struct pair *pair)
{
    return pair_inputs_differ(runs, relocations, pair) ||
           pair_outputs_differ(runs, relocations, pair);
}
