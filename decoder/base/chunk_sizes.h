/*
 * How finely a trace is cut for indexing; zero is the default of each. The command leaves them so.
 * Tests make them small, to put the edges that a long trace has everywhere in a short one.
 */
#pragma once

#include <stdint.h>

struct chunk_sizes {
    uint32_t chunk_items;   /* the most instructions in a chunk */
    uint32_t block_bytes;   /* up to which small blocks are read as one; at most the default */
    uint32_t prepass_items; /* how many are gone through twice */
};
