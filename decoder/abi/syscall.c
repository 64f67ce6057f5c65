#include "decoder/abi/syscall.h"

#include <stdlib.h>

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"

enum { MAX_ERRNO = 4095, CLASS_SHIFT = 24, MACH_CLASS = 1, UNIX_CLASS = 2 };

enum abi_system syscall_guess_system(const struct arch *arch, const struct insn *insn,
                                     uint64_t number)
{
    /* The decoder knows from `svc #0x80` which register holds the number. */
    unsigned linux_slot = abi_find(arch, SYSTEM_LINUX)->syscalls.number;
    unsigned darwin_slot = abi_find(arch, SYSTEM_DARWIN)->syscalls.number;
    bool reads_darwin_slot = darwin_slot != linux_slot && (insn->general_reads >> darwin_slot & 1);
    return reads_darwin_slot || number >> CLASS_SHIFT == UNIX_CLASS ? SYSTEM_DARWIN : SYSTEM_LINUX;
}

/* Programs hide a call from tools by setting the bits that the kernel does not look at. */
static int64_t kernel_number(const struct abi *abi, uint64_t held)
{
    int64_t number = (int32_t)held, low = number & ((1 << CLASS_SHIFT) - 1);
    if (abi->system != SYSTEM_DARWIN || number < 0)
        return number;
    if (!abi->syscalls.has_class_bits)
        return (uint16_t)number;
    return number >> CLASS_SHIFT == UNIX_CLASS   ? low
           : number >> CLASS_SHIFT == MACH_CLASS ? -low
                                                 : number;
}

bool syscall_is_indirect(const struct abi *abi, uint64_t number)
{
    return abi->syscalls.has_indirect_call && kernel_number(abi, number) == 0;
}

static int compare_number(const void *number, const void *row)
{
    return ORDER(*(const int64_t *)number, ((const struct syscall_row *)row)->number);
}

struct syscall syscall_describe(const struct abi *abi, const struct syscall_values *values)
{
    const struct syscall_convention *convention = &abi->syscalls;
    struct syscall syscall = { .number = kernel_number(abi, values->number),
                               .argument_count = SYSCALL_ARGUMENTS };
    const struct syscall_row *row = NULL;
    if (values->has_number && !(values->insn->traits & INSN_FOREIGN_CALL))
        row = bsearch(&syscall.number, convention->rows, convention->row_count, sizeof *row,
                      compare_number);
    if (row) {
        syscall.name = row->name;
        syscall.argument_count = (unsigned)min_u64(row->argument_count, SYSCALL_ARGUMENTS);
    }
    uint64_t error =
        convention->fails_with_carry ? values->result : -values->result & arch_word_mask(abi->arch);
    bool may_fail = !convention->fails_with_carry || (values->carry && syscall.number >= 0);
    if (may_fail && error <= MAX_ERRNO)
        syscall.error = -(int64_t)error;
    return syscall;
}
