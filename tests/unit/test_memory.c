/* memory/BUFFER/ and regions.txt, on traces whose memory is known by construction. */
#include "tests/support/probe.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/analysis/memory/footprint.h"
#include "tests/support/accesses.h"

enum { A = 0x500000, B = 0x600000, STORES = FIRST_PC + 0x10, LOADS = FIRST_PC + 0x20 };

#define TAG 0xb400000000000000

static void formatted_text_replaces_the_zeros_before_it(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "\0\0\0\0\0\0\0", 8, 8);
    LIBRARY(b, API_SNPRINTF, { A, 8, B }, 3, { .argument = 2, .bytes = "%d" });
    build_loads(b, LOADS, A, "14", 2, 1);
    struct tree *tree = open_built(b);
    assert_file_exactly(tree, "memory/500000+6/after-1",
                        "0x500000  31 34 ?? 00 00 00                                |14....|\n"
                        "source 0x500000+4 written by 1 0x11c0 snprintf\n"
                        "source 0x500004+2 written by 0 0x1010\n");
    assert_file_has(tree, "memory/500000+6/1.txt", "00 00 00 00 00 00 |");
    assert_file(tree, "memory/500002+1/history.txt",
                "0 0x1010 W 0x500000 8 0x0 0000000000000000 |........|\n"
                "1 0x11c0 W 0x500000 4 ? ? || # snprintf(0x500000, 0x8, 0x600000 \"%d\") = 0x3\n");
    tree_close(tree);
}

static void unknown_calls_make_doubt(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "abc", 3, 4);
    LIBRARY(b, API_UNKNOWN);
    LIBRARY(b, API_UNKNOWN);
    build_loads(b, LOADS, A, "aX", 2, 2);
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/500000+3/1.txt",
                "0x500000 61 62 63 |abc|\nsource 0x500000+3 written by 0 0x1010\n");
    assert_file(tree, "memory/500000+3/3.txt",
                "0x500000 61 ?? 63 |a.c|\n"
                "source 0x500000+1 written by 0 0x1010\n"
                "source 0x500001+1 changed unseen before 5 0x1020\n"
                "source 0x500002+1 written by 0 0x1010 unconfirmed\n");
    assert_file_has(tree, "memory/500000+3/4.txt", "source 0x500001+1 read later by 5 0x1020\n");
    assert_file_exactly(tree, "memory/500000+3/4.bin", "aXc");
    tree_close(tree);
}

static void copies_are_followed_both_ways(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "ab", 2, 2);
    LIBRARY(b, API_MEMCPY, { B, A, 4 }, B);
    build_loads(b, LOADS, B + 2, "cd", 2, 2);
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/600000+4/end.txt",
                "0x600000 61 62 63 64 |abcd|\n"
                "source 0x600000+4 written by 1 0x1088 memcpy from 0x500000\n");
    assert_file_has(tree, "memory/500000+4/1.txt",
                    "source 0x500002+2 copied later by 1 0x1088 memcpy\n");
    assert_file_exactly(tree, "memory/500000+4/1.bin", "abcd");
    tree_close(tree);
}

static void old_values_and_the_image_tell_of_untouched_bytes(void **state)
{
    (void)state;
    struct builder *b = builder_new(
        RECIPE(.with = WITH_OLD_VALUES | WITH_MEMORY_IMAGE | WITH_BLOCKS, .block_size = 100));
    build_image(b, TAG | B, "image", 5);
    build_nops(b, 1);
    build_access(b, STORES, (struct step_access)STORE(A, 2, 0x6261, .old = 0x7a79));
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/500000+2/0.txt",
                "0x500000 79 7a |yz|\nsource 0x500000+2 replaced later by 1 0x1010\n");
    assert_file(tree, "memory/600003+3/end.txt",
                "0x600003 67 65 ?? |ge.|\nsource 0x600003+2 memory image\n");
    assert_file_has(tree, "memory/500000+2/history.txt", "|ab| was=0x7a79\n");
    tree_close(tree);
}

static void an_image_is_read_across_blocks(void **state)
{
    (void)state;
    enum { SIZE = 1 << 20 };
    struct builder *b = builder_new(RECIPE(.with = WITH_MEMORY_IMAGE | WITH_BLOCKS));
    uint8_t *image = malloc(2 * (size_t)SIZE);
    for (size_t i = 0; i < 2 * (size_t)SIZE; i++)
        image[i] = (uint8_t)(i % 251);
    build_image(b, A, image, 2 * (size_t)SIZE);
    build_nops(b, 1);
    struct tree *tree = open_built(b);
    struct text bytes = file_bytes(tree, "memory/580000+0x100000/0.bin");
    assert_int_equal(bytes.length, SIZE);
    assert_memory_equal(bytes.data, image + SIZE / 2, SIZE);
    text_free(&bytes);
    free(image);
    tree_close(tree);
}

static void tags_make_no_other_memory(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "ab", 2, 2);
    build_stores(b, STORES, TAG | (A + 2), "c", 1, 1);
    LIBRARY(b, API_MEMSET, { TAG | (A + 3), 'd', 1 }, TAG | (A + 3));
    struct tree *tree = open_built(b);
    assert_file_exactly(tree, "memory/500000+4/end.bin", "abcd");
    assert_file_has(tree, "memory/b400000000500000+4/end.txt", "0xb400000000500000 61 62 63 64 |");
    assert_file_exactly(tree, "memory/x0+1/end.bin", "d");
    assert_file(tree, "memory/500002+1/history.txt",
                "1 0x1010 W 0xb400000000500002 1 0x63 63 |c|\n");
    assert_file(tree, "memory/regions.txt", "0x500000+3 0 2 0 heap\n");
    assert_file(tree, "search/text/abcd.txt", "2 0x500000 4 W\n");
    tree_close(tree);
}

static void odd_accesses_neither_wrap_nor_invent(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_stores(b, STORES, A, "abcdefgh", 8, 8);
    build_access(b, STORES, (struct step_access)STORE(UINT64_MAX, 8, 0x4142434445464748));
    build_access(b, STORES, (struct step_access)STORE(A, 0, 0));
    build_access(b, STORES, (struct step_access)STORE(A + 1, 1, 0, .flags = 4));
    build_access(b, STORES, (struct step_access)ACCESS(3, A + 2, 1, 'X'));
    build_access(b, STORES, (struct step_access)STORE(A + 7, 4096, 0));
    struct tree *tree = open_built(b);
    assert_file_has(tree, "memory/500000+8/end.txt", "61 ?? 58 64 65 66 67 ?? |");
    assert_file_has(tree, "memory/500000+8/4.txt", "61 ?? 63 64 65 66 67 68 |");
    assert_file(tree, "memory/0+8/end.txt", "0x0 ?? ?? ?? ?? ?? ?? ?? ?? |........|\n");
    assert_file_exactly(tree, "memory/ffffffffffffffff+64/end.bin", "H");
    assert_file(tree, "memory/501000+1/history.txt", "5 0x1010 W 0x500007 4096 ? ? ||\n");
    assert_file_has(tree, "memory/500000+3/history.txt",
                    "4 0x1010 R 0x500002 1 ? ?? |.|\n4 0x1010 W 0x500002 1 0x58 58 |X|\n");
    assert_file_has(tree, "memory/500000+1/history.txt", "\n2 0x1010 W 0x500000 0 ");
    tree_close(tree);
}

static void names_are_checked(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.base = 0x41000, .slide = 0x40000));
    build_stores(b, 0x41000, 0x42000, "ab", 2, 2);
    struct tree *tree = open_built(b);
    assert_file_exactly(tree, "memory/static-2000+2/end.bin", "ab");
    assert_file_has(tree, "memory/42000/end", "\n0x42030 ");
    const char *const missing[] = { "memory/x0+4/history.txt",
                                    "memory/rdi+4",
                                    "memory/w0+4",
                                    "memory/x0",
                                    "memory/10+0",
                                    "memory/10+4/1.txt",
                                    "memory/static-x0+4",
                                    "calls/1",
                                    "search/bytes/abc.txt",
                                    "search/bytes/0x.txt" };
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        assert_missing(tree, missing[i]);
    assert_int_equal(path_error(tree, "memory/0+0x100000000/0.txt").kind, ERROR_LIMIT);
    tree_close(tree);
}

static void regions_are_told_apart(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(0));
    build_call(b, FIRST_PC + 0x400);
    build_prologue(b);
    LIBRARY(b, API_MALLOC, { 0x2000 }, A);
    build_stores(b, STORES, A + 0xffc, "abcdefgh", 8, 4);
    build_loads(b, LOADS, FIRST_PC + 8, "ab", 2, 1);
    build_loads(b, LOADS, B, "a", 1, 1);
    struct tree *tree = open_built(b);
    assert_file(tree, "memory/regions.txt",
                "0x1008+2 2 0 6 module\n0x500ffc+8 0 2 4 heap\n0x600000+1 1 0 8 ?\n"
                "0x7feff0+16 0 2 1 stack\n");
    tree_close(tree);
}

static void footprints_hold_every_page_and_few_more(void **state)
{
    (void)state;
    for (size_t count = 10; count <= 10000; count *= 1000) {
        struct footprint_maker maker = { .arch = arch_find(ARCH_X86_64) };
        struct footprint footprint;
        uint64_t seed = 1;
        for (size_t i = 0; i < count; i++)
            footprint_note_small(&maker, random_below(&seed, 1 << 30) << 20 | 1023);
        assert_true(footprint_finish(&maker, &footprint));
        seed = 1;
        for (size_t i = 0; i < count; i++) {
            uint64_t last = (random_below(&seed, 1 << 30) << 20 | 1023) + 15;
            assert_true(footprint_meets(&footprint, last, last));
            assert_true(count > 10 || !footprint_meets(&footprint, last + 4096, last + 8192));
        }
    }
}

enum { SIZE = 48, MOVES = 60, SEEDS = 150 };

/* One random thing is done to the memory at A, by the program, a known call or an unknown one. */
static void make_move(struct builder *b, uint64_t *seed, uint8_t memory[SIZE], uint8_t *fresh)
{
    size_t size = 1 + random_below(seed, 8), at = random_below(seed, SIZE - size),
           from = random_below(seed, SIZE - size);
    switch (random_below(seed, 9)) {
    case 0:
        memmove(memory + at, memory + from, size);
        LIBRARY(b, API_MEMCPY, { A + at, A + from, size }, A + at);
        break;
    case 1:
        memset(memory + at, ++*fresh, size);
        LIBRARY(b, API_MEMSET, { A + at, *fresh, size }, A + at);
        break;
    case 2:
        memset(memory + at, ++*fresh, size);
        LIBRARY(b, API_UNKNOWN);
        break;
    case 3:
    case 4:
        memset(memory + at, ++*fresh, size);
        build_stores(b, STORES, A + at, memory + at, size, 8);
        break;
    default: build_loads(b, LOADS, A + at, memory + at, size, 8);
    }
}

/* Gives how many bytes the dump is sure of, each of which must be right. */
static size_t check_dump(struct tree *tree, uint64_t number, const uint8_t truth[SIZE])
{
    char path[64];
    snprintf(path, sizeof path, "memory/500000+%d/%" PRIu64 ".txt", SIZE, number);
    char *text = file_text(tree, path);
    bool is_unconfirmed[SIZE] = { 0 };
    for (char *line = text; (line = strstr(line, "source ")); line++) {
        char *end;
        size_t at = strtoull(line + strlen("source "), &end, 16) - A;
        size_t size = strtoull(end + 1, NULL, 10);
        if (strncmp(strchr(line, '\n') - strlen("unconfirmed"), "unconfirmed", 11) == 0)
            memset(is_unconfirmed + at, true, size);
    }
    size_t sure = 0, row_length = strcspn(text, "\n") + 1;
    for (size_t at = 0; at < SIZE; at++) {
        const char *digits = text + at / 16 * row_length + strlen("0x500000  ") + at % 16 * 3;
        if (*digits == '?' || is_unconfirmed[at])
            continue;
        if (strtoul(digits, NULL, 16) != truth[at])
            fail_test("%s: byte %zu is not %02x in\n%s", path, at, truth[at], text);
        sure++;
    }
    free(text);
    return sure;
}

static void what_is_sure_is_right(void **state)
{
    (void)state;
    size_t sure = 0;
    for (uint64_t round = 0; round < SEEDS; round++) {
        uint8_t memory[SIZE] = { 0 }, truths[MOVES][SIZE], fresh = 0;
        uint64_t numbers[MOVES], seed = round;
        struct builder *b = builder_new(RECIPE(0));
        for (size_t i = 0; i < MOVES; i++) {
            numbers[i] = b->count;
            memcpy(truths[i], memory, SIZE);
            make_move(b, &seed, memory, &fresh);
        }
        struct text file = builder_file(b);
        builder_free(b);
        struct tree *tree =
            open_bytes(&file, OPTIONS(.chunk_sizes.chunk_items = (uint32_t)round % 3 * 7));
        for (size_t i = round % 6; i < MOVES; i += 6)
            sure += check_dump(tree, numbers[i], truths[i]);
        tree_close(tree);
        text_free(&file);
    }
    assert_true(sure > SEEDS * MOVES / 6 * SIZE / 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatted_text_replaces_the_zeros_before_it),
        cmocka_unit_test(unknown_calls_make_doubt),
        cmocka_unit_test(copies_are_followed_both_ways),
        cmocka_unit_test(old_values_and_the_image_tell_of_untouched_bytes),
        cmocka_unit_test(an_image_is_read_across_blocks),
        cmocka_unit_test(tags_make_no_other_memory),
        cmocka_unit_test(odd_accesses_neither_wrap_nor_invent),
        cmocka_unit_test(names_are_checked),
        cmocka_unit_test(regions_are_told_apart),
        cmocka_unit_test(footprints_hold_every_page_and_few_more),
        cmocka_unit_test(what_is_sure_is_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
