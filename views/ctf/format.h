/* The tree of a Common Trace Format trace. */
#pragma once

#include "views/core/format.h"

extern const struct format ctf_format;

/* Whether the path is a folder, or a file named `metadata`. */
bool ctf_recognises(const char *path);
