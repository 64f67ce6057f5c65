/* The encodings added since Armv8.0 that programs use and Capstone 4 cannot decode. */
#include "decoder/isa/aarch64.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/base/bytes.h"

/*
 * In a form, `%` and two letters is a register: how to spell it, then its field.
 *
 *     x, w  general    p  general or sp    r  x if the size field says 8 bytes, or else w
 *     g     x if bit 30 is set, or else w  n  the bare number
 *     d     bits 0-4   n  bits 5-9         a  bits 10-14       m  bits 16-20
 *     D, M  the register after d or m      l  bits 16-19
 *
 * `(BITS:A|B|...)` is the choice that those bits number, the highest first; a choice `!` means
 * that the encoding is not an instruction. `<BITS*SCALE>` is those bits as an immediate, signed
 * after a `-`; `<=BITS>` is them as a bare number, and `<+BITS*SCALE>` as a signed offset that is
 * left out when it is zero. BITS is a list such as `22,20-12`.
 */
struct encoding {
    uint32_t mask, value;
    const char *form;
};

#define SIZE "(31-30:b|h||)"
#define OPERATION "(14-12:add|clr|eor|set|smax|smin|umax|umin)"
#define KEY "(11-10:ia|ib|da|db)"
#define UNSCALED "[%pn<+20-12*1>]"
#define WORDS "(30:2s|4s)"
#define BYTES "(30:8b|16b)"
#define HALVES "(30:4h|8h)"
#define INTEGERS "(23-22,30:!|!|4h|8h|2s|4s|!|!)"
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
    { 0xbfc0d400, 0x2f40d000,
      "sqrdml(13:a|s)h v%nd." HALVES ", v%nn." HALVES ", v%nl.h[<=11,21-20>]" },
    { 0xbfc0d400, 0x2f80d000, "sqrdml(13:a|s)h v%nd." WORDS ", v%nn." WORDS ", v%nm.s[<=11,21>]" },
    { 0xbf20e400, 0x2e00c400,
      "fcmla v%nd." FLOATS ", v%nn." FLOATS ", v%nm." FLOATS ", #(12-11:0|90|180|270)" },
    { 0xbf20ec00, 0x2e00e400,
      "fcadd v%nd." FLOATS ", v%nn." FLOATS ", v%nm." FLOATS ", #(12:90|270)" },
};

struct writer {
    uint32_t word;
    const char *form;
    char *at, *end;
};

__attribute__((format(printf, 2, 3))) static void put(struct writer *writer, const char *format,
                                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = writer->end - writer->at;
    writer->at += min_u64(vsnprintf(writer->at, room, format, arguments), room - 1);
    va_end(arguments);
}

static int take_number(struct writer *writer)
{
    char *end;
    long number = strtol(writer->form, &end, 10);
    writer->form = end;
    return (int)number;
}

static bool take(struct writer *writer, char c)
{
    bool found = *writer->form == c;
    writer->form += found;
    return found;
}

static int take_bits(struct writer *writer, bool is_signed)
{
    int value = 0;
    do {
        int high = take_number(writer), low = take(writer, '-') ? take_number(writer) : high;
        for (int bit = high; bit >= low; bit--, is_signed = false) {
            int set = writer->word >> bit & 1;
            value = is_signed ? -set : value * 2 + set;
        }
    } while (take(writer, ','));
    return value;
}

static void put_register(struct writer *writer)
{
    char kind = *writer->form++, field = *writer->form++;
    unsigned shift = field == 'n' ? 5 : field == 'a' ? 10 : strchr("mMl", field) ? 16 : 0;
    unsigned number = (writer->word >> shift & (field == 'l' ? 15 : 31)) + (field < 'a');
    bool narrow = kind == 'w' || (kind == 'r' && writer->word >> 30 != 3) ||
                  (kind == 'g' && !(writer->word >> 30 & 1));
    if (kind == 'n')
        put(writer, "%u", number);
    else if (number == 31)
        put(writer, "%s", kind == 'p' ? "sp" : narrow ? "wzr" : "xzr");
    else
        put(writer, "%c%u", narrow ? 'w' : 'x', number);
}

static bool put_choice(struct writer *writer)
{
    const char *end = strchr(writer->form, ')');
    for (int skip = take_bits(writer, false); skip > 0; skip--)
        writer->form = strchr(writer->form + 1, '|');
    const char *choice = writer->form + 1;
    writer->form = end + 1;
    if (*choice == '!')
        return false;
    put(writer, "%.*s", (int)strcspn(choice, "|)"), choice);
    return true;
}

/* Capstone writes numbers above 9 in hex. */
static void put_immediate(struct writer *writer)
{
    bool is_bare = take(writer, '='), is_offset = take(writer, '+');
    int value = take_bits(writer, is_offset || take(writer, '-'));
    if (take(writer, '*'))
        value *= take_number(writer);
    take(writer, '>');
    if (is_bare)
        put(writer, "%d", value);
    else if (value || !is_offset)
        put(writer, "%s#%s%s%x", is_offset ? ", " : "", value < 0 ? "-" : "",
            abs(value) > 9 ? "0x" : "", (unsigned)abs(value));
}

static bool put_form(struct writer *writer)
{
    while (*writer->form) {
        char c = *writer->form++;
        if (c == '%')
            put_register(writer);
        else if (c == '<')
            put_immediate(writer);
        else if (c != '(')
            put(writer, "%c", c);
        else if (!put_choice(writer))
            return false;
    }
    return true;
}

bool aarch64_extension_text(uint32_t word, char text[INSN_TEXT_MAX])
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if ((word & encodings[i].mask) == encodings[i].value)
            return put_form(
                &(struct writer){ word, encodings[i].form, text, text + INSN_TEXT_MAX });
    return false;
}
