/* The words and fields of a line in a symbol list. What takes a `char *` cuts the line in place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/* Whether the first `length` bytes of `text` are one of the `|`-separated words, in any case. */
bool field_among(const char *text, size_t length, const char *words);
bool field_is(const char *text, const char *words);

char *field_trim(char *text);
size_t word_length(const char *text);
char *word_take(char **at);

/* `1f00`, `0x1F00` or `1F00h`, of exactly `length` bytes. */
bool field_hex(const char *text, size_t length, uint64_t *value);

/* A number, perhaps after a segment or a file: `.text:1f00`, `ram:1f00`, `0001:1f00`. */
bool field_address(const char *text, size_t length, uint64_t *value);

/* Whether the text, unlike `add` or `f1`, can only be an address. */
bool field_is_address(const char *text, size_t length);

/* Ends the field at `*at`, undoing CSV's quotes and Ghidra's backslashes, and steps past it. */
char *field_take(char **at, char separator);

/* The mark between fields, or a space. The commas of a C++ name are inside its brackets. */
char line_separator(const char *line);

/* As in either half of a field with a line break. */
bool line_has_open_quote(const char *line);
