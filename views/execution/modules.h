/* modules/: the executable and the libraries of the process, and what ran in each. */
#pragma once

#include "views/execution/execution.h"

extern const struct view modules_folder;

/* The size of each module's trace.txt. */
extern const struct result_type module_sizes_result;
