/* Which bytes one call read before writing them, and which it left written. io.c groups them. */
#pragma once

#include "decoder/analysis/memory/events.h"
#include "decoder/analysis/memory/shadow.h"

enum side { SIDE_IN, SIDE_OUT, SIDE_COUNT };

/* One byte on one side. */
struct byte_use {
    unsigned value : 8, is_used : 1, has_value : 1;
    /* On the way out: the call has written it, even if it has freed it since. */
    unsigned is_own : 1;
    /* On the way in: `value` was first read after code of unknown effect had run. */
    unsigned is_late : 1;
    unsigned is_guessed : 1; /* a call's range covers it whose length is only bounded */
    /* Digests of the instruction and the function that used it, or of a library call's range. */
    unsigned site : 12, function : 7;
};

struct call_byte {
    struct byte_use sides[SIDE_COUNT];
};

enum {
    CALL_BYTES_MOST_PAGES = 1 << 17,
    DATA_REACH = 64 << 20, /* how far past its code a module's data is taken to lie */
};

static inline bool is_module_data(const struct trace *trace, uint64_t address, uint64_t number)
{
    if (!modules_are_listed(trace->modules))
        return address >= trace->header.module_base &&
               address < trace->facts.highest_pc + DATA_REACH;
    return modules_find(trace->modules, address, number) != NO_MODULE;
}

/*
 * Follows a complete call of traced code with its callees. `shadow` gets a struct call_byte for
 * each byte outside their stack frames, and is the caller's to free even after a failure.
 * `has_unseen` tells whether code of unknown effect ran meanwhile.
 */
bool call_bytes_collect(const struct memory *memory, const struct call *call, struct shadow *shadow,
                        bool *has_unseen, struct task *task);
