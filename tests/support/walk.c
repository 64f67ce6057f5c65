#include "tests/support/walk.h"

#include <stdio.h>

#include "decoder/base/bytes.h"

struct names {
    struct text text; /* each a kind, a name and a NUL */
    size_t count;
};

static bool add_name(void *context, const char *name, enum node_kind kind)
{
    struct names *names = context;
    text_char(&names->text, (char)kind);
    text_bytes(&names->text, name, strlen(name) + 1);
    names->count++;
    return !names->text.failed;
}

static bool walk_file(struct node *node, const char *path, const struct walk *walk,
                      struct task *task)
{
    struct text bytes = { 0 };
    uint64_t size = 0;
    bool sound = node_size(node, &size, task) &&
                 (text_reserve(&bytes, size + 1) || fail_memory(&task->error)) &&
                 node_read(node, 0, bytes.data, size + 1, &bytes.length, task) &&
                 (bytes.length == size || fail(&task->error, "its size is not its length"));
    if (!sound)
        error_locate(&task->error, path);
    else if (walk->visit)
        walk->visit(walk->context, path, node_kind(node), &bytes);
    text_free(&bytes);
    return sound;
}

static bool walk_child(struct node *folder, const char *path, const char *entry,
                       const struct walk *walk, struct task *task)
{
    char below[2048];
    const char *name = entry + 1;
    snprintf(below, sizeof below, "%s%s%s", path, *path ? "/" : "", name);
    struct node *child = node_lookup(folder, name, &task->error);
    bool sound = child && ((node_kind(child) == (enum node_kind)entry[0] && *name &&
                            !strchr(name, '/') && strlen(name) < 256) ||
                           fail(&task->error, "it is listed wrongly"));
    if (!sound)
        error_locate(&task->error, below);
    sound = sound && walk_node(child, below, walk, task);
    node_put(child);
    return sound;
}

bool walk_node(struct node *node, const char *path, const struct walk *walk, struct task *task)
{
    if (node_kind(node) != NODE_FOLDER)
        return walk_file(node, path, walk, task);
    struct names names = { 0 };
    bool sound = node_list(node, add_name, &names, task);
    /* The top is a short table, and the first names of a folder are its fixed ones. */
    size_t stride = walk->most_names && *path ? names.count / walk->most_names + 1 : 1;
    const char *entry = names.text.data;
    for (size_t i = 0; sound && i < names.count; i++, entry += strlen(entry + 1) + 2)
        if (i < 3 || names.count <= 12 || (names.count - 1 - i) % stride == 0)
            sound = walk_child(node, path, entry, walk, task);
    text_free(&names.text);
    return sound;
}

bool walk_tree(struct tree *tree, const struct walk *walk, struct task *task)
{
    return walk_node(tree_root(tree), "", walk, task);
}

bool is_inert_text(const struct text *bytes)
{
    const uint8_t *at = (const uint8_t *)bytes->data;
    int owed = 0;
    for (size_t i = 0; i < bytes->length; i++) {
        bool continues = (at[i] & 0xc0) == 0x80;
        bool control = at[i] == 0x7f || (at[i] < ' ' && at[i] != '\n' && at[i] != '\t') ||
                       (i && at[i - 1] == 0xc2 && at[i] < 0xa0);
        if (control || continues != (owed > 0) || at[i] > 0xf4)
            return false;
        owed = continues ? owed - 1 : (at[i] >= 0xc0) + (at[i] >= 0xe0) + (at[i] >= 0xf0);
    }
    return !bytes->length || at[bytes->length - 1] == '\n';
}
