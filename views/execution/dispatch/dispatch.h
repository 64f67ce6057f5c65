/* dispatch/: the interpreters and flattened functions of a trace. */
#pragma once

#include "views/core/view.h"
#include "views/execution/results.h"

extern const struct view dispatch_folder;
extern const struct result_type dispatchers_result;
