/* `.ignore`: of what grep -r would read several times over, ripgrep and editors search one copy. */
#pragma once

#include "views/core/view.h"

/* For the root folder. It leaves the format's main log alone. */
extern const struct view ignore_file;
