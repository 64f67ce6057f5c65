/* The `source` lines of a dump: how its bytes are known, neighbours with one cause joined. */
#pragma once

#include "decoder/analysis/memory/memory_at.h"
#include "views/execution/execution.h"

/* Set `trace` and zero the rest. `lines` is the caller's to free. */
struct sources {
    const struct trace *trace;
    struct text lines;

    /* The line that is still growing, if `size` is not 0. */
    uint64_t address, size;
    struct memory_byte first, last;
    struct span numbers;
    uint32_t lowest_site, highest_site;
};

/* Takes the bytes in the order of their addresses. */
void sources_add(struct sources *sources, uint64_t address, const struct memory_byte *byte);
void sources_finish(struct sources *sources);
