#include "decoder/base/folder.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool folder_make(const char *path, mode_t mode)
{
    char above[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        mkdir(above, mode); /* a failure that matters shows in the last one */
    }
    return !mkdir(path, mode) || errno == EEXIST;
}

enum occupant folder_occupant(const char *path)
{
    enum occupant occupant = OCCUPANT_NONE;
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return occupant;
    struct mntent mount;
    char line[8 * PATH_MAX];
    while (getmntent_r(table, &mount, line, sizeof line))
        if (!strcmp(mount.mnt_dir, path))
            occupant = !strcmp(mount.mnt_type, "fuse.qbdtfs") ? OCCUPANT_QBDTFS
                       : !strncmp(mount.mnt_type, "fuse", 4)  ? OCCUPANT_FUSE
                                                              : OCCUPANT_OTHER;
    endmntent(table);
    return occupant;
}
