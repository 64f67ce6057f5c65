/* What the loader sees of an ELF file or a script: enough to start it, and to tell where it lies.
 */
#pragma once

#include <limits.h>

#include "decoder/base/file.h"
#include "decoder/record/protocol.h"

enum { MAX_SEGMENTS = 64 };

struct executable {
    enum { EXECUTABLE_OTHER, EXECUTABLE_SCRIPT, EXECUTABLE_ELF } kind;
    uint32_t arch;              /* its tag in a trace, or 0 if it cannot be recorded */
    char interpreter[PATH_MAX]; /* the script's, or the dynamic loader; empty if there is none */
    unsigned segment_count;
    struct segment {
        uint64_t offset, file_size, address, size;
        bool is_code;
    } segments[MAX_SEGMENTS];
};

bool executable_read(struct executable *executable, const struct file *file, struct error *error);

struct placement {
    uint64_t base, end, slide;
    unsigned extent_count;
    struct extent extents[MAX_EXTENTS]; /* the pages that its segments take, in order */
};

/* Where the whole file lies, if its code at `offset` is mapped at `address`. */
bool executable_place(const struct executable *executable, uint64_t offset, uint64_t address,
                      struct placement *placement);
