/* One call while its effects are worked out, for the files that share that job. */
#pragma once

#include "decoder/abi/effects/call_table.h"
#include "decoder/arch/address.h"

struct call_model {
    const struct call_spec *spec;
    const struct observed_call *call;
    const struct peek *peek; /* or NULL */
    struct effects *effects;
};

/* How many of the call's arguments are in registers. */
unsigned model_register_count(const struct call_model *model);

/* False if it is not known. One that is not in a register is looked for on the stack. */
bool model_argument(const struct call_model *model, unsigned index, uint64_t *value);

/* The little-endian number of up to 8 bytes at `address`. False if the peek does not know it. */
bool model_load(const struct call_model *model, enum peek_time time, uint64_t address,
                unsigned size, uint64_t *value);

/* Removes the tags and cuts the range at the end of memory. False if it is empty or null. */
bool model_place(const struct call_model *model, struct effect *effect);

/* Lists the effect if model_place() accepts it. Gives the listed copy, or NULL. */
struct effect *model_add(const struct call_model *model, struct effect effect);

/* Makes the bytes the effect's known ones, if there is room to keep them. */
void model_keep_bytes(const struct call_model *model, struct effect *effect, const void *bytes,
                      size_t size);

/*
 * A read of the string at `address`, of `most` bytes at most, as exact as can be told. `argument`
 * is the one that points at it, or NO_ARGUMENT.
 */
struct effect model_string(const struct call_model *model, unsigned argument, uint64_t address,
                           uint64_t most);

/* Narrows a write of a string to where memory after the call shows that it ends. */
void model_narrow_written(const struct call_model *model, struct effect *string);

/*
 * Copies what is known of the start of a string into `text`, and ends it with a NUL. True if that
 * is the whole string.
 */
bool model_text(const struct call_model *model, const struct effect *string, char *text,
                size_t room);

/* Makes a read of a string exact, once its length is known. It reads `most` bytes at most. */
static inline void string_set_length(struct effect *string, uint64_t length, uint64_t most)
{
    string->ends_in_nul = length < most;
    string->size = min_u64(length, most) + string->ends_in_nul;
    string->extent = EXTENT_EXACT;
}

static inline uint64_t string_length(const struct effect *string)
{
    return string->size - string->ends_in_nul;
}

/* Each handles some of the shapes in call_table.h. */
void model_string_call(const struct call_model *model);
void model_crypto_call(const struct call_model *model);
void model_print_call(const struct call_model *model);
void model_scan_call(const struct call_model *model);
