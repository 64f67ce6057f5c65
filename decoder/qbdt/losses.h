/* What was lost of a trace, and where, in words. It holds no pointer, and a zeroed one is empty. */
#pragma once

#include <stdint.h>

enum { LOSSES_KEPT = 20, LOSS_MAX = 240 };

struct losses {
    uint64_t count; /* those past LOSSES_KEPT are only counted */
    char messages[LOSSES_KEPT][LOSS_MAX];
};

void losses_add(struct losses *losses, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
