/*
 * What a trace's metadata says, as flat tables that owe nothing to the language it was written in:
 * fields have roles instead of magic names, and references are indexes. A front end (tsdl/) fills
 * a zeroed model; from then on it is constant, and any thread may read it.
 */
#pragma once

#include <stdint.h>

#include "decoder/base/array.h"

enum { CTF_MAX_DEPTH = 64, CTF_MAX_NUMBER_BITS = 16384, CTF_UUID_BYTES = 16 };

#define CTF_NANOSECONDS 1000000000
/* Times are nanoseconds from the clock's origin. These two are not, and sort first and last. */
#define CTF_NO_TIME INT64_MIN
#define CTF_TIME_OVERFLOW INT64_MAX

enum ctf_kind {
    CTF_NUMBER,  /* an integer, an enumeration or a float */
    CTF_STRING,  /* ends at a NUL */
    CTF_TEXT,    /* an array of characters */
    CTF_STRUCT,  /* its members follow it */
    CTF_VARIANT, /* its options follow it */
    CTF_ARRAY,   /* its element follows it */
};

enum ctf_role {
    CTF_PLAIN,
    CTF_MAGIC,
    CTF_UUID,
    CTF_STREAM_CLASS,
    CTF_STREAM_INSTANCE,
    CTF_PACKET_SIZE,
    CTF_CONTENT_SIZE,
    CTF_PACKET_BEGIN,
    CTF_PACKET_END,
    CTF_PACKET_NUMBER,
    CTF_DISCARDED,
    CTF_COMPRESSION,
    CTF_ENCRYPTION,
    CTF_EVENT_CLASS,
    CTF_CLOCK,
    CTF_ROLE_COUNT,
};

/* Values `low` to `high`, as ctf_sort_key() gives them, mean `target`: a label, or an option. */
struct ctf_range {
    uint64_t low, high;
    uint32_t target;
};

/* A run of the model's ranges. Those of one label lie together, unless they are `sorted`. */
struct ctf_mapping {
    uint32_t first, count;
    bool sorted; /* rising, and no two overlap */
};

/* A scope's fields lie in the order in which they are read, each before those within it. */
struct ctf_field {
    uint8_t kind, role;
    uint8_t base;          /* in which an integer is meant to be shown */
    uint8_t exponent_bits; /* not 0 for a float */
    bool is_signed, big_endian;
    bool hidden;    /* is only framing, like all within it, and gives no value */
    bool is_simple; /* a shown little-endian number with no role, which starts a byte and fits a
                       word */
    uint32_t name;
    uint32_t end;        /* the first field that is not within this one */
    uint32_t align_mask; /* the alignment in bits, less one */
    uint32_t bits;
    uint32_t unit_bits; /* of a bit field, which never straddles two such units; else 0 */
    uint32_t slot;      /* where a number's latest value is kept for those that depend on it */
    uint32_t source;    /* the field that holds a variant's tag or an array's length, or 0 */
    /* Its size and about its number of values, if they are small, never vary and hide no role; or
     * 0. */
    uint16_t fixed_bits, fixed_values;
    struct ctf_mapping mapping;
    uint64_t length; /* of an array with no `source` */
};

struct ctf_clock {
    uint32_t name;
    uint64_t frequency;
    int64_t origin; /* the time of cycle 0 */
};

/* An unsigned little-endian number that one word holds, at a fixed place. */
struct ctf_header_field {
    uint64_t mask;
    uint32_t field, slot;
    uint8_t byte, shift, bits;
};

/* The form that most event headers take: it starts a byte, and has an id and a time alone. */
struct ctf_short_header {
    struct ctf_header_field id, time;
    uint32_t bits;      /* 0 if the header has no such form */
    uint64_t low, high; /* the ids that have it */
};

/* A scope is given by its outermost field, a structure; 0 if there is none. */
struct ctf_stream_class {
    uint64_t id;
    uint32_t packet_context, event_header, event_context;
    uint32_t first_event, event_count;
    struct ctf_clock clock; /* `frequency` is 0 if its events have no time */
    struct ctf_short_header short_header;
};

struct ctf_event_class {
    uint64_t id;
    uint32_t name, stream_class;
    uint32_t context, payload;
    uint32_t uri;
    bool has_level;
    int64_t level;
};

struct ctf_env_entry {
    uint32_t name, text;
    bool is_number, negative;
    uint64_t magnitude;
};

struct ctf_callsite {
    uint32_t event_name, function, file;
    uint64_t line, address;
};

struct ctf_model {
    ARRAY(char) strings;            /* every name is an offset into this; 0 is "" */
    ARRAY(struct ctf_field) fields; /* the first is unused */
    ARRAY(struct ctf_range) ranges;
    ARRAY(struct ctf_clock) clocks;
    ARRAY(struct ctf_stream_class) streams; /* by id */
    ARRAY(struct ctf_event_class) events;   /* by stream class, then id */
    ARRAY(struct ctf_env_entry) environment;
    ARRAY(struct ctf_callsite) callsites;
    uint32_t packet_header;
    uint32_t magic; /* the field, if every packet starts with one of 32 bits; else 0 */
    uint32_t slot_count;
    bool big_endian, has_uuid;
    uint8_t uuid[CTF_UUID_BYTES];
};

void ctf_model_free(struct ctf_model *model);

static inline const char *ctf_string(const struct ctf_model *model, uint32_t name)
{
    return model->strings.items + name;
}

static inline uint64_t ctf_aligned(uint64_t bits, const struct ctf_field *field)
{
    return (bits + field->align_mask) & ~(uint64_t)field->align_mask;
}

/* Makes values of either signedness compare as unsigned ones. */
static inline uint64_t ctf_sort_key(uint64_t value, bool is_signed)
{
    return value ^ (uint64_t)is_signed << 63;
}

/* The first range that holds `rank` and comes after `after`, which may be NULL; or NULL. */
static inline const struct ctf_range *ctf_mapping_find(const struct ctf_model *model,
                                                       const struct ctf_mapping *mapping,
                                                       uint64_t sort_key,
                                                       const struct ctf_range *after)
{
    const struct ctf_range *at = model->ranges.items + mapping->first, *end = at + mapping->count;
    if (mapping->sorted) {
        for (size_t count = mapping->count; count > 1; count -= count / 2)
            at += at[count / 2].low <= sort_key ? count / 2 : 0;
        return !after && at->low <= sort_key && sort_key <= at->high ? at : NULL;
    }
    for (at = after ? after + 1 : at; at < end; at++)
        if (at->low <= sort_key && sort_key <= at->high)
            return at;
    return NULL;
}

/* Each is NULL if there is none. */
const struct ctf_stream_class *ctf_stream_class_find(const struct ctf_model *model, uint64_t id);
const struct ctf_event_class *ctf_event_class_find(const struct ctf_model *model,
                                                   const struct ctf_stream_class *stream,
                                                   uint64_t id);
const struct ctf_env_entry *ctf_env_find(const struct ctf_model *model, const char *name);

static inline int64_t ctf_clock_time(const struct ctf_clock *clock, uint64_t cycles)
{
    if (!clock->frequency)
        return CTF_NO_TIME;
    uint64_t elapsed = cycles;
    if (clock->frequency != CTF_NANOSECONDS) {
        /* In doubles, as babeltrace2 has it, so that times agree to the last digit. */
        double scaled = 1e9 * (double)cycles / (double)clock->frequency;
        if (scaled >= 0x1p64)
            return CTF_TIME_OVERFLOW;
        elapsed = (uint64_t)scaled;
    }
    int64_t time;
    return __builtin_add_overflow(clock->origin, elapsed, &time) ? CTF_TIME_OVERFLOW : time;
}

/* A clock's value once a field of `bits` has given its low ones. They wrap at most once. */
static inline uint64_t ctf_clock_advance(uint64_t cycles, uint64_t low, unsigned bits)
{
    return cycles + ((low - cycles) & UINT64_MAX >> (64 - bits));
}

/*
 * A front end calls this last, with `hidden` as a wish. It decides which fields are only framing,
 * and fills in `is_simple`, `fixed_bits` and `short_header`.
 */
void ctf_model_finish(struct ctf_model *model);
