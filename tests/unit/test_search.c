/* search/pc and search/value, against a plain reading of the text of trace.txt. */
#include "tests/support/probe.h"

#include <stdio.h>

#include "decoder/base/bytes.h"
#include "tests/support/story.h"

enum { WORD_MAX = 48, LINE_MAX_BYTES = 1024 };

/* The numbers of a line, as words with no leading zeros. Gives how many. */
typedef size_t line_reader(const char *line, char words[][WORD_MAX]);

static size_t take_hex(const char *at, char word[WORD_MAX])
{
    if (strncmp(at, "0x", 2) != 0)
        return 0;
    size_t length = strspn(at += 2, "0123456789abcdef");
    for (; length > 1 && *at == '0'; length--)
        at++;
    snprintf(word, WORD_MAX, "0x%.*s", (int)length, at);
    return 1;
}

static size_t read_address(const char *line, char words[][WORD_MAX])
{
    return take_hex(strchr(line, ' ') + 1, words[0]);
}

static size_t read_values(const char *line, char words[][WORD_MAX])
{
    size_t count = 0;
    for (const char *at = strchr(line, ';'); at && *at && *at != '#' && *at != '\n'; at++)
        if (*at == '=' || *at == '@')
            count += take_hex(at + 1, words[count]);
    return count;
}

static bool line_has(line_reader *read, const char *line, const char *word)
{
    char copy[LINE_MAX_BYTES], words[LINE_MAX_BYTES / 4][WORD_MAX];
    snprintf(copy, sizeof copy, "%.*s", (int)strcspn(line, "\n"), line);
    for (size_t count = read(copy, words); count--;)
        if (strcmp(words[count], word) == 0)
            return true;
    return false;
}

static void check_search(struct tree *tree, const char *listing, const char *folder,
                         line_reader *read, const char *word)
{
    struct text expected = { 0 };
    for (const char *line = listing; *line; line = strchr(line, '\n') + 1)
        if (line_has(read, line, word))
            text_bytes(&expected, line, strcspn(line, "\n") + 1);
    char path[2 * WORD_MAX];
    snprintf(path, sizeof path, "search/%s/%s.txt", folder, word);
    assert_file_exactly(tree, path, text_string(&expected));
    text_free(&expected);
}

/* Asks for every number in the text, those of the disassembly and the notes too. */
static void check_every_number(struct tree *tree)
{
    char *listing = file_text(tree, "trace.txt");
    struct text asked = { 0 };
    for (const char *at = listing; (at = strstr(at, "0x")); at++) {
        char word[WORD_MAX], key[WORD_MAX + 2];
        take_hex(at, word);
        snprintf(key, sizeof key, "%s ", word);
        if (strstr(text_string(&asked), key))
            continue;
        text_put(&asked, key);
        check_search(tree, listing, "value", read_values, word);
        if (strlen(word) <= strlen("0x") + 16)
            check_search(tree, listing, "pc", read_address, word);
    }
    text_free(&asked);
    free(listing);
    tree_close(tree);
}

static void searches_select_the_lines_that_show_the_number(void **state)
{
    (void)state;
    const struct recipe recipes[] = {
        { 0 },
        { .official = true, .with = WITH_VECTORS | WITH_PC_DELTA | WITH_CALL_META },
        { .x86 = true, .with = WITH_OLD_VALUES },
        { .without = WITH_CODE },
        { .without = WITH_DIFFS, .anchor_every = 5 },
    };
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        struct builder *b = build_story(recipes[i]);
        struct text file = builder_file(b);
        check_every_number(open_bytes(&file, OPTIONS(.chunk_sizes.chunk_items = 9)));
        text_free(&file);
        builder_free(b);
    }
}

static void a_register_has_the_bits_that_the_line_shows(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.x86 = true));
    b->cpu.x[RAX] = 0x1122334455667788;
    STEP(b, CODE("\x88\xe3"), .set = { SET(RBX, 0x77) });           // mov bl, ah
    STEP(b, CODE("\x66\x89\xc3"), .set = { SET(RBX, 0x7788) });     // mov bx, ax
    STEP(b, CODE("\x89\xc3"), .set = { SET(RBX, 0x55667788) });     // mov ebx, eax
    STEP(b, CODE("\x38\xc4"), .set = { SET(EFLAGS, 0x297) });       // cmp ah, al
    STEP(b, CODE("\x90"), .set = { SET(RCX, 0x1122334455667788) }); // changed from outside
    struct tree *tree = open_built(b);
    assert_file(tree, "search/value/0x55667788.txt",
                "2 0x1005 mov ebx, eax ; eax=0x55667788 => ebx=0x55667788\n");
    assert_file(tree, "search/value/0x1122334455667788.txt",
                "4 0x1009 nop ; => rcx=0x1122334455667788\n");
    check_every_number(tree);
}

static void a_value_has_up_to_128_bits(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    STEP(b, 0x3d800020, .memory = { STORE(0x5000, 16, 5, .high = 1) }); // str q0, [x1]
    STEP(b, 0x3d800020, .memory = { STORE(0x5000, 16, 6, .flags = 4) });
    struct tree *tree = open_built(b);
    char *found = file_text(tree, "search/value/18446744073709551621.txt");
    assert_int_equal(count_lines(found), 1);
    assert_non_null(strstr(found, " W16@0x5000=0x10000000000000005\n"));
    assert_file_exactly(tree, "search/value/0X00000000000000010000000000000005.txt", found);
    free(found);
    assert_file(tree, "search/value/5.txt", "");
    assert_file(tree, "search/value/6.txt", "");
    assert_file(tree, "search/value/0x10000000000005000.txt", "");
    assert_file(tree, "search/value/340282366920938463463374607431768211455.txt", "");
    assert_missing(tree, "search/value/340282366920938463463374607431768211456.txt");
    assert_missing(tree, "search/value/0x100000000000000000000000000000000.txt");
    assert_missing(tree, "search/value/ff.txt");
    assert_missing(tree, "search/value/0x.txt");
    tree_close(tree);
}

static void an_address_is_static_or_failing_that_runtime(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.base = 0x401000, .slide = 0x400000));
    build_nops(b, 1);
    build_spin(b, 3);
    struct tree *tree = open_built(b);
    assert_file(tree, "search/pc/1000.txt", "0 0x1000 nop\n");
    assert_file(tree, "search/pc/0x401000.txt", "0 0x1000 nop\n");
    assert_file(tree, "search/pc/0x2000.txt", "");
    assert_missing(tree, "search/pc/main.txt");
    char *cut = file_text(tree, "trace/2-2.txt");
    assert_file_exactly(tree, "search/pc/0x1004/2+1.txt", cut);
    free(cut);
    tree_close(tree);
}

/* Two functions jump to one tail, which so runs in chunks where its owner does not. */
static void an_address_is_found_in_every_function_that_ran_it(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_prologue(b);
    for (uint64_t start = 0x2000; start <= 0x3000; start += 0x1000) {
        build_call(b, start);
        build_prologue(b);
        build_jump(b, 0x3100);
        build_epilogue(b);
        build_return(b);
    }
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes.chunk_items = 1));
    assert_file_has(tree, "functions/sub_2000/trace.txt", " 0x3100 ");
    assert_file_has(tree, "functions/sub_3000/trace.txt", " 0x3100 ");
    check_every_number(tree);
    text_free(&file);
    builder_free(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_select_the_lines_that_show_the_number),
        cmocka_unit_test(a_register_has_the_bits_that_the_line_shows),
        cmocka_unit_test(a_value_has_up_to_128_bits),
        cmocka_unit_test(an_address_is_static_or_failing_that_runtime),
        cmocka_unit_test(an_address_is_found_in_every_function_that_ran_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
