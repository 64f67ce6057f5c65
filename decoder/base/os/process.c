#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decoder/base/os/os.h"

unsigned os_cpu_count(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? 0 : (unsigned)CPU_COUNT(&cpus);
}

int os_thread_id(void)
{
    return (int)gettid();
}

/* The first version of the kernel's struct sched_attr, which glibc declares only from 2.41 on. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t slice_nanoseconds, deadline, period;
};

/*
 * Niceness sets a thread's share, but one that wakes up may still wait for its slice to end. From
 * Linux 6.12 on, a thread with a longer slice than the waker's gives way at once.
 */
void os_lower_thread_priority(void)
{
    enum { NICENESS = 5, SLICE_NANOSECONDS = 50 * 1000 * 1000 };
    struct scheduling now = { 0 };
    if (syscall(SYS_sched_getattr, 0, &now, sizeof now, 0) || now.policy != SCHED_OTHER)
        return;
    now.niceness += NICENESS;
    now.slice_nanoseconds = SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &now, 0);
}

static uint64_t signal_set(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

uint64_t os_pending_signals(pid_t thread)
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
 * Chunks of a few MB are made on one thread and freed on another, hundreds of times a second. By
 * default each would be mapped and faulted in afresh, or be left unused in its thread's own arena.
 */
void os_tune_allocator(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}

void os_release_free_memory(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
