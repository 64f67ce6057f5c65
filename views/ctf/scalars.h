/* Numbers, strings and times, spelt as babeltrace2 spells them. */
#pragma once

#include "decoder/ctf/model.h"
#include "views/core/line_writer.h"

#define TEN_TO_THE_8 100000000

/* The most that pen_ctf_integer() and pen_ctf_time() write. */
enum { PEN_CTF_INTEGER_MAX = 21, PEN_CTF_TIME_MAX = 21 };

/* The eight digits of a value below 10^8, the first in the lowest byte, all worked out at once. */
ALWAYS_INLINE uint64_t eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t high = fours * 5243 >> 19 & 0x0000007f0000007f;
    uint64_t twos = high | (fours - 100 * high) << 16;
    high = twos * 103 >> 10 & 0x000f000f000f000f;
    return (high | (twos - 10 * high) << 8) + 0x3030303030303030;
}

ALWAYS_INLINE void pen_eight_digits(struct pen *pen, uint64_t value)
{
    if (pen->data)
        store_le64((uint8_t *)pen->data + pen->at, eight_digits(value));
    pen->at += 8;
}

/* pen_decimal() without its loop, whose length a processor cannot foresee in a trace's values. */
ALWAYS_INLINE void pen_ctf_decimal(struct pen *pen, uint64_t value)
{
    if (!pen->data || value >= TEN_TO_THE_8) {
        pen_decimal(pen, value);
        return;
    }
    unsigned length = decimal_length(value);
    store_le64((uint8_t *)pen->data + pen->at, eight_digits(value) >> 8 * (8 - length));
    pen->at += length;
}

ALWAYS_INLINE void pen_upper_hex(struct pen *pen, uint64_t value)
{
    size_t start = pen->at;
    pen_bare_hex(pen, value);
    for (unsigned i = 0; pen->data && i < 16; i += 8) {
        uint8_t *digits = (uint8_t *)pen->data + start + i;
        store_le64(digits, load_le64(digits) & ~(load_le64(digits) >> 1 & 0x2020202020202020));
    }
}

/* A decimal or hexadecimal integer of up to 64 bits. */
ALWAYS_INLINE void pen_ctf_integer(struct pen *pen, const struct ctf_field *field, uint64_t value)
{
    if (field->base == 16) {
        pen_literal(pen, "0x");
        pen_upper_hex(pen, value & UINT64_MAX >> (64 - (field->bits + 3) / 4 * 4));
        return;
    }
    if (unlikely((int64_t)value < 0 && field->is_signed)) {
        pen_char(pen, '-');
        value = -value;
    }
    pen_ctf_decimal(pen, value);
}

static inline bool pen_ctf_can_write(const struct ctf_field *field)
{
    return field->bits <= 64 && field->base >= 10;
}

/* Seconds with nine decimals, or `?`. */
ALWAYS_INLINE void pen_ctf_time(struct pen *pen, int64_t time)
{
    if (unlikely(time == CTF_NO_TIME || time == CTF_TIME_OVERFLOW)) {
        pen_char(pen, '?');
        return;
    }
    uint64_t magnitude = time < 0 ? -(uint64_t)time : (uint64_t)time;
    if (time < 0)
        pen_char(pen, '-');
    uint64_t seconds = magnitude / CTF_NANOSECONDS, rest = magnitude % CTF_NANOSECONDS;
    if (seconds >= TEN_TO_THE_8) {
        pen_decimal(pen, seconds / TEN_TO_THE_8);
        pen_eight_digits(pen, seconds % TEN_TO_THE_8);
    } else {
        pen_ctf_decimal(pen, seconds);
    }
    pen_char(pen, '.');
    pen_char(pen, (char)('0' + rest / TEN_TO_THE_8));
    pen_eight_digits(pen, rest % TEN_TO_THE_8);
}

void text_ctf_time(struct text *text, int64_t time);

/* An integer or float of any size and base, from its words in the order of fields.h. */
void text_ctf_number(struct text *text, const struct ctf_field *field, const uint64_t *words);

/* What goes between the quotes: C escapes, and \xNN for all else that is not printable UTF-8. */
void text_ctf_string(struct text *text, const uint8_t *bytes, size_t size);
