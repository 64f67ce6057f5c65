/* Reads a list of names and addresses, as nm, IDA, Ghidra, a script or a person writes it. */
#pragma once

#include "decoder/symbols/catalog.h"

enum { LIST_MAX_BYTES = 1 << 30 };

/* All the bytes of a file or a pipe, for the caller to free. */
char *list_load(const char *path, size_t *size, struct error *error);

/* Adds the functions at their addresses as listed. Returns whether Ghidra wrote the list. */
bool list_read(struct catalog *catalog, const uint8_t *bytes, size_t size);
