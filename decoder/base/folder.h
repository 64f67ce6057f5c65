/* Making folders. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Like `mkdir -p`, with `mode` for every folder made. False with errno set. */
bool folder_make(const char *path, mode_t mode);

#include "decoder/base/os/os.h"
#define folder_occupant os_mount_type
#define OCCUPANT_QBDTFS MOUNT_QBDTFS
