/*
 * Writes one line fast. A pen is a local copy of a text's end with room made beforehand, so its
 * calls check nothing and its fields stay in registers. Where the compiler can see that a pen only
 * counts, the same code boils down to adding lengths.
 *
 *     struct pen pen = pen_take(out, LINE_MAX);
 *     pen_hex(&pen, value);
 *     pen_return(out, &pen);
 */
#pragma once

#include "decoder/base/bytes.h"
#include "views/core/hex.h"
#include "views/core/text.h"

/* A call may scribble this far past what it writes. */
enum { PEN_SLACK = 64, PEN_HEX_MAX = 18, PEN_DECIMAL_MAX = 20 };

struct pen {
    char *data; /* NULL to count */
    size_t at;
    bool vectors; /* hex_vectors_usable(), asked once a line */
};

#define COUNTING_PEN ((struct pen){ 0 })

/* `most` bounds what will be written before pen_return(). */
ALWAYS_INLINE struct pen pen_take(struct text *text, size_t most)
{
    bool room = text->length + most + PEN_SLACK <= text->capacity ||
                (!text->counting && text_reserve(text, most + PEN_SLACK));
    return (struct pen){ room ? text->data : NULL, text->length, hex_vectors_usable() };
}

ALWAYS_INLINE void pen_return(struct text *text, const struct pen *pen)
{
    if (pen->data || text->counting)
        text->length = pen->at;
}

ALWAYS_INLINE void pen_char(struct pen *pen, char character)
{
    if (pen->data)
        pen->data[pen->at] = character;
    pen->at++;
}

ALWAYS_INLINE void pen_bytes(struct pen *pen, const void *bytes, size_t size)
{
    if (pen->data)
        memcpy(pen->data + pen->at, bytes, size);
    pen->at += size;
}

#define pen_literal(pen, literal) pen_bytes(pen, "" literal, sizeof(literal) - 1)

/*
 * Writes `size` bytes by copying a constant `readable`, from `size` to PEN_SLACK, which is faster.
 */
ALWAYS_INLINE void pen_padded(struct pen *pen, const void *bytes, size_t size, size_t readable)
{
    if (pen->data)
        memcpy(pen->data + pen->at, bytes, readable);
    pen->at += size;
}

/* The last `count` hex digits of `value`, 1 to 16 of them. */
ALWAYS_INLINE void pen_digits(struct pen *pen, uint64_t value, unsigned count)
{
    if (pen->data)
        hex_store(pen->data + pen->at, value << (64 - 4 * count), pen->vectors);
    pen->at += count;
}

/* With neither `0x` nor leading zeros. */
ALWAYS_INLINE void pen_bare_hex(struct pen *pen, uint64_t value)
{
    pen_digits(pen, value, (unsigned)(63 ^ __builtin_clzll(value | 1)) / 4 + 1);
}

ALWAYS_INLINE void pen_hex(struct pen *pen, uint64_t value)
{
    pen_literal(pen, "0x");
    pen_bare_hex(pen, value);
}

extern const uint64_t powers_of_ten[20];
extern const char digit_pairs[201];

ALWAYS_INLINE unsigned decimal_length(uint64_t value)
{
    unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= powers_of_ten[guess]);
}

ALWAYS_INLINE void pen_decimal(struct pen *pen, uint64_t value)
{
    pen->at += decimal_length(value);
    if (!pen->data)
        return;
    char *end = pen->data + pen->at;
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, digit_pairs + value % 100 * 2, 2);
    if (value >= 10)
        memcpy(end - 2, digit_pairs + value * 2, 2);
    else
        end[-1] = (char)('0' + value);
}
