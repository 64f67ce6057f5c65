#include "decoder/base/map.h"

#include <stdlib.h>

#include "decoder/base/hash.h"

static struct map_slot *slot_for(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, at = hash_number(key) & mask;
    while (map->slots[at].key && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static bool grow(struct map *map)
{
    struct map old = *map;
    size_t capacity = old.capacity ? old.capacity * 2 : 16;
    struct map_slot *slots = calloc(capacity, sizeof *slots);
    if (!slots)
        return false;
    map->slots = slots;
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
    return true;
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (!key)
        return map->has_zero ? (uint64_t *)&map->zero_value : NULL;
    struct map_slot *slot = map->capacity ? slot_for(map, key) : NULL;
    return slot && slot->key ? &slot->value : NULL;
}

uint64_t *map_add(struct map *map, uint64_t key)
{
    uint64_t *value = map_find(map, key);
    if (value)
        return value;
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return NULL;
    map->count++;
    if (!key) {
        map->has_zero = true;
        return &map->zero_value;
    }
    struct map_slot *slot = slot_for(map, key);
    slot->key = key;
    return &slot->value;
}

bool map_next(const struct map *map, size_t *cursor, struct map_slot *entry)
{
    while (*cursor < map->capacity) {
        *entry = map->slots[(*cursor)++];
        if (entry->key)
            return true;
    }
    *entry = (struct map_slot){ 0, map->zero_value };
    return (*cursor)++ == map->capacity && map->has_zero;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){ 0 };
}
