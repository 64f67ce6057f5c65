/* How calls pair with returns, and where functions start. */
#include <stdio.h>

#include "tests/support/probe.h"

#define LIBRARY 0x7100000000

static void assert_tree(struct builder *b, const char *tree_text)
{
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/tree.txt", tree_text);
    tree_close(tree);
}

static void assert_index(struct builder *b, const char *index)
{
    struct tree *tree = open_built(b);
    assert_file(tree, "functions/index.txt", index);
    tree_close(tree);
}

/* Inside a function that the root has called, so that its start and stack pointer are known. */
static struct builder *in_function(bool x86, uint64_t start)
{
    struct builder *b = builder_new(RECIPE(.x86 = x86));
    build_call(b, start);
    return b;
}

static void recursion_counts_each_instruction_once(void **state)
{
    (void)state;
    for (unsigned x86 = 0; x86 < 2; x86++) {
        struct builder *b = in_function(x86, 0x2000);
        for (unsigned depth = 0; depth < 2; depth++) {
            build_prologue(b);
            build_call(b, 0x2000);
        }
        build_prologue(b);
        build_jump(b, x86 ? 0x2006 : 0x2008);
        for (unsigned depth = 0; depth < 3; depth++) {
            build_epilogue(b);
            build_return(b);
        }
        build_nops(b, 1);
        assert_index(b, "0x1000 sub_1000 1 2 14 0\n0x2000 sub_2000 3 12 12 1\n");
    }
}

/* The stub pushes before it jumps to the resolver, which pops that and jumps to the function. */
static void a_lazily_bound_function_is_a_tail_call_of_its_stub(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_call(b, 0x3000);
    build_return(b);
    build_call(b, 0x5000);
    build_prologue(b);
    build_jump(b, 0x4000);
    build_epilogue(b);
    b->cpu.x[16] = 0x3000;
    build_anchor(b);
    STEP(b, 0xd61f0200, .to = 0x3000); /* br x16 */
    build_return(b);
    build_nops(b, 1);
    static const char symbols[] = "0000000000004000 T resolve\n";
    char path[40];
    FILE *list = tmpfile();
    fputs(symbols, list);
    fflush(list);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(list));
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.symbols = path));
    assert_file_has(tree, "calls/tree.txt", "3 1 sub_5000() = 0x0 trace/3-7.txt\n");
    assert_file_has(tree, "calls/tree.txt", "7 2 sub_3000() = 0x0 trace/7-7.txt\n");
    assert_file_has(tree, "registers/8.txt", "frame 0 0x1008 sub_1000 trace/0-8.txt\n");
    tree_close(tree);
    fclose(list);
    text_free(&file);
    builder_free(b);
}

static void a_further_tail_call_takes_the_place_of_the_last(void **state)
{
    (void)state;
    struct builder *b = in_function(false, 0x5000);
    build_jump(b, 0x4000);
    build_jump(b, 0x3000);
    build_move(b, 0, 7);
    build_return(b);
    build_nops(b, 1);
    assert_tree(b, "0 0 sub_1000() = ? trace/0-5.txt\n"
                   "1 1 sub_5000() = 0x7 trace/1-4.txt\n"
                   "2 2 sub_4000() = ? trace/2-2.txt\n"
                   "3 2 sub_3000() = 0x7 trace/3-4.txt\n");
}

static void a_jump_inside_a_frame_is_no_tail_call(void **state)
{
    (void)state;
    struct builder *b = in_function(false, 0x5000);
    build_prologue(b);
    build_jump(b, 0x4000);
    build_epilogue(b);
    build_return(b);
    build_nops(b, 1);
    assert_index(b, "0x1000 sub_1000 1 2 6 0\n0x5000 sub_5000 1 4 4 1\n");
}

/* Assembly written by hand jumps over the padding before a loop, even where there is none. */
static void a_jump_to_the_next_instruction_is_no_tail_call(void **state)
{
    (void)state;
    struct builder *b = in_function(false, 0x2000);
    build_jump(b, 0x2004);
    build_return(b);
    assert_index(b, "0x1000 sub_1000 1 1 3 0\n0x2000 sub_2000 1 2 2 1\n");
}

static void a_pointer_in_x16_is_a_tail_call_but_a_switch_is_not(void **state)
{
    (void)state;
    for (unsigned is_switch = 0; is_switch < 2; is_switch++) {
        struct builder *b = in_function(false, 0x2000);
        /* add x16, x17, x16, or mov x16, x3 */
        STEP(b, is_switch ? 0x8b100230 : 0xaa0303f0, .set = { SET(16, 0x2040) });
        STEP(b, 0xd61f0200, .to = 0x2040);
        build_return(b);
        assert_index(b, is_switch ? "0x1000 sub_1000 1 1 4 0\n0x2000 sub_2000 1 3 3 1\n"
                                  : "0x1000 sub_1000 1 1 4 0\n0x2000 sub_2000 1 2 3 1\n"
                                    "0x2040 sub_2040 1 1 1 3\n");
    }
}

static void a_table_that_holds_a_function_holds_only_functions(void **state)
{
    (void)state;
    for (unsigned labels = 0; labels < 2; labels++) {
        struct builder *b = in_function(true, 0x2000);
        const uint64_t targets[] = { 0x2040, 0x2080, labels ? 0x2040 : 0x2000, 0x2040 };
        for (unsigned i = 0; i < 4; i++) /* jmp [rdx + rax*8] */
            STEP(b, CODE("\xff\x24\xc2"), .memory = { LOAD(0, 8, targets[i]) }, .to = targets[i]);
        assert_index(b, labels ? "0x1000 sub_1000 1 1 5 0\n0x2000 sub_2000 1 4 4 1\n"
                               : "0x1000 sub_1000 1 1 5 0\n0x2000 sub_2000 2 2 4 1\n"
                                 "0x2040 sub_2040 1 1 1 2\n0x2080 sub_2080 1 1 1 3\n");
    }
}

/* As glibc's mempcpy jumps to just past the first instruction of memmove. */
static void a_function_runs_on_past_a_second_way_in(void **state)
{
    (void)state;
    struct builder *b = in_function(true, 0x3000);
    build_jump(b, 0x2001);
    build_return(b);
    build_call(b, 0x2000);
    build_nops(b, 1);
    build_return(b);
    assert_index(b, "0x1000 sub_1000 1 2 6 0\n0x2000 sub_2000 1 2 2 4\n"
                    "0x2001 sub_2001 1 1 1 2\n0x3000 sub_3000 1 1 2 1\n");
}

static void a_stub_is_named_for_its_library_function(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.official = true));
    struct outside_call call = { LIBRARY, .api = 60, .argument_count = 1, .result = 0x5000 };
    build_move(b, 0, 32);
    build_call(b, 0x2000);
    build_move(b, 16, LIBRARY);
    build_jump(b, LIBRARY);
    build_leave(b, &call);
    build_come_back(b, &call, 0x2004, 0x1008);
    build_nops(b, 1);
    assert_tree(b, "0 0 sub_1000() = ? trace/0-4.txt\n"
                   "2 1 j_malloc(0x20) = 0x5000 trace/2-3.txt\n"
                   "3 2 malloc(0x20) = 0x5000\n");
}

static void an_outside_call_needs_no_event(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    b->cpu.x[9] = 1;
    build_call(b, 0x9000);
    b->cpu.pc = 0x1004;
    STEP(b, 0xaa0903e0, .set = { SET(0, 2) });
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/external.txt", "0 0x1000 sub_9000(0x0, 0x0, 0x0, 0x0) = ?\n");
    assert_line(tree, "trace.txt", 1, "1 0x1004 mov x0, x9 ; x9=? => x0=0x2");
    tree_close(tree);
}

static void a_callback_nests_below_the_outside_call(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    struct outside_call call = { 0x9000, .result = 5 };
    build_call(b, 0x9000);
    build_leave(b, &call);
    b->cpu.pc = 0x2000;
    b->cpu.x[X30] = LIBRARY;
    b->cpu.x[SP] -= 0x40;
    build_anchor(b);
    build_move(b, 0, 1);
    build_return(b);
    b->cpu.x[SP] += 0x40;
    build_come_back(b, &call, 0x1000, 0x1004);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/tree.txt",
                "0 0 sub_1000(0x0, 0x0, 0x0, 0x0) = ? trace/0-3.txt\n"
                "0 1 sub_9000(0x0, 0x0, 0x0, 0x0) = 0x5\n"
                "1 2 sub_2000() = 0x1 trace/1-2.txt\n");
    assert_file_has(tree, "registers/1.txt",
                    "frame 0 0x2000 sub_2000 trace/1-2.txt\nframe 1 ? sub_9000 ");
    tree_close(tree);
}

static void a_longjmp_ends_the_calls_that_it_skips_with_no_result(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.official = true));
    build_move(b, 9, FIRST_SP);
    for (unsigned depth = 0; depth < 2; depth++) {
        build_call(b, 0x2000 + 0x100 * depth);
        build_prologue(b);
    }
    build_move(b, X30, 0x1040);
    STEP(b, 0x9100013f, .set = { SET(SP, FIRST_SP) }); // mov sp, x9
    STEP(b, 0xd61f03c0, .to = 0x1040);                 // br x30
    build_nops(b, 1);
    assert_tree(b, "0 0 sub_1000() = ? trace/0-8.txt\n"
                   "2 1 sub_2000() = ? trace/2-7.txt\n"
                   "4 2 sub_2100() = ? trace/4-7.txt\n");
}

/* The unwinder is outside code. It lands in each frame that has something to clean up. */
static void an_exception_lands_in_a_caller_and_starts_no_function(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.official = true));
    for (unsigned depth = 0; depth < 2; depth++) {
        build_prologue(b);
        build_call(b, 0x2000 + 0x100 * depth);
    }
    build_prologue(b);
    for (unsigned depth = 0; depth < 3; depth++) {
        build_call(b, 0x9000);
        build_leave(b, &(struct outside_call){ .target = 0x9000 });
        b->cpu.pc = (const uint64_t[]){ 0x2140, 0x2040, 0x1040 }[depth];
        b->cpu.x[SP] += depth ? 16 : 0;
        build_anchor(b);
    }
    build_nops(b, 1);
    assert_index(b, "0x1000 sub_1000 1 3 9 0\n0x2000 sub_2000 1 3 6 2\n0x2100 sub_2100 1 3 3 4\n");
}

static void a_cold_part_jumps_back_into_its_function(void **state)
{
    (void)state;
    struct builder *b = in_function(false, 0x5000);
    build_jump(b, 0x5010);
    build_jump(b, 0x4000);
    build_jump(b, 0x5010);
    build_jump(b, 0x4000);
    assert_index(b, "0x1000 sub_1000 1 1 5 0\n0x4000 sub_4000 1 1 1 3\n0x5000 sub_5000 1 3 4 1\n");
}

static void a_ret_used_as_a_jump_stays_in_its_function(void **state)
{
    (void)state;
    struct builder *b = in_function(false, 0x2000);
    build_prologue(b);
    build_call(b, 0x3000);
    STEP(b, 0x910083de, .set = { SET(X30, 0x2028) }); // add x30, x30, #0x20
    build_return(b);
    build_move(b, X30, 0x2040);
    build_return(b);
    build_epilogue(b);
    build_return(b);
    build_nops(b, 1);
    assert_index(b, "0x1000 sub_1000 1 2 10 0\n0x2000 sub_2000 1 6 8 1\n0x3000 sub_3000 1 2 2 3\n");
}

static void a_call_of_the_next_instruction_only_reads_the_pc(void **state)
{
    (void)state;
    struct builder *b = in_function(true, 0x1005);
    build_epilogue(b);
    assert_index(b, "0x1000 sub_1000 1 2 2 0\n");
}

static void calls_are_seen_without_code(void **state)
{
    (void)state;
    const struct recipe recipes[] = {
        { .without = WITH_CODE },
        { .without = WITH_CODE, .x86 = true },
        { .without = WITH_USUAL, .with = WITH_HINTS },
    };
    for (unsigned i = 0; i < 3; i++) {
        struct builder *b = builder_new(recipes[i]);
        build_call(b, 0x2000);
        build_nops(b, 1);
        build_return(b);
        build_nops(b, 1);
        assert_index(b, "0x1000 sub_1000 1 2 4 0\n0x2000 sub_2000 1 2 2 1\n");
    }
}

static void a_return_from_the_root_starts_another(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    b->cpu.x[X30] = 0x3004;
    build_move(b, 0, 1);
    build_return(b);
    build_nops(b, 1);
    assert_tree(b, "0 0 sub_1000() = 0x1 trace/0-1.txt\n2 0 sub_3004() = ? trace/2-2.txt\n");
}

static void arguments_go_up_to_the_last_that_is_used_or_passed_on(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned slot = 0; slot < 4; slot++)
        build_move(b, slot, 10 + slot);
    build_call(b, 0x3000);
    build_jump(b, 0x2000);
    STEP(b, 0xaa0203e0, .set = { SET(0, 12) }); // mov x0, x2
    build_return(b);
    build_nops(b, 1);
    assert_tree(b, "0 0 sub_1000() = ? trace/0-8.txt\n"
                   "5 1 sub_3000(0xa, 0xb, 0xc) = 0xc trace/5-7.txt\n"
                   "6 2 sub_2000(0xa, 0xb, 0xc) = 0xc trace/6-7.txt\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_counts_each_instruction_once),
        cmocka_unit_test(a_lazily_bound_function_is_a_tail_call_of_its_stub),
        cmocka_unit_test(a_further_tail_call_takes_the_place_of_the_last),
        cmocka_unit_test(a_jump_inside_a_frame_is_no_tail_call),
        cmocka_unit_test(a_jump_to_the_next_instruction_is_no_tail_call),
        cmocka_unit_test(a_pointer_in_x16_is_a_tail_call_but_a_switch_is_not),
        cmocka_unit_test(a_table_that_holds_a_function_holds_only_functions),
        cmocka_unit_test(a_function_runs_on_past_a_second_way_in),
        cmocka_unit_test(a_stub_is_named_for_its_library_function),
        cmocka_unit_test(an_outside_call_needs_no_event),
        cmocka_unit_test(a_callback_nests_below_the_outside_call),
        cmocka_unit_test(a_longjmp_ends_the_calls_that_it_skips_with_no_result),
        cmocka_unit_test(an_exception_lands_in_a_caller_and_starts_no_function),
        cmocka_unit_test(a_cold_part_jumps_back_into_its_function),
        cmocka_unit_test(a_ret_used_as_a_jump_stays_in_its_function),
        cmocka_unit_test(a_call_of_the_next_instruction_only_reads_the_pc),
        cmocka_unit_test(calls_are_seen_without_code),
        cmocka_unit_test(a_return_from_the_root_starts_another),
        cmocka_unit_test(arguments_go_up_to_the_last_that_is_used_or_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
