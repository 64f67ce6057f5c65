#include "decoder/analysis/memory/footprint.h"

#include "decoder/analysis/memory/events.h"

bool footprint_meets(const struct footprint *footprint, uint64_t first, uint64_t last)
{
    if (footprint->flags & FOOTPRINT_ANYWHERE)
        return true;
    uint64_t page = 0;
    first -= min_u64(first, ACCESS_MAX_VALUE - 1);
    for (const uint8_t *at = footprint->runs; at < footprint->runs + footprint->size;) {
        page += varint_load(&at);
        if (page > last >> footprint->shift)
            return false;
        page += varint_load(&at);
        if (page >= first >> footprint->shift)
            return true;
    }
    return false;
}

static void note_range(struct footprint_maker *maker, uint64_t address, uint64_t size)
{
    struct page_run run = { address >> FOOTPRINT_SHIFT, (address + size - 1) >> FOOTPRINT_SHIFT };
    maker->failed |= !array_append(&maker->runs, &run, 1);
}

void footprint_note_page(struct footprint_maker *maker, uint64_t page)
{
    maker->recent[page % FOOTPRINT_RECENT] = page + 1;
    note_range(maker, address_untagged(maker->arch, page << FOOTPRINT_SHIFT), 1);
}

void footprint_note_step(struct footprint_maker *maker, const struct trace *trace,
                         const struct step *step)
{
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (!step_access(trace, step, i, DIRECTION_READ, &access) &&
            !step_access(trace, step, i, DIRECTION_WRITE, &access))
            continue;
        struct effect range = access_range(trace->arch, &access);
        if (range.size <= ACCESS_MAX_VALUE)
            footprint_note_small(maker, access.address);
        else
            note_range(maker, range.address, range.size);
    }
}

static void note_event(void *context, const struct memory_event *event)
{
    struct footprint_maker *maker = context;
    if (event->role == MEM_ALLOCATED || event->role == MEM_RELEASED)
        maker->flags |= FOOTPRINT_USES_HEAP;
    if (event->role == MEM_UNSEEN)
        maker->flags |= FOOTPRINT_HAS_UNSEEN;
    else if (event->role != MEM_EXPOSED)
        note_range(maker, event->range.address, event->range.size);
}

void footprint_note_call(struct footprint_maker *maker, const struct trace *trace,
                         const struct replay *replay, const struct call *call)
{
    if (call_is_traced(call)) {
        maker->flags |= call_follows_unseen(trace, call) ? FOOTPRINT_HAS_UNSEEN : 0;
        return;
    }
    if (call->kind == CALL_OUTSIDE && !(call->flags & CALL_HAS_RESULT) &&
        call->first + 1 < trace_length(trace))
        maker->flags |= FOOTPRINT_BEFORE_UNWIND;
    struct event_visitor visitor = { .last = UINT64_MAX, .visit = note_event, .context = maker };
    enum peek_use use = events_of_call(trace, replay, call, &visitor);
    maker->flags |=
        (use ? FOOTPRINT_NEEDS_PEEK : 0) | (use == PEEK_FINDS_POINTERS ? FOOTPRINT_ANYWHERE : 0);
}

static int compare_runs(const void *a, const void *b)
{
    return ORDER(((const struct page_run *)a)->first, ((const struct page_run *)b)->first);
}

/* False if the runs do not fit with pages of that size. */
static bool pack(const struct footprint_maker *maker, unsigned shift, struct footprint *footprint)
{
    const struct page_run *run = maker->runs.items;
    unsigned more = shift - FOOTPRINT_SHIFT;
    footprint->shift = (uint8_t)shift;
    footprint->size = 0;
    uint64_t previous = 0;
    for (size_t i = 0; i < maker->runs.count;) {
        uint64_t first = run[i].first >> more, last = first;
        for (; i < maker->runs.count && run[i].first >> more <= last + 1; i++)
            last = max_u64(last, run[i].last >> more);
        if (footprint->size > sizeof footprint->runs - 2 * (size_t)VARINT_MAX)
            return false;
        footprint->size += varint_store(footprint->runs + footprint->size, first - previous);
        footprint->size += varint_store(footprint->runs + footprint->size, last - first);
        previous = last;
    }
    return true;
}

bool footprint_finish(struct footprint_maker *maker, struct footprint *footprint)
{
    array_sort(&maker->runs, compare_runs);
    for (unsigned shift = FOOTPRINT_SHIFT; !pack(maker, shift, footprint);)
        shift++;
    footprint->flags = maker->flags;
    array_free(&maker->runs);
    return !maker->failed;
}

void footprints_complete(struct footprint *footprints, const struct trace *trace)
{
    for (size_t i = 1; i < trace->calls.count; i++) {
        const struct call *call = &trace->calls.items[i];
        if (call->kind == CALL_BACK && call->last < trace_length(trace))
            footprints[trace_chunk_of(trace, call->last)].flags |= FOOTPRINT_HAS_UNSEEN;
    }
    for (size_t i = 0; i < trace->memory_gaps.count; i++) {
        const struct memory_gap *gap = &trace->memory_gaps.items[i];
        if (!gap->length && gap->number < trace_length(trace))
            footprints[trace_chunk_of(trace, gap->number)].flags |= FOOTPRINT_HAS_UNSEEN;
    }
    for (size_t chunk = trace->chunks.count; chunk-- > 1;)
        footprints[chunk - 1].flags |= footprints[chunk].flags & FOOTPRINT_BEFORE_UNWIND;
}
