/* Sound files that hold what a tool might trip over: odd addresses, code, accesses and names. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "tests/support/probe.h"
#include "tests/support/walk.h"

#define LDR_X0_X1 0xf9400020
#define STR_X0_X1 0xf9000020

static void assert_inert(void *context, const char *path, enum node_kind kind,
                         const struct text *bytes)
{
    (void)context;
    if (kind == NODE_FILE && strstr(path, ".txt") && !is_inert_text(bytes))
        fail_test("%s is not inert text", path);
}

/* Whatever else a test asks, every listed file must be readable. */
static void close_checked(struct tree *tree)
{
    struct task task = { 0 };
    if (!walk_tree(tree, &(struct walk){ .visit = assert_inert }, &task))
        fail_test("%s", task.error.message);
    tree_close(tree);
}

static void a_tagged_pointer_is_shown_as_recorded(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    b->cpu.x[1] = 0xb400007000005000;
    STEP(b, LDR_X0_X1, .set = { SET(0, 7) }, .memory = { LOAD(0x7000005000, 8, 7) });
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt",
                "0 0x1000 ldr x0, [x1] ; x1=0xb400007000005000 R8@0x7000005000=0x7 => x0=0x7\n");
    close_checked(tree);
}

static void each_execution_shows_the_bytes_then_in_force(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_PC_DELTA));
    for (unsigned turn = 0; turn < 3; turn++) {
        STEP(b, turn == 1 ? 0xd1000400 : 0x91000400, .set = { SET(0, turn == 1 ? 0 : 1) });
        build_jump(b, 0x1000);
    }
    struct tree *tree = open_built(b);
    assert_line(tree, "trace.txt", 0, "0 0x1000 add x0, x0, #1 ; x0=0x0 => x0=0x1");
    assert_line(tree, "trace.txt", 2, "2 0x1000 sub x0, x0, #1 ; x0=0x1 => x0=0x0");
    assert_line(tree, "trace.txt", 4, "4 0x1000 add x0, x0, #1 ; x0=0x0 => x0=0x1");
    assert_file(tree, "disassembly.txt",
                "sub_1000:\n0x1000 00040091 2 add x0, x0, #1\n0x1000 000400d1 1 sub x0, x0, #1\n"
                "0x1004 ffffff17 3 b #0x1000\n");
    close_checked(tree);
}

static void missing_and_unknown_code_still_shows_its_changes(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    STEP(b, LDR_X0_X1, .set = { SET(0, 7) }, .memory = { LOAD(0x5000, 8, 7) }, .no_code = true);
    STEP(b, 0xffffffff, .set = { SET(3, 9), SET(NZCV, 1U << 31) });
    STEP(b, 0, .no_code = true);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt",
                "0 0x1000 ? ; R8@0x5000=0x7 => x0=0x7\n"
                "1 0x1004 .inst 0xffffffff ; => x3=0x9 nzcv=Nzcv\n2 0x1008 ?\n");
    assert_file_has(tree, "info.txt", "warning: 2 instructions ran with no code bytes");
    close_checked(tree);
}

static void odd_accesses_neither_wrap_nor_invent(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    STEP(b, STR_X0_X1,
         .memory = { STORE(UINT64_MAX, 2, 0xffff4142), STORE(0x5000, 0, 1), STORE(0x5000, 65535, 1),
                     STORE(0x5000, 2, 1, .flags = 4) });
    STEP(b, STR_X0_X1, .memory = { STORE(0x5000, 4, 1, .flags = 1), ACCESS(3, 0x5000, 1, 0x43) });
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/writes.txt",
                "0 0x1000 0xffffffffffffffff 2 0x4142 4241 |BA|\n"
                "0 0x1000 0x5000 0 ? ? ||\n"
                "0 0x1000 0x5000 65535 ? ? ||\n"
                "0 0x1000 0x5000 2 ? ???? |..|\n"
                "1 0x1004 0x5000 ? ? ? ||\n"
                "1 0x1004 0x5000 1 0x43 43 |C|\n");
    assert_file(tree, "memory/reads.txt", "1 0x1004 0x5000 1 ? ?? |.|\n");
    assert_file_has(tree, "trace/1-1.txt", " R1@0x5000=? => W?@0x5000=? W1@0x5000=0x43\n");
    close_checked(tree);
}

static void what_a_swap_read_is_its_old_value(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_OLD_VALUES));
    STEP(b, STR_X0_X1, .memory = { ACCESS(3, 0x5000, 1, 0x43, .old = 0x44) });
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/reads.txt", "0 0x1000 0x5000 1 0x44 44 |D|\n");
    assert_file(tree, "memory/writes.txt", "0 0x1000 0x5000 1 0x43 43 |C| was=0x44\n");
    close_checked(tree);
}

static void the_largest_record_is_read_whole(void **state)
{
    (void)state;
    struct builder *b = builder_new(
        RECIPE(.with = WITH_VECTORS | WITH_OLD_VALUES | WITH_BLOCKS, .block_size = 1000));
    uint8_t head[24] = { 0, 0, 255, 255, [9] = 0x10, [16] = 255 }, part[48];
    build_anchor(b);
    build_raw(b, head, sizeof head);
    memset(part, 0xff, sizeof part);
    for (unsigned i = 0; i < 3 * 255; i++) {
        store_le64(part, i < 2 * 255 ? i % 31 : 3 | 16 << 16);
        build_raw(b, part, i < 255 ? 16 : i < 2 * 255 ? 24 : 48);
    }
    struct text file = builder_file(b);
    builder_free(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes.block_bytes = 1000));
    assert_file_has(tree, "info.txt", "\ninstructions: 1\nreads: 255\nwrites: 255\n");
    assert_file_has(tree, "trace.txt", " x30=0xffffffffffffffff v0=0xffff");
    close_checked(tree);
    text_free(&file);
}

static void addresses_are_static_but_never_wrap(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.base = 0x50000, .slide = 0x4f000));
    build_call(b, 0x50100);
    build_jump(b, 0x200);
    build_nops(b, 1);
    struct text file = builder_file(b);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt",
                "0 0x1000 bl #0x1100 ; => x30=0x50004\n1 0x1100 b #0x200\n2 0x200 nop\n");
    assert_file_has(tree, "registers/1.txt", "\npc 0x50100\n");
    assert_file(tree, "functions/0x50100/trace.txt", "1 0x1100 b #0x200\n");
    close_checked(tree);
    tree = open_bytes(&file, OPTIONS(.runtime_addresses = true));
    assert_file_has(tree, "trace.txt", "0 0x50000 bl #0x50100 ");
    close_checked(tree);
    text_free(&file);
}

static void a_branch_into_the_module_from_below_it_shows_a_static_target(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.base = 0x50000, .slide = 0x4f000));
    b->cpu.pc = 0x200;
    build_jump(b, 0x50100);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt", "0 0x200 b #0x1100\n1 0x1100 nop\n");
    close_checked(tree);
}

static void a_slide_larger_than_the_base_is_not_applied(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.slide = 0x2000));
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt", "0 0x1000 nop\n");
    assert_file_has(tree, "info.txt", "warning: module_slide is larger");
    close_checked(tree);
}

static void code_may_run_at_either_end_of_the_address_space(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    b->cpu.pc = UINT64_MAX - 3;
    build_nops(b, 3);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt", "0 0xfffffffffffffffc nop\n1 0x0 nop\n2 0x4 nop\n");
    close_checked(tree);
}

static void before_the_first_anchor_little_is_known(void **state)
{
    (void)state;
    for (unsigned with = 0; with <= WITH_PC_DELTA; with += WITH_PC_DELTA) {
        struct builder *b = builder_new(RECIPE(.with = with, .anchor_every = NO_ANCHORS));
        STEP(b, 0x91000420, .set = { SET(0, 1) });
        build_anchor(b);
        build_nops(b, 1);
        struct tree *tree = open_built(b);
        assert_file(tree, "trace.txt",
                    with ? "0 ? ? ; => x0=0x1\n1 0x1004 nop\n"
                         : "0 0x1000 add x0, x1, #1 ; x1=? => x0=0x1\n1 0x1004 nop\n");
        assert_file_has(tree, "registers/0.txt", "\nx1 ?\n");
        close_checked(tree);
    }
}

static void a_trace_may_have_no_instructions(void **state)
{
    (void)state;
    const unsigned containers[] = { 0, WITH_ONE_FRAME, WITH_BLOCKS };
    for (unsigned i = 0; i < 6; i++) {
        struct builder *b = builder_new(RECIPE(.with = containers[i / 2]));
        if (i % 2) {
            build_thread(b, 1);
            build_code(b, 0x1000, "\x1f\x20\x03\xd5", 4);
        }
        struct tree *tree = open_built(b);
        assert_file(tree, "trace.txt", "");
        assert_file_has(tree, "info.txt", "\ndamage: none\n");
        assert_missing(tree, "registers/end.txt");
        assert_missing(tree, "trace/0-end.txt");
        close_checked(tree);
    }
}

static void text_from_the_trace_is_inert(void **state)
{
    (void)state;
    char module[300], class_name[49];
    memset(module, 'm', sizeof module);
    static const char start[9] = { '.', '.', '/', '\033', '[', '2', 'J', '\n', '\xff' };
    memcpy(module, start, sizeof start);
    snprintf(class_name, sizeof class_name, "A\r%046d", 0);
    struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META, .module = module));
    OUTSIDE(b, 0x9000, .class_name = class_name, .selector = "\xe2\x80\xae\"\xc3");
    OUTSIDE(b, 0x9000, .api = 22, .argument_count = 2,
            .strings = { { 0, "\xc3\xbc\0\\\x9b", 5, 1 }, { 1, "", 0, 4 } });
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "info.txt", "\nmodule: ../\\x1b[2J\\n\\xffmmm");
    assert_file(tree, "calls/external.txt",
                "0 0x1000 -[A\\x0d0000000000000000000000000000000000000000000000... "
                "\\xe2\\x80\\xae\\\"\\xc3](0x0) = 0x0\n"
                "1 0x1004 strcmp(0x0 \"\xc3\xbc\\x00\\\\\\x9b\"..., 0x0) = 0x0\n");
    close_checked(tree);
}

/* Functions at 0x2000, 0x2100 and so on, named by the list. */
static struct tree *open_named(const char *list, unsigned count)
{
    char path[32];
    int fd = memfd_create("symbols", 0);
    assert_int_equal(write(fd, list, strlen(list)), strlen(list));
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned i = 0; i < count; i++) {
        build_call(b, 0x2000 + 0x100 * i);
        build_return(b);
    }
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.symbols = path));
    builder_free(b);
    text_free(&file);
    close(fd);
    return tree;
}

static void every_symbol_gets_a_valid_file_name_of_its_own(void **state)
{
    (void)state;
    struct tree *tree = open_named("2000 ..\n2100 a/b%\n2200 twin\n2300 twin\n2400 index.txt\n"
                                   "2500 sub_2000\n2600 -rf\xff\n2700 twin@0x2300\n",
                                   8);
    char *names = folder_text(tree, "functions");
    assert_string_equal(names,
                        "README.txt\nindex.txt\nsub_1000\n%2E.\na%2Fb%25\ntwin\ntwin@0x2300\n"
                        "index.txt@0x2400\nsub_2000@0x2500\n%2Drf%FF\ntwin@0x2300@0x2700\n");
    assert_file_has(tree, "functions/sub_2000/trace.txt", " 0x2000 ret");
    assert_file_has(tree, "functions/twin@0x2300/trace.txt", " 0x2300 ret");
    free(names);
    close_checked(tree);
}

static void very_long_names_are_cut_and_stay_apart(void **state)
{
    (void)state;
    struct text list = { 0 };
    for (unsigned i = 0; i < 2; i++) {
        text_format(&list, "2%u00 ", i);
        for (unsigned k = 0; k < 900; k++)
            text_put(&list, "\xc3\xbc");
        text_format(&list, "%u\n", i);
    }
    struct tree *tree = open_named(text_string(&list), 2);
    char *names = folder_text(tree, "functions");
    assert_non_null(strstr(names, "\xc3\xbc@0x2000\n"));
    assert_non_null(strstr(names, "\xc3\xbc@0x2100\n"));
    assert_file_has(tree, "functions/index.txt", "@0x2100 1 1 1 3\n");
    free(names);
    text_free(&list);
    close_checked(tree);
}

static void an_untidy_symbol_list_gives_the_same_names(void **state)
{
    (void)state;
    struct tree *tree =
        open_named("\xef\xbb\xbf"
                   "Address\tName\r\n0X2000\tfirst\r\n00002100\tns::f(int, char)\r\n",
                   2);
    assert_file_has(tree, "functions/index.txt",
                    "\n0x2000 first 1 1 1 1\n0x2100 ns::f(int, char) 1 ");
    assert_file_has(tree, "functions/ns::f(int, char)/trace.txt", " 0x2100 ret");
    close_checked(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tagged_pointer_is_shown_as_recorded),
        cmocka_unit_test(each_execution_shows_the_bytes_then_in_force),
        cmocka_unit_test(missing_and_unknown_code_still_shows_its_changes),
        cmocka_unit_test(odd_accesses_neither_wrap_nor_invent),
        cmocka_unit_test(what_a_swap_read_is_its_old_value),
        cmocka_unit_test(the_largest_record_is_read_whole),
        cmocka_unit_test(addresses_are_static_but_never_wrap),
        cmocka_unit_test(a_branch_into_the_module_from_below_it_shows_a_static_target),
        cmocka_unit_test(a_slide_larger_than_the_base_is_not_applied),
        cmocka_unit_test(code_may_run_at_either_end_of_the_address_space),
        cmocka_unit_test(before_the_first_anchor_little_is_known),
        cmocka_unit_test(a_trace_may_have_no_instructions),
        cmocka_unit_test(text_from_the_trace_is_inert),
        cmocka_unit_test(every_symbol_gets_a_valid_file_name_of_its_own),
        cmocka_unit_test(very_long_names_are_cut_and_stay_apart),
        cmocka_unit_test(an_untidy_symbol_list_gives_the_same_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
