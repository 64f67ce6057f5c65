/* The short form in which steps.h gives the usual instruction. */
#pragma once

#include "decoder/qbdt/access.h"

/*
 * A step that makes no outside call, and changes nothing that its code does not name. Its operands
 * are all known, and they are few: see `has_few_operands` in code.h.
 */
struct plain_step {
    uint64_t number;
    uint32_t site;
    bool taken;
    const uint64_t *before, *after; /* by slot */
    /* Up to two accesses, all in one direction, each with its size and value: plain_access(). */
    const struct access_list *accesses;
    unsigned access_count, direction;
};

enum { PLAIN_ACCESS_SIZE = 32 };

ALWAYS_INLINE struct access plain_access(const struct plain_step *step, unsigned index)
{
    const uint8_t *record = access_bytes(step->accesses) + index * PLAIN_ACCESS_SIZE;
    struct access access = { .address = load_le64(record + 8),
                             .size = load_le16(record + 2),
                             .size_known = true,
                             .value_known = true };
    access_value(record + 16, access.size, access.value);
    return access;
}
