/*
 * Notices Base64 with a custom alphabet, by its look-ups: four loads from one table whose indexes
 * are the six-bit groups of three bytes that were just loaded. That also tells where the table
 * starts.
 */
#pragma once

#include "decoder/analysis/crypto/signature.h"

enum { BASE64_LETTERS = 64, TABLE_RECENT_LOADS = 16 };

/* Starts zeroed, and belongs to one thread. */
struct base64_table_watch {
    struct recent_load {
        uint64_t address, value;
        unsigned size;
    } loads[TABLE_RECENT_LOADS];
    unsigned load_count;
};

/* Takes a load of up to 8 bytes. The group of a clue is the address of the table. */
void base64_table_load(struct base64_table_watch *watch, const struct step *step,
                       const struct access *access, struct clues *clues);
