/* System calls as a trace has them. This is moving to decoder/trace. */
#pragma once

#include "decoder/abi/syscall.h"
#include "decoder/trace/trace.h"

struct syscall syscall_identify(const struct trace *trace, const struct call *call);

/* The six registers that hold a system call's arguments. */
const uint8_t *syscall_argument_slots(const struct arch *arch);
