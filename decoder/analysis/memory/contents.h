/* What the events so far have shown to be in memory. It belongs to one thread. */
#pragma once

#include "decoder/analysis/memory/events.h"
#include "decoder/analysis/memory/shadow.h"

enum content_flag {
    CONTENT_SEEN = 1 << 0,  /* `value` was there once */
    CONTENT_KNOWN = 1 << 1, /* and nothing suggests that it has changed */
    /* These two are only ever cleared by the owner, who may keep track of what is news. */
    CONTENT_CHANGED = 1 << 2,
    CONTENT_WRITTEN = 1 << 3,
};

struct content {
    uint8_t value, flags;
};

/* Of one call's range, only so many bytes get values. */
enum { CALL_BYTES_MOST = 1 << 16 };

/* Room for the values of one call's range. A zeroed one is empty. */
typedef ARRAY(int16_t) call_values;

/*
 * Works out the first bytes that a read or a write leaves, each a value or UNKNOWN_BYTE.
 * `source` gives those that it copies. False if memory ran out.
 */
bool call_values_find(call_values *values, const struct effect *range,
                      int (*source)(void *context, uint64_t address), void *context);

struct contents {
    struct shadow shadow; /* of struct content; see its `failed` */
    call_values values;
};

struct contents contents_make(size_t most_pages);
void contents_free(struct contents *contents);

/* True if it wrote a known value, or showed one that was not known. */
bool contents_take(struct contents *contents, const struct memory_event *event);

/* Sets those of the `size` values that are known, and leaves the others as they are. */
void contents_fill(const struct contents *contents, uint64_t address, int16_t *values, size_t size);
