/* --cat, --ls and --check: the tree with no mount. */
#pragma once

#include "fs/options.h"
#include "fs/say.h"

enum status inspect_run(const struct command *command);
