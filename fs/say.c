#include "fs/say.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "views/core/escape.h"

bool write_all(int fd, const char *data, size_t size)
{
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written >= 0) {
            data += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

void say_to(int fd, const char *format, ...)
{
    static const char no_memory[] = "qbdtfs: out of memory\n";
    char message[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start */
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct text line = { 0 };
    text_put(&line, fd == TO_SYSLOG ? "" : "qbdtfs: ");
    text_message(&line, message);
    text_char(&line, '\n');
    const char *data = line.failed ? no_memory : line.data;
    size_t size = line.failed ? sizeof no_memory - 1 : line.length;
    if (fd == TO_SYSLOG)
        syslog(LOG_ERR, "%.*s", (int)size - 1, data);
    else
        write_all(fd, data, size);
    text_free(&line);
}
