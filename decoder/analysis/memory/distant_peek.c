#include "decoder/analysis/memory/distant_peek.h"

#include "decoder/analysis/memory/memory_at.h"

enum { BUDGET_FOR_ONE = 32, LEAST_BUDGET = 4 };

/* A byte that the program wrote may have been changed since by a call that was given it. */
static bool is_reliable(const struct memory_byte *byte)
{
    return byte->is_known && (!byte->is_unconfirmed || byte->cause != CAUSE_WRITTEN);
}

static const struct peek_window *load_window(struct distant_peek *distant, enum peek_time time,
                                             uint64_t address, size_t size)
{
    for (unsigned i = 0; i < min_u64(distant->window_count, PEEK_WINDOWS); i++) {
        const struct peek_window *window = &distant->windows[i];
        if (window->time == time && address >= window->address && size <= window->size &&
            address - window->address <= window->size - size)
            return window;
    }
    if (distant->failed || distant->budget < LEAST_BUDGET)
        return NULL;
    struct memory_byte bytes[PEEK_WINDOW];
    size_t share = min_u64(--distant->budget, BUDGET_FOR_ONE), given = share;
    distant->failed =
        !memory_at_roughly(distant->memory, address, size, distant->number + (time == PEEK_AFTER),
                           &share, bytes, distant->task);
    distant->budget -= given - share;
    if (distant->failed)
        return NULL;
    struct peek_window *window = &distant->windows[distant->window_count++ % PEEK_WINDOWS];
    window->address = address;
    window->size = size;
    window->time = time;
    for (size_t i = 0; i < size; i++)
        window->values[i] = (int16_t)(is_reliable(&bytes[i]) ? bytes[i].value : UNKNOWN_BYTE);
    return window;
}

static void fill(void *context, enum peek_time time, uint64_t address, int16_t *values, size_t size)
{
    size = min_u64(size, PEEK_WINDOW);
    const struct peek_window *window = load_window(context, time, address, size);
    for (size_t i = 0; window && i < size; i++)
        if (values[i] == UNKNOWN_BYTE)
            values[i] = window->values[address - window->address + i];
}

const struct peek *distant_peek_at(struct distant_peek *distant, uint64_t number)
{
    distant->peek = (struct peek){ fill, distant };
    distant->window_count = number == distant->number ? distant->window_count : 0;
    distant->number = number;
    return distant->budget >= LEAST_BUDGET && !distant->failed ? &distant->peek : NULL;
}
