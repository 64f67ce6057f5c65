/* The registers and memory that one step of a dispatcher read and wrote. */
#pragma once

#include "decoder/analysis/dispatch/dispatchers.h"
#include "decoder/analysis/dispatch/step_reader.h"

enum {
    STEP_MAX_INSTRUCTIONS = 400, /* that are looked at */
    STEP_MAX_TOUCHES = 64,
};

/*
 * A location is a register, a place on the stack relative to the stack pointer at the start of the
 * step, or else an address. It is the same in every call of the dispatcher's function.
 */
#define LOCATION_REGISTER (0xfeULL << 56)
#define LOCATION_STACK (0xfdULL << 56)

static inline bool location_is(uint64_t location, uint64_t kind)
{
    return location >> 56 == kind >> 56;
}

uint64_t location_of(uint64_t address, uint64_t stack_pointer);

/* One location that a step used. */
struct touch {
    uint64_t location, address;
    uint64_t before, after; /* if it `is_read` before it is written, and if it `is_written` */
    uint32_t writer;        /* the site that last wrote it */
    uint8_t size;
    bool is_read, is_written, is_known;
    bool is_wide;       /* a register that was read whole */
    bool is_local;      /* only accessed as a fixed place in a stack frame */
    bool follows_fetch; /* it was written, or else first read, after the next position was */
};

struct step_footprint {
    bool is_whole; /* the step was short enough, and made no more touches than fit */
    uint64_t stack_pointer;
    unsigned count;
    struct touch touches[STEP_MAX_TOUCHES + MAX_REGISTERS]; /* memory, then registers */
};

/* Where a step of a dispatcher lies, and where to stop looking if that is before its end. */
struct step_range {
    uint64_t first, last, limit, position;
    uint64_t fetched, next;     /* `fetched` and `first_next` of its operation, for a first step */
    uint32_t operation, length; /* the second is of its bytecode */
    bool ends_call;
    uint8_t candidate;
};

static inline uint64_t step_range_end(const struct step_range *range)
{
    return min_u64(min_u64(range->last + 1, range->limit), range->first + STEP_MAX_INSTRUCTIONS);
}

struct step_range step_range_of(const struct dispatchers *dispatchers,
                                const struct dispatch_step *step);

/* Whether a load at that site is of the dispatcher's tables or of the bytecode. */
bool step_range_owns(const struct step_range *range, const struct site_rule *rule,
                     const struct candidates *candidates, uint64_t address);

/* Whether an access is of a frame that a step has made itself, which began with that stack pointer.
 */
bool access_is_transient(const struct trace *trace, const struct step *step, uint64_t address,
                         uint64_t stack_pointer);

/* The loads of bytecode and of the dispatcher's tables are left out. */
bool step_footprint_read(struct step_footprint *footprint, struct step_reader *reader,
                         const struct candidates *candidates, const struct step_range *range,
                         struct error *error);
