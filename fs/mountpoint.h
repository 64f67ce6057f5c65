/* The folder to mount on, before and after. These say what is wrong themselves. */
#pragma once

#include <limits.h>

#include "fs/options.h"
#include "fs/say.h"

struct mountpoint {
    char path[PATH_MAX]; /* absolute */
    bool made;
};

/*
 * Makes the folder if it is missing, and clears a dead qbdtfs mount from it. Refuses a folder that
 * is mounted on, or where the mount would hide our input.
 */
bool mountpoint_prepare(struct mountpoint *mountpoint, const struct command *command,
                        const struct tree *tree);

/* After a mount that failed: removes the folder if it was made for it. */
void mountpoint_abandon(const struct mountpoint *mountpoint);

/* qbdtfs -u. It leaves other file systems alone. */
enum status mountpoint_unmount(const char *given);
