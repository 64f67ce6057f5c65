/* One call while its effects are worked out, for the files that share that job. */
#pragma once

#include "decoder/abi/effects/signatures.h"

struct reckoning {
    const struct trace *trace;
    const struct signature *signature;
    const struct call *call;
    const struct api_record *api; /* or NULL */
    const struct peek *peek;      /* or NULL */
    struct effects *effects;
};

/* False if it is not known. One that is not in a register is looked for on the stack. */
bool reckon_argument(const struct reckoning *reckoning, unsigned index, uint64_t *value);

/* Lists the effect, unless it is empty or its pointer is null. */
void reckon_add(const struct reckoning *reckoning, struct effect effect);

/*
 * A read of the string at `address`, of `most` bytes at most, as exact as can be told. `argument`
 * is the one that points at it, or NO_ARGUMENT.
 */
struct effect reckon_string(const struct reckoning *reckoning, unsigned argument, uint64_t address,
                            uint64_t most);

/* The shapes from SHAPE_COPY_STRING to SHAPE_STRING_LENGTH. */
void reckon_string_call(const struct reckoning *reckoning);

/* The shapes from SHAPE_PRINT on. */
void reckon_format_call(const struct reckoning *reckoning);
