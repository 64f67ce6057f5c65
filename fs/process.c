#include "fs/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STREAMS = 3 };

/*
 * Chunks of a few MB are made on one thread and freed on another, hundreds of times a second. By
 * default each would be mapped and faulted in afresh, or be stranded in its thread's own arena.
 */
void memory_tune(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}

void memory_give_back(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void streams_reserve(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDONLY);
    while (fd >= 0 && fd < STREAMS);
    if (fd >= 0)
        close(fd);
}

void streams_silence(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    for (int fd = 0; fd < STREAMS; fd++)
        dup2(null, fd);
    close(null);
}

void streams_close_inherited(void)
{
    DIR *open_ones = opendir("/proc/self/fd");
    if (!open_ones)
        return;
    /* Ours are all close-on-exec, and one that came through exec cannot be. */
    for (struct dirent *entry; (entry = readdir(open_ones));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= STREAMS && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    closedir(open_ones);
}

bool streams_capture(bool (*act)(void *), void *context, char said[SAID_BYTES])
{
    int kept[STREAMS], file = memfd_create("messages", MFD_CLOEXEC);
    for (int fd = 0; fd < STREAMS; fd++) {
        kept[fd] = file < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
        if (kept[fd] >= 0)
            dup2(file, fd);
    }
    bool done = act(context);
    for (int fd = 0; fd < STREAMS; fd++)
        if (kept[fd] >= 0) {
            dup2(kept[fd], fd);
            close(kept[fd]);
        }
    ssize_t size = file < 0 ? 0 : pread(file, said, SAID_BYTES - 1, 0);
    said[size > 0 ? size : 0] = 0;
    said[strcspn(said, "\n")] = 0;
    if (file >= 0)
        close(file);
    return done;
}
