/* Making folders, and telling what is mounted on one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Like `mkdir -p`, with `mode` for every folder made. False with errno set. */
bool folder_make(const char *path, mode_t mode);

enum occupant { OCCUPANT_NONE, OCCUPANT_QBDTFS, OCCUPANT_FUSE, OCCUPANT_OTHER };

/* What is mounted uppermost on `path`, which is as realpath() gives it. */
enum occupant folder_occupant(const char *path);
