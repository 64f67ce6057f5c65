/* The --record command. */
#pragma once

#include "fs/options.h"

/* Gives the program's exit status, or STATUS_FAILED if it was 0 and the recording failed. */
int record_run(const struct command *command);
