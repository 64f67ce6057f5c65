/*
 * The ways in which recorders, and the official one above all, depart from the format's
 * description.
 */
#include "decoder/base/bytes.h"
#include "tests/support/probe.h"

#define OFFICIAL(...) builder_new(RECIPE(.official = true, __VA_ARGS__))
#define LIBRARY 0x7100000000

#define DUP_V1_X0 0x4e080c01
#define SVC 0xd4000001

static void sp_is_worked_out_between_anchors(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL();
    b->cpu.x[1] = 0x30;
    b->cpu.x[2] = 0x60001f;
    STEP(b, 0xd10083ff, .set = { SET(SP, 0x7fefe0) });
    STEP(b, 0xcb2163ff, .set = { SET(SP, 0x7fefb0) });
    STEP(b, 0xf81f0fe1, .set = { SET(SP, 0x7fefa0) }, .memory = { STORE(0x7fefa0, 8, 0x30) });
    STEP(b, 0x9100005f, .set = { SET(SP, 0x60001f) });
    STEP(b, 0x927cec5f, .set = { SET(SP, 0x600010) });
    STEP(b, 0x914007ff, .set = { SET(SP, 0x601010) });
    STEP(b, 0xb240005f, .set = { SET(SP, 0x60001f) }); // orr sp, x2, #1
    STEP(b, 0x910043ff, .set = { SET(SP, 0x60002f) });
    struct tree *tree = open_built(b);
    assert_file(tree, "registers/history/sp.txt",
                "0 0x1000 0x7fefe0\n1 0x1004 0x7fefb0\n2 0x1008 0x7fefa0\n3 0x100c 0x60001f\n"
                "4 0x1010 0x600010\n5 0x1014 0x601010\n6 0x1018 ?\n");
    assert_line(tree, "trace.txt", 7, "7 0x101c add sp, sp, #0x10 ; sp=? => sp=?");
    tree_close(tree);
}

static void a_diff_of_sp_wins(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    STEP(b, 0xd10083ff, .set = { SET(SP, 0x1234) });
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt", "0 0x1000 sub sp, sp, #0x20 ; sp=0x7ff000 => sp=0x1234\n");
    tree_close(tree);
}

static void an_unchanged_register_is_still_an_output(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL();
    b->cpu.x[0] = b->cpu.x[1] = 7;
    STEP(b, 0xaa0103e0, .set = { SET(0, 7) });
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt", "0 0x1000 mov x0, x1 ; x1=0x7 => x0=0x7\n");
    assert_file(tree, "registers/history/x0.txt", "");
    tree_close(tree);
}

static void anchors_have_flags_high_or_low(void **state)
{
    (void)state;
    for (unsigned shift = 0; shift <= 28; shift += 28) {
        struct builder *b = OFFICIAL();
        b->cpu.x[NZCV] = 9ULL << shift;
        build_anchor(b);
        b->cpu.x[NZCV] = 9ULL << 28;
        STEP(b, 0xfa410000, .set = { SET(NZCV, 6ULL << 28) });
        struct tree *tree = open_built(b);
        assert_file_has(tree, "registers/0.txt", "\nnzcv NzcV => nZCv\n");
        tree_close(tree);
    }
}

static void flags_that_no_record_has_are_unknown_once_written(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.without = WITH_NZCV);
    STEP(b, 0xeb01001f, .set = { SET(NZCV, 6ULL << 28) });
    struct tree *tree = open_built(b);
    assert_file_has(tree, "registers/0.txt", "\nnzcv nzcv => ?\n");
    tree_close(tree);
    b = builder_new(RECIPE(.x86 = true));
    STEP(b, CODE("\x39\xd8"));
    build_nops(b, 1);
    tree = open_built(b);
    assert_file_has(tree, "registers/0.txt", "\neflags 0x0 => ?\n");
    tree_close(tree);
}

static void a_delta_counts_from_the_anchor_or_the_last_instruction(void **state)
{
    (void)state;
    for (unsigned way = 0; way < 3; way++) {
        struct builder *b = builder_new(RECIPE(.with = WITH_PC_DELTA, .official = way,
                                               .version = way == 2 ? 9 : 5, .anchor_every = 1));
        build_jump(b, 0x1040);
        build_jump(b, 0x1020);
        build_nops(b, 2);
        struct tree *tree = open_built(b);
        assert_file(tree, "trace.txt",
                    "0 0x1000 b #0x1040\n1 0x1040 b #0x1020\n2 0x1020 nop\n3 0x1024 nop\n");
        tree_close(tree);
    }
}

static void a_forced_anchor_holds_the_results_of_the_next_instruction(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.with = WITH_PC_DELTA);
    b->cpu.x[0] = 5;
    build_jump(b, 0x90000);
    STEP(b, 0x91000400, .set = { SET(0, 6) });
    build_jump(b, 0x2000);
    STEP(b, 0xd10083ff, .set = { SET(SP, 0x7fefe0) });
    struct tree *tree = open_built(b);
    assert_line(tree, "trace.txt", 1, "1 0x90000 add x0, x0, #1 ; x0=0x5 => x0=0x6");
    assert_line(tree, "trace.txt", 3, "3 0x2000 sub sp, sp, #0x20 ; sp=0x7ff000 => sp=0x7fefe0");
    tree_close(tree);
}

static struct builder *with_vectors(bool pairs, unsigned version)
{
    struct builder *b =
        builder_new(RECIPE(.with = WITH_VECTORS, .official = pairs, .version = version));
    b->cpu.v[2][0] = 0xaa;
    b->cpu.v[2][1] = 0xbb;
    b->cpu.x[0] = 0x11;
    return b;
}

static void the_vector_layout_is_told_by_the_diffs(void **state)
{
    (void)state;
    for (unsigned way = 0; way < 8; way++) {
        struct builder *b = with_vectors(way & 1, way & 2 ? 8 : 7);
        STEP(b, DUP_V1_X0, .vectors = { SET(1, 0x11, .high = 0x11) });
        if (way & 4)
            OUTSIDE(b, LIBRARY);
        build_anchor(b);
        build_nops(b, 1);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "registers/0.txt", "\nv2 0x00000000000000bb00000000000000aa\n");
        assert_file_has(tree, "info.txt", way & 1 ? "\nvectors: pairs\n" : "\nvectors: halves\n");
        assert_file_lacks(tree, "info.txt", "warning");
        tree_close(tree);
    }
}

static void without_evidence_the_vector_layout_is_guessed_or_given(void **state)
{
    (void)state;
    for (unsigned version = 7; version <= 8; version++) {
        struct builder *b = with_vectors(true, version);
        build_nops(b, 1);
        struct text file = builder_file(b);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "info.txt", version == 8 ? "vectors: pairs" : "vectors: halves");
        assert_file_has(tree, "info.txt", "-o vectors=");
        tree_close(tree);
        tree = open_bytes(&file, OPTIONS(.vectors = VECTORS_PAIRS));
        assert_file_has(tree, "registers/0.txt", "\nv2 0x00000000000000bb00000000000000aa\n");
        tree_close(tree);
        text_free(&file);
    }
}

/* The official recorder takes a register's offset for its number: for v1 it lists v8. */
static void missed_vector_diffs_leave_the_register_unknown(void **state)
{
    (void)state;
    struct builder *b = with_vectors(true, 8);
    STEP(b, 0x4e080c08);
    STEP(b, DUP_V1_X0, .vectors = { SET(8, 0x11, .high = 0x11) });
    b->cpu.v[1][0] = b->cpu.v[1][1] = 0x11;
    build_anchor(b);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_line(tree, "trace.txt", 1, "1 0x1004 dup v1.2d, x0 ; x0=0x11 => v1=?");
    assert_file(tree, "registers/history/v8.txt", "0 0x1000 ?\n");
    assert_file_has(tree, "registers/2.txt", "\nv1 0x00000000000000110000000000000011\n");
    assert_file_has(tree, "info.txt", "warning: the recorder missed vector diffs");
    tree_close(tree);
}

static void signed_calls_and_returns_pair_without_hints(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.with = WITH_HINTS);
    b->cpu.x[8] = 0x4d2f000000002000;
    STEP(b, 0xd73f0909, .set = { SET(X30, 0x1004) }, .to = 0x2000); // blraa x8, x9
    STEP(b, 0xd503237f, .set = { SET(X30, 0x9c71008000001004) });   // pacibsp
    build_move(b, 0, 9);
    STEP(b, 0xd65f0fff, .to = 0x1004); // retab
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/tree.txt",
                "0 0 sub_1000() = ? trace/0-4.txt\n1 1 sub_2000() = 0x9 trace/1-3.txt\n");
    tree_close(tree);
}

static void code_may_come_early_late_or_twice(void **state)
{
    (void)state;
    for (unsigned lateness = 1; lateness <= 1000; lateness *= 1000) {
        struct builder *b = OFFICIAL();
        build_code(b, 0x1008, "\x1f\x20\x03\xd5\xc0\x03\x5f\xd6", 8);
        STEP(b, 0xd2800020, .set = { SET(0, 1) }, .no_code = true);
        build_spin(b, lateness);
        build_code(b, 0x1000, "\x20\x00\x80\xd2", 4);
        build_nops(b, 1);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "trace/0-0.txt", "; => x0=0x1\n");
        assert_file_has(tree, "disassembly.txt", "sub_1000:\n0x1000 200080d2 1 mov");
        assert_file_has(tree, "disassembly.txt",
                        "\n0x1008 1f2003d5 1 nop\n0x100c c0035fd6 0 ret\n");
        tree_close(tree);
    }
}

/* Thread 1 runs at 0x1000 and thread 2 at 0x3000, each adding 1 to its own x0. */
static void add_one(struct builder *b, unsigned count)
{
    while (count--)
        STEP(b, 0x91000400, .set = { SET(0, b->cpu.x[0] + 1) });
}

static struct builder *two_threads(unsigned with)
{
    struct builder *b = OFFICIAL(.with = with);
    build_code(b, 0x1008, "\x00\x04\x00\x91", 4);
    build_thread(b, 1);
    add_one(b, 2);
    build_thread(b, 2);
    b->cpu.pc = b->cpu.previous_pc = 0x3000;
    b->cpu.x[0] = 0x20;
    add_one(b, 2);
    return b;
}

static void each_thread_has_its_own_registers_and_pc(void **state)
{
    (void)state;
    struct builder *b = two_threads(WITH_PC_DELTA);
    build_thread(b, 1);
    add_one(b, 1);
    struct tree *tree = open_built(b);
    assert_line(tree, "threads/1/trace.txt", 2, "4 0x1008 add x0, x0, #1 ; x0=0x2 => x0=0x3");
    assert_line(tree, "threads/2/trace.txt", 1, "3 0x3004 add x0, x0, #1 ; x0=0x21 => x0=0x22");
    assert_file_has(tree, "info.txt", "\nthreads: 2\n");
    tree_close(tree);
}

static void a_record_ahead_of_its_thread_goes_to_that_thread(void **state)
{
    (void)state;
    for (unsigned way = 0; way < 6; way++) {
        struct builder *b = two_threads(way % 2 ? WITH_PC_DELTA : 0);
        builder_switch(b, 1);
        if (way / 2 == 0)
            STEP(b, 0x91000400, .set = { SET(0, 3) }, .no_code = true);
        else if (way / 2 == 1)
            build_anchor(b);
        else
            build_svc(b, 172);
        build_thread(b, 1);
        if (way / 2 == 1)
            add_one(b, 1);
        else if (way / 2 == 2)
            STEP(b, SVC, .set = { SET(0, 3) });
        /* With deltas, only a branch can show that the path is one instruction further. */
        build_jump(b, 0x1000);
        add_one(b, 2);
        build_thread(b, 2);
        add_one(b, 1);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "threads/1/trace.txt", "\n4 0x1008 ");
        assert_line(tree, "trace.txt", 6, "6 0x1000 add x0, x0, #1 ; x0=0x3 => x0=0x4");
        assert_line(tree, "threads/2/trace.txt", 2, "8 0x3008 add x0, x0, #1 ; x0=0x22 => x0=0x23");
        assert_file(tree, "calls/syscalls.txt", way / 2 == 2 ? "4 0x1008 getpid() = 0x3\n" : "");
        tree_close(tree);
    }
}

static void the_first_record_may_be_ahead_of_the_first_thread(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL();
    build_anchor(b);
    build_thread(b, 77);
    add_one(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "threads/77/trace.txt", "0 0x1000 add x0, x0, #1 ; x0=0x0 => x0=0x1\n");
    tree_close(tree);
}

static void without_an_anchor_an_outside_call_leaves_only_what_it_must_preserve(void **state)
{
    (void)state;
    for (unsigned with = 0; with <= WITH_CALL_META; with += WITH_CALL_META) {
        struct builder *b = OFFICIAL(.with = with);
        b->cpu.x[0] = 8;
        b->cpu.x[9] = b->cpu.x[19] = 0x99;
        OUTSIDE(b, 0x3000, .api = 60, .argument_count = 1, .result = 0x5000, .no_anchor = true);
        STEP(b, 0x8b130120, .set = { SET(0, 0x132) });
        struct tree *tree = open_built(b);
        assert_file(tree, "calls/api.txt",
                    with ? "0 0x1000 malloc(0x8) = 0x5000\n" : "0 0x1000 malloc(0x8) = ?\n");
        assert_line(tree, "trace.txt", 1, "1 0x1004 add x0, x9, x19 ; x9=? x19=0x99 => x0=0x132");
        assert_file_has(tree, "registers/1.txt", with ? "\nx0 0x5000 =>" : "\nx0 ? =>");
        assert_file_has(tree, "registers/1.txt", "\nsp 0x7ff000\n");
        tree_close(tree);
    }
}

static void the_address_of_a_return_event_is_ignored(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL();
    build_call(b, 0x3000);
    build_leave(b, &(struct outside_call){ .target = 0x3000 });
    build_event(b, 4, 0xbad0, 0);
    b->cpu.pc = 0x1004;
    b->cpu.x[0] = 2;
    build_anchor(b);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/external.txt", "0 0x1000 sub_3000(0x0, 0x0, 0x0, 0x0) = 0x2\n");
    tree_close(tree);
}

static void sequence_events_and_the_traced_range_tell_nothing(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL();
    build_event(b, 1, 0x1000, 0);
    build_jump(b, 0x900000);
    build_event(b, 2, 0x1004, 0);
    build_event(b, 1, 0x900000, 0);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt", "0 0x1000 b #0x900000\n1 0x900000 nop\n");
    assert_file(tree, "calls/external.txt", "");
    tree_close(tree);
}

static void a_sampling_trace_knows_registers_only_at_anchors(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.without = WITH_DIFFS | WITH_NZCV, .anchor_every = 2);
    add_one(b, 3);
    struct tree *tree = open_built(b);
    assert_file(tree, "trace.txt",
                "0 0x1000 add x0, x0, #1 ; x0=0x0 => x0=?\n1 0x1004 add x0, x0, #1 ; x0=? => x0=?\n"
                "2 0x1008 add x0, x0, #1 ; x0=0x2 => x0=?\n");
    tree_close(tree);
}

static void without_diffs_a_record_may_list_every_register(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.without = WITH_DIFFS));
    build_code(b, 0x1000, "\x00\x04\x00\x91\x00\x04\x00\x91", 8);
    build_anchor(b);
    for (unsigned i = 0; i < 2; i++) {
        uint8_t record[16 + 16 * SLOT_COUNT] = { 0, 0, SLOT_COUNT };
        store_le64(record + 8, 0x1000 + 4 * i);
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
            record[16 + 16 * slot] = (uint8_t)slot;
            store_le64(record + 24 + 16 * slot, slot ? b->cpu.x[slot] : i + 1);
        }
        build_raw(b, record, sizeof record);
    }
    struct tree *tree = open_built(b);
    assert_line(tree, "trace.txt", 1, "1 0x1004 add x0, x0, #1 ; x0=0x1 => x0=0x2");
    tree_close(tree);
}

static void a_pair_is_one_access_or_two(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.with = WITH_OLD_VALUES);
    STEP(b, 0xa9007fff, .memory = { STORE(0x5000, 16, 0x41, .high = 0x42, .old_high = 1) });
    STEP(b, 0xa9007fff,
         .memory = { STORE(0x5000, 8, 0x41, .old = 3), STORE(0x5008, 8, 0x42, .flags = 8) });
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/writes.txt",
                "0 0x1000 0x5000 16 0x420000000000000041 41000000000000004200000000000000 "
                "|A.......B.......| was=0x10000000000000000\n"
                "1 0x1004 0x5000 8 0x41 4100000000000000 |A.......| was=0x3\n"
                "1 0x1004 0x5008 8 0x42 4200000000000000 |B.......|\n");
    tree_close(tree);
}

static void assert_api_name(struct recipe recipe, unsigned id, unsigned count, const char *start)
{
    struct builder *b = builder_new(recipe);
    OUTSIDE(b, LIBRARY, .api = id, .argument_count = count);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "calls/api.txt", start);
    tree_close(tree);
}

static void an_api_id_that_was_cut_is_in_doubt(void **state)
{
    (void)state;
    assert_api_name(RECIPE(.os = 2), 24, 2, " strcasecmp(");
    assert_api_name(RECIPE(.os = 2), 280, 3, " GetStringUTFChars?(");
    assert_api_name(RECIPE(.os = 2, .with = WITH_CALL_META), 280, 3, " GetStringUTFChars(");
    assert_api_name(RECIPE(.os = 1), 428, 6, " sysctlbyname?(");
    assert_api_name(RECIPE(.os = 2), 202, 4, " __android_log_write(");
    assert_api_name(RECIPE(.os = 1), 136, 3, " CC_digest(");
    assert_api_name(RECIPE(.with = WITH_CALL_META), 9999, 0, " api_9999()");
}

static void assert_syscall(struct recipe recipe, uint64_t number, uint64_t result, bool carry,
                           const char *call)
{
    struct builder *b = builder_new(recipe);
    b->cpu.x[NZCV] = recipe.x86 ? 0 : (uint64_t)carry << 29;
    build_syscall(b, number, result);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "calls/syscalls.txt", call);
    assert_file_has(tree, "trace.txt", call);
    tree_close(tree);
}

static void system_calls_are_named_for_their_system(void **state)
{
    (void)state;
    assert_syscall(RECIPE(0), 57, (uint64_t)-9, false, " close(0x0) = -9\n");
    assert_syscall(RECIPE(.x86 = true), 39, 7, false, " getpid() = 0x7\n");
    assert_syscall(RECIPE(.os = 1), 6, 9, true, " close(0x0) = -9\n");
    assert_syscall(RECIPE(.os = 1), 0x2000014, 9, false, " getpid() = 0x9\n");
    assert_syscall(RECIPE(.os = 1), (uint64_t)-28, 9, true, " task_self_trap() = 0x9\n");
    assert_syscall(RECIPE(.os = -1, .module = "/var/A.app/A"), 20, 9, false, " getpid() = 0x9\n");
    assert_syscall(RECIPE(0), 9999, 1, false, " syscall_9999(0x0, 0x0, 0x0, 0x0, 0x0, 0x0) = 0x1");
}

static void a_guessed_system_is_said_to_be_one(void **state)
{
    (void)state;
    struct tree *tree = open_built(OFFICIAL(.os = -1, .module = "/data/app/lib/libx.so"));
    assert_file_has(tree, "info.txt", "\nos: android\n");
    assert_file_has(tree, "info.txt", "android is guessed from the module's path");
    tree_close(tree);
}

/* The official recorder diffs an instruction's operands, and `svc` has none. */
static void a_system_call_with_no_diff_has_no_known_result(void **state)
{
    (void)state;
    for (unsigned with = 0; with <= WITH_CALL_META; with += WITH_CALL_META) {
        struct builder *b = OFFICIAL(.with = with);
        uint8_t result[64] = { 8, 4, [6] = 64, [17] = 0x10, [40] = 0x77 };
        b->cpu.x[8] = 172;
        build_svc(b, 172);
        STEP(b, SVC);
        build_raw(b, result, with ? sizeof result : 0);
        STEP(b, 0xaa0003e1, .set = { SET(1, 0x77) });
        struct tree *tree = open_built(b);
        assert_file_has(tree, "trace.txt",
                        with ? "x0=? # getpid() = 0x77\n" : "x0=? # getpid() = ?\n");
        assert_file_has(tree, "trace/1-1.txt", with ? "; x0=0x77 =>" : "; x0=? =>");
        assert_file(tree, "registers/history/x0.txt", with ? "0 0x1000 0x77\n" : "0 0x1000 ?\n");
        assert_file_has(tree, "info.txt", "warning: the recorder wrote no diffs for system calls");
        tree_close(tree);
    }
}

static void one_system_call_with_a_diff_vouches_for_the_others(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL();
    build_syscall(b, 172, 0);
    build_syscall(b, 172, 5);
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/syscalls.txt", "1 0x1004 getpid() = 0x0\n3 0x100c getpid() = 0x5\n");
    assert_file_lacks(tree, "info.txt", "warning");
    tree_close(tree);
}

/* A hook that traces each call of a function: nothing at all marks where the next run starts. */
static void a_second_run_on_a_thread_does_not_inherit_registers(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.with = WITH_PC_DELTA);
    for (unsigned run = 0; run < 3; run++) {
        b->cpu.pc = 0x1000;
        b->cpu.x[0] = 0x10 << run;
        b->cpu.x[X30] = LIBRARY;
        add_one(b, 1);
        build_return(b);
    }
    struct tree *tree = open_built(b);
    assert_line(tree, "trace.txt", 2, "2 0x1000 add x0, x0, #1 ; x0=? => x0=0x21");
    assert_line(tree, "trace.txt", 4, "4 0x1000 add x0, x0, #1 ; x0=? => x0=0x41");
    assert_line(tree, "calls/tree.txt", 0, "0 0 sub_1000(0x10) = 0x11 trace/0-1.txt");
    assert_file_has(tree, "calls/tree.txt", "\n2 0 sub_1000(?) = ");
    assert_file(tree, "calls/external.txt", "");
    tree_close(tree);
}

static void one_call_may_be_a_message_and_a_library_call(void **state)
{
    (void)state;
    struct builder *b = OFFICIAL(.with = WITH_CALL_META, .os = 1);
    b->cpu.x[0] = 0x6000;
    b->cpu.x[2] = 4;
    OUTSIDE(b, LIBRARY, .api = 521, .class_name = "NSString",
            .selector = "dataUsingEncoding:", .result = 0x7000, .no_anchor = true);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    const char *line = "0 0x1000 -[NSString dataUsingEncoding:](0x6000, 0x4) = 0x7000\n";
    assert_file(tree, "calls/objc.txt", line);
    assert_file(tree, "calls/api.txt", line);
    assert_file(tree, "calls/external.txt", line);
    tree_close(tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sp_is_worked_out_between_anchors),
        cmocka_unit_test(a_diff_of_sp_wins),
        cmocka_unit_test(an_unchanged_register_is_still_an_output),
        cmocka_unit_test(anchors_have_flags_high_or_low),
        cmocka_unit_test(flags_that_no_record_has_are_unknown_once_written),
        cmocka_unit_test(a_delta_counts_from_the_anchor_or_the_last_instruction),
        cmocka_unit_test(a_forced_anchor_holds_the_results_of_the_next_instruction),
        cmocka_unit_test(the_vector_layout_is_told_by_the_diffs),
        cmocka_unit_test(without_evidence_the_vector_layout_is_guessed_or_given),
        cmocka_unit_test(missed_vector_diffs_leave_the_register_unknown),
        cmocka_unit_test(signed_calls_and_returns_pair_without_hints),
        cmocka_unit_test(code_may_come_early_late_or_twice),
        cmocka_unit_test(each_thread_has_its_own_registers_and_pc),
        cmocka_unit_test(a_record_ahead_of_its_thread_goes_to_that_thread),
        cmocka_unit_test(the_first_record_may_be_ahead_of_the_first_thread),
        cmocka_unit_test(without_an_anchor_an_outside_call_leaves_only_what_it_must_preserve),
        cmocka_unit_test(the_address_of_a_return_event_is_ignored),
        cmocka_unit_test(sequence_events_and_the_traced_range_tell_nothing),
        cmocka_unit_test(a_sampling_trace_knows_registers_only_at_anchors),
        cmocka_unit_test(without_diffs_a_record_may_list_every_register),
        cmocka_unit_test(a_pair_is_one_access_or_two),
        cmocka_unit_test(an_api_id_that_was_cut_is_in_doubt),
        cmocka_unit_test(system_calls_are_named_for_their_system),
        cmocka_unit_test(a_guessed_system_is_said_to_be_one),
        cmocka_unit_test(a_system_call_with_no_diff_has_no_known_result),
        cmocka_unit_test(one_system_call_with_a_diff_vouches_for_the_others),
        cmocka_unit_test(a_second_run_on_a_thread_does_not_inherit_registers),
        cmocka_unit_test(one_call_may_be_a_message_and_a_library_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
