/* views/core: the grammar of names, escaping, texts and offset tables. */
#include "tests/support/probe.h"

#include "decoder/base/bytes.h"
#include "views/core/escape.h"
#include "views/core/tables.h"

#define REFUSED 0xbadbadbad

static uint64_t parsed(bool (*parse)(struct word, uint64_t *), const char *name)
{
    uint64_t value;
    return parse(word_of(name), &value) ? value : REFUSED;
}

static void numbers(void **state)
{
    (void)state;
    assert_int_equal(parsed(parse_decimal, "0010"), 10);
    assert_int_equal(parsed(parse_decimal, "18446744073709551615"), UINT64_MAX);
    assert_int_equal(parsed(parse_address, "10"), 16);
    assert_int_equal(parsed(parse_address, "0XaB"), 0xab);
    assert_int_equal(parsed(parse_address, "00ffffffffffffffff"), UINT64_MAX);
    assert_int_equal(parsed(parse_value, "10"), 10);
    assert_int_equal(parsed(parse_value, "0x10"), 16);
    const char *const bad[] = { "",
                                "0x",
                                "-1",
                                "+1",
                                " 1",
                                "1 ",
                                "g",
                                "@",
                                "0x0x1",
                                "1\xc1",
                                "18446744073709551616",
                                "0x10000000000000000" };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(parsed(parse_decimal, bad[i]), REFUSED);
        assert_int_equal(parsed(parse_address, bad[i]), REFUSED);
        assert_int_equal(parsed(parse_value, bad[i]), REFUSED);
    }
}

static void moments(void **state)
{
    (void)state;
    struct moment moment;
    assert_true(parse_moment(word_stem("042.txt"), &moment) && moment.number == 42 &&
                !moment.after);
    assert_true(parse_moment(word_of("after-42"), &moment) && moment.number == 42 && moment.after);
    assert_true(moment_settle(&moment, 43));
    assert_false(moment_settle(&moment, 42));
    assert_true(parse_moment(word_of("end"), &moment) && moment_settle(&moment, 9));
    assert_true(moment.number == 8 && moment.after);
    assert_false(parse_moment(word_of("end"), &moment) && moment_settle(&moment, 0));
    assert_false(parse_moment(word_of("after-end"), &moment));
    assert_false(parse_moment(word_of("18446744073709551615"), &moment));
}

static void ranges(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t first, last;
    } good[] = { { "1-1", 1, 1 },
                 { "01-20", 1, 20 },
                 { "5-end", 5, UINT64_MAX },
                 { "100+50", 100, 149 },
                 { "9+18446744073709551615", 9, UINT64_MAX } };
    const char *const bad[] = {
        "1", "2-1", "1-", "-1", "1+0", "1+end", "end-end", "1-2-3", "0x1-2"
    };
    struct span span;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_span(word_of(good[i].name), &span));
        assert_true(span.first == good[i].first && span.last == good[i].last);
    }
    assert_true(span_settle(&span, 10) && span.last == 9);
    assert_false(span_settle(&span, 9));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_span(word_of(bad[i]), &span));
    assert_true(name_width(0) == 1 && name_width(1000) == 3 && name_width(1001) == 4);
}

static void percent_signs_in_text(void **state)
{
    (void)state;
    uint8_t bytes[20];
    assert_int_equal(parse_text(word_of("a%2f%00%zz%4%41"), bytes), 9);
    assert_memory_equal(bytes, "a/\0%zz%4A", 9);
    assert_int_equal(parse_text((struct word){ "%41", 2 }, bytes), 2);
}

static void escaping(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "a \"b\"\\\n\t\r\x7f", "a \\\"b\\\"\\\\\\n\\t\\x0d\\x7f" },
        { "\xc3\xbc\xe2\x82\xac\xf0\x9f\x98\x80", "\xc3\xbc\xe2\x82\xac\xf0\x9f\x98\x80" },
        { "\xc2\x9b", "\\xc2\\x9b" },                   /* a terminal's CSI */
        { "\xe2\x80\xae", "\\xe2\\x80\\xae" },          /* right-to-left override */
        { "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },          /* line separator */
        { "\xc0\xaf", "\\xc0\\xaf" },                   /* overlong */
        { "\xed\xa0\x80", "\\xed\\xa0\\x80" },          /* surrogate */
        { "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* past U+10FFFF */
        { "\xe2\x82z\xe2\x82", "\\xe2\\x82z\\xe2\\x82" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = { 0 }, counter = { .counting = true };
        text_escaped(&text, cases[i][0], strlen(cases[i][0]));
        text_escaped(&counter, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(text_string(&text), cases[i][1]);
        assert_int_equal(counter.length, text.length);
        text_free(&text);
    }
}

static void file_names(void **state)
{
    (void)state;
    char name[NAME_MAX_BYTES + 1], raw[300] = { 0 };
    escape_file_name(name, "../a-%\n\xc3\xbc\xff", "", "7", false);
    assert_string_equal(name, "%2E.%2Fa-%25%0A\xc3\xbc%FF");
    escape_file_name(name, "", "", "7", false);
    assert_string_equal(name, "@7");
    escape_file_name(name, "-a", "", "7", true);
    assert_string_equal(name, "%2Da@7");
    escape_file_name(name, memset(raw, 'a', 255), "", "7", false);
    assert_string_equal(name, raw);
    escape_file_name(name, memset(raw, 'a', 256), "", "7", false);
    assert_string_equal(name + 252, "a@7");
    escape_file_name(name, memset(raw, '/', 256), "", "7", false);
    assert_string_equal(name + 249, "%2F@7");
}

static void put_everything(struct text *text)
{
    text_decimal(text, 0);
    text_signed(text, INT64_MIN);
    text_repeat(text, ' ', 2);
    text_decimal(text, UINT64_MAX);
    text_hex(text, 0);
    text_hex(text, 0xf00000000000000a);
    text_count(text, 1, "call");
    text_count(text, 0, "call");
    text_count(text, 2, "class");
    text_hex_bytes(text, (const uint8_t *)"\0\1\2\3\4\5\6\7\xff", 9);
    text_message(text, "\"\\\n");
    text_format(text, "%03d", 7);
}

static void a_text_that_counts_agrees_with_one_that_keeps(void **state)
{
    (void)state;
    struct text text = { 0 }, counter = { .counting = true };
    put_everything(&text);
    put_everything(&counter);
    assert_string_equal(text_string(&text),
                        "0-9223372036854775808  184467440737095516150x0"
                        "0xf00000000000000a1 call0 calls2 classes0001020304050607ff\"\\\\n007");
    assert_int_equal(counter.length, text.length);
    assert_false(text_reserve(&text, SIZE_MAX - 1));
    assert_true(text.failed);
    text_free(&text);
}

/* Key K has lines in every K-th chunk, and key 0 has none. */
static uint64_t bytes_of(size_t key, size_t chunk)
{
    return key && chunk % key == 0 ? (uint64_t)chunk << key % 40 : 0;
}

enum { KEYS = 200, FIRST_CHUNK = 5, END_CHUNK = 700 };

static bool measure(void *context, size_t chunk, struct tally *tally, struct error *error)
{
    (void)context, (void)error;
    for (size_t key = 0; key < KEYS; key++) {
        tally_add(tally, key, bytes_of(key, chunk) / 2);
        tally_add(tally, key, (bytes_of(key, chunk) + 1) / 2);
    }
    return true;
}

static void tables_list_the_chunks_that_have_lines(void **state)
{
    (void)state;
    struct tables tables = { 0 };
    struct measurement measurement = { measure, NULL, FIRST_CHUNK, END_CHUNK, KEYS, 4 };
    assert_true(tables_measure(&tables, &measurement, &(struct task){ 0 }));
    for (size_t key = 0; key < KEYS; key++) {
        struct table_cursor at = { .table = tables_get(&tables, key) };
        uint64_t total = 0;
        for (size_t chunk = FIRST_CHUNK; chunk < END_CHUNK; total += bytes_of(key, chunk++))
            if (bytes_of(key, chunk))
                assert_true(table_next(&at) && at.chunk == chunk &&
                            at.bytes == bytes_of(key, chunk));
        assert_false(table_next(&at));
        assert_int_equal(at.table.total, total);
    }
    tables_free(&tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers),
        cmocka_unit_test(moments),
        cmocka_unit_test(ranges),
        cmocka_unit_test(percent_signs_in_text),
        cmocka_unit_test(escaping),
        cmocka_unit_test(file_names),
        cmocka_unit_test(a_text_that_counts_agrees_with_one_that_keeps),
        cmocka_unit_test(tables_list_the_chunks_that_have_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
