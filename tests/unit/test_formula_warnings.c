/* What a formula says where it cannot follow the trace. */
#include "tests/support/probe.h"

enum {
    ADD_X0_1 = 0x91000400,    /* add x0, x0, #1 */
    SIGN_X0 = 0xdac10020,     /* pacia x0, x1 */
    MOVE_X2_X0 = 0xaa0003e2,  /* mov x2, x0 */
    LOAD_X0_BYTE = 0x38606820 /* ldrb w0, [x1, x0] */
};

static struct builder *begin(void)
{
    struct builder *b = builder_new(RECIPE(.version = 0));
    b->cpu.x[0] = 7;
    b->cpu.x[1] = 0x5000;
    return b;
}

static void test_an_unknown_instruction_matters_only_to_what_depends_on_it(void **state)
{
    (void)state;
    struct builder *b = begin();
    STEP(b, MOVE_X2_X0, .set = { SET(2, 7) });
    STEP(b, SIGN_X0, .set = { SET(0, 0x1234) });
    STEP(b, ADD_X0_1, .set = { SET(0, 0x1235) });
    struct tree *tree = open_built(b);
    assert_file_has(tree, "formula/0-2/x0/x0.py",
                    "# WARNING: 1 0x1004 `pacia x0, x1` is not understood");
    assert_file_has(tree, "formula/0-2/x0/x0.py", "t1 = 0x1234 # 1 0x1004 frozen\n");
    assert_file_lacks(tree, "formula/0-2/x0/x2.py", "WARNING");
    assert_file_has(tree, "formula/0-2/x0/x2.py", "return x0\n");
    assert_file_has(tree, "formula/0-2/x3/x0.py", "the output does not depend on the input");
    tree_close(tree);
}

static void test_a_result_that_disagrees_is_frozen(void **state)
{
    (void)state;
    struct builder *b = begin();
    STEP(b, ADD_X0_1, .set = { SET(0, 9) });
    struct tree *tree = open_built(b);
    assert_file_has(tree, "formula/0-0/x0/x0.py",
                    "`add x0, x0, #1` did not give what was worked out");
    assert_file_has(tree, "formula/0-0/x0/x0.py", "t1 = 9 ");
    tree_close(tree);
}

static void test_table_entries_that_the_trace_lacks_are_not_made_up(void **state)
{
    (void)state;
    struct builder *b = begin();
    STEP(b, LOAD_X0_BYTE, .set = { SET(0, 0x41) }, .memory = { LOAD(0x5007, 1, 0x41) });
    struct tree *tree = open_built(b);
    assert_file_has(tree, "formula/0-0/x0/x0.py", "check(x0 == 7, 0)");
    tree_close(tree);

    b = begin();
    STEP(b, 0x92400800, .set = { SET(0, 7) }); /* and x0, x0, #7 */
    STEP(b, LOAD_X0_BYTE, .set = { SET(0, 0x41) }, .memory = { LOAD(0x5007, 1, 0x41) });
    tree = open_built(b);
    assert_file_has(tree, "formula/0-1/x0/x0.py",
                    "None, None, None, None, None, None, None, 0x41,\n]");
    assert_file_has(tree, "formula/0-1/x0/x0.py", "return entry(T1, x0 & 7)");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_unknown_instruction_matters_only_to_what_depends_on_it),
        cmocka_unit_test(test_a_result_that_disagrees_is_frozen),
        cmocka_unit_test(test_table_entries_that_the_trace_lacks_are_not_made_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
