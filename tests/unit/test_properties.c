/*
 * What holds of every view of every trace: however it is encoded, cut up or read, it is one text.
 */
#include <stdio.h>
#include <zstd.h>

#include "decoder/base/bytes.h"
#include "tests/support/probe.h"
#include "tests/support/story.h"
#include "tests/support/walk.h"

/* Against the same path of another tree. info.txt tells of the encoding, so it may differ. */
static void compare_file(void *other, const char *path, enum node_kind kind,
                         const struct text *bytes)
{
    if (kind != NODE_FILE || strcmp(path, "info.txt") == 0)
        return;
    struct text theirs = file_bytes(other, path), ours = { 0 };
    bool same = theirs.length == bytes->length && !memcmp(theirs.data, bytes->data, theirs.length);
    text_free(&theirs);
    if (same)
        return;
    text_bytes(&ours, bytes->data, bytes->length);
    assert_file_exactly(other, path, text_string(&ours));
    fail_test("%s differs", path);
}

static void assert_same_below(struct tree *one, struct tree *other, const char *path, size_t most)
{
    struct task task = { 0 };
    struct node *node = node_walk(tree_root(one), path, &task);
    uint64_t size;
    if (!node || !node_size(node, &size, &task))
        assert_int_equal(path_error(other, path).kind, task.error.kind);
    else if (!walk_node(node, path, &(struct walk){ compare_file, other, most }, &task))
        fail_test("%s", task.error.message);
    node_put(node);
}

/* Closes `other`. */
static void assert_same_story(struct tree *one, struct tree *other)
{
    assert_same_below(one, other, "", 0);
    for (const char *const *path = story_questions; *path; path++)
        assert_same_below(one, other, *path, 0);
    tree_close(other);
}

static struct tree *open_story(struct recipe recipe, struct chunk_sizes chunk_sizes)
{
    struct builder *b = build_story(recipe);
    struct text file = builder_file(b);
    struct tree *tree = open_bytes(&file, OPTIONS(.chunk_sizes = chunk_sizes, .threads = 1));
    builder_free(b);
    text_free(&file);
    return tree;
}

static void every_encoding_gives_one_text(void **state)
{
    (void)state;
    const unsigned contents[] = { 0, WITH_VECTORS | WITH_CALL_META | WITH_MEMORY_IMAGE };
    const unsigned containers[] = { 0, WITH_ONE_FRAME, WITH_BLOCKS };
    for (unsigned kind = 0; kind < 4; kind++) {
        struct recipe plain = { .with = contents[kind % 2], .x86 = kind / 2 };
        struct tree *tree = open_story(plain, (struct chunk_sizes){ 0 });
        for (unsigned way = 1; way < (plain.x86 ? 2U : 4U) * 3; way++) {
            struct recipe recipe = plain;
            recipe.with |= containers[way % 3] | (way / 3 % 2 ? WITH_PC_DELTA : 0) |
                           (way % 2 && !plain.x86 ? WITH_HINTS : 0);
            recipe.official = way >= 6;
            recipe.block_size = 7 * way;
            assert_same_story(tree, open_story(recipe, (struct chunk_sizes){ 0 }));
        }
        tree_close(tree);
    }
}

static const struct recipe recipes[] = {
    { 0 },
    { .with = WITH_PC_DELTA | WITH_HINTS, .official = true, .anchor_every = 7 },
    { .with = WITH_PC_DELTA | WITH_VECTORS | WITH_CALL_META | WITH_MEMORY_IMAGE | WITH_OLD_VALUES,
      .official = true },
    { .with = WITH_CALL_META, .x86 = true },
    { .with = WITH_PC_DELTA, .without = WITH_DIFFS | WITH_MEMORY | WITH_NZCV, .official = true },
    { .with = WITH_HINTS, .without = WITH_CODE, .official = true },
    { .without = WITH_CODE, .x86 = true },
    { .without = WITH_USUAL },
};

/* A chunk of one instruction puts an edge before each, and blocks of one byte inside each gap. */
static void edges_change_nothing(void **state)
{
    (void)state;
    const struct chunk_sizes size_choices[] = {
        { 1, 0, 0 }, { 2, 0, 0 }, { 3, 97, 0 }, { 0, 1, 0 }
    };
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        struct tree *tree = open_story(recipes[i], (struct chunk_sizes){ 0 });
        for (size_t k = 0; k < COUNT_OF(size_choices); k++)
            assert_same_story(tree, open_story(recipes[i], size_choices[k]));
        tree_close(tree);
    }
}

/* Nothing in the story needs hindsight but its late code, which is looked ahead for. */
static void the_end_of_the_prepass_changes_nothing(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        struct tree *tree = open_story(recipes[i], (struct chunk_sizes){ 0 });
        for (uint32_t end = 1; end < 80; end++) {
            struct tree *other =
                open_story(recipes[i], (struct chunk_sizes){ end % 5, end % 3 * 50, end });
            const char *const paths[] = { "trace.txt", "calls/tree.txt", "disassembly.txt",
                                          "functions/index.txt" };
            for (size_t k = 0; k < COUNT_OF(paths); k++)
                assert_same_below(tree, other, paths[k], 0);
            tree_close(other);
        }
        tree_close(tree);
    }
}

/* A sample that is made of blocks, in another container. */
static struct text repacked(const char *name, unsigned container, size_t block_size)
{
    char path[100];
    snprintf(path, sizeof path, "tests/data/%s.bin", name);
    struct text file = disk_file(path), records = { 0 };
    uint8_t *bytes = (uint8_t *)file.data;
    assert_true(text_reserve(&records, 16 << 20));
    records.length = ZSTD_decompress(records.data, records.capacity, bytes + BUILT_HEADER_SIZE,
                                     load_le64(bytes + file.length - 16) - BUILT_HEADER_SIZE);
    assert_false(ZSTD_isError(records.length));
    store_le64(bytes + 0x30, (load_le64(bytes + 0x30) & ~(uint64_t)WITH_BLOCKS) | container);
    struct text packed = pack_trace(bytes, records.data, records.length, block_size);
    text_free(&file);
    text_free(&records);
    return packed;
}

static void real_runs_survive_any_cutting(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        unsigned container;
        struct chunk_sizes chunk_sizes;
    } cases[] = {
        { "official-android-v9", WITH_BLOCKS, { 13, 1009, 0 } },
        { "official-ios-v8", 0, { 0, 499, 0 } },
        { "official-android-v4", WITH_ONE_FRAME, { 101, 0, 0 } },
        { "official-threads", WITH_BLOCKS, { 4999, 3001, 0 } },
        { "official-sampling", 0, { 7, 211, 0 } },
        { "spec-x86-64", WITH_BLOCKS, { 0, 2003, 0 } },
    };
    const char *const paths[] = { "trace.txt",           "calls/tree.txt",
                                  "calls/external.txt",  "disassembly.txt",
                                  "functions/index.txt", "memory/writes.txt",
                                  "registers/9-40000",   "threads" };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text file =
            repacked(cases[i].name, cases[i].container, cases[i].chunk_sizes.block_bytes);
        struct tree *tree = open_sample(cases[i].name);
        struct tree *other = open_bytes(&file, OPTIONS(.chunk_sizes = cases[i].chunk_sizes));
        for (size_t k = 0; k < COUNT_OF(paths); k++)
            assert_same_below(tree, other, paths[k], 0);
        for (unsigned number = 1; number < 40000; number += 3331) {
            char path[40];
            snprintf(path, sizeof path, "registers/%u.txt", number);
            assert_same_below(tree, other, path, 0);
        }
        tree_close(tree);
        tree_close(other);
        text_free(&file);
    }
}

static void two_recorders_give_one_text(void **state)
{
    (void)state;
    const char *const pairs[][2] = { { "spec-v4", "spec-v5-stream" },
                                     { "spec-v4", "official-v5" },
                                     { "spec-v7", "official-v7" } };
    const char *const paths[] = { "trace.txt",           "calls/tree.txt",
                                  "functions/index.txt", "disassembly.txt",
                                  "memory/reads.txt",    "registers/history/sp.txt",
                                  "registers/end.txt" };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct tree *one = open_sample(pairs[i][0]), *other = open_sample(pairs[i][1]);
        for (size_t k = 0; k < COUNT_OF(paths); k++)
            assert_same_below(one, other, paths[k], 0);
        tree_close(one);
        tree_close(other);
    }
}

static const char *const logs[] = {
    "trace",
    "memory/reads",
    "memory/writes",
    "calls/tree",
    "calls/external",
    "calls/api",
    "calls/syscalls",
    "threads/4242/trace",
    "functions/0x100008cb0/trace",
    "functions/0x100008cb0/calls",
    "registers/history/x0",
};

static struct tree *open_finely(uint64_t cache_bytes)
{
    return open_tree(OPTIONS(.trace = "tests/data/official-ios-v8.bin", .cache_bytes = cache_bytes,
                             .chunk_sizes.chunk_items = 1000));
}

static void any_order_of_reads_gives_the_same_bytes(void **state)
{
    (void)state;
    struct tree *tree = open_sample("official-ios-v8"), *starved = open_finely(1);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        char path[100], part[1 << 17];
        snprintf(path, sizeof path, "%s.txt", logs[i]);
        struct text whole = file_bytes(tree, path);
        struct task task = { 0 };
        struct node *node = node_walk(tree_root(starved), path, &task);
        assert_true(node && whole.length);
        for (unsigned read = 0; read < 60; read++) {
            size_t at = random_below(&seed, whole.length + 2), got;
            size_t size = random_below(&seed, (size_t)2 << read % 17);
            assert_true(node_read(node, at, part, size, &got, &task));
            assert_int_equal(got, min_u64(size, whole.length - min_u64(at, whole.length)));
            assert_true(!got || memcmp(part, whole.data + at, got) == 0);
        }
        node_put(node);
        text_free(&whole);
    }
    tree_close(tree);
    tree_close(starved);
}

static void assert_cut(struct tree *tree, const char *log, const char *whole, unsigned first,
                       unsigned last)
{
    char path[100];
    struct text wanted = { 0 };
    for (const char *line = whole, *end; *line; line = end) {
        unsigned long number = strtoul(line, NULL, 10);
        end = strchr(line, '\n') + 1;
        if (number >= first && number <= last)
            text_bytes(&wanted, line, end - line);
    }
    snprintf(path, sizeof path, "%s/%u-%u.txt", log, first, last);
    assert_file_exactly(tree, path, text_string(&wanted));
    text_free(&wanted);
}

static void a_cut_is_the_whole_filtered(void **state)
{
    (void)state;
    struct tree *tree = open_sample("official-ios-v8"), *fine = open_finely(0);
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        char path[100];
        snprintf(path, sizeof path, "%s.txt", logs[i]);
        char *whole = file_text(tree, path);
        assert_cut(fine, logs[i], whole, 0, 0);
        assert_cut(fine, logs[i], whole, 999, 1000);
        assert_cut(fine, logs[i], whole, 1000, 1999);
        assert_cut(fine, logs[i], whole, 45665, 99999);
        for (unsigned cut = 0; cut < 6; cut++) {
            unsigned first = (unsigned)random_below(&seed, 45666);
            assert_cut(fine, logs[i], whole, first, first + random_below(&seed, 8U << 2 * cut));
        }
        free(whole);
    }
    tree_close(tree);
    tree_close(fine);
}

static void parts_make_up_the_whole(void **state)
{
    (void)state;
    for (unsigned extra = 0; extra < 2; extra++) {
        struct builder *b = builder_new(RECIPE(.with = WITH_PC_DELTA));
        build_spin(b, 199999 + extra);
        build_nops(b, 1);
        struct tree *tree = open_built(b);
        char *names = folder_text(tree, "trace"), *whole = file_text(tree, "trace.txt");
        assert_string_equal(names, extra ? "README.txt\n000000-099999.txt\n100000-199999.txt\n"
                                           "200000-200000.txt\n"
                                         : "README.txt\n000000-099999.txt\n100000-199999.txt\n");
        for (unsigned first = 0; first < 200000 + extra; first += 100000)
            assert_cut(tree, "trace", whole, first, first + 99999);
        free(names);
        free(whole);
        tree_close(tree);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_one_text),
        cmocka_unit_test(edges_change_nothing),
        cmocka_unit_test(the_end_of_the_prepass_changes_nothing),
        cmocka_unit_test(real_runs_survive_any_cutting),
        cmocka_unit_test(two_recorders_give_one_text),
        cmocka_unit_test(any_order_of_reads_gives_the_same_bytes),
        cmocka_unit_test(a_cut_is_the_whole_filtered),
        cmocka_unit_test(parts_make_up_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
