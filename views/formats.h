/* Which format a path holds. */
#pragma once

#include "views/core/format.h"

const struct format *format_for(const char *path);
