#include "fs/daemon.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/os/os.h"
#include "fs/launcher.h"
#include "fs/mountpoint.h"
#include "fs/process.h"
#include "fs/session.h"
#include "fs/summary.h"
#include "fs/workers.h"

enum { TICK_MILLISECONDS = 25, RELEASE_MILLISECONDS = 500, MANY_INODES = 1000 };

struct daemon {
    const struct command *command;
    struct served served;
    struct workers *workers;
    int signal_fd;
    int user_fd;  /* standard error, the launcher's pipe, or -1 once the launcher has left */
    bool watched; /* the user is at a terminal, waiting for the index */
};

enum event { EVENT_NONE, EVENT_UNMOUNTED, EVENT_SIGNAL };

static enum event await_event(const struct daemon *daemon, int milliseconds)
{
    struct pollfd watched[] = { { .fd = daemon->signal_fd, .events = POLLIN },
                                { .fd = workers_ended_fd(daemon->workers), .events = POLLIN } };
    if (poll(watched, 2, milliseconds) <= 0)
        return EVENT_NONE;
    return watched[0].revents ? EVENT_SIGNAL : EVENT_UNMOUNTED;
}

static int catch_signals(void)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    /* Blocking it would undo nohup. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        signal(SIGHUP, SIG_DFL);
        sigaddset(&ending, SIGHUP);
    }
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    return os_signal_fd(&ending);
}

static void release_launcher(struct daemon *daemon)
{
    if (daemon->command->foreground || daemon->user_fd < 0)
        return;
    launcher_tell(daemon->user_fd, NEWS_SUCCEEDED);
    close(daemon->user_fd);
    daemon->user_fd = -1;
}

static void detach(struct daemon *daemon)
{
    setsid();
    streams_silence();
    launcher_tell(daemon->user_fd, NEWS_MOUNTED);
    if (!daemon->watched)
        release_launcher(daemon);
}

static enum event await_index(const struct daemon *daemon)
{
    enum event event = EVENT_NONE;
    unsigned drawn = UINT_MAX, progress;
    while (!event && (progress = tree_progress(daemon->served.tree)) < PROGRESS_DONE) {
        if (daemon->watched && progress / 10 != drawn)
            summary_draw_bar(daemon->user_fd, drawn = progress / 10);
        event = await_event(daemon, TICK_MILLISECONDS);
    }
    if (daemon->watched)
        summary_erase_bar(daemon->user_fd);
    return event;
}

/* False if indexing failed. */
static bool announce_index(struct daemon *daemon)
{
    struct report report = { 0 };
    struct task task = { 0 };
    struct text text = { 0 };
    bool indexed = tree_wait(daemon->served.tree, &task);
    if (!indexed) {
        served_log(&daemon->served, &task.error);
        if (daemon->watched && !daemon->command->foreground)
            say_to(daemon->user_fd, "%s", task.error.message);
    } else if (daemon->user_fd >= 0 && tree_report(daemon->served.tree, &report, &task)) {
        if (daemon->watched)
            summary_write_welcome(&text, &report, daemon->command->mountpoint);
        else
            summary_write_damage(&text, &report);
        write_all(daemon->user_fd, text.data, text.failed ? 0 : text.length);
    }
    text_free(&text);
    report_free(&report);
    return indexed;
}

/*
 * Meanwhile it returns free memory to the system: when the last of some scans has ended, and when
 * the kernel has finished forgetting many names.
 */
static enum event await_end(const struct daemon *daemon)
{
    enum event event;
    uint64_t forgotten_before = 0, forgotten_at_release = 0, scans_at_release = 0;
    os_release_free_memory(); /* what indexing freed */
    while (!(event = await_event(daemon, RELEASE_MILLISECONDS))) {
        uint64_t forgotten = daemon->served.inodes.forgotten;
        uint64_t scans = tree_scans_ended(daemon->served.tree);
        if (scans > scans_at_release || (forgotten - forgotten_before < MANY_INODES &&
                                         forgotten - forgotten_at_release >= MANY_INODES)) {
            os_release_free_memory();
            forgotten_at_release = forgotten;
            scans_at_release = max_u64(scans, scans_at_release);
        }
        forgotten_before = forgotten;
    }
    return event;
}

/* Returns when the mount should end. */
static bool supervise(struct daemon *daemon)
{
    struct tree *tree = daemon->served.tree;
    enum event event = await_index(daemon);
    bool sound = tree_progress(tree) < PROGRESS_DONE || announce_index(daemon);
    /* A command that is still there to report a failure leaves no mount behind. */
    if (!sound && daemon->watched)
        return false;
    release_launcher(daemon);
    if ((event ? event : await_end(daemon)) == EVENT_SIGNAL)
        tree_stop(tree);
    return sound;
}

static bool serve(struct daemon *daemon, struct fuse_session *session)
{
    struct error error;
    /* The working folder may be on a disk that the user wants to unmount. */
    bool started = (!chdir("/") || fail(&error, "/: %s", strerror(errno))) &&
                   tree_start(daemon->served.tree, &error) &&
                   (daemon->workers = workers_start(session, &error));
    if (!started) {
        say("%s", error.message);
        return false;
    }
    if (!daemon->watched)
        summary_say_early_damage(daemon->served.tree);
    if (!daemon->command->foreground)
        detach(daemon);
    bool sound = supervise(daemon);
    daemon->served.stopping = true;
    workers_stop(daemon->workers);
    return sound;
}

static bool mount_and_serve(struct daemon *daemon)
{
    struct mountpoint mountpoint;
    if (!mountpoint_prepare(&mountpoint, daemon->command, daemon->served.tree))
        return false;
    daemon->signal_fd = catch_signals();
    if (daemon->signal_fd < 0)
        say("cannot catch signals: %s", strerror(errno));
    if (!daemon->command->foreground)
        streams_close_inherited();
    struct session session = { .path = mountpoint.path };
    bool sound = daemon->signal_fd >= 0 && session_open(&session, daemon->command, &daemon->served);
    if (sound) {
        sound = serve(daemon, session.fuse);
        session_close(&session);
    }
    if (!sound)
        mountpoint_abandon(&mountpoint);
    return sound;
}

static bool open_and_mount(struct daemon *daemon)
{
    struct served *served = &daemon->served;
    struct error error;
    served->tree = tree_open(&daemon->command->tree, &error);
    if (!served->tree) {
        say("%s", error.message);
        return false;
    }
    bool sound = inodes_open(&served->inodes, tree_root(served->tree));
    if (sound) {
        sound = mount_and_serve(daemon);
        dirents_close_all(&served->open_dirents);
        inodes_close(&served->inodes);
    } else {
        say("out of memory");
    }
    tree_close(served->tree);
    return sound;
}

enum status daemon_run(const struct command *command)
{
    struct daemon daemon = {
        .command = command,
        .served = { .open_dirents.lock = PTHREAD_MUTEX_INITIALIZER,
                    .owner = getuid(),
                    .group = getgid(),
                    .direct_io = command->direct_io,
                    .fault_fd = command->foreground ? STDERR_FILENO : TO_SYSLOG },
        .user_fd = STDERR_FILENO,
        .watched = !command->quiet && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO),
    };
    enum status status;
    if (!command->foreground && !launcher_fork(&daemon.user_fd, &status))
        return status;
    openlog("qbdtfs", LOG_PID, LOG_USER);
    return open_and_mount(&daemon) ? STATUS_DONE : STATUS_FAILED;
}
