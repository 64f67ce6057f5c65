#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "decoder/base/os/os.h"

int os_nameless_file(int folder, const char *path)
{
    return openat(folder, path, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
}

int os_memory_file(void)
{
    return memfd_create("qbdtfs", MFD_CLOEXEC);
}

int os_signal_fd(const sigset_t *signals)
{
    return signalfd(-1, signals, SFD_CLOEXEC);
}

int os_event_fd(void)
{
    return eventfd(0, EFD_CLOEXEC);
}

void os_event_set(int fd)
{
    eventfd_write(fd, 1);
}

bool os_pipe(int ends[2])
{
    return !pipe2(ends, O_CLOEXEC);
}

void os_close_inherited(int first)
{
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    /* Ours are all close-on-exec, and one that came through exec cannot be. */
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    closedir(descriptors);
}

bool os_has_writer(int read_only_fd)
{
    /* A writer that came while the lease is held would raise SIGIO, which would end the process. */
    if (fcntl(read_only_fd, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(read_only_fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN;
    fcntl(read_only_fd, F_SETLEASE, F_UNLCK);
    return false;
}
