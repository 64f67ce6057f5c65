#include "views/core/names.h"

#include <string.h>

#include "decoder/base/ascii.h"
#include "views/core/line_writer.h"

struct word word_of(const char *name)
{
    return (struct word){ name, strlen(name) };
}

bool word_is(struct word word, const char *text)
{
    return word_strip_prefix(&word, text) && !word.length;
}

bool word_strip_prefix(struct word *word, const char *prefix)
{
    size_t length = strlen(prefix);
    if (word->length < length || memcmp(word->text, prefix, length) != 0)
        return false;
    word->text += length;
    word->length -= length;
    return true;
}

bool word_strip_suffix(struct word *word, const char *suffix)
{
    size_t length = strlen(suffix);
    if (word->length < length || memcmp(word->text + word->length - length, suffix, length) != 0)
        return false;
    word->length -= length;
    return true;
}

bool word_split(struct word word, char separator, struct word *before, struct word *after)
{
    const char *at = memchr(word.text, separator, word.length);
    if (!at)
        return false;
    *before = (struct word){ word.text, at - word.text };
    *after = (struct word){ at + 1, word.length - before->length - 1 };
    return true;
}

struct word word_stem(const char *name)
{
    struct word word = word_of(name);
    word_strip_suffix(&word, ".txt");
    return word;
}

static bool parse_digits(struct word word, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < word.length; i++) {
        unsigned digit = digit_value(word.text[i]);
        if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return word.length > 0;
}

static bool strip_hex_prefix(struct word *word)
{
    return word_strip_prefix(word, "0x") || word_strip_prefix(word, "0X");
}

bool parse_decimal(struct word word, uint64_t *value)
{
    return parse_digits(word, 10, value);
}

bool parse_address(struct word word, uint64_t *value)
{
    strip_hex_prefix(&word);
    return parse_digits(word, 16, value);
}

bool parse_value(struct word word, uint64_t *value)
{
    unsigned base = strip_hex_prefix(&word) ? 16 : 10;
    return parse_digits(word, base, value);
}

bool parse_moment(struct word word, struct moment *moment)
{
    if (word_is(word, "end")) {
        *moment = (struct moment){ UINT64_MAX, true };
        return true;
    }
    moment->after = word_strip_prefix(&word, "after-");
    return parse_decimal(word, &moment->number) && moment->number != UINT64_MAX;
}

bool parse_span(struct word word, struct span *span)
{
    struct word first, rest;
    uint64_t count;
    if (word_split(word, '+', &first, &rest)) {
        if (!parse_decimal(first, &span->first) || !parse_decimal(rest, &count) || !count)
            return false;
        if (__builtin_add_overflow(span->first, count - 1, &span->last))
            span->last = UINT64_MAX;
        return true;
    }
    span->last = UINT64_MAX;
    return word_split(word, '-', &first, &rest) && parse_decimal(first, &span->first) &&
           (word_is(rest, "end") || parse_decimal(rest, &span->last)) && span->first <= span->last;
}

size_t parse_text(struct word word, uint8_t *bytes)
{
    size_t length = 0;
    for (size_t i = 0; i < word.length; i++) {
        uint64_t byte;
        if (word.text[i] == '%' && i + 2 < word.length &&
            parse_digits((struct word){ word.text + i + 1, 2 }, 16, &byte))
            i += 2;
        else
            byte = (uint8_t)word.text[i];
        bytes[length++] = (uint8_t)byte;
    }
    return length;
}

bool moment_settle(struct moment *moment, uint64_t count)
{
    if (moment->number == UINT64_MAX)
        moment->number = count - 1;
    return moment->number < count;
}

bool span_settle(struct span *span, uint64_t count)
{
    span->last = min_u64(span->last, count - 1);
    return span->first < count;
}

int name_width(uint64_t count)
{
    return (int)decimal_length(count ? count - 1 : 0);
}
