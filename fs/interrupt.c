#include "fs/interrupt.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fs/libfuse.h"

#define BIT(signal) ((uint64_t)1 << ((signal)-1))

static uint64_t signal_set(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

/* The signals that the thread would take on leaving the kernel; none if that cannot be told. */
static uint64_t pending_signals(pid_t thread)
{
    char path[32], status[4096];
    snprintf(path, sizeof path, "/proc/%d/status", (int)thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, status, sizeof status - 1);
    close(fd);
    status[size > 0 ? size : 0] = 0;
    return (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
           ~signal_set(status, "\nSigBlk:");
}

/*
 * The kernel reports every signal, and never restarts the call. An editor would fail to open a file
 * because its window was resized, and a shell because a job ended, so those signals are made to
 * wait. The kernel reports only once, which is why this looks again on every call.
 */
bool request_is_interrupted(void *request)
{
    const uint64_t routine = BIT(SIGWINCH) | BIT(SIGCHLD) | BIT(SIGURG) | BIT(SIGPROF);
    if (!fuse_req_interrupted(request))
        return false;
    uint64_t pending = pending_signals(fuse_req_ctx(request)->pid);
    return !pending || (pending & ~routine);
}
