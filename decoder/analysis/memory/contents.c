#include "decoder/analysis/memory/contents.h"

bool call_values_find(call_values *values, const struct effect *range,
                      int (*source)(void *context, uint64_t address), void *context)
{
    size_t count = min_u64(range->size, CALL_BYTES_MOST);
    bool is_exact = range->extent == EXTENT_EXACT;
    /* The copy of a string goes on for as long as its source is known. */
    bool finds_end = range->extent == EXTENT_STRING && range->kind == EFFECT_COPY;
    if (is_exact ? range->kind == EFFECT_READ && !range->ends_in_nul : !finds_end)
        count = min_u64(count, range->byte_count);
    values->count = 0;
    if (!array_reserve(values, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        int value = effect_byte(range, i);
        if (value < 0 && range->kind == EFFECT_COPY)
            value = source(context, range->source + i);
        values->items[i] = (int16_t)value;
        if (finds_end && value <= 0)
            count = i + !value;
    }
    values->count = count;
    return true;
}

struct contents contents_make(size_t most_pages)
{
    return (struct contents){ .shadow = { sizeof(struct content), .most_pages = most_pages } };
}

void contents_free(struct contents *contents)
{
    shadow_free(&contents->shadow);
    array_free(&contents->values);
}

static int known_byte(void *context, uint64_t address)
{
    const struct content *cell = shadow_find(&((struct contents *)context)->shadow, address);
    return cell && (cell->flags & CONTENT_KNOWN) ? cell->value : UNKNOWN_BYTE;
}

void contents_fill(const struct contents *contents, uint64_t address, int16_t *values, size_t size)
{
    for (size_t at = 0, run; (run = shadow_run(address + at, size - at)); at += run) {
        const struct content *cells = shadow_find(&contents->shadow, address + at);
        for (size_t i = 0; cells && i < run; i++)
            if (cells[i].flags & CONTENT_KNOWN)
                values[at + i] = cells[i].value;
    }
}

static void doubt(void *cells, size_t count)
{
    for (struct content *cell = cells; count--; cell++)
        cell->flags &= ~CONTENT_KNOWN;
}

static void forget(void *cells, size_t count)
{
    memset(cells, 0, count * sizeof(struct content));
}

ALWAYS_INLINE bool set_byte(struct content *cell, uint8_t value, bool writes)
{
    bool differs = cell->value != value || !(cell->flags & CONTENT_SEEN);
    bool is_news = writes || differs || !(cell->flags & CONTENT_KNOWN);
    cell->value = value;
    cell->flags |= CONTENT_SEEN | CONTENT_KNOWN | (differs ? CONTENT_CHANGED : 0) |
                   (writes ? CONTENT_WRITTEN : 0);
    return is_news;
}

static bool take_access(struct contents *contents, const struct effect *range, bool writes)
{
    bool is_news = false;
    for (size_t at = 0, run; (run = shadow_run(range->address + at, range->size - at)); at += run) {
        struct content *cells = shadow_add(&contents->shadow, range->address + at);
        for (size_t i = 0; cells && i < run; i++)
            is_news |= set_byte(&cells[i], range->bytes[at + i], writes);
    }
    return is_news;
}

bool contents_take(struct contents *contents, const struct memory_event *event)
{
    const struct effect *range = &event->range;
    bool writes = event->role == MEM_WRITE, is_news = false;
    if (event->access && range->byte_count)
        return take_access(contents, range, writes);
    if (event_outdates(event))
        shadow_each(&contents->shadow, range->address, range->size, doubt);
    if (event->role > MEM_WRITE)
        return false;
    contents->shadow.failed |= !call_values_find(&contents->values, range, known_byte, contents);
    if (writes)
        shadow_each(&contents->shadow, range->address, range->size,
                    range->extent == EXTENT_EXACT ? forget : doubt);
    for (size_t i = 0; i < contents->values.count; i++) {
        int value = contents->values.items[i];
        struct content *cell = value < 0 ? NULL : shadow_add(&contents->shadow, range->address + i);
        is_news |= cell && set_byte(cell, (uint8_t)value, writes);
    }
    return is_news;
}
