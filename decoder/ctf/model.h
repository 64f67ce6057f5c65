/*
 * What a trace's metadata says, as flat tables that are the same for CTF 1.8 and CTF 2. Fields have
 * roles instead of special names, and references are indexes. A front end (tsdl/ or json/) fills a
 * zeroed model. From then on it is constant, and any thread may read it.
 */
#pragma once

#include <stdint.h>

#include "decoder/base/array.h"
#include "decoder/base/map.h"

enum {
    CTF_MAX_DEPTH = 64,
    CTF_MAX_FIELDS = 1 << 20,
    CTF_MAX_RANGES = 1 << 22,
    CTF_MAX_NUMBER_BITS = 16384,
    CTF_UUID_BYTES = 16,
};

#define CTF_NANOSECONDS 1000000000
/* Times are nanoseconds from the clock's origin. These two special values sort first and last. */
#define CTF_NO_TIME INT64_MIN
#define CTF_TIME_OVERFLOW INT64_MAX

#define CTF_UNIX_EPOCH "unix-epoch"

enum ctf_kind {
    CTF_NUMBER,   /* an integer, an enumeration, a float, a boolean or an array of bits */
    CTF_STRING,   /* ends at a NUL */
    CTF_TEXT,     /* a string that fills a given number of bytes */
    CTF_BLOB,     /* a given number of bytes */
    CTF_STRUCT,   /* its members follow it */
    CTF_VARIANT,  /* its options follow it */
    CTF_OPTIONAL, /* its one option follows it, and may be absent */
    CTF_ARRAY,    /* its element follows it */
};

/* How a number is shown. */
enum ctf_notation { CTF_AS_INTEGER, CTF_AS_BITS, CTF_AS_FLAGS, CTF_AS_BOOLEAN };

/* The parts of a packet and of an event, in the order in which they are read. */
enum ctf_scope {
    CTF_PACKET_HEADER,
    CTF_PACKET_CONTEXT,
    CTF_EVENT_HEADER,
    CTF_STREAM_CONTEXT,
    CTF_EVENT_CONTEXT,
    CTF_PAYLOAD,
    CTF_SCOPE_COUNT,
};

/* What a field tells the reader about its packet or event. */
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

/*
 * The values from `low` to `high`, as ctf_sort_key() gives them, select `target`, which is a label
 * or an option. In a bit map, `low` is instead a mask of the bits that set the flag `target`.
 */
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
    uint8_t kind, role, notation;
    uint8_t base;            /* the base in which an integer is shown */
    uint8_t exponent_bits;   /* not 0 for a float */
    uint8_t wide_char_bytes; /* 2 for a string in UTF-16, 4 for UTF-32, and otherwise 0 */
    bool is_signed, big_endian;
    bool is_reversed; /* its bits are in the opposite of the usual order for its byte order */
    bool is_varint;   /* it is encoded as LEB128, and `bits` is 64 */
    bool hidden;      /* neither it nor anything inside it is shown or yields a value */
    /*
     * A conditional number is a length or a selector that lies inside an option, and so may be
     * absent. The slot after its own says whether it was read. The variant or optional around it
     * `has_conditional`, and clears that slot.
     */
    bool is_conditional, has_conditional;
    uint16_t more_roles; /* a bit for each role that it has besides `role` */
    uint32_t name;
    uint32_t end;        /* the first field that is not inside this one */
    uint32_t align_mask; /* the alignment in bits, less one */
    uint32_t bits;
    uint32_t unit_bits; /* a bit field never straddles two units of this size; 0 for other fields */
    uint32_t slot;      /* where a number's latest value is kept for the fields that depend on it */
    uint32_t source;    /* the field that holds its selector or its length, or 0 */
    struct ctf_mapping mapping;
    uint64_t length; /* the number of elements or bytes, if it has no `source` */

    /* ctf_model_finish() works out the rest. */
    bool is_ordinary;  /* a number of at most 64 bits that needs no more than a load and a shift */
    bool is_simple;    /* an ordinary number that is shown, is little-endian and starts a byte */
    bool checks_order; /* it may share a byte with a number of the other byte order */
    /* If the field can be skipped unread, its size and roughly its number of values; else 0. */
    uint16_t fixed_bits, fixed_values;
};

/* How CTF 2 identifies a trace or a clock's origin. Each part is a name, and may be empty. */
struct ctf_identity {
    uint32_t space, name, uid;
};

struct ctf_clock {
    uint32_t name;
    uint64_t frequency;
    int64_t offset;             /* the time of cycle 0, or CTF_TIME_OVERFLOW */
    struct ctf_identity origin; /* what time 0 is; only CTF 2 says */
};

/* An unsigned little-endian number at a fixed position, which one 64-bit load can read. */
struct ctf_header_field {
    uint64_t mask;
    uint32_t field, slot;
    uint8_t byte, shift, bits;
};

/* Most event headers have this form: they start on a byte, and hold only an id and a time. */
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
    /*
     * A flat payload has a fixed size, and holds only simple numbers and UTF-8 texts. A cursor
     * never decodes it, because each value can be loaded from its fixed place.
     */
    bool is_flat;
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
    bool is_ctf2;
    bool big_endian; /* the default byte order, which only CTF 1.8 has */
    bool has_uuid;
    struct ctf_identity identity;
    uint8_t uuid[CTF_UUID_BYTES];
};

void ctf_model_free(struct ctf_model *model);

static inline const char *ctf_string(const struct ctf_model *model, uint32_t name)
{
    return model->strings.items + name;
}

/* For front ends. `names` starts empty, and lets each distinct string be stored only once. */
uint32_t ctf_string_find(const struct ctf_model *model, const struct map *names, const char *text,
                         size_t length);
bool ctf_string_intern(struct ctf_model *model, struct map *names, const char *text, size_t length,
                       uint32_t *name);

static inline bool ctf_role_is_time(enum ctf_role role)
{
    return role == CTF_CLOCK || role == CTF_PACKET_BEGIN || role == CTF_PACKET_END;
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

/* Returns the first range that holds `sort_key`, or NULL. If `after` is given, starts after it. */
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

/* Event classes must be added in the order of their stream classes, then of their ids. */
bool ctf_event_class_add(struct ctf_model *model, const struct ctf_stream_class *stream,
                         const struct ctf_event_class *event);

/* Each returns NULL if there is none. */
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
        /* This uses doubles, as babeltrace2 does, so that times agree to the last digit. */
        double scaled = 1e9 * (double)cycles / (double)clock->frequency;
        if (scaled >= 0x1p64)
            return CTF_TIME_OVERFLOW;
        elapsed = (uint64_t)scaled;
    }
    int64_t time;
    return __builtin_add_overflow(clock->offset, elapsed, &time) ? CTF_TIME_OVERFLOW : time;
}

/* Returns false if the offset is out of range. All the clock's times are then CTF_TIME_OVERFLOW. */
bool ctf_clock_set_offset(struct ctf_clock *clock, int64_t seconds, uint64_t cycles,
                          bool cycles_are_negative);
#define CTF_OFFSET_WARNING                                                                         \
    "the offset of the clock `%s` is more than 292 years, so its times show as ?"

/* Returns a clock's value after a field has given its low `bits`, which wrap at most once. */
static inline uint64_t ctf_clock_advance(uint64_t cycles, uint64_t low, unsigned bits)
{
    return cycles + ((low - cycles) & UINT64_MAX >> (64 - bits));
}

/*
 * A front end calls this last, having marked the numbers with roles as `hidden`. It decides which
 * fields stay hidden, and works out the shortcuts that the reader takes.
 */
void ctf_model_finish(struct ctf_model *model);
