/*
 * What is wrong or odd about a trace, as messages for the user. A zeroed one is empty. It holds no
 * pointer but its arrays', so it can be saved. Messages may hold bytes from the trace.
 */
#pragma once

#include <stdint.h>

#include "decoder/base/array.h"

enum { CTF_MAX_NOTES = 100 };

struct ctf_notes {
    ARRAY(char) text; /* the first CTF_MAX_NOTES messages, each ended by a NUL */
    uint64_t count;
    bool failed; /* memory ran out: the owner checks this once */
};

struct ctf_findings {
    struct ctf_notes damage, warnings;
};

void ctf_note(struct ctf_notes *notes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline bool ctf_findings_failed(const struct ctf_findings *findings)
{
    return findings->damage.failed || findings->warnings.failed;
}

void ctf_findings_free(struct ctf_findings *findings);
