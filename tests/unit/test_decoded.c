/* calls/decoded.txt, and the names of constants, which are held against this system's headers. */
#include "tests/support/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "decoder/abi/constants.h"

static void check(enum arch_id arch, enum abi_system system, const char *set, int value,
                  const char *expected)
{
    char text[CONSTANT_TEXT_MAX];
    constant_spell(abi_find(arch_find(arch), system), set, strlen(set), (uint32_t)value, text);
    assert_string_equal(text, expected);
}

#ifdef __x86_64__
#define HOST ARCH_X86_64
#else
#define HOST ARCH_AARCH64
#endif

#define CHECK_HOST(set, value) check(HOST, SYSTEM_LINUX, set, value, #value)

static void constants_are_those_of_the_headers(void **state)
{
    (void)state;
    /* clang-format off */
    CHECK_HOST("open", O_RDWR|O_CREAT|O_TRUNC|O_NONBLOCK|O_CLOEXEC|O_PATH|O_DIRECTORY|O_NOFOLLOW);
    CHECK_HOST("open", O_RDONLY);
    CHECK_HOST("map", MAP_PRIVATE|MAP_FIXED|MAP_ANONYMOUS|MAP_DENYWRITE|MAP_POPULATE|MAP_STACK);
    CHECK_HOST("prot", PROT_READ|PROT_EXEC);
    CHECK_HOST("prot", PROT_NONE);
    CHECK_HOST("socket", SOCK_DGRAM|SOCK_CLOEXEC);
    CHECK_HOST("at_flags", AT_SYMLINK_NOFOLLOW|AT_EMPTY_PATH);
    /* clang-format on */
    CHECK_HOST("at", AT_FDCWD);
    CHECK_HOST("fcntl", F_DUPFD_CLOEXEC);
    CHECK_HOST("signal", SIGSYS);
    CHECK_HOST("family", AF_INET6);
    unsigned named = 0;
    for (int error = 1; error <= ECANCELED; error++) {
        char text[CONSTANT_TEXT_MAX];
        constant_spell(abi_find(arch_find(HOST), SYSTEM_LINUX), "errno", strlen("errno"), error,
                       text);
        if (text[0] == 'E') {
            assert_string_equal(text, strerrorname_np(error));
            named++;
        }
    }
    assert_true(named > 70);
}

static void what_has_no_name_is_a_number(void **state)
{
    (void)state;
    check(ARCH_X86_64, SYSTEM_LINUX, "at", 3, "3");
    check(ARCH_X86_64, SYSTEM_LINUX, "at_flags", 0, "0");
    check(ARCH_X86_64, SYSTEM_LINUX, "prot", 0x101, "PROT_READ|0x100");
    check(ARCH_AARCH64, SYSTEM_DARWIN, "futex", 1, "1");
    check(ARCH_AARCH64, SYSTEM_DARWIN, "errno", 35, "EAGAIN");
    check(ARCH_AARCH64, SYSTEM_DARWIN, "errno", 61, "ECONNREFUSED");
    check(ARCH_AARCH64, SYSTEM_DARWIN, "open", 0x601, "O_WRONLY|O_CREAT|O_TRUNC");
}

/* The values are those of the signers' sources. */
static void outside_calls_show_their_strings(void **state)
{
    (void)state;
    struct tree *tree = open_sample("obfuscated/a");
    assert_file_has(
        tree, "calls/decoded.txt",
        "\n65 0x9414 snprintf(\"u=marion&t=1700000000&tier=std\", 64, \"u=%s&t=%d&tier=%s\", "
        "\"marion\", 1700000000, \"std\") = 30\n");
    assert_file(tree, "calls/decoded/24138-24138.txt", "24138 0x9470 free(0xb400000f60) = void\n");
    tree_close(tree);
    tree = open_sample("official-android-v9");
    assert_file_has(tree, "calls/decoded.txt", " strcat(\"\", \"app=demo\") = 0x");
    assert_file_has(tree, "calls/decoded.txt", ") = -1 ENOSYS\n");
    char *decoded = file_text(tree, "calls/decoded.txt"),
         *outside = file_text(tree, "calls/external.txt"),
         *system = file_text(tree, "calls/syscalls.txt");
    assert_int_equal(count_lines(decoded), count_lines(outside) + count_lines(system));
    free(decoded);
    free(outside);
    free(system);
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_are_those_of_the_headers),
        cmocka_unit_test(what_has_no_name_is_a_number),
        cmocka_unit_test(outside_calls_show_their_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
