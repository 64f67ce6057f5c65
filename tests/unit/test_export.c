/* export/: bytes worked out from the runs built here. tests/mount has the real readers. */
#include "tests/support/probe.h"

#include "decoder/base/bytes.h"
#include "tests/support/story.h"
#include "tests/support/walk.h"

#define UNKNOWN "0x3f3f3f3f3f3f3f3f"

enum {
    LDR_X0_X1 = 0xf9400020,
    STR_X0_X1 = 0xf9000020,
    STP_X0_X1 = 0xa9000420,
    DC_ZVA = 0xd50b7421
};
enum { API_MEMCPY = 1, API_MEMSET = 3, API_STRCPY = 26, LIBRARY = 0x9000000 };

static const char tenet[] = "export/tenet/7.trace";

static struct builder *begin(struct recipe recipe)
{
    struct builder *b = builder_new(recipe);
    build_thread(b, 7);
    return b;
}

static void tenet_line_has_the_effects_of_the_instruction_before(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(.base = 0x401000, .slide = 0x400000));
    b->cpu.x[1] = 0x5000;
    STEP(b, LDR_X0_X1, .set = { SET(0, 0x1122) }, .memory = { LOAD(0x5000, 8, 0x1122) });
    STEP(b, LDR_X0_X1, .set = { SET(0, 0x1122) }, .memory = { LOAD(0x5000, 8, 0x1122) });
    STEP(b, STP_X0_X1, .memory = { STORE(0x5000, 16, 0x1122, .high = 0x5000) });
    build_call(b, 0x402000);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file_exactly(
        tree, tenet,
        "x0=0x0,x1=0x5000,x2=0x0,x3=0x0,x4=0x0,x5=0x0,x6=0x0,x7=0x0,x8=0x0,x9=0x0,x10=0x0,x11=0x0,"
        "x12=0x0,x13=0x0,x14=0x0,x15=0x0,x16=0x0,x17=0x0,x18=0x0,x19=0x0,x20=0x0,x21=0x0,x22=0x0,"
        "x23=0x0,x24=0x0,x25=0x0,x26=0x0,x27=0x0,x28=0x0,fp=0x0,lr=0x0,sp=0x7ff000,pc=0x401000\n"
        "x0=0x1122,pc=0x401004,mr=0x5000:2211000000000000\n"
        "pc=0x401008,mr=0x5000:2211000000000000\n"
        "pc=0x40100c,mw=0x5000:22110000000000000050000000000000\n"
        "lr=0x401010,pc=0x402000\n");
    assert_missing(tree, "export/tenet/8.trace");
    assert_missing(tree, "export/tenet/7");
    tree_close(tree);
}

static void tenet_effects_wait_for_the_threads_next_turn(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(0));
    STEP(b, LDR_X0_X1, .set = { SET(0, 5) }, .memory = { LOAD(0x5000, 1, 5) });
    build_thread(b, 8);
    STEP(b, LDR_X0_X1, .set = { SET(0, 6) }, .memory = { LOAD(0x6000, 1, 6) });
    build_thread(b, 7);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_line(tree, tenet, 1, "x0=0x5,pc=0x1004,mr=0x5000:05");
    assert_file_lacks(tree, "export/tenet/8.trace", "mr=");
    tree_close(tree);
}

static void tenet_marks_registers_that_are_not_known(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(0));
    b->cpu.x[9] = b->cpu.x[19] = 0x99;
    OUTSIDE(b, 0x2000, .no_anchor = true);
    build_nops(b, 1);
    build_anchor(b);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file_has(tree, tenet, ",x9=" UNKNOWN ",");
    assert_file_lacks(tree, tenet, "x19=" UNKNOWN);
    assert_file_has(tree, tenet, "pc=0x1004\nx0=0x0,x1=0x0,");
    tree_close(tree);

    b = begin(RECIPE(.anchor_every = NO_ANCHORS, .with = WITH_PC_DELTA));
    build_nops(b, 2);
    tree = open_built(b);
    assert_file_lacks(tree, tenet, "=0x0");
    assert_line(tree, tenet, 1, "pc=" UNKNOWN);
    tree_close(tree);
}

static void tenet_marks_written_bytes_that_are_not_known(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(0));
    STEP(b, STR_X0_X1, .memory = { STORE(0x5000, 2, 0, .flags = 4) });
    STEP(b, DC_ZVA, .memory = { STORE(0x5000, 18, 0) });
    STEP(b, LDR_X0_X1, .memory = { LOAD(0x5000, 8, 0, .flags = 4) });
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_line(tree, tenet, 1, "pc=0x1004,mw=0x5000:3f3f");
    assert_line(tree, tenet, 2, "pc=0x1008,mw=0x5000:3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f");
    assert_line(tree, tenet, 3, "pc=0x100c");
    tree_close(tree);
}

static void set_arguments(struct builder *b, uint64_t first, uint64_t second, uint64_t third)
{
    build_move(b, 0, first);
    build_move(b, 1, second);
    build_move(b, 2, third);
}

static void tenet_has_what_library_calls_write(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(.with = WITH_CALL_META));
    set_arguments(b, 0xb400000000005000, 0x41, 3);
    OUTSIDE(b, LIBRARY, API_MEMSET, 3);
    set_arguments(b, 0x6000, 0x7000, 2);
    OUTSIDE(b, LIBRARY, API_MEMCPY, 3);
    set_arguments(b, 0x6000, 0x7000, 0);
    OUTSIDE(b, LIBRARY, API_STRCPY, 2, { { .argument = 1, .bytes = "hi" } });
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file_has(tree, tenet, ",mw=0xb400000000005000:414141\n");
    assert_file_has(tree, tenet, ",mw=0x6000:3f3f\n");
    assert_file_has(tree, tenet, ",mr=0x7000:686900,mw=0x6000:686900\n");
    tree_close(tree);
}

static void append_file(void *all, const char *path, enum node_kind kind, const struct text *bytes)
{
    (void)kind;
    text_put(all, path);
    text_bytes(all, bytes->data, bytes->length);
}

static struct text whole_export(const struct text *file, struct chunk_sizes chunk_sizes)
{
    struct tree *tree = open_bytes(file, OPTIONS(.chunk_sizes = chunk_sizes));
    struct text all = { 0 };
    struct task task = { 0 };
    struct node *folder = node_walk(tree_root(tree), "export", &task);
    assert_non_null(folder);
    assert_true(walk_node(folder, "export", &(struct walk){ append_file, &all, 0 }, &task));
    node_put(folder);
    tree_close(tree);
    return all;
}

/* The story is less than a packet, so even the CTF streams must not differ by a byte. */
static void exports_are_the_same_wherever_chunks_are_cut(void **state)
{
    (void)state;
    const struct recipe recipes[] = {
        { 0 },
        { .official = true, .with = WITH_PC_DELTA | WITH_CALL_META, .anchor_every = 5 },
        { .x86 = true, .with = WITH_OLD_VALUES },
        { .without = WITH_DIFFS | WITH_CODE, .anchor_every = 7 },
    };
    const struct chunk_sizes size_choices[] = { { .chunk_items = 1 },
                                                { .chunk_items = 2 },
                                                { .chunk_items = 7 },
                                                { .block_bytes = 64 },
                                                { .block_bytes = 333 } };
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        struct builder *b = build_story(recipes[i]);
        struct text file = builder_file(b), whole = whole_export(&file, (struct chunk_sizes){ 0 });
        for (size_t k = 0; k < COUNT_OF(size_choices); k++) {
            struct text cut = whole_export(&file, size_choices[k]);
            assert_int_equal(cut.length, whole.length);
            assert_memory_equal(cut.data, whole.data, whole.length);
            text_free(&cut);
        }
        text_free(&whole);
        text_free(&file);
        builder_free(b);
    }
}

static void assert_ends_with(struct tree *tree, const char *path, const void *bytes, size_t size)
{
    struct text file = file_bytes(tree, path);
    assert_true(file.length >= size);
    assert_memory_equal(file.data + file.length - size, bytes, size);
    text_free(&file);
}

static void coverage_is_blocks_from_the_modules_base(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(.base = 0x40000, .slide = 0x30000, .module = "/a, b/\"c\n "));
    build_nops(b, 2);
    build_code(b, 0x40100, "\x1f\x20\x03\xd5", 4); /* never runs */
    build_jump(b, 0x2000);                         /* below the module */
    build_jump(b, 0x40200);
    build_spin(b, 2);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    static const char expected[] = "0, 0x40000, 0x40208, 0x0, /a%2C b/%22c%0A%20\nBB Table: 3 bbs\n"
                                   "\0\0\0\0\x0c\0\0\0"
                                   "\0\2\0\0\4\0\0\0"
                                   "\4\2\0\0\4\0\0\0";
    assert_ends_with(tree, "export/coverage.drcov", expected, sizeof expected - 1);
    tree_close(tree);
}

static void coverage_splits_a_block_too_long_for_its_field(void **state)
{
    (void)state;
    struct builder *b = begin(RECIPE(0));
    build_nops(b, 0x4001);
    struct tree *tree = open_built(b);
    static const char expected[] = "2 bbs\n\0\0\0\0\xfc\xff\0\0\xfc\xff\0\0\x08\0\0\0";
    assert_ends_with(tree, "export/coverage.drcov", expected, sizeof expected - 1);
    tree_close(tree);
}

static void a_trace_of_no_instructions_has_no_streams(void **state)
{
    (void)state;
    struct tree *tree = open_built(begin(RECIPE(0)));
    char *names = folder_text(tree, "export/ctf");
    assert_string_equal(names, "metadata\nindex\n");
    free(names);
    assert_file_has(tree, "export/coverage.drcov", "\nBB Table: 0 bbs\n");
    assert_missing(tree, tenet);
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tenet_line_has_the_effects_of_the_instruction_before),
        cmocka_unit_test(tenet_effects_wait_for_the_threads_next_turn),
        cmocka_unit_test(tenet_marks_registers_that_are_not_known),
        cmocka_unit_test(tenet_marks_written_bytes_that_are_not_known),
        cmocka_unit_test(tenet_has_what_library_calls_write),
        cmocka_unit_test(exports_are_the_same_wherever_chunks_are_cut),
        cmocka_unit_test(coverage_is_blocks_from_the_modules_base),
        cmocka_unit_test(coverage_splits_a_block_too_long_for_its_field),
        cmocka_unit_test(a_trace_of_no_instructions_has_no_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
