#include "decoder/abi/syscalls.h"

struct syscall syscall_identify(const struct trace *trace, const struct call *call)
{
    const struct insn *insn = trace_insn(trace, call->site);
    enum abi_system system = trace->header.os == OS_UNKNOWN
                                 ? syscall_guess_system(trace->arch, insn, call->target)
                             : trace->header.os == OS_IOS ? SYSTEM_DARWIN
                                                          : SYSTEM_LINUX;
    return syscall_describe(abi_find(trace->arch, system),
                            &(struct syscall_values){ insn, call->flags & CALL_HAS_TARGET,
                                                      call->flags & CALL_CARRY, call->target,
                                                      call->result });
}

const uint8_t *syscall_argument_slots(const struct arch *arch)
{
    return syscall_slots(abi_find(arch, SYSTEM_LINUX), false);
}
