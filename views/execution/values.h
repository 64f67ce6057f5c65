/* The pieces that the lines of an instruction trace share. */
#pragma once

#include "decoder/trace/replay.h"
#include "views/core/line_writer.h"

enum { VALUE_MAX = 34 };

/* Writes rising instruction numbers, working out all but the last four digits only once. */
struct numbering {
    uint64_t base;
    size_t length; /* of `prefix`; 0 until the first number of five digits */
    char prefix[DECIMAL_MAX + 4];
};

ALWAYS_INLINE void line_put_number(struct line_writer *writer, struct numbering *numbering,
                                   uint64_t number)
{
    if (unlikely(number - numbering->base >= 10000 || !numbering->length)) {
        if (number < 10000) {
            line_put_decimal(writer, number);
            return;
        }
        struct line_writer prefix = { .data = numbering->prefix };
        line_put_decimal(&prefix, number / 10000);
        numbering->length = prefix.at;
        numbering->base = number - number % 10000;
    }
    uint32_t rest = (uint32_t)(number - numbering->base);
    line_put_padded(writer, numbering->prefix, numbering->length, 16);
    line_put_bytes(writer, digit_pairs + rest / 100 * 2, 2);
    line_put_bytes(writer, digit_pairs + rest % 100 * 2, 2);
}

ALWAYS_INLINE void line_put_nzcv(struct line_writer *writer, uint64_t flags)
{
    static const char spellings[] =
        "nzcvnzcVnzCvnzCVnZcvnZcVnZCvnZCVNzcvNzcVNzCvNzCVNZcvNZcVNZCvNZCV";
    line_put_bytes(writer, spellings + 4 * (flags >> 28 & 15), 4);
}

/* Up to 128 bits, low half first. */
ALWAYS_INLINE void line_put_wide_hex(struct line_writer *writer, const uint64_t value[2])
{
    uint64_t is_wide = 0 - (uint64_t)(value[1] != 0);
    line_put_hex(writer, value[1] | (value[0] & ~is_wide));
    line_put_digits(writer, value[0], 16);
    writer->at -= 16 & ~is_wide;
}

ALWAYS_INLINE void line_put_access_size(struct line_writer *writer, const struct access *access)
{
    if (unlikely(!access->size_known)) {
        line_put_char(writer, '?');
    } else if (unlikely(access->size >= 100)) {
        line_put_decimal(writer, access->size);
    } else {
        unsigned is_short = access->size < 10;
        line_put_padded(writer, digit_pairs + 2 * access->size + is_short, 2 - is_short, 2);
    }
}

ALWAYS_INLINE void line_put_access_value(struct line_writer *writer, const struct access *access)
{
    if (likely(access->value_known))
        line_put_wide_hex(writer, access->value);
    else
        line_put_char(writer, '?');
}
