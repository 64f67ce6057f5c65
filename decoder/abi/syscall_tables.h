/* Each system's calls, by rising number. */
#pragma once

#include <stddef.h>

struct syscall_row {
    int number;
    unsigned argument_count;
    const char *name;
};

struct syscall_table {
    const struct syscall_row *rows;
    size_t count;
};

extern const struct syscall_table darwin_syscalls, linux_aarch64_syscalls, linux_x86_64_syscalls;
