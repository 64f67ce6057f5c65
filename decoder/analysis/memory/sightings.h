/* Where and when some bytes lay in memory, however many accesses, in whatever order, it took. */
#pragma once

#include "decoder/analysis/memory/touch.h"

enum { PATTERN_MOST = 255, MOST_SIGHTINGS = 1 << 20 };

struct sighting {
    uint64_t number, address;
    bool is_written; /* or read */
};

typedef ARRAY(struct sighting) sightings;

/*
 * Appends, in order, those of instructions `first` to `last`, which must exist; what came before
 * them is replayed too. Fails past MOST_SIGHTINGS. The caller frees `found` either way.
 */
bool sightings_find(const struct memory *memory, const uint8_t *pattern, size_t size,
                    uint64_t first, uint64_t last, sightings *found, struct task *task);
