/* A mount's life, from opening the trace to the unmount. */
#pragma once

#include "fs/options.h"
#include "fs/say.h"

/* Unless the command has -f, this returns twice: soon in the launcher, and later in the daemon. */
enum status daemon_run(const struct command *command);
