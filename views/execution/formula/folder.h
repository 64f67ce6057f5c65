/* formula/A-B/INPUT/OUTPUT.py */
#pragma once

#include "views/core/view.h"

extern const struct view formula_folder;
