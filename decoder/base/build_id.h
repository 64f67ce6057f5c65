/* What tells this build of the program from every other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A hash of the executable's GNU build id, or without one of its bytes. False if neither is had. */
bool build_id(uint64_t *id);
