/* What the integer and vector rules of 32-bit ARM share. */
#pragma once

#include "decoder/analysis/formula/lift/lanes.h"

extern const struct lift_rule arm_vector_rules[];

expr arm_read(struct executor *x, const struct term *term);
void arm_write(struct executor *x, const struct term *term, expr value);

/* The address of a memory term, or NO_EXPR if the recorded one will do. */
expr arm_address(struct executor *x, const struct term *memory);
/* Moves the base on, if the term or the next says so. A bare `!` moves it by `size`. */
void arm_write_back(struct executor *x, const struct term *memory, unsigned size);

/* The lowest address of a transfer of several registers, whose base is moved on if it must be. */
expr arm_block_address(struct executor *x, const struct lifted *in, unsigned size);
