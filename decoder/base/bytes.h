/* Numbers in byte strings. Nothing here checks a length: check a record's once, then read. */
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum { VARINT_MAX = 10 };

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint16_t load_le16(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return le16toh(value);
}

static inline uint32_t load_le32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline uint64_t load_le64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return le64toh(value);
}

static inline void store_le64(uint8_t *at, uint64_t value)
{
    value = htole64(value);
    memcpy(at, &value, sizeof value);
}

/* LEB128, for our own tables only. Returns how many bytes it took, at most VARINT_MAX. */
static inline size_t varint_store(uint8_t *at, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        at[size++] = (uint8_t)(value | 0x80);
    at[size++] = (uint8_t)value;
    return size;
}

static inline uint64_t varint_load(const uint8_t **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        if (byte < 0x80)
            return value;
    }
}

/*
 * A binary search: how many of the indexes 0 to count - 1 meet `condition`, which must be true of
 * the first so many and of no others. It names the index as `index`.
 *
 *     size_t first = count_while(i, calls.count, calls.items[i].number < number);
 */
#define count_while(index, count, condition)                                                       \
    __extension__({                                                                                \
        size_t search_low = 0;                                                                     \
        for (size_t search_high = (count); search_low < search_high;) {                            \
            const size_t index = search_low + (search_high - search_low) / 2;                      \
            if (condition)                                                                         \
                search_low = (index) + 1;                                                          \
            else                                                                                   \
                search_high = (index);                                                             \
        }                                                                                          \
        search_low;                                                                                \
    })

/* How many of the rising `values` are at most `value`. */
static inline size_t count_at_most(const uint64_t *values, size_t count, uint64_t value)
{
    return count_while(i, count, values[i] <= value);
}
