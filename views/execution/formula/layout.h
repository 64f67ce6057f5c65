/* Which nodes of a formula its program needs, and which of those get a line and a name. */
#pragma once

#include "decoder/analysis/formula/formula.h"

struct node_layout {
    uint32_t name;    /* its number among its kind, once it has been written */
    uint8_t length;   /* roughly, of its text */
    uint8_t uses : 2; /* 0, 1, or 2 for more */
    uint8_t has_line : 1;
    uint8_t is_input_word : 1;
    uint8_t is_partial : 1; /* a table with unknown entries, or a store into one */
    uint8_t is_local : 1;   /* the same, for a table that depends on the input or is changed */
};

/* 2, 4 or 8 bytes of an input that lie side by side, as one number. */
struct input_word {
    uint32_t name; /* of the first byte's symbol */
    unsigned bits;
    bool is_big_endian;
};

bool layout_input_word(const struct expr_pool *pool, expr e, struct input_word *word);

/* One for each node of the pool, to be freed. */
struct node_layout *layout_make(const struct formula *formula, struct error *error);
