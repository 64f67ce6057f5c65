#include "views/core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "views/core/line_writer.h"

/* clang-format off */
const uint64_t powers_of_ten[20] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000, 100000000000000000, 1000000000000000000, 10000000000000000000U,
};
/* clang-format on */

const char digit_pairs[201] = "00010203040506070809101112131415161718192021222324"
                              "25262728293031323334353637383940414243444546474849"
                              "50515253545556575859606162636465666768697071727374"
                              "75767778798081828384858687888990919293949596979899";

bool text_reserve(struct text *text, size_t more)
{
    if (text->counting || text->failed)
        return false;
    if (text->data && more <= text->capacity - text->length)
        return true;
    size_t capacity = max_u64(text->length + more, text->capacity + text->capacity / 2 + 256);
    char *data = more < SIZE_MAX / 2 ? realloc(text->data, capacity) : NULL;
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){ 0 };
}

const char *text_string(struct text *text)
{
    if (!text_reserve(text, 1))
        return "";
    text->data[text->length] = 0;
    return text->data;
}

void text_bytes(struct text *text, const void *bytes, size_t size)
{
    if (!size)
        return;
    struct pen pen = pen_take(text, size);
    pen_bytes(&pen, bytes, size);
    pen_return(text, &pen);
}

void text_put(struct text *text, const char *string)
{
    text_bytes(text, string, strlen(string));
}

void text_char(struct text *text, char character)
{
    struct pen pen = pen_take(text, 1);
    pen_char(&pen, character);
    pen_return(text, &pen);
}

void text_repeat(struct text *text, char character, size_t count)
{
    struct pen pen = pen_take(text, count);
    if (pen.data)
        memset(pen.data + pen.at, character, count);
    pen.at += count;
    pen_return(text, &pen);
}

void text_decimal(struct text *text, uint64_t value)
{
    struct pen pen = pen_take(text, PEN_DECIMAL_MAX);
    pen_decimal(&pen, value);
    pen_return(text, &pen);
}

void text_signed(struct text *text, int64_t value)
{
    if (value < 0)
        text_char(text, '-');
    text_decimal(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_hex(struct text *text, uint64_t value)
{
    struct pen pen = pen_take(text, PEN_HEX_MAX);
    pen_hex(&pen, value);
    pen_return(text, &pen);
}

void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t size)
{
    struct pen pen = pen_take(text, 2 * size);
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        pen_digits(&pen, __builtin_bswap64(load_le64(bytes + at)), 16);
    for (; at < size; at++)
        pen_digits(&pen, bytes[at], 2);
    pen_return(text, &pen);
}

void text_count(struct text *text, uint64_t count, const char *noun)
{
    text_decimal(text, count);
    text_char(text, ' ');
    text_put(text, noun);
    if (count != 1)
        text_put(text, noun[strlen(noun) - 1] == 's' ? "es" : "s");
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start */
    int length = vsnprintf(NULL, 0, format, arguments);
    if (length > 0) {
        struct pen pen = pen_take(text, length);
        if (pen.data)
            vsnprintf(pen.data + pen.at, (size_t)length + 1, format, again);
        pen.at += length;
        pen_return(text, &pen);
    }
    va_end(again);
    va_end(arguments);
}
