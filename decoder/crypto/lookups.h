/*
 * Notices look-ups in tables of small numbers, such as S-boxes. A value alone tells nothing, but it
 * tells where the table would have to start, and loads from a real one agree on that.
 */
#pragma once

#include "decoder/crypto/signature.h"

enum { LOOKUP_TABLES = 9, LOOKUP_GUESSES = 512 };

/* For each value, where the known tables have it. Constant once made. */
struct lookup_index {
    struct lookup_place {
        uint8_t signature, offset, part;
    } places[256][LOOKUP_TABLES];
    uint8_t counts[256];
};

/* Starts zeroed, and belongs to one thread. */
struct lookups {
    struct lookup_guess {
        uint64_t key; /* the table and its start */
        struct sighting first;
        struct parts parts;
        uint8_t count, strength;
    } guesses[LOOKUP_GUESSES];
};

/* `index` must be zeroed. */
void lookup_index_make(struct lookup_index *index);

/* Takes a load whose value is below 256. */
void lookups_load(struct lookups *lookups, const struct lookup_index *index,
                  const struct step *step, const struct access *access, struct clues *clues);
