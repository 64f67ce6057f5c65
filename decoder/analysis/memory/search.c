#include "decoder/analysis/memory/search.h"

#include "decoder/analysis/memory/contents.h"
#include "decoder/analysis/memory/event_scan.h"

enum { MOST_PAGES = 1 << 18, WINDOW = 1024 };

struct search {
    const uint8_t *pattern;
    size_t size;
    bool has_byte[256];
    uint64_t first, last;
    struct contents contents;
    ARRAY(uint64_t) matches; /* of one event */
    memory_matches *found;
    bool is_over, is_too_many;
};

/* Whether the bytes there are all known, and either new or all written again since last seen. */
static bool is_news(const struct content *cells, size_t size)
{
    unsigned all = UINT8_MAX, any = 0;
    for (size_t i = 0; i < size; i++)
        all &= cells[i].flags, any |= cells[i].flags;
    return (all & CONTENT_KNOWN) && ((any & CONTENT_CHANGED) || (all & CONTENT_WRITTEN));
}

/* Looks for matches that start at one of `count` addresses, WINDOW at most. */
static void find_matches(struct search *search, uint64_t address, size_t count)
{
    struct content cells[WINDOW + PATTERN_MOST];
    size_t size = count + search->size - 1;
    memset(cells, 0, size * sizeof *cells);
    for (size_t at = 0, run; (run = shadow_run(address + at, size - at)); at += run) {
        const struct content *page = shadow_find(&search->contents.shadow, address + at);
        if (page)
            memcpy(cells + at, page, run * sizeof *cells);
    }
    for (size_t at = 0; at + search->size <= size; at++) {
        size_t same = 0;
        while (same < search->size && cells[at + same].value == search->pattern[same])
            same++;
        if (same == search->size && is_news(cells + at, same))
            search->contents.shadow.failed |=
                !array_append(&search->matches, &(uint64_t){ address + at }, 1);
    }
}

static void mark_told(void *cells, size_t count)
{
    for (struct content *cell = cells; count--; cell++)
        cell->flags &= ~(CONTENT_CHANGED | CONTENT_WRITTEN);
}

static void tell(struct search *search, const struct memory_event *event)
{
    uint64_t number = event->step->number;
    for (size_t i = 0; i < search->matches.count; i++) {
        struct memory_match match = { number, search->matches.items[i], event->role == MEM_WRITE };
        shadow_each(&search->contents.shadow, match.address, search->size, mark_told);
        if (number < search->first || number > search->last)
            continue;
        if (search->found->count == MOST_MATCHES)
            search->is_over = search->is_too_many = true;
        else
            search->contents.shadow.failed |= !array_append(search->found, &match, 1);
    }
    search->matches.count = 0;
}

static void visit(void *context, const struct memory_event *event)
{
    struct search *search = context;
    const struct effect *range = &event->range;
    if (search->is_over || !contents_take(&search->contents, event))
        return;
    bool is_possible = !event->access;
    for (size_t i = 0; i < range->byte_count && !is_possible; i++)
        is_possible = search->has_byte[range->bytes[i]];
    if (!is_possible)
        return;
    uint64_t at = range->address - min_u64(range->address, search->size - 1);
    uint64_t last = min_u64(range->address + (min_u64(range->size, CALL_BYTES_MOST) - 1),
                            UINT64_MAX - (search->size - 1));
    for (uint64_t left = last - at + 1, count; (count = min_u64(left, WINDOW));
         at += count, left -= count)
        find_matches(search, at, count);
    tell(search, event);
    search->is_over |= search->contents.shadow.failed;
}

bool memory_search(const struct memory *memory, const uint8_t *pattern, size_t size, uint64_t first,
                   uint64_t last, memory_matches *found, struct task *task)
{
    struct search search = { .pattern = pattern,
                             .size = size,
                             .first = first,
                             .last = last,
                             .contents = contents_make(MOST_PAGES),
                             .found = found };
    for (size_t i = 0; i < size; i++)
        search.has_byte[pattern[i]] = true;
    struct event_scan scan = event_scan_of_all(memory->trace, 0, last, visit, &search);
    scan.done = &search.is_over;
    bool sound = event_scan_run(memory, &scan, task) &&
                 (!search.contents.shadow.failed || fail_memory(&task->error));
    contents_free(&search.contents);
    array_free(&search.matches);
    return sound && (!search.is_too_many ||
                     fail_limit(&task->error, "more than %d places: ask for more bytes, or a range",
                                MOST_MATCHES));
}
