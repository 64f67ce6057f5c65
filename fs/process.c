#include "fs/process.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "decoder/base/os/os.h"

enum { STREAMS = 3 };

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
    os_close_inherited(STREAMS);
}

bool streams_capture(bool (*act)(void *), void *context, char said[SAID_BYTES])
{
    int kept[STREAMS], file = os_memory_file();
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
