/*
 * Fails each allocation in turn. The outcome must be the right text or "out of memory", asking
 * again must work, and nothing may leak. The Makefile links this with the allocator wrapped.
 */
#include <stdatomic.h>

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"
#include "tests/support/probe.h"
#include "tests/support/story.h"
#include "tests/support/walk.h"

static atomic_long until_failure, blocks_held;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_realloc(void *block, size_t size), *__real_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size);
char *__wrap_strdup(const char *string);
void __real_free(void *block), __wrap_free(void *block);

void *__wrap_realloc(void *block, size_t size)
{
    if (until_failure-- == 1)
        return NULL;
    blocks_held += !block;
    return __real_realloc(block, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    if (until_failure-- == 1)
        return NULL;
    blocks_held++;
    return __real_calloc(count, size);
}

void *__wrap_malloc(size_t size)
{
    return __wrap_realloc(NULL, size);
}

char *__wrap_strdup(const char *string)
{
    char *copy = __wrap_malloc(strlen(string) + 1);
    return copy ? memcpy(copy, string, strlen(string) + 1) : NULL;
}

void __wrap_free(void *block)
{
    blocks_held -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Whether the failure that was set has happened. None is set afterwards. */
static bool has_failed(void)
{
    return atomic_exchange(&until_failure, 0) <= 0;
}

static struct text story_file(struct recipe recipe)
{
    struct builder *b = build_story(recipe);
    struct text file = builder_file(b);
    builder_free(b);
    return file;
}

static const struct tree_options options = { .threads = 1, .chunk_sizes.chunk_items = 30 };

static void index_failing(const struct text *file)
{
    struct tree *tree = open_bytes(file, options);
    char *calls = file_text(tree, "calls/tree.txt"), *info = file_text(tree, "info.txt");
    tree_close(tree);
    for (long turn = 1, held = blocks_held, failed = true; failed; turn++) {
        struct task task = { 0 };
        until_failure = turn;
        tree = try_open_bytes(file->data, file->length, options, &task.error);
        bool indexed = tree && tree_wait(tree, &task);
        failed = has_failed();
        if (indexed) {
            assert_file_exactly(tree, "calls/tree.txt", calls);
            assert_file_exactly(tree, "info.txt", info);
        } else if (task.error.kind != ERROR_NO_MEMORY) {
            fail_test("allocation %ld: %s", turn, task.error.message);
        }
        tree_close(tree);
        assert_int_equal(blocks_held, held);
        assert_true(failed || (indexed && turn > 20));
    }
    free(calls);
    free(info);
}

static void while_indexing(void **state)
{
    (void)state;
    const struct recipe recipes[] = {
        { .with = WITH_PC_DELTA | WITH_CALL_META | WITH_MEMORY_IMAGE | WITH_BLOCKS,
          .official = true },
        { .x86 = true },
        { .with = WITH_ONE_FRAME | WITH_VECTORS },
    };
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        struct text file = story_file(recipes[i]);
        index_failing(&file);
        text_free(&file);
    }
}

static void while_indexing_a_damaged_file(void **state)
{
    (void)state;
    struct text file = story_file(RECIPE(.with = WITH_BLOCKS, .block_size = 1000));
    file.data[BUILT_HEADER_SIZE + 500] ^= 1;
    index_failing(&file);
    file.length -= 300;
    index_failing(&file);
    text_free(&file);
}

/* On a new tree each time, since what is made on first need is made only once. */
static void read_failing(const struct text *file, const char *path, const struct text *right)
{
    char *bytes = malloc(right->length + 1);
    for (long turn = 1, held = blocks_held, failed = true; failed; turn++) {
        struct task task = { 0 };
        struct tree *tree = open_bytes(file, options);
        size_t got = 0;
        assert_true(tree_wait(tree, &task));
        until_failure = turn;
        struct node *node = node_walk(tree_root(tree), path, &task);
        bool read = node && node_read(node, 0, bytes, right->length + 1, &got, &task);
        failed = has_failed();
        if (!read && task.error.kind != ERROR_NO_MEMORY)
            fail_test("%s, allocation %ld: %s", path, turn, task.error.message);
        if (!read && node)
            assert_true(node_read(node, 0, bytes, right->length + 1, &got, &task));
        if (node && (got != right->length || (got && memcmp(bytes, right->data, got) != 0)))
            fail_test("%s, allocation %ld: other bytes", path, turn);
        node_put(node);
        tree_close(tree);
        if (blocks_held != held)
            fail_test("%s, allocation %ld: a leak", path, turn);
    }
    free(bytes);
}

struct file_copy {
    char *path;
    struct text bytes;
};

struct visit {
    ARRAY(struct file_copy) files;
    struct map seen;
};

/* Files of one name, such as each function's trace.txt, or of one folder of numbers, are alike. */
static void keep_each_kind(void *context, const char *path, enum node_kind kind,
                           const struct text *bytes)
{
    struct visit *visit = context;
    const char *name = strrchr(path, '/');
    uint64_t key = (uint8_t)path[0];
    for (const char *at = name ? name : path; *at; at++)
        key = *at >= '0' && *at <= '9' ? key : key * 131 + (uint8_t)*at;
    if (kind != NODE_FILE || (*map_add(&visit->seen, key))++)
        return;
    struct file_copy copy = { strdup(path), { 0 } };
    text_bytes(&copy.bytes, bytes->data, bytes->length);
    assert_true(array_append(&visit->files, &copy, 1));
}

static void while_reading_any_view(void **state)
{
    (void)state;
    struct text file = story_file(RECIPE(.with = WITH_CALL_META | WITH_MEMORY_IMAGE));
    struct visit visit = { 0 };
    struct walk walk = { keep_each_kind, &visit, 3 };
    struct task task = { 0 };
    struct tree *tree = open_bytes(&file, options);
    assert_true(walk_tree(tree, &walk, &task));
    for (const char *const *path = story_questions; *path; path++) {
        struct node *node = node_walk(tree_root(tree), *path, &task);
        assert_true(!node || walk_node(node, *path, &walk, &task));
        node_put(node);
    }
    tree_close(tree);
    for (size_t i = 0; i < visit.files.count; i++) {
        struct file_copy *copy = &visit.files.items[i];
        read_failing(&file, copy->path, &copy->bytes);
        free(copy->path);
        text_free(&copy->bytes);
    }
    array_free(&visit.files);
    map_free(&visit.seen);
    text_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(while_indexing),
        cmocka_unit_test(while_indexing_a_damaged_file),
        cmocka_unit_test(while_reading_any_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
