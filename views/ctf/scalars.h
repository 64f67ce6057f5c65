/* Numbers, strings and times, spelt as babeltrace2 spells them. */
#pragma once

#include "decoder/ctf/model.h"
#include "views/core/line_writer.h"

#define TEN_TO_THE_8 100000000

/* The most that line_put_ctf_integer() and line_put_ctf_time() write. */
enum { CTF_INTEGER_MAX = 21, CTF_TIME_MAX = 21 };

/* The four digits of a value below 10^4, the first in the lowest byte. */
ALWAYS_INLINE uint64_t four_digits(uint32_t value)
{
    const uint8_t *pairs = (const uint8_t *)digit_pairs;
    size_t high = value * 5243 >> 19, low = value - 100 * high;
    return load_le16(pairs + 2 * high) | (uint64_t)load_le16(pairs + 2 * low) << 16;
}

ALWAYS_INLINE uint64_t eight_digits(uint64_t value)
{
    return four_digits((uint32_t)value / 10000) | four_digits((uint32_t)value % 10000) << 32;
}

ALWAYS_INLINE void line_put_eight_digits(struct line_writer *writer, uint64_t value)
{
    if (writer->data)
        store_le64((uint8_t *)writer->data + writer->at, eight_digits(value));
    writer->at += 8;
}

/* Like line_put_decimal(), but without its loop, whose length a processor cannot predict. */
ALWAYS_INLINE void line_put_ctf_decimal(struct line_writer *writer, uint64_t value)
{
    if (!writer->data || value >= TEN_TO_THE_8) {
        line_put_decimal(writer, value);
        return;
    }
    uint64_t digits = eight_digits(value);
    /* Leading zeros are the low bytes that equal '0'. The last digit always stays. */
    unsigned zeros = (unsigned)__builtin_ctzll((digits & 0x0f0f0f0f0f0f0f0f) | 1ULL << 56) / 8;
    store_le64((uint8_t *)writer->data + writer->at, digits >> 8 * zeros);
    writer->at += 8 - zeros;
}

ALWAYS_INLINE void line_put_upper_hex(struct line_writer *writer, uint64_t value)
{
    size_t start = writer->at;
    line_put_bare_hex(writer, value);
    for (unsigned i = 0; writer->data && i < 16; i += 8) {
        uint8_t *digits = (uint8_t *)writer->data + start + i;
        store_le64(digits, load_le64(digits) & ~(load_le64(digits) >> 1 & 0x2020202020202020));
    }
}

/* A decimal or hexadecimal integer of up to 64 bits. */
ALWAYS_INLINE void line_put_ctf_integer(struct line_writer *writer, const struct ctf_field *field,
                                        uint64_t value)
{
    if (field->base == 16) {
        line_put_literal(writer, "0x");
        line_put_upper_hex(writer, value & UINT64_MAX >> (64 - (field->bits + 3) / 4 * 4));
        return;
    }
    if (unlikely((int64_t)value < 0 && field->is_signed)) {
        line_put_char(writer, '-');
        value = -value;
    }
    line_put_ctf_decimal(writer, value);
}

static inline bool line_put_ctf_can_write(const struct ctf_field *field)
{
    return field->bits <= 64 && field->base >= 10;
}

/* Seconds with nine decimals, or `?`. */
ALWAYS_INLINE void line_put_ctf_time(struct line_writer *writer, int64_t time)
{
    if (unlikely(time == CTF_NO_TIME || time == CTF_TIME_OVERFLOW)) {
        line_put_char(writer, '?');
        return;
    }
    uint64_t magnitude = time < 0 ? -(uint64_t)time : (uint64_t)time;
    if (time < 0)
        line_put_char(writer, '-');
    uint64_t seconds = magnitude / CTF_NANOSECONDS, rest = magnitude % CTF_NANOSECONDS;
    if (seconds >= TEN_TO_THE_8) {
        line_put_decimal(writer, seconds / TEN_TO_THE_8);
        line_put_eight_digits(writer, seconds % TEN_TO_THE_8);
    } else {
        line_put_ctf_decimal(writer, seconds);
    }
    line_put_char(writer, '.');
    line_put_char(writer, (char)('0' + rest / TEN_TO_THE_8));
    line_put_eight_digits(writer, rest % TEN_TO_THE_8);
}

/* Whether all eight bytes are printable ASCII that stands for itself. */
static inline bool is_plain_word(uint64_t word)
{
    const uint64_t ones = 0x0101010101010101;
    /* A byte's top bit gets set if it is not plain, and none does if all are. */
    uint64_t marks = word | (word - ' ' * ones) | (word + ones);
    marks |= ((word ^ '"' * ones) - ones) | ((word ^ '\'' * ones) - ones);
    marks |= ((word ^ '?' * ones) - ones) | ((word ^ '\\' * ones) - ones);
    return !(marks & 0x80 * ones);
}

/*
 * Writes a text of `size` bytes up to its first NUL, with no branch on where that is. Returns
 * false, having written nothing, if a character may need an escape. It reads and writes whole
 * words.
 */
ALWAYS_INLINE bool line_put_plain_text(struct line_writer *writer, const uint8_t *bytes,
                                       size_t size)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t before_nul = UINT64_MAX; /* 0 once a word has had a NUL */
    size_t length = 0;
    bool is_plain = true;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = load_le64(bytes + at);
        if (size - at < 8)
            word &= UINT64_MAX >> 8 * (8 - (size - at));
        uint64_t nuls = (word - ones) & ~word & 0x80 * ones;
        uint64_t kept = (((nuls & -nuls) >> 7) - 1) & before_nul;
        is_plain &= is_plain_word((word & kept) | ('a' * ones & ~kept));
        length += (kept & ones) * ones >> 56;
        before_nul &= -(uint64_t)!nuls;
        if (writer->data)
            store_le64((uint8_t *)writer->data + writer->at + at, word);
    }
    writer->at += is_plain ? length : 0;
    return is_plain;
}

void text_ctf_time(struct text *text, int64_t time);

/* An integer or float of any size and base, from its words in the order of fields.h. */
void text_ctf_number(struct text *text, const struct ctf_field *field, const uint64_t *words);

/* What goes between the quotes: C escapes, and \xNN for all else that is not printable UTF-8. */
void text_ctf_string(struct text *text, const uint8_t *bytes, size_t size);

/* The same for UTF-16 or UTF-32. A code unit that is not valid is written as its bytes, in \xNN. */
void text_ctf_wide_string(struct text *text, const struct ctf_field *field, const uint8_t *bytes,
                          size_t size);

/* Bytes in hexadecimal, between braces. */
void text_ctf_blob(struct text *text, const uint8_t *bytes, size_t size);
