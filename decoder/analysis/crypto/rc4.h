/*
 * Notices RC4, which has no constants, by its stores to S[j]: each lies as many cells past the one
 * before, modulo 256, as the value that it stores, plus a byte just loaded in the key schedule.
 */
#pragma once

#include "decoder/analysis/crypto/signature.h"

enum { RC4_RECENT_STORES = 8 };

/* Stores that each follow from the one before. */
struct rc4_chain {
    struct run_point first;
    uint64_t low, high; /* their addresses */
    unsigned length;
};

/* Starts zeroed, and belongs to one thread. */
struct rc4_watch {
    uint32_t load_count, loaded_at[256];
    unsigned store_count;
    uint64_t addresses[RC4_RECENT_STORES];
    struct rc4_chain chains[RC4_RECENT_STORES][2]; /* that end there: schedule, then stream */
};

/* These take accesses whose values are below 256. */
static inline void rc4_load(struct rc4_watch *watch, const struct access *access)
{
    watch->loaded_at[access->value[0]] = ++watch->load_count;
}

void rc4_store(struct rc4_watch *watch, const struct step *step, const struct access *access,
               struct clues *clues);
