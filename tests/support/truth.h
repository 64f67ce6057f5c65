/*
 * The emulator's state for a sample: tests/data/NAME.truth.gz. A value is a pointer into its JSON,
 * which is trusted.
 */
#pragma once

#include <stdint.h>

/* The whole document, to be freed. */
char *truth_load(const char *name);

/* An object's member, or NULL. */
const char *json_member(const char *object, const char *key);

/* An array's first item, and the item after one. NULL if there is none. */
const char *json_first(const char *array);
const char *json_next(const char *item);
const char *json_item(const char *array, unsigned index);

uint64_t json_number(const char *value);
