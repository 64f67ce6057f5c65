/*
 * Reads stream files. They are hashed once, block by block, and every read is checked against that,
 * so all passes see the same bytes or fail. A zeroed window is empty, and belongs to one thread.
 */
#pragma once

#include "decoder/ctf/sources.h"

/* Fills in `block_hashes`, and folds them into `hash`. It must come before any window is loaded. */
bool ctf_sources_hash(struct ctf_sources *sources, unsigned threads, struct task *task);

struct ctf_window {
    ARRAY(uint8_t) bytes; /* CTF_READ_SLACK more are readable */
    uint32_t file;
    uint64_t file_offset;
};

/* Makes the window hold at least these bytes, cut at the end of the file. */
bool ctf_window_load(struct ctf_window *window, const struct ctf_sources *sources, uint32_t file,
                     uint64_t file_offset, size_t size, struct error *error);

/* Returns how many bytes the window holds from that offset on. */
static inline size_t ctf_window_held(const struct ctf_window *window, uint32_t file,
                                     uint64_t file_offset)
{
    uint64_t skip = file_offset - window->file_offset;
    return window->file == file && skip < window->bytes.count ? window->bytes.count - skip : 0;
}

static inline const uint8_t *ctf_window_at(const struct ctf_window *window, uint64_t file_offset)
{
    return window->bytes.items + (file_offset - window->file_offset);
}

/* Finds where the zeros at the end of the file start. If there are none, that is its size. */
bool ctf_file_used_bytes(const struct ctf_sources *sources, uint32_t file, uint64_t *used,
                         struct task *task);
