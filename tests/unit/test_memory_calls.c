/* How far a library call reaches: from all that the trace tells, or else marked as a guess. */
#include "tests/support/probe.h"

#include "tests/support/accesses.h"

enum {
    A = 0x500000,
    B = 0x600000,
    FORMAT = 0x700000,
    STORES = FIRST_PC + 0x10,
    LOADS = STORES + 4
};

static struct tree *open_in_chunks(struct builder *b, size_t chunk_items)
{
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes = { .chunk_items = chunk_items }));
    text_free(&file);
    builder_free(b);
    return tree;
}

/* The format and one string are in the image, and the other string was written long before. */
static void printed_text_comes_from_the_image_and_from_earlier_chunks(void **state)
{
    (void)state;
    for (size_t chunk_items = 0; chunk_items < 20; chunk_items += 7) {
        struct builder *b = builder_new(RECIPE(.with = WITH_MEMORY_IMAGE | WITH_CALL_META));
        build_image(b, FORMAT, "%s=%s;%d\0tier\0secret", 21);
        build_stores(b, STORES, B, "gold", 5, 8);
        build_spin(b, 50);
        b->cpu.x[3] = FORMAT + 9, b->cpu.x[4] = B, b->cpu.x[5] = 42;
        LIBRARY(b, API_SNPRINTF, { A, 64, FORMAT }, 12);
        LIBRARY(b, API_UNKNOWN);
        struct tree *tree = open_in_chunks(b, chunk_items);
        assert_file_has(tree, "memory/0x500000+13/after-51.txt", "|tier=gold;42.|");
        assert_file_has(tree, "memory/0x500000+13/end.txt", "|tier=gold;42.|");
        assert_file_has(tree, "memory/0x500000+13/end.txt", "snprintf from 0x600000 unconfirmed");
        assert_file(tree, "taint/backward/end/0x500000+4/data-ends.txt", "51 input 0x700009+4\n");
        assert_file(tree, "taint/backward/end/0x500005+4/data-ends.txt", "0 constant 0x600000+4\n");
        assert_file(tree, "taint/forward/0/0x70000e+6/data.txt", "");
        assert_file_has(tree, "taint/forward/1/0x600001+1/data-ends.txt", " live 0x500006+1\n");
        tree_close(tree);
    }
}

static void history_has_formatted_output_as_one_write(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META));
    b->cpu.x[3] = 7, b->cpu.x[4] = B;
    LIBRARY(b, API_SNPRINTF, { A, 64, FORMAT }, 6, { .argument = 2, .bytes = "n%d:%s" });
    struct tree *tree = open_built(b);
    char *history = file_text(tree, "memory/0x500001+4/history.txt");
    assert_int_equal(count_lines(history), 1);
    assert_non_null(strstr(history, " W 0x500000 7 ? 6e373a??????00 |n7:....| # snprintf("));
    free(history);
    tree_close(tree);
}

static void later_reads_tell_where_a_copied_string_ends(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META));
    build_stores(b, STORES, A + 8, "next one", 8, 8);
    LIBRARY(b, API_STRCPY, { A, B }, A);
    build_loads(b, LOADS, A, "abc", 4, 1);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "memory/0x500008+8/end.txt", "|next one|");
    assert_file(tree, "taint/backward/end/0x500000+16/data-ends.txt",
                "0 constant 0x500008+8\n1 input 0x600000+4\n6 input 0x500004+4\n");
    tree_close(tree);
}

static void a_guessed_length_is_marked_and_does_not_swallow_real_inputs(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META));
    build_call(b, FIRST_PC + 0x400);
    LIBRARY(b, API_ATOI, { B }, 5);
    STEP(b, 0xf94003e1, .set = { SET(1, 1) }, .memory = { LOAD(B + 64, 8, 1) }); /* ldr x1, [sp] */
    STEP(b, 0x8b010000, .set = { SET(0, 6) }); /* add x0, x0, x1 */
    struct tree *tree = open_built(b);
    const char *ends = "taint/backward/end/x0/data-ends.txt";
    assert_file_has(tree, ends, "1 guessed 0x600000+");
    assert_file_has(tree, ends, "1 input 0x600001+63 guessed\n");
    assert_file_has(tree, ends, "3 input 0x600040+8\n");
    assert_file_has(tree, "taint/forward/0/0x600010+4/data-ends.txt",
                    "1 guessed 0x600010+4 atoi\n");
    assert_file_has(tree, "calls/1/io.txt", "| guessed\n");
    tree_close(tree);
}

static void what_a_freed_block_held_is_unconfirmed(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META));
    LIBRARY(b, API_MALLOC, { 256 }, A);
    LIBRARY(b, API_MALLOC, { 16 }, A + 272);
    build_stores(b, STORES, A + 200, "password", 8, 8);
    build_stores(b, STORES, A + 272, "neighbor", 8, 8);
    LIBRARY(b, API_FREE, { A });
    struct tree *tree = open_built(b);
    assert_file_lacks(tree, "memory/0x5000c8+8/6.txt", "unconfirmed");
    assert_file_has(tree, "memory/0x5000c8+8/end.txt",
                    "|password|\nsource 0x5000c8+8 written by 4 0x1010 unconfirmed\n");
    assert_file_lacks(tree, "memory/0x500110+8/end.txt", "unconfirmed");
    tree_close(tree);
}

static void a_trail_says_where_an_unknown_call_may_have_written(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META));
    build_stores(b, STORES, A, "old text", 8, 8);
    LIBRARY(b, API_UNKNOWN, { A, B });
    STEP(b, 0xf94003e1, .set = { SET(1, 1) }, .memory = { LOAD(B, 8, 1) }); /* ldr x1, [sp] */
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/end/x1/data-ends.txt", "3 input 0x600000+8 unconfirmed\n");
    assert_file(tree, "taint/backward/end/0x500000+8/data-ends.txt",
                "0 constant 0x500000+8\n1 outside 0x500000+8 sub_200000?\n");
    tree_close(tree);
}

static void the_signers_format_reads_only_its_own_strings(void **state)
{
    (void)state;
    struct tree *tree = open_sample("obfuscated/a");
    const char *ends = "taint/backward/after-17698/0xb400001060+16/data-ends.txt";
    assert_file_has(tree, ends, " input 0x7a3c260c60+16\n");
    assert_file_lacks(tree, ends, "guessed");
    tree_close(tree);
    /* Its header says iOS, but it was compiled to pass a `...` in registers. */
    tree = open_sample("official-ios-v8");
    assert_file_has(tree, "memory/strings.txt", "&nonce=144&key=ki{TPlu-pwo-2024\"\n");
    assert_file_lacks(tree, "memory/strings.txt", "nonce=6");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printed_text_comes_from_the_image_and_from_earlier_chunks),
        cmocka_unit_test(history_has_formatted_output_as_one_write),
        cmocka_unit_test(later_reads_tell_where_a_copied_string_ends),
        cmocka_unit_test(a_guessed_length_is_marked_and_does_not_swallow_real_inputs),
        cmocka_unit_test(what_a_freed_block_held_is_unconfirmed),
        cmocka_unit_test(a_trail_says_where_an_unknown_call_may_have_written),
        cmocka_unit_test(the_signers_format_reads_only_its_own_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
