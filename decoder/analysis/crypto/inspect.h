/* Gathers the clues of one chunk. Any number of threads may do so with the same inspector. */
#pragma once

#include "decoder/analysis/crypto/calls.h"
#include "decoder/analysis/crypto/dictionary.h"
#include "decoder/analysis/crypto/lookups.h"
#include "decoder/analysis/crypto/marks.h"

struct inspector {
    const struct trace *trace;
    struct dictionary dictionary;
    struct lookup_index lookup_index;
    struct marks marks;
};

/* A zeroed one is empty. */
struct inspection {
    struct clues clues;
    ARRAY(struct crypto_call) calls;
};

struct inspector *inspector_open(const struct trace *trace, struct task *task);
void inspector_close(struct inspector *inspector);

/* Replaces what `inspection` holds. */
bool inspect_chunk(const struct inspector *inspector, size_t chunk, struct inspection *inspection,
                   struct error *error);
void inspection_free(struct inspection *inspection);
