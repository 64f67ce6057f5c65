/* Encodings are from GNU as, and usage from the Arm and Intel manuals. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail /* error.h has one of its own */

#include "decoder/arch/insn.h"
#include "decoder/base/bytes.h"

#define ADDRESS 0x100009000

enum { LOADS = INSN_LOADS, STORES = INSN_STORES, CONSTANT = INSN_CONSTANT };

/* `usage` is "READS > WRITES", with `@` before an address and `~` before a merged write. */
struct example {
    const char *code; /* as objdump shows it: a word, or bytes */
    const char *text, *usage;
    unsigned traits, flow;
};

static const struct example aarch64_examples[] = {
    { "eb01001f", "cmp x0, x1", "x0 x1 > nzcv", 0, FLOW_NEXT },
    { "8b214020", "add x0, x1, w1, uxtw", "x1 w1 > x0", 0, FLOW_NEXT },
    { "3a1f0020", "adcs w0, w1, wzr", "w1 nzcv > w0 nzcv", 0, FLOW_NEXT },
    { "fa431800", "ccmp x0, #3, #0, ne", "x0 nzcv > nzcv", 0, FLOW_NEXT },
    { "9a828020", "csel x0, x1, x2, hi", "x1 x2 nzcv > x0", 0, FLOW_NEXT },
    { "910003fd", "mov x29, sp", "sp > x29", 0, FLOW_NEXT },
    { "2a1f03e0", "mov w0, wzr", "> w0", CONSTANT, FLOW_NEXT },
    { "ca010020", "eor x0, x1, x1", "x1 > x0", CONSTANT, FLOW_NEXT },
    { "ca411c20", "eor x0, x1, x1, lsr #7", "x1 > x0", 0, FLOW_NEXT },
    { "f2a00020", NULL, "x0 > ~x0", 0, FLOW_NEXT }, /* movk x0, #1, lsl #16 */
    { "331c1c20", "bfi w0, w1, #4, #8", "w0 w1 > ~w0", 0, FLOW_NEXT },
    { "d53b4200", NULL, "nzcv > x0", 0, FLOW_NEXT }, /* mrs x0, nzcv */
    { "d51b4200", NULL, "x0 > nzcv", 0, FLOW_NEXT }, /* msr nzcv, x0 */
    { "d53bd040", NULL, "> x0", 0, FLOW_NEXT },      /* mrs x0, tpidr_el0 */
    { "d53b2400", NULL, "> x0 nzcv", 0, FLOW_NEXT }, /* mrs x0, rndr */
    { "b8637986", "ldr w6, [x12, x3, lsl #2]", "@x12 @x3 > w6", LOADS, FLOW_NEXT },
    { "f9000000", "str x0, [x0]", "x0 >", STORES, FLOW_NEXT },
    { "a9be7bfd", "stp x29, x30, [sp, #-0x20]!", "x29 x30 @sp > @sp", STORES | INSN_PROLOGUE,
      FLOW_NEXT },
    { "a8c27bfd", "ldp x29, x30, [sp], #0x20", "@sp > x29 x30 @sp", LOADS, FLOW_NEXT },
    { "c87f8440", "ldaxp x0, x1, [x2]", "@x2 > x0 x1", LOADS, FLOW_NEXT },
    { "c801fc02", "stlxr w1, x2, [x0]", "x2 @x0 > w1", STORES, FLOW_NEXT },
    { "f9800020", "prfm pldl1keep, [x1]", "@x1 >", 0, FLOW_NEXT },
    { "d50b7423", "dc zva, x3", "@x3 >", STORES, FLOW_NEXT },
    { "4cc2081e", NULL, "@x0 @x2 > v30 v31 v0 v1 @x0", LOADS, FLOW_NEXT }, /* ld4 */
    { "0d409000", NULL, "v0 @x0 > ~v0", LOADS, FLOW_NEXT },                /* ld1 */
    { "4e0c1c20", NULL, "v0 w1 > ~v0", 0, FLOW_NEXT },                     /* mov v0.s[1], w1 */
    { "0e0c3c20", NULL, "v1 > w0", 0, FLOW_NEXT },                         /* mov w0, v1.s[1] */
    { "4ea29420", "mla v0.4s, v1.4s, v2.4s", "v0 v1 v2 > v0", 0, FLOW_NEXT },
    { "6f001420", NULL, "v0 > v0", 0, FLOW_NEXT }, /* bic v0.4s, #1 */
    { "4e212820", "xtn2 v0.16b, v1.8h", "v0 v1 > ~v0", 0, FLOW_NEXT },
    { "4e284820", "aese v0.16b, v1.16b", "v0 v1 > v0", 0, FLOW_NEXT },
    { "1e602008", "fcmp d0, #0.0", "v0 > nzcv", 0, FLOW_NEXT },
    { "94000000", NULL, "> x30", INSN_DIRECT | CONSTANT, FLOW_CALL }, /* bl */
    { "54000001", NULL, "nzcv >", INSN_DIRECT, FLOW_BRANCH },         /* b.ne */
    { "d63f0100", "blr x8", "x8 > x30", 0, FLOW_CALL },
    { "d61f0220", "br x17", "x17 >", 0, FLOW_JUMP },
    { "d65f03c0", "ret", "x30 >", 0, FLOW_RETURN },
    { "d4000001", "svc #0", "x8 > x0", 0, FLOW_SYSCALL },
    { "d4001001", "svc #0x80", "x16 > x0 ~x1 ~nzcv", 0, FLOW_SYSCALL },
    { "d503201f", "nop", ">", INSN_PADDING, FLOW_NEXT },
    { "00000000", "udf #0", ">", INSN_PADDING, FLOW_NEXT },
    { "d503233f", "paciasp", "x30 sp > x30", INSN_PROLOGUE, FLOW_NEXT },
    { "d50321df", "autib1716", "x17 x16 > x17", 0, FLOW_NEXT },
    { "dac10be1", "pacda x1, sp", "x1 sp > x1", 0, FLOW_NEXT },
    { "dac133e1", "autiza x1", "x1 > x1", 0, FLOW_NEXT },
    { "d50320ff", "xpaclri", "x30 > x30", 0, FLOW_NEXT },
    { "9ac23020", "pacga x0, x1, x2", "x1 x2 > x0", 0, FLOW_NEXT },
    { "d73f0911", "blraa x8, x17", "x8 x17 > x30", 0, FLOW_CALL },
    { "d61f0e1f", "brabz x16", "x16 >", 0, FLOW_JUMP },
    { "d65f0fff", "retab", "x30 sp >", 0, FLOW_RETURN },
    { "f8ffec20", "ldrab x0, [x1, #-0x10]!", "@x1 > x0 @x1", LOADS, FLOW_NEXT },
    { "d503245f", "bti c", ">", INSN_PROLOGUE, FLOW_NEXT },
    { "d503249f", "bti j", ">", 0, FLOW_NEXT },
    { "78e00041", "ldaddalh w0, w1, [x2]", "w0 @x2 > w1", LOADS | STORES, FLOW_NEXT },
    { "f86033ff", "stsetl x0, [sp]", "x0 @sp >", LOADS | STORES, FLOW_NEXT },
    { "f8a08041", "swpa x0, x1, [x2]", "x0 @x2 > x1", LOADS | STORES, FLOW_NEXT },
    { "08e0fc41", "casalb w0, w1, [x2]", "w0 w1 @x2 > w0", LOADS | STORES, FLOW_NEXT },
    { "4820fc82", "caspl x0, x1, x2, x3, [x4]", "x0 x1 x2 x3 @x4 > x0 x1", LOADS | STORES,
      FLOW_NEXT },
    { "f8bfc020", "ldapr x0, [x1]", "@x1 > x0", LOADS, FLOW_NEXT },
    { "999fc020", "ldapursw x0, [x1, #-4]", "@x1 > x0", LOADS, FLOW_NEXT },
    { "19000020", "stlurb w0, [x1]", "w0 @x1 >", STORES, FLOW_NEXT },
    { "ce628420", "sha512h2 q0, q1, v2.2d", "v0 v1 v2 > v0", 0, FLOW_NEXT },
    { "ce020c20", "eor3 v0.16b, v1.16b, v2.16b, v3.16b", "v1 v2 v3 > v0", 0, FLOW_NEXT },
    { "cec08420", "sm4e v0.4s, v1.4s", "v0 v1 > v0", 0, FLOW_NEXT },
    { "6fa2e820", "udot v0.4s, v1.16b, v2.4b[3]", "v0 v1 v2 > v0", 0, FLOW_NEXT },
    { "1e7e0020", "fjcvtzs w0, d1", "v1 > w0 nzcv", 0, FLOW_NEXT },
    { "6e423c20", "fdiv v0.8h, v1.8h, v2.8h", "v1 v2 > v0", 0, FLOW_NEXT },
    { "1efe9000", "fmov h0, #-1.25000000", "> v0", CONSTANT, FLOW_NEXT },
    { "9adf13e0", "irg x0, sp", "sp > x0", 0, FLOW_NEXT },
    { "ffffffff", ".inst 0xffffffff", ">", INSN_UNDECODED, FLOW_NEXT },
    { "201f", ".inst 0x201f", ">", INSN_UNDECODED, FLOW_NEXT },
};

static const struct example x86_64_examples[] = {
    { "88e0", "mov al, ah", "ah > ~al", 0, FLOW_NEXT },
    { "0fb6c0", "movzx eax, al", "al > eax", 0, FLOW_NEXT },
    { "00e0", "add al, ah", "al ah > ~al eflags", 0, FLOW_NEXT },
    { "31c0", "xor eax, eax", "eax > eax eflags", CONSTANT, FLOW_NEXT },
    { "4883c8ff", "or rax, 0xffffffffffffffff", "rax > rax eflags", CONSTANT, FLOW_NEXT },
    { "ff0498", "inc dword ptr [rax + rbx*4]", "@rax @rbx > ~eflags", LOADS | STORES, FLOW_NEXT },
    { "8407", "test byte ptr [rdi], al", "@rdi al > eflags", LOADS, FLOW_NEXT },
    { "8d0437", "lea eax, [rdi + rsi]", "rdi rsi > eax", 0, FLOW_NEXT },
    { "488b0510000000", "mov rax, qword ptr [rip + 0x10]", "> rax", LOADS, FLOW_NEXT },
    { "480f45c3", "cmovne rax, rbx", "rax rbx eflags > rax", 0, FLOW_NEXT },
    { "0f94c0", "sete al", "eflags > ~al", 0, FLOW_NEXT },
    { "48d3e0", "shl rax, cl", "rax cl > rax ~eflags", 0, FLOW_NEXT },
    { "f6e3", "mul bl", "bl al > ~ax eflags", 0, FLOW_NEXT },
    { "48f736", "div qword ptr [rsi]", "@rsi rax rdx > rax rdx eflags", LOADS, FLOW_NEXT },
    { "6bc303", "imul eax, ebx, 3", "ebx > eax eflags", 0, FLOW_NEXT },
    { "4899", "cqo", "rax > rdx", 0, FLOW_NEXT },
    { "f00fb137", "lock cmpxchg dword ptr [rdi], esi", "@rdi esi eax > eax eflags", LOADS | STORES,
      FLOW_NEXT },
    { "f3a4", "rep movsb byte ptr [rdi], byte ptr [rsi]", "@rdi @rsi @rcx > @rdi @rsi @rcx",
      LOADS | STORES | INSN_REPEATS, FLOW_NEXT },
    { "f20f1006", "movsd xmm0, qword ptr [rsi]", "@rsi > v0", LOADS, FLOW_NEXT },
    { "f20f10c1", "movsd xmm0, xmm1", "v0 v1 > ~v0", 0, FLOW_NEXT },
    { "0f170f", "movhps qword ptr [rdi], xmm1", "@rdi v1 >", STORES, FLOW_NEXT },
    { "660fefc0", "pxor xmm0, xmm0", "v0 > v0", CONSTANT, FLOW_NEXT },
    { "c5f5fec2", "vpaddd ymm0, ymm1, ymm2", "v1 v2 > v0", 0, FLOW_NEXT },
    { "c4e2f1b9c2", "vfmadd231sd xmm0, xmm1, xmm2", "v0 v1 v2 > v0", 0, FLOW_NEXT },
    { "660f3a63c102", "pcmpistri xmm0, xmm1, 2", "v0 v1 > ecx eflags", 0, FLOW_NEXT },
    { "55", "push rbp", "rbp @rsp > @rsp", STORES | INSN_PROLOGUE, FLOW_NEXT },
    { "c9", "leave", "@rbp > rbp @rsp", LOADS, FLOW_NEXT },
    { "ff10", "call qword ptr [rax]", "@rax @rsp > @rsp", LOADS | STORES, FLOW_CALL },
    { "f3c3", NULL, "@rsp > @rsp", LOADS, FLOW_RETURN }, /* rep ret */
    { "0f05", "syscall", "rax > rax rcx r11", 0, FLOW_SYSCALL },
    { "f30f1efa", "endbr64", ">", INSN_PROLOGUE, FLOW_NEXT },
    { "0f1f00", "nop dword ptr [rax]", ">", INSN_PADDING, FLOW_NEXT },
    { "0690", ".inst 0x0690", ">", INSN_UNDECODED, FLOW_NEXT },
};

static struct insn decode(enum arch_id id, const char *code, char text[INSN_TEXT_MAX])
{
    uint8_t bytes[INSN_MAX_BYTES];
    size_t size = strlen(code) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[id == ARCH_AARCH64 ? size - 1 - i : i] =
            strtoul((char[]){ code[2 * i], code[2 * i + 1], 0 }, NULL, 16);
    struct error error;
    struct disassembler *disassembler = disassembler_open(arch_find(id), &error);
    assert_non_null(disassembler);
    struct insn insn;
    insn_decode(disassembler, bytes, size, ADDRESS, &insn, text);
    disassembler_close(disassembler);
    assert_int_equal(insn.size, size);
    return insn;
}

static char *put_operands(char *at, enum arch_id id, const struct operand *operands, unsigned count)
{
    for (const struct operand *each = operands; each < operands + count; each++)
        at += sprintf(at, " %s%s%s", each->is_address ? "@" : "", each->is_merged ? "~" : "",
                      arch_register_name(arch_find(id), each->slot, each->part));
    return at;
}

static void check_examples(enum arch_id id, const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        char text[INSN_TEXT_MAX], usage[256];
        struct insn insn = decode(id, example->code, text);
        char *end = stpcpy(put_operands(usage, id, insn.reads, insn.read_count), " >");
        put_operands(end, id, insn.writes, insn.write_count);
        if (example->text)
            assert_string_equal(text, example->text);
        assert_string_equal(usage + 1, example->usage);
        assert_int_equal(insn.traits & ~(INSN_PC_RELATIVE | INSN_NAMES_PAGE | INSN_SELECTS),
                         example->traits);
        assert_int_equal(insn.flow, example->flow);
    }
}

static void aarch64_usage(void **state)
{
    (void)state;
    check_examples(ARCH_AARCH64, aarch64_examples, COUNT_OF(aarch64_examples));
}

static void x86_64_usage(void **state)
{
    (void)state;
    check_examples(ARCH_X86_64, x86_64_examples, COUNT_OF(x86_64_examples));
}

static void targets(void **state)
{
    static const struct {
        enum arch_id id;
        unsigned slot;
        const char *code;
        uint64_t target;
    } branches[] = {
        { ARCH_AARCH64, NO_SLOT, "97ffffff", ADDRESS - 4 },  /* bl */
        { ARCH_AARCH64, NO_SLOT, "b7f80043", ADDRESS + 8 },  /* tbnz x3, #63 */
        { ARCH_AARCH64, NO_SLOT, "34ffffc0", ADDRESS - 8 },  /* cbz w0 */
        { ARCH_AARCH64, 16, "d71f0a11", 0 },                 /* braa x16, x17 */
        { ARCH_AARCH64, 30, "d65f03c0", 0 },                 /* ret */
        { ARCH_AARCH64, 30, "d65f0fff", 0 },                 /* retab */
        { ARCH_X86_64, NO_SLOT, "e8f6ffffff", ADDRESS - 5 }, /* call */
        { ARCH_X86_64, 2, "3effe1", 0 },                     /* notrack jmp rcx */
        { ARCH_X86_64, NO_SLOT, "ff21", 0 },                 /* jmp [rcx] */
    };
    char text[INSN_TEXT_MAX];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        struct insn insn = decode(branches[i].id, branches[i].code, text);
        assert_int_equal(insn.target_slot, branches[i].slot);
        assert_int_equal(insn.target, branches[i].target);
    }
}

/* With sp at 0x8008, the frame pointer at 0x9000 and every other register at 0xfffffff0. */
static void stack_pointer(void **state)
{
    static const struct {
        enum arch_id id;
        const char *code;
        uint64_t after; /* 0 if it cannot be worked out */
    } steps[] = {
        { ARCH_AARCH64, "d14007ff", 0x7008 },      /* sub sp, sp, #1, lsl #12 */
        { ARCH_AARCH64, "910083ff", 0x8028 },      /* add sp, sp, #0x20 */
        { ARCH_AARCH64, "910003bf", 0x9000 },      /* mov sp, x29 */
        { ARCH_AARCH64, "d10043bf", 0x8ff0 },      /* sub sp, x29, #0x10 */
        { ARCH_AARCH64, "cb21cbff", 0x8048 },      /* sub sp, sp, w1, sxtw #2 */
        { ARCH_AARCH64, "8b2163ff", 0x100007ff8 }, /* add sp, sp, x1 */
        { ARCH_AARCH64, "927ae53f", 0xffffffc0 },  /* and sp, x9, #0xffffffffffffffc0 */
        { ARCH_AARCH64, "f81f0fe0", 0x7ff8 },      /* str x0, [sp, #-16]! */
        { ARCH_AARCH64, "a8c207e0", 0x8028 },      /* ldp x0, x1, [sp], #32 */
        { ARCH_AARCH64, "4cc173e0", 0x100007ff8 }, /* ld1 {v0.16b}, [sp], x1 */
        { ARCH_AARCH64, "f94007e0", 0x8008 },      /* ldr x0, [sp, #8] */
        { ARCH_AARCH64, "f10023ff", 0x8008 },      /* cmp sp, #8 */
        { ARCH_AARCH64, "1100041f", 0 },           /* add wsp, w0, #1 */
        { ARCH_X86_64, "50", 0x8000 },             /* push rax */
        { ARCH_X86_64, "6650", 0x8006 },           /* push ax */
        { ARCH_X86_64, "5b", 0x8010 },             /* pop rbx */
        { ARCH_X86_64, "5c", 0 },                  /* pop rsp */
        { ARCH_X86_64, "ffd0", 0x8000 },           /* call rax */
        { ARCH_X86_64, "c21000", 0x8020 },         /* ret 16 */
        { ARCH_X86_64, "c9", 0x9008 },             /* leave */
        { ARCH_X86_64, "4883c480", 0x7f88 },       /* add rsp, -128 */
        { ARCH_X86_64, "4801c4", 0x100007ff8 },    /* add rsp, rax */
        { ARCH_X86_64, "4883ec08", 0x8000 },       /* sub rsp, 8 */
        { ARCH_X86_64, "4883e4f0", 0x8000 },       /* and rsp, -16 */
        { ARCH_X86_64, "488d65d8", 0x8fd8 },       /* lea rsp, [rbp - 0x28] */
        { ARCH_X86_64, "4889ec", 0x9000 },         /* mov rsp, rbp */
        { ARCH_X86_64, "488b20", 0 },              /* mov rsp, [rax] */
        { ARCH_X86_64, "4894", 0 },                /* xchg rsp, rax */
    };
    char text[INSN_TEXT_MAX];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct sp_rule rule = decode(steps[i].id, steps[i].code, text).sp;
        unsigned frame = steps[i].id == ARCH_AARCH64 ? 29 : 14, sp = arch_find(steps[i].id)->sp;
        uint64_t base = rule.base == sp ? 0x8008 : rule.base == frame ? 0x9000 : 0xfffffff0;
        uint64_t after = rule.kind == SP_UNTOUCHED    ? 0x8008
                         : rule.kind == SP_UNWORKABLE ? 0
                                                      : sp_rule_apply(&rule, base, 0xfffffff0);
        assert_int_equal(after, steps[i].after);
    }
}

/* As objdump reads them. */
static void prefixes_count_in_any_order(void **state)
{
    static const char *const texts[][2] = {
        { "66f3ab", "rep stosw word ptr [rdi], ax" },
        { "f366ab", "rep stosw word ptr [rdi], ax" },
        { "66f3a5", "rep movsw word ptr [rdi], word ptr [rsi]" },
        { "66f2af", "repne scasw ax, word ptr [rdi]" },
        { "66f3a7", "repe cmpsw word ptr [rsi], word ptr [rdi]" },
        { "66f348ab", "rep stosq qword ptr [rdi], rax" },
        { "f2a5", "repne movsd dword ptr [rdi], dword ptr [rsi]" },
        { "66f30fb8c1", "popcnt ax, cx" },
        { "66f30fbc07", "tzcnt ax, word ptr [rdi]" },
        { "66f20f38f1c1", "crc32 eax, cx" },
        { "66f30f58c1", "addss xmm0, xmm1" },
        { "66f30fafc1", "imul ax, cx" },
        { "66f00107", "lock add word ptr [rdi], ax" },
        { "416601c8", "add ax, cx" },
        { "63c1", "movsxd eax, ecx" },
        { "64c4e27d5a07", "vbroadcasti128 ymm0, xmmword ptr fs:[rdi]" },
    };
    char text[INSN_TEXT_MAX];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        decode(ARCH_X86_64, texts[i][0], text);
        assert_string_equal(text, texts[i][1]);
    }
}

static struct insn parse(const char *source, char text[INSN_TEXT_MAX])
{
    struct insn insn;
    insn_parse(arch_find(ARCH_AARCH64),
               &(struct insn_source){ source, strlen(source), 4, 0, ADDRESS, 0x7000000000 }, &insn,
               text);
    return insn;
}

static void text_alone_loses_its_slide(void **state)
{
    char text[INSN_TEXT_MAX];
    (void)state;
    assert_int_equal(parse("tbnz w3, #0x1f, #0x7000001234", text).target, 0x1234);
    assert_string_equal(text, "tbnz w3, #0x1f, #0x1234");
    assert_int_equal(parse("adrp x0, 0x7000005000 ", text).traits,
                     INSN_NO_BYTES | INSN_PC_RELATIVE | INSN_NAMES_PAGE | INSN_CONSTANT);
    assert_string_equal(text, "adrp x0, 0x5000");
    assert_int_equal(parse("mov x0, #0x7000000000", text).general_writes, 1);
    assert_string_equal(text, "mov x0, #0x7000000000");
    assert_true(parse("\033[1mnop", text).traits & INSN_UNDECODED);
    assert_string_equal(text, "?");
}

static void register_names(void **state)
{
    const struct arch *arm = arch_find(ARCH_AARCH64), *x86 = arch_find(ARCH_X86_64);
    static const char *const strangers[] = { "",    "x",   "x31", "x01",       "xzr",
                                             "v32", "x1 ", "r16", "x100000000" };
    enum part part;
    (void)state;
    assert_null(arch_find(3));
    assert_int_equal(arch_register_slot(arm, "LR", &part), 30);
    assert_string_equal(arch_register_name(arm, 30, part), "x30");
    assert_int_equal(arch_register_slot(arm, "w29", &part), 29);
    assert_int_equal(part, PART_32);
    assert_int_equal(arch_register_slot(arm, "q31", &part), VECTOR_SLOT + 31);
    assert_int_equal(arch_register_slot(x86, "ymm3", &part), VECTOR_SLOT + 3);
    assert_int_equal(arch_register_slot(x86, "r8", &part), 6);
    assert_int_equal(arch_register_slot(x86, "CH", &part), 2);
    assert_int_equal(part, PART_HIGH_8);
    assert_string_equal(arch_register_name(x86, x86->flags, PART_32), "eflags");
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        assert_int_equal(arch_register_slot(arm, strangers[i], &part), NO_SLOT);
        assert_int_equal(arch_register_slot(x86, strangers[i], &part), NO_SLOT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aarch64_usage),
        cmocka_unit_test(x86_64_usage),
        cmocka_unit_test(targets),
        cmocka_unit_test(stack_pointer),
        cmocka_unit_test(register_names),
        cmocka_unit_test(prefixes_count_in_any_order),
        cmocka_unit_test(text_alone_loses_its_slide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
