/* strings.txt, search/text, search/bytes and io.txt. */
#include "tests/support/probe.h"

#include "decoder/analysis/memory/shadow.h"
#include "tests/support/accesses.h"

enum { A = 0x500000, B = 0x600000, STORES = FIRST_PC + 0x10, LOADS = FIRST_PC + 0x20 };

static void put(struct builder *b, uint64_t pc, uint64_t address, const char *text, unsigned width)
{
    build_stores(b, pc, address, text, strlen(text) + 1, width);
}

static void strings_are_whole_and_come_once(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    put(b, STORES, A, "user=", 8);
    build_spin(b, 500);
    put(b, STORES + 4, A + 5, "alice", 8);
    LIBRARY(b, API_STRLEN, { A }, 10, { .bytes = "user=alice" });
    LIBRARY(b, API_STRCAT, { A, B }, A, { .argument = 1, .bytes = "&id=7" });
    put(b, STORES, A, "user=anne", 1);
    put(b, STORES, A + 0x100, "user=anne", 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/strings.txt",
                "504 0x500000 15 W \"user=alice&id=7\"\n"
                "504 0x600000 5 R \"&id=7\"\n"
                "514 0x500000 9 W \"user=anne\"\n");
    assert_file(tree, "memory/strings/505-end.txt", "514 0x500000 9 W \"user=anne\"\n");
    tree_close(tree);
}

static void neighbours_stay_apart(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "first password", 14, 8);
    build_spin(b, 500);
    for (size_t at = 14; at--;)
        build_stores(b, STORES + 4, A + 14 + at, &"another secret"[at], 1, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/strings.txt",
                "1 0x500000 14 W \"first password\"\n515 0x50000e 14 W \"another secret\"\n");
    tree_close(tree);
}

static void text_decrypted_in_place_is_whole_though_some_bytes_stay(void **state)
{
    (void)state;
    static const char cipher[] = "/cnffjbeq vf pbeerpg", plain[] = "/password is correct";
    for (int is_downward = 0; is_downward < 2; is_downward++) {
        struct builder *b = builder_new(RECIPE(0));
        put(b, STORES + 4, A, cipher, 1);
        build_spin(b, 500);
        for (size_t i = 0; plain[i]; i++) {
            size_t at = is_downward ? strlen(plain) - 1 - i : i;
            build_loads(b, LOADS, A + at, cipher + at, 1, 1);
            build_stores(b, STORES + 4, A + at, plain + at, 1, 1);
        }
        struct tree *tree = open_built(b);
        assert_file(tree, "memory/strings.txt",
                    "19 0x500000 20 W \"/cnffjbeq vf pbeerpg\"\n"
                    "560 0x500000 20 W \"/password is correct\"\n");
        tree_close(tree);
    }
}

static void cipher_state_is_not_text(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    uint64_t random = 1;
    for (size_t i = 0; i < 100000; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        build_access(b, STORES, (struct step_access)STORE(A + i % 64 * 4, 4, random >> 32));
    }
    build_loads(b, LOADS, B, "the message here", 16, 4);
    build_stores(b, STORES + 4, B + 0x100, " ehtssem egaereh", 16, 4);
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/strings.txt", "100003 0x600000 16 R \"the message here\"\n");
    tree_close(tree);
}

static void the_signer_has_little_but_its_own_strings(void **state)
{
    (void)state;
    struct tree *tree = open_sample("official-android-v9");
    char *text = file_text(tree, "memory/strings.txt");
    /* Four parameters, the format and the key, and three rounds' message and signature. */
    assert_int_equal(count_lines(text), 4 + 2 + 3 * 2);
    assert_non_null(strstr(text, " 16 W \"ki{TPlu-pwo-2024\"\n"));
    assert_non_null(strstr(text, " 32 W \"0hcuLQAJrXq1ZWfCml8xlowXUA7ohAIE\"\n"));
    free(text);
    tree_close(tree);
}

static void bytes_are_found_in_whatever_order_they_came(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A + 64, "/c", 2, 2);
    build_stores(b, STORES, A + 62, "a", 1, 1);
    build_loads(b, LOADS, A + 63, "b", 1, 1);
    build_loads(b, LOADS, A + 62, "ab/c", 4, 4);
    LIBRARY(b, API_MEMCPY, { B, A + 62, 4 }, B);
    build_stores(b, STORES, A + 62, "ab/c", 4, 2);
    LIBRARY(b, API_SNPRINTF, { B, 2, A }, 1, { .argument = 2, .bytes = "%d" });
    build_stores(b, STORES, B + 1, "b", 1, 1);
    struct tree *tree = open_built(b);
    const char *places = "2 0x50003e 4 R\n4 0x600000 4 W\n7 0x50003e 4 W\n";
    assert_file(tree, "search/text/ab%2fc.txt", places);
    assert_file(tree, "search/bytes/61622F63.txt", places);
    assert_file(tree, "search/text/ab%2fc/3-4.txt", "4 0x600000 4 W\n");
    assert_file(tree, "search/text/abc.txt", "");
    tree_close(tree);
}

static void a_call_has_inputs_and_outputs(void **state)
{
    (void)state;
    enum { CALLEE = FIRST_PC + 0x400, TABLE = 0x700000, HEAP = 0x900000 };
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "keyplain", 8, 8);
    build_move(b, 0, A);
    build_move(b, 1, A + 3);
    build_move(b, 2, 0xb400000000000000 | B);
    build_call(b, CALLEE);
    build_prologue(b);
    STEP(b, 0x9b020400, .set = { SET(0, 0) }); /* madd x0, x0, x2, x1 */
    build_loads(b, LOADS, A, "key", 3, 1);
    build_loads(b, LOADS + 4, TABLE, "t", 1, 1);
    build_loads(b, LOADS + 4, TABLE + 2, "u", 1, 1);
    LIBRARY(b, API_MALLOC, { 16 }, HEAP);
    LIBRARY(b, API_MEMCPY, { HEAP, A + 3, 5 }, HEAP);
    LIBRARY(b, API_FREE, { HEAP });
    put(b, STORES, B, "out", 4);
    build_loads(b, LOADS, B, "out", 3, 4);
    LIBRARY(b, API_UNKNOWN);
    b->cpu.pc = CALLEE + 8;
    build_epilogue(b);
    build_return(b);
    build_loads(b, LOADS, B, "O", 1, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "calls/8/io.txt",
                "in x0 0x500000+3 6b6579 |key|\n"
                "in x1 0x500003+5 706c61696e |plain|\n"
                "in - 0x700000+3 74??75 |t.u|\n"
                "out x2 0x600000+4 4f757400 |Out.| unconfirmed\n");
    tree_close(tree);
}

static void enter(struct builder *b)
{
    build_call(b, FIRST_PC + 0x400);
    build_prologue(b);
}

static void leave(struct builder *b)
{
    b->cpu.pc = FIRST_PC + 0x408;
    build_epilogue(b);
    build_return(b);
    build_nops(b, 1);
}

static void what_outside_code_fills_in_is_no_input(void **state)
{
    (void)state;
    enum { HEAP = 0x10000000, COPY = 0x700000, FRESH = 0x800000 };
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, HEAP, "old", 3, 1);
    build_stores(b, STORES, B, "key", 3, 1);
    enter(b);
    build_loads(b, LOADS, HEAP + 8, "was", 3, 1);
    LIBRARY(b, API_UNKNOWN, { HEAP, B, FRESH });
    LIBRARY(b, API_MEMCPY, { COPY, HEAP + 8, 3 }, COPY);
    build_loads(b, LOADS, HEAP, "new", 3, 1);
    build_loads(b, LOADS, B, "key", 3, 1);
    build_loads(b, LOADS, FRESH, "got", 3, 1);
    build_loads(b, LOADS + 4, FRESH + 16, "table", 5, 1);
    leave(b);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "calls/8/io.txt",
                    " 0x10000000+11 ????????????????776173 |........was|\n");
    assert_file_has(tree, "calls/8/io.txt", " 0x600000+3 6b6579 |key|\n");
    assert_file_has(tree, "calls/8/io.txt", " 0x800000+3 ?????? |...|\n");
    assert_file_has(tree, "calls/8/io.txt", " 0x800010+5 7461626c65 |table| unconfirmed\n");
    assert_file_has(tree, "calls/8/io.txt", " 0x700000+3 ?????? |...|\n");
    tree_close(tree);
}

static void a_string_of_unknown_length_replaces_earlier_output(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    enter(b);
    build_stores(b, STORES, A, "previous", 8, 8);
    LIBRARY(b, API_FGETS, { A, 6, B }, A);
    leave(b);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "calls/2/io.txt", " 0x500000+8 ????????????7573 |......us| guessed\n");
    tree_close(tree);
}

static void a_huge_call_is_refused(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    LIBRARY(b, API_MEMSET, { 1ULL << 32, 'a', 1ULL << 40 }, 1ULL << 32);
    struct tree *tree = open_built(b);
    assert_int_equal(path_error(tree, "calls/0/io.txt").kind, ERROR_LIMIT);
    assert_file_exactly(tree, "memory/10000000000+2/end.bin", "aa");
    assert_file(tree, "memory/strings.txt", "");
    tree_close(tree);
}

static void count_eviction(void *count, struct shadow_page *page)
{
    *(size_t *)count += page->cells[0];
}

static void a_full_shadow_gives_up_idle_pages(void **state)
{
    (void)state;
    size_t evicted = 0;
    struct shadow shadow = { 1, 1000, .evict = count_eviction, .context = &evicted };
    for (uint64_t page = 0; page < 5000; page++) {
        uint8_t *cell = shadow_add(&shadow, page * SHADOW_PAGE);
        assert_int_equal(*cell, 0);
        *cell = 1;
    }
    size_t kept = 0;
    for (uint64_t page = 0; page < 5000; page++)
        kept += shadow_find(&shadow, page * SHADOW_PAGE) != NULL;
    assert_int_equal(kept, 1000);
    assert_int_equal(evicted, 4000);
    assert_non_null(shadow_find(&shadow, 4999 * (uint64_t)SHADOW_PAGE));
    shadow_free(&shadow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_whole_and_come_once),
        cmocka_unit_test(neighbours_stay_apart),
        cmocka_unit_test(text_decrypted_in_place_is_whole_though_some_bytes_stay),
        cmocka_unit_test(cipher_state_is_not_text),
        cmocka_unit_test(the_signer_has_little_but_its_own_strings),
        cmocka_unit_test(bytes_are_found_in_whatever_order_they_came),
        cmocka_unit_test(a_call_has_inputs_and_outputs),
        cmocka_unit_test(what_outside_code_fills_in_is_no_input),
        cmocka_unit_test(a_string_of_unknown_length_replaces_earlier_output),
        cmocka_unit_test(a_huge_call_is_refused),
        cmocka_unit_test(a_full_shadow_gives_up_idle_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
