/* Numbers, strings and times, spelt as babeltrace2 spells them. */
#pragma once

#include "decoder/ctf/model.h"
#include "views/core/pen.h"

/* The most that pen_ctf_integer() and pen_ctf_time() write. */
enum { PEN_CTF_INTEGER_MAX = 21, PEN_CTF_TIME_MAX = 21 };

ALWAYS_INLINE void pen_upper_hex(struct pen *pen, uint64_t value)
{
    size_t start = pen->at;
    pen_bare_hex(pen, value);
    for (unsigned i = 0; pen->data && i < 16; i++) {
        char *digit = pen->data + start + i;
        *digit = (char)(*digit & ~(*digit >> 1 & 0x20));
    }
}

/* A decimal or hexadecimal integer of up to 64 bits. */
ALWAYS_INLINE void pen_ctf_integer(struct pen *pen, const struct ctf_field *field, uint64_t value)
{
    if (field->base == 16) {
        pen_literal(pen, "0x");
        pen_upper_hex(pen, value & UINT64_MAX >> (64 - (field->bits + 3) / 4 * 4));
    } else if (field->is_signed && (int64_t)value < 0) {
        pen_char(pen, '-');
        pen_decimal(pen, -value);
    } else {
        pen_decimal(pen, value);
    }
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
    pen_decimal(pen, magnitude / CTF_NANOSECONDS);
    /* The leading 1 keeps the zeros, and gives way to the point. */
    pen_decimal(pen, CTF_NANOSECONDS + magnitude % CTF_NANOSECONDS);
    if (pen->data)
        pen->data[pen->at - 10] = '.';
}

void text_ctf_time(struct text *text, int64_t time);

/* An integer or float of any size and base, from its words in the order of fields.h. */
void text_ctf_number(struct text *text, const struct ctf_field *field, const uint64_t *words);

/* What goes between the quotes: C escapes, and \xNN for all else that is not printable UTF-8. */
void text_ctf_string(struct text *text, const uint8_t *bytes, size_t size);
