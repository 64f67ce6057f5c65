#include "decoder/base/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "decoder/base/array.h"
#include "decoder/base/ascii.h"
#include "decoder/base/folder.h"
#include "decoder/base/os/os.h"

enum { ID_DIGITS = 16, DRAFT_GRACE_SECONDS = 10 };

int cache_folder_open(bool make)
{
    const char *base = getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || *base != '/') {
        base = getenv("HOME");
        below = "/.cache";
    }
    char path[PATH_MAX];
    if (!base || *base != '/' ||
        snprintf(path, sizeof path, "%s%s/qbdtfs", base, below) >= (int)sizeof path)
        return -1;
    if (make)
        folder_make(path, 0700);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || (!fstat(folder, &status) && status.st_uid == geteuid() &&
                       (!(status.st_mode & 077) || !fchmod(folder, status.st_mode & 0700))))
        return folder;
    close(folder);
    return -1;
}

static void name_file(char name[CACHE_NAME_BYTES], uint64_t id)
{
    snprintf(name, CACHE_NAME_BYTES, "%016" PRIx64 ".index", id);
}

static int open_file(int folder, const char *name)
{
    return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

int cache_folder_read(int folder, uint64_t id)
{
    char name[CACHE_NAME_BYTES];
    name_file(name, id);
    int fd = open_file(folder, name);
    struct stat status;
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) {
        close(fd);
        return -1;
    }
    futimens(fd, NULL);
    return fd;
}

bool draft_open(struct draft *draft, int folder, uint64_t id)
{
    *draft = (struct draft){ .folder = folder, .id = id };
    snprintf(draft->name, sizeof draft->name, "%016" PRIx64 ".draft-%d", id, os_thread_id());
    draft->fd = openat(folder, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (draft->fd >= 0)
        flock(draft->fd, LOCK_EX | LOCK_NB); /* the sign that its writer lives */
    return draft->fd >= 0;
}

/* There is no fsync: a file that a crash leaves torn fails its checksum. */
void draft_close(struct draft *draft, bool whole)
{
    char name[CACHE_NAME_BYTES];
    name_file(name, draft->id);
    if (!whole || renameat(draft->folder, draft->name, draft->folder, name))
        unlinkat(draft->folder, draft->name, 0);
    close(draft->fd);
}

/* The grace covers the moment between a draft's creation and its lock. */
static void remove_if_abandoned(int folder, const char *name, const struct stat *status)
{
    int fd = time(NULL) - status->st_mtime > DRAFT_GRACE_SECONDS ? open_file(folder, name) : -1;
    if (fd < 0)
        return;
    if (!flock(fd, LOCK_SH | LOCK_NB))
        unlinkat(folder, name, 0);
    close(fd);
}

struct kept {
    uint64_t id, size;
    struct timespec used;
};

static int newest_first(const void *left, const void *right)
{
    struct timespec a = ((const struct kept *)left)->used, b = ((const struct kept *)right)->used;
    return a.tv_sec != b.tv_sec ? ORDER(b.tv_sec, a.tv_sec) : ORDER(b.tv_nsec, a.tv_nsec);
}

/* The newest stays whatever its size: it is the one that took longest to make. */
static void remove_past_limits(int folder, const struct kept *files, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        char name[CACHE_NAME_BYTES];
        name_file(name, files[i].id);
        total += files[i].size;
        if (i && (total > CACHE_FOLDER_BYTES || i >= CACHE_FOLDER_FILES))
            unlinkat(folder, name, 0);
    }
}

void cache_folder_prune(int folder)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *names = fd < 0 ? NULL : fdopendir(fd);
    if (!names) {
        if (fd >= 0)
            close(fd);
        return;
    }
    ARRAY(struct kept) files = { 0 };
    for (struct dirent *entry; (entry = readdir(names));) {
        const char *name = entry->d_name;
        struct stat status;
        struct kept *file;
        if (strspn(name, "0123456789abcdef") != ID_DIGITS ||
            fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        if (starts_with(name + ID_DIGITS, ".draft-"))
            remove_if_abandoned(folder, name, &status);
        else if (!strcmp(name + ID_DIGITS, ".index") && (file = array_add(&files, 1)))
            *file = (struct kept){ strtoull(name, NULL, 16), status.st_size, status.st_mtim };
    }
    closedir(names);
    array_sort(&files, newest_first);
    remove_past_limits(folder, files.items, files.count);
    array_free(&files);
}
