/* Encodings are from llvm-mc, and where each byte comes from is from the Arm and Intel manuals. */
#include "tests/support/probe.h"

#include <stdio.h>

#include "decoder/arch/dataflow.h"
#include "decoder/base/bytes.h"

struct example {
    const char *code; /* as objdump shows it: a word, or bytes */
    const char *place;
    unsigned byte;
    const char *sources; /* with `@` before an address; "kept" if the byte is not written */
};

static const struct example aarch64_examples[] = {
    { "28c10440", "x1", 1, "@x2:0-7 memory:5" },  /* ldp w0, w1, [x2], #8 */
    { "28c10440", "x1", 4, "" },                  /* ldp w0, w1, [x2], #8 */
    { "28c10440", "x2", 0, "x2:0-7" },            /* ldp w0, w1, [x2], #8 */
    { "69400440", "x1", 7, "@x2:0-7 memory:7" },  /* ldpsw x0, x1, [x2] */
    { "2d0007e0", "memory", 5, "v1:1" },          /* stp s0, s1, [sp] */
    { "c8230440", "memory", 9, "x1:1" },          /* stxp w3, x0, x1, [x2] */
    { "4cc3a000", "v1", 2, "@x0:0-7 memory:18" }, /* ld1 {v0.16b, v1.16b}, [x0], x3 */
    { "4cc3a000", "x0", 2, "x0:0-7 x3:0-7" },     /* ld1 {v0.16b, v1.16b}, [x0], x3 */
    { "4c4003e0", "v2", 3, "memory:14" },         /* ld4 {v0.16b, v1.16b, v2.16b, v3.16b}, [sp] */
    { "4d60cbe0", "v1", 13, "memory:5" },         /* ld2r {v0.4s, v1.4s}, [sp] */
    { "0c004400", "memory", 9, "v1:3" },          /* st3 {v0.4h, v1.4h, v2.4h}, [x0] */
    { "0d4093e0", "v0", 0, "kept" },              /* ld1 {v0.s}[1], [sp] */
    { "b82083e1", "memory", 2, "x0:2" },          /* swp w0, w1, [sp] */
    { "f82003e1", "x1", 2, "memory:2" },          /* ldadd x0, x1, [sp] */
    { "d50b7420", "memory", 0, "" },              /* dc zva, x0 */
    { "9eaf0020", "v0", 9, "x1:1" },              /* fmov v0.d[1], x1 */
    { "9eaf0020", "v0", 1, "kept" },              /* fmov v0.d[1], x1 */
    { "9e670020", "v0", 9, "" },                  /* fmov d0, x1 */
    { "4e0e2c20", "x0", 5, "v1:7" },              /* smov x0, v1.h[3] */
    { "12181c20", "x0", 0, "" },                  /* and w0, w1, #0xff00 */
    { "32001c20", "x0", 0, "" },                  /* orr w0, w1, #0xff */
    { "4ac23020", "x0", 2, "x1:2 x2:0,3" },       /* eor w0, w1, w2, ror #12 */
    { "13147c20", "x0", 2, "x1:3" },              /* asr w0, w1, #20 */
    { "d34c4c20", "x0", 0, "x1:1-2" },            /* ubfx x0, x1, #12, #8 */
    { "93781c20", "x0", 6, "x1:0" },              /* sbfiz x0, x1, #8, #8 */
    { "331c2c20", "x0", 0, "x0:0 x1:0" },         /* bfi w0, w1, #4, #12 */
    { "331c2c20", "x0", 1, "x1:0-1" },            /* bfi w0, w1, #4, #12 */
    { "331c2c20", "x0", 2, "kept" },              /* bfi w0, w1, #4, #12 */
    { "331c2c20", "x0", 4, "" },                  /* bfi w0, w1, #4, #12 */
    { "93c26020", "x0", 5, "x1:0" },              /* extr x0, x1, x2, #24 */
    { "5ac00420", "x0", 2, "x1:3" },              /* rev16 w0, w1 */
    { "6e600820", "v0", 4, "v1:6" },              /* rev32 v0.8h, v1.8h */
    { "1b020c20", "x0", 1, "x1:0-3 x2:0-3 x3:0-3" }, /* madd w0, w1, w2, w3 */
    { "910003e0", "x0", 0, "" },                     /* mov x0, sp */
    { "6e621c20", "v0", 7, "v0:7 v1:7 v2:7" },       /* bsl v0.16b, v1.16b, v2.16b */
    { "4fa28820", "v0", 5, "v1:4-7 v2:12-15" },      /* mul v0.4s, v1.4s, v2.s[3] */
    { "4e020c20", "v0", 7, "x1:1" },                 /* dup v0.8h, w1 */
    { "6e026020", "v0", 5, "v2:1" },                 /* ext v0.16b, v1.16b, v2.16b, #12 */
    { "4e827820", "v0", 4, "v2:8" },                 /* zip2 v0.4s, v1.4s, v2.4s */
    { "4e021820", "v0", 9, "v2:2" },                 /* uzp1 v0.16b, v1.16b, v2.16b */
    { "4e426820", "v0", 2, "v2:2" },                 /* trn2 v0.8h, v1.8h, v2.8h */
    { "4e212820", "v0", 9, "v1:2" },                 /* xtn2 v0.16b, v1.8h */
    { "4e212820", "v0", 1, "kept" },                 /* xtn2 v0.16b, v1.8h */
    { "6f08a420", "v0", 2, "v1:9" },                 /* uxtl2 v0.8h, v1.16b */
    { "0e020020", "v0", 3, "v1:0-15 v2:3" },         /* tbl v0.8b, {v1.16b}, v2.8b */
    { "4e284820", "v0", 3, "v0:0-15 v1:0-15" },      /* aese v0.16b, v1.16b */
    { "7ee1d420", "v0", 0, "v1:0-7" },               /* fabd d0, d1, d1 */
};

static const struct example x86_64_examples[] = {
    { "88dc", "rax", 1, "rbx:0" },                          /* mov ah, bl */
    { "88dc", "rax", 0, "kept" },                           /* mov ah, bl */
    { "0fbf040e", "rax", 3, "@rcx:0-7 @rsi:0-7 memory:1" }, /* movsx eax, word ptr [rsi+rcx] */
    { "488d048e", "rax", 3, "rcx:0-7 rsi:0-7" },            /* lea rax, [rsi+rcx*4] */
    { "ff30", "memory", 3, "@rax:0-7 memory:3" },           /* push qword ptr [rax] */
    { "ffd0", "memory", 0, "" },                            /* call rax */
    { "c9", "rbp", 2, "@rbp:0-7 memory:2" },                /* leave */
    { "0fc1d8", "rbx", 1, "rax:1" },                        /* xadd eax, ebx */
    { "4898", "rax", 6, "rax:3" },                          /* cdqe */
    { "0fc9", "rcx", 0, "rcx:3" },                          /* bswap ecx */
    { "c1c008", "rax", 0, "rax:3" },                        /* rol eax, 8 */
    { "d3e0", "eflags", 0, "rax:0-3 rcx:0 eflags:0" },      /* shl eax, cl */
    { "d3c0", "eflags", 0, "rax:0-3 rcx:0 eflags:0" },      /* rol eax, cl */
    { "ffc9", "eflags", 0, "kept" },                        /* dec ecx */
    { "0f9cc0", "rax", 0, "eflags:1-2" },                   /* setl al */
    { "19c0", "rax", 2, "eflags:0" },                       /* sbb eax, eax */
    { "48f7e3", "rdx", 0, "rax:0-7 rbx:0-7" },              /* mul rbx */
    { "0f31", "rdx", 0, "" },                               /* rdtsc */
    { "f20f10c1", "v0", 8, "kept" },                        /* movsd xmm0, xmm1 */
    { "f20f100424", "v0", 8, "" },                          /* movsd xmm0, qword ptr [rsp] */
    { "0f12c1", "v0", 1, "v1:9" },                          /* movhlps xmm0, xmm1 */
    { "f20f2ac0", "v0", 1, "rax:0-3" },                     /* cvtsi2sd xmm0, eax */
    { "660fc4c005", "v0", 11, "rax:1" },                    /* pinsrw xmm0, eax, 5 */
    { "660f3a16c802", "rax", 1, "v1:9" },                   /* pextrd eax, xmm1, 2 */
    { "660f70c11b", "v0", 1, "v1:13" },                     /* pshufd xmm0, xmm1, 0x1b */
    { "660f68c1", "v0", 3, "v1:9" },                        /* punpckhbw xmm0, xmm1 */
    { "660f3a0fc104", "v0", 13, "v0:1" },                   /* palignr xmm0, xmm1, 4 */
    { "660f73f804", "v0", 5, "v0:1" },                      /* pslldq xmm0, 4 */
    { "660fefc1", "v0", 20, "kept" },                       /* pxor xmm0, xmm1 */
    { "c5f1efc2", "v0", 20, "" },                           /* vpxor xmm0, xmm1, xmm2 */
    { "c5f5efc2", "v0", 20, "v1:20 v2:20" },                /* vpxor ymm0, ymm1, ymm2 */
    { "c5f5fe0424", "v0", 21, "v1:20-23 memory:20-23" }, /* vpaddd ymm0, ymm1, ymmword ptr [rsp] */
    { "c5f562c2", "v0", 20, "v2:16" },                   /* vpunpckldq ymm0, ymm1, ymm2 */
    { "c4e27500c2", "v0", 20, "v1:16-31 v2:20" },        /* vpshufb ymm0, ymm1, ymm2 */
    { "c4e37538c201", "v0", 20, "v2:4" },                /* vinserti128 ymm0, ymm1, xmm2, 1 */
    { "c4e37538c201", "v0", 4, "v1:4" },                 /* vinserti128 ymm0, ymm1, xmm2, 1 */
    { "c4e37d39c801", "v0", 4, "v1:20" },                /* vextracti128 xmm0, ymm1, 1 */
    { "c5f877", "v3", 20, "" },                          /* vzeroupper */
    { "c5f877", "v3", 4, "kept" },                       /* vzeroupper */
    { "c4e2f1b9c2", "v0", 1, "v0:0-7 v1:0-7 v2:0-7" },   /* vfmadd231sd xmm0, xmm1, xmm2 */
    { "660f2ec1", "eflags", 0, "v0:0-7 v1:0-7" },        /* ucomisd xmm0, xmm1 */
    { "c5fc77", "v15", 4, "" },                          /* vzeroall */
    /* vpgatherdd ymm0, [rax+ymm1*4], ymm2: with no rule of its own, from all of each input */
    { "c4e26d900488", "v0", 4, "@rax:0-7 @v1:0-31 v0:0-31 v2:0-31 memory:0-63" },
    { "660f38dcc1", "v0", 4, "v0:3-4,9,14 v1:4" },        /* aesenc xmm0, xmm1 */
    { "660f38dfc1", "v0", 1, "v0:13 v1:1" },              /* aesdeclast xmm0, xmm1 */
    { "0fbcc1", "rax", 1, "rax:1 rcx:0-3" },              /* bsf eax, ecx */
    { "0fbcc1", "rax", 5, "rax:5 rcx:0-3" },              /* bsf eax, ecx */
    { "480fbdc1", "rax", 7, "rax:7 rcx:0-7" },            /* bsr rax, rcx */
    { "0fbcc1", "eflags", 2, "rcx:0-3" },                 /* bsf eax, ecx */
    { "f30fbcc1", "rax", 5, "" },                         /* tzcnt eax, ecx */
    { "0fb1cb", "rax", 5, "rax:0-3,5 rbx:0-3" },          /* cmpxchg ebx, ecx */
    { "0fa4d808", "rax", 0, "rbx:3" },                    /* shld eax, ebx, 8 */
    { "c5f57407", "v0", 20, "@rdi:0-7 v1:20 memory:20" }, /* vpcmpeqb ymm0, ymm1, [rdi] */
    { "c5f5dac2", "v0", 31, "v1:31 v2:31" },              /* vpminub ymm0, ymm1, ymm2 */
    { "c5fdd7c1", "rax", 2, "v1:16-23" },                 /* vpmovmskb eax, ymm1 */
    { "c4e27d78c1", "v0", 20, "v1:0" },                   /* vpbroadcastb ymm0, xmm1 */
    { "c5fe7f0f", "memory", 20, "v1:20" },                /* vmovdqu [rdi], ymm1 */
    { "c4e37546c221", "v0", 20, "v2:4" },                 /* vperm2i128 ymm0, ymm1, ymm2, 0x21 */
    { "c4e3fd00c11b", "v0", 1, "v1:25" },                 /* vpermq ymm0, ymm1, 0x1b */
    { "c4e37502c220", "v0", 20, "v2:20" },                /* vpblendd ymm0, ymm1, ymm2, 0x20 */
    { "c5fd72d10c", "v0", 20, "v1:21-22" },               /* vpsrld ymm0, ymm1, 12 */
    { "f30f70c11b", "v0", 8, "v1:14" },                   /* pshufhw xmm0, xmm1, 0x1b */
    { "0fc6c11b", "v0", 8, "v1:4" },                      /* shufps xmm0, xmm1, 0x1b */
    { "c4e27d20c1", "v0", 21, "v1:10" },                  /* vpmovsxbw ymm0, xmm1 */
    { "660f67c1", "v0", 9, "v1:2-3" },                    /* packuswb xmm0, xmm1 */
    { "660f3a44c110", "v0", 3, "v0:0-7 v1:8-15" },        /* pclmulqdq xmm0, xmm1, 0x10 */
    { "c4e260f2c1", "rax", 1, "rbx:1 rcx:1" },            /* andn eax, ebx, ecx */
    { "c4e37bf0c308", "rax", 3, "rbx:0" },                /* rorx eax, ebx, 8 */
    { "0fae2c24", "v15", 20, "memory:0-63" },             /* xrstor [rsp] */
};

static const struct example arm_examples[] = {
    { "e8b04006", "lr", 1, "@r0:0-3 memory:9" }, /* ldm r0!, {r1, r2, lr} */
    { "e92d0030", "memory", 6, "r5:2" },         /* push {r4, r5} */
    { "18bd8010", "r4", 0, "memory:0" },         /* popne {r4, pc} */
    { "e09100f2", "r0", 3, "@r1:0-3 memory:1" }, /* ldrsh r0, [r1], r2 */
    { "e09100f2", "r1", 3, "r1:0-3 r2:0-3" },    /* ldrsh r0, [r1], r2 */
    { "e0210462", "r0", 3, "r1:3 r2:0" },        /* eor r0, r1, r2, ror #8 */
    { "e3c100ff", "r0", 0, "" },                 /* bic r0, r1, #0xff */
    { "01a00001", "r0", 2, "r1:2 cpsr:2" },      /* moveq r0, r1 */
    { "e1b00001", "cpsr", 0, "kept" },           /* movs r0, r1 */
    { "e2a10001", "r0", 0, "r1:0-3 cpsr:0" },    /* adc r0, r1, #1 */
    { "e6ef0871", "r0", 0, "r1:2" },             /* uxtb r0, r1, ror #16 */
    { "e3400001", "r0", 1, "kept" },             /* movt r0, #1 */
    { "e6810fb2", "r0", 1, "r1:1 r2:1 cpsr:3" }, /* sel r0, r1, r2 */
    { "ee710a02", "q0", 4, "q0:8-11 q1:0-3" },   /* vadd.f32 s1, s2, s4 */
    { "ee710a02", "q0", 0, "kept" },             /* vadd.f32 s1, s2, s4 */
    { "ec410b11", "q0", 13, "r1:1" },            /* vmov d1, r0, r1 */
    { "eed30b50", "r0", 0, "q1:10" },            /* vmov.u8 r0, d3[2] */
    { "f420080f", "q0", 9, "@r0:0-3 memory:3" }, /* vld2.8 {d0, d1}, [r0] */
    { "f3b20182", "q1", 1, "q1:4" },             /* vzip.8 d0, d2 */
    { "f2b20c44", "q0", 5, "q2:1" },             /* vext.8 q0, q1, q2, #12 */
    { "f3010111", "q0", 8, "kept" },             /* veor d0, d1, d1 */
};

static void decode(const struct arch *arch, const char *code, struct dataflow *moves)
{
    struct error error;
    struct disassembler *disassembler = disassembler_open(arch, &error);
    uint8_t bytes[INSN_MAX_BYTES];
    size_t size = strlen(code) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[arch->code_unit > 1 ? size - 1 - i : i] =
            (uint8_t)strtoul((char[]){ code[2 * i], code[2 * i + 1], 0 }, NULL, 16);
    struct insn insn;
    char text[INSN_TEXT_MAX];
    insn_decode(disassembler, bytes, size, 0x1000, &insn, text);
    dataflow_of(arch, &insn, text, moves);
    disassembler_close(disassembler);
}

static void put_bytes(struct text *out, uint64_t bytes)
{
    for (unsigned first = 0, count = 0; first < 64; first++) {
        unsigned last = first;
        if (!(bytes >> first & 1))
            continue;
        while (last < 63 && (bytes >> (last + 1) & 1))
            last++;
        text_format(out, "%c%u", count++ ? ',' : ':', first);
        if (last > first)
            text_format(out, "-%u", last);
        first = last;
    }
}

static void put_sources(struct text *out, const struct arch *arch, const struct dataflow *moves,
                        struct place_bytes to, bool addresses)
{
    for (unsigned place = 0; place <= PLACE_MEMORY; place++) {
        uint64_t bytes = 0;
        for (const struct move *move = moves->items; move < moves->items + moves->count; move++)
            if (move->from == place && move->to == to.place &&
                (move->kind == MOVE_ADDRESS) == addresses)
                bytes |= move_backward(move, to.bytes);
        if (!bytes)
            continue;
        text_format(out, "%s%s%s", out->length ? " " : "", addresses ? "@" : "",
                    place == PLACE_MEMORY
                        ? "memory"
                        : arch_register_name(arch, place_slot(arch, place), PART_64));
        put_bytes(out, bytes);
    }
}

static void check(enum arch_id id, const struct example *examples, size_t count)
{
    const struct arch *arch = arch_find(id);
    for (const struct example *example = examples; example < examples + count; example++) {
        struct dataflow moves;
        struct place_bytes to = { .place = PLACE_MEMORY };
        struct text found = { 0 };
        bool is_written = false;
        decode(arch, example->code, &moves);
        assert_true(!strcmp(example->place, "memory") || place_named(arch, example->place, &to));
        to.bytes = (uint64_t)1 << example->byte;
        for (unsigned i = 0; i < moves.result_count; i++)
            is_written |= moves.results[i].place == to.place && (moves.results[i].bytes & to.bytes);
        text_put(&found, is_written ? "" : "kept");
        put_sources(&found, arch, &moves, to, true);
        put_sources(&found, arch, &moves, to, false);
        if (strcmp(text_string(&found), example->sources) != 0)
            fail_test("%s: \"%s\", not \"%s\"", example->code, text_string(&found),
                      example->sources);
        text_free(&found);
    }
}

static void aarch64_bytes_have_their_sources(void **state)
{
    (void)state;
    check(ARCH_AARCH64, aarch64_examples, COUNT_OF(aarch64_examples));
}

static void x86_64_bytes_have_their_sources(void **state)
{
    (void)state;
    check(ARCH_X86_64, x86_64_examples, COUNT_OF(x86_64_examples));
}

static void arm_bytes_have_their_sources(void **state)
{
    (void)state;
    check(ARCH_ARM, arm_examples, COUNT_OF(arm_examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(aarch64_bytes_have_their_sources),
                                        cmocka_unit_test(x86_64_bytes_have_their_sources),
                                        cmocka_unit_test(arm_bytes_have_their_sources) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
