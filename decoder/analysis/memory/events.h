/*
 * Everything that happens to memory, as one stream of events: the recorded accesses, the effects of
 * calls, what the trace's annotations say, and the moments when code outside the trace ran. Dumps,
 * io.txt, strings, searches and taint all read this stream, so they agree on what a call did.
 *
 * A chunk's events depend on that chunk alone, unless the visitor has a `peek_for`. Any thread may
 * ask for them.
 */
#pragma once

#include "decoder/analysis/memory/call_effects.h"
#include "decoder/analysis/memory/footprint.h"

/* An indexed trace, as questions about memory need it. */
struct memory {
    const struct trace *trace;
    const struct footprint *footprints; /* by chunk */
    unsigned threads;
};

enum event_role {
    MEM_READ,
    MEM_WRITE,
    MEM_EMPTY, /* an access of no bytes, given the size 1 */
    /* With these, the range may have changed. */
    MEM_ALLOCATED,
    MEM_RELEASED,
    MEM_SCRATCH, /* the stack below an outside call */
    MEM_GAP,     /* instructions that the trace leaves out could write there */
    MEM_EXPOSED, /* an argument of a call of unknown effect points there; not in footprints */
    /* Code outside the trace ran, and any byte may have changed. The event has no range. */
    MEM_UNSEEN,
};

/* How far past a pointer a call of unknown effect is thought likely to write. */
enum { EXPOSED_SIZE = 1024 };

/* An event, and all that it points at, lasts only while it is visited. */
struct memory_event {
    struct effect range;
    enum event_role role;
    uint64_t stamp;
    const struct step *step;
    const struct replay *replay;
    const struct access *access;   /* NULL unless the instruction itself made the access */
    const uint8_t *old;            /* all the bytes that a write replaced, or NULL */
    const struct effects *effects; /* of the call that is the cause, or NULL */
    const struct effect *whole;    /* the formatted output of which this is a piece, or NULL */
    uint64_t copied_to;            /* where the call copies what it reads here, or 0 */
    /* If not 0, other threads ran during the call, which ended just before this instruction. */
    uint64_t done_before;
    bool only_shows; /* a MEM_READ that nobody made: the trace gives the bytes after a call */
};

/* Stamps order the events, also those of one instruction. None is 0. */
enum { STAMP_BITS = 10 };

/* After every event of earlier instructions, and at most that of any event of this one. */
static inline uint64_t stamp_before(uint64_t number)
{
    return (number + 1) << STAMP_BITS;
}

static inline uint64_t stamp_number(uint64_t stamp)
{
    return (stamp >> STAMP_BITS) - 1;
}

static inline bool event_is_exact_write(const struct memory_event *event)
{
    return event->role == MEM_WRITE && event->range.extent == EXTENT_EXACT;
}

/* Whether values that were known for the range should no longer be relied on. */
static inline bool event_outdates(const struct memory_event *event)
{
    return event->role == MEM_ALLOCATED || event->role == MEM_GAP || event->role == MEM_EXPOSED;
}

/* What an access of any size, at any address, may cover. It is never empty and never wraps. */
static inline struct effect access_range(const struct arch *arch, const struct access *access)
{
    uint64_t address = address_untagged(arch, access->address);
    uint64_t size = max_u64(access->size, access->size_known ? 1 : ACCESS_MAX_VALUE);
    return (struct effect){ .address = address,
                            .size = address_room(arch, address, size),
                            .extent = access->size_known ? EXTENT_EXACT : EXTENT_AT_MOST };
}

/* Whether code that the trace does not show ran just before this call of traced code began. */
bool call_follows_unseen(const struct trace *trace, const struct call *call);

/* Whether knowing more of memory might tell more exactly what the call did. */
bool effects_are_vague(const struct effects *effects);

/* Gets the events that overlap the bytes from `first` to `last`, and every MEM_UNSEEN. */
struct event_visitor {
    uint64_t first, last;
    void (*visit)(void *context, const struct memory_event *event);
    void *context;
    bool skips_accesses;
    /* Optional. Gets each outside or system call before its events, if it has any. */
    void (*begin_call)(void *context, uint32_t call, const struct effects *effects);
    /* Optional. May offer what is known beyond the chunk, for a call whose effects are vague. */
    const struct peek *(*peek_for)(void *context, const struct call *call);
};

/* Whether the chunk may have an event for any of the bytes from `first` to `last`. */
bool memory_chunk_meets(const struct memory *memory, size_t chunk, uint64_t first, uint64_t last);

/* The table's events for one outside or system call, with no step and no knowledge of memory. */
enum peek_use events_of_call(const struct trace *trace, const struct replay *replay,
                             const struct call *call, const struct event_visitor *visitor);

/* Runs a newly opened replay of `chunk` to its end, and closes it. */
bool events_of_chunk(const struct memory *memory, size_t chunk, struct replay *replay,
                     const struct event_visitor *visitor, struct error *error);
