#include "fs/launcher.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoder/base/os/os.h"
#include "fs/summary.h"

void launcher_tell(int fd, enum launcher_news news)
{
    write_all(fd, &(char){ (char)news }, 1);
}

/* From here on, Ctrl-C makes this descriptor readable instead of ending the process. */
static int catch_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    int fd = os_signal_fd(&interrupt);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &interrupt, NULL);
    return fd;
}

/* A daemon that ends by itself has said why. */
static enum status await_failure(pid_t daemon)
{
    int status;
    if (waitpid(daemon, &status, 0) == daemon && WIFSIGNALED(status))
        say("the daemon died: %s", strsignal(WTERMSIG(status)));
    return STATUS_FAILED;
}

static enum status relay(int fd, pid_t daemon)
{
    struct pollfd watched[] = { { .fd = fd, .events = POLLIN }, { .fd = -1, .events = POLLIN } };
    for (;;) {
        if (poll(watched, 2, -1) < 0)
            continue;
        if (!watched[0].revents) {
            summary_erase_bar(STDERR_FILENO);
            say("the mount is working, and indexing goes on in the background");
            return STATUS_DONE;
        }
        char bytes[4096];
        ssize_t size = read(fd, bytes, sizeof bytes);
        if (size <= 0)
            return await_failure(daemon);
        bool mounted = bytes[0] == NEWS_MOUNTED, succeeded = bytes[size - 1] == NEWS_SUCCEEDED;
        if (mounted)
            watched[1].fd = catch_interrupt();
        write_all(STDERR_FILENO, bytes + mounted, size - mounted - succeeded);
        if (succeeded)
            return STATUS_DONE;
    }
}

bool launcher_fork(int *fd, enum status *status)
{
    int ends[2];
    pid_t daemon = os_pipe(ends) ? fork() : -1;
    if (daemon < 0) {
        say("cannot start the daemon: %s", strerror(errno));
        *status = STATUS_FAILED;
        return false;
    }
    close(ends[daemon ? 1 : 0]);
    if (daemon)
        *status = relay(ends[0], daemon);
    else
        *fd = ends[1];
    return !daemon;
}
