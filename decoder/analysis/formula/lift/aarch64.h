/* What AArch64's integer and vector rules share. */
#pragma once

#include "decoder/analysis/formula/lift/lanes.h"

extern const struct lift_rule aarch64_vector_rules[];

/* A general register or a number, shifted and extended as the term says. */
expr aarch64_read(struct executor *x, const struct term *term, unsigned bits);
void aarch64_write(struct executor *x, const struct term *term, expr value);

/* The address of a memory term, or NO_EXPR if the recorded one will do. */
expr aarch64_address(struct executor *x, const struct term *memory);
/* Moves the base on, if the memory term or the one after it says so. */
void aarch64_write_back(struct executor *x, const struct term *memory);
