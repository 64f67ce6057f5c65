/* What library calls read and write, against their manual pages. */
#include "tests/support/probe.h"

#include <stdio.h>

#include "decoder/abi/effects/call_table.h"
#include "decoder/base/bytes.h"

enum { TO = 0x10000, FROM = 0x20000, OTHER = 0x30000, STACK = 0x70000 };

struct asked {
    const char *name;
    uint64_t arguments[MAX_ARGUMENTS], result;
    const char *captured[MAX_ARGUMENTS];
    const char *at_to, *at_other; /* strings that the requester knows to be there */
    const char *at_to_later;      /* and one that later reads show */
    uint64_t stacked[8];
    double real;
    enum arch_id arch;
    bool is_ios, is_open, is_cut, is_system;
};

static void peek_at(void *context, enum peek_time time, uint64_t address, int16_t *values,
                    size_t size)
{
    const struct asked *asked = context;
    const char *text = address >= OTHER ? asked->at_other : address < FROM ? asked->at_to : NULL;
    if (time == PEEK_AFTER)
        text = address < FROM ? asked->at_to_later : NULL;
    size_t length = text ? strlen(text) + 1 : 0, offset = address & 0xffff;
    if (address >= STACK) {
        text = (const char *)asked->stacked;
        length = sizeof asked->stacked;
    }
    for (size_t i = 0; i < size && offset + i < length; i++)
        values[i] = (uint8_t)text[offset + i];
}

/* The result lasts until the next call. */
static const struct effects *effects_for(struct asked *asked)
{
    static struct effects effects;
    const struct arch *arch = arch_find(asked->arch ? asked->arch : ARCH_AARCH64);
    struct observed_call call = { .abi =
                                      abi_find(arch, asked->is_ios ? SYSTEM_DARWIN : SYSTEM_LINUX),
                                  .result = asked->result,
                                  .stack = STACK,
                                  .argument_count = MAX_ARGUMENTS,
                                  .has_result = !asked->is_open,
                                  .is_open = asked->is_open,
                                  .is_system = asked->is_system };
    call.known_arguments = (uint16_t)((1U << call.abi->argument_count) - 1);
    memcpy(call.arguments, asked->arguments, sizeof call.arguments);
    memcpy(call.reals, &asked->real, sizeof asked->real);
    call.known_arguments |= asked->real != 0 ? 1 << FIRST_REAL : 0;
    for (uint8_t i = 0; i < (uint8_t)MAX_ARGUMENTS; i++)
        if (asked->captured[i])
            call.strings[call.string_count++] =
                (struct captured_string){ (const uint8_t *)asked->captured[i],
                                          (unsigned)strlen(asked->captured[i]), i, asked->is_cut };
    assert_true(effects_find(asked->name, &call, &(struct peek){ peek_at, asked }, &effects));
    return &effects;
}

/* Each as KIND ADDRESS+SIZE, with < for "at most" and $ for "to a NUL". */
static void check_list(const struct effect *effect, unsigned count, const char *expected)
{
    static const char *const kinds[] = {
        "read", "copy", "fill", "converted", "derived", "outside"
    };
    static const char *const extents[] = { "", "<", "$" };
    struct text text = { 0 };
    for (; count; count--, effect++)
        text_format(&text, "%s%s %llx+%s%llu", text.length ? ", " : "", kinds[effect->kind],
                    (unsigned long long)effect->address, extents[effect->extent],
                    (unsigned long long)effect->size);
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

static void check(struct asked asked, const char *expected)
{
    const struct effects *effects = effects_for(&asked);
    check_list(effects->list, effects->count, expected);
}

/* The bytes that the call's pieces or writes put at TO, with `?` for unknown ones and `|` for NUL.
 */
static void check_output(struct asked asked, const char *expected)
{
    const struct effects *effects = effects_for(&asked);
    const struct effect *effect = effects->piece_count ? effects->pieces : effects->list;
    char output[256] = { 0 };
    for (unsigned left = effects->piece_count ? effects->piece_count : effects->count; left;
         left--, effect++) {
        for (uint64_t i = 0; effect->kind != EFFECT_READ && i < effect->size; i++) {
            int value = effect_byte(effect, i);
            assert_in_range(effect->address + i, TO, TO + sizeof output - 2);
            output[effect->address + i - TO] = (char)(value < 0 ? '?' : value ? value : '|');
        }
    }
    assert_string_equal(output, expected);
}

#define OUTPUT(expected, ...) check_output((struct asked){ .name = __VA_ARGS__ }, expected)
#define CHECK(expected, ...) check((struct asked){ .name = __VA_ARGS__ }, expected)

static void every_name_is_found_and_reads_come_first(void **state)
{
    (void)state;
    const struct call_spec *spec;
    for (size_t i = 0; (spec = call_table_at(i)); i++) {
        assert_ptr_equal(call_table_find(spec->name), spec);
        for (size_t k = 1; k < MAX_RANGES && spec->ranges[k].measure; k++)
            assert_true(spec->ranges[k].kind != EFFECT_READ ||
                        spec->ranges[k - 1].kind == EFFECT_READ);
    }
    assert_null(call_table_find("CallVoidMethod"));
}

static void sizes_come_from_arguments_and_results(void **state)
{
    (void)state;
    CHECK("read 20000+9, copy 10000+9", "memcpy", { TO, FROM, 9 });
    CHECK("read 20000+9, copy 10000+9", "__memcpy_chk@plt", { TO, FROM, 9, 64 });
    CHECK("read 10000+9, copy 20000+9", "bcopy", { TO, FROM, 9 });
    CHECK("", "memcpy", { TO, FROM, 0 });
    CHECK("fill 30000+12", "calloc", { 3, 4 }, OTHER);
    CHECK("", "calloc", { 1ULL << 40, 1ULL << 40 }, OTHER);
    CHECK("outside 10000+5", "read", { 3, TO, 100 }, 5);
    CHECK("", "read", { 3, TO, 100 }, UINT64_MAX);
    CHECK("outside 10000+<100", "read", { 3, TO, 100 }, .is_open = true);
    CHECK("outside 10000+24", "fread", { TO, 8, 10, OTHER }, 3);
    CHECK("outside 10000+40", "GetIntArrayRegion", { OTHER, 1, 0, 0xabcd0000000a, TO });
    CHECK("read 20000+7, derived 10000+20", "CC_SHA1", { FROM, 7, TO });
    CHECK("read 20000+16, derived 10000+<244", "AES_set_encrypt_key", { FROM, 128, TO });
    CHECK("read 20000+16, read 30000+5, derived 10000+<32", "CCCrypt",
          { 0, 0, 0, FROM, 16, 0, OTHER, 5 }, .stacked = { TO, 32 });
}

static void addresses_lose_their_tags_and_never_wrap(void **state)
{
    (void)state;
    CHECK("fill 10000+4", "memset", { 0xb400000000000000 | TO, 1, 4 });
    CHECK("fill fffffffffffffe+2", "memset", { UINT64_MAX - 1, 1, 100 });
    CHECK("fill fffffffffffffffe+2", "memset", { UINT64_MAX - 1, 1, 100 }, .arch = ARCH_X86_64);
}

static void strings_end_where_they_are_known_to(void **state)
{
    (void)state;
    CHECK("read 20000+4, copy 10000+4", "strcpy", { TO, FROM }, .captured[1] = "abc");
    CHECK("read 20000+$4096, copy 10000+$4097", "strcpy", { TO, FROM }, .captured[1] = "abc",
          .is_cut = true);
    CHECK("read 20000+4, copy 10000+4, fill 10004+6", "strncpy", { TO, FROM, 10 },
          .captured[1] = "abc");
    CHECK("read 20000+2, copy 10000+2", "strncpy", { TO, FROM, 2 }, .captured[1] = "abc");
    CHECK("read 20000+2, copy 10000+2, fill 10002+1", "strlcpy", { TO, FROM, 3 },
          .captured[1] = "abcd");
    CHECK("read 10000+3, read 20000+4, copy 10002+4", "strcat", { TO, FROM }, .captured[1] = "abc",
          .at_to = "xy");
    CHECK("read 10000+$4096, read 20000+4, derived 10000+$4100", "strcat", { TO, FROM },
          .captured[1] = "abc");
    CHECK("read 10000+3, read 20000+2, copy 10002+2, fill 10004+1", "strncat", { TO, FROM, 2 },
          .captured[1] = "abc", .at_to = "xy");
    CHECK("read 10000+3, read 20000+2, copy 10002+2, fill 10004+1", "strlcat", { TO, FROM, 5 },
          .captured[1] = "abc", .at_to = "xy");
    CHECK("read 20000+4, copy 30000+4", "strdup", { FROM }, OTHER, .captured[0] = "abc");
    CHECK("read 20000+5001", "strlen", { FROM }, 5000);
}

static void formats_say_what_the_arguments_are(void **state)
{
    (void)state;
    struct asked asked = {
        "snprintf", { TO, 64, FROM, 144, OTHER }, 12, .captured[2] = "%5ld%%%f%s", .at_other = "key"
    };
    check(asked, "read 20000+11, read 30000+4, derived 10000+13");
    assert_int_equal(effects_for(&asked)->value_arguments, 1 << 3 | 1 << FIRST_REAL);
    CHECK("read 20000+3, derived 10000+8", "snprintf", { TO, 8, FROM }, 12, .captured[2] = "%d");
    CHECK("read 20000+5, read 30000+2, derived 10000+3", "sprintf", { TO, FROM, 2, OTHER }, 2,
          .captured[1] = "%.*s", .at_other = "key");
    CHECK("read 20000+5, read 30000+4, read 70000+16, derived 10000+5", "sprintf", { TO, FROM }, 4,
          .captured[1] = "%d%s", .at_other = "key", .stacked = { 1, OTHER }, .is_ios = true);
    CHECK("read 30000+6, read 20000+14, converted 10000+2, copy 10010+1, fill 10011+1", "sscanf",
          { OTHER, FROM, TO, TO + 16, TO + 32 }, 2, .captured = { "1 2 a", "%hd%*d %7s%ld" });
}

static void rare_conversions_do_not_shift_the_arguments(void **state)
{
    (void)state;
    CHECK("read 20000+6, read 30000+4", "printf", { FROM, OTHER, TO }, 12, .captured[0] = "%m %s",
          .at_other = "key");
    CHECK("read 30000+6, read 20000+12, copy 10000+2, fill 10002+1, converted 10010+4", "sscanf",
          { OTHER, FROM, TO, TO + 16 }, 2, .captured = { "ab%12", "%[^]%d]%%%d" });
    CHECK("read 30000+4, read 20000+8, converted 10000+<16, converted 10010+8", "sscanf",
          { OTHER, FROM, TO, TO + 16 }, 2, .captured = { "1 a", "%Lf %ms" });
    static const char *const scans[] = { "%2$d %1$d", "%ls" };
    for (size_t i = 0; i < COUNT_OF(scans); i++)
        assert_true(effects_for(&(struct asked){ "sscanf",
                                                 { OTHER, FROM, TO, TO + 16 },
                                                 2,
                                                 .captured = { "1 2", scans[i] } })
                        ->is_partial);
}

static void a_format_owns_up_to_what_it_cannot_list(void **state)
{
    (void)state;
    static const char *const formats[] = { NULL, "%1$s", "%ls", "%Lf%s" };
    struct asked asked = { "sprintf", { TO, FROM, OTHER }, 3, .at_other = "key" };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        asked.captured[1] = formats[i];
        assert_true(effects_for(&asked)->reads_more);
    }
    asked.captured[1] = "%s";
    assert_false(effects_for(&asked)->reads_more);
    asked.name = "vsprintf";
    assert_true(effects_for(&asked)->reads_more);
}

static void every_librarys_spelling_finds_its_row(void **state)
{
    (void)state;
    static const char *const spellings[][2] = {
        { "__memcpy_aarch64_simd", "memcpy" },
        { "__memmove_avx_unaligned_erms", "memmove" },
        { "__memset_chk_avx2_unaligned", "memset" },
        { "__snprintf_chk", "snprintf_chk" },
        { "__strlen_sse2", "strlen" },
        { "__GI___libc_malloc", "malloc" },
        { "_IO_fgets", "fgets" },
        { "__isoc99_sscanf", "sscanf" },
        { "__platform_memmove", "memmove" },
        { "__aeabi_memcpy8", "aeabi_memcpy" },
        { "_Znwm", "operator new" },
        { "read_nocancel", "read" },
        { "strcmp@GLIBC_2.17", "strcmp" },
        { "__strncpy_chk2", "strncpy" },
        { "strtok_r", "strtok_r" },
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_ptr_equal(call_table_lookup(spellings[i][0]), call_table_find(spellings[i][1]));
    static const char *const strangers[] = { "read_config", "memcpy_s", "__fgets_chk", "free_list",
                                             "" };
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        assert_null(call_table_lookup(strangers[i]));
}

static void sizes_follow_the_algorithm_the_mode_and_the_system(void **state)
{
    (void)state;
    CHECK("read 20000+16, read 30000+5, derived 10000+32", "CCHmac", { 2, FROM, 16, OTHER, 5, TO });
    CHECK("read 20000+16, read 30000+5, derived 10000+20", "CCHmac", { 0, FROM, 16, OTHER, 5, TO });
    CHECK("read 30000+8, read 30100+16, read 20000+20, derived 30100+16, derived 10000+32",
          "AES_cbc_encrypt", { FROM, TO, 20, OTHER, OTHER + 256, 1 });
    CHECK("read 30000+8, read 30100+16, read 20000+32, derived 30100+16, derived 10000+20",
          "AES_cbc_encrypt", { FROM, TO, 20, OTHER, OTHER + 256, 0 });
    CHECK("outside 10000+<16, outside 30000+8", "gettimeofday", { TO, 0, OTHER }, .is_ios = true,
          .is_system = true);
    CHECK("outside 10000+<16", "gettimeofday", { TO, 0, OTHER }, .is_ios = true);
    CHECK("outside 10000+<16", "gettimeofday", { TO, 0, OTHER }, .is_system = true);
    CHECK("read 30000+8, read 20000+20, derived 10000+16, outside 70000+4, derived 30000+8",
          "EVP_EncryptUpdate", { OTHER, TO, STACK, FROM, 20 }, 1, .stacked = { 16 });
}

static void arm_has_small_words_and_few_registers(void **state)
{
    (void)state;
    CHECK("outside 10000+7", "GetByteArrayRegion", { OTHER, 1, 0, 7 }, .stacked = { TO },
          .arch = ARCH_ARM);
    CHECK("outside 10000+8", "clock_gettime", { 0, TO }, .arch = ARCH_ARM);
    CHECK("fill 10000+9", "__aeabi_memset", { TO, 9, 'x' }, .arch = ARCH_ARM);
    OUTPUT("-1 4294967298 7|", "snprintf", { TO, 64, FROM, UINT32_MAX }, 15,
           .captured[2] = "%ld %lld %d", .stacked = { 0x100000002, 7 }, .arch = ARCH_ARM);
}

static void results_and_later_reads_tell_where_strings_end(void **state)
{
    (void)state;
    CHECK("read 20000+6, copy 10000+6", "stpcpy", { TO, FROM }, TO + 5);
    CHECK("read 20000+6, copy 10000+6", "strlcpy", { TO, FROM, 64 }, 5);
    CHECK("read 20000+4, copy 10000+4", "strcpy", { TO, FROM }, .at_to_later = "abc");
    CHECK("outside 10000+5", "fgets", { TO, 100, OTHER }, TO, .at_to_later = "abc\n");
    CHECK("read 10000+$4, read 20000+4", "strcmp", { TO, FROM }, 1, .captured[1] = "abc");
    CHECK("read 10000+4, read 20000+4", "strcmp", { TO, FROM }, 0, .captured[1] = "abc");
    CHECK("read 10000+8", "strchr", { TO, '=' }, TO + 7);
    CHECK("read 20000+6, read 10000+9", "printf", { FROM, TO }, 11, .captured[0] = "<%s>\n");
    CHECK("read 20000+6, read 10000+$11, read 10100+$11", "printf", { FROM, TO, TO + 256 }, 11,
          .captured[0] = "%s=%s");
}

static void a_token_ends_in_a_new_nul(void **state)
{
    (void)state;
    CHECK("read 70000+8, read 20000+3, read 10000+3, derived 70000+8, fill 10002+1", "strsep",
          { STACK, FROM }, TO, .captured[1] = ",;", .at_to = "ab;c");
    CHECK("read 70000+8, read 20000+2, read 10000+3, derived 70000+8", "strsep", { STACK, FROM },
          TO, .captured[1] = ",", .at_to = "ab");
    CHECK("read 20000+2, read 10000+$4096, fill 10000+<4096", "strtok", { 0, FROM }, TO,
          .captured[1] = ",");
}

/* The C library that the test runs on says what is right. */
#define SAME_AS_LIBC(format, value)                                                                \
    do {                                                                                           \
        char text[64];                                                                             \
        int length = snprintf(text, sizeof text, format "|", value) - 1;                           \
        OUTPUT(text, "sprintf", { TO, FROM, (uint64_t)(int64_t)(value) }, (uint64_t)length,        \
               .captured[1] = (format), .real = (double)(value));                                  \
    } while (0)

static void numbers_are_printed_as_the_c_library_does(void **state)
{
    (void)state;
    SAME_AS_LIBC("n=%d;", -42);
    SAME_AS_LIBC("%+08d", 42);
    SAME_AS_LIBC("% -6d%%", 42);
    SAME_AS_LIBC("%8.5d", -42);
    SAME_AS_LIBC("[%.0d]", 0);
    SAME_AS_LIBC("%#010x", 0xbeef);
    SAME_AS_LIBC("%#X", 0xbeef);
    SAME_AS_LIBC("%#o", 8);
    SAME_AS_LIBC("%02hhx", (signed char)-1);
    SAME_AS_LIBC("%hd", (short)-2);
    SAME_AS_LIBC("%u", -1);
    SAME_AS_LIBC("%lld", -5000000000LL);
    SAME_AS_LIBC("%5c", 'x');
    SAME_AS_LIBC("%09.2f", -3.14159);
    SAME_AS_LIBC("%E", 31415.9);
    SAME_AS_LIBC("%g", 0.00001);
}

static void the_result_places_what_is_known_of_the_output(void **state)
{
    (void)state;
    OUTPUT("u=??????&t=17|", "snprintf", { TO, 64, FROM, OTHER, 17 }, 13,
           .captured[2] = "u=%s&t=%d");
    OUTPUT("u=???|", "snprintf", { TO, 6, FROM, OTHER, 17 }, 13, .captured[2] = "u=%s&t=%d");
    OUTPUT("<???????:5>|", "sprintf", { TO, FROM, OTHER, OTHER + 64, 5 }, 11,
           .captured[1] = "<%s,%s:%d>");
    OUTPUT("  ab,c  |", "sprintf", { TO, FROM, OTHER, 3, OTHER + 64 }, 8,
           .captured = { NULL, "%4s,%-*s", "ab", NULL, "c" });
    /* The result shows that the string is no longer what it was seen to be. */
    OUTPUT("?????:1|", "sprintf", { TO, FROM, OTHER, 1 }, 7, .captured[1] = "%s:%d",
           .at_other = "old");
    /* Another locale's number. */
    OUTPUT("?????|", "sprintf", { TO, FROM, 1000 }, 5, .captured[1] = "%d");
}

static void a_va_list_is_read_and_may_be_changed(void **state)
{
    (void)state;
    struct asked asked = { "vsprintf",
                           { TO, FROM, STACK },
                           5,
                           .captured[1] = "%d %s",
                           .at_other = "key",
                           .stacked = { 48ULL << 32 | 40, STACK + 48, STACK - 8, 0, 7, 0, OTHER },
                           .arch = ARCH_X86_64 };
    check(asked, "read 20000+6, read 30000+4, read 70020+24, outside 70000+<24, derived 10000+6");
    assert_false(effects_for(&asked)->reads_more);
    assert_int_equal(effect_byte(&effects_for(&asked)->pieces[0], 0), '7');
    OUTPUT("9|", "vsprintf", { TO, FROM, STACK }, 1, .captured[1] = "%d", .stacked = { 9 },
           .is_ios = true);
}

static void a_scan_stores_no_more_than_its_text_has(void **state)
{
    (void)state;
    OUTPUT("abc", "sscanf", { OTHER, FROM, TO }, 1, .captured = { "abc", "%5c" });
    CHECK("read 30000+$4096, read 20000+4, derived 10000+<5", "sscanf", { OTHER, FROM, TO }, 1,
          .captured[1] = "%5c");
    OUTPUT("A|||key|", "sscanf", { OTHER, FROM, TO, TO + 4 }, 2,
           .captured = { "id: 41 key=1", "id:%x %[a-z]" });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_librarys_spelling_finds_its_row),
        cmocka_unit_test(sizes_follow_the_algorithm_the_mode_and_the_system),
        cmocka_unit_test(arm_has_small_words_and_few_registers),
        cmocka_unit_test(results_and_later_reads_tell_where_strings_end),
        cmocka_unit_test(a_token_ends_in_a_new_nul),
        cmocka_unit_test(numbers_are_printed_as_the_c_library_does),
        cmocka_unit_test(the_result_places_what_is_known_of_the_output),
        cmocka_unit_test(a_va_list_is_read_and_may_be_changed),
        cmocka_unit_test(a_scan_stores_no_more_than_its_text_has),
        cmocka_unit_test(every_name_is_found_and_reads_come_first),
        cmocka_unit_test(sizes_come_from_arguments_and_results),
        cmocka_unit_test(addresses_lose_their_tags_and_never_wrap),
        cmocka_unit_test(strings_end_where_they_are_known_to),
        cmocka_unit_test(formats_say_what_the_arguments_are),
        cmocka_unit_test(rare_conversions_do_not_shift_the_arguments),
        cmocka_unit_test(a_format_owns_up_to_what_it_cannot_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
