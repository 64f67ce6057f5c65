/* Where arguments lie is from each ABI's document, and system calls are from the kernels' headers.
 */
#include "tests/support/probe.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/abi/arguments.h"
#include "decoder/abi/syscall.h"
#include "decoder/base/bytes.h"

static const struct abi *abi_of(enum arch_id id, enum abi_system system)
{
    return abi_find(arch_find(id), system);
}

/* `types` has a `w`, `l` or `d` for each argument. */
static void assert_places(struct argument_cursor cursor, const char *types, const char *expected)
{
    char places[128] = "", *end = places;
    for (; *types; types++) {
        struct argument_location location =
            arguments_take(&cursor, *types == 'w'   ? ARGUMENT_WORD
                                    : *types == 'l' ? ARGUMENT_64_BITS
                                                    : ARGUMENT_DOUBLE);
        if (location.kind == IN_MEMORY)
            end += sprintf(end, " %" PRIx64, location.address);
        else
            end += sprintf(end, " %c%u", location.kind == IN_VECTOR_REGISTER ? 'v' : 'a',
                           location.index);
    }
    assert_string_equal(places + 1, expected);
}

static void variadic_arguments_have_their_places(void **state)
{
    (void)state;
    assert_places(arguments_after_fixed(abi_of(ARCH_AARCH64, SYSTEM_LINUX), 0x100, 7), "wdlw",
                  "a7 v0 100 108");
    assert_places(arguments_after_fixed(abi_of(ARCH_AARCH64, SYSTEM_DARWIN), 0x100, 1), "wdl",
                  "100 108 110");
    assert_places(arguments_after_fixed(abi_of(ARCH_X86_64, SYSTEM_DARWIN), 0x100, 5), "dwwd",
                  "v0 a5 100 v1");
    assert_places(arguments_after_fixed(abi_of(ARCH_ARM, SYSTEM_LINUX), 0x100, 1), "dwlw",
                  "a2 100 108 110");
    assert_places(arguments_after_fixed(abi_of(ARCH_ARM, SYSTEM_LINUX), 0x100, 3), "lw", "100 108");
}

static void a_va_list_leads_to_saved_registers_and_then_the_stack(void **state)
{
    uint8_t list[VA_LIST_MAX_SIZE];
    struct argument_cursor cursor;
    (void)state;
    store_le64(list, 0x300);
    store_le64(list + 8, 0x200);
    store_le64(list + 16, 0x100);
    store_le64(list + 24, (uint64_t)-16 << 32 | (uint32_t)-8);
    assert_true(arguments_of_va_list(abi_of(ARCH_AARCH64, SYSTEM_LINUX), 0, list, &cursor));
    assert_places(cursor, "wdwd", "1f8 f0 300 308");
    store_le64(list, (uint64_t)48 << 32 | 40);
    assert_true(arguments_of_va_list(abi_of(ARCH_X86_64, SYSTEM_LINUX), 0, list, &cursor));
    assert_places(cursor, "wdwd", "128 130 200 140");
    store_le64(list, 3);
    assert_false(arguments_of_va_list(abi_of(ARCH_X86_64, SYSTEM_LINUX), 0, list, &cursor));
    assert_true(arguments_of_va_list(abi_of(ARCH_ARM, SYSTEM_LINUX), 0x100, NULL, &cursor));
    assert_places(cursor, "wl", "100 108");
}

static struct syscall describe(const struct abi *abi, const char *instruction, uint64_t number,
                               uint64_t result)
{
    struct insn insn;
    char text[INSN_TEXT_MAX];
    insn_parse(abi->arch, &(struct insn_source){ .text = instruction, strlen(instruction), 4 },
               &insn, text);
    return syscall_describe(abi, &(struct syscall_values){ &insn, true, false, number, result });
}

static void darwin_looks_at_the_low_bits_of_a_number(void **state)
{
    const struct abi *abi = abi_of(ARCH_AARCH64, SYSTEM_DARWIN);
    (void)state;
    assert_string_equal(describe(abi, "svc #0x80", 0x1234001a, 0).name, "ptrace");
    assert_string_equal(describe(abi, "svc #0x80", 0x100001a, 0).name, "ptrace");
    assert_string_equal(describe(abi, "svc #0x80", (uint64_t)-28, 0).name, "task_self_trap");
    assert_string_equal(describe(abi_of(ARCH_X86_64, SYSTEM_DARWIN), "syscall", 0x100001c, 0).name,
                        "task_self_trap");
    assert_true(syscall_is_indirect(abi, 0));
    assert_true(syscall_is_indirect(abi, 0x50000));
    assert_false(syscall_is_indirect(abi_of(ARCH_AARCH64, SYSTEM_LINUX), 0));
    assert_int_equal(syscall_slots(abi, true)[SYSCALL_ARGUMENTS - 1], 6);
}

static void each_linux_has_its_own_numbers(void **state)
{
    const struct abi *arm = abi_of(ARCH_ARM, SYSTEM_LINUX),
                     *x86 = abi_of(ARCH_X86_64, SYSTEM_LINUX);
    (void)state;
    assert_string_equal(describe(arm, "svc #0", 192, 0).name, "mmap2");
    assert_string_equal(describe(arm, "svc #0", 0xf0005, 0).name, "set_tls");
    assert_int_equal(describe(arm, "svc #0", 5, 0xfffffffe).error, -2);
    assert_int_equal(describe(arm, "svc #0", 192, 0xf0000000).error, 0);
    assert_null(describe(arm, "svc #0x123456", 1, 0).name);
    assert_string_equal(describe(x86, "syscall", 1, 0).name, "write");
    assert_null(describe(x86, "int 0x80", 1, 0).name); /* which is exit there */
}

static void every_table_is_in_order(void **state)
{
    (void)state;
    for (unsigned index = 0; arch_at(index / 2); index++) {
        const struct syscall_convention *table = &abi_find(arch_at(index / 2), index % 2)->syscalls;
        for (size_t i = 1; i < table->row_count; i++)
            assert_true(table->rows[i - 1].number < table->rows[i].number);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variadic_arguments_have_their_places),
        cmocka_unit_test(a_va_list_leads_to_saved_registers_and_then_the_stack),
        cmocka_unit_test(darwin_looks_at_the_low_bits_of_a_number),
        cmocka_unit_test(each_linux_has_its_own_numbers),
        cmocka_unit_test(every_table_is_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
