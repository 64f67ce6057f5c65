/* Gathers the clues of one chunk. Any number of threads may do so with the same inspector. */
#pragma once

#include "decoder/analysis/crypto/calls.h"
#include "decoder/analysis/crypto/dictionary.h"
#include "decoder/analysis/crypto/lookups.h"
#include "decoder/analysis/crypto/site_facts.h"

struct inspector {
    const struct trace *trace;
    struct dictionary dictionary;
    struct lookup_index lookup_index;
    struct code_facts code_facts;
};

/* A zeroed one is empty. */
struct inspection {
    struct clues clues;
    ARRAY(struct crypto_call) calls;
    struct watch *watch; /* what is being followed through the chunk */
};

struct inspector *inspector_open(const struct trace *trace, struct task *task);
void inspector_close(struct inspector *inspector);

/* Empties `inspection` for a new chunk, whose steps then go to inspect_step(). */
bool inspect_begin(const struct inspector *inspector, struct inspection *inspection,
                   struct error *error);
void inspect_step(struct inspection *inspection, const struct replay *replay,
                  const struct step *step);
bool inspect_end(struct inspection *inspection, struct error *error);
void inspection_free(struct inspection *inspection);
