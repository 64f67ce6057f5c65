/*
 * The records of the stream: their sizes and fields. Once record_check() has passed a record, its
 * fields may be read freely. Padding holds litter, and is never looked at.
 */
#pragma once

#include "decoder/base/bytes.h"
#include "decoder/qbdt/access.h"
#include "decoder/qbdt/call_record.h"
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
    CODE_SIZE = 1,
    CODE_MODE = 2,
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
};

/* What the header's flags make of the records. */
struct record_layout {
    uint64_t flags;
    unsigned register_count, code_unit; /* code comes in multiples of `code_unit` */
    bool has_fixed_size;                /* so that a CODE record may hold several instructions */
    unsigned inst_size, vector_count_offset, access_size, anchor_size;
    bool is_annotated; /* the stream also holds annotations */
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

/* Reads a CAPICALL record or a CALL annotation. */
void api_record_read(const struct record_layout *layout, const uint8_t *record,
                     struct api_record *api);
void objc_record_read(const struct record_layout *layout, const uint8_t *record,
                      struct objc_record *objc);
