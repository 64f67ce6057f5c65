#include "fs/mountpoint.h"

#include <errno.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/folder.h"
#include "decoder/base/os/os.h"
#include "fs/process.h"
#include "fs/summary.h"

enum { BUSY_TRIES = 10, BUSY_MICROSECONDS = 30 * 1000 };

/* realpath(), also for a dead mount, which cannot be looked at. */
static bool resolve(const char *given, char path[PATH_MAX])
{
    if (realpath(given, path))
        return true;
    if (errno != ENOTCONN)
        return false;
    char for_folder[PATH_MAX], for_name[PATH_MAX], folder[PATH_MAX];
    snprintf(for_folder, sizeof for_folder, "%s", given);
    snprintf(for_name, sizeof for_name, "%s", given);
    return realpath(dirname(for_folder), folder) &&
           snprintf(path, PATH_MAX, "%s/%s", folder[1] ? folder : "", basename(for_name)) <
               PATH_MAX;
}

static void say_with_command(const char *given, const char *problem, const char *command)
{
    struct text quoted = { 0 };
    summary_write_path(&quoted, given);
    say("%s %s: %s %s", given, problem, command, text_string(&quoted));
    text_free(&quoted);
}

struct unmounting {
    char path[PATH_MAX];
    bool lazy;
};

/* Only root may unmount by itself. What goes wrong is written to standard error. */
static bool try_unmount(void *context)
{
    struct unmounting *unmounting = context;
    if (os_unmount(unmounting->path, unmounting->lazy))
        return true;
    if (errno != EPERM) {
        fputs(strerror(errno), stderr);
        return false;
    }
    char *words[] = { "fusermount3", unmounting->lazy ? "-uz" : "-u", unmounting->path, NULL };
    pid_t child;
    int status, fault = posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    if (fault)
        fprintf(stderr, "cannot run fusermount3, of the fuse3 package: %s", strerror(fault));
    return !fault && waitpid(child, &status, 0) == child && !status;
}

/* A dead mount of ours is cleared. It serves nobody, and its daemon cannot come back. */
static bool make_vacant(const char *path, const char *given)
{
    struct unmounting unmounting = { .lazy = true };
    char said[SAID_BYTES];
    snprintf(unmounting.path, sizeof unmounting.path, "%s", path);
    while (os_mount_type(path) == MOUNT_QBDTFS && os_mount_is_dead(path) &&
           streams_capture(try_unmount, &unmounting, said))
        continue;
    enum mount_type type = os_mount_type(path);
    if (type != MOUNT_QBDTFS && type != MOUNT_OTHER_FUSE)
        return true;
    say_with_command(given,
                     os_mount_is_dead(path)
                         ? "is a dead mount, whose daemon has gone; clear it first"
                         : "is already mounted; choose another folder, or unmount it",
                     type == MOUNT_QBDTFS ? "qbdtfs -u" : "fusermount3 -u");
    return false;
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = folder[1] ? strlen(folder) : 0;
    return !strncmp(path, folder, length) && (path[length] == '/' || !path[length]);
}

/* A link is lost if either it or its target is hidden. */
static bool would_hide(const char *path, const char *given, const char *file)
{
    char target[PATH_MAX];
    if (!file || !realpath(file, target) ||
        !(is_within(target, path) || (!strstr(file, "/..") && is_within(file, path))))
        return false;
    say("%s holds %s, which the mount would hide: choose another folder", given, file);
    return true;
}

static bool hides_no_input(const char *path, const struct command *command, const struct tree *tree)
{
    const char *named[] = { command->tree.trace, command->tree.image, command->tree.symbols,
                            command->tree.compare },
               *found;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (would_hide(path, command->mountpoint, named[i]))
            return false;
    const char *const *lists[] = { command->tree.more_images, command->tree.more_symbols };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *file = lists[i]; file && *file; file++)
            if (would_hide(path, command->mountpoint, *file))
                return false;
    for (size_t i = 0; (found = tree_found_file(tree, i)); i++)
        if (would_hide(path, command->mountpoint, found))
            return false;
    return true;
}

bool mountpoint_prepare(struct mountpoint *mountpoint, const struct command *command,
                        const struct tree *tree)
{
    const char *given = command->mountpoint;
    struct stat status;
    mountpoint->made = lstat(given, &status) && errno == ENOENT;
    if (mountpoint->made && !folder_make(given, 0777)) {
        say("cannot make the folder %s: %s", given, strerror(errno));
        return false;
    }
    if (!resolve(given, mountpoint->path)) {
        say("%s: %s", given, strerror(errno));
        return false;
    }
    if (!make_vacant(mountpoint->path, given))
        return false;
    if (stat(mountpoint->path, &status) || !S_ISDIR(status.st_mode)) {
        say("%s is not a folder, so it cannot be mounted on", given);
        return false;
    }
    return hides_no_input(mountpoint->path, command, tree);
}

void mountpoint_abandon(const struct mountpoint *mountpoint)
{
    if (mountpoint->made)
        rmdir(mountpoint->path);
}

enum status mountpoint_unmount(const char *given)
{
    struct unmounting unmounting;
    if (!resolve(given, unmounting.path)) {
        say("%s: %s", given, strerror(errno));
        return STATUS_FAILED;
    }
    if (os_mount_type(unmounting.path) != MOUNT_QBDTFS) {
        say("%s is not a qbdtfs mount", given);
        return STATUS_FAILED;
    }
    unmounting.lazy = os_mount_is_dead(unmounting.path);
    /* A reader that has just been killed, or a desktop's file indexer, lets go in a moment. */
    char said[SAID_BYTES];
    for (int tries = 0; tries < BUSY_TRIES; tries++) {
        if (streams_capture(try_unmount, &unmounting, said))
            return STATUS_DONE;
        if (!strstr(said, strerror(EBUSY))) {
            say("cannot unmount %s: %s", given, said);
            return STATUS_FAILED;
        }
        usleep(BUSY_MICROSECONDS);
    }
    say_with_command(given, "is busy; close its files and leave its folders, or detach it now",
                     "fusermount3 -uz");
    return STATUS_FAILED;
}
