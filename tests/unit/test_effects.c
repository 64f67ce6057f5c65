/* What library calls read and write, against their manual pages. */
#include "tests/support/probe.h"

#include "decoder/abi/effects/call_table.h"

enum { TO = 0x10000, FROM = 0x20000, OTHER = 0x30000, STACK = 0x70000 };

struct asked {
    const char *name;
    uint64_t arguments[MAX_ARGUMENTS], result;
    const char *captured[MAX_ARGUMENTS];
    const char *at_to, *at_other; /* strings that the requester knows to be there */
    uint64_t stacked[2];
    bool is_ios, is_x86, is_open, is_cut;
};

static size_t peek_at(void *context, uint64_t address, uint8_t *into, size_t size)
{
    const struct asked *asked = context;
    const char *text = address >= OTHER ? asked->at_other : address < FROM ? asked->at_to : NULL;
    size_t length = text ? strlen(text) + 1 : 0, offset = address & 0xffff;
    if (address >= STACK) {
        text = (const char *)asked->stacked;
        length = sizeof asked->stacked;
    }
    if (offset >= length)
        return 0;
    size = min_u64(size, length - offset);
    memcpy(into, text + offset, size);
    return size;
}

static struct effects effects_for(struct asked *asked)
{
    static struct api_record api;
    struct trace trace = { .arch = arch_find(asked->is_x86 ? ARCH_X86_64 : ARCH_AARCH64),
                           .header.os = asked->is_ios ? OS_IOS : OS_LINUX };
    struct call call = { .kind = CALL_OUTSIDE,
                         .result = asked->result,
                         .base = STACK,
                         .known_arguments = UINT8_MAX,
                         .flags = CALL_HAS_BASE | (asked->is_open ? CALL_OPEN : CALL_HAS_RESULT) };
    memcpy(call.arguments, asked->arguments, sizeof call.arguments);
    api = (struct api_record){ .argument_count = MAX_ARGUMENTS };
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        if (asked->captured[i])
            api.strings[api.string_count++] =
                (struct capture){ (const uint8_t *)asked->captured[i],
                                  (unsigned)strlen(asked->captured[i]), i, .cut = asked->is_cut };
    struct effects effects;
    assert_true(effects_by_name(&trace, asked->name, &call, &api, &(struct peek){ peek_at, asked },
                                &effects));
    return effects;
}

/* Each as KIND ADDRESS+SIZE, with < for "at most" and $ for "to a NUL". */
static void check(struct asked asked, const char *expected)
{
    static const char *const kinds[] = { "read", "copy", "fill", "derived", "outside" };
    static const char *const extents[] = { "", "<", "$" };
    struct effects effects = effects_for(&asked);
    struct text text = { 0 };
    for (const struct effect *effect = effects.list; effect < effects.list + effects.count;
         effect++)
        text_format(&text, "%s%s %llx+%s%llu", text.length ? ", " : "", kinds[effect->kind],
                    (unsigned long long)effect->address, extents[effect->extent],
                    (unsigned long long)effect->size);
    assert_string_equal(text_string(&text), expected);
    text_free(&text);
}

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
    CHECK("fill fffffffffffffffe+2", "memset", { UINT64_MAX - 1, 1, 100 }, .is_x86 = true);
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
    assert_int_equal(effects_for(&asked).value_arguments, 1 << 3);
    CHECK("read 20000+3, derived 10000+8", "snprintf", { TO, 8, FROM }, 12, .captured[2] = "%d");
    CHECK("read 20000+5, read 30000+2, derived 10000+3", "sprintf", { TO, FROM, 2, OTHER }, 2,
          .captured[1] = "%.*s", .at_other = "key");
    CHECK("read 20000+5, read 30000+4, read 70000+16, derived 10000+5", "sprintf", { TO, FROM }, 4,
          .captured[1] = "%d%s", .at_other = "key", .stacked = { 1, OTHER }, .is_ios = true);
    CHECK("read 30000+4, read 20000+14, derived 10000+2, derived 10010+$4", "sscanf",
          { OTHER, FROM, TO, TO + 16, TO + 32 }, 2, .captured = { "1 a", "%hd%*d %7s%ld" });
}

static void rare_conversions_do_not_shift_the_arguments(void **state)
{
    (void)state;
    CHECK("read 20000+6, read 30000+4", "printf", { FROM, OTHER, TO }, .captured[0] = "%m %s",
          .at_other = "key");
    CHECK("read 30000+6, read 20000+12, derived 10000+$6, derived 10010+4", "sscanf",
          { OTHER, FROM, TO, TO + 16 }, 2, .captured = { "ab%12", "%[^]%d]%%%d" });
    CHECK("read 30000+4, read 20000+8, derived 10000+<16, derived 10010+8", "sscanf",
          { OTHER, FROM, TO, TO + 16 }, 2, .captured = { "1 a", "%Lf %ms" });
    static const char *const scans[] = { "%2$d %1$d", "%ls" };
    for (size_t i = 0; i < COUNT_OF(scans); i++)
        assert_true(effects_for(&(struct asked){ "sscanf",
                                                 { OTHER, FROM, TO, TO + 16 },
                                                 2,
                                                 .captured = { "1 2", scans[i] } })
                        .is_partial);
}

static void a_format_owns_up_to_what_it_cannot_list(void **state)
{
    (void)state;
    static const char *const formats[] = { NULL, "%1$s", "%ls", "%f", "%Lf%s" };
    struct asked asked = { "sprintf", { TO, FROM, OTHER }, 3, .at_other = "key" };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        asked.captured[1] = formats[i];
        assert_true(effects_for(&asked).reads_more);
    }
    asked.captured[1] = "%s";
    assert_false(effects_for(&asked).reads_more);
    asked.name = "vsprintf";
    assert_true(effects_for(&asked).reads_more);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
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
