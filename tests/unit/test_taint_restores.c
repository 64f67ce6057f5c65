/* Trails through registers that code outside the trace saves and restores. */
#include "tests/support/probe.h"

#include <stdio.h>

enum { BUFFER = 0x50000, OTHER = 0x60000, LIBRARY = 0x800000, X19 = 19, X20 };

static const size_t chunk_sizes[] = { 0, 1, 3 };

static struct tree *open_fault(const char *name, size_t chunk_items)
{
    char path[64];
    snprintf(path, sizeof path, "tests/data/faults/%s.bin", name);
    struct text file = disk_file(path);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes = { .chunk_items = chunk_items }));
    text_free(&file);
    return tree;
}

static void load(struct builder *b, unsigned slot, uint64_t address, uint64_t value)
{
    STEP(b, 0xf94003e0 | slot, .set = { SET(slot, value) }, .memory = { LOAD(address, 8, value) });
}

static void store(struct builder *b, unsigned slot, uint64_t address)
{
    STEP(b, 0xf90003e0 | slot, .memory = { STORE(address, 8, b->cpu.x[slot]) });
}

/* 5 loads x19, 10 spills it in a callee that then throws, and 34 stores it after the catch. */
static void an_exception_gives_back_the_spilled_register(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof chunk_sizes / sizeof *chunk_sizes; i++) {
        struct tree *tree = open_fault("exception", chunk_sizes[i]);
        assert_file(tree, "taint/backward/after-34/0x7a3c2b2110+8/data-ends.txt",
                    "5 input 0x7a3c2b0058+8\n");
        assert_file_has(tree, "taint/backward/after-34/0x7a3c2b2110+8/data.txt",
                        "\n10 0x70050 stp");
        assert_file_has(tree, "taint/forward/0/0x7a3c2b0058+8/data-ends.txt",
                        "live 0x7a3c2b2110+8");
        assert_file_has(tree, "taint/forward/10/x19/data-ends.txt", "live 0x7a3c2b2110+8");
        assert_file_lacks(tree, "taint/forward/after-11/x19/data-ends.txt", "0x7a3c2b2110");
        tree_close(tree);
    }
}

/* 0 loads x1, the handler sets it at 2, and 6 stores it. */
static void a_handlers_registers_end_with_it(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof chunk_sizes / sizeof *chunk_sizes; i++) {
        struct tree *tree = open_fault("signal", chunk_sizes[i]);
        assert_file(tree, "taint/backward/after-6/0x600000+8/data-ends.txt",
                    "0 input 0x500000+8\n");
        assert_file_has(tree, "taint/forward/0/0x500000+8/data-ends.txt", "live 0x600000+8");
        assert_file_lacks(tree, "taint/forward/after-2/x1/data-ends.txt", "0x600000");
        tree_close(tree);
    }
}

/* Both coroutines have 0 in w19 at the switch, so the values alone cannot tell them apart. */
static void a_coroutine_gets_back_its_own_registers(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof chunk_sizes / sizeof *chunk_sizes; i++) {
        struct tree *tree = open_fault("coroutines", chunk_sizes[i]);
        assert_file(tree, "taint/backward/96/x0/data-ends.txt", "43 constant x19\n");
        assert_file_has(tree, "taint/forward/after-51/x19/data.txt", "93 0x5fe40 add");
        assert_file_lacks(tree, "taint/forward/after-66/x19/data.txt", "93 0x5fe40 add");
        tree_close(tree);
    }
}

/* `setjmp` at 2 and `longjmp` at 6, which gives x19 back and leaves a strange value in x20. */
static void a_register_that_comes_back_with_another_value_is_not_linked(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.official = true));
    load(b, X19, BUFFER, 1);
    load(b, X20, BUFFER + 8, 2);
    OUTSIDE(b, LIBRARY);
    uint64_t resume = b->cpu.pc;
    build_jump(b, resume + 64);
    build_move(b, X19, 1);
    build_move(b, X20, 5);
    build_call(b, LIBRARY + 16);
    build_leave(b, &(struct outside_call){ .target = LIBRARY + 16 });
    b->cpu.pc = resume, b->cpu.x[X20] = 9;
    build_anchor(b);
    build_jump(b, resume + 64);
    b->cpu.pc = resume + 128;
    store(b, X19, OTHER);
    store(b, X20, OTHER + 8);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/end/0x60000+8/data-ends.txt", "0 input 0x50000+8\n");
    assert_file(tree, "taint/backward/end/0x60008+8/data-ends.txt", "7 outside x20 ?\n");
    assert_file_has(tree, "taint/forward/0/0x50000+8/data-ends.txt", "live 0x60000+8");
    assert_file_lacks(tree, "taint/forward/0/0x50008+8/data-ends.txt", "0x60008");
    assert_file(tree, "taint/forward/after-4/x19/data-ends.txt", "7 overwritten x19 ?\n");
    tree_close(tree);
}

static void a_callback_does_not_see_its_callers_preserved_registers(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.official = true));
    struct outside_call sort = { .target = LIBRARY };
    load(b, X19, BUFFER, 1);
    uint64_t site = b->cpu.pc;
    build_call(b, LIBRARY);
    build_leave(b, &sort);
    b->cpu.pc = 0x2000, b->cpu.x[X30] = LIBRARY + 64, b->cpu.x[SP] -= 64, b->cpu.x[X19] = 77;
    build_anchor(b);
    store(b, X19, OTHER);
    build_return(b);
    build_event(b, 3, LIBRARY + 64, 0x2004);
    b->cpu.x[SP] += 64, b->cpu.x[X19] = 1;
    build_come_back(b, &sort, site, site + 4);
    store(b, X19, OTHER + 8);
    struct tree *tree = open_built(b);
    assert_file(tree, "taint/backward/end/0x60000+16/data-ends.txt",
                "0 input 0x50000+8\n2 outside x19 sub_800000\n");
    assert_file(tree, "taint/forward/after-0/x19/data-ends.txt", "4 live x19\n4 live 0x60008+8\n");
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exception_gives_back_the_spilled_register),
        cmocka_unit_test(a_handlers_registers_end_with_it),
        cmocka_unit_test(a_coroutine_gets_back_its_own_registers),
        cmocka_unit_test(a_register_that_comes_back_with_another_value_is_not_linked),
        cmocka_unit_test(a_callback_does_not_see_its_callers_preserved_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
