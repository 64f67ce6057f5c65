/* Files that are cut, broken or not traces at all: what can be read is, and the rest is told. */
#include <stdio.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"
#include "tests/support/probe.h"
#include "tests/support/walk.h"

enum { LENGTH = 600, ANCHOR_EVERY = 50, BLOCK_SIZE = 4000, FOOTER_SIZE = 16, ENTRY_SIZE = 24 };

/* A loop of two instructions. The add of turn N, which is instruction 2N, leaves N + 1 in x0. */
static void count(struct builder *b, unsigned instructions)
{
    for (; instructions; instructions -= 2) {
        STEP(b, 0x91000400, .set = { SET(0, b->cpu.x[0] + 1) });
        build_jump(b, 0x1000);
    }
}

static struct builder *counter(unsigned with)
{
    return builder_new(
        RECIPE(.with = with, .anchor_every = ANCHOR_EVERY, .block_size = BLOCK_SIZE));
}

static struct text counting_file(unsigned with, unsigned length)
{
    struct builder *b = counter(with);
    count(b, length);
    struct text file = builder_file(b);
    builder_free(b);
    return file;
}

/* Checks that each line is one of the loop's and right, and gives how many there are. */
static size_t sound_lines(struct tree *tree)
{
    char *text = file_text(tree, "trace.txt"), *rest;
    size_t lines = 0;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        unsigned number, before, after;
        if (sscanf(line, "%u 0x1000 add x0, x0, #1 ; x0=%x => x0=%x", &number, &before, &after) ==
            3)
            assert_int_equal(after, before + 1);
        else if (!strstr(line, " 0x1004 b #0x1000"))
            fail_test("%s", line);
        assert_int_equal(number, lines++);
    }
    free(text);
    return lines;
}

static void assert_served(const struct text *file, size_t lines, const char *damage)
{
    struct task task = { 0 };
    struct tree *tree = open_bytes(file, OPTIONS(0));
    assert_int_equal(sound_lines(tree), lines);
    assert_file_has(tree, "info.txt", damage);
    assert_true(walk_tree(tree, &(struct walk){ .most_names = 3 }, &task));
    tree_close(tree);
}

static uint8_t *index_entry(const struct text *file, size_t block)
{
    uint8_t *bytes = (uint8_t *)file->data;
    return bytes + load_le64(bytes + file->length - FOOTER_SIZE) + block * ENTRY_SIZE;
}

static size_t block_offset(const struct text *file, size_t block)
{
    return load_le64(index_entry(file, block) + 8);
}

static void assert_refused(const void *bytes, size_t size, const char *cause)
{
    struct error error;
    assert_null(try_open_bytes(bytes, size, OPTIONS(0), &error));
    if (!strstr(error.message, cause))
        fail_test("\"%s\" does not say \"%s\"", error.message, cause);
}

static void a_header_that_cannot_be_trusted_is_refused(void **state)
{
    (void)state;
    static const struct {
        unsigned offset, byte;
        const char *cause;
    } cases[] = {
        { 0, 1, "magic number" },         { 4, 3, "version 3" },
        { 4, 10, "version 10" },          { 8, 3, "architecture 3" },
        { 12, 33, "register count" },     { 15, 1, "register count" },
        { 0x31, 0x10, "flag 0x1000" },    { 0x37, 0x80, "flag 0x8000000000000000" },
        { 0x31, 1, "both single-frame" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text file = counting_file(WITH_ONE_FRAME, 2);
        file.data[cases[i].offset] = (char)cases[i].byte;
        assert_refused(file.data, file.length, cases[i].cause);
        text_free(&file);
    }
}

static void another_kind_of_file_is_named(void **state)
{
    (void)state;
    assert_refused("", 0, "empty");
    assert_refused("TDBQ\4", 5, "5 of its 536 bytes");
    assert_refused("\x1f\x8b\x08", 3, "gunzip");
    assert_refused("\x28\xb5\x2f\xfd", 4, "zstd -d");
    assert_refused("PK\3\4", 4, "unzip");
    assert_refused("\177ELF\2", 5, "-o image=");
    assert_refused("0x1000 nop\n", 11, "but text");
}

static void a_plain_file_cut_anywhere_keeps_its_whole_records(void **state)
{
    (void)state;
    struct builder *b = counter(0);
    count(b, 4);
    size_t four = BUILT_HEADER_SIZE + b->records.length;
    count(b, 2);
    struct text file = builder_file(b);
    builder_free(b);
    /* An add is 32 bytes and a jump 16. */
    for (size_t more = 0; more <= 48; more++) {
        file.length = four + more;
        bool whole = more == 0 || more == 32 || more == 48;
        assert_served(&file, 4 + (more >= 32) + (more == 48),
                      whole ? "damage: none" : "the last record is cut short");
    }
    text_free(&file);
}

static void a_crashed_file_cut_anywhere_keeps_its_whole_blocks(void **state)
{
    (void)state;
    struct text file = counting_file(WITH_BLOCKS, LENGTH);
    size_t size = file.length, third = block_offset(&file, 2), before = 0;
    size_t index = (char *)index_entry(&file, 0) - file.data;
    for (file.length = BUILT_HEADER_SIZE; file.length < size; file.length++) {
        struct tree *tree = open_bytes(&file, OPTIONS(.threads = 1));
        size_t lines = sound_lines(tree);
        assert_non_null(tree_early_damage(tree));
        assert_true(lines >= before);
        /* Five stretches of 1,488 bytes, 40 of code, an anchor and nine records fit two blocks. */
        if (file.length == third)
            assert_int_equal(lines, 5 * ANCHOR_EVERY + 9);
        if (file.length >= index)
            assert_int_equal(lines, LENGTH);
        before = lines;
        tree_close(tree);
        file.length +=
            file.length + 7 < third || (file.length > third && file.length < size - 7) ? 6 : 0;
    }
    text_free(&file);
}

static void a_frame_cut_short_keeps_what_decompresses(void **state)
{
    (void)state;
    struct text file = counting_file(WITH_ONE_FRAME, 400000);
    assert_served(&file, 400000, "damage: none");
    file.length /= 2;
    struct tree *tree = open_bytes(&file, OPTIONS(0));
    assert_in_range(sound_lines(tree), 180000, 220000);
    assert_file_has(tree, "info.txt", "the zstd frame is cut short");
    tree_close(tree);
    text_free(&file);
}

static void frames_win_over_an_index_that_disagrees(void **state)
{
    (void)state;
    struct text file = counting_file(WITH_BLOCKS, LENGTH);
    for (char *at = (char *)index_entry(&file, 0); at < file.data + file.length; at++) {
        *at ^= 0x10;
        struct tree *tree = open_bytes(&file, OPTIONS(.threads = 1));
        assert_int_equal(sound_lines(tree), LENGTH);
        assert_file_lacks(tree, "info.txt", "damage: none");
        tree_close(tree);
        *at ^= 0x10;
    }
    text_free(&file);
}

static void after_a_lost_block_reading_resumes_at_an_anchor(void **state)
{
    (void)state;
    struct text file = counting_file(WITH_BLOCKS, LENGTH);
    char place[40];
    snprintf(place, sizeof place, "byte %zu: a block is lost", block_offset(&file, 1));
    file.data[block_offset(&file, 2) - 1] ^= 1;
    /* Instructions 0 to 127 end in the first block, and the anchor of 300 is the next whole one. */
    assert_served(&file, 128 + LENGTH - 300, place);
    struct tree *tree = open_bytes(&file, OPTIONS(0));
    assert_line(tree, "trace.txt", 128, "128 0x1000 add x0, x0, #1 ; x0=0x96 => x0=0x97");
    assert_file_has(tree, "registers/128.txt", "\nframe 1 ? ? ?\n");
    tree_close(tree);
    text_free(&file);
}

static void what_a_lost_block_held_is_unknown(void **state)
{
    (void)state;
    struct text file = counting_file(WITH_BLOCKS | WITH_PC_DELTA, LENGTH);
    file.data[BUILT_HEADER_SIZE] = 0;
    struct tree *tree = open_bytes(&file, OPTIONS(0));
    /* Stretches are 988 bytes, so the second block's first anchor is that of instruction 250. */
    assert_line(tree, "trace.txt", 0, "0 0x1000 ? ; => x0=0x7e");
    assert_line(tree, "trace.txt", 1, "1 0x1004 ?");
    tree_close(tree);
    text_free(&file);
}

static void a_bad_record_is_reported_and_skipped(void **state)
{
    (void)state;
    static const struct {
        uint8_t bytes[96];
        unsigned with;
        const char *cause;
    } cases[] = {
        { { 10 }, 0, "an unknown record kind" },
        { { 8, 7, [6] = 64 }, 0, "an unknown record kind" },
        { { 0, 0, 1, [9] = 0x10, [16] = 34 }, 0, "a register index out of range" },
        { { 0, [9] = 0x10, [16] = 1, [24] = 32 }, WITH_VECTORS, "a vector register index" },
        { { 6, 3 }, 0, "a code record of impossible length" },
        { { 7, 1, 9 }, 0, "a call record with too many arguments" },
        { { 8, 7, [6] = 63 }, WITH_CALL_META, "a result record of impossible length" },
        { { 9, 0, 24, [16] = 1 }, WITH_MEMORY_IMAGE, "a memory image record of impossible" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char damage[120];
        struct builder *b = counter(cases[i].with);
        count(b, 10);
        snprintf(damage, sizeof damage, "damage: byte %zu, before instruction 10: %s",
                 BUILT_HEADER_SIZE + b->records.length, cases[i].cause);
        build_raw(b, cases[i].bytes, sizeof cases[i].bytes);
        count(b, 90);
        struct text file = builder_file(b);
        assert_served(&file, 10 + 50, damage);
        builder_free(b);
        text_free(&file);
    }
}

static void zeros_to_the_end_are_not_records(void **state)
{
    (void)state;
    const unsigned withs[] = { 0, WITH_PC_DELTA, WITH_BLOCKS, WITH_ONE_FRAME | WITH_PC_DELTA };
    const size_t sizes[] = { 16, 300, 3 << 20 };
    for (size_t i = 0; i < COUNT_OF(withs) * COUNT_OF(sizes); i++) {
        struct text file = counting_file(withs[i / 3], LENGTH);
        if (withs[i / 3] == WITH_BLOCKS)
            file.length = (char *)index_entry(&file, 0) - file.data;
        text_repeat(&file, 0, sizes[i % 3]);
        assert_served(&file, LENGTH, "\ninstructions: 600\n");
        text_free(&file);
    }
}

static void zeros_in_the_middle_are_damage(void **state)
{
    (void)state;
    struct builder *b = counter(WITH_PC_DELTA);
    count(b, 10);
    text_repeat(&b->records, 0, 4096);
    count(b, 90);
    struct text file = builder_file(b);
    assert_served(&file, 10 + 50, "before instruction 10: zeros in place of records");
    builder_free(b);
    text_free(&file);
}

/* With deltas, a branch to itself is six zeros. */
static void a_hung_program_is_not_taken_for_zeros(void **state)
{
    (void)state;
    struct builder *b = builder_new(RECIPE(.with = WITH_PC_DELTA | WITH_BLOCKS));
    for (unsigned i = 0; i < 3000; i++)
        build_jump(b, 0x1000);
    struct tree *tree = open_built(b);
    assert_file(tree, "disassembly.txt", "sub_1000:\n0x1000 00000014 3000 b #0x1000\n");
    tree_close(tree);
}

static void after_a_loss_the_thread_is_told_by_its_stack(void **state)
{
    (void)state;
    struct builder *b = counter(0);
    for (unsigned id = 1; id <= 2; id++) {
        build_thread(b, id);
        count(b, 10);
    }
    size_t lost = b->records.length;
    build_thread(b, 1);
    b->records.data[lost] = 77;
    count(b, 90);
    struct tree *tree = open_built(b);
    assert_file_has(tree, "threads/1/trace.txt", "\n20 0x1000 add x0, x0, #1 ");
    assert_file(tree, "threads/2/trace/20-end.txt", "");
    tree_close(tree);
}

static void only_the_first_losses_are_listed(void **state)
{
    (void)state;
    struct builder *b = counter(0);
    for (unsigned i = 0; i < 25; i++) {
        count(b, ANCHOR_EVERY);
        build_raw(b, "\x77", 1);
    }
    struct text file = builder_file(b);
    assert_served(&file, 25 * ANCHOR_EVERY, "; and 5 more\n");
    builder_free(b);
    text_free(&file);
}

/* Frames have checksums, so no flipped bit can make a wrong line. */
static void no_flipped_bit_gives_a_wrong_line(void **state)
{
    (void)state;
    struct text file = counting_file(WITH_BLOCKS | WITH_PC_DELTA, LENGTH);
    size_t second = block_offset(&file, 1);
    for (uint64_t seed = 1; seed <= 200; seed++) {
        size_t bit = 8 * second + hash_number(seed) % (8 * (file.length - second));
        file.data[bit / 8] ^= (char)(1 << bit % 8);
        struct tree *tree = open_bytes(&file, OPTIONS(.threads = 1));
        assert_true(sound_lines(tree) >= LENGTH / 2);
        tree_close(tree);
        file.data[bit / 8] ^= (char)(1 << bit % 8);
    }
    text_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_that_cannot_be_trusted_is_refused),
        cmocka_unit_test(another_kind_of_file_is_named),
        cmocka_unit_test(a_plain_file_cut_anywhere_keeps_its_whole_records),
        cmocka_unit_test(a_crashed_file_cut_anywhere_keeps_its_whole_blocks),
        cmocka_unit_test(a_frame_cut_short_keeps_what_decompresses),
        cmocka_unit_test(frames_win_over_an_index_that_disagrees),
        cmocka_unit_test(after_a_lost_block_reading_resumes_at_an_anchor),
        cmocka_unit_test(what_a_lost_block_held_is_unknown),
        cmocka_unit_test(a_bad_record_is_reported_and_skipped),
        cmocka_unit_test(zeros_to_the_end_are_not_records),
        cmocka_unit_test(zeros_in_the_middle_are_damage),
        cmocka_unit_test(a_hung_program_is_not_taken_for_zeros),
        cmocka_unit_test(after_a_loss_the_thread_is_told_by_its_stack),
        cmocka_unit_test(only_the_first_losses_are_listed),
        cmocka_unit_test(no_flipped_bit_gives_a_wrong_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
