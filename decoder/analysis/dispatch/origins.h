/*
 * Where each value in a window came from. Every value that an instruction loads or computes is a
 * node that points to the values that it was made from, which have lower ids. Only the general
 * registers and the flags are followed. It belongs to one thread.
 */
#pragma once

#include "decoder/base/map.h"
#include "decoder/trace/replay.h"

enum { NO_VALUE = 0, MAX_INPUTS = 3 };

enum value_kind {
    VALUE_OUTSIDE, /* it was in its register when the window began */
    VALUE_LOAD,    /* the inputs are its address registers, then what had been stored there */
    VALUE_COPY,
    VALUE_SUM, /* of its input and a constant */
    VALUE_XOR,
    VALUE_SELECT, /* one of its inputs, which a condition chose */
    VALUE_OTHER,
};

enum { STORED_INPUT = 2 };

struct value {
    uint64_t bits;
    uint64_t number;  /* of the instruction */
    uint64_t address; /* of a load */
    uint32_t site, inputs[MAX_INPUTS];
    uint32_t store_site; /* of a load whose store was seen */
    uint8_t kind, size;
    bool is_local;     /* a load from a fixed place in the stack frame */
    bool was_selector; /* a dispatcher has chosen by it */
};

/* The first operand of a compare. */
struct comparison {
    uint32_t value, site;
    uint64_t bits, number;
    uint8_t slot; /* NO_SLOT if it is in memory */
    uint8_t size;
};

/* What the text of an instruction tells. */
struct site_shape {
    bool is_known, starts_with_memory;
    uint8_t kind, scale;
    int32_t displacement;
};

/* A zeroed one with `trace` set is ready for origins_restart(). */
struct origins {
    const struct trace *trace;
    ARRAY(struct value) values;
    ARRAY(struct site_shape) shapes; /* by site */
    uint32_t registers[MAX_REGISTERS];
    struct cell *cells;
    struct comparison flags;
    /* How often an element of an array or stack has been loaded that was stored in the window. */
    uint32_t handovers;
    bool failed; /* memory ran out */
};

/* Forgets all values. False if memory ran out. */
bool origins_restart(struct origins *origins);
void origins_free(struct origins *origins);

/* Follows one instruction. Gives the value that it loaded, if any. */
uint32_t origins_follow(struct origins *origins, const struct step *step);

/* What a conditional branch tests. Its `value` is NO_VALUE if that is not known. */
struct comparison origins_tested(struct origins *origins, const struct step *step);

/* The value in a register before the step. */
uint32_t origins_register(struct origins *origins, const struct step *step, unsigned slot);

/* The value that this one is a mere copy of, through registers and memory. */
uint32_t origins_source(const struct origins *origins, uint32_t id);

/* The start of the array that a load indexes, or 0 if its address has no small index. */
uint64_t origins_array(const struct origins *origins, uint32_t load);

static inline struct value *origins_value(const struct origins *origins, uint32_t id)
{
    return &origins->values.items[id];
}

static inline uint64_t size_mask(unsigned size)
{
    return size >= 8 ? UINT64_MAX : (1ULL << 8 * size) - 1;
}

/* The depth of the call that a step belongs to, in which a tail call counts as its caller. */
static inline uint32_t call_level(const struct call *call)
{
    return call->depth - (call->kind == CALL_TAIL) + 1;
}

/* Whether the instruction's memory operand is a fixed place in the stack frame. */
bool step_uses_frame(const struct trace *trace, const struct step *step);
