/* The memory accesses of one instruction, and how they are decoded. */
#pragma once

#include <stdbool.h>

#include "decoder/base/bytes.h"

enum direction { DIRECTION_READ = 1, DIRECTION_WRITE = 2 };

enum {
    ACCESS_MAX_VALUE = 16,
    ACCESS_SIZE_UNKNOWN = 1,
    ACCESS_VALUE_UNKNOWN = 4,
    ACCESS_OLD_UNKNOWN = 8
};

/* One direction of a recorded access. Values are cut to its size, low half first. */
struct access {
    uint64_t address;
    unsigned size;
    bool size_known, value_known, old_known;
    uint64_t value[2], old[2];
};

/* An instruction's accesses, still encoded. */
struct access_list;

static inline const uint8_t *access_bytes(const struct access_list *list)
{
    return (const uint8_t *)list;
}

/* `size` is at most ACCESS_MAX_VALUE. */
static inline void access_value(const uint8_t *field, unsigned size, uint64_t value[2])
{
    /* Sixteen bytes read from `size` before the zeros are a mask of that many. */
    static const uint8_t ones[2 * ACCESS_MAX_VALUE] = { 255, 255, 255, 255, 255, 255, 255, 255,
                                                        255, 255, 255, 255, 255, 255, 255, 255 };
    const uint8_t *mask = ones + ACCESS_MAX_VALUE - size;
    value[0] = load_le64(field) & load_le64(mask);
    value[1] = load_le64(field + 8) & load_le64(mask + 8);
}

/*
 * False if the access is not in that direction. One that is both has a single value, the one
 * written: what it read is its old value, if the trace has those.
 */
ALWAYS_INLINE bool access_read(const uint8_t *record, bool has_old, enum direction direction,
                               struct access *access)
{
    if (!(record[0] & direction))
        return false;
    unsigned flags = record[1], size = load_le16(record + 2);
    if (likely(!((record[0] ^ direction) | flags | (size - 1) / ACCESS_MAX_VALUE | has_old))) {
        *access = (struct access){
            .address = load_le64(record + 8), .size = size, .size_known = true, .value_known = true
        };
        access_value(record + 16, size, access->value);
        return true;
    }
    bool fits = size - 1 < ACCESS_MAX_VALUE && !(flags & ACCESS_SIZE_UNKNOWN);
    bool old_known = has_old && fits && !(flags & ACCESS_OLD_UNKNOWN);
    *access = (struct access){ .address = load_le64(record + 8),
                               .size = size,
                               .size_known = !(flags & ACCESS_SIZE_UNKNOWN) };
    if (unlikely(direction == DIRECTION_READ && (record[0] & DIRECTION_WRITE))) {
        access->value_known = old_known;
        if (old_known)
            access_value(record + 32, size, access->value);
        return true;
    }
    access->value_known = fits && !(flags & ACCESS_VALUE_UNKNOWN);
    access_value(record + 16, fits ? size : 0, access->value);
    access->old_known = old_known && direction == DIRECTION_WRITE;
    if (access->old_known)
        access_value(record + 32, size, access->old);
    return true;
}
