/* Where and when some bytes lay in memory, however many accesses, in whatever order, it took. */
#pragma once

#include "decoder/analysis/memory/events.h"

enum { PATTERN_MOST = 255, MOST_MATCHES = 1 << 20 };

struct memory_match {
    uint64_t number, address;
    bool is_written; /* or read */
};

typedef ARRAY(struct memory_match) memory_matches;

/*
 * Appends, in order, those of instructions `first` to `last`, which must exist; what came before
 * them is replayed too. Fails past MOST_MATCHES. The caller frees `found` either way.
 */
bool memory_search(const struct memory *memory, const uint8_t *pattern, size_t size, uint64_t first,
                   uint64_t last, memory_matches *found, struct task *task);
