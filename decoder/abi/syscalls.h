/* The names of system calls. */
#pragma once

#include "decoder/trace/trace.h"

struct syscall {
    const char *name; /* NULL if the number or the system is not known */
    int64_t number;   /* without Darwin's class bits; negative for a Mach trap */
    unsigned argument_count;
    int64_t error; /* the negative result of a call that failed, or 0 */
};

struct syscall syscall_identify(const struct trace *trace, const struct call *call);

/* The six registers that hold a system call's arguments. */
const uint8_t *syscall_argument_slots(const struct arch *arch);
