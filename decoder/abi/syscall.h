/* The names, arguments and errors of system calls. */
#pragma once

#include "decoder/abi/abi.h"
#include "decoder/arch/insn.h"

/* The arguments that are kept of any system call, and shown of one that is not known. */
enum { SYSCALL_ARGUMENTS = 6 };

struct syscall {
    const char *name; /* NULL if the number or the system is not known */
    int64_t number;   /* as the kernel reads it; negative for a Mach trap */
    unsigned argument_count;
    int64_t error; /* the negative result of a call that failed, or 0 */
};

/* What was seen of one system call. */
struct syscall_values {
    const struct insn *insn; /* that made it */
    bool has_number, carry;  /* the carry flag as the call left it */
    uint64_t number, result;
};

/* The system that a call is meant for, where the trace does not say. `number` is 0 if not known. */
enum abi_system syscall_guess_system(const struct arch *arch, const struct insn *insn,
                                     uint64_t number);

/* Whether the call's real number is its first argument, and its real arguments follow that. */
bool syscall_is_indirect(const struct abi *abi, uint64_t number);

/* The SYSCALL_ARGUMENTS registers that hold the real arguments. */
static inline const uint8_t *syscall_slots(const struct abi *abi, bool is_indirect)
{
    return abi->syscalls.arguments + is_indirect;
}

/* Of an indirect call, `values` has the real number. */
struct syscall syscall_describe(const struct abi *abi, const struct syscall_values *values);
