/* What the annotations of a trace come to in its files, and what damage to them does. */
#include <stdio.h>

#include "decoder/qbdt/writer.h"
#include "decoder/trace/transfers.h"
#include "tests/support/probe.h"
#include "tests/support/walk.h"
#include "views/execution/execution.h"

enum { ARM_SP = 13, ARM_LR, ARM_PC, ARM_CPSR };
enum { NOP = 0xd503201f, RET = 0xd65f03c0, SVC = 0xd4000001, ADD_X0_X1_X2 = 0x8b020020 };

/* A trace that is being made. `at` is the block that records go into. */
struct made {
    enum arch_id arch;
    struct raw_block block, *at;
    struct writer *writer;
    FILE *file;
    uint64_t registers[SLOT_COUNT];
};

static unsigned register_count(const struct made *m)
{
    return arch_find(m->arch)->register_count;
}

static void anchor(struct made *m, uint64_t pc)
{
    static const uint64_t vectors[64];
    m->registers[arch_find(m->arch)->pc] = pc;
    encode_anchor(m->at, pc, m->registers, register_count(m), vectors);
}

static void begin(struct made *m, enum arch_id arch)
{
    struct error error;
    *m = (struct made){ arch, .at = &m->block, .file = tmpfile() };
    assert_true(raw_block_allocate(m->at, &error));
    assert_non_null(m->writer = writer_open(fileno(m->file), 0, &error));
    struct writer_header header = { arch, register_count(m), OS_LINUX,
                                    HAS_MEMORY | HAS_CODE | HAS_VECTORS, .module = "made" };
    assert_true(writer_set_header(m->writer, &header, &error));
    m->registers[arch_find(arch)->sp] = FIRST_SP;
    encode_thread(m->at, 1);
    anchor(m, FIRST_PC);
}

/* Gives the size of the file so far. */
static size_t end_block(struct made *m)
{
    struct error error;
    struct packer packer = { 0 };
    assert_true(packer_pack(&packer, m->at, &error) &&
                writer_add_packed(m->writer, &packer, &error));
    packer_free(&packer);
    m->block = raw_block_over(m->block.records, m->block.annotations);
    return writer_size(m->writer);
}

static struct text finish(struct made *m)
{
    struct error error;
    char path[40];
    end_block(m);
    assert_true(writer_close(m->writer, &error));
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(m->file));
    struct text file = disk_file(path);
    fclose(m->file);
    raw_block_free(m->at);
    return file;
}

/* One instruction, with a diff for each `slot, value` that follows. */
#define RUN(m, pc, code, size, mode, ...)                                                          \
    run(m, pc, code, size, mode, (const uint64_t[]){ __VA_ARGS__ })
#define A64(m, pc, code, ...) RUN(m, pc, code, 4, 0, __VA_ARGS__)
#define END NO_SLOT

static void run(struct made *m, uint64_t pc, uint64_t code, unsigned size, unsigned mode,
                const uint64_t *diffs)
{
    if (size)
        encode_code(m->at, pc, &code, size, mode);
    uint8_t *inst = encode_inst(m->at, true, pc, 0);
    for (; *diffs != END; diffs += 2) {
        encode_diff(m->at, inst, (unsigned)diffs[0], diffs[1]);
        m->registers[diffs[0]] = diffs[1];
    }
}

static void mark(struct made *m, enum annotation_kind kind, unsigned type, uint32_t number)
{
    encode_annotation(m->at, kind, type, number, 0);
}

static void make_unknown(struct made *m, enum registers_type type, uint64_t slots)
{
    encode_annotation(m->at, ANNOTATION_REGISTERS, type, 0, slots);
}

struct expected {
    const char *path, *part;
};

#define CHECK(m, ...) check(m, (const struct expected[]){ __VA_ARGS__, { 0 } })

/* Wherever the chunks end, every file must be whole and must have what is expected. */
static void check(struct made *m, const struct expected *all)
{
    struct text file = finish(m);
    for (uint32_t chunk_items = 0; chunk_items < 3; chunk_items++) {
        struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes.chunk_items = chunk_items));
        struct task task = { 0 };
        assert_file_has(tree, "info.txt", "\ndamage: none\n");
        for (const struct expected *expected = all; expected->path; expected++)
            assert_file_has(tree, expected->path, expected->part);
        if (!walk_tree(tree, &(struct walk){ 0 }, &task))
            fail_test("%s", task.error.message);
        tree_close(tree);
    }
    text_free(&file);
}

static void registers_are_unknown_until_they_are_given(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    make_unknown(&m, REGISTERS_BEFORE_NEXT, 1ULL << 0 | 1ULL << 1 | 1ULL << 2 | 1ULL << NZCV);
    A64(&m, 0x1000, NOP, END);
    A64(&m, 0x1004, ADD_X0_X1_X2, 0, 5, END);
    make_unknown(&m, REGISTERS_BEFORE_NEXT, 0);
    encode_more_register(m.at, 1, 2, 0);
    encode_more_register(m.at, STORED_LOW_HALF + 2, 3, 0);
    A64(&m, 0x1008, 0x0b020020, END); /* add w0, w1, w2 */
    A64(&m, 0x100c, ADD_X0_X1_X2, END);
    make_unknown(&m, REGISTERS_AFTER_LAST, 1);
    A64(&m, 0x1010, 0xf100083f, NZCV, 0x60000000, END);  /* cmp x1, #2 */
    A64(&m, 0x1014, 0xd10043ff, SP, FIRST_SP - 16, END); /* sub sp, sp, #0x10 */
    A64(&m, 0x1018, NOP, END);
    CHECK(&m,
          { "trace.txt", "1 0x1004 add x0, x1, x2 ; x1=? x2=? => x0=0x5\n"
                         "2 0x1008 add w0, w1, w2 ; w1=0x2 w2=0x3 => w0=0x5\n"
                         "3 0x100c add x0, x1, x2 ; x1=0x2 x2=? => x0=?\n"
                         "4 0x1010 cmp x1, #2 ; x1=0x2 => nzcv=nZCv\n"
                         "5 0x1014 sub sp, sp, #0x10 ; sp=0x7ff000 => sp=0x7feff0\n" },
          { "registers/1.txt", "\nnzcv ?\n" }, { "registers/end.txt", "\nx0 ?\nx1 0x2\nx2 ?\n" });
}

/* The signal comes between a call and its callee's first instruction. */
static void a_handler_is_a_call_and_the_thread_goes_on_after_it(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    A64(&m, 0x1000, 0x94000400, X30, 0x1004, END); /* bl 0x2000 */
    mark(&m, ANNOTATION_SIGNAL, SIGNAL_DELIVERED, 10);
    m.registers[0] = 10, m.registers[X30] = 0x4000, m.registers[SP] = 0x30000000;
    anchor(&m, 0x3000);
    A64(&m, 0x3000, RET, END);
    A64(&m, 0x4000, 0xd2801168, 8, 139, END); /* mov x8, #139 */
    A64(&m, 0x4004, SVC, END);
    mark(&m, ANNOTATION_SIGNAL, SIGNAL_RETURNED, 10);
    m.registers[0] = m.registers[8] = 0, m.registers[X30] = 0x1004, m.registers[SP] = FIRST_SP;
    anchor(&m, 0x2000);
    A64(&m, 0x2000, RET, END);
    A64(&m, 0x1004, NOP, END);
    CHECK(&m,
          { "calls/tree.txt", "0 0 sub_1000() = ? trace/0-5.txt\n"
                              "1 1 sub_3000() = ? trace/1-3.txt\n"
                              "2 2 sub_4000() = ? trace/2-3.txt\n"
                              "3 3 rt_sigreturn() = 0x0\n"
                              "4 1 sub_2000() = 0x0 trace/4-4.txt\n" },
          { "registers/history/x8.txt", "2 0x4000 0x8b\n4 0x2000 0x0\n" });
}

static void a_handler_may_return_through_code_that_is_not_traced(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    A64(&m, 0x1000, NOP, END);
    mark(&m, ANNOTATION_SIGNAL, SIGNAL_DELIVERED, 10);
    m.registers[X30] = 0x7100000000, m.registers[SP] = FIRST_SP - 0x1000;
    anchor(&m, 0x3000);
    A64(&m, 0x3000, RET, END);
    encode_event(m.at, 3, 0x7100000000, 0x3000);
    mark(&m, ANNOTATION_SIGNAL, SIGNAL_RETURNED, 10);
    m.registers[X30] = 0, m.registers[SP] = FIRST_SP;
    anchor(&m, 0x1004);
    A64(&m, 0x1004, NOP, END);
    CHECK(&m, { "registers/2.txt", "frame 0 0x1004 sub_1000 trace/0-2.txt\n" });
}

static void a_jump_out_of_a_handler_on_its_own_stack_ends_it(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    A64(&m, 0x1000, 0xd10043ff, SP, FIRST_SP - 16, END); /* sub sp, sp, #0x10 */
    A64(&m, 0x1004, 0x940003ff, X30, 0x1008, END);       /* bl 0x2000 */
    A64(&m, 0x2000, 0xf9400020, END);                    /* ldr x0, [x1] */
    mark(&m, ANNOTATION_SKIPPED, SKIPPED_FAULTED, 0);
    mark(&m, ANNOTATION_SIGNAL, SIGNAL_DELIVERED, 11);
    m.registers[SP] = 0x30000000, m.registers[2] = FIRST_SP - 16, m.registers[3] = 0x1020;
    anchor(&m, 0x3000);
    A64(&m, 0x3000, 0x9100005f, SP, FIRST_SP - 16, END); /* mov sp, x2 */
    A64(&m, 0x3004, 0xd61f0060, END);                    /* br x3 */
    A64(&m, 0x1020, NOP, END);
    CHECK(&m, { "trace.txt", "2 0x2000 ldr x0, [x1] ; x1=0x0 # faulted\n" },
          { "registers/5.txt", "frame 0 0x1020 sub_1000 trace/0-5.txt\n" });
}

static void a_call_has_its_name_and_strings(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    A64(&m, 0x1000, 0x94000400, X30, 0x1004, END);
    encode_call(m.at, &(struct stored_call){ 0, 1, 1, { 0x5000 }, "getenv", 6 });
    encode_more_string(m.at, 0, 0, "HOME", 4);
    make_unknown(&m, REGISTERS_BEFORE_NEXT, 0);
    encode_more_register(m.at, 0, 0x6000, 0);
    A64(&m, 0x1004, SVC, END);
    encode_call(m.at, &(struct stored_call){ 0, 0, 0, { 0 }, "Get\nVersion", 11 });
    A64(&m, 0x1008, NOP, END);
    CHECK(&m,
          { "calls/external.txt", "0 0x1000 getenv(0x5000 \"HOME\") = 0x6000\n"
                                  "1 0x1004 Get\\nVersion() = ?\n" },
          { "registers/1.txt", "\nx1 ?\n" }, { "registers/1.txt", "\nx19 0x0\n" });
}

static void a_gap_is_no_branch_and_may_end_the_calls(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    make_unknown(&m, REGISTERS_BEFORE_NEXT, 1ULL << NZCV);
    A64(&m, 0x1000, 0x54000800, END); /* b.eq 0x1100 */
    encode_gap(m.at, 0, 0, 0);
    A64(&m, 0x1008, 0x54000800, END); /* b.eq 0x1108 */
    encode_gap(m.at, 0, 0, 0);
    A64(&m, 0x110c, RET, END);
    encode_gap(m.at, GAP_ENDS_CALLS, 0, 0);
    anchor(&m, 0x1000);
    A64(&m, 0x1000, 0x54000800, END);
    CHECK(&m, { "trace.txt", "; nzcv=?\n1 0x1008 b.eq #0x1108 ; nzcv=? # taken\n" },
          { "calls/tree.txt", "0 0 sub_1000() = 0x0 trace/0-2.txt\n3 0 sub_1000() = ? " });
}

static void ymm_registers_show_whole_once_their_upper_halves_are_known(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_X86_64);
    RUN(&m, 0x1000, 0xc86ffdc5, 4, 0, END); /* vmovdqa ymm1, ymm0 */
    make_unknown(&m, REGISTERS_BEFORE_NEXT, 0);
    encode_more_register(m.at, STORED_UPPER_HALF + 0, 1, 2);
    RUN(&m, 0x1004, 0xc86ffdc5, 4, 0, END);
    make_unknown(&m, REGISTERS_AFTER_LAST, 0);
    encode_more_register(m.at, STORED_UPPER_HALF + 1, 1, 2);
    anchor(&m, 0x1008);
    RUN(&m, 0x1008, 0x90, 1, 0, END);
#define WIDE "0x0000000000000002000000000000000100000000000000000000000000000000"
    CHECK(&m, { "trace.txt", "0 0x1000 vmovdqa ymm1, ymm0 ; v0=0x0000" },
          { "trace.txt", "; ymm0=" WIDE " => ymm1=" WIDE "\n" },
          { "registers/1.txt", "\nymm1 ? => " WIDE "\nymm2 ?\n" },
          { "registers/end.txt", "\nymm1 " WIDE "\n" });
}

static void thumb_calls_return_past_a_return_that_is_skipped(void **state)
{
    (void)state;
    enum { THUMB = 1, IF_EQUAL = 1 << 4 };
    struct made m;
    begin(&m, ARCH_ARM);
    RUN(&m, 0x1000, 0xf87ef000, 4, THUMB, ARM_LR, 0x1005, END); /* bl 0x1100 */
    RUN(&m, 0x1100, 0x2801, 2, THUMB, ARM_CPSR, 0x80000000, END);
    RUN(&m, 0x1102, 0xbf08, 2, THUMB, END);
    RUN(&m, 0x1104, 0x4770, 2, THUMB | IF_EQUAL, END);
    mark(&m, ANNOTATION_SKIPPED, SKIPPED_BY_CONDITION, 0);
    RUN(&m, 0x1106, 0xb500, 2, THUMB, ARM_SP, FIRST_SP - 4, END);
    RUN(&m, 0x1108, 0xe87af000, 4, THUMB, ARM_LR, 0x110d, END); /* blx 0x1200 */
    RUN(&m, 0x1200, 0xe3a00007, 4, 0, 0, 7, END);
    RUN(&m, 0x1204, 0xe12fff1e, 4, 0, END);
    RUN(&m, 0x110c, 0xbd00, 2, THUMB, ARM_SP, FIRST_SP, END);
    RUN(&m, 0x1004, 0xbf00, 2, THUMB, END);
    CHECK(&m, { "trace.txt", "1 0x1100 cmp r0, #1 ; r0=0x0 => cpsr=Nzcv\n" },
          { "trace.txt", "cpsr=Nzcv # skipped\n" },
          { "calls/tree.txt", "0 0 sub_1000(0x0) = ? trace/0-9.txt\n"
                              "1 1 sub_1100(0x0) = 0x7 trace/1-8.txt\n"
                              "6 2 sub_1200() = 0x7 trace/6-7.txt\n" });
}

static void code_that_is_only_text_works_like_bytes(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    for (unsigned i = 0; i < 2; i++) {
        encode_code_text(m.at, 0x1000, 4, 0, "add x0, x0, #1", 14);
        RUN(&m, 0x1000, 0, 0, 0, 0, i + 1, END);
        encode_code_text(m.at, 0x1004, 4, 0, "b #0x1000", 9);
        RUN(&m, 0x1004, 0, 0, 0, END);
    }
    CHECK(&m, { "trace.txt", "2 0x1000 add x0, x0, #1 ; x0=0x1 => x0=0x2\n" },
          { "disassembly.txt", " 2 add x0, x0, #1\n" });
}

/* The read blocks, and ends a block later, after another thread has made a call of its own. */
static void transfers_are_found_by_their_instruction(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    A64(&m, 0x1000, SVC, END);
    encode_thread(m.at, 2);
    anchor(&m, 0x1000);
    A64(&m, 0x1000, SVC, END);
    encode_memory(m.at, MEMORY_READ, 0x6000, 100, "out", 3);
    end_block(&m);
    encode_thread(m.at, 1);
    encode_memory(m.at, MEMORY_WRITTEN, 0x5000, 2, "in", 2);
    encode_gap(m.at, GAP_CHANGES_MEMORY, 0x7000, 8);
    A64(&m, 0x1004, NOP, END);
    struct text file = finish(&m);
    struct tree *tree = open_bytes(&file, OPTIONS(0));
    assert_true(tree_wait(tree, &(struct task){ 0 }));
    const struct trace *trace = execution_of(tree_root(tree))->trace;
    struct transfer_reader reader = { 0 };
    struct error error;
    size_t count;
    const struct transfer *all = trace_transfers(trace, 0, 2, &count);
    assert_int_equal(count, 2);
    assert_true(all[0].is_write && all[0].number == 0 && all[0].done_before == 2);
    assert_memory_equal(transfer_bytes(trace, &all[0], NULL, &reader, &error), "in", 2);
    assert_true(!all[1].is_write && all[1].length == 100 && all[1].byte_count == 3);
    assert_memory_equal(transfer_bytes(trace, &all[1], NULL, &reader, &error), "out", 3);
    assert_int_equal(trace_memory_gaps(trace, 2, 2, &count)->address, 0x7000);
    transfer_reader_free(&reader);
    tree_close(tree);
    text_free(&file);
}

/* Three blocks of one instruction each, in which x1 is zero in the anchor but not known. */
static struct text three_blocks(size_t ends[3])
{
    struct made m;
    begin(&m, ARCH_AARCH64);
    for (unsigned i = 0; i < 3; i++) {
        anchor(&m, 0x1000 + 4 * i);
        make_unknown(&m, REGISTERS_BEFORE_NEXT, 1 << 1);
        A64(&m, 0x1000 + 4 * i, ADD_X0_X1_X2, 0, i + 1, END);
        ends[i] = end_block(&m);
    }
    return finish(&m);
}

static void a_file_cut_anywhere_keeps_the_blocks_that_have_their_annotations(void **state)
{
    (void)state;
    size_t ends[3];
    struct text file = three_blocks(ends);
    for (file.length = ends[2]; file.length >= ends[0]; file.length--) {
        struct tree *tree = open_bytes(&file, OPTIONS(0));
        char *text = file_text(tree, "trace.txt");
        assert_int_equal(count_lines(text),
                         1 + (file.length >= ends[1]) + (file.length == ends[2]));
        assert_null(strstr(text, "x1=0x"));
        free(text);
        tree_close(tree);
    }
    text_free(&file);
}

static void a_damaged_block_is_lost_alone(void **state)
{
    (void)state;
    size_t ends[3];
    struct text file = three_blocks(ends);
    for (size_t at = BUILT_HEADER_SIZE; at < ends[1]; at++) {
        struct error error;
        file.data[at] ^= 0x55;
        struct tree *tree = try_open_bytes(file.data, file.length, OPTIONS(0), &error);
        file.data[at] ^= 0x55;
        if (!tree) {
            assert_non_null(strstr(error.message, "annotations are of version"));
            continue;
        }
        assert_file_lacks(tree, "trace.txt", "x1=0x");
        assert_file_has(tree, "trace.txt", " 0x1008 add x0, x1, x2 ; x1=? x2=0x0 => x0=0x3\n");
        tree_close(tree);
    }
    text_free(&file);
}

static void an_annotation_with_a_bad_field_is_damage(void **state)
{
    (void)state;
    struct made m;
    begin(&m, ARCH_AARCH64);
    A64(&m, 0x1000, NOP, END);
    make_unknown(&m, REGISTERS_BEFORE_NEXT, 0);
    encode_more_register(m.at, 60, 1, 0);
    A64(&m, 0x1004, NOP, END);
    struct text file = finish(&m);
    struct tree *tree = open_bytes(&file, OPTIONS(0));
    assert_file_has(tree, "info.txt", "an annotation with a field out of range");
    assert_file(tree, "trace.txt", "0 0x1000 nop\n");
    tree_close(tree);
    text_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registers_are_unknown_until_they_are_given),
        cmocka_unit_test(a_handler_is_a_call_and_the_thread_goes_on_after_it),
        cmocka_unit_test(a_handler_may_return_through_code_that_is_not_traced),
        cmocka_unit_test(a_jump_out_of_a_handler_on_its_own_stack_ends_it),
        cmocka_unit_test(a_call_has_its_name_and_strings),
        cmocka_unit_test(a_gap_is_no_branch_and_may_end_the_calls),
        cmocka_unit_test(ymm_registers_show_whole_once_their_upper_halves_are_known),
        cmocka_unit_test(thumb_calls_return_past_a_return_that_is_skipped),
        cmocka_unit_test(code_that_is_only_text_works_like_bytes),
        cmocka_unit_test(transfers_are_found_by_their_instruction),
        cmocka_unit_test(a_file_cut_anywhere_keeps_the_blocks_that_have_their_annotations),
        cmocka_unit_test(a_damaged_block_is_lost_alone),
        cmocka_unit_test(an_annotation_with_a_bad_field_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
