/* The files of a diff/ folder. */
#pragma once

#include "views/core/view.h"

extern const struct view diff_summary_file, diff_flow_file, diff_decisions_file, diff_values_file,
    diff_inputs_file;
