/* What a mount works out after indexing, so that no listing has to wait for a scan of its own. */
#pragma once

#include "views/core/format.h"

/* The `work_ahead` and `slow_files` of the format. */
void background_run(void *execution, struct tree *tree, struct task *task);
extern const struct slow_file background_files[];
