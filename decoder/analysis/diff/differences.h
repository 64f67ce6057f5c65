/* Whether one instruction that both sides ran had different results. Any thread may ask. */
#pragma once

#include "decoder/analysis/diff/pairs.h"
#include "decoder/analysis/diff/relocations.h"

enum decision_kind {
    DECISION_NONE,
    DECISION_BRANCH,      /* `outcomes` says whether it was taken */
    DECISION_CONDITION,   /* of a select or a conditional instruction: whether it held */
    DECISION_DESTINATION, /* of an indirect jump, call or return: the site that it went to */
};

struct decision {
    enum decision_kind kind;
    uint32_t outcomes[SIDES];
};

/* DECISION_NONE unless the sides are known to have decided differently. */
struct decision pair_decision(const struct aligned_runs *runs, const struct pair *pair);

/* Whether an operand's values differ. False if either is not known. */
bool operand_differs(const struct relocations *relocations, const struct registers *ours,
                     const struct registers *theirs, struct operand operand);

/* Whether any register or memory that the instruction reads, or writes, differs. */
bool pair_inputs_differ(const struct aligned_runs *runs, const struct relocations *relocations,
                        const struct pair *pair);
bool pair_outputs_differ(const struct aligned_runs *runs, const struct relocations *relocations,
                         const struct pair *pair);

/* Steps through both sides' accesses in one direction, in pairs. `cursors` start at 0. */
bool pair_next_access(const struct aligned_runs *runs, const struct pair *pair,
                      enum direction direction, unsigned cursors[SIDES],
                      struct access accesses[SIDES]);

/* Word `index` of an access's value, where words have `size` bytes. */
static inline uint64_t access_word(const struct access *access, unsigned index, unsigned size)
{
    return size == 8 ? access->value[index]
                     : (uint32_t)(access->value[index / 2] >> index % 2 * 32);
}
