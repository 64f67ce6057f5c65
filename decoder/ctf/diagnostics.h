/*
 * Messages that tell the user what is wrong or unusual in a trace. A zeroed set is empty. Its only
 * pointers are those of its arrays, so it can be saved. Messages may hold bytes from the trace.
 */
#pragma once

#include <stdint.h>

#include "decoder/base/array.h"

enum { CTF_MAX_MESSAGES = 100 };

struct ctf_messages {
    ARRAY(char) text; /* the first CTF_MAX_MESSAGES messages, each ended by a NUL */
    uint64_t count;
    bool failed; /* memory ran out: the owner checks this once */
};

struct ctf_diagnostics {
    struct ctf_messages damage, warnings;
};

void ctf_message_add(struct ctf_messages *messages, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool ctf_diagnostics_failed(const struct ctf_diagnostics *diagnostics)
{
    return diagnostics->damage.failed || diagnostics->warnings.failed;
}

void ctf_diagnostics_free(struct ctf_diagnostics *diagnostics);
