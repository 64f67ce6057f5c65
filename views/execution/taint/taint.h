/* taint/: where a value came from, and where it went. */
#pragma once

#include "views/core/view.h"

extern const struct view taint_folder;
