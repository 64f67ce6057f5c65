#include "decoder/analysis/memory/freed.h"

#include "decoder/analysis/memory/event_scan.h"

enum {
    LARGEST_BLOCK = 1 << 20, /* whose start is looked for below the bytes */
    USUAL_BLOCK = 4096,      /* the size that is assumed where the allocation is not found */
    BUDGET = 64,             /* chunks */
    MOST_EVENTS = 1 << 18,
};

struct heap_event {
    uint64_t address, number;
    uint64_t size; /* 0 for a release */
};

struct heap_history {
    uint64_t before;
    ARRAY(struct heap_event) events;
    bool is_over, failed;
};

static void visit(void *context, const struct memory_event *event)
{
    struct heap_history *history = context;
    struct heap_event seen = { event->range.address, event->step->number,
                               event->role == MEM_ALLOCATED ? event->range.size : 0 };
    if ((event->role != MEM_ALLOCATED && event->role != MEM_RELEASED) ||
        seen.number >= history->before)
        return;
    history->failed |= !array_append(&history->events, &seen, 1);
    history->is_over = history->failed || history->events.count >= MOST_EVENTS;
}

static int compare_events(const void *a, const void *b)
{
    const struct heap_event *first = a, *second = b;
    return first->address != second->address ? ORDER(first->address, second->address)
                                             : ORDER(first->number, second->number);
}

/* The size of the block that event `index` releases. */
static uint64_t released_size(const struct heap_history *history, size_t index)
{
    const struct heap_event *events = history->events.items, *release = &events[index];
    if (index && release[-1].address == release->address && release[-1].size)
        return release[-1].size;
    size_t next = count_while(i, history->events.count, events[i].address <= release->address);
    return min_u64(USUAL_BLOCK, next < history->events.count
                                    ? events[next].address - release->address
                                    : UINT64_MAX);
}

bool freed_mark(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
                struct memory_byte *bytes, struct task *task)
{
    const struct trace *trace = memory->trace;
    struct heap_history history = { .before = number };
    size_t budget = BUDGET;
    struct event_scan scan = { { address - min_u64(address, LARGEST_BLOCK), address + (size - 1),
                                 visit, &history, .skips_accesses = true },
                               .from =
                                   trace_chunk_of(trace, min_u64(number, trace_length(trace) - 1)),
                               .needs = FOOTPRINT_USES_HEAP,
                               .budget = &budget,
                               .done = &history.is_over };
    bool sound =
        event_scan_run(memory, &scan, task) && (!history.failed || fail_memory(&task->error));
    array_sort(&history.events, compare_events);
    for (size_t i = 0; sound && i < history.events.count; i++) {
        const struct heap_event *release = &history.events.items[i];
        uint64_t block = release->size ? 0 : released_size(&history, i);
        for (uint64_t at = max_u64(release->address, address);
             at - release->address < block && at - address < size; at++) {
            struct memory_byte *byte = &bytes[at - address];
            byte->is_unconfirmed |= byte->has_no_later_read && byte->number < release->number;
        }
    }
    array_free(&history.events);
    return sound;
}
