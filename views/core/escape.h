/* Text from a trace stays text: one line, valid UTF-8, and nothing that a terminal would obey. */
#pragma once

#include "views/core/names.h"
#include "views/core/text.h"

/* The length of the printable UTF-8 character that starts `bytes`, or 0 if none does. */
size_t printable_length(const uint8_t *bytes, size_t size);

/* Printable UTF-8 as it is; \n, \t, \", \\ and \xNN for the rest. */
void text_escaped(struct text *text, const void *bytes, size_t size);

/* The same for a message of ours, whose quotes and backslashes need no escape. */
void text_message(struct text *text, const char *message);

/*
 * Makes a file name of `raw`: `/`, `%`, what is not printable, a leading `.` or `-` and the bytes
 * in `also` become %NN. If `suffix` is wanted, or the name is empty or too long, it ends in `@` and
 * the suffix, which is at most 40 bytes.
 */
void escape_file_name(char name[NAME_MAX_BYTES + 1], const char *raw, const char *also,
                      const char *suffix, bool suffix_wanted);
