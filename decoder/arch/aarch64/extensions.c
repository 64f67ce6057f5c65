/* The encodings added since Armv8.0 that programs use and Capstone 4 cannot decode. */
#include "decoder/arch/aarch64/aarch64.h"

#include "decoder/arch/aarch64/syntax.h"
#include "decoder/base/bytes.h"

struct encoding {
    uint32_t mask, value;
    const char *syntax;
};

#define SIZE "(31-30:b|h||)"
#define OPERATION "(14-12:add|clr|eor|set|smax|smin|umax|umin)"
#define KEY "(11-10:ia|ib|da|db)"
#define UNSCALED "[%pn<+20-12*1>]"
#define WORDS "(30:2s|4s)"
#define BYTES "(30:8b|16b)"
#define HALVES "(30:4h|8h)"
#define INTEGERS "(23-22,30:!|!|4h|8h|2s|4s|!|!)"
#define SCALAR "(23-22:!|h|s)"
#define TWO_HALVES "v%nd." HALVES ", v%nn." HALVES
#define HALF_LANE "v%nl.h[<=11,21-20>]"
#define ROTATION ", #(14-13:0|90|180|270)"
#define CONDITIONS "eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le|al|nv"
#define FLOATS "(23-22,30:!|!|4h|8h|2s|4s|!|2d)"

static const struct encoding encodings[] = {
    /* Pointer authentication and branch targets. */
    { 0xffffffff, 0xd50320ff, "xpaclri" },
    { 0xffffff3f, 0xd503211f, "(7:pac|aut)i(6:a|b)1716" },
    { 0xffffff1f, 0xd503231f, "(7:pac|aut)i(6:a|b)(5:z|sp)" },
    { 0xffffff3f, 0xd503241f, "bti(7-6:| c| j| jc)" },
    { 0xffffe000, 0xdac10000, "(12:pac|aut)" KEY " %xd, %pn" },
    { 0xffffe3e0, 0xdac123e0, "(12:pac|aut)(11-10:iza|izb|dza|dzb) %xd" },
    { 0xfffffbe0, 0xdac143e0, "xpac(10:i|d) %xd" },
    { 0xffe0fc00, 0x9ac03000, "pacga %xd, %xn, %pm" },
    { 0xffdff800, 0xd71f0800, "(21:br|blr)a(10:a|b) %xn, %pd" },
    { 0xffdff81f, 0xd61f081f, "(21:br|blr)a(10:a|b)z %xn" },
    { 0xfffffbff, 0xd65f0bff, "reta(10:a|b)" },
    { 0xfffffbff, 0xd69f0bff, "ereta(10:a|b)" },
    { 0xff200c00, 0xf8200400, "ldra(23:a|b) %xd, [%pn<+22,20-12*8>]" },
    { 0xff200c00, 0xf8200c00, "ldra(23:a|b) %xd, [%pn, <-22,20-12*8>]!" },

    /* Atomics, and loads and stores with weaker ordering. */
    { 0x3fa08c1f, 0x3820001f, "st" OPERATION "(22:|l)" SIZE " %rm, [%pn]" },
    { 0x3f208c00, 0x38200000, "ld" OPERATION "(23:|a)(22:|l)" SIZE " %rm, %rd, [%pn]" },
    { 0x3f20fc00, 0x38208000, "swp(23:|a)(22:|l)" SIZE " %rm, %rd, [%pn]" },
    { 0x3fa07c00, 0x08a07c00, "cas(22:|a)(15:|l)" SIZE " %rm, %rd, [%pn]" },
    { 0xbfa17c01, 0x08207c00, "casp(22:|a)(15:|l) %gm, %gM, %gd, %gD, [%pn]" },
    { 0x3fbffc00, 0x089f7c00, "(22:stllr|ldlar)" SIZE " %rd, [%pn]" },
    { 0x3ffffc00, 0x38bfc000, "ldapr" SIZE " %rd, [%pn]" },
    { 0x3fa00c00, 0x19000000, "(22:stlur|ldapur)" SIZE " %rd, " UNSCALED },
    { 0x3fe00c00, 0x19800000, "ldapurs(31-30:b|h|w|!) %xd, " UNSCALED },
    { 0xbfe00c00, 0x19c00000, "ldapurs(30:b|h) %wd, " UNSCALED },

    /* Memory tagging. */
    { 0xfffffc00, 0x9adf1000, "irg %pd, %pn" },
    { 0xffe0fc00, 0x9ac01000, "irg %pd, %pn, %xm" },
    { 0xffe0fc00, 0x9ac01400, "gmi %xd, %pn, %xm" },
    { 0xffe0fc1f, 0xbac0001f, "cmpp %pn, %pm" },
    { 0xdfe0fc00, 0x9ac00000, "subp(29:|s) %xd, %pn, %pm" },
    { 0xbfc0c000, 0x91800000, "(30:add|sub)g %pd, %pn, <21-16*16>, <13-10*1>" },
    { 0xffe00c00, 0xd9600000, "ldg %xd, [%pn<+20-12*16>]" },
    { 0xff200c00, 0xd9200400, "st(22:|z)(23:|2)g %pd, [%pn], <-20-12*16>" },
    { 0xff200c00, 0xd9200800, "st(22:|z)(23:|2)g %pd, [%pn<+20-12*16>]" },
    { 0xff200c00, 0xd9200c00, "st(22:|z)(23:|2)g %pd, [%pn, <-20-12*16>]!" },
    { 0xffc00000, 0x68800000, "stgp %xd, %xa, [%pn], <-21-15*16>" },
    { 0xffc00000, 0x69000000, "stgp %xd, %xa, [%pn<+21-15*16>]" },
    { 0xffc00000, 0x69800000, "stgp %xd, %xa, [%pn, <-21-15*16>]!" },

    /* Flags, barriers and traps. */
    { 0xffffff9f, 0xd500401f, "(6-5:cfinv|xaflag|axflag|!)" },
    { 0xffffbc1f, 0x3a00080d, "setf(14:8|16) %wn" },
    { 0xffe07c10, 0xba000400, "rmif %xn, <20-15*1>, <3-0*1>" },
    { 0xffffff9f, 0xd503221f, "(6-5:esb|psb csync|tsb csync)" },
    { 0xffffffff, 0xd503229f, "csdb" },
    { 0xffffffff, 0xd50330ff, "sb" },
    { 0xffff0000, 0x00000000, "udf <15-0*1>" },

    /* SHA-512, SHA-3, SM3 and SM4. */
    { 0xffe0f800, 0xce608000, "sha512h(10:|2) q%nd, q%nn, v%nm.2d" },
    { 0xffe0f800, 0xce608800, "(10:sha512su1|rax1) v%nd.2d, v%nn.2d, v%nm.2d" },
    { 0xfffffc00, 0xcec08000, "sha512su0 v%nd.2d, v%nn.2d" },
    { 0xffc08000, 0xce000000, "(21:eor3|bcax) v%nd.16b, v%nn.16b, v%nm.16b, v%na.16b" },
    { 0xffe00000, 0xce800000, "xar v%nd.2d, v%nn.2d, v%nm.2d, <15-10*1>" },
    { 0xffe08000, 0xce400000, "sm3ss1 v%nd.4s, v%nn.4s, v%nm.4s, v%na.4s" },
    { 0xffe0c000, 0xce408000, "sm3tt(11:1|2)(10:a|b) v%nd.4s, v%nn.4s, v%nm.s[<=13-12>]" },
    { 0xffe0f000, 0xce60c000, "(11-10:sm3partw1|sm3partw2|sm4ekey|!) v%nd.4s, v%nn.4s, v%nm.4s" },
    { 0xfffffc00, 0xcec08400, "sm4e v%nd.4s, v%nn.4s" },

    /* Dot products and matrices. */
    { 0x9fe0f400, 0x0e809400, "(29,11:s|us|u|!)dot v%nd." WORDS ", v%nn." BYTES ", v%nm." BYTES },
    { 0x9fc0f400, 0x0f80e000, "(29:s|u)dot v%nd." WORDS ", v%nn." BYTES ", v%nm.4b[<=11,21>]" },
    { 0xbf40f400, 0x0f00f000, "(23:su|us)dot v%nd." WORDS ", v%nn." BYTES ", v%nm.4b[<=11,21>]" },
    { 0xdfe0f400, 0x4e80a400, "(29,11:s|us|u|!)mmla v%nd.4s, v%nn.16b, v%nm.16b" },
    { 0xbfe0fc00, 0x2e40fc00, "bfdot v%nd." WORDS ", v%nn." HALVES ", v%nm." HALVES },
    { 0xffe0fc00, 0x6e40ec00, "bfmmla v%nd.4s, v%nn.8h, v%nm.8h" },
    { 0xbfe0fc00, 0x2ec0fc00, "bfmlal(30:b|t) v%nd.4s, v%nn.8h, v%nm.8h" },
    { 0xfffffc00, 0x1e634000, "bfcvt h%nd, s%nn" },
    { 0xbffffc00, 0x0ea16800, "bfcvtn(30:|2) v%nd." HALVES ", v%nn.4s" },

    /* Other arithmetic. */
    { 0xfffffc00, 0x1e7e0000, "fjcvtzs %wd, d%nn" },
    { 0xffbe7c00, 0x1e284000, "frint(16:32|64)(15:z|x) (22:s|d)%nd, (22:s|d)%nn" },
    { 0xbf20f400, 0x2e008400,
      "sqrdml(11:a|s)h v%nd." INTEGERS ", v%nn." INTEGERS ", v%nm." INTEGERS },
    { 0xbfc0d400, 0x2f40d000, "sqrdml(13:a|s)h " TWO_HALVES ", " HALF_LANE },
    { 0xbfc0d400, 0x2f80d000, "sqrdml(13:a|s)h v%nd." WORDS ", v%nn." WORDS ", v%nm.s[<=11,21>]" },
    { 0xbf20e400, 0x2e00c400,
      "fcmla v%nd." FLOATS ", v%nn." FLOATS ", v%nm." FLOATS ", #(12-11:0|90|180|270)" },
    { 0xbf20ec00, 0x2e00e400,
      "fcadd v%nd." FLOATS ", v%nn." FLOATS ", v%nm." FLOATS ", #(12:90|270)" },
    { 0xff20f400, 0x7e008400, "sqrdml(11:a|s)h " SCALAR "%nd, " SCALAR "%nn, " SCALAR "%nm" },
    { 0xffc0d400, 0x7f40d000, "sqrdml(13:a|s)h h%nd, h%nn, " HALF_LANE },
    { 0xffc0d400, 0x7f80d000, "sqrdml(13:a|s)h s%nd, s%nn, v%nm.s[<=11,21>]" },
    { 0xbfc09400, 0x2f401000,
      "fcmla v%nd.(30,11:4h|!|8h|8h), v%nn." HALVES ", v%nm.h[<=11,21>]" ROTATION },
    { 0xffe09400, 0x6f801000, "fcmla v%nd.4s, v%nn.4s, v%nm.s[<=11>]" ROTATION },

    /* Half precision. */
    { 0xffc00000, 0x1fc00000, "f(21:|n)m(15:add|sub) h%nd, h%nn, h%nm, h%na" },
    { 0xffe00c00, 0x1ee00800,
      "f(15-12:mul|div|add|sub|max|min|maxnm|minnm|nmul) h%nd, h%nn, h%nm" },
    { 0xffe00c00, 0x1ee00c00, "fcsel h%nd, h%nn, h%nm, (15-12:" CONDITIONS ")" },
    { 0xffe00c00, 0x1ee00400, "fccmp(4:|e) h%nn, h%nm, <3-0*1>, (15-12:" CONDITIONS ")" },
    { 0xffe0fc0f, 0x1ee02000, "fcmp(4:|e) h%nn, h%nm" },
    { 0xfffffc0f, 0x1ee02008, "fcmp(4:|e) h%nn, #0.0" },
    { 0xfffe7c00, 0x1ee04000, "f(16-15:mov|abs|neg|sqrt) h%nd, h%nn" },
    { 0xfffc7c00, 0x1ee44000, "frint(17-15:n|p|m|z|a|!|x|i) h%nd, h%nn" },
    { 0xffe01fe0, 0x1ee01000, "fmov h%nd, <.20-13>" },
    { 0x7fe6fc00, 0x1ee00000, "fcvt(20-19:n|p|m|z)(16:s|u) %fd, h%nn" },
    { 0x7ffefc00, 0x1ee40000, "fcvta(16:s|u) %fd, h%nn" },
    { 0x7ffefc00, 0x1ee20000, "(16:s|u)cvtf h%nd, %fn" },
    { 0x7ffffc00, 0x1ee60000, "fmov %fd, h%nn" },
    { 0x7ffffc00, 0x1ee70000, "fmov h%nd, %fn" },
    { 0xbff8fc00, 0x0f00fc00, "fmov v%nd." HALVES ", <.18-16,9-5>" },
    { 0x9f60c400, 0x0e400400,
      "f(29,23,13-11:maxnm|mla|add|mulx|cmeq|!|max|recps|minnm|mls|sub|!|!|!|min|rsqrts|"
      "maxnmp|!|addp|mul|cmge|acge|maxp|div|minnmp|!|abd|!|cmgt|acgt|minp) " TWO_HALVES
      ", v%nm." HALVES },
    { 0x9f7f8c00, 0x0e798800,
      "(29,23,14-12:frintn|frintm|fcvtns|fcvtms|fcvtas|scvtf|!|!|frintp|frintz|fcvtps|fcvtzs|!|"
      "frecpe|!|!|frinta|frintx|fcvtnu|fcvtmu|fcvtau|ucvtf|!|!|!|frinti|fcvtpu|fcvtzu|!|frsqrte|!|"
      "fsqrt) " TWO_HALVES },
    { 0xdf60c400, 0x5e400400,
      "f(29,23,13-11:!|!|!|mulx|cmeq|!|!|recps|!|!|!|!|!|!|!|rsqrts|"
      "!|!|!|!|cmge|acge|!|!|!|!|abd|!|cmgt|acgt) h%nd, h%nn, h%nm" },
    { 0xdf7f8c00, 0x5e798800,
      "(29,23,14-12:!|!|fcvtns|fcvtms|fcvtas|scvtf|!|!|!|!|fcvtps|fcvtzs|!|frecpe|!|frecpx|"
      "!|!|fcvtnu|fcvtmu|fcvtau|ucvtf|!|!|!|!|fcvtpu|fcvtzu|!|frsqrte) h%nd, h%nn" },
    { 0xdfffcc00, 0x5ef8c800, "fcm(29,13-12:gt|eq|lt|!|ge|le) h%nd, h%nn, #0.0" },
    { 0x9ffffc00, 0x0ef8f800, "f(29:abs|neg) " TWO_HALVES },
    { 0x9fffcc00, 0x0ef8c800, "fcm(29,13-12:gt|eq|lt|!|ge|le) " TWO_HALVES ", #0.0" },
    { 0xbf7fcc00, 0x0e30c800, "f(23:max|min)(13-12:nm|!|!|)v h%nd, v%nn." HALVES },
    { 0xff7fcc00, 0x5e30c800, "f(23,13-12:maxnm|add|!|max|minnm|!|!|min)p h%nd, v%nn.2h" },
    { 0x9fc03400, 0x0f001000, "f(29,15-14:mla|mls|mul|!|!|!|mulx) " TWO_HALVES ", " HALF_LANE },
    { 0xdfc03400, 0x5f001000, "f(29,15-14:mla|mls|mul|!|!|!|mulx) h%nd, h%nn, " HALF_LANE },
    { 0x9f60dc00, 0x0e20cc00,
      "fml(23:a|s)l(29,13:!||2) v%nd." WORDS ", v%nn.(30:2h|4h), v%nm.(30:2h|4h)" },
    { 0x9fc03400, 0x0f800000,
      "fml(14:a|s)l(29,15:|!|!|2) v%nd." WORDS ", v%nn.(30:2h|4h), " HALF_LANE },
    { 0xbfc0f400, 0x0f40f000, "bfdot v%nd." WORDS ", v%nn." HALVES ", v%nm.2h[<=11,21>]" },
    { 0xbfc0f400, 0x0fc0f000, "bfmlal(30:b|t) v%nd.4s, v%nn.8h, " HALF_LANE },
};

bool aarch64_extension_text(uint32_t word, char text[INSN_TEXT_MAX])
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if ((word & encodings[i].mask) == encodings[i].value)
            return syntax_expand(encodings[i].syntax, word, text);
    return false;
}
