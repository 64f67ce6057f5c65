#include "views/ctf/scalars.h"

#include <errno.h>
#include <iconv.h>

#include "decoder/ctf/fields.h"
#include "views/core/escape.h"
#include "views/ctf/real.h"

void text_ctf_time(struct text *text, int64_t time)
{
    struct line_writer writer = line_writer_begin(text, CTF_TIME_MAX);
    line_put_ctf_time(&writer, time);
    line_writer_end(text, &writer);
}

/* Bits past the integer's words repeat its sign. */
static unsigned bit_at(const struct ctf_field *field, const uint64_t *words, size_t bit)
{
    size_t count = ctf_number_words(field);
    if (bit / 64 < count)
        return words[bit / 64] >> bit % 64 & 1;
    return field->is_signed && field->bits > 64 && words[count - 1] >> 63;
}

static void write_digits(struct text *text, const struct ctf_field *field, const uint64_t *words)
{
    unsigned width = (unsigned)__builtin_ctz(field->base);
    struct line_writer writer = line_writer_begin(text, field->bits + 2);
    line_put_bytes(&writer, field->base == 2 ? "0b" : "0x", field->base == 8 ? 1 : 2);
    bool started = field->base == 2;
    for (size_t place = (field->bits + width - 1) / width; place--;) {
        unsigned digit = 0;
        for (unsigned bit = width; bit--;)
            digit = digit << 1 | bit_at(field, words, place * width + bit);
        started |= digit || !place;
        if (started)
            line_put_char(&writer, "0123456789ABCDEF"[digit]);
    }
    line_writer_end(text, &writer);
}

static void write_wide_decimal(struct text *text, const struct ctf_field *field,
                               const uint64_t *words)
{
    enum { GROUP = 1000000000, GROUP_DIGITS = 9 };
    uint32_t limbs[CTF_MAX_NUMBER_BITS / 32];
    char digits[CTF_MAX_NUMBER_BITS / 3 + GROUP_DIGITS], *end = digits + sizeof digits, *at = end;
    size_t count = 2 * ctf_number_words(field);
    bool negative = field->is_signed && words[count / 2 - 1] >> 63;
    uint64_t carry = negative;
    for (size_t i = 0; i < count; i++, carry >>= 32) {
        uint32_t limb = (uint32_t)(words[i / 2] >> i % 2 * 32);
        limbs[i] = (uint32_t)(carry += negative ? ~limb : limb);
    }
    do {
        uint64_t rest = 0;
        for (size_t i = count; i--; rest %= GROUP) {
            rest = rest << 32 | limbs[i];
            limbs[i] = (uint32_t)(rest / GROUP);
        }
        for (unsigned i = 0; i < GROUP_DIGITS; i++, rest /= 10)
            *--at = (char)('0' + rest % 10);
        while (count && !limbs[count - 1])
            count--;
    } while (count);
    while (at + 1 < end && *at == '0')
        at++;
    text_put(text, negative ? "-" : "");
    text_bytes(text, at, end - at);
}

void text_ctf_number(struct text *text, const struct ctf_field *field, const uint64_t *words)
{
    if (line_put_ctf_can_write(field)) {
        struct line_writer writer = line_writer_begin(text, CTF_INTEGER_MAX);
        line_put_ctf_integer(&writer, field, *words);
        line_writer_end(text, &writer);
    } else if (field->exponent_bits) {
        text_ctf_real(text, field, words);
    } else if (field->base == 10) {
        write_wide_decimal(text, field, words);
    } else {
        write_digits(text, field, words);
    }
}

/* How many of the first bytes are known to stand for themselves. */
static inline size_t plain_length(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    while (at + 8 <= size && is_plain_word(load_le64(bytes + at)))
        at += 8;
    return at && size - at < 8 && is_plain_word(load_le64(bytes + size - 8)) ? size : at;
}

void text_ctf_string(struct text *text, const uint8_t *bytes, size_t size)
{
    static const char escapes[128] = {
        ['\\'] = '\\',  ['\''] = '\'', ['"'] = '"',  ['?'] = '?',  ['\a'] = 'a', ['\b'] = 'b',
        ['\033'] = 'e', ['\f'] = 'f',  ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['\v'] = 'v',
    };
    struct line_writer writer = line_writer_begin(text, 4 * size);
    size_t at = plain_length(bytes, size);
    line_put_bytes(&writer, bytes, at);
    for (size_t length; at < size; at += length) {
        uint8_t byte = bytes[at];
        length = 1;
        if (byte < 0x80 && escapes[byte]) {
            line_put_char(&writer, '\\');
            line_put_char(&writer, escapes[byte]);
        } else if (byte >= ' ' && byte <= '~') {
            line_put_char(&writer, (char)byte);
        } else if ((length = printable_length(bytes + at, size - at))) {
            line_put_bytes(&writer, bytes + at, length);
        } else {
            line_put_literal(&writer, "\\x");
            line_put_digits(&writer, byte, 2);
            length = 1;
        }
    }
    line_writer_end(text, &writer);
}

void text_ctf_wide_string(struct text *text, const struct ctf_field *field, const uint8_t *bytes,
                          size_t size)
{
    static const char *const encodings[2][2] = { { "UTF-16LE", "UTF-16BE" },
                                                 { "UTF-32LE", "UTF-32BE" } };
    iconv_t converter =
        iconv_open("UTF-8", encodings[field->wide_char_bytes == 4][field->big_endian]);
    if ((intptr_t)converter == -1) {
        text->failed = true;
        return;
    }
    for (char *from = (char *)bytes; size;) {
        char utf8[256], *to = utf8;
        size_t room = sizeof utf8;
        bool is_invalid = iconv(converter, &from, &size, &to, &room) == SIZE_MAX && errno != E2BIG;
        text_ctf_string(text, (const uint8_t *)utf8, to - utf8);
        for (unsigned i = 0; is_invalid && size && i < field->wide_char_bytes; i++, size--)
            text_format(text, "\\x%02x", (uint8_t)*from++);
    }
    iconv_close(converter);
}

void text_ctf_blob(struct text *text, const uint8_t *bytes, size_t size)
{
    struct line_writer writer = line_writer_begin(text, 3 * size + 3);
    line_put_char(&writer, '{');
    for (size_t i = 0; i < size; i++) {
        line_put_char(&writer, ' ');
        line_put_digits(&writer, bytes[i], 2);
    }
    line_put_literal(&writer, " }");
    line_writer_end(text, &writer);
}
