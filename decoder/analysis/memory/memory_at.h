/*
 * What a buffer held at a moment. Much of memory is written by code outside the trace, so each byte
 * is judged from both sides: by the last event before the moment, and by the next one after it.
 */
#pragma once

#include "decoder/analysis/memory/events.h"

enum cause {
    CAUSE_NONE, /* nothing tells of it */
    CAUSE_IMAGE,
    CAUSE_WRITTEN,
    CAUSE_PERHAPS_WRITTEN, /* by a call or an access whose extent is only bounded */
    CAUSE_GAP, /* instructions that the trace leaves out may have written it before `number` */
    CAUSE_READ,
    CAUSE_READ_LATER,
    CAUSE_REPLACED_LATER, /* by a write that has the old value */
    CAUSE_COPIED_LATER,   /* by a call, to where it is read */
    CAUSE_DISPUTED,       /* it changed unseen before the read at `number` */
};

struct memory_byte {
    uint64_t number;  /* of the instruction that is the cause, */
    uint32_t site;    /* its place, */
    const char *name; /* and the call of known effect that it made, or NULL */
    uint64_t source;  /* from which that call copied the byte, or 0 */
    uint8_t value, cause;
    bool is_known;
    bool is_unconfirmed;    /* outside code has run since, and no read follows */
    bool has_no_later_read; /* it is known from before the moment alone */
};

enum { MEMORY_AT_MOST = 1 << 16 };

/*
 * Fills in `size` bytes, 1 to MEMORY_AT_MOST, as they were just before instruction `number`, which
 * may be one past the last. `budget`, if set, bounds the chunks that are looked at, at the price of
 * unknown bytes. The trace must not be empty.
 */
bool memory_at(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
               size_t *budget, struct memory_byte *into, struct task *task);

/* The same, but it knows of a call only what its own chunk tells. For distant_peek.c. */
bool memory_at_roughly(const struct memory *memory, uint64_t address, size_t size, uint64_t number,
                       size_t *budget, struct memory_byte *into, struct task *task);
