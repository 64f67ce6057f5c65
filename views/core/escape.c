#include "views/core/escape.h"

#include <stdio.h>

#include "views/core/line_writer.h"

/* Controls, and what is invisible, breaks a line, turns the direction or is no character. */
static bool is_unprintable(uint32_t point)
{
    static const uint32_t ranges[][2] = {
        { 0x80, 0x9f },     { 0xad, 0xad },     { 0x61c, 0x61c },   { 0x180e, 0x180e },
        { 0x200b, 0x200f }, { 0x2028, 0x202e }, { 0x2060, 0x206f }, { 0xd800, 0xdfff },
        { 0xfdd0, 0xfdef }, { 0xfeff, 0xfeff }, { 0xfff9, 0xfffb }, { 0xe0000, 0xe007f },
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (point >= ranges[i][0] && point <= ranges[i][1])
            return true;
    return (point & 0xfffe) == 0xfffe || point > 0x10ffff;
}

static bool is_printable_ascii(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

size_t printable_length(const uint8_t *bytes, size_t size)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    if (!size || bytes[0] < 0x80)
        return size && is_printable_ascii(bytes[0]);
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return 0;
    uint32_t point = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    return point < least[length] || is_unprintable(point) ? 0 : length;
}

static void escape(struct text *text, const uint8_t *bytes, size_t size, bool quotes)
{
    struct line_writer writer = line_writer_begin(text, 4 * size);
    for (size_t at = 0; at < size;) {
        uint8_t byte = bytes[at];
        size_t length = printable_length(bytes + at, size - at);
        if (quotes && (byte == '"' || byte == '\\'))
            line_put_char(&writer, '\\');
        if (length) {
            line_put_bytes(&writer, bytes + at, length);
        } else if (byte == '\n' || byte == '\t') {
            line_put_bytes(&writer, byte == '\n' ? "\\n" : "\\t", 2);
        } else {
            line_put_literal(&writer, "\\x");
            line_put_digits(&writer, byte, 2);
        }
        at += length ? length : 1;
    }
    line_writer_end(text, &writer);
}

void text_escaped(struct text *text, const void *bytes, size_t size)
{
    escape(text, bytes, size, true);
}

void text_message(struct text *text, const char *message)
{
    escape(text, (const uint8_t *)message, strlen(message), false);
}

/* Escapes whole characters while they fit in `room`. False if some did not. */
static bool escape_name_within(char *name, size_t room, const char *raw, const char *also,
                               size_t *length)
{
    size_t size = strnlen(raw, room + 4);
    *length = 0;
    for (size_t at = 0; at < size;) {
        size_t plain = printable_length((const uint8_t *)raw + at, size - at);
        if (strchr(at ? "/%" : "/%.-", raw[at]) || strchr(also, raw[at]))
            plain = 0;
        if (*length + (plain ? plain : 3) > room)
            return false;
        if (plain)
            memcpy(name + *length, raw + at, plain);
        else
            snprintf(name + *length, 4, "%%%02X", (uint8_t)raw[at]);
        *length += plain ? plain : 3;
        at += plain ? plain : 1;
    }
    return true;
}

void escape_file_name(char name[NAME_MAX_BYTES + 1], const char *raw, const char *also,
                      const char *suffix, bool suffix_wanted)
{
    size_t length;
    if (!suffix_wanted && *raw && escape_name_within(name, NAME_MAX_BYTES, raw, also, &length)) {
        name[length] = 0;
        return;
    }
    escape_name_within(name, NAME_MAX_BYTES - 1 - strlen(suffix), raw, also, &length);
    snprintf(name + length, NAME_MAX_BYTES + 1 - length, "@%s", suffix);
}
