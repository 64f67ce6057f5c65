#include "decoder/base/cache.h"

#include <stdlib.h>

#include "decoder/base/hash.h"

enum { BUCKETS = 1 << 14, ENTRY_OVERHEAD = 1024 };

struct cache_entry {
    struct cached item;        /* first, so that an item's address is its entry's */
    struct cache_group *group; /* NULL once evicted */
    size_t index;
    unsigned users;
    bool made; /* only these count against the budget and are in the order of use */
    struct cache_entry *bucket_next, *group_next, **group_link, *newer, *older;
};

struct cache {
    uint64_t budget;
    pthread_mutex_t lock; /* guards all below, every entry but its item, and every group */
    pthread_cond_t made;
    uint64_t used;
    struct cache_entry *newest, *oldest;
    struct cache_entry *buckets[BUCKETS];
};

struct cache *cache_open(uint64_t budget, struct error *error)
{
    struct cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        (void)fail_memory(error);
        return NULL;
    }
    cache->budget = budget;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->made, NULL);
    return cache;
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    pthread_mutex_destroy(&cache->lock);
    pthread_cond_destroy(&cache->made);
    free(cache);
}

uint64_t cache_budget(const struct cache *cache)
{
    return cache->budget;
}

/* The link that points at the entry, or the NULL one that ends its bucket. */
static struct cache_entry **find(struct cache *cache, const struct cache_group *group, size_t index)
{
    struct cache_entry **link = &cache->buckets[(hash_number((uintptr_t)group) + index) % BUCKETS];
    while (*link && ((*link)->group != group || (*link)->index != index))
        link = &(*link)->bucket_next;
    return link;
}

static void leave_order(struct cache *cache, struct cache_entry *entry)
{
    *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
    cache->used -= entry->item.size + ENTRY_OVERHEAD;
}

static void become_newest(struct cache *cache, struct cache_entry *entry)
{
    entry->newer = NULL;
    entry->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
    cache->used += entry->item.size + ENTRY_OVERHEAD;
}

static void free_if_unwanted(struct cache_entry *entry)
{
    if (entry->group || entry->users)
        return;
    free(entry->item.data);
    free(entry);
}

static void evict(struct cache *cache, struct cache_entry *entry)
{
    if (entry->made)
        leave_order(cache, entry);
    *find(cache, entry->group, entry->index) = entry->bucket_next;
    *entry->group_link = entry->group_next;
    if (entry->group_next)
        entry->group_next->group_link = entry->group_link;
    entry->group = NULL;
    free_if_unwanted(entry);
}

/* Called, and returns, with the lock held. */
static struct cache_entry *make_entry(struct cache *cache, struct cache_group *group, size_t index,
                                      cache_maker *make, void *context, struct task *task)
{
    struct cache_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        (void)fail_memory(&task->error);
        return NULL;
    }
    *entry = (struct cache_entry){
        .group = group, .index = index, .group_next = group->first, .group_link = &group->first
    };
    if (group->first)
        group->first->group_link = &entry->group_next;
    group->first = *find(cache, group, index) = entry;

    pthread_mutex_unlock(&cache->lock);
    bool made = make(context, index, &entry->item, task);
    pthread_mutex_lock(&cache->lock);
    pthread_cond_broadcast(&cache->made);
    if (!made) {
        evict(cache, entry);
        return NULL;
    }
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): evict() moves `oldest` on before it frees */
    while (cache->oldest && cache->used + entry->item.size > cache->budget)
        evict(cache, cache->oldest);
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
    entry->made = true;
    return entry;
}

struct cached *cache_get(struct cache *cache, struct cache_group *group, size_t index,
                         cache_maker *make, void *context, struct task *task)
{
    struct cache_entry *entry;
    pthread_mutex_lock(&cache->lock);
    while ((entry = *find(cache, group, index)) && !entry->made) {
        if (!task_wait(task, &cache->made, &cache->lock)) {
            pthread_mutex_unlock(&cache->lock);
            return NULL;
        }
    }
    if (entry)
        leave_order(cache, entry);
    else
        entry = make_entry(cache, group, index, make, context, task);
    if (entry) {
        become_newest(cache, entry);
        entry->users++;
    }
    pthread_mutex_unlock(&cache->lock);
    return entry ? &entry->item : NULL;
}

void cache_put(struct cache *cache, struct cached *item)
{
    struct cache_entry *entry = (struct cache_entry *)item;
    pthread_mutex_lock(&cache->lock);
    entry->users--;
    free_if_unwanted(entry);
    pthread_mutex_unlock(&cache->lock);
}

void cache_drop(struct cache *cache, struct cache_group *group, size_t index)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_entry *entry = *find(cache, group, index);
    if (entry && entry->made)
        evict(cache, entry);
    pthread_mutex_unlock(&cache->lock);
}

void cache_clear(struct cache *cache, struct cache_group *group)
{
    pthread_mutex_lock(&cache->lock);
    for (struct cache_entry *entry = group->first, *next; entry; entry = next) {
        next = entry->group_next;
        evict(cache, entry);
    }
    pthread_mutex_unlock(&cache->lock);
}
