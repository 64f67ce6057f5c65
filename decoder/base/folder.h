/* Making folders. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Like `mkdir -p`, with `mode` for every folder made. False with errno set. */
bool folder_make(const char *path, mode_t mode);
