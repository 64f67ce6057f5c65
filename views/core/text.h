/*
 * Where views write. A text either keeps the bytes, growing as needed, or only counts them, so
 * that one function can both measure and render. A zeroed one is empty, and keeps its bytes.
 *
 * No call reports failure: if memory runs out, `failed` is set and the owner checks it once.
 * Lines that are written by the million go through line_writer.h instead of these calls.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    char *data; /* not NUL-terminated: see text_string() */
    size_t length, capacity;
    bool counting, failed;
};

/* Makes room for `more` bytes. False if the text only counts, or memory ran out. */
bool text_reserve(struct text *text, size_t more);
void text_free(struct text *text);

struct saved;
/* Saves a text that keeps its bytes, or loads into an empty one. */
void text_saved(struct text *text, struct saved *saved);

/* The bytes so far with a NUL after them; "" if memory ran out. */
const char *text_string(struct text *text);

void text_bytes(struct text *text, const void *bytes, size_t size);
void text_put(struct text *text, const char *string);
void text_char(struct text *text, char character);
void text_repeat(struct text *text, char character, size_t count);
void text_decimal(struct text *text, uint64_t value);
void text_signed(struct text *text, int64_t value);
void text_hex(struct text *text, uint64_t value);                          /* 0x1f */
void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t size); /* 1f00 */

/* `1 call`, `2 calls`, `2 classes`. */
void text_count(struct text *text, uint64_t count, const char *noun);

/* For what is written once a file, not once a line. */
void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
