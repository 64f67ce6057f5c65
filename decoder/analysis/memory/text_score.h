/* Tells text from bytes that are printable by chance. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Printable ASCII, white space, or a byte that UTF-8 has. */
static inline bool may_be_text(uint8_t byte)
{
    return (byte >= ' ' && byte != 0x7f && byte < 0xf5) || byte == '\t' || byte == '\n' ||
           byte == '\r';
}

/* How many of these bytes, each of which may be text, are whole characters from the start on. */
size_t text_prefix_length(const uint8_t *bytes, size_t size);

enum { LEAST_TEXT_SCORE = 170 };

/* How much likelier whole characters are as text than as random bytes, in tenths of a bit. */
long text_score(const uint8_t *bytes, size_t size);
