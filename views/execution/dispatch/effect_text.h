/*
 * The EFFECT of an operation, as in `r5 = rol32(r5, 13)`. Variables get their names only when all
 * effects are known, and functions can be renamed, so the text is kept with marks in their places.
 */
#pragma once

#include "decoder/analysis/dispatch/effect.h"
#include "views/execution/dispatch/programs.h"

/* Appends the kept form of the effect that the finder has just found, with a NUL after it. */
void effect_text_make(struct program *program, struct effect_finder *finder);

/* Writes the effect of one of the program's operations. */
void effect_text_write(struct text *out, const struct program *program, size_t operation);

/* Writes what a location is called. `variable` is NULL for memory that has none. */
void text_variable(struct text *out, const struct arch *arch, const struct variable *variable,
                   uint64_t address, unsigned size);
