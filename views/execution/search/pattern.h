/*
 * What can be told from the text of a Perl-style pattern, to search with it faster. Both functions
 * take a pattern that compiles and has a NUL after it. They give up on syntax that they do not
 * know.
 */
#pragma once

#include "views/core/names.h"

/*
 * Whether the pattern surely can neither match a newline nor tell one from the edge of the text, so
 * that it can be run over many lines in one call.
 */
bool pattern_stays_in_line(struct word pattern);

/* Bytes that every match contains in a row. Its length is 0 if none are known. */
struct literal {
    char bytes[NAME_MAX_BYTES];
    size_t length;
};

struct literal pattern_literal(struct word pattern);

/* Finds a literal in one text, by looking first for two of its bytes that are rare there. */
struct literal_finder {
    const struct literal *literal;
    size_t rare[2]; /* places in the literal */
};

/* The literal must not be empty. */
struct literal_finder literal_finder_for(const struct literal *literal, struct word text);

/* The first place from `at` on where the literal lies wholly before `end`, or NULL. */
const char *literal_find(const struct literal_finder *finder, const char *at, const char *end);
