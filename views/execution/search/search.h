/* search/: names that ask where an instruction ran, or where a value or some bytes were. */
#pragma once

#include "views/execution/execution.h"

extern const struct view search_folder;
extern const struct view pc_search_folder, value_search_folder, regex_search_folder;
