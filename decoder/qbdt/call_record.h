/* What a recorder says about a call that leaves the traced code. */
#pragma once

#include <stdbool.h>

#include "decoder/arch/arch.h"

enum { API_MAX_STRINGS = MAX_ARGUMENTS + 1, RESULT_STRING = 255 };

/* Text that the recorder copied out of the traced program. It points into the record. */
struct capture {
    const uint8_t *bytes;
    unsigned size;
    unsigned argument; /* the one that points at it, or RESULT_STRING */
    bool cut, binary, unreadable;
};

/* `flags` are those of a stored string. */
static inline struct capture capture_make(const uint8_t *bytes, unsigned size, unsigned argument,
                                          unsigned flags)
{
    return (struct capture){ bytes, size, argument, flags & 1, flags & 2, flags & 4 };
}

/* A call of a library function, which is known either by its `name` or by its `id`. */
struct api_record {
    struct capture name;
    unsigned id, argument_count, string_count;
    unsigned given_arguments; /* a bit for each of `arguments` that the record has */
    bool count_is_guessed;
    uint64_t target, arguments[MAX_ARGUMENTS];
    struct capture strings[API_MAX_STRINGS];
};

struct objc_record {
    unsigned variant;
    uint64_t receiver, selector_address;
    struct capture class_name, selector; /* either may be empty */
};
