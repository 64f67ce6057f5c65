/*
 * Reads annotations, which annotation_frame.h has placed among the records. Once
 * annotation_fault() has passed one, its fields may be read freely.
 */
#pragma once

#include "decoder/base/bytes.h"
#include "decoder/qbdt/annotation.h"
#include "decoder/qbdt/call_record.h"

/* The offsets of fields that follow the common head. */
enum {
    MEMORY_LENGTH = 16,
    MEMORY_BYTES = 24,
    GAP_LENGTH = 16,
};

enum { UPPER_HALF_COUNT = 16 };

static inline bool is_annotation(unsigned kind)
{
    return kind >= ANNOTATION_INFO && kind <= ANNOTATION_SKIPPED;
}

static inline unsigned annotation_size(const uint8_t *annotation)
{
    return load_le16(annotation + ANNOTATION_SIZE);
}

static inline uint32_t annotation_number(const uint8_t *annotation)
{
    return load_le32(annotation + ANNOTATION_NUMBER);
}

/* Says what is wrong with an annotation whose bytes are all there, or gives NULL. */
const char *annotation_fault(const uint8_t *annotation, unsigned register_count);

/* The size of the value in a REGISTERS annotation that starts at `value`. */
static inline size_t stored_register_size(const uint8_t *value)
{
    return *value < STORED_VECTOR || *value >= STORED_LOW_HALF ? 1 + 8 : 1 + 16;
}

void annotation_call_read(const uint8_t *annotation, struct api_record *api);
