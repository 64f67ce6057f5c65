/* The names that each system's headers give to flags, commands and error numbers. */
#pragma once

#include <stddef.h>

#include "decoder/abi/abi.h"

enum { CONSTANT_TEXT_MAX = 320 };

/*
 * Spells a 32-bit value of the set of that name, such as `O_RDONLY|O_CLOEXEC` of `open`. Bits that
 * have no name are in hex, and a value that has none is decimal. The set `errno` has the errors.
 */
void constant_spell(const struct abi *abi, const char *set, size_t set_length, uint32_t value,
                    char text[CONSTANT_TEXT_MAX]);

/* Whether flags of the set `open` may create a file, so that a mode follows them. */
bool open_flags_create(const struct abi *abi, uint32_t flags);
