/* What x86-64's integer and vector rules share. */
#pragma once

#include "decoder/analysis/formula/lift/lanes.h"

/* Their mnemonics lack the `v` of a VEX form. */
extern const struct lift_rule x86_64_vector_rules[];

/* A general register, memory or a number, of which `size` bytes are wanted. */
expr x86_64_read(struct executor *x, const struct term *term, unsigned size);
void x86_64_write(struct executor *x, const struct term *term, expr value);

/* The address of a memory term, or NO_EXPR if the recorded one will do. */
expr x86_64_address(struct executor *x, const struct term *memory);
