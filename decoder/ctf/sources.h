/*
 * The files that a CTF trace is made of: folders that hold a `metadata`, found by searching
 * downward, and the stream files beside each. No descriptor is kept, so there may be any number.
 * Constant once hashed, and then any thread may read.
 */
#pragma once

#include <time.h>

#include "decoder/base/task.h"
#include "decoder/ctf/metadata.h"

/* Every block of a stream file has a hash, against which each later read is checked. */
enum { CTF_BLOCK_BYTES = 4096 };

struct ctf_folder {
    char *metadata_path;
    uint32_t metadata; /* folders with the same text share one */
    uint32_t trace;    /* folders with one UUID are one trace; traces are in babeltrace2's order */
};

struct ctf_file {
    char *path;
    uint32_t folder;
    uint64_t size;
    size_t first_block;
};

struct ctf_sources {
    size_t root_length; /* the length of the prefix that all paths share */
    ARRAY(struct ctf_metadata) metadata;
    ARRAY(struct ctf_folder) folders;
    ARRAY(struct ctf_file) files; /* none is empty */
    ARRAY(uint64_t) block_hashes;
    uint32_t trace_count;
    uint64_t total_bytes;
    uint64_t hash; /* of the names and metadata, and after ctf_sources_hash() of every byte */
    struct timespec modified;
    struct ctf_diagnostics diagnostics;
};

/* `path` is a folder or a metadata file. Fills zeroed sources; close them whatever the result. */
bool ctf_sources_open(struct ctf_sources *sources, const char *path, struct error *error);
void ctf_sources_close(struct ctf_sources *sources);

/* A path as the user is shown it: relative to the trace's folder. */
static inline const char *ctf_relative(const struct ctf_sources *sources, const char *path)
{
    return path + sources->root_length;
}

static inline const char *ctf_file_name(const struct ctf_sources *sources, uint32_t file)
{
    return ctf_relative(sources, sources->files.items[file].path);
}

static inline const struct ctf_folder *ctf_file_folder(const struct ctf_sources *sources,
                                                       uint32_t file)
{
    return &sources->folders.items[sources->files.items[file].folder];
}

static inline const struct ctf_model *ctf_file_model(const struct ctf_sources *sources,
                                                     uint32_t file)
{
    return &sources->metadata.items[ctf_file_folder(sources, file)->metadata].model;
}
