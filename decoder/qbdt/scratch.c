#include "decoder/qbdt/scratch.h"

#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/os/os.h"
#include "decoder/base/temporary.h"

static bool move_to_memory(struct scratch *scratch)
{
    struct file *file = &scratch->file;
    int fd = scratch->in_memory ? -1 : os_memory_file();
    off_t moved = 0;
    while (fd >= 0 && (uint64_t)moved < file->size &&
           sendfile(fd, file->fd, &moved, file->size - moved) > 0)
        continue;
    file_close(file);
    file->fd = fd;
    scratch->in_memory = true;
    return fd >= 0 && (uint64_t)moved == file->size;
}

bool scratch_append(struct scratch *scratch, const void *bytes, size_t size, struct error *error)
{
    struct file *file = &scratch->file;
    if (file->fd < 0)
        file->fd = temporary_file(!scratch->nocache);
    if (!file_write(file, file->size, bytes, size) &&
        !(move_to_memory(scratch) && file_write(file, file->size, bytes, size)))
        return fail(error, "cannot write a scratch file: %s", strerror(errno));
    file->size += size;
    return true;
}

void scratch_saved(struct scratch *scratch, struct saved *saved)
{
    uint8_t buffer[64 << 10];
    struct error error;
    bool loading = !scratch->file.size, sound = true;
    uint64_t size = scratch->file.size;
    saved_value(saved, &size);
    for (uint64_t at = 0; sound && at < size; at += sizeof buffer) {
        size_t part = min_u64(sizeof buffer, size - at);
        sound = loading || file_read(&scratch->file, at, buffer, part, &error);
        if (sound)
            saved_bytes(saved, buffer, part);
        sound = saved_check(saved, sound) &&
                (!loading || saved_check(saved, scratch_append(scratch, buffer, part, &error)));
    }
}
