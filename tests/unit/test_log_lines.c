/* Each tracer's dialects and traps, on a few lines whose meaning is worked out by hand. */
#include <stdio.h>

#include "tests/support/probe.h"

#define AT(offset, code) "[10:00:00 000][libx.so 0x0" #offset "] [" code "] 0x4000" #offset ": "
#define GUM(offset) "[libx.so] 0x7000000" #offset "!0x" #offset " "

static struct tree *open_as(const char *text, const char *format)
{
    struct error error;
    struct tree *tree = try_open_bytes(text, strlen(text), OPTIONS(.log_format = format), &error);
    if (!tree)
        fail_test("%s", error.message);
    return tree;
}

static struct tree *open_log(const char *text)
{
    return open_as(text, NULL);
}

static void assert_refused(const char *text, const char *format, const char *part)
{
    struct error error;
    assert_null(try_open_bytes(text, strlen(text), OPTIONS(.log_format = format), &error));
    if (!strstr(error.message, part))
        fail_test("%s", error.message);
}

static void text_with_no_instruction_gets_the_names_of_the_formats(void **state)
{
    (void)state;
    assert_refused("0x1000 nop\n", NULL, "unidbg, GumTrace, Tenet or Tarmac");
    assert_refused("eax=0x1,eip=0x401000\n", NULL, "AArch64, ARM or x86-64");
    assert_refused("pc=0x1000\n", "tarmac", "in the format tarmac");
    assert_refused("pc=0x1000\n", "pin", "tenet-pin");
}

/* The formatter would run the lines of each log together. */
/* clang-format off */

static void a_register_is_unknown_until_a_line_names_it(void **state)
{
    (void)state;
    struct tree *t = open_log(AT(1000, "1f2003d5") "\"nop\"\n"
                              AT(1004, "2100020b") "\"add w1, w1, w2\" w1=0x1 w2=0x2 => w1=0x3\n");
    assert_file_has(t, "registers/0.txt", "x1 ?\nx2 ?\n");
    assert_line(t, "trace.txt", 1, "1 0x1004 add w1, w1, w2 ; w1=0x1 w2=0x2 => w1=0x3");
    assert_file_has(t, "registers/end.txt", "x1 0x3\nx2 ?\n");
    tree_close(t);
}

static void patches_of_unidbg_add_tokens_that_change_nothing(void **state)
{
    (void)state;
    static const char *const endings[] = {
        " x1=0x5000 => x0=0x7",
        " ; mem[READ] abs=0x9999 x1=0x5000 => x0=0x7",
        " (r 0x9999 8) x1=0x5000 nzcv=0xffffffff60000000 => x0=0x7",
        " x1=0x5000 (string: \"a\") x1=\"b x1=0x1\") => x0=0x7",
        " [tid 3] x1=0x5000 => x0=0x7 x0=0x7  // x0=0x9 was expected",
        " x1=0x5000Find native function\nmore of it, x1=0x1\n => x0=0x7",
    };
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        char log[512];
        snprintf(log, sizeof log, AT(1000, "200040f9") "\"ldr x0, [x1]\"%s\n", endings[i]);
        struct tree *t = open_log(log);
        assert_file(t, "trace.txt", "0 0x1000 ldr x0, [x1] ; x1=0x5000 R8@0x5000=0x7 => x0=0x7\n");
        tree_close(t);
    }
}

static void a_value_that_may_be_cut_or_run_into_other_text_is_not_believed(void **state)
{
    (void)state;
    static const char *const endings[] = { "0x12", "0x12file open\n", "0x1210:00:00 INFO\n" };
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        char log[512];
        snprintf(log, sizeof log, AT(1000, "200040f9") "\"ldr x0, [x1]\" x1=0x5000 => x0=%s",
                 endings[i]);
        struct tree *t = open_log(log);
        assert_file(t, "trace.txt", "0 0x1000 ldr x0, [x1] ; x1=0x5000 R8@0x5000=? => x0=?\n");
        tree_close(t);
    }
}

static void lines_that_are_passed_over_are_counted(void **state)
{
    (void)state;
    struct tree *t = open_log("\n" AT(1000, "1f2003d5") "\"nop\"\nwhy?\n\n"
                              AT(1004, "1f2003d5") "\"nop\"\n[10:00:00 000][libx.so 0x01008] [1f");
    assert_file_has(t, "info.txt", "unidbg\npassed_over: 2 lines, the first being line 3\n");
    assert_file_has(t, "info.txt", "instructions: 2\n");
    tree_close(t);
}

static void the_rest_of_an_overlong_line_is_passed_over(void **state)
{
    (void)state;
    struct text log = { 0 };
    text_put(&log, AT(1000, "1f2003d5") "\"nop\" ");
    for (int i = 0; i < 100000; i++)
        text_put(&log, "padding ");
    text_put(&log, "x0=0x1\n" AT(1004, "1f2003d5") "\"nop\"\n");
    struct tree *t = open_bytes(&log, OPTIONS(0));
    assert_file(t, "trace.txt", "0 0x1000 nop\n1 0x1004 nop\n");
    assert_file_has(t, "registers/end.txt", "x0 ?\n");
    tree_close(t);
    text_free(&log);
}

static void unidbgs_jni_and_memory_lines_become_calls_and_memory(void **state)
{
    (void)state;
    struct tree *t = open_log(
        AT(1000, "e10313aa") "\"mov x1, x19\" x19=0x5000 => x1=0x5000\n"
        AT(1004, "00013fd6") "\"blr x8\" x8=0xfffe0c00"
        "[10:00:00 000] JNIEnv->NewStringUTF(\"a \"b\"\")"
                             " was called from RX@0x40001008[libx.so]0x1008\n => lr=0x40001008\n"
        AT(1008, "20013fd6") "\"blr x9\" x0=0x77 x9=0x50000000"
        "[10:00:00 000] Memory WRITE at 0x6000, data size = 4, data value = 0x64636261, "
        "PC=RX@0x50000010[libc.so]0x10, LR=RX@0x4000100c[libx.so]0x100c\n"
        AT(100c, "6002c03d") "\"ldr q0, [x19]\" x19=0x5000"
        "[10:00:00 000] Memory READ at 0x5000, data size = 16, data value = "
        "0x61202262220005060708090a0b0c0d0e, PC=RX@0x4000100c[libx.so]0x100c, LR=null\n"
        AT(1010, "8002803d") "\"str q0, [x20]\" x20=0x7000\n");
    assert_file_has(t, "calls/external.txt", "NewStringUTF(?, 0x5000 \"a \\\"b\\\"\") = 0x77\n");
    assert_file_has(t, "memory/0x6000+4/end.txt", "|abcd|");
    assert_file_has(t, "memory/writes.txt", " 61202262220005060708090a0b0c0d0e ");
    tree_close(t);
}

static void an_int_result_and_a_repeated_system_call_are_listed(void **state)
{
    (void)state;
#define GET_PID AT(1008, "881580d2") "\"movz x8, #0xac\" => x8=0xac\n"                             \
                AT(100c, "010000d4") "\"svc #0\"\n"                                                \
                AT(1010, "c0ffffb5") "\"cbnz x0, #0x40001008\" x0=0x7\n"
    struct tree *t = open_log(AT(1000, "00013fd6") "\"blr x8\" x8=0x50000000\n"
                              AT(1004, "e103002a") "\"mov w1, w0\" w0=0x2a => w1=0x2a\n"
                              GET_PID GET_PID GET_PID);
    assert_file(t, "calls/external.txt", "0 0x1000 0x50000000(?, ?, ?, ?) = 0x2a\n");
    assert_file(t, "calls/syscalls.txt",
                "3 0x100c getpid() = 0x7\n6 0x100c getpid() = 0x7\n9 0x100c getpid() = 0x7\n");
    tree_close(t);
}

static void a_jni_function_is_told_by_its_slot_in_unidbgs_table(void **state)
{
    (void)state;
    struct tree *t = open_log(
        AT(1000, "080040f9") "\"ldr x8, [x0]\" x0=0xfffe1640 => x8=0xfffe0ef0\n"
        AT(1004, "089d42f9") "\"ldr x8, [x8, #0x538]\" x8=0xfffe0ef0 => x8=0xfffe0c00\n"
        AT(1008, "00013fd6") "\"blr x8\" x8=0xfffe0c00\n"
        AT(100c, "080040f9") "\"ldr x8, [x0]\" x0=0xfffe0080 => x8=0xfffe0040\n"
        AT(1010, "081940f9") "\"ldr x8, [x8, #0x30]\" x8=0xfffe0040 => x8=0xfffe0020\n"
        AT(1014, "00013fd6") "\"blr x8\" x8=0xfffe0020\n" AT(1018, "1f2003d5") "\"nop\"\n");
    assert_file(t, "calls/external.txt",
                "2 0x1008 NewStringUTF(0xfffe1640, ?) = 0xfffe0080\n"
                "5 0x1014 0xfffe0020(0xfffe0080, ?, ?, ?) = ?\n");
    tree_close(t);
}

static void a_stub_of_unidbg_makes_no_system_call(void **state)
{
    (void)state;
    struct tree *t = open_log(
        AT(1000, "080040f9") "\"ldr x8, [x0]\" x0=0xfffe1640 => x8=0xfffe0ef0\n"
        AT(1004, "08ad42f9") "\"ldr x8, [x8, #0x558]\" x8=0xfffe0ef0 => x8=0xfffe0c00\n"
        AT(1008, "00013fd6") "\"blr x8\" x8=0xfffe0c00\n"
        "[10:00:00 000] [613400d4] 0xfffe0c00: \"svc #0x1a3\"\n"
        "[10:00:00 000] [c0035fd6] 0xfffe0c04: \"ret\"\n"
        AT(100c, "f30300aa") "\"mov x19, x0\" x0=0x10 => x19=0x10\n");
    assert_file(t, "calls/external.txt", "3 0xfffe0c00 GetArrayLength(0xfffe1640, ?) = 0x10\n");
    assert_file(t, "calls/syscalls.txt", "");
    assert_file_has(t, "registers/5.txt", "function sub_1000+0xc\n");
    tree_close(t);
}

static void old_unidbg_has_thumb_with_skipped_instructions_and_no_outputs(void **state)
{
    (void)state;
    struct tree *t = open_log(
        "### Trace Instruction [  libx.so] [0x01001] [       0c bf ] 0x40001000: ite eq>>>\n"
        "### Trace Instruction [  libx.so] [0x01005] [       08 68 ] 0x40001004: ldr r0, [r1]>>> "
        "r0=0x0 r1=0x5000 //pop r1=0x9\n"
        "### Trace Instruction [  libx.so] [0x01007] [       02 46 ] 0x40001006: mov r2, r0>>> "
        "r2=0x0 r0=0x2a\n");
    assert_file_has(t, "trace.txt", "1 0x1004 ldrne r0, [r1] ; r1=0x5000 ");
    assert_file_has(t, "trace.txt", "R4@0x5000=0x2a => r0=0x2a\n");
    assert_file_has(t, "trace.txt", "=> r2=0x2a\n");
    assert_file_lacks(t, "info.txt", "leaves out");
    tree_close(t);
}

static void changed_code_and_other_modules_are_followed(void **state)
{
    (void)state;
    struct tree *t = open_log("[t][libc.so 0x20] [00001fd6] 0x50000020: \"br x0\" x0=0x40001000\n"
                              AT(1000, "00000014") "\"b #0x40001000\"\n"
                              AT(1000, "20001fd6") "\"br x1\" x1=0x60000000\n"
                              "[t] [1f2003d5] 0x60000000: \"nop\"\n");
    assert_file(t, "trace.txt",
                "0 libc.so+0x20 br x0 ; x0=0x40001000\n1 0x1000 b #0x1000\n"
                "2 0x1000 br x1 ; x1=0x60000000\n3 0x60000000 nop\n");
    tree_close(t);
}

static void old_gumtrace_runs_its_parts_together(void **state)
{
    (void)state;
    struct tree *t = open_log(
        GUM(1000) "strb wzr, [x22, x8]x22=0x7d48 x8=0x2 mem_w=0x7d4a \n"
        GUM(1004) "str xzr, [x8], #0x10x8=0x2 mem_w=0x2 \n"
        GUM(1008) "ldr s1, [x0, w1, sxtw #2]; s1=0x0 x0=0x5000 w1=0xffffffff -> s1=0x3f800000 \n"
        GUM(100c) "ret \n");
    assert_file(t, "trace.txt",
                "0 0x1000 strb wzr, [x22, x8] ; x22=0x7d48 x8=0x2 => W1@0x7d4a=0x0\n"
                "1 0x1004 str xzr, [x8], #0x10 ; x8=0x2 => x8=0x12 W8@0x2=0x0\n"
                "2 0x1008 ldr s1, [x0, w1, sxtw #2] ; x0=0x5000 w1=0xffffffff R4@0x4ffc=0x3f800000"
                " => v1=0x0000000000000000000000003f800000\n"
                "3 0x100c ret ; x30=?\n");
    tree_close(t);
}

static void a_float_that_gumtrace_may_have_rounded_is_not_believed(void **state)
{
    (void)state;
    struct tree *t = open_log(GUM(1000) "str s0, [x0]; s0=0x2 x0=0x5000 \n"
                              GUM(1004) "str s1, [x0]; s1=0x40490fdb x0=0x5000 \n"
                              GUM(1008) "str s2, [x0]; s2=0x2 x0=0x5000 \n");
    assert_file_has(t, "trace.txt", "W4@0x5000=?\n1 ");
    assert_file_has(t, "trace.txt", "W4@0x5000=0x40490fdb\n2 ");
    assert_file_has(t, "trace.txt", "W4@0x5000=0x2\n");
    tree_close(t);
    t = open_log(GUM(1000) "str s0, [x0]; s0=0x7b0000000000 x0=0x5000 \n"
                 GUM(1004) "str s1, [x0]; s1=0x40000000 x0=0x5000 \n");
    assert_file_lacks(t, "trace.txt", "W4@0x5000=0x");
    tree_close(t);
}

static void what_an_omitted_atomic_may_have_changed_is_unknown(void **state)
{
    (void)state;
    struct tree *t = open_log(GUM(1000) "str x1, [x0]; x1=0x1 x0=0x5000 mem_w=0x5000 \n"
                              GUM(1004) "cbz x1, #0x70000002000; x1=0x1 \n"
                              GUM(100c) "add x2, sp, #8; x2=0x0 sp=0x9000 -> x2=0x9008 \n");
    assert_line(t, "trace.txt", 1, "1 0x1004 cbz x1, #0x2000 ; x1=0x1");
    assert_file_has(t, "registers/2.txt", "x0 ?\nx1 ?\n");
    assert_file_has(t, "memory/0x5000+2/end.txt", "?? ??");
    assert_file(t, "calls/external.txt", "");
    tree_close(t);
}

static void gumtraces_calls_have_their_strings_and_dumps(void **state)
{
    (void)state;
    struct tree *t = open_log(
        GUM(1000) "blr x8; x8=0x900000 \ncall func: puts(0x5000)\nargs0: one\r\n\ntwo\nret: 9\n"
        GUM(1004) "mov x0, #0x6000; x0=0x9 -> x0=0x6000 \n"
        GUM(1008) "blr x8; x8=0x900010 \ncall func: __strlen_aarch64_mte(0x6000)\nargs0: abc\n"
                  "a note\nret: 0x3\n"
        GUM(100c) "mov x0, #0x2000; x0=0x3 -> x0=0x2000 \n"
        GUM(1010) "blr x8; x8=0x900020 \ncall jni func: GetStringUTFChars(0x2000, 0x3000, 0x0)\n"
                  "args1: key\nret: 0x7000\n"
        GUM(1014) "mov x0, #0x2000; x0=0x7000 -> x0=0x2000 \n"
        GUM(1018) "blr x8; x8=0x900030 \n"
                  "call jni func: GetByteArrayRegion(0x2000, 0x3000, 0x0, 0x2, 0x8000)\n"
                  "hexdump at address 0x8000 with length 0x2:\n8000: 68 69       |hi  |\nret: 0x0\n"
        GUM(101c) "nop \n");
    assert_file_has(t, "calls/external.txt", "puts(0x5000 \"one\\x0d\\n\\ntwo\") = 0x9\n");
    assert_file_has(t, "calls/external.txt", " strlen(0x6000 \"abc\") = 0x3\n");
    assert_file_has(t, "memory/0x7000+3/5.txt", "|key|");
    assert_file_has(t, "memory/0x3000+3/5.txt", "?? ?? ??");
    assert_file_has(t, "memory/0x8000+2/end.txt", "|hi|");
    tree_close(t);
}

static void tenet_takes_any_case_and_order_and_the_name_of_a_dialect(void **state)
{
    (void)state;
    const char *log =
        "RIP=0x1000,RAX=0x1,MR=0x5000:2A00\nrax=0x2a, rip=0x1003\nrip=0x1004\nrip=0x1";
    struct tree *t = open_as(log, "tenet-qiling");
    assert_file(t, "trace.txt",
                "0 0x1000 ? ; R2@0x5000=0x2a => rax=0x2a\n1 0x1003 ?\n2 0x1004 ?\n");
    tree_close(t);
    t = open_as(log, "tenet-pin");
    assert_file(t, "memory/reads.txt", "");
    assert_file_has(t, "registers/1.txt", "rax 0x2a\nrbx ?\n");
    tree_close(t);
}

static void tarmac_follows_one_processor_and_its_current_bank(void **state)
{
    (void)state;
    struct tree *t = open_log("0 clk cpu0 R r13_svc 00009000\n0 clk cpu0 R r13_irq 00008000\n"
                              "1 clk cpu0 IT (1) 00001000 f8cd0004 T svc_s : STR r0,[sp,#4]\n"
                              "1 clk cpu0 MW4 00009004:000000009004 0000002a\n"
                              "1 clk cpu1 IT (1) 00005000 bf00 T svc_s : NOP\n"
                              "2 clk cpu0 IT (2) 00001004 bf08 T svc_s : IT EQ\n"
                              "3 clk cpu0 IS (3) 00001006 2001 T svc_s : MOVEQ r0,#1\n"
                              "4 clk cpu0 E 00001008 00000018 CoreEvent_IRQ\n"
                              "5 clk cpu0 IT (4) 00000018 e1a0000d A irq_s : MOV r0,sp\n"
                              "5 clk cpu0 R r0 00008000\n");
    assert_file_has(t, "trace.txt", "str.w r0, [sp, #4] ; r0=? sp=0x9000 => W4@0x9004=0x2a\n");
    assert_file_has(t, "trace.txt", "# skipped\n3 0x18 mov r0, sp ; sp=? => r0=0x8000\n");
    assert_file_has(t, "info.txt", "passed_over: 1 line, the first being line 5\n");
    tree_close(t);
}

static void tarmacs_rows_have_their_highest_byte_first(void **state)
{
    (void)state;
    struct tree *t = open_log("  0 tic ES  (0000000000001000:b9400908) O el3h_s:  LDR w8,[x8,#8]\n"
                              "  LD 0000000000005000 ........ 00000132 ........ ........  S:5000\n"
                              "     R X8 0000000000000132\n");
    assert_file(t, "trace.txt", "0 0x1000 ldr w8, [x8, #8] ; x8=? R4@0x5008=0x132 => w8=0x132\n");
    tree_close(t);
}

static void other_producers_of_tarmac_spell_it_their_own_way(void **state)
{
    (void)state;
    struct tree *t = open_log("7 cs IT (0000000000001000) a9008be1 O ---_- : stp x1,x2,[sp,#8]\n"
                              "   ST 9010  ........ ........ 00000000 00000022\n"
                              "      9000  00000000 00000011 ........ ........\n"
                              "8 cs IT (0000000000001004) 3dc00000 O ---_- : ldr q0,[x0]\n"
                              "8 cs R16 0000000000005000 0f0e0d0c0b0a0908 0706050403020100\n"
                              "8 cs R V0<127:64> 0f0e0d0c0b0a0908\n"
                              "8 cs R V0<63:0> 0706050403020100\n"
                              "8 cs R E15 01234567 89abcdef\n8 cs R cpsr 1620003cd\n"
                              "9 cs R X3 -------- --------\n");
    assert_file_has(t, "trace.txt", "=> W8@0x9010=0x22 W8@0x9008=0x11\n");
    assert_file_has(t, "trace.txt", "R16@0x5000=0xf0e0d0c0b0a09080706050403020100 => ");
    assert_file_has(t, "registers/end.txt", "v0 0x0f0e0d0c0b0a09080706050403020100\n");
    assert_file_has(t, "registers/end.txt", "x15 0x123456789abcdef\n");
    assert_file_has(t, "registers/end.txt", "nzcv nZCv\n");
    tree_close(t);
    t = open_log("1.5us IT 00000350 b410 PUSH {r4}\n1.5us MR4_I 00000354 ffdaf7ff\n"
                 "1.5us MNW4___D 200000fc 2a000000\n1.5us R MSP 200000fc\n");
    assert_file(t, "trace.txt",
                "0 0x350 push {r4} ; r4=? sp=? => sp=0x200000fc W4@0x200000fc=0x2a\n");
    tree_close(t);
}

static void a_log_of_changes_with_no_registers_leaves_none_stale(void **state)
{
    (void)state;
    struct tree *t = open_log("1 clk IT (1) 00001000 d28a0000 O EL3h_s : MOV x0,#0x5000\n"
                              "2 clk IT (2) 00001004 f9400000 O EL3h_s : LDR x0,[x0]\n"
                              "3 clk IT (3) 00001008 d503201f O EL3h_s : NOP\n");
    assert_line(t, "trace.txt", 1, "1 0x1004 ldr x0, [x0] ; x0=0x5000 R8@0x5000=? => x0=?");
    tree_close(t);
}

/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_with_no_instruction_gets_the_names_of_the_formats),
        cmocka_unit_test(a_register_is_unknown_until_a_line_names_it),
        cmocka_unit_test(patches_of_unidbg_add_tokens_that_change_nothing),
        cmocka_unit_test(a_value_that_may_be_cut_or_run_into_other_text_is_not_believed),
        cmocka_unit_test(lines_that_are_passed_over_are_counted),
        cmocka_unit_test(the_rest_of_an_overlong_line_is_passed_over),
        cmocka_unit_test(unidbgs_jni_and_memory_lines_become_calls_and_memory),
        cmocka_unit_test(an_int_result_and_a_repeated_system_call_are_listed),
        cmocka_unit_test(a_jni_function_is_told_by_its_slot_in_unidbgs_table),
        cmocka_unit_test(a_stub_of_unidbg_makes_no_system_call),
        cmocka_unit_test(old_unidbg_has_thumb_with_skipped_instructions_and_no_outputs),
        cmocka_unit_test(changed_code_and_other_modules_are_followed),
        cmocka_unit_test(old_gumtrace_runs_its_parts_together),
        cmocka_unit_test(a_float_that_gumtrace_may_have_rounded_is_not_believed),
        cmocka_unit_test(what_an_omitted_atomic_may_have_changed_is_unknown),
        cmocka_unit_test(gumtraces_calls_have_their_strings_and_dumps),
        cmocka_unit_test(tenet_takes_any_case_and_order_and_the_name_of_a_dialect),
        cmocka_unit_test(tarmac_follows_one_processor_and_its_current_bank),
        cmocka_unit_test(tarmacs_rows_have_their_highest_byte_first),
        cmocka_unit_test(other_producers_of_tarmac_spell_it_their_own_way),
        cmocka_unit_test(a_log_of_changes_with_no_registers_leaves_none_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
