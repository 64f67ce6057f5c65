/*
 * A file that is read with pread(), never mapped: one that shrinks under us gives an error, not
 * SIGBUS. Any thread may read.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "decoder/base/task.h"

struct file {
    int fd; /* -1 when closed */
    uint64_t size;
    struct timespec modified, changed;
};

/* Read-only, and only a regular file. Messages leave the path out: see error_locate(). */
bool file_open(struct file *file, const char *path, struct error *error);
void file_close(struct file *file);

/* Reads exactly `size` bytes. */
bool file_read(const struct file *file, uint64_t offset, void *into, size_t size,
               struct error *error);

/* Writes exactly `size` bytes to a file that we made. False with errno set. */
bool file_write(const struct file *file, uint64_t offset, const void *bytes, size_t size);

/* The whole file, with a NUL after it, for the caller to free. Refused if over `limit` bytes. */
char *file_read_all(const struct file *file, uint64_t limit, struct error *error);

/* Whether its size and times are still those that file_open() saw. */
bool file_unchanged(const struct file *file);

/* Folds every byte of the file into `*hash`, on `threads` threads. */
bool file_hash(const struct file *file, unsigned threads, uint64_t *hash, struct task *task);
