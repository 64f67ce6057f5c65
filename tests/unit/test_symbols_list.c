#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#undef fail /* error.h has one of its own */

#include "decoder/base/bytes.h"
#include "decoder/symbols/names.h"
#include "decoder/symbols/symbols.h"

static struct symbols *parse(const char *text, size_t size, uint64_t base, struct error *error)
{
    return symbols_parse(NULL, 0, (const uint8_t *)text, size, arch_find(ARCH_AARCH64), base,
                         error);
}

/* The list must name just `add` at 0x1a00 and `second` at 0xbcd0. */
static void check_pair(const char *text, size_t size, const char *second)
{
    struct error error = { 0 };
    struct symbols *symbols = parse(text, size, 0, &error);
    assert_string_equal(error.message, "");
    assert_null(symbols_warning(symbols));
    assert_int_equal(symbols_count(symbols), 2);
    assert_non_null(symbols_at(symbols, 0x1a00));
    assert_non_null(symbols_at(symbols, 0xbcd0));
    assert_string_equal(symbols_at(symbols, 0x1a00)->name, "add");
    assert_string_equal(symbols_at(symbols, 0xbcd0)->name, second);
    symbols_close(symbols);
}

#define CXX "a::f<int, b>(char const*, int)"

static void layouts_agree(void **state)
{
    static const char *const lists[] = {
        "1a00 add\nbcd0 " CXX,
        "\xef\xbb\xbf"
        "0x1A00\tadd\r\n\r\n0XBCD0\t" CXX "\r\n",
        "# mine\rAddress Name\r  1a00h   add  \r0bcd0h " CXX "\r",
        "add 0x1a00\n" CXX " = 0xbcd0\n",
        "0x1a00,add\n0xbcd0,\"" CXX "\"\n",
        "size;name;address\n;add;1a00\n;" CXX ";bcd0\n;;\n",
        "\nlib.so:\n0000000000001a00 T add@@V1\n0000000000001a00 t $x\n                 U puts\n"
        "                 w hook\n000000000000bcd0 W " CXX "\n000000000000c000 D counter\n",
        "0000000000001a00 0000000000000010 T add\tadd.c:3\n000000000000bcd0 0000000000000008 "
        "t " CXX,
        "   1: 0000000000001a00    16 FUNC    GLOBAL DEFAULT   12 add\n"
        "   2: 0000000000000000     0 FUNC    GLOBAL DEFAULT  UND puts\n"
        "   3: 000000000000c000     4 OBJECT  GLOBAL DEFAULT   20 counter\n"
        "   4: 000000000000bcd0     8 FUNC    LOCAL  HIDDEN    12 " CXX,
        "Function "
        "name\tSegment\tStart\tLength\tLocals\nadd\t.text\t0000000000001A00\t00000010\t\n" CXX
        "\t.text\t000000000000BCD0\t00000008\t00000020\nputs\textern\t000000000000D000\t00000008\n",
        "add\t.text\t0000000000001A00\t00000010\t\t\tR\t.\n" CXX
        "\t.text\t000000000000BCD0\t00000008",
        "add .text 0000000000001A00 00000010 R . .\n" CXX " .text 000000000000BCD0 00000008 R . .",
        " Start         Length     Name   Class\n 0001:0000000000001A00 00000A2D8H .text  CODE\n"
        " 0002:000000000000C000 000000010H .data  DATA\n\n  Address   Publics by Value\n\n"
        " 0001:0000000000001A00  add\n 0001:0000000000001A08  loc_1A08\n 0001:000000000000BCD0 "
        " " CXX
        "\n 0002:000000000000C000  counter\n\nProgram entry point at 0001:0000000000001A00\n",
        "\"Name\",\"Location\",\"Type\"\n\"add\",\"00001a00\",\"Function\"\n"
        "\"a::f<int\\, b>(char const*\\, int)\",\"ram:0000bcd0\",\"Function\"\n"
        "\"puts\",\"External[0000d000]\",\"External Function\"\n\"n\",\"0000c000\",\"Data "
        "Label\"\n",
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        check_pair(lists[i], strlen(lists[i]), CXX);
}

static void utf16(void **state)
{
    static const uint_least16_t text[] = u"\ufeff1a00 add\r\nbcd0 \u00e9\u4e2d\U0001f600\r\n";
    char bytes[sizeof text];
    (void)state;
    for (unsigned high = 0; high < 2; high++) {
        for (size_t i = 0; i < COUNT_OF(text); i++) {
            bytes[2 * i + high] = (char)(text[i] >> 8);
            bytes[2 * i + !high] = (char)text[i];
        }
        check_pair(bytes, sizeof bytes - 2, "\xc3\xa9\xe4\xb8\xad\xf0\x9f\x98\x80");
        check_pair(bytes + 2, sizeof bytes - 4, "\xc3\xa9\xe4\xb8\xad\xf0\x9f\x98\x80");
    }
}

static void aliases_sizes_and_strays(void **state)
{
    static const char text[] = "1000 T __libc_free\n1000 W cfree\n1000 00000020 T free\nwhat?\n"
                               "2000 sub_2000\n2000 _real_name\n";
    struct error error;
    struct symbols *symbols = parse(text, strlen(text), 0, &error);
    (void)state;
    assert_null(symbols_around(symbols, 0xfff));
    assert_null(symbols_at(symbols, 0x101f));
    assert_string_equal(symbols_around(symbols, 0x101f)->name, "free");
    assert_null(symbols_around(symbols, 0x1020));
    assert_string_equal(symbols_around(symbols, 0x9000)->name, "_real_name");
    assert_string_equal(symbols_warning(symbols),
                        "1 line of the symbol list could not be read, first line 4");
    symbols_close(symbols);
}

static void other_bases(void **state)
{
    static const struct {
        const char *text;
        uint64_t base, address;
        const char *warning;
    } lists[] = {
        { "100001000 f", 0x100000000, 0x100001000, NULL },
        { "101000 f", 0, 0x101000, NULL },
        { "1000 f", 0x100000000, 0x100001000, "offsets" },
        { "Name,Location\nf,00101000", 0, 0x1000, "Ghidra" },
        { "7a3c201000 f", 0, 0x7a3c201000, "far from" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct error error;
        struct symbols *symbols =
            parse(lists[i].text, strlen(lists[i].text), lists[i].base, &error);
        assert_non_null(symbols_at(symbols, lists[i].address));
        if (lists[i].warning)
            assert_non_null(strstr(symbols_warning(symbols), lists[i].warning));
        else
            assert_null(symbols_warning(symbols));
        symbols_close(symbols);
    }
}

static void refusals_name_the_cause(void **state)
{
    static const char *const lists[][2] = {
        { "", "no symbols" },
        { "\nhello there\n", "see line 2" },
        { "10000000000000000 too_high\n", "see line 1" },
        { "Location,Type\n1000,Function\n", "see line 2" },
        { "1000 D counter\n U puts\n", "only data" },
        { "0001:00000000 0010H .plt CODE\n0002:00000000 0010H .text CODE\n0002:00000004 f\n",
          "offsets into segments" },
    };
    struct error error;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_null(parse(lists[i][0], strlen(lists[i][0]), 0, &error));
        assert_non_null(strstr(error.message, lists[i][1]));
    }
    assert_null(
        symbols_open(NULL, "tests/data/images/aarch64.so", arch_find(ARCH_AARCH64), 0, &error));
    assert_string_equal(
        error.message,
        "tests/data/images/aarch64.so: not text (an executable goes with -o image=)");
}

static void many_and_long_names(void **state)
{
    enum { COUNT = 100000, LONG = 10000 };
    char *text = calloc(COUNT, 32), *end = text;
    (void)state;
    assert_non_null(text);
    for (unsigned i = COUNT; i > 0; i--)
        end += sprintf(end, "%x f%u\n", i * 4, i);
    end += sprintf(end, "0 x%0*d", LONG, 0);
    struct error error;
    struct symbols *symbols = parse(text, end - text, 0, &error);
    free(text);
    assert_int_equal(symbols_count(symbols), COUNT + 1);
    assert_string_equal(symbols_around(symbols, 54321 * 4 + 3)->name, "f54321");
    assert_int_equal(strlen(symbols_at(symbols, 0)->name), 4096);
    symbols_close(symbols);
}

static void every_spelling_of_a_stub_gives_its_import(void **state)
{
    static const char list[] =
        "1000 j_memcpy\n1010 .memcpy\n1020 j_.memcpy\n1030 memcpy@plt\n"
        "1040 memcpy@GLIBC_2.14@plt\n1050 thunk_memcpy\n1060 <EXTERNAL>::memcpy\n"
        "1070 sym.imp.memcpy\n1080 __imp_memcpy\n1090 memcpy$plt\n10a0 jump\n";
    struct error error;
    struct symbols *symbols = parse(list, strlen(list), 0, &error);
    (void)state;
    assert_int_equal(symbols_count(symbols), 11);
    for (size_t i = 0; i < 10; i++)
        assert_string_equal(symbols_item(symbols, i)->import, "memcpy");
    assert_string_equal(symbols_item(symbols, 3)->name, "memcpy@plt");
    assert_null(symbols_item(symbols, 10)->import);
    symbols_close(symbols);
}

/* The names are those of c++filt, less parameters and return types. */
static void mangled_names_become_readable(void **state)
{
    static const char *const names[][2] = {
        { "_ZNK6Signer4signEPKc", "Signer::sign" },
        { "_Z3maxIiET_S0_S0_", "max<int>" },
        { "_ZN12_GLOBAL__N_14hideEPFviE.cold", "(anonymous namespace)::hide.cold" },
        { "_Znwm", "operator new" },
        { "_ZN1AclEi", "A::operator()" },
        { "_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()" },
        { "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write::h0123456789abcdef" },
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *name = name_demangled(names[i][0]);
        assert_string_equal(name, names[i][1]);
        free(name);
    }
    assert_null(name_demangled("main"));
    assert_null(name_demangled("_Zbroken"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_stub_gives_its_import),
        cmocka_unit_test(mangled_names_become_readable),
        cmocka_unit_test(layouts_agree),
        cmocka_unit_test(utf16),
        cmocka_unit_test(aliases_sizes_and_strays),
        cmocka_unit_test(other_bases),
        cmocka_unit_test(refusals_name_the_cause),
        cmocka_unit_test(many_and_long_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
