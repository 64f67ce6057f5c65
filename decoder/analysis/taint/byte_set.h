/*
 * A sparse set of bytes of memory, each with its value where that is known. A zeroed one is empty.
 * It takes no lock. A `mask` has a bit for each of the 64 bytes from its `address` on.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/error.h"
#include "decoder/base/map.h"

enum { SET_LINE = 64, MAX_SET_LINES = 1 << 19 };

struct byte_line {
    uint64_t address, mask;
    uint64_t known;   /* those whose value is in `values` */
    uint64_t covered; /* those that a call may have written, and which need no other explanation */
    uint64_t guessed; /* those that are here only because a call's range was guessed */
    uint8_t values[SET_LINE];
};

/* A call of unknown effect that was given a pointer, `distance` below the bytes in `mask`. */
struct suspect {
    uint64_t mask, number;
    uint32_t call;
    uint16_t distance;
    bool is_close; /* followed bytes begin near the pointer, and run on as far as these */
};

struct set_line {
    struct byte_line bytes; /* aligned */
    struct suspect suspect;
};

struct byte_lines {
    ARRAY(struct byte_line) list;
};

struct byte_set {
    ARRAY(struct set_line) lines;
    struct map places; /* in `lines`, by address */
    size_t occupied;   /* lines that are not empty */
    size_t sweep_at;
    /* Once either is set, the set lacks bytes that were added. */
    bool is_full, failed;
};

void byte_set_free(struct byte_set *set);

/* False, with the reason, if the set has lost bytes. */
bool byte_set_check(const struct byte_set *set, struct error *error);

/* The line that holds an address, or NULL. The pointer holds until something is added. */
struct set_line *byte_set_line(const struct byte_set *set, uint64_t address);

/* Which of those bytes are in the set. */
uint64_t byte_set_mask(const struct byte_set *set, uint64_t address, uint64_t mask);

/* Which are in it with another value than `values` has for them. */
uint64_t byte_set_differing(const struct byte_set *set, uint64_t address, uint64_t mask,
                            const uint8_t *values);

/* `values` is read only where `known` says. A byte that is there keeps a value that it has. */
void byte_set_add(struct byte_set *set, uint64_t address, uint64_t mask, uint64_t known,
                  const uint8_t *values);

/* Adds those of the bytes that are not there yet, as guessed. byte_set_add() makes them certain. */
void byte_set_add_guessed(struct byte_set *set, uint64_t address, uint64_t mask);
void byte_set_remove(struct byte_set *set, uint64_t address, uint64_t mask);

/* Ranges of any size. They do not wrap. */
void byte_set_add_range(struct byte_set *set, uint64_t address, uint64_t size,
                        const uint8_t *values, uint64_t value_count);
void byte_set_remove_range(struct byte_set *set, uint64_t address, uint64_t size);

/* Replaces `found` with what the set has from `first` to `last`, in rising order. */
void byte_set_collect(struct byte_set *set, uint64_t first, uint64_t last,
                      struct byte_lines *found);
