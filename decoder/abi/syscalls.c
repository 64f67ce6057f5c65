#include "decoder/abi/syscalls.h"

#include "decoder/abi/syscall_tables.h"

enum { MAX_ERRNO = 4095, CLASS_SHIFT = 24, MACH_CLASS = 1, UNIX_CLASS = 2 };

static const uint32_t darwin_svc = 0xd4001001; /* svc #0x80 */

static bool is_darwin(const struct trace *trace, const struct call *call)
{
    const struct insn *insn = trace_insn(trace, call->site);
    if (trace->header.os != OS_UNKNOWN)
        return trace->header.os == OS_IOS;
    return (insn->size == 4 && load_le32(insn->bytes) == darwin_svc) ||
           call->target >> CLASS_SHIFT == UNIX_CLASS;
}

static int64_t darwin_number(uint64_t recorded)
{
    int64_t number = (int32_t)recorded, low = number & ((1 << CLASS_SHIFT) - 1);
    return number >> CLASS_SHIFT == UNIX_CLASS   ? low
           : number >> CLASS_SHIFT == MACH_CLASS ? -low
                                                 : number;
}

static int compare_number(const void *number, const void *row)
{
    return ORDER(*(const int64_t *)number, ((const struct syscall_row *)row)->number);
}

struct syscall syscall_identify(const struct trace *trace, const struct call *call)
{
    bool darwin = is_darwin(trace, call);
    const struct syscall_table *table = darwin                            ? &darwin_syscalls
                                        : trace->arch->id == ARCH_AARCH64 ? &linux_aarch64_syscalls
                                                                          : &linux_x86_64_syscalls;
    struct syscall syscall = { .number =
                                   darwin ? darwin_number(call->target) : (int64_t)call->target,
                               .argument_count = SVC_ARGUMENT_COUNT };
    const struct syscall_row *row = call->flags & CALL_HAS_TARGET
                                        ? bsearch(&syscall.number, table->rows, table->count,
                                                  sizeof *table->rows, compare_number)
                                        : NULL;
    if (row) {
        syscall.name = row->name;
        syscall.argument_count = (unsigned)min_u64(row->argument_count, SVC_ARGUMENT_COUNT);
    }
    /* Darwin sets the carry flag and gives errno; Linux gives its negative. */
    uint64_t error = darwin ? call->result : -call->result;
    if (error <= MAX_ERRNO && (!darwin || ((call->flags & CALL_CARRY) && syscall.number >= 0)))
        syscall.error = -(int64_t)error;
    return syscall;
}

const uint8_t *syscall_argument_slots(const struct arch *arch)
{
    static const uint8_t x86_slots[] = { 5, 4, 3, 8, 6, 7 }; /* rdi rsi rdx r10 r8 r9 */
    return arch->id == ARCH_X86_64 ? x86_slots : arch->arguments;
}
