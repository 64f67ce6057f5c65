/* What the printf and scanf families share: their format, and the arguments that follow it. */
#pragma once

#include "decoder/abi/arguments.h"
#include "decoder/abi/effects/call_model.h"

enum { LONGEST_FORMAT = 1024 };

#define NO_PRECISION UINT64_MAX

/* One `%` directive. */
struct conversion {
    const char *start; /* its `%` */
    const char *set;   /* what follows the `[` of a scanf set */
    char letter;       /* `%` for a percent sign, and `$` if it numbers its argument */
    char modifier;     /* the last letter of its size, or scanf's `m`, which allocates */
    unsigned size;     /* of an integer, in bytes */
    uint64_t width, precision;
    bool width_is_argument; /* `*`, which tells scanf to store nothing */
    bool precision_is_argument;
    bool left, plus, space, alternate, zeros, grouped; /* the flags `-+ #0'` */
};

/* Parses the next directive and moves past it. False if there is none that is whole. */
bool format_next(const struct call_model *model, const char **format,
                 struct conversion *conversion);

static inline bool conversion_is_real(const struct conversion *conversion)
{
    return strchr("aAeEfFgG", conversion->letter);
}

/* Lists the read of the format, and copies what is known of it. False if that is not all. */
bool format_fetch(const struct call_model *model, struct effect *string, char text[LONGEST_FORMAT]);

/* Steps through the arguments after the format, be they in registers, on the stack or a va_list. */
struct varargs {
    const struct call_model *model;
    struct argument_cursor cursor;
    bool is_lost; /* the va_list is not known */
    unsigned span_count;
    struct effect spans[4]; /* the reads of those that lay in memory */
};

/* One argument, and where it lay: in the set `registers`, or in `size` bytes at `address`. */
struct vararg {
    uint64_t value, address;
    uint16_t registers;
    uint8_t size;
    uint8_t argument; /* its number if it is in one integer register, or NO_ARGUMENT */
    bool is_known;
};

struct varargs varargs_begin(const struct call_model *model);
struct vararg varargs_take(struct varargs *varargs, unsigned size, bool is_real);

/* Lists the reads of the arguments that lay in memory, and the write to a va_list. */
void varargs_end(const struct varargs *varargs, enum extent extent);
