#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "decoder/base/os/os.h"

enum mount_type os_mount_type(const char *path)
{
    enum mount_type type = MOUNT_NONE;
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return type;
    struct mntent mount;
    char line[8 * PATH_MAX];
    while (getmntent_r(table, &mount, line, sizeof line))
        if (!strcmp(mount.mnt_dir, path))
            type = !strcmp(mount.mnt_type, "fuse.qbdtfs") ? MOUNT_QBDTFS
                   : !strncmp(mount.mnt_type, "fuse", 4)  ? MOUNT_OTHER_FUSE
                                                          : MOUNT_OTHER;
    endmntent(table);
    return type;
}

/* stat() may be answered from the kernel's cache, but statfs() always asks the daemon. */
bool os_mount_is_dead(const char *path)
{
    struct statfs status;
    return statfs(path, &status) && (errno == ENOTCONN || errno == ECONNABORTED);
}

dev_t os_device_of(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &status)
               ? 0
               : makedev(status.stx_dev_major, status.stx_dev_minor);
}

bool os_unmount(const char *path, bool lazy)
{
    return !umount2(path, UMOUNT_NOFOLLOW | (lazy ? MNT_DETACH : 0));
}
