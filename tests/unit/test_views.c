/* The exact text and names of the core views. */
#include "tests/support/probe.h"

static struct tree *open_small(void)
{
    struct builder *b =
        builder_new(RECIPE(.base = 0x51000, .slide = 0x50000, .module = "/lib/a.so"));
    b->cpu.x[1] = 0x9000;
    build_thread(b, 42);
    build_call(b, 0x52000);
    STEP(b, 0xb9400020, .set = { SET(0, 0x6948) }, .memory = { LOAD(0x9000, 4, 0x6948) });
    STEP(b, 0x7100041f, .set = { SET(NZCV, 0x20000000) });
    STEP(b, 0x54000041, .to = 0x52010);
    STEP(b, 0x79000420, .memory = { STORE(0x9002, 2, 0x6948) });
    build_return(b);
    build_nops(b, 1);
    return open_built(b);
}

static void trace_txt(void **state)
{
    (void)state;
    struct tree *tree = open_small();
    assert_file_exactly(
        tree, "trace.txt",
        "0 0x1000 bl #0x2000                       ; => x30=0x51004\n"
        "1 0x2000 ldr w0, [x1]                     ; x1=0x9000 R4@0x9000=0x6948 => w0=0x6948\n"
        "2 0x2004 cmp w0, #1                       ; w0=0x6948 => nzcv=nzCv\n"
        "3 0x2008 b.ne #0x2010                     ; nzcv=nzCv # taken\n"
        "4 0x2010 strh w0, [x1, #2]                ; w0=0x6948 x1=0x9000 => W2@0x9002=0x6948\n"
        "5 0x2014 ret                              ; x30=0x51004\n"
        "6 0x1004 nop\n");
    tree_close(tree);
}

static void the_other_logs(void **state)
{
    (void)state;
    struct tree *tree = open_small();
    assert_file_exactly(tree, "memory/reads.txt", "1 0x2000 0x9000 4 0x6948 48690000 |Hi..|\n");
    assert_file_exactly(tree, "functions/sub_2000/writes.txt",
                        "4 0x2010 0x9002 2 0x6948 4869 |Hi|\n");
    assert_file_exactly(tree, "functions/sub_1000/writes.txt", "");
    assert_file_exactly(tree, "registers/history/lr.txt", "0 0x1000 0x51004\n");
    assert_file_exactly(tree, "registers/history/nzcv.txt", "2 0x2004 nzCv\n");
    assert_file_exactly(tree, "calls/tree.txt",
                        "0 0 sub_1000(0x0, 0x9000) = ? trace/0-6.txt\n"
                        "1 1   sub_2000(0x0, 0x9000) = 0x6948 trace/1-5.txt\n");
    assert_file_exactly(tree, "disassembly.txt",
                        "sub_1000:\n0x1000 00040094 1 bl #0x2000\n0x1004 1f2003d5 1 nop\n\n"
                        "sub_2000:\n0x2000 200040b9 1 ldr w0, [x1]\n0x2004 1f040071 1 cmp w0, #1\n"
                        "0x2008 41000054 1 b.ne #0x2010\n\n"
                        "0x2010 20040079 1 strh w0, [x1, #2]\n0x2014 c0035fd6 1 ret\n");
    tree_close(tree);
}

static void info_txt(void **state)
{
    (void)state;
    struct tree *tree = open_small();
    assert_file_exactly(tree, "info.txt",
                        "format: QBDT\nversion: 4\narch: aarch64\nos: linux\nmodule: /lib/a.so\n"
                        "module_base: 0x51000\nmodule_slide: 0x50000\ntrace_start: 0x51000\n"
                        "trace_end: 0x151000\nflags: 0xf HAS_MEM HAS_NZCV REG_DIFF HAS_CODE\n"
                        "compression: none\naddresses: static\ninstructions: 7\nreads: 1\n"
                        "writes: 1\nfunctions: 2\nthreads: 1\nsymbols: 0\ndamage: none\n");
    tree_close(tree);
}

static void a_snapshot_is_before_or_after(void **state)
{
    (void)state;
    struct tree *tree = open_small();
    assert_file_has(tree, "registers/1.txt",
                    "instruction 1\naddress 0x2000\nfunction sub_2000\nthread 42\n"
                    "code ldr w0, [x1]\nx0 0x0 => 0x6948\nx1 0x9000\n");
    assert_file_has(
        tree, "registers/002",
        "\nx30 0x51004\nsp 0x7ff000\nnzcv nzcv => nzCv\npc 0x52004\n"
        "frame 0 0x2004 sub_2000 trace/1-5.txt\nframe 1 0x1000 sub_1000 trace/0-6.txt\n");
    assert_file_has(tree, "registers/after-2.txt", "\nfunction sub_2000+0x4\n");
    assert_file_has(tree, "registers/after-2.txt", "\nnzcv nzCv\n");
    assert_line(tree, "registers/end.txt", 0, "instruction 6");
    tree_close(tree);
}

static void x86_registers_are_named_as_the_instruction_spells_them(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.x86 = true));
    b->cpu.x[RBX] = 0x100001234;
    STEP(b, CODE("\x88\xf8"), .set = { SET(RAX, 0x12) });
    STEP(b, CODE("\x39\xd8"), .set = { SET(EFLAGS, 0x287) });
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt",
                "0 0x1000 mov al, bh ; bh=0x12 => al=0x12\n"
                "1 0x1002 cmp eax, ebx ; eax=0x12 ebx=0x1234 => eflags=0x287\n");
    assert_file_has(tree, "registers/1.txt", "\nrsp 0x7ff000\nrip 0x1002\neflags 0x0 => 0x287\n");
    tree_close(tree);
}

static void names_that_name_nothing(void **state)
{
    (void)state;
    static const char *const paths[] = {
        "registers/7.txt",
        "registers/after-7",
        "registers/-1.txt",
        "registers/.1.txt.swp",
        "registers/7-9",
        "registers/1-2/3.txt",
        "registers/1-2.txt",
        "registers/from-0",
        "registers/18446744073709551616",
        "registers/history/pc.txt",
        "registers/history/w0.txt",
        "registers/history/v0.txt",
        "trace/3-2.txt",
        "trace/7-end.txt",
        "trace/1+0.txt",
        "trace/1-.txt",
        "trace.txt/1-2.txt",
        "trace/1-2/1-2.txt",
        "info/1-2.txt",
        "disassembly/1-2.txt",
        "functions/sub_2004",
        "functions/main/trace.txt",
        "threads/43",
        "threads/unknown",
    };
    struct tree *tree = open_small();
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        assert_missing(tree, paths[i]);
    tree_close(tree);
}

static void a_function_answers_to_static_and_runtime_addresses(void **state)
{
    (void)state;
    struct tree *tree = open_small();
    assert_file(tree, "functions/0x1000/trace/1-end.txt", "6 0x1004 nop\n");
    assert_file(tree, "functions/0X51000/trace/6+9", "6 0x1004 nop\n");
    assert_file(tree, "functions/sub_01000/trace/6-6", "6 0x1004 nop\n");
    tree_close(tree);
}

static void links_lead_to_every_snapshot(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_spin(b, 2001);
    struct tree *tree = open_built(b);
    char *top = folder_text(tree, "registers"), *last = folder_text(tree, "registers/from-2000");
    char *middle = folder_text(tree, "registers/from-1000");
    assert_string_equal(top, "README.txt\nhistory\nfrom-0000\nfrom-1000\nfrom-2000\n");
    assert_string_equal(last, "2000.txt\n");
    assert_int_equal(count_lines(middle), 1000);
    assert_line(tree, "registers/500-1600/from-1500/1600.txt", 0, "instruction 1600");
    assert_missing(tree, "registers/from-1000/0999.txt");
    free(top);
    free(middle);
    free(last);
    tree_close(tree);
}

static void indents_and_frames_are_bounded(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    for (unsigned depth = 0; depth < 300; depth++) {
        build_prologue(b);
        build_call(b, 0x1000);
    }
    struct tree *tree = open_built(b);
    char *line = file_text(tree, "calls/tree/598-598.txt");
    assert_int_equal(strspn(line + strlen("598 299"), " "), 81);
    assert_file_has(tree, "registers/end.txt", "\nframe 255 ");
    assert_file_lacks(tree, "registers/end.txt", "\nframe 256 ");
    free(line);
    tree_close(tree);
}

static void the_last_branch_is_decided_by_the_registers_if_they_are_known(void **state)
{
    (void)state;
    for (unsigned known = 0; known < 2; known++) {
        struct builder *b = builder_new(RECIPE(.anchor_every = known ? 0 : NO_ANCHORS));
        STEP(b, 0xb4000040, .to = 0x1008);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "trace.txt", known ? "x0=0x0 # taken\n" : "x0=? # ?\n");
        tree_close(tree);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trace_txt),
        cmocka_unit_test(the_other_logs),
        cmocka_unit_test(info_txt),
        cmocka_unit_test(a_snapshot_is_before_or_after),
        cmocka_unit_test(x86_registers_are_named_as_the_instruction_spells_them),
        cmocka_unit_test(names_that_name_nothing),
        cmocka_unit_test(a_function_answers_to_static_and_runtime_addresses),
        cmocka_unit_test(links_lead_to_every_snapshot),
        cmocka_unit_test(indents_and_frames_are_bounded),
        cmocka_unit_test(the_last_branch_is_decided_by_the_registers_if_they_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
