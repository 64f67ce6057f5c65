/* The table of the library and system calls whose effect on memory is known: see effects.h. */
#pragma once

#include "decoder/abi/effects/effects.h"

/* How many bytes a range covers. `a` and `b` are the numbers of arguments unless stated. */
enum measure {
    MEASURE_NONE,     /* marks the end of the ranges */
    MEASURE_FIXED,    /* the number a */
    MEASURE_WORDS,    /* the number a times the size of a pointer */
    MEASURE_ARGUMENT, /* a */
    MEASURE_PRODUCT,  /* a times b */
    MEASURE_ELEMENTS, /* the 32-bit a times the number b */
    MEASURE_BITS,     /* the 32-bit a, in bits */
    MEASURE_RESULT,   /* the result, up to a */
    MEASURE_ITEMS,    /* the result, up to a, times b */
    MEASURE_STRING,   /* up to and including its NUL, and at most a unless that is NO_ARGUMENT */
};

enum { MAX_RANGES = 5 };

struct range_spec {
    uint8_t kind;    /* enum effect_kind */
    uint8_t pointer; /* an argument, or AT_RESULT */
    uint8_t measure;
    uint16_t a;
    uint8_t b;
    uint8_t extra; /* bytes that are added to the measure */
    uint8_t from;  /* the argument that is copied from or filled with; NO_ARGUMENT fills with 0 */
    /* If not 0, the argument that points at where the call stores how many bytes it wrote. */
    uint8_t reports_at;
    bool reports_int; /* it stores an `int` there, and not a `size_t` */
    bool at_most;     /* the measure is only a bound */
    bool is_context, darwin_kernel_only;
};

/* Calls that ranges alone cannot describe, grouped by the file that handles them. */
enum shape {
    SHAPE_RANGES,

    SHAPE_COPY_STRING,    /* strcpy */
    SHAPE_COPY_TO_END,    /* stpcpy */
    SHAPE_COPY_PADDED,    /* strncpy */
    SHAPE_COPY_CUT,       /* strlcpy */
    SHAPE_APPEND,         /* strcat */
    SHAPE_APPEND_SOME,    /* strncat */
    SHAPE_APPEND_CUT,     /* strlcat */
    SHAPE_DUPLICATE,      /* strdup */
    SHAPE_DUPLICATE_SOME, /* strndup */
    SHAPE_LENGTH,         /* strlen */
    SHAPE_LENGTH_SOME,    /* strnlen */
    SHAPE_COMPARE,        /* strcmp */
    SHAPE_COMPARE_SOME,   /* strncmp */
    SHAPE_FIND,           /* strchr and memchr, which stop at the byte that they find */
    SHAPE_TOKEN,          /* strtok */
    SHAPE_SEPARATE,       /* strsep */

    SHAPE_CBC,  /* AES_cbc_encrypt */
    SHAPE_HMAC, /* CCHmac */

    SHAPE_LOG,        /* formats to a log, and does not return the length */
    SHAPE_PRINT,      /* formats to a stream */
    SHAPE_FORMAT,     /* formats to argument 0 */
    SHAPE_FORMAT_CUT, /* formats to argument 0, whose size is argument 1 */

    SHAPE_SCAN,
};

/* The result by which a call says that it wrote nothing. */
enum failure { FAILS_NEVER, FAILS_NEGATIVE, FAILS_ZERO, FAILS_NONZERO };

struct call_spec {
    const char *name;
    uint8_t result; /* enum result_origin */
    struct range_spec ranges[MAX_RANGES];
    uint8_t shape, failure;
    uint8_t format;   /* the argument that is the format */
    bool has_va_list; /* a `va_list` follows the format, and not the values themselves */
    uint8_t values;   /* see `value_arguments` */
    uint8_t sizes;    /* a bit for each argument; their product is allocated */
    bool is_partial;
    bool releases; /* it frees its first argument */
};

/* The row of exactly this name, or NULL. */
const struct call_spec *call_table_find(const char *name);

/* The row for a name as a C library, a linker or a tracer spells it, or NULL. */
const struct call_spec *call_table_lookup(const char *name);

/* The rows in the order of their names; NULL past the last. */
const struct call_spec *call_table_at(size_t index);
