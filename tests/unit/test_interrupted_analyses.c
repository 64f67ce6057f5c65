/*
 * formula/, dispatch/ and diff/ are interrupted at each point where they ask whether to go on.
 * The request must fail as interrupted, and the next one must give the whole file.
 */
#include <stdatomic.h>

#include "tests/support/probe.h"

static struct tree *open_signer(void)
{
    struct task task = { 0 };
    struct tree *tree = open_tree(OPTIONS(.trace = "tests/data/obfuscated/a.bin",
                                          .compare = "tests/data/obfuscated/b.bin", .lazy = true));
    assert_true(tree_wait(tree, &task));
    return tree;
}

static bool runs_out(void *patience)
{
    return atomic_fetch_sub((atomic_int *)patience, 1) <= 0;
}

static bool is_interrupted(struct tree *tree, const char *path, int questions)
{
    atomic_int patience = questions;
    struct task task = { .interrupted = runs_out, .requester = &patience };
    uint64_t size;
    struct node *node = node_walk(tree_root(tree), path, &task);
    bool is_done = node && node_size(node, &size, &task);
    if (node)
        node_put(node);
    if (!is_done)
        assert_int_equal(task.error.kind, ERROR_INTERRUPTED);
    return !is_done;
}

static void interrupt_everywhere(const char *path)
{
    struct tree *tree = open_signer();
    char *whole = file_text(tree, path);
    tree_close(tree);
    int questions = 0;
    for (bool goes_on = true; goes_on; questions += goes_on) {
        tree = open_signer();
        goes_on = is_interrupted(tree, path, questions);
        assert_file_exactly(tree, path, whole);
        tree_close(tree);
    }
    assert_true(questions > 0);
    free(whole);
}

static void test_a_formula(void **state)
{
    (void)state;
    interrupt_everywhere("formula/8-24138/x0+6/before-x1+24.py");
}

static void test_a_dispatchers_program_and_steps(void **state)
{
    (void)state;
    interrupt_everywhere("dispatch/0x8e4c/program.txt");
    interrupt_everywhere("dispatch/0x8e4c/steps.txt");
}

static void test_a_diff(void **state)
{
    (void)state;
    interrupt_everywhere("diff/summary.txt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_formula),
        cmocka_unit_test(test_a_dispatchers_program_and_steps),
        cmocka_unit_test(test_a_diff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
