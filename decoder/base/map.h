/* A hash table from 64-bit keys to 64-bit values. A zeroed one is empty. It takes no lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots; /* key 0 marks a free one */
    size_t capacity, count;
    bool has_zero;
    uint64_t zero_value;
};

/* The key's value, or NULL. The pointer holds until the next map_add(). */
uint64_t *map_find(const struct map *map, uint64_t key);

/* The key's value, which is 0 if the key is new. NULL if memory ran out. */
uint64_t *map_add(struct map *map, uint64_t key);

/* Steps through the entries in no order; `cursor` starts at 0. */
bool map_next(const struct map *map, size_t *cursor, struct map_slot *entry);

void map_free(struct map *map);
