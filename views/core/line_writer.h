/*
 * Writes one line fast. A writer is a local copy of a text's end with room made beforehand, so its
 * calls check nothing and its fields stay in registers. Where the compiler can see that a writer
 * only counts, the same code compiles to a sum of lengths.
 *
 *     struct line_writer writer = line_writer_begin(out, LINE_MAX);
 *     line_put_hex(&writer, value);
 *     line_writer_end(out, &writer);
 */
#pragma once

#include "decoder/base/bytes.h"
#include "views/core/hex.h"
#include "views/core/text.h"

/* A call may overwrite this many bytes after those that it adds. */
enum { WRITER_SLACK = 64, HEX_MAX = 18, DECIMAL_MAX = 20 };

struct line_writer {
    char *data; /* NULL to count */
    size_t at;
    bool vectors; /* hex_vectors_usable(), asked once a line */
};

#define COUNTING_WRITER ((struct line_writer){ 0 })

/* `most` bounds what will be written before line_writer_end(). */
ALWAYS_INLINE struct line_writer line_writer_begin(struct text *text, size_t most)
{
    bool room = text->length + most + WRITER_SLACK <= text->capacity ||
                (!text->counting && text_reserve(text, most + WRITER_SLACK));
    return (struct line_writer){ room ? text->data : NULL, text->length, hex_vectors_usable() };
}

ALWAYS_INLINE void line_writer_end(struct text *text, const struct line_writer *writer)
{
    if (writer->data || text->counting)
        text->length = writer->at;
}

ALWAYS_INLINE void line_put_char(struct line_writer *writer, char character)
{
    if (writer->data)
        writer->data[writer->at] = character;
    writer->at++;
}

ALWAYS_INLINE void line_put_bytes(struct line_writer *writer, const void *bytes, size_t size)
{
    if (writer->data)
        memcpy(writer->data + writer->at, bytes, size);
    writer->at += size;
}

#define line_put_literal(writer, literal) line_put_bytes(writer, "" literal, sizeof(literal) - 1)

/*
 * Writes `size` bytes, but copies `readable` of them, since a copy of constant length is faster.
 * `readable` is a constant between `size` and WRITER_SLACK.
 */
ALWAYS_INLINE void line_put_padded(struct line_writer *writer, const void *bytes, size_t size,
                                   size_t readable)
{
    if (writer->data)
        memcpy(writer->data + writer->at, bytes, readable);
    writer->at += size;
}

/* The last `count` hex digits of `value`, 1 to 16 of them. */
ALWAYS_INLINE void line_put_digits(struct line_writer *writer, uint64_t value, unsigned count)
{
    if (writer->data)
        hex_store(writer->data + writer->at, value << (64 - 4 * count), writer->vectors);
    writer->at += count;
}

/* With neither `0x` nor leading zeros. */
ALWAYS_INLINE void line_put_bare_hex(struct line_writer *writer, uint64_t value)
{
    line_put_digits(writer, value, (unsigned)(63 ^ __builtin_clzll(value | 1)) / 4 + 1);
}

ALWAYS_INLINE void line_put_hex(struct line_writer *writer, uint64_t value)
{
    line_put_literal(writer, "0x");
    line_put_bare_hex(writer, value);
}

extern const uint64_t powers_of_ten[20];
extern const char digit_pairs[201];

ALWAYS_INLINE unsigned decimal_length(uint64_t value)
{
    unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= powers_of_ten[guess]);
}

ALWAYS_INLINE void line_put_decimal(struct line_writer *writer, uint64_t value)
{
    writer->at += decimal_length(value);
    if (!writer->data)
        return;
    char *end = writer->data + writer->at;
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, digit_pairs + value % 100 * 2, 2);
    if (value >= 10)
        memcpy(end - 2, digit_pairs + value * 2, 2);
    else
        end[-1] = (char)('0' + value);
}
