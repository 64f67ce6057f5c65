/* Names to nodes, and listings. What is in a file is content.c's job. */
#include "views/core/node.h"

#include <stdio.h>

#include "decoder/base/bytes.h"
#include "views/core/internal.h"
#include "views/core/reader.h"

enum { SUMMARY_COLUMN = 30 };

static const char help_name[] = "README.txt";

static bool write_help(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    text_put(out, node->parent->view->help);
    return true;
}

static const struct view help_file = { NODE_FILE, .early = true, .write = write_help };

struct node *node_create(struct tree *tree, struct node *parent, const char *name,
                         struct error *error)
{
    size_t length = strlen(name);
    struct node *node = calloc(1, sizeof *node + length + 1);
    if (!node) {
        (void)fail_memory(error);
        return NULL;
    }
    node->tree = tree;
    node->parent = parent ? node_get(parent) : NULL;
    node->question = parent ? parent->question : (struct question){ .span = WHOLE_SPAN };
    node->references = 1;
    node->size = SIZE_UNKNOWN;
    once_init(&node->sizing);
    memcpy(node->name, name, length + 1);
    return node;
}

struct node *node_get(struct node *node)
{
    node->references++;
    return node;
}

void node_put(struct node *node)
{
    while (node && !--node->references) {
        struct node *parent = node->parent;
        cache_clear(node->tree->cache, &node->cached);
        reader_close(node->reader);
        node_put(node->whole);
        free(node);
        node = parent;
    }
}

static const struct view *find_view(const struct view *folder, const char *name,
                                    struct question *question)
{
    for (const struct entry *entry = folder->entries; entry && entry->name; entry++) {
        if (strcmp(entry->name, name) == 0) {
            question->key = entry->key ? entry->key : question->key;
            return entry->view;
        }
    }
    if (folder->help && strcmp(name, help_name) == 0)
        return &help_file;
    struct question asked = *question;
    const struct view *view = folder->resolve ? folder->resolve(name, &asked) : NULL;
    if (view)
        *question = asked;
    return view;
}

static bool refuse_name(const struct view *folder, struct error *error)
{
    return folder->names
               ? fail_missing(error, "no such file or folder: a name here is %s", folder->names)
               : fail_missing(error, "no such file or folder");
}

/* Makes `node`, named X, the folder of cuts of the log X.txt beside it, if there is one. */
static bool find_whole(struct node *node, struct error *error)
{
    char name[NAME_MAX_BYTES + sizeof ".txt"];
    snprintf(name, sizeof name, "%s.txt", node->name);
    struct node *whole = node->whole = node_create(node->tree, node->parent, name, error);
    if (!whole)
        return false;
    whole->view = find_view(node->parent->view, whole->name, &whole->question);
    if (!whole->view || !whole->view->cuts)
        return refuse_name(node->parent->view, error);
    node->view = node->view ? node->view : &cuts_folder;
    return true;
}

/* Runs the `exists` of every view on the way to the node. The index must be there. */
static bool check_path(const struct node *node, struct error *error)
{
    for (; node; node = node->whole && node->view != &cut_file ? node->whole : node->parent)
        if (node->view->exists && !node->view->exists(node, error))
            return false;
    return true;
}

static bool resolve(struct node *node, struct error *error)
{
    struct node *folder = node->parent;
    if (folder->view->kind != NODE_FOLDER || strlen(node->name) > NAME_MAX_BYTES)
        return fail_missing(error, "no such file or folder");
    node->view = find_view(folder->view, node->name, &node->question);
    if (node->view == &cut_file)
        node->whole = node_get(folder->whole);
    else if ((!node->view || node->view == &parts_folder) && !find_whole(node, error))
        return false;
    return node->tree->state != INDEX_READY || check_path(node, error);
}

struct node *node_lookup(struct node *folder, const char *name, struct error *error)
{
    struct node *node = node_create(folder->tree, folder, name, error);
    if (!node || resolve(node, error))
        return node;
    node_put(node);
    return NULL;
}

static bool node_needs_index(const struct node *node)
{
    if (node->view->kind != NODE_FOLDER && !node->view->early)
        return true;
    for (; node; node = node->whole ? node->whole : node->parent)
        if (node->view->exists)
            return true;
    return false;
}

bool node_confirm(const struct node *node, struct task *task)
{
    return !node_needs_index(node) ||
           (tree_wait(node->tree, task) && check_path(node, &task->error));
}

bool node_surely_exists(const struct node *node)
{
    struct error error;
    return !node_needs_index(node) ||
           (node->tree->state == INDEX_READY && check_path(node, &error));
}

/* Where a name in `folder` leads. Links are relative, and lead only up and down folders. */
static struct node *follow(struct node *folder, struct word name, struct task *task)
{
    if (word_is(name, ".."))
        return node_get(folder->parent ? folder->parent : folder);
    char text[NAME_MAX_BYTES + 2];
    snprintf(text, sizeof text, "%.*s", (int)min_u64(name.length, sizeof text), name.text);
    struct node *child = node_lookup(folder, text, &task->error);
    if (!child || child->view->kind != NODE_LINK)
        return child;
    size_t length;
    bool read = node_read(child, 0, text, sizeof text - 1, &length, task);
    node_put(child);
    text[read ? length : 0] = 0;
    return read ? node_walk(folder, text, task) : NULL;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot count references */
struct node *node_walk(struct node *folder, const char *path, struct task *task)
{
    struct node *node = node_get(folder);
    while (node && *path) {
        struct word name = { path, strcspn(path, "/") };
        path += name.length + (path[name.length] == '/');
        if (!name.length || word_is(name, "."))
            continue;
        struct node *next = follow(node, name, task);
        node_put(node);
        node = next;
    }
    return node;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

bool listing_add(const struct listing *listing, const char *name, enum node_kind kind,
                 struct error *error)
{
    return listing->visit(listing->context, name, kind) || fail_memory(error);
}

bool node_list(struct node *folder, node_visitor *visit, void *context, struct task *task)
{
    const struct view *view = folder->view;
    struct listing listing = { visit, context };
    tree_adopt(folder->tree, task);
    if (!node_confirm(folder, task) ||
        (view->list && !view->early && !tree_wait(folder->tree, task)))
        return false;
    if (view->help && !listing_add(&listing, help_name, NODE_FILE, &task->error))
        return false;
    for (const struct entry *entry = view->entries; entry && entry->name; entry++)
        if (!listing_add(&listing, entry->name, entry->view->kind, &task->error))
            return false;
    return !view->list || view->list(folder, &listing, task);
}

static void describe_below(const struct view *folder, const char *prefix, struct text *out)
{
    for (const struct entry *entry = folder->entries; entry && entry->name; entry++) {
        char path[NAME_MAX_BYTES + 1];
        snprintf(path, sizeof path, "%s%s%s", prefix, entry->name,
                 entry->view->kind == NODE_FOLDER ? "/" : "");
        if (entry->summary)
            text_format(out, "  %-*s %s\n", SUMMARY_COLUMN - 3, path, entry->summary);
        describe_below(entry->view, path, out);
    }
}

void view_describe(const struct view *folder, struct text *out)
{
    describe_below(folder, "", out);
}

enum node_kind node_kind(const struct node *node)
{
    return node->view->kind;
}

const struct question *node_question(const struct node *node)
{
    return &node->question;
}

const char *node_name(const struct node *node)
{
    return node->name;
}

const struct node *node_parent(const struct node *node)
{
    return node->parent;
}

struct tree *node_tree(const struct node *node)
{
    return node->tree;
}

void *node_trace(const struct node *node)
{
    return node->tree->trace;
}
