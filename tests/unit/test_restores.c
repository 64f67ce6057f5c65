/* Registers that are replaced unseen, stacks that are switched, and guesses that need proof. */
#include <stdio.h>

#include "tests/support/probe.h"

#define OTHER_STACK 0x50000000

static struct tree *open_fault(const char *name, const char *symbols, uint32_t chunk_items)
{
    char path[100];
    snprintf(path, sizeof path, "tests/data/faults/%s.bin", name);
    return open_tree(
        OPTIONS(.trace = path, .symbols = symbols, .chunk_sizes.chunk_items = chunk_items));
}

static void a_history_shows_what_an_exception_restores(void **state)
{
    (void)state;
    for (uint32_t chunk_items = 0; chunk_items < 2; chunk_items++) {
        struct tree *tree = open_fault("exception", NULL, chunk_items);
        assert_file(tree, "registers/history/x19.txt",
                    "5 0x700b4 0x1111222233334444\n"
                    "11 0x70054 0x7a3c2b2000\n"
                    "27 0x700d8 0x1111222233334444\n"
                    "36 0x700cc 0x2\n");
        tree_close(tree);
    }
}

static void an_unmarked_signal_is_a_call_and_its_return_a_restore(void **state)
{
    (void)state;
    for (uint32_t chunk_items = 0; chunk_items < 2; chunk_items++) {
        struct tree *tree = open_fault("signal", NULL, chunk_items);
        assert_line(tree, "calls/tree.txt", 1, "2 1 sub_400100() = ? trace/2-5.txt");
        assert_file_has(tree, "registers/6.txt", "frame 0 0x400008 sub_400000 trace/0-7.txt\n");
        assert_file_has(tree, "registers/history/x1.txt", "2 0x400100 0x7\n6 0x400008 0x1234\n");
        tree_close(tree);
    }
}

static void coroutines_keep_their_own_stacks(void **state)
{
    (void)state;
    for (uint32_t chunk_items = 0; chunk_items < 200; chunk_items = chunk_items * 7 + 1) {
        struct tree *tree =
            open_fault("coroutines", "tests/data/faults/coroutines.nm", chunk_items);
        assert_file_lacks(tree, "functions/index.txt", "sub_");
        assert_file_has(tree, "functions/index.txt", " stepA 3 ");
        assert_file(tree, "functions/coA/calls.txt", "56 0 coA() = 0xa2 trace/56-416.txt\n");
        assert_file_has(tree, "registers/166.txt",
                        "frame 0 0x5fc98 yield_ trace/88-166.txt\n"
                        "frame 1 0x5fcfc stepA trace/61-170.txt\n"
                        "frame 2 0x5fd20 coA trace/56-416.txt\n");
        assert_file_has(tree, "registers/93.txt", "frame 2 0x5ff48 main ");
        tree_close(tree);
    }
}

/* The body of a switching function, as in glibc: it loads the stack pointer and returns. */
static void switch_to(struct builder *b, uint64_t sp, uint64_t pc)
{
    STEP(b, CODE("\x48\x8b\x27"), .set = { SET(RSP, sp - 8) },
         .memory = { LOAD(0x9000, 8, sp - 8) });
    STEP(b, CODE("\xc3"), .set = { SET(RSP, sp) }, .memory = { LOAD(sp - 8, 8, pc) }, .to = pc);
}

/* Both call the switch from one function, so only the stack pointer tells their returns apart. */
static void a_traced_switch_returns_to_the_call_on_its_stack(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.x86 = true));
    build_call(b, 0x2000);
    build_call(b, 0x3000);
    switch_to(b, OTHER_STACK, 0x4000);
    build_call(b, 0x2000);
    build_call(b, 0x3000);
    switch_to(b, FIRST_SP - 8, 0x2005);
    STEP(b, CODE("\xc3"), .set = { SET(RSP, FIRST_SP) }, .to = 0x1005);
    build_call(b, 0x3000);
    switch_to(b, OTHER_STACK - 8, 0x2005);
    STEP(b, CODE("\xc3"), .set = { SET(RSP, OTHER_STACK) }, .to = 0x4005);
    build_nops(b, 1);
    struct text file = builder_file(b);
    builder_free(b);
    for (uint32_t chunk_items = 0; chunk_items < 4; chunk_items++) {
        struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes.chunk_items = chunk_items));
        assert_file_has(tree, "registers/8.txt",
                        "frame 0 0x2005 sub_2000 trace/1-8.txt\n"
                        "frame 1 0x1000 sub_1000 trace/0-11.txt\n");
        assert_file_has(tree, "registers/12.txt",
                        "frame 0 0x2005 sub_2000 trace/5-12.txt\n"
                        "frame 1 0x4000 sub_4000 trace/4-13.txt\n");
        assert_file_has(tree, "functions/index.txt", "0x4000 sub_4000 1 2 6 4\n");
        tree_close(tree);
    }
    text_free(&file);
}

static void stacks_that_lie_side_by_side_are_told_apart(void **state)
{
    (void)state;
    for (int side = -1; side <= 1; side += 2) {
        struct builder *b = builder_new(RECIPE(.x86 = true));
        build_call(b, 0x3000);
        switch_to(b, OTHER_STACK, 0x4000);
        build_call(b, 0x3000);
        switch_to(b, OTHER_STACK + side * 0x4000, 0x5000);
        build_call(b, 0x3000);
        switch_to(b, OTHER_STACK, 0x4005);
        build_nops(b, 1);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "registers/6.txt", "frame 0 0x5000 sub_5000 trace/6-8.txt\n");
        assert_file_lacks(tree, "registers/6.txt", "frame 1");
        assert_file_has(tree, "registers/9.txt", "frame 0 0x4005 sub_4000 trace/3-9.txt\n");
        tree_close(tree);
    }
}

/* The anchor that a far jump forces is read by the guess, so it must not go on to confirm it. */
static void a_forced_anchor_does_not_prove_the_guessed_layout(void **state)
{
    (void)state;
    struct builder *b = builder_new(
        RECIPE(.with = WITH_VECTORS | WITH_PC_DELTA, .official = true, .anchor_every = 100));
    for (unsigned i = 0; i < 32; i++)
        b->cpu.v[i][0] = 0x100 + i, b->cpu.v[i][1] = 0x200 + i;
    STEP(b, 0x4ea21c41, .vectors = { SET(1, 0x102, 0x202) }); /* mov v1.16b, v2.16b */
    build_jump(b, 0x101000);
    build_nops(b, 2);
    build_anchor(b);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "info.txt", "\nvectors: pairs\n");
    assert_file_has(tree, "registers/end.txt", "\nv8 0x00000000000002080000000000000108\n");
    tree_close(tree);
}

static void the_layout_of_an_official_v7_trace_is_found(void **state)
{
    (void)state;
    struct tree *tree = open_fault("vectors-v7", NULL, 0);
    assert_file_has(tree, "trace/31430-31430.txt", "3fd3333333333333"); /* 0.3 */
    tree_close(tree);
}

static void a_class_name_that_fills_its_field_is_marked_as_cut(void **state)
{
    (void)state;
    struct tree *tree = open_fault("objc-cut", NULL, 0);
    assert_file_has(tree, "calls/objc.txt", "SigningCoo... ");
    tree_close(tree);
}

static void an_indirect_system_call_goes_by_its_real_number(void **state)
{
    (void)state;
    struct tree *tree = open_fault("darwin-indirect", NULL, 0);
    assert_file_has(tree, "calls/syscalls.txt", "6 0x1018 ptrace(0x1f, ");
    tree_close(tree);
}

/* Instruction 57 calls longjmp, and at 113 qsort returns after a callback that ended in strcmp. */
static void a_history_gains_a_line_only_where_it_would_be_wrong(void **state)
{
    (void)state;
    struct tree *tree = open_sample("official-android-v9");
    assert_file(tree, "registers/history/sp/58-113.txt",
                "58 0x9134 0x7fe47fddf0\n59 0x9138 0x7fe47fde00\n65 0x9154 0x7fe47fdc80\n");
    assert_file(tree, "registers/history/x0/58-58.txt", "");
    assert_file(tree, "registers/history/x19/14-113.txt", "");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_history_shows_what_an_exception_restores),
        cmocka_unit_test(an_unmarked_signal_is_a_call_and_its_return_a_restore),
        cmocka_unit_test(coroutines_keep_their_own_stacks),
        cmocka_unit_test(a_traced_switch_returns_to_the_call_on_its_stack),
        cmocka_unit_test(stacks_that_lie_side_by_side_are_told_apart),
        cmocka_unit_test(a_forced_anchor_does_not_prove_the_guessed_layout),
        cmocka_unit_test(the_layout_of_an_official_v7_trace_is_found),
        cmocka_unit_test(a_class_name_that_fills_its_field_is_marked_as_cut),
        cmocka_unit_test(an_indirect_system_call_goes_by_its_real_number),
        cmocka_unit_test(a_history_gains_a_line_only_where_it_would_be_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
