/* What an output is as a function of some inputs, over a range of a trace's instructions. */
#pragma once

#include "decoder/analysis/formula/executor/executor.h"

enum { FORMULA_MAX_INPUTS = 16, FORMULA_MAX_RANGE = 100000000, FORMULA_MAX_NODES = 4000000 };

/* A buffer, or some bytes of a register. That of a general register is a number; others are bytes.
 */
struct formula_place {
    uint8_t slot;     /* NO_SLOT for a buffer */
    uint64_t address; /* without its tag; of a register, the offset into it */
    uint32_t size;
};

static inline bool formula_place_is_number(const struct formula_place *place)
{
    return place->slot < VECTOR_SLOT;
}

struct formula_question {
    uint64_t first, last; /* both are in the trace */
    unsigned input_count;
    struct formula_place inputs[FORMULA_MAX_INPUTS], output;
};

/* The next `size` bytes of the output. */
struct formula_piece {
    expr value;
    uint8_t size;
    bool is_big_endian;
};

/* A symbol is a number or one byte of an input. Its name is this of the input and the offset. */
static inline uint32_t formula_symbol_name(unsigned input, uint32_t offset)
{
    return offset * FORMULA_MAX_INPUTS + input;
}

struct formula {
    struct formula_question question;
    struct expr_pool *pool;
    struct executor *executor;
    expr first_symbols[FORMULA_MAX_INPUTS]; /* an input's others follow its first */
    ARRAY(struct formula_piece) pieces;
};

/* Fills in a zeroed formula, which must be freed even on a failure. */
bool formula_find(const struct memory *memory, const struct formula_question *question,
                  struct formula *formula, struct task *task);
void formula_free(struct formula *formula);
