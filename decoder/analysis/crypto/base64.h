/*
 * Notices Base64 that uses no table, by what it does: four letters stored in a row are the encoding
 * of three bytes just loaded, or the other way round.
 */
#pragma once

#include "decoder/analysis/crypto/signature.h"

enum { BASE64_WINDOW = 1024, BASE64_RECENT_LOADS = 8 };

/* Starts zeroed, and belongs to one thread. */
struct base64_watch {
    uint8_t loaded[BASE64_WINDOW], stored[BASE64_WINDOW]; /* by the low bits of the address */
    uint16_t recent[BASE64_RECENT_LOADS];
    unsigned load_count;
};

/* These take accesses of one byte. */
static inline void base64_load(struct base64_watch *watch, const struct access *access)
{
    watch->loaded[access->address % BASE64_WINDOW] = (uint8_t)access->value[0];
    watch->recent[watch->load_count++ % BASE64_RECENT_LOADS] = (uint16_t)access->address;
}

void base64_store(struct base64_watch *watch, const struct step *step, const struct access *access,
                  struct clues *clues);
