/*
 * Notices look-ups in tables of small numbers, such as S-boxes. A value alone tells nothing, but it
 * tells where the table would have to start, and loads from a real one agree on that. So does one
 * load in 256 from any table, which is why a guess must then get through a trial with no miss.
 */
#pragma once

#include "decoder/analysis/crypto/signature.h"

/* After so many different entries a guess goes on trial, and after so many its loads are clues. */
enum { LOOKUP_TRIED = 3, LOOKUP_CONFIRMED = 8 };
enum { LOOKUP_TABLES = 9, LOOKUP_GUESSES = 512, LOOKUP_TRIALS = 4 };

/* For each value, where the known tables have it. Constant once made. */
struct lookup_index {
    struct lookup_place {
        uint8_t signature, offset, part;
    } places[256][LOOKUP_TABLES];
    uint8_t counts[256];
    uint16_t lengths[SIGNATURE_COUNT];
};

/* Starts zeroed, and belongs to one thread. */
struct lookups {
    struct lookup_guess {
        uint64_t key; /* the table and its start */
        struct run_point first;
        uint8_t parts[LOOKUP_CONFIRMED], count, strength;
    } guesses[LOOKUP_GUESSES];
    struct lookup_trial {
        uint64_t key, start, size; /* of size 0 if it is free */
    } trials[LOOKUP_TRIALS];
    unsigned trials_begun;
};

/* `index` must be zeroed. */
void lookup_index_make(struct lookup_index *index);

/* Takes a load whose value is below 256. */
void lookups_load(struct lookups *lookups, const struct lookup_index *index,
                  const struct step *step, const struct access *access, struct clues *clues);
