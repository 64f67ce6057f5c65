/* One call while its effects are worked out, for the files that share that job. */
#pragma once

#include "decoder/abi/effects/call_table.h"

struct call_model {
    const struct trace *trace;
    const struct call_spec *spec;
    const struct call *call;
    const struct api_record *api; /* or NULL */
    const struct peek *peek;      /* or NULL */
    struct effects *effects;
};

/* False if it is not known. One that is not in a register is looked for on the stack. */
bool model_argument(const struct call_model *model, unsigned index, uint64_t *value);

/* Lists the effect, unless it is empty or its pointer is null. */
void model_add(const struct call_model *model, struct effect effect);

/*
 * A read of the string at `address`, of `most` bytes at most, as exact as can be told. `argument`
 * is the one that points at it, or NO_ARGUMENT.
 */
struct effect model_string(const struct call_model *model, unsigned argument, uint64_t address,
                           uint64_t most);

/* The shapes from SHAPE_COPY_STRING to SHAPE_STRING_LENGTH. */
void model_string_call(const struct call_model *model);

/* The shapes from SHAPE_PRINT on. */
void model_format_call(const struct call_model *model);
