/*
 * Recently made byte strings, kept within one byte budget. Any thread may call these.
 * An item never changes once handed out, so reading it takes no lock, and it outlives eviction
 * until it is put. The newest item stays even if it alone is over the budget.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "decoder/base/task.h"

struct cache;

struct cached {
    void *data; /* from malloc() */
    size_t size;
};

/* The items of one owner, who tells them apart by an index. Zero it; the cache does the rest. */
struct cache_group {
    struct cache_entry *first;
};

typedef bool cache_maker(void *context, size_t index, struct cached *made, struct task *task);

struct cache *cache_open(uint64_t budget, struct error *error);
/* Every group must have been cleared. */
void cache_close(struct cache *cache);
uint64_t cache_budget(const struct cache *cache);

/* Gives an item until cache_put(), making it or waiting for its maker if need be. NULL on failure.
 */
struct cached *cache_get(struct cache *cache, struct cache_group *group, size_t index,
                         cache_maker *make, void *context, struct task *task);
void cache_put(struct cache *cache, struct cached *item);

/* Evicts one item, if it is there. */
void cache_drop(struct cache *cache, struct cache_group *group, size_t index);

/* Evicts a group's items. No cache_get() on it may be under way. */
void cache_clear(struct cache *cache, struct cache_group *group);
