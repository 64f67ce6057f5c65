/*
 * All that happens to memory, as one stream: the recorded accesses, the effects of calls, and the
 * moments at which code that the trace does not show had its chance. A chunk's touches depend on
 * that chunk alone. Any thread may ask for them.
 */
#pragma once

#include "decoder/abi/effects/effects.h"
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
    /* The range may have changed, by the way: */
    MEM_ALLOCATED,
    MEM_RELEASED,
    MEM_SCRATCH, /* the stack below an outside call */
    MEM_EXPOSED, /* an argument of a call of unknown effect points there; not in footprints */
    /* Any byte may have changed. It has no range. */
    MEM_UNSEEN,
};

/* It and what it points at last only while it is visited. */
struct memory_event {
    struct effect range;
    enum event_role role;
    uint64_t stamp;
    const struct step *step;
    const struct replay *replay;
    const struct access *access; /* NULL for what a call does */
    const uint8_t *old;          /* all the bytes that a write replaced, or NULL */
    const char *name;            /* of the call, if its effects are known; it lasts for ever */
    uint64_t copied_to;          /* where the call copies what it reads here, or 0 */
};

/* Stamps order the touches, those of one instruction too. None is 0. */
enum { STAMP_BITS = 10 };

/* After every touch of earlier instructions, and at most that of any touch of this one. */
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
static inline bool call_follows_unseen(const struct call *call)
{
    return call->kind == CALL_BACK || (call->kind == CALL_ROOT && call->first);
}

/* Gets the touches that overlap the bytes from `first` to `last`, and every MEM_UNSEEN. */
struct event_visitor {
    uint64_t first, last;
    void (*visit)(void *context, const struct memory_event *event);
    void *context;
};

/* Those of one outside or system call, with no step, and with no knowledge of memory. */
enum peek_use events_of_call(const struct trace *trace, const struct replay *replay,
                             const struct call *call, const struct event_visitor *visitor);

/* Runs a newly opened replay of `chunk` to its end, and closes it. */
bool events_of_chunk(const struct memory *memory, size_t chunk, struct replay *replay,
                     const struct event_visitor *visitor, struct error *error);
