/* Encodings are from llvm-mc, in memory order, and what they do is from the Arm manual. */
#include "tests/support/probe.h"

#include <stdio.h>

#include "decoder/arch/condition.h"
#include "decoder/base/bytes.h"

enum { ARM = 0, THUMB = INSN_MODE_THUMB, IN_IT_EQ = THUMB | 1 << INSN_MODE_IT_SHIFT };
enum { IN_IT_AL = THUMB | (NZCV_ALWAYS + 1) << INSN_MODE_IT_SHIFT };
enum {
    LOADS = INSN_LOADS,
    STORES = INSN_STORES,
    CONDITIONAL = INSN_CONDITIONAL,
    RELATIVE = INSN_PC_RELATIVE
};

static const struct example {
    unsigned mode;
    const char *code, *text; /* NULL where versions of Capstone differ */
    const char *usage; /* reads > writes, with `@` before an address and `~` before a merged one */
    unsigned traits, flow;
} examples[] = {
    { ARM, "30402de9", "push {r4, r5, lr}", "r4 r5 lr @sp > @sp", STORES | INSN_PROLOGUE,
      FLOW_NEXT },
    { THUMB, "10bd", "pop {r4, pc}", "@sp > r4 @sp", LOADS, FLOW_RETURN },
    { ARM, "1080bd18", "popne {r4, pc}", "@sp cpsr > r4 @sp", LOADS | CONDITIONAL, FLOW_RETURN },
    { ARM, "04f09de4", NULL, "@sp > @sp", LOADS, FLOW_RETURN }, /* ldr pc, [sp], #4 */
    { ARM, "10a81be9", NULL, "@r11 > r4 r11 sp", LOADS,
      FLOW_RETURN }, /* ldmdb r11, {r4, r11, sp, pc} */
    { THUMB, "7047", "bx lr", "lr >", 0, FLOW_RETURN },
    { ARM, "0ef0a0e1", "mov pc, lr", "lr >", 0, FLOW_RETURN },
    { IN_IT_EQ, "7047", "bxeq lr", "lr cpsr >", CONDITIONAL, FLOW_RETURN },
    { THUMB, "1847", "bx r3", "r3 >", 0, FLOW_JUMP },
    { ARM, "08f0bce5", NULL, "@r12 > @r12", LOADS, FLOW_JUMP }, /* ldr pc, [r12, #8]! */
    { ARM, "00f18f90", "addls pc, pc, r0, lsl #2", "r0 cpsr >", CONDITIONAL, FLOW_JUMP },
    { THUMB, "dfe801f0", "tbb [pc, r1]", "@r1 >", LOADS | RELATIVE, FLOW_JUMP },
    { THUMB, "9847", "blx r3", "r3 > lr", 0, FLOW_CALL },
    { ARM, "33ff2fb1", "blxlt r3", "r3 cpsr > lr", CONDITIONAL, FLOW_CALL },
    { THUMB, "00df", "svc #0", "r7 > r0", 0, FLOW_SYSCALL },
    { THUMB, "0120", "movs r0, #1", "> r0 ~cpsr", INSN_CONSTANT, FLOW_NEXT },
    { IN_IT_EQ, "0120", "moveq r0, #1", "cpsr > r0", CONDITIONAL, FLOW_NEXT },
    { THUMB, "14bf", "ite ne", ">", 0, FLOW_NEXT },
    { THUMB, "4841", "adcs r0, r1", "r0 r1 cpsr > r0 cpsr", 0, FLOW_NEXT },
    { THUMB, "7844", "add r0, pc", "r0 > r0", 0, FLOW_NEXT },
    { THUMB, "0248", "ldr r0, [pc, #8]", "> r0", LOADS | RELATIVE, FLOW_NEXT },
    { ARM, "010030e1", "teq r0, r1", "r0 r1 > ~cpsr", 0, FLOW_NEXT },
    { ARM, "9203a1e0", "umlal r0, r1, r2, r3", "r0 r1 r2 r3 > r0 r1", 0, FLOW_NEXT },
    { ARM, "020b219e", "vmulls.f64 d0, d1, d2", "q0 q1 cpsr > ~q0", CONDITIONAL, FLOW_NEXT },
    { ARM, "012c80f2", "vmull.s8 q1, d0, d1", "q0 > q1", 0, FLOW_NEXT },
    { ARM, "310b51ec", "vmov r0, r1, d17", "q8 > r0 r1", 0, FLOW_NEXT },
    { ARM, "0d2a20f4", "vld1.8 {d2, d3}, [r0]!", "@r0 > q1 @r0", LOADS, FLOW_NEXT },
    { ARM, "10faf1ee", "vmrs apsr_nzcv, fpscr", "> cpsr", 0, FLOW_NEXT },
    { IN_IT_AL, "0120", "mov r0, #1", "> r0", INSN_CONSTANT, FLOW_NEXT },
    { THUMB, "ffffffff", ".inst 0xffffffff", ">", INSN_UNDECODED, FLOW_NEXT },
    { THUMB, "2de9", ".inst 0xe92d", ">", INSN_UNDECODED, FLOW_NEXT }, /* half of one */
};

static int open_disassembler(void **state)
{
    struct error error;
    *state = disassembler_open(arch_find(ARCH_ARM), &error);
    return !*state;
}

static int close_disassembler(void **state)
{
    disassembler_close(*state);
    return 0;
}

static struct insn decode(void **state, unsigned mode, const char *code, uint64_t address,
                          char text[INSN_TEXT_MAX])
{
    uint8_t bytes[4];
    size_t size = strlen(code) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[i] = strtoul((char[]){ code[2 * i], code[2 * i + 1], 0 }, NULL, 16);
    struct insn insn;
    insn_decode_in_mode(*state, bytes, size, address, mode, &insn, text);
    assert_int_equal(insn.size, size);
    return insn;
}

static char *put_operands(char *at, const struct operand *operands, unsigned count)
{
    for (const struct operand *each = operands; each < operands + count; each++)
        at += sprintf(at, " %s%s%s", each->is_address ? "@" : "", each->is_merged ? "~" : "",
                      arch_register_name(arch_find(ARCH_ARM), each->slot, each->part));
    return at;
}

/* One disassembler serves them all, so an `it` must leave nothing behind in it. */
static void examples_have_their_usage_and_flow(void **state)
{
    for (const struct example *example = examples; example < examples + COUNT_OF(examples);
         example++) {
        char text[INSN_TEXT_MAX], usage[256];
        struct insn insn = decode(state, example->mode, example->code, 0x1000, text);
        put_operands(stpcpy(put_operands(usage, insn.reads, insn.read_count), " >"), insn.writes,
                     insn.write_count);
        if (example->text)
            assert_string_equal(text, example->text);
        assert_string_equal(usage + 1, example->usage);
        assert_int_equal(insn.traits, example->traits);
        assert_int_equal(insn.flow, example->flow);
    }
}

static void targets_follow_the_mode(void **state)
{
    static const struct {
        unsigned mode, flow;
        const char *code;
        uint64_t address, target;
    } branches[] = {
        { ARM, FLOW_BRANCH, "feffff1a", 0x1000, 0x1000 }, /* bne to itself */
        { ARM, FLOW_CALL, "000000fb", 0x1000, 0x100a },   /* blx into Thumb */
        { THUMB, FLOW_CALL, "00f002e8", 0x1002, 0x1008 }, /* blx into ARM, from the aligned pc */
        { THUMB, FLOW_CALL, "00f002f8", 0xc0001002, 0xc000100a }, /* bl */
        { THUMB, FLOW_JUMP, "7847", 0x1000, 0x1004 },             /* bx pc */
        { THUMB, FLOW_BRANCH, "10b1", 0x1002, 0x100a },           /* cbz r0 */
        { IN_IT_EQ, FLOW_BRANCH, "02e0", 0x1002, 0x100a },        /* b */
        { THUMB, FLOW_NEXT, "0248", 0x1002, 0x100c },             /* ldr r0, [pc, #8] */
        { THUMB, FLOW_NEXT, "02a0", 0x1002, 0x100c },             /* adr r0, #8 */
    };
    char text[INSN_TEXT_MAX];
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        struct insn insn =
            decode(state, branches[i].mode, branches[i].code, branches[i].address, text);
        assert_int_equal(insn.flow, branches[i].flow);
        assert_int_equal(insn.target, branches[i].target);
    }
}

static void an_it_block_gives_each_instruction_its_condition(void **state)
{
    static const char *const expected[] = { "movgt r0, #1", "movle r0, #1", "movle r0, #1",
                                            "movgt r0, #1" };
    uint8_t modes[LONGEST_IT_BLOCK];
    char text[INSN_TEXT_MAX];
    struct insn insn = decode(state, THUMB, "cdbf", 0x1000, text); /* iteet gt */
    assert_int_equal(insn_it_block(&insn, modes), 4);
    for (unsigned i = 0; i < 4; i++) {
        const struct arch *arch = arch_find(ARCH_ARM);
        const uint64_t clear_flags[MAX_REGISTERS] = { 0 };
        bool taken;
        insn = decode(state, modes[i], "0120", 0x1002, text);
        assert_string_equal(text, expected[i]);
        assert_false(condition_decide(arch, &insn, clear_flags, 0, &taken));
        assert_true(condition_decide(arch, &insn, clear_flags, 1ULL << arch->flags, &taken));
        assert_int_equal(taken, i == 0 || i == 3);
    }
    insn = decode(state, THUMB, "00bf", 0x1000, text); /* nop, which shares the first byte */
    assert_int_equal(insn_it_block(&insn, modes), 0);
}

static void small_registers_are_parts_of_vectors(void **state)
{
    static const struct {
        const char *name;
        struct named_register named;
    } names[] = { { "s7", { VECTOR_SLOT + 1, PART_64, 12, 4 } },
                  { "D17", { VECTOR_SLOT + 8, PART_64, 8, 8 } },
                  { "q15", { VECTOR_SLOT + 15, PART_64, 0, 16 } },
                  { "sl", { 10, PART_64, 0, 4 } },
                  { "r14", { 14, PART_64, 0, 4 } } };
    const struct arch *arch = arch_find(ARCH_ARM);
    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct named_register named = arch_find_register(arch, names[i].name);
        assert_memory_equal(&named, &names[i].named, sizeof named);
    }
    assert_int_equal(arch_register_slot(arch, "q16", NULL), NO_SLOT);
    assert_int_equal(arch_register_slot(arch, "r16", NULL), NO_SLOT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(examples_have_their_usage_and_flow),
        cmocka_unit_test(targets_follow_the_mode),
        cmocka_unit_test(an_it_block_gives_each_instruction_its_condition),
        cmocka_unit_test(small_registers_are_parts_of_vectors),
    };
    return cmocka_run_group_tests(tests, open_disassembler, close_disassembler);
}
