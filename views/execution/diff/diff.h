/* The folders that compare two runs, or two calls. */
#pragma once

#include "views/core/view.h"

/* diff/, and calls/N/diff/. */
extern const struct view diff_folder, call_diffs_folder;
