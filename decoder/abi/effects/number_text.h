/* The text that printf makes of a number or a character. */
#pragma once

#include "decoder/abi/effects/format.h"

enum { LONGEST_NUMBER = 400 };

/*
 * Writes the text with its padding, and gives its length. `value` holds the bits of a double for a
 * floating-point conversion. The result is negative if C libraries or locales differ on the text,
 * or if it does not fit.
 */
int number_text(const struct conversion *conversion, uint64_t value, char text[LONGEST_NUMBER]);
