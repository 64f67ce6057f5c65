#include "decoder/analysis/memory/shadow.h"

enum { FIRST_BUCKET_BITS = 8 };

void shadow_free(struct shadow *shadow)
{
    for (size_t i = 0; i < shadow->pages.count; i++)
        free(shadow->pages.items[i]);
    array_free(&shadow->pages);
    array_free(&shadow->buckets);
}

static void link_page(struct shadow *shadow, struct shadow_page *page)
{
    struct shadow_page **bucket = &shadow->buckets.items[shadow_bucket(shadow, page->address)];
    page->next = *bucket;
    *bucket = page;
}

static bool spread(struct shadow *shadow)
{
    size_t more = shadow->buckets.count ? shadow->buckets.count : 1 << FIRST_BUCKET_BITS;
    if (!array_add(&shadow->buckets, more))
        return false;
    shadow->shift = 64 - (unsigned)__builtin_ctzll(shadow->buckets.count);
    for (size_t i = 0; i < shadow->buckets.count; i++)
        shadow->buckets.items[i] = NULL;
    for (size_t i = 0; i < shadow->pages.count; i++)
        link_page(shadow, shadow->pages.items[i]);
    return true;
}

static struct shadow_page *take_idle_page(struct shadow *shadow)
{
    struct shadow_page *page;
    for (bool was_recent = true; was_recent; page->is_recent = false) {
        page = shadow->pages.items[shadow->hand++ % shadow->pages.count];
        was_recent = page->is_recent;
    }
    if (shadow->evict)
        shadow->evict(shadow->context, page);
    struct shadow_page **link = &shadow->buckets.items[shadow_bucket(shadow, page->address)];
    while (*link != page)
        link = &(*link)->next;
    *link = page->next;
    memset(page->cells, 0, SHADOW_PAGE * shadow->cell_size);
    shadow->has_evicted = true;
    return page;
}

static struct shadow_page *make_page(struct shadow *shadow)
{
    if ((2 * shadow->pages.count >= shadow->buckets.count && !spread(shadow)) ||
        !array_reserve(&shadow->pages, 1))
        return NULL;
    struct shadow_page *page = calloc(1, sizeof *page + SHADOW_PAGE * shadow->cell_size);
    if (page)
        shadow->pages.items[shadow->pages.count++] = page;
    return page;
}

struct shadow_page *shadow_add_page(struct shadow *shadow, uint64_t address)
{
    struct shadow_page *page = shadow->pages.count && shadow->pages.count >= shadow->most_pages
                                   ? take_idle_page(shadow)
                                   : make_page(shadow);
    if (!page) {
        shadow->failed = true;
        return NULL;
    }
    page->address = address - address % SHADOW_PAGE;
    page->is_recent = true;
    link_page(shadow, page);
    return page;
}

void shadow_each(struct shadow *shadow, uint64_t address, uint64_t size,
                 void (*take)(void *cells, size_t count))
{
    if (size / SHADOW_PAGE <= shadow->pages.count) {
        for (size_t run; (run = shadow_run(address, size)); address += run, size -= run) {
            void *cells = shadow_find(shadow, address);
            if (cells)
                take(cells, run);
        }
        return;
    }
    for (size_t i = 0; i < shadow->pages.count; i++) {
        struct shadow_page *page = shadow->pages.items[i];
        uint64_t first = max_u64(page->address, address);
        uint64_t last = min_u64(page->address + SHADOW_PAGE - 1, address + size - 1);
        if (first <= last)
            take(page->cells + first % SHADOW_PAGE * shadow->cell_size, last - first + 1);
    }
}
