/* strings.txt shows what lay there when it was used. */
#include "tests/support/probe.h"

#include "tests/support/accesses.h"

enum { A = 0x500000, B = 0x600000 };
enum {
    FILL = FIRST_PC + 0x10,
    READ = FILL + 4,
    EDIT = FILL + 8,
    USE = FILL + 12,
    COPY = FILL + 16
};

/* The texts of strings.txt, one a line. */
static void assert_texts(struct builder *b, const char *expected)
{
    struct tree *tree = open_built(b);
    char *lines = file_text(tree, "memory/strings.txt");
    struct text texts = { 0 };
    for (const char *at = lines; (at = strchr(at, '"')); at = strchr(at, '\n'))
        text_format(&texts, "%.*s\n", (int)strcspn(at, "\n") - 2, at + 1);
    assert_string_equal(text_string(&texts), expected);
    text_free(&texts);
    free(lines);
    tree_close(tree);
}

static void swap(struct builder *b, char *text, size_t i, size_t k)
{
    char first = text[i];
    build_loads(b, READ, A + i, text + i, 1, 1);
    build_loads(b, READ, A + k, text + k, 1, 1);
    text[i] = text[k], text[k] = first;
    build_stores(b, EDIT, A + i, text + i, 1, 1);
    build_stores(b, EDIT, A + k, text + k, 1, 1);
}

static void a_shuffled_alphabet_is_whole_each_time_that_it_is_used(void **state)
{
    (void)state;
    char text[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct builder *b = builder_new(RECIPE(0));
    struct text expected = { 0 };
    uint64_t seed = 1;
    build_stores(b, FILL, A, text, 64, 8);
    text_format(&expected, "%s\n", text);
    for (unsigned round = 0; round < 2; round++) {
        for (size_t i = 63; i; i--)
            swap(b, text, i, random_below(&seed, i + 1));
        for (size_t i = 0; i < 64; i += 5)
            build_loads(b, USE, A + i, text + i, 1, 1);
        text_format(&expected, "%s\n", text);
    }
    assert_texts(b, text_string(&expected));
    text_free(&expected);
}

static void text_that_is_reversed_or_partly_replaced_is_whole(void **state)
{
    (void)state;
    char text[] = "drowssap terces ym";
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, FILL, A, text, sizeof text, 1);
    for (size_t i = 0, k = strlen(text) - 1; i < k; i++, k--)
        swap(b, text, i, k);
    assert_texts(b, "drowssap terces ym\nmy secret password\n");

    static const char path[] = "com.example.signer.Native";
    b = builder_new(RECIPE(0));
    build_stores(b, FILL, A, path, sizeof path, 8);
    for (size_t i = 0; path[i]; i++) {
        build_loads(b, READ, A + i, path + i, 1, 1);
        if (path[i] == '.')
            build_stores(b, EDIT, A + i, "/", 1, 1);
    }
    assert_texts(b, "com.example.signer.Native\ncom/example/signer/Native\n");
}

static void what_is_left_over_in_a_buffer_is_not_glued_on(void **state)
{
    (void)state;
    static const char old[] = "select name from users order by score", now[] = "drop the table";
    char mixed[sizeof old];
    memcpy(mixed, old, sizeof old);
    memcpy(mixed, now, sizeof now - 1);
    for (unsigned way = 0; way < 3; way++) {
        struct builder *b = builder_new(RECIPE(.with = WITH_CALL_META));
        build_stores(b, FILL, A, old, sizeof old, 8);
        build_loads(b, READ, A, old, sizeof old, 1);
        build_spin(b, 100);
        build_stores(b, EDIT, A, now, strlen(now), way ? 8 : 1);
        build_spin(b, 100);
        for (size_t at = 0; way == 1 && at < 32; at += 8) {
            build_loads(b, USE, A + at, mixed + at, 8, 8);
            build_stores(b, COPY, B + at, mixed + at, 8, 8);
        }
        if (way == 2)
            LIBRARY(b, API_MEMCPY, { B, A, 32 }, B);
        struct tree *tree = open_built(b);
        assert_file_has(tree, "memory/strings.txt", " 14 W \"drop the table\"\n");
        assert_file_lacks(tree, "memory/strings.txt", "tableom");
        tree_close(tree);
    }
}

static void utf16_is_shown_as_text_with_its_length_in_bytes(void **state)
{
    (void)state;
    static const uint8_t wide[] = "P\0a\0s\0s\0w\0\xf6\0r\0t\0:\0 \0s\0e\0c\0r\0e\0t\0\0";
    for (unsigned width = 1; width <= 8; width *= 2) {
        struct builder *b = builder_new(RECIPE(0));
        build_stores(b, FILL, A, wide, sizeof wide, width);
        for (uint64_t i = 0; i < 64; i++)
            build_access(b, EDIT, (struct step_access)STORE(B + 2 * i, 2, i));
        struct tree *tree = open_built(b);
        assert_file_has(tree, "memory/strings.txt", " 0x500000 32 W \"Passwört: secret\"\n");
        assert_file_lacks(tree, "memory/strings.txt", "0x6000");
        tree_close(tree);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shuffled_alphabet_is_whole_each_time_that_it_is_used),
        cmocka_unit_test(text_that_is_reversed_or_partly_replaced_is_whole),
        cmocka_unit_test(what_is_left_over_in_a_buffer_is_not_glued_on),
        cmocka_unit_test(utf16_is_shown_as_text_with_its_length_in_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
