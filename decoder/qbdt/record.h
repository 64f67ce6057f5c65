/*
 * The records of the stream: their sizes and fields. Once record_check() has passed a record, its
 * fields may be read freely. Padding holds litter, and is never looked at.
 */
#pragma once

#include "decoder/base/bytes.h"
#include "decoder/qbdt/header.h"

enum record_kind {
    RECORD_INST,
    RECORD_ANCHOR,
    RECORD_THREAD,
    RECORD_EVENT,
    RECORD_SVC,
    RECORD_OBJC,
    RECORD_CODE,
    RECORD_API,
    RECORD_RETVAL,
    RECORD_IMAGE,
};

enum event_kind { EVENT_LEAVE = 3, EVENT_RETURN = 4 };
enum branch_hint { HINT_CALL = 1, HINT_RETURN = 2, HINT_JUMP = 4 };

/* Offsets and sizes, in bytes. */
enum {
    INST_FLAGS = 1,
    INST_DIFF_COUNT = 2,
    INST_ACCESS_COUNT = 3,
    INST_DELTA = 4,
    DIFF_SIZE = 16,
    VECTOR_DIFF_SIZE = 24,
    RECORD_ADDRESS = 8, /* every kind has its pc, id or address here */
    RECORD_BODY = 16,   /* an anchor's registers, and code bytes */
    EVENT_SITE = 16,
    SVC_NUMBER = 16,
    SVC_ARGUMENTS = 24,
    SVC_ARGUMENT_COUNT = 6,
    RETVAL_SITE = 16,
    RETVAL_RESULT = 40,
    RETVAL_FLAGS = 56,
    IMAGE_LENGTH = 16,
    IMAGE_BYTES = 24,
    API_MAX_STRINGS = 4,
};

/* What the header's flags make of the records. */
struct record_layout {
    uint64_t flags;
    unsigned register_count, code_unit; /* code comes in multiples of `code_unit` */
    unsigned inst_size, vector_count_offset, access_size, anchor_size;
};

struct record_layout record_layout_of(const struct header *header);

enum record_state { RECORD_SOUND, RECORD_CUT, RECORD_BAD };

/* Looks at the record that starts `available` bytes, 1 or more. A bad one gets its `fault`. */
enum record_state record_check(const struct record_layout *layout, const uint8_t *record,
                               size_t available, size_t *size, const char **fault);

/* The size of a record that was checked before. */
size_t record_size(const struct record_layout *layout, const uint8_t *record);

static inline uint64_t record_address(const uint8_t *record)
{
    return load_le64(record + RECORD_ADDRESS);
}

static inline uint64_t inst_delta(const uint8_t *record)
{
    return (uint64_t)(int16_t)load_le16(record + INST_DELTA);
}

static inline unsigned inst_vector_count(const struct record_layout *layout, const uint8_t *record)
{
    return layout->vector_count_offset ? record[layout->vector_count_offset] : 0;
}

static inline size_t inst_size(const struct record_layout *layout, const uint8_t *record)
{
    return layout->inst_size + record[INST_DIFF_COUNT] * DIFF_SIZE +
           inst_vector_count(layout, record) * VECTOR_DIFF_SIZE +
           record[INST_ACCESS_COUNT] * layout->access_size;
}

static inline uint64_t anchor_register(const uint8_t *record, unsigned slot)
{
    return load_le64(record + RECORD_BODY + 8 * slot);
}

/* An anchor forced by a long jump holds the state after the instruction that follows it. */
static inline bool anchor_is_forced(const struct header *header, const uint8_t *record)
{
    uint64_t pc = anchor_register(record, header->arch->pc);
    return (header->flags & HAS_PC_DELTA) && pc && pc != record_address(record);
}

/*
 * The pc of an INST with a delta that follows an anchor. Some recorders count the delta from the
 * anchor, and some from the previous instruction.
 */
static inline uint64_t pc_after_anchor(uint64_t anchor_pc, bool previous_known,
                                       uint64_t previous_pc, uint64_t delta)
{
    return !previous_known || previous_pc + delta == anchor_pc ? anchor_pc : anchor_pc + delta;
}

/* Vector register `index` of an anchor, in either of the two layouts in use. */
void anchor_vector(const struct record_layout *layout, const uint8_t *record, bool pairs,
                   unsigned index, uint64_t value[2]);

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

/* Text that the recorder copied out of the traced program. It points into the record. */
struct capture {
    const uint8_t *bytes;
    unsigned size, argument;
    bool cut, binary, unreadable;
};

struct api_record {
    unsigned id, argument_count, string_count;
    uint64_t target, arguments[MAX_ARGUMENTS];
    struct capture strings[API_MAX_STRINGS];
};

struct objc_record {
    unsigned variant;
    uint64_t receiver, selector_address;
    struct capture class_name, selector; /* either may be empty */
};

void api_record_read(const struct record_layout *layout, const uint8_t *record,
                     struct api_record *api);
void objc_record_read(const struct record_layout *layout, const uint8_t *record,
                      struct objc_record *objc);
