/* The dispatchers with their variables and effects, as the files of one dispatcher need them. */
#pragma once

#include "decoder/analysis/dispatch/variables.h"
#include "views/execution/execution.h"

/* Operations that first ran after this many others of their dispatcher have `?` as their effect. */
enum { MAX_EFFECTS = 50000 };

/* What the files of one dispatcher are written from. It lasts as long as the execution. */
struct program {
    const struct execution *execution;
    const struct candidates *candidates;
    const struct dispatchers *dispatchers;
    const struct dispatcher *dispatcher;
    struct variables variables;
    uint64_t stack_base;            /* of the array that `sp` indexes, or 0 */
    struct text effects;            /* each ends in a NUL; see effect_text.h */
    ARRAY(uint32_t) effect_offsets; /* from the dispatcher's first operation on */
};

const struct dispatchers *dispatchers_of(struct execution *execution, struct task *task);

/* Which of the dispatchers a path names. It fails with fail_missing() if none. */
bool dispatcher_named(const struct node *node, size_t *index, struct task *task);

/* The program of the dispatcher that a path names. NULL on failure. */
const struct program *program_of(const struct node *node, struct task *task);

void text_position(struct text *out, uint64_t position);

extern const struct view dispatch_steps_file, dispatch_cfg_file;
