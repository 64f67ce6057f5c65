/* The one table of library and system calls whose effect on memory is known: see effects.h. */
#pragma once

#include "decoder/abi/effects/effects.h"

/* How many bytes a range covers. `a` and `b` are arguments, but where it says otherwise. */
enum measure {
    MEASURE_NONE,     /* ends the ranges */
    MEASURE_ARGUMENT, /* a */
    MEASURE_PRODUCT,  /* a times b */
    MEASURE_ELEMENTS, /* the 32-bit a times the number b */
    MEASURE_BITS,     /* the 32-bit a, in bits */
    MEASURE_FIXED,    /* the number a */
    MEASURE_RESULT,   /* the result, up to a */
    MEASURE_ITEMS,    /* the result, up to a, times b */
    MEASURE_STRING,   /* up to and with its NUL, and at most a unless that is NO_ARGUMENT */
};

enum { AT_RESULT = 254, MAX_RANGES = 5 };

struct range_spec {
    uint8_t kind;    /* enum effect_kind */
    uint8_t pointer; /* an argument, or AT_RESULT */
    uint8_t measure;
    uint16_t a;
    uint8_t b;
    uint8_t from; /* the argument that is copied from or filled with; NO_ARGUMENT fills with 0 */
    bool at_most; /* the measure is only a bound */
    bool is_context;
};

/* Calls that ranges cannot describe. */
enum shape {
    SHAPE_RANGES,
    SHAPE_COPY_STRING, /* strcpy */
    SHAPE_COPY_PADDED, /* strncpy */
    SHAPE_COPY_CUT,    /* strlcpy */
    SHAPE_APPEND,      /* strcat */
    SHAPE_APPEND_SOME, /* strncat */
    SHAPE_APPEND_CUT,  /* strlcat */
    SHAPE_DUPLICATE,   /* strdup */
    SHAPE_DUPLICATE_SOME,
    SHAPE_STRING_LENGTH,
    SHAPE_PRINT,      /* formats to a stream */
    SHAPE_FORMAT,     /* to argument 0 */
    SHAPE_FORMAT_CUT, /* to argument 0, of the size in argument 1 */
    SHAPE_SCAN,
};

/* By which result a call says that it wrote nothing. */
enum failure { FAILS_NEVER, FAILS_NEGATIVE, FAILS_ZERO, FAILS_NONZERO };

struct call_spec {
    const char *name;
    uint8_t result; /* enum result_origin */
    struct range_spec ranges[MAX_RANGES];
    uint8_t shape, failure;
    uint8_t format;            /* the argument that is the format */
    bool has_va_list;          /* and not the values themselves after it */
    uint8_t values;            /* see `value_arguments` */
    uint8_t sizes;             /* a bit for each argument whose product is allocated */
    bool is_partial, releases; /* the second: it frees its first argument */
};

/* NULL for a name that is not in the table. */
const struct call_spec *call_table_find(const char *name);

/* The table in the order of its names; NULL past its end. */
const struct call_spec *call_table_at(size_t index);
