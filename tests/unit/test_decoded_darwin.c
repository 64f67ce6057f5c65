/* calls/decoded.txt for Darwin's system calls that share only a name with Linux's. */
#include "tests/support/probe.h"

enum { IOS = 1, PIPE = 42, SENDFILE = 337 };

/* The kernel's pipe() takes nothing, and sendfile() takes six arguments in another order. */
static void they_do_not_get_the_types_of_linux(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.os = IOS, .with = WITH_CALL_META));
    for (unsigned i = 0; i < 6; i++)
        b->cpu.x[i] = 0x10 + i;
    build_syscall(b, SENDFILE, 0);
    build_syscall(b, PIPE, 3);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "calls/decoded.txt", " sendfile(0x10, 0x11, 0x12, 0x13, 0x14, 0x15) = ");
    assert_file_has(tree, "calls/decoded.txt", " pipe() = ");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(they_do_not_get_the_types_of_linux) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
