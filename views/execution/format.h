/* The tree of a QBDT trace. */
#pragma once

#include "views/core/format.h"

extern const struct format execution_format;
