#include "decoder/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "decoder/base/parallel.h"

enum { HASH_STEP = 64 << 10, HASH_SHARE = 4 << 20 };

bool file_open(struct file *file, const char *path, struct error *error)
{
    struct stat status;
    /* O_NONBLOCK, or opening a FIFO would wait for a writer. */
    *file = (struct file){ .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
    if (file->fd < 0)
        return fail(error, "%s", strerror(errno));
    if (fstat(file->fd, &status) || !S_ISREG(status.st_mode)) {
        file_close(file);
        return fail(error, "not a regular file");
    }
    file->size = status.st_size;
    file->modified = status.st_mtim;
    file->changed = status.st_ctim;
    return true;
}

void file_close(struct file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

bool file_read(const struct file *file, uint64_t offset, void *into, size_t size,
               struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->fd, (char *)into + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return fail(error, "byte %" PRIu64 ": %s", offset + done,
                        got ? strerror(errno) : "the file has shrunk since it was opened");
        done += got;
    }
    return true;
}

bool file_write(const struct file *file, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file->fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written <= 0 && errno != EINTR)
            return false;
        done += written > 0 ? written : 0;
    }
    return true;
}

char *file_read_all(const struct file *file, uint64_t limit, struct error *error)
{
    if (file->size > limit) {
        error_set(error, ERROR_LIMIT, "larger than the limit of %" PRIu64 " MiB", limit >> 20);
        return NULL;
    }
    char *data = malloc(file->size + 1);
    if (data ? !file_read(file, 0, data, file->size, error) : !fail_memory(error)) {
        free(data);
        return NULL;
    }
    data[file->size] = 0;
    return data;
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool file_unchanged(const struct file *file)
{
    struct stat status;
    return !fstat(file->fd, &status) && (uint64_t)status.st_size == file->size &&
           same_time(status.st_mtim, file->modified) && same_time(status.st_ctim, file->changed);
}

struct hashing {
    const struct file *file;
    _Atomic uint64_t sum; /* each share is seeded with its place, so their order does not matter */
};

static bool hash_share(void *context, size_t share, unsigned worker, struct error *error)
{
    (void)worker;
    struct hashing *hashing = context;
    uint8_t buffer[HASH_STEP];
    uint64_t at = (uint64_t)share * HASH_SHARE, hash = at;
    for (uint64_t end = min_u64(at + HASH_SHARE, hashing->file->size); at < end; at += HASH_STEP) {
        size_t size = min_u64(HASH_STEP, end - at);
        if (!file_read(hashing->file, at, buffer, size, error))
            return false;
        hash = hash_bytes(hash, buffer, size);
    }
    hashing->sum += hash;
    return true;
}

bool file_hash(const struct file *file, unsigned threads, uint64_t *hash, struct task *task)
{
    struct hashing hashing = { .file = file };
    size_t shares = (file->size + HASH_SHARE - 1) / HASH_SHARE;
    if (!parallel_for(threads, shares, hash_share, &hashing, task))
        return false;
    uint64_t sum = hashing.sum;
    *hash = hash_bytes(*hash, &sum, sizeof sum);
    return true;
}
