/* Code addresses in lines and in names: `0x9380`, or `libc.so.6+0x9d2a0` in another module. */
#pragma once

#include "decoder/trace/addresses.h"
#include "views/core/names.h"
#include "views/core/text.h"

/* Writes a code address in the form that lines show. decoder/trace/addresses.h defines it. */
void text_shown(struct text *out, const struct trace *trace, uint64_t shown);

struct code_address {
    struct word module; /* empty if none is named */
    uint64_t address;
};

/* Hex with or without `0x`, perhaps after `MODULE+`. The result points into the word. */
bool parse_code_address(struct word word, struct code_address *parsed);

/* The runtime addresses that the word may mean, the likeliest first. Gives their number. */
size_t code_address_meanings(const struct trace *trace, struct word word,
                             uint64_t pcs[MAX_MEANINGS]);
