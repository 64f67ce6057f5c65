/* Every step of every candidate, compressed chunk by chunk. Once filled, any thread may read it. */
#pragma once

#include "decoder/base/saved.h"

enum { STEP_LIST_MAX_BYTES = 128 << 20 };

struct dispatch_step {
    uint64_t first, last;
    uint32_t operation;
};

typedef ARRAY(struct dispatch_step) dispatch_steps;

struct packed_steps {
    uint64_t offset, candidates; /* a bit for each that has steps here, modulo 64 */
    uint32_t size, count;
};

/* A zeroed one is empty. */
struct step_list {
    ARRAY(struct packed_steps) chunks;
    ARRAY(uint8_t) bytes;
    ARRAY(struct dispatch_step) late; /* those that end after their chunk, sorted by the owner */
    ARRAY(uint32_t) renumbering;      /* of operations, set by the owner when all are added */
    bool is_full;                     /* so some chunks lack their steps */
    struct ZSTD_CCtx_s *compressor;
};

/* Adds the steps that begin in the next chunk. One that has not ended has a `last` of 0. */
bool step_list_add(struct step_list *list, const dispatch_steps *steps, uint64_t chunk_first,
                   uint64_t candidates, struct error *error);

/* Fills an empty array with the steps that begin in the chunk, in order. */
bool step_list_read(const struct step_list *list, size_t chunk, uint64_t chunk_first,
                    dispatch_steps *steps, struct error *error);

void step_list_saved(struct step_list *list, struct saved *saved);
void step_list_free(struct step_list *list);
