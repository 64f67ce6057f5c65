/* The spellings of function names: C++ mangling, and what each tool calls an import stub. */
#pragma once

#include <stddef.h>

/*
 * A C++ name as `Class::method`, without parameters or return type, for the caller to free. NULL if
 * the name is not mangled.
 */
char *name_demangled(const char *name);

/* Where the import's own name lies in the name of a stub, such as `memcpy@plt`. NULL for no stub.
 */
const char *name_of_import(const char *name, size_t *length);
