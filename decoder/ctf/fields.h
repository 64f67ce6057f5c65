/*
 * Decodes fields from bytes in memory. It does no I/O, and a reader belongs to one thread.
 *
 * Each field that is not hidden adds to `values`, in the order of the model:
 *   a number    its bits, sign-extended if it is signed; a word for each 64, the lowest first
 *   a string    its offset in `data` << 32 | its length; a text up to its first NUL
 *   a BLOB      the same, with all its bytes
 *   a variant   the field of its option, then that option's values
 *   an optional likewise, or only 0 if its option is absent
 *   an array    its length, then its elements' values
 */
#pragma once

#include "decoder/base/bytes.h"
#include "decoder/ctf/model.h"

/* CTF_READ_SLACK bytes past the limit must be readable. */
enum { CTF_READ_SLACK = 16, CTF_MAX_VALUES = 1 << 22, CTF_MAX_EMPTY_ELEMENTS = 1 << 16 };

enum ctf_fault {
    CTF_OK,
    CTF_OVERRUN,   /* a field reaches past the limit */
    CTF_NO_OPTION, /* a variant's tag selects nothing */
    CTF_NO_SOURCE, /* a length or a selector lies in an option that is absent */
    CTF_LONG_VARINT,
    CTF_HALF_CHARACTER,
    CTF_TOO_MANY,
    CTF_NO_MEMORY,
};

struct ctf_values {
    ARRAY(uint64_t) words;
};

/* The value of the latest field that had a given role. For a UUID it is the offset in `data`. */
struct ctf_role_value {
    uint64_t value;
    uint32_t bits; /* 0 if there has been none */
};

struct ctf_field_reader {
    const struct ctf_model *model;
    const uint8_t *data;
    uint64_t base;      /* the packet's byte that `data` starts with */
    uint64_t at, limit; /* in bits from the start of the packet; less than 4 GiB from `base` */
    uint64_t *slots;
    uint64_t cycles;
    bool ended_big_endian; /* the byte order of the last number that may have ended inside a byte */
    bool mixed_orders;     /* set when two byte orders meet inside a byte; the caller clears it */
    struct ctf_values values;
    uint32_t empty_fields; /* counts the fields of array elements that took no bits */
    uint32_t skipped;      /* about how many values ctf_skip_scope() last left out */
    struct ctf_role_value roles[CTF_ROLE_COUNT];
};

/* Reads a field and all within it. */
enum ctf_fault ctf_read_field(struct ctf_field_reader *reader, uint32_t index);

/* `scope` is the outermost field, or 0 for nothing. */
static inline enum ctf_fault ctf_read_scope(struct ctf_field_reader *reader, uint32_t scope)
{
    return scope ? ctf_read_field(reader, scope) : CTF_OK;
}

/* Moves past a scope whose values are not wanted, and on which no other scope depends. */
ALWAYS_INLINE enum ctf_fault ctf_skip_scope(struct ctf_field_reader *reader, uint32_t scope)
{
    const struct ctf_field *field = &reader->model->fields.items[scope];
    /* Near the limit on values, the scope must be read to tell whether they fit. */
    if (!field->fixed_bits || reader->values.words.count > CTF_MAX_VALUES / 2)
        return ctf_read_scope(reader, scope);
    reader->at = ctf_aligned(reader->at, field) + field->fixed_bits;
    reader->skipped = field->fixed_values;
    return reader->at > reader->limit ? CTF_OVERRUN : CTF_OK;
}

/* The value of a simple number that starts at `bytes`. */
ALWAYS_INLINE uint64_t ctf_load_simple(const uint8_t *bytes, const struct ctf_field *field)
{
    unsigned spare = 64 - field->bits;
    uint64_t word = load_le64(bytes) << spare;
    return field->is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
}

static inline uint64_t ctf_header_field_load(const uint8_t *start,
                                             const struct ctf_header_field *position)
{
    return load_le64(start + position->byte) >> position->shift & position->mask;
}

/* Reads an event header as ctf_read_scope() would, with a fast path for its short form. */
ALWAYS_INLINE enum ctf_fault ctf_read_event_header(struct ctf_field_reader *reader,
                                                   const struct ctf_stream_class *stream)
{
    const struct ctf_short_header *header = &stream->short_header;
    uint64_t at = ctf_aligned(reader->at, &reader->model->fields.items[stream->event_header]);
    if (!header->bits || at + header->bits > reader->limit)
        return ctf_read_scope(reader, stream->event_header);
    const uint8_t *start = reader->data + (at / 8 - reader->base);
    uint64_t id = ctf_header_field_load(start, &header->id),
             time = ctf_header_field_load(start, &header->time);
    if (id < header->low || id > header->high)
        return ctf_read_scope(reader, stream->event_header);
    reader->slots[header->id.slot] = id;
    reader->slots[header->time.slot] = time;
    reader->roles[CTF_EVENT_CLASS] = (struct ctf_role_value){ id, header->id.bits };
    reader->roles[CTF_CLOCK] = (struct ctf_role_value){ time, header->time.bits };
    reader->cycles = ctf_clock_advance(reader->cycles, time, header->time.bits);
    reader->ended_big_endian = false;
    reader->at = at + header->bits;
    return CTF_OK;
}

static inline size_t ctf_number_words(const struct ctf_field *field)
{
    return (field->bits + 63) / 64;
}
