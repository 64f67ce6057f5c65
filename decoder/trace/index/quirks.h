/*
 * Works out the habits of the recorder that wrote a trace. Only evidence that does not depend on a
 * guess counts for or against that guess.
 */
#pragma once

#include "decoder/trace/replay/state.h"

struct quirk_evidence {
    struct quirks quirks; /* as they now seem; the trace has those of this attempt */
    int64_t pair_votes;   /* for pairs, less those for halves */
    bool has_assumed_vector, has_confirmed_vector;
};

/* Makes the first guesses. */
void quirks_guess(struct indexer *indexer);

/* For each attempt: puts the quirks in force as they now seem. */
void quirks_apply(struct indexer *indexer);

/* Whether the quirks have changed since this attempt began, so that another is worth making. */
bool quirks_changed(struct indexer *indexer);

/* At the end of the trace: notes which guesses remain unproved. */
void quirks_finish(struct indexer *indexer);

/* See observer.h. */
void quirks_see_anchor(struct indexer *indexer, const uint8_t *anchor);
void quirks_see_diffs(struct indexer *indexer, uint64_t slots);
void quirks_see_vector_writes(struct indexer *indexer, uint64_t written, uint64_t listed);
void quirks_see_syscall(struct indexer *indexer, bool has_diff);
