/*
 * Everything that only Linux has. The rest of the program keeps to POSIX, so a port to another
 * system rewrites this folder. Descriptors from these functions are closed on exec.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Threads and processes: process.c */

/* How many CPUs this process may use, or 0 if that cannot be told. */
unsigned os_cpu_count(void);

/* A number that no other thread of any running process has. */
int os_thread_id(void);

/* Makes the calling thread give way to those that someone is waiting for. */
void os_lower_thread_priority(void);

/* The unblocked signals that are pending for a thread of any process: bit 0 is signal 1. */
uint64_t os_pending_signals(pid_t thread);

/* Sets the allocator up for large buffers that move between threads. Call it before any starts. */
void os_tune_allocator(void);

/* Returns freed pages to the system. It walks the heap, so call it only after a large release. */
void os_release_free_memory(void);

/* Descriptors: descriptors.c. Those that give one give -1 on failure. */

/* A read-write file with no name in the folder `path`, which is relative to the open `folder`. */
int os_nameless_file(int folder, const char *path);

/* A read-write file that exists only in memory. */
int os_memory_file(void);

/* Becomes readable when one of the signals is pending. The caller must block them. */
int os_signal_fd(const sigset_t *signals);

/* Becomes readable, and stays so, once os_event_set() has been called on it. */
int os_event_fd(void);
void os_event_set(int fd);

/* Whether some process has the file open for writing. False also if that cannot be told. */
bool os_has_writer(int read_only_fd);

bool os_pipe(int ends[2]);

/* Closes the descriptors from `first` on that this process inherited through exec. */
void os_close_inherited(int first);

/* Mounts: mounts.c. Paths are as realpath() gives them. */

enum mount_type { MOUNT_NONE, MOUNT_QBDTFS, MOUNT_OTHER_FUSE, MOUNT_OTHER };

/* What is mounted uppermost on `path`. */
enum mount_type os_mount_type(const char *path);

/* Whether `path` is a FUSE mount whose daemon has gone. */
bool os_mount_is_dead(const char *path);

/* The device that `path` is on, without asking any daemon. 0 if it cannot be told. */
dev_t os_device_of(const char *path);

/* False with errno set. A lazy unmount succeeds even while files are open. */
bool os_unmount(const char *path, bool lazy);

/* The executable: build_id.c */

/* A hash of its GNU build id or, without one, of its bytes. False if neither can be read. */
bool os_build_id(uint64_t *id);
