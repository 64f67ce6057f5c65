/*
 * A cell of the owner's choosing for each byte of the traced program's memory, in small pages that
 * are made on first need. It belongs to one thread.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"

enum { SHADOW_PAGE = 64 };

struct shadow_page {
    uint64_t address;
    struct shadow_page *next; /* in its bucket */
    bool is_recent;
    _Alignas(8) uint8_t cells[];
};

/* Set the first fields and zero the rest. */
struct shadow {
    size_t cell_size, most_pages;
    /* Past `most_pages`, one that has lain idle is used again, after this has seen it, if set. */
    void (*evict)(void *context, struct shadow_page *page);
    void *context;

    ARRAY(struct shadow_page *) pages, buckets;
    unsigned shift;
    size_t hand;
    bool has_evicted, failed; /* the second if memory ran out */
};

void shadow_free(struct shadow *shadow);
struct shadow_page *shadow_add_page(struct shadow *shadow, uint64_t address);

static inline size_t shadow_bucket(const struct shadow *shadow, uint64_t address)
{
    return address / SHADOW_PAGE * 0x9e3779b97f4a7c15 >> shadow->shift;
}

/* The cell of a byte, or NULL. Those of the rest of its page follow it: see shadow_run(). */
static inline void *shadow_find(const struct shadow *shadow, uint64_t address)
{
    if (!shadow->buckets.count)
        return NULL;
    struct shadow_page *page = shadow->buckets.items[shadow_bucket(shadow, address)];
    while (page && page->address != address - address % SHADOW_PAGE)
        page = page->next;
    if (!page)
        return NULL;
    page->is_recent = true;
    return page->cells + address % SHADOW_PAGE * shadow->cell_size;
}

/* The same, zeroed if it is new. NULL if memory ran out. Other cells may be evicted for it. */
static inline void *shadow_add(struct shadow *shadow, uint64_t address)
{
    void *cell = shadow_find(shadow, address);
    struct shadow_page *page = cell ? NULL : shadow_add_page(shadow, address);
    return page ? page->cells + address % SHADOW_PAGE * shadow->cell_size : cell;
}

/* How many of `size` bytes from `address` on have their cells in a row. */
static inline size_t shadow_run(uint64_t address, uint64_t size)
{
    return min_u64(size, SHADOW_PAGE - address % SHADOW_PAGE);
}

/* Hands on the cells that exist in a range of any size, some at a time and in no order. */
void shadow_each(struct shadow *shadow, uint64_t address, uint64_t size,
                 void (*take)(void *cells, size_t count));
