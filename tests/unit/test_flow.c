/* The graphs, call stacks, loops and outline, on runs whose answers are worked out by hand. */
#include "decoder/base/bytes.h"
#include "tests/support/probe.h"
#include "tests/support/story.h"

enum { BR_X1 = 0xd61f0020, BLR_X1 = 0xd63f0020, LIBRARY = 0x70000000 };

/* A cbnz to `target`. */
static void branch(struct builder *b, uint64_t target, bool taken)
{
    uint32_t distance = (uint32_t)((target - b->cpu.pc) / 4) & 0x7ffff;
    STEP(b, 0xb500001c | distance << 5, .to = taken ? target : 0);
}

/* One instruction, then `rounds` of 4: a call of a function of two instructions, and a branch. */
static void call_in_a_loop(struct builder *b, unsigned rounds)
{
    build_nops(b, 1);
    for (uint64_t head = b->cpu.pc; rounds--;) {
        build_call(b, 0x2000);
        build_nops(b, 1);
        build_return(b);
        branch(b, head, rounds);
    }
}

static void folds_a_long_loop_with_its_callees(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    call_in_a_loop(b, 2);
    call_in_a_loop(b, 20000);
    build_nops(b, 2);
    struct tree *tree = open_built(b);
    assert_file(tree, "analysis/folded.txt",
                "0-1 sub_1000 0x1000\n2-3 sub_2000 0x2000\n4-5 sub_1000 0x1008\n"
                "6-7 sub_2000 0x2000\n8-9 sub_1000 0x1008\n"
                "10-80009 sub_1000 0x1010 loop x20000\n80010-80011 sub_1000 0x1018\n");
    assert_file(tree, "analysis/folded/7-10.txt",
                "8-9 sub_1000 0x1008\n10-80009 sub_1000 0x1010 loop x20000\n");
    assert_file(tree, "analysis/loops.txt",
                "0x1010 sub_1000 1 20000 80000 10\n0x1004 sub_1000 1 2 8 1\n");
    assert_file(tree, "calls/stacks.folded", "sub_1000 40008\nsub_1000;sub_2000 40004\n");
    assert_file_has(tree, "calls/graph.dot", "n1 -> n2 [label=\" 20002\"];");
    tree_close(tree);
}

static void counts_nested_loops(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned round = 3; round--;) {
        build_nops(b, 1);
        build_spin(b, 7 + round);
        branch(b, FIRST_PC, round);
    }
    struct tree *tree = open_built(b);
    assert_file(tree, "analysis/loops.txt",
                "0x1000 sub_1000 1 3 30 0\n0x1004 sub_1000 3 24 24 1\n");
    assert_file(tree, "analysis/folded.txt",
                "0-0 sub_1000 0x1000\n1-9 sub_1000 0x1004 loop x9\n10-11 sub_1000 0x1008\n"
                "12-19 sub_1000 0x1004 loop x8\n20-29 sub_1000 0x1008\n");
    assert_file_has(tree, "functions/sub_1000/cfg.dot",
                    "n1 [label=\"24 runs, first at 1\\l\"\n + \"0x1004 cbnz x28, #0x1004\\l\"];\n"
                    " n1 -> n1 [label=\" 21\", color=forestgreen];\n"
                    " n1 -> n2 [label=\" 3\", color=firebrick];\n");
    tree_close(tree);
}

static void takes_no_backward_jump_for_a_loop(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_jump(b, 0x1100);
    build_jump(b, 0x1080);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "analysis/loops.txt", "");
    tree_close(tree);
}

/* Each call goes round a loop twice, in 5 instructions with the call of the next. */
static void survives_deep_recursion(void **state)
{
    (void)state;
    enum { DEPTH = 100000 };
    struct builder *b = builder_new(RECIPE(.without = WITH_MEMORY));
    build_call(b, 0x2000);
    for (unsigned depth = 1; depth <= DEPTH; depth++) {
        STEP(b, 0xa9bf7bfd, .set = { SET(SP, b->cpu.x[SP] - 16) });
        branch(b, 0x200c, true);
        branch(b, 0x2004, true);
        branch(b, 0x200c, false);
        if (depth < DEPTH)
            build_call(b, 0x2000);
    }
    struct tree *tree = open_built(b);
    assert_file(tree, "analysis/loops.txt", "0x2004 sub_2000 100000 200000 300000 2\n");
    assert_file(tree, "analysis/folded.txt", "0-0 sub_1000 0x1000\n1-499999 sub_2000 0x2000\n");
    char *stacks = file_text(tree, "calls/stacks.folded");
    assert_int_equal(count_lines(stacks), 256);
    assert_string_equal(strrchr(stacks, ';'), ";sub_2000 498729\n"); /* all but 1 + 254 * 5 */
    free(stacks);
    tree_close(tree);
}

static void keeps_threads_apart(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned turn = 0; turn < 4; turn++) {
        build_thread(b, 7 + turn % 2);
        for (unsigned round = 0; round < 10; round++) {
            b->cpu.pc = turn % 2 ? 0x2000 : 0x1000;
            branch(b, b->cpu.pc, true);
        }
    }
    struct tree *tree = open_built(b);
    assert_file(tree, "analysis/loops.txt",
                "0x1000 sub_1000 1 20 20 0\n0x2000 sub_2000 1 20 20 10\n");
    assert_file(tree, "analysis/folded.txt",
                "0-9 sub_1000 0x1000 loop x10\n10-19 sub_2000 0x2000 loop x10\n"
                "20-29 sub_1000 0x1000 loop x10\n30-39 sub_2000 0x2000 loop x10\n");
    tree_close(tree);
}

static void lists_indirect_targets_as_they_are_shown(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.base = 0x41000, .slide = 0x40000));
    for (unsigned round = 0; round < 3; round++) {
        STEP(b, BR_X1, .to = round == 1 ? 0x41010 : 0x41020);
        build_jump(b, round < 2 ? 0x41000 : 0x41030);
    }
    STEP(b, BLR_X1, .set = { SET(X30, 0x41034) }, .to = 0x42000);
    build_return(b);
    OUTSIDE(b, LIBRARY);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/indirect.txt",
                "0x1000 0x1010 1 2\n0x1000 0x1020 2 0\n0x1030 0x2000 1 6\n0x1034 0x70000000 1 8\n");
    tree_close(tree);
}

static void shows_each_version_of_changed_code(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    for (uint32_t round = 0; round < 3; round++) {
        build_nops(b, 1);
        STEP(b, round ? 0x8b020020 : 0xcb020020);
        branch(b, FIRST_PC, round < 2);
    }
    struct tree *tree = open_built(b);
    assert_file_has(tree, "functions/sub_1000/cfg.dot", "1 run, first at 1\\l\"\n + \"0x1004 sub ");
    assert_file_has(tree, "functions/sub_1000/cfg.dot",
                    "2 runs, first at 4\\l\"\n + \"0x1004 add ");
    tree_close(tree);
}

static void expect_the_same(struct tree *whole, struct tree *cut)
{
    static const char *const paths[] = { "analysis/folded.txt", "analysis/loops.txt",
                                         "calls/graph.dot", "calls/indirect.txt",
                                         "calls/stacks.folded" };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *expected = file_text(whole, paths[i]);
        assert_file_exactly(cut, paths[i], expected);
        free(expected);
    }
    tree_close(whole);
    tree_close(cut);
}

static void does_not_depend_on_where_chunks_end(void **state)
{
    (void)state;
    struct builder *b = build_story(RECIPE(.with = WITH_CALL_META));
    struct text story = builder_file(b);
    for (uint32_t items = 1; items < 6; items++)
        expect_the_same(open_bytes(&story, OPTIONS(0)),
                        open_bytes(&story, OPTIONS(.chunk_sizes.chunk_items = items)));
    text_free(&story);
    builder_free(b);
    static const char *const samples[] = { "tests/data/official-android-v9.bin",
                                           "tests/data/official-threads.bin" };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        expect_the_same(open_tree(OPTIONS(.trace = samples[i])),
                        open_tree(OPTIONS(.trace = samples[i], .chunk_sizes.chunk_items = 211)));
}

static void serves_an_empty_trace(void **state)
{
    (void)state;
    struct tree *tree = open_built(builder_new(RECIPE(0)));
    assert_file(tree, "analysis/folded.txt", "");
    assert_file(tree, "analysis/loops.txt", "");
    assert_file(tree, "analysis/crypto.txt", "");
    assert_file(tree, "calls/stacks.folded", "");
    assert_file_has(tree, "calls/graph.dot", "rankdir=LR;\n}\n");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_a_long_loop_with_its_callees),
        cmocka_unit_test(counts_nested_loops),
        cmocka_unit_test(takes_no_backward_jump_for_a_loop),
        cmocka_unit_test(survives_deep_recursion),
        cmocka_unit_test(keeps_threads_apart),
        cmocka_unit_test(lists_indirect_targets_as_they_are_shown),
        cmocka_unit_test(shows_each_version_of_changed_code),
        cmocka_unit_test(does_not_depend_on_where_chunks_end),
        cmocka_unit_test(serves_an_empty_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
