/* Trails through calls, threads and gaps in a trace, and where each ends. */
#include "tests/support/probe.h"

#include <stdio.h>

enum { BUFFER = 0x50000, OTHER = 0x60000, LIBRARY = 0x800000, X19 = 19 };
enum { MEMSET = 3, STRLEN = 20, STRCPY = 26, STRCAT = 29, SNPRINTF = 40 };
enum { SHA256_INIT = 613, SHA256_UPDATE, SHA256_FINAL, SYS_READ = 63, SYS_WRITE = 64 };

static struct builder *recorder(void)
{
    return builder_new(RECIPE(.official = true, .with = WITH_CALL_META));
}

/* `str xN, [sp]` and `ldr xN, [sp]`, wherever the access is said to be. */
static void store(struct builder *b, unsigned slot, uint64_t address, uint64_t value)
{
    STEP(b, 0xf90003e0 | slot, .memory = { STORE(address, 8, value) });
}

static void load(struct builder *b, unsigned slot, uint64_t address, uint64_t value)
{
    STEP(b, 0xf94003e0 | slot, .set = { SET(slot, value) }, .memory = { LOAD(address, 8, value) });
}

static void zero(struct builder *b, uint64_t address)
{
    store(b, 31, address, 0);
}

static void arguments(struct builder *b, uint64_t first, uint64_t second, uint64_t third)
{
    b->cpu.x[0] = first, b->cpu.x[1] = second, b->cpu.x[2] = third;
    build_anchor(b);
}

/* The first word of each line of a file. */
static void assert_numbers(struct tree *tree, const char *path, const char *expected)
{
    char *text = file_text(tree, path);
    struct text numbers = { 0 };
    for (char *line = text; *line; line = strchr(line, '\n') + 1)
        text_format(&numbers, "%s%.*s", line == text ? "" : " ", (int)strcspn(line, " "), line);
    assert_string_equal(text_string(&numbers), expected);
    text_free(&numbers);
    free(text);
}

static void formatted_text_is_not_blamed_on_the_zeroing_before_it(void **state)
{
    (void)state;
    struct builder *b = recorder();
    zero(b, BUFFER);
    build_move(b, 3, 123);
    arguments(b, BUFFER, 64, OTHER);
    OUTSIDE(b, LIBRARY, SNPRINTF, 3, { { .argument = 2, .bytes = "%d" } }, .result = 3);
    load(b, 5, BUFFER, 0x333231);
    struct tree *tree = open_built(b);
    assert_numbers(tree, "taint/backward/end/w5/data.txt", "1 2 3");
    assert_file(tree, "taint/backward/end/w5/data-ends.txt",
                "1 constant x3\n2 constant 0x50003+1 snprintf\n");
    assert_file_has(tree, "taint/backward/end/x5/data-calls.txt", "\n2 1 snprintf(0x50000, ");
    assert_numbers(tree, "taint/forward/2/x3/data.txt", "2 3");
    assert_file(tree, "taint/forward/after-0/0x50000+8/data-ends.txt",
                "2 overwritten 0x50000+4 snprintf\n3 live x5\n3 live 0x50004+4\n");
    tree_close(tree);
}

static void a_format_that_is_not_known_does_not_hide_what_it_prints(void **state)
{
    (void)state;
    enum { SECRET = 0x70000 };
    struct builder *b = recorder();
    store(b, X19, SECRET, 0x0102030405060708);
    build_move(b, 3, SECRET);
    arguments(b, BUFFER, 64, OTHER);
    OUTSIDE(b, LIBRARY, SNPRINTF, 3, .result = 7);
    load(b, 9, BUFFER, 0x02030405060708);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "taint/backward/end/x9/data-ends.txt", "2 outside 0x50000+7 snprintf\n");
    assert_file_has(
        tree, "taint/backward/end/x9/data-ends.txt",
        "2 guessed 0x60000+4096 snprintf\n2 input 0x60000+1\n2 input 0x60001+4095 guessed\n");
    assert_numbers(tree, "taint/forward/1/0x70000+8/data.txt", "2 3");
    tree_close(tree);
}

static void a_floating_point_argument_is_given_to_the_call(void **state)
{
    (void)state;
    struct builder *b = recorder();
    STEP(b, 0x9e620260); /* scvtf d0, x19 */
    STEP(b, 0x4e080e61); /* dup v1.2d, x19 */
    OUTSIDE(b, LIBRARY);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/forward/0/x19/ends.txt",
                "2 outside v0 sub_800000\n2 overwritten v1 sub_800000\n3 live x19\n");
    tree_close(tree);
}

static void the_last_block_of_a_cipher_comes_from_what_it_was_fed(void **state)
{
    (void)state;
    enum { ENCRYPT_UPDATE = 601, ENCRYPT_FINAL, CONTEXT = 0x70000, LENGTH = 0x80000 };
    struct builder *b = recorder();
    zero(b, BUFFER);
    b->cpu.x[3] = BUFFER, b->cpu.x[4] = 8;
    arguments(b, CONTEXT, OTHER, LENGTH);
    OUTSIDE(b, LIBRARY, ENCRYPT_UPDATE, 5, .result = 1);
    arguments(b, CONTEXT, OTHER + 64, LENGTH);
    OUTSIDE(b, LIBRARY + 16, ENCRYPT_FINAL, 3, .result = 1);
    load(b, 5, OTHER + 64, 0x0102030405060708);
    struct tree *tree = open_built(b);
    assert_numbers(tree, "taint/backward/end/x5/data.txt", "0 1 2 3");
    assert_numbers(tree, "taint/forward/1/0x50000+8/data.txt", "1 2 3");
    tree_close(tree);
}

static void bytes_that_change_unseen_end_at_the_call_that_had_their_address(void **state)
{
    (void)state;
    struct builder *b = recorder();
    zero(b, BUFFER);
    zero(b, OTHER);
    arguments(b, BUFFER, 0, 0);
    OUTSIDE(b, LIBRARY);
    arguments(b, BUFFER - 256, 0, 0);
    OUTSIDE(b, LIBRARY + 16);
    load(b, 5, BUFFER, 0x0102030405060708);
    load(b, 6, OTHER, 0xffff);
    struct tree *tree = open_built(b);
    assert_numbers(tree, "taint/backward/end/x5/data.txt", "4");
    assert_file(tree, "taint/backward/end/x5/ends.txt", "2 outside 0x50000+8 sub_800000?\n");
    assert_file(tree, "taint/backward/4/0x50000+8/ends.txt", "2 outside 0x50000+8 sub_800000?\n");
    assert_file(tree, "taint/backward/end/x6/ends.txt",
                "1 outside 0x60000+2 ?\n1 constant 0x60002+6\n");
    tree_close(tree);
}

static void an_empty_forward_slice_is_explained(void **state)
{
    (void)state;
    struct builder *b = recorder();
    build_move(b, X19, 1);
    store(b, X19, BUFFER, 1);
    arguments(b, BUFFER, 0, 0);
    OUTSIDE(b, LIBRARY);
    load(b, 5, BUFFER, 0x0202020202020202);
    build_move(b, X19, 2);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/forward/2/x19/trace.txt", "");
    assert_file(tree, "taint/forward/2/x19/ends.txt", "4 overwritten x19\n");
    assert_file(tree, "taint/forward/0/x20/ends.txt", "4 live x20\n");
    assert_file(tree, "taint/forward/0/x9/ends.txt", "2 overwritten x9 sub_800000\n");
    assert_file(tree, "taint/forward/0/x1/ends.txt", "2 outside x1 sub_800000\n");
    assert_file(tree, "taint/forward/0/0x70000+4/ends.txt", "4 live 0x70000+4\n");
    assert_file(tree, "taint/forward/1/x19/ends.txt",
                "2 outside 0x50000+8 sub_800000\n3 overwritten 0x50000+8 ?\n4 overwritten x19\n");
    assert_file(tree, "taint/backward/0/x7/ends.txt", "0 input x7\n");
    assert_file(tree, "taint/backward/3/0x70000+4/ends.txt", "3 input 0x70000+4\n");
    tree_close(tree);
}

static void string_calls_copy_byte_for_byte(void **state)
{
    (void)state;
    struct builder *b = recorder();
    arguments(b, BUFFER, OTHER, 0);
    OUTSIDE(b, LIBRARY, STRCPY, 2, { { .argument = 1, .bytes = "abc" } }, .result = BUFFER);
    arguments(b, BUFFER, OTHER + 16, 0);
    OUTSIDE(b, LIBRARY, STRCAT, 2, { { .argument = 1, .bytes = "defg" } }, .result = BUFFER);
    arguments(b, BUFFER, 0, 0);
    OUTSIDE(b, LIBRARY, STRLEN, 1, .result = 7);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/2/0x50002+3/data-ends.txt",
                "0 input 0x60002+1\n1 input 0x60010+2\n");
    assert_file(tree, "taint/backward/3/x0/data-ends.txt",
                "0 input 0x60000+3\n1 input 0x60010+5\n");
    assert_file(tree, "taint/forward/0/0x60011+1/data-ends.txt",
                "3 live x0\n3 live 0x50004+1\n3 live 0x60011+1\n");
    tree_close(tree);
}

static void a_digest_is_followed_through_its_context(void **state)
{
    (void)state;
    struct builder *b = recorder();
    arguments(b, OTHER, 0, 0);
    OUTSIDE(b, LIBRARY, SHA256_INIT, 1);
    arguments(b, OTHER, BUFFER, 5);
    OUTSIDE(b, LIBRARY, SHA256_UPDATE, 3);
    arguments(b, BUFFER + 64, OTHER, 0);
    OUTSIDE(b, LIBRARY, SHA256_FINAL, 2);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/end/0x50040+1/data-ends.txt",
                "0 outside 0x60000+8 SHA256_Init\n1 input 0x50000+5\n");
    assert_file_has(tree, "taint/forward/0/0x50004+1/data-ends.txt", "3 live 0x50040+32\n");
    tree_close(tree);
}

static void system_calls_begin_and_end_trails(void **state)
{
    (void)state;
    struct builder *b = recorder();
    zero(b, BUFFER);
    arguments(b, 0, BUFFER, 8);
    build_syscall(b, SYS_READ, 3);
    arguments(b, 1, BUFFER, 2);
    build_syscall(b, SYS_WRITE, 2);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/3/0x50000+8/ends.txt",
                "0 constant 0x50003+5\n2 outside 0x50000+3 read\n");
    assert_file(tree, "taint/backward/3/x0/ends.txt", "2 outside x0 read\n");
    assert_file(tree, "taint/forward/3/0x50001+4/ends.txt",
                "4 outside 0x50001+1 write\n5 live 0x50001+4\n");
    tree_close(tree);
}

static void a_callback_takes_its_arguments_from_outside(void **state)
{
    (void)state;
    struct builder *b = recorder();
    struct outside_call sort = { .target = LIBRARY, .result = 9 };
    build_move(b, X19, 1);
    build_move(b, 0, 2);
    uint64_t site = b->cpu.pc;
    build_call(b, LIBRARY);
    build_leave(b, &sort);
    b->cpu.pc = 0x2000, b->cpu.x[X30] = LIBRARY + 64, b->cpu.x[SP] -= 64;
    build_anchor(b);
    STEP(b, 0x91000400, .set = { SET(0, 3) }); /* add x0, x0, #1 */
    build_return(b);
    build_event(b, 3, LIBRARY + 64, 0x2004);
    b->cpu.x[SP] += 64;
    build_come_back(b, &sort, site, site + 4);
    STEP(b, 0x8b130001, .set = { SET(1, 10) }); /* add x1, x0, x19 */
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/after-3/x0/ends.txt", "3 outside x0 sub_800000\n");
    assert_file(tree, "taint/backward/end/x1/ends.txt",
                "0 constant x19\n4 outside x0 sub_800000\n");
    assert_file(tree, "taint/forward/3/x0/ends.txt", "4 outside x0 sub_800000\n");
    tree_close(tree);
}

static void what_the_trace_lacks_is_unknown(void **state)
{
    (void)state;
    struct builder *b = recorder();
    STEP(b, 0xf94003e1, .set = { SET(1, 5) }); /* a load with no access */
    STEP(b, 0xf90003e1);                       /* and a store */
    STEP(b, 0xaa0103e2, .set = { SET(2, 5) }, .memory = { STORE(BUFFER, 8, 5) }, .no_code = true);
    STEP(b, 0xd53bd043, .set = { SET(3, 7) }); /* mrs x3, tpidr_el0 */
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/1/x1/ends.txt", "0 unknown x1\n");
    assert_file(tree, "taint/backward/end/x2/ends.txt", "2 unknown x2\n");
    assert_file(tree, "taint/backward/end/0x50000+8/ends.txt", "2 unknown 0x50000+8\n");
    assert_file(tree, "taint/backward/end/x3/ends.txt", "3 input x3\n");
    assert_file(tree, "taint/forward/1/x1/ends.txt", "1 unknown x1\n2 unknown x1\n3 live x1\n");
    tree_close(tree);

    b = builder_new(RECIPE(.without = WITH_MEMORY));
    build_nops(b, 2);
    tree = open_built(b);
    assert_file(tree, "taint/forward/0/0x50000+8/ends.txt", "1 unknown 0x50000+8\n");
    assert_file(tree, "taint/backward/1/0x50000+8/ends.txt", "1 unknown 0x50000+8\n");
    tree_close(tree);
}

static void repeated_string_instructions_may_be_one_step(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.x86 = true));
    STEP(b, CODE("\xf3\xaa"), .memory = { STORE(OTHER, 100, 0) }); /* rep stosb */
    STEP(b, CODE("\xf3\xa4"), .memory = { LOAD(OTHER, 300, 0), STORE(BUFFER, 300, 0) });
    STEP(b, CODE("\xdd\x1c\x24"), .memory = { STORE(BUFFER, 8, 0) }); /* fstp qword ptr [rsp] */
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/end/0x50063+2/data-ends.txt",
                "0 input rax\n1 input 0x60064+1\n");
    assert_file(tree, "taint/backward/end/0x50000+2/data-ends.txt", "2 unknown 0x50000+2\n");
    assert_file(tree, "taint/forward/0/al/data-ends.txt",
                "2 unknown 0x50000+8\n2 live rax\n2 live 0x50008+92\n2 live 0x60000+100\n");
    tree_close(tree);
}

static void tags_are_ignored_and_calls_are_found_across_chunks(void **state)
{
    (void)state;
    struct builder *b = recorder();
    build_call(b, 0x2000);
    build_nops(b, 30);
    store(b, X19, 0xb400000000000000 | BUFFER, 1);
    build_return(b);
    build_call(b, 0x3000);
    build_return(b);
    build_call(b, 0x4000);
    load(b, 0, BUFFER, 1);
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes = { .chunk_items = 4 }));
    assert_numbers(tree, "taint/backward/end/x0/trace.txt", "31 36");
    assert_numbers(tree, "taint/backward/end/x0/calls.txt", "1 36");
    assert_numbers(tree, "taint/backward/end/x0/calls/20-end.txt", "36");
    assert_numbers(tree, "taint/forward/0/x19/calls/0-3.txt", "1");
    assert_numbers(tree, "taint/backward/end/0xb400000000050000+1/trace.txt", "31");
    assert_file(tree, "taint/backward/end/x0/ends/0-0.txt", "0 input x19\n");
    assert_file(tree, "taint/forward/20/x19/trace/0-10.txt", "");
    assert_file(tree, "taint/backward/10/x19/trace/30-end.txt", "");
    tree_close(tree);
    text_free(&file);
    builder_free(b);
}

static void names_and_limits_are_checked(void **state)
{
    (void)state;
    static const char *const missing[] = { "9/x0",   "0/x31", "0/sp",           "0/pc",   "0/rax",
                                           "0/x0+0", "-1/x0", "0/x0/other.txt", "0/rsi+8" };
    struct builder *b = recorder();
    arguments(b, BUFFER, 0, (uint64_t)1 << 40);
    OUTSIDE(b, LIBRARY, MEMSET, 3, .result = BUFFER);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++) {
        char path[64];
        snprintf(path, sizeof path, "taint/forward/%s", missing[i]);
        assert_missing(tree, path);
    }
    assert_file(tree, "taint/forward/1/D9/ends.txt", "1 live v9\n");
    assert_file(tree, "taint/backward/end/x0+2/data-ends.txt", "0 input x1\n");
    assert_int_equal(path_error(tree, "taint/forward/0/0x0+0x100000000").kind, ERROR_LIMIT);
    assert_int_equal(path_error(tree, "taint/forward/0/x1/trace.txt").kind, ERROR_LIMIT);
    tree_close(tree);
}

/* More than is kept in memory, so that it is read back from a file. */
static void a_large_slice_is_whole(void **state)
{
    (void)state;
    enum { COUNT = 60000 };
    struct builder *b = recorder();
    struct text expected = { 0 };
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t address = BUFFER + i * 40503 % 65536 * 16;
        b->cpu.pc = FIRST_PC + i % 2 * 4;
        zero(b, address);
        text_format(&expected, "%d constant %#x+8\n", (int)i, (unsigned)address);
    }
    build_nops(b, 1);
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes = { .chunk_items = 5000 }));
    assert_file_exactly(tree, "taint/backward/end/0x50000+0x100000/ends/0-59999.txt",
                        text_string(&expected));
    tree_close(tree);
    text_free(&expected);
    text_free(&file);
    builder_free(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatted_text_is_not_blamed_on_the_zeroing_before_it),
        cmocka_unit_test(a_format_that_is_not_known_does_not_hide_what_it_prints),
        cmocka_unit_test(a_floating_point_argument_is_given_to_the_call),
        cmocka_unit_test(the_last_block_of_a_cipher_comes_from_what_it_was_fed),
        cmocka_unit_test(bytes_that_change_unseen_end_at_the_call_that_had_their_address),
        cmocka_unit_test(an_empty_forward_slice_is_explained),
        cmocka_unit_test(string_calls_copy_byte_for_byte),
        cmocka_unit_test(a_digest_is_followed_through_its_context),
        cmocka_unit_test(system_calls_begin_and_end_trails),
        cmocka_unit_test(a_callback_takes_its_arguments_from_outside),
        cmocka_unit_test(what_the_trace_lacks_is_unknown),
        cmocka_unit_test(repeated_string_instructions_may_be_one_step),
        cmocka_unit_test(tags_are_ignored_and_calls_are_found_across_chunks),
        cmocka_unit_test(names_and_limits_are_checked),
        cmocka_unit_test(a_large_slice_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
