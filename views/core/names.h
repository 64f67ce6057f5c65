/*
 * The grammar of names that are questions. A parser takes a word, which need not end in NUL, and
 * is false unless the whole word fits.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NAME_MAX_BYTES = 255 };

struct word {
    const char *text;
    size_t length;
};

/* The items from `first` to `last`, inclusive. */
struct span {
    uint64_t first, last;
};

#define WHOLE_SPAN ((struct span){ 0, UINT64_MAX })

static inline bool span_holds(struct span span, uint64_t item)
{
    return item >= span.first && item <= span.last;
}

/* Just before item `number`, or just after it. `end` is after item UINT64_MAX. */
struct moment {
    uint64_t number;
    bool after;
};

struct word word_of(const char *name);
bool word_is(struct word word, const char *text);

/* Each removes the text from the word, if the word has it there. */
bool word_strip_prefix(struct word *word, const char *prefix);
bool word_strip_suffix(struct word *word, const char *suffix);

/* Splits at the first `separator`, which goes into neither half. */
bool word_split(struct word word, char separator, struct word *before, struct word *after);

/* The name without its `.txt`, if it has one. */
struct word word_stem(const char *name);

bool parse_decimal(struct word word, uint64_t *value);
bool parse_address(struct word word, uint64_t *value);      /* hex in either case, `0x` or not */
bool parse_value(struct word word, uint64_t *value);        /* hex with `0x`, otherwise decimal */
bool parse_moment(struct word word, struct moment *moment); /* 1042, after-1042, end */
bool parse_span(struct word word, struct span *span);       /* 100-200, 100-end, 100+50 */

/* Undoes `%NN` into `bytes`, which holds word.length; any other `%` is itself. Gives the length. */
size_t parse_text(struct word word, uint8_t *bytes);

/* Turns `end` into a moment after the last of `count` items. False if it is past them. */
bool moment_settle(struct moment *moment, uint64_t count);

/* Cuts the span at the last of `count` items. False if it starts past them. */
bool span_settle(struct span *span, uint64_t count);

/* The digits that the last of `count` items takes, to which listed names are zero-padded. */
int name_width(uint64_t count);
