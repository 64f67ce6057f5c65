/* The pieces that the lines of a QBDT trace share. */
#pragma once

#include "decoder/qbdt/record.h"
#include "views/core/line_writer.h"

enum { VALUE_MAX = 34 };

/* Writes rising instruction numbers, working out all but the last four digits only once. */
struct numbering {
    uint64_t base;
    size_t length; /* of `prefix`; 0 until the first number of five digits */
    char prefix[PEN_DECIMAL_MAX + 4];
};

ALWAYS_INLINE void pen_number(struct pen *pen, struct numbering *numbering, uint64_t number)
{
    if (unlikely(number - numbering->base >= 10000 || !numbering->length)) {
        if (number < 10000) {
            pen_decimal(pen, number);
            return;
        }
        struct pen prefix = { .data = numbering->prefix };
        pen_decimal(&prefix, number / 10000);
        numbering->length = prefix.at;
        numbering->base = number - number % 10000;
    }
    uint32_t rest = (uint32_t)(number - numbering->base);
    pen_padded(pen, numbering->prefix, numbering->length, 16);
    pen_bytes(pen, digit_pairs + rest / 100 * 2, 2);
    pen_bytes(pen, digit_pairs + rest % 100 * 2, 2);
}

ALWAYS_INLINE void pen_nzcv(struct pen *pen, uint64_t flags)
{
    static const char spellings[] =
        "nzcvnzcVnzCvnzCVnZcvnZcVnZCvnZCVNzcvNzcVNzCvNzCVNZcvNZcVNZCvNZCV";
    pen_bytes(pen, spellings + 4 * (flags >> 28 & 15), 4);
}

/* Up to 128 bits, low half first. */
ALWAYS_INLINE void pen_wide_hex(struct pen *pen, const uint64_t value[2])
{
    uint64_t is_wide = 0 - (uint64_t)(value[1] != 0);
    pen_hex(pen, value[1] | (value[0] & ~is_wide));
    pen_digits(pen, value[0], 16);
    pen->at -= 16 & ~is_wide;
}

ALWAYS_INLINE void pen_access_size(struct pen *pen, const struct access *access)
{
    if (unlikely(!access->size_known)) {
        pen_char(pen, '?');
    } else if (unlikely(access->size >= 100)) {
        pen_decimal(pen, access->size);
    } else {
        unsigned is_short = access->size < 10;
        pen_padded(pen, digit_pairs + 2 * access->size + is_short, 2 - is_short, 2);
    }
}

ALWAYS_INLINE void pen_access_value(struct pen *pen, const struct access *access)
{
    if (likely(access->value_known))
        pen_wide_hex(pen, access->value);
    else
        pen_char(pen, '?');
}
