#include "decoder/qbdt/losses.h"

#include <stdarg.h>
#include <stdio.h>

void losses_add(struct losses *losses, const char *format, ...)
{
    if (losses->count++ >= LOSSES_KEPT)
        return;
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start */
    vsnprintf(losses->messages[losses->count - 1], LOSS_MAX, format, arguments);
    va_end(arguments);
}
