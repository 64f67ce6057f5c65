/*
 * Where to look for dispatchers. The control-flow graph shows which branches could belong to one.
 * A window is a short range of instructions around the first run of such a branch or of one of its
 * targets, so the windows show every path through a dispatcher at a small part of the trace's cost.
 */
#pragma once

#include "decoder/analysis/flow/graph.h"

struct window {
    uint64_t first, end;
};

/* A zeroed one is empty. */
struct windows {
    ARRAY(struct window) list; /* in order, and with no instruction in two */
    ARRAY(bool) has_tests;     /* by function: its conditional branches are worth watching */
    /* By site: a branch that always went one way, to another. It may be an opaque predicate. */
    ARRAY(bool) is_one_way;
};

bool windows_choose(struct windows *windows, const struct trace *trace, const struct graph *graph,
                    struct task *task);
void windows_free(struct windows *windows);

enum {
    MAX_TEST_GAP = 12,    /* instructions from one branch of a dispatcher to its next */
    MAX_OPAQUE_TESTS = 2, /* in a row, between two that count */
};

/* Whether the instruction jumps or calls to a computed address, and not through one fixed cell. */
static inline bool insn_is_computed_jump(const struct insn *insn)
{
    return (insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL) && insn->size &&
           !(insn->traits & (INSN_DIRECT | INSN_PC_RELATIVE));
}
