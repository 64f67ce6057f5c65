#include "fs/session.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decoder/base/os/os.h"
#include "fs/process.h"
#include "fs/say.h"

struct attempt {
    const struct command *command;
    const char *path;
    struct served *served;
    bool auto_unmount;
    struct fuse_session *session;
};

static bool add_options(struct fuse_args *arguments, const struct attempt *attempt)
{
    const char *trace = attempt->command->tree.trace;
    char absolute[PATH_MAX], source[PATH_MAX / 2];
    snprintf(source, sizeof source, "fsname=%.2000s", realpath(trace, absolute) ? absolute : trace);
    char *list = NULL;
    bool added = !fuse_opt_add_opt(&list, "ro,nosuid,nodev,default_permissions,subtype=qbdtfs") &&
                 !fuse_opt_add_opt_escaped(&list, source) &&
                 !(attempt->auto_unmount && fuse_opt_add_opt(&list, "auto_unmount")) &&
                 !(attempt->command->allow_other && fuse_opt_add_opt(&list, "allow_other")) &&
                 !fuse_opt_add_arg(arguments, "qbdtfs") && !fuse_opt_add_arg(arguments, "-o") &&
                 !fuse_opt_add_arg(arguments, list);
    free(list);
    return added;
}

static bool try_mount(void *context)
{
    struct attempt *attempt = context;
    struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
    struct fuse_session *session =
        add_options(&arguments, attempt)
            ? fuse_session_new(&arguments, &operations, sizeof operations, attempt->served)
            : NULL;
    fuse_opt_free_args(&arguments);
    /* When memory runs out, libfuse 3.14 can report success with no device open. */
    if (session && !fuse_session_mount(session, attempt->path) && fuse_session_fd(session) > 0)
        attempt->session = session;
    else if (session)
        fuse_session_destroy(session);
    return attempt->session != NULL;
}

/* What to do about a mount that failed with the words `said`, or NULL if FUSE is not to blame. */
static const char *remedy(const char *said)
{
    int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (device < 0 && errno == EACCES)
        return "this user may not open /dev/fuse: ask root for `chmod 666 /dev/fuse`, its usual "
               "mode";
    if (device < 0)
        return "FUSE is missing: run `sudo modprobe fuse`, or start the container with "
               "`--device /dev/fuse --cap-add SYS_ADMIN`";
    close(device);
    if (strstr(said, "exec") || strstr(said, "spawn"))
        return "fusermount3 is missing: install the fuse3 package";
    if (strstr(said, "not permitted") || strstr(said, "mount failed"))
        return "mounting is not permitted here: a container needs `--cap-add SYS_ADMIN` and "
               "perhaps "
               "`--security-opt apparmor=unconfined`; elsewhere, try a folder in your home";
    return NULL;
}

/*
 * fusermount3 wakes when its socket to us closes, and unmounts only if the device has closed by
 * then. Linux releases a dead process's files from the highest descriptor down, so one more for
 * the device, above the socket's, puts the two in that order.
 */
static int hold_device_last(struct fuse_session *fuse)
{
    enum { PAST_THE_SOCKET = 16 };
    int device = fuse_session_fd(fuse);
    return fcntl(device, F_DUPFD_CLOEXEC, device + PAST_THE_SOCKET);
}

bool session_open(struct session *session, const struct command *command, struct served *served)
{
    /* auto_unmount keeps fusermount3 running to watch us. Root can mount without that program. */
    struct attempt attempt = { command, session->path, served, .auto_unmount = true };
    char said[SAID_BYTES];
    if (!streams_capture(try_mount, &attempt, said) && geteuid() == 0) {
        attempt.auto_unmount = false;
        streams_capture(try_mount, &attempt, said);
    }
    if ((session->fuse = attempt.session)) {
        session->device = os_device_of(session->path);
        session->spare_fd = hold_device_last(session->fuse);
        return true;
    }
    say("cannot mount on %s: %s", command->mountpoint, *said ? said : "out of memory");
    const char *advice = remedy(said);
    if (advice) {
        say("%s", advice);
        say("--cat and --ls read the same files without FUSE: qbdtfs --cat TRACE README.txt");
    }
    return false;
}

void session_close(struct session *session)
{
    if (session->spare_fd >= 0)
        close(session->spare_fd);
    /* libfuse unmounts by path, which after a lazy unmount may lead to some other mount. */
    bool ended = poll(&(struct pollfd){ .fd = fuse_session_fd(session->fuse) }, 1, 0) > 0;
    if (ended || os_device_of(session->path) == session->device)
        fuse_session_unmount(session->fuse);
    fuse_session_destroy(session->fuse);
}
