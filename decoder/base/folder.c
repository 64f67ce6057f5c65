#include "decoder/base/folder.h"

#include <errno.h>
#include <limits.h>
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
