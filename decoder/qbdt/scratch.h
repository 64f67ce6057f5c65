/*
 * A file with no name for the blocks that had to be cut again: those of one huge frame, and the
 * start of a frame that is cut short. Only the indexing thread appends; any thread may read `file`.
 */
#pragma once

#include "decoder/base/file.h"
#include "decoder/base/saved.h"

struct scratch {
    struct file file; /* opened by the first append */
    bool nocache, in_memory;
};

static inline struct scratch scratch_empty(bool nocache)
{
    return (struct scratch){ .file.fd = -1, .nocache = nocache };
}

/* If the disk is full, the file moves to memory. */
bool scratch_append(struct scratch *scratch, const void *bytes, size_t size, struct error *error);

/* Saves the file's bytes with the index, or loads them into an empty one. */
void scratch_saved(struct scratch *scratch, struct saved *saved);
