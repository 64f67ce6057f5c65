#include "tests/support/fuzzing.h"

#include <stdio.h>

#include "tests/support/walk.h"

static _Noreturn void give_up(const char *place, const char *why)
{
    fprintf(stderr, "%s: %s\n", place, why);
    abort();
}

struct tree *fuzz_open(const void *bytes, size_t size, struct tree_options options)
{
    struct task task = { 0 };
    options.threads = 1;
    struct tree *tree = try_open_bytes(bytes, size, options, &task.error);
    if (!tree || tree_wait(tree, &task))
        return tree;
    if (task.error.kind != ERROR_LIMIT)
        give_up("indexing", task.error.message);
    tree_close(tree);
    return NULL;
}

static void check_text(void *context, const char *path, enum node_kind kind,
                       const struct text *bytes)
{
    (void)context;
    size_t length = strlen(path);
    if (kind == NODE_FILE && length > 4 && !strcmp(path + length - 4, ".txt") &&
        !is_inert_text(bytes))
        give_up(path, "not lines of inert text");
}

static const struct walk checking = { .visit = check_text, .most_names = 3 };

void fuzz_walk(struct tree *tree)
{
    struct task task = { 0 };
    if (!walk_tree(tree, &checking, &task))
        give_up("listed", task.error.message);
}

void fuzz_ask(struct tree *tree, const char *path)
{
    struct task task = { 0 };
    uint64_t size;
    struct node *node = node_walk(tree_root(tree), path, &task);
    bool exists = node && node_size(node, &size, &task);
    bool sound = exists ? walk_node(node, path, &checking, &task) || task.error.kind == ERROR_LIMIT
                        : task.error.kind == ERROR_NOT_FOUND || task.error.kind == ERROR_LIMIT;
    if (!sound)
        give_up(path, task.error.message);
    node_put(node);
}
