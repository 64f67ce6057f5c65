/* Which bytes one call read before writing them, and which it left written. io.c groups them. */
#pragma once

#include "decoder/memory/shadow.h"
#include "decoder/memory/touch.h"

enum side { SIDE_IN, SIDE_OUT, SIDE_COUNT };

struct passage {
    uint16_t site; /* of the instruction that touched it */
    uint8_t value;
    bool is_used : 1, has_value : 1;
    bool is_own : 1; /* on the way out: the call has written it, even if it has freed it since */
};

struct traffic_cell {
    struct passage sides[SIDE_COUNT];
};

enum { TRAFFIC_MOST_PAGES = 1 << 17 };

/*
 * Follows a complete call of traced code with its callees. `shadow` gets a struct traffic_cell for
 * each byte outside their stack frames, and is the caller's to free even after a failure.
 */
bool traffic_follow(const struct memory *memory, const struct call *call, struct shadow *shadow,
                    struct task *task);
