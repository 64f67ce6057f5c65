/* Sorts decisions into groups, each of which is one dispatcher's if it is any's. */
#pragma once

#include "decoder/analysis/dispatch/decisions.h"

struct grouped_decision {
    uint32_t group, decision;
};

typedef ARRAY(struct grouped_decision) grouped_decisions;

/* Fills an empty array, by group and then in order. False if memory ran out. */
bool decisions_group(const struct decisions *decisions, const struct trace *trace,
                     grouped_decisions *grouped);
