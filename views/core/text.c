#include "views/core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/base/saved.h"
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

void text_saved(struct text *text, struct saved *saved)
{
    ARRAY(char) bytes = { text->data, text->length, text->capacity };
    saved_array(saved, &bytes);
    if (bytes.items != text->data)
        *text =
            (struct text){ .data = bytes.items, .length = bytes.count, .capacity = bytes.capacity };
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
    struct line_writer writer = line_writer_begin(text, size);
    line_put_bytes(&writer, bytes, size);
    line_writer_end(text, &writer);
}

void text_put(struct text *text, const char *string)
{
    text_bytes(text, string, strlen(string));
}

void text_char(struct text *text, char character)
{
    struct line_writer writer = line_writer_begin(text, 1);
    line_put_char(&writer, character);
    line_writer_end(text, &writer);
}

void text_repeat(struct text *text, char character, size_t count)
{
    struct line_writer writer = line_writer_begin(text, count);
    if (writer.data)
        memset(writer.data + writer.at, character, count);
    writer.at += count;
    line_writer_end(text, &writer);
}

void text_decimal(struct text *text, uint64_t value)
{
    struct line_writer writer = line_writer_begin(text, DECIMAL_MAX);
    line_put_decimal(&writer, value);
    line_writer_end(text, &writer);
}

void text_signed(struct text *text, int64_t value)
{
    if (value < 0)
        text_char(text, '-');
    text_decimal(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_hex(struct text *text, uint64_t value)
{
    struct line_writer writer = line_writer_begin(text, HEX_MAX);
    line_put_hex(&writer, value);
    line_writer_end(text, &writer);
}

void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t size)
{
    struct line_writer writer = line_writer_begin(text, 2 * size);
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        line_put_digits(&writer, __builtin_bswap64(load_le64(bytes + at)), 16);
    for (; at < size; at++)
        line_put_digits(&writer, bytes[at], 2);
    line_writer_end(text, &writer);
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
        struct line_writer writer = line_writer_begin(text, length);
        if (writer.data)
            vsnprintf(writer.data + writer.at, (size_t)length + 1, format, again);
        writer.at += length;
        line_writer_end(text, &writer);
    }
    va_end(again);
    va_end(arguments);
}
