/* Runs a program under the Valgrind tool, and writes its trace. Call it before starting threads. */
#pragma once

#include "decoder/base/error.h"

#include <stdint.h>

struct recording {
    const char *trace;
    bool overwrite;
    char *const *command; /* the program and its arguments, then NULL */
    const char *const *modules;
    unsigned module_count;
    const char *function;
    uint64_t limit; /* in instructions; 0 for none */
    unsigned threads;

    /* Called a few times a second, unless it is NULL. `is_busy` is false while the program waits.
     */
    void (*progress)(void *context, uint64_t instructions, uint64_t bytes, bool is_busy);
    /* Called once the file is whole, which after a limit or an exec is before the program ends. */
    void (*finished)(void *context, uint64_t instructions, uint64_t bytes, const char *ended);
    /* What the user should know, though the trace is sound. */
    void (*warn)(void *context, const char *message);
    void *context;
};

/*
 * Sets `*status` as a shell would if the program ran, even if the result is false. A file with no
 * instructions is not kept.
 */
bool recording_run(const struct recording *recording, int *status, struct error *error);
