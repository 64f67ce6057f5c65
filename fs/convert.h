/* --convert: writes another tracer's log as a QBDT file. */
#pragma once

#include "fs/options.h"
#include "fs/say.h"

enum status convert_run(const struct command *command);
