#include "views/core/slow_files.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "decoder/base/hash.h"
#include "views/core/internal.h"

struct kept_table {
    struct once once;
    struct tables tables;
};

void kept_tables_free(struct kept_tables *kept)
{
    for (size_t i = 0; i < kept->list.count; i++) {
        tables_free(&kept->list.items[i]->tables);
        free(kept->list.items[i]);
    }
    array_free(&kept->list);
    map_free(&kept->by_path);
}

/* Writes the node's path, with a slash in front. Gives its length. */
static size_t write_path(const struct node *node, char path[PATH_MAX])
{
    if (!node->parent)
        return 0;
    size_t length = write_path(node->parent, path);
    snprintf(path + length, PATH_MAX - length, "/%s", node->name);
    return length + strlen(path + length);
}

const struct slow_file *slow_file_of(const struct node *node)
{
    char path[PATH_MAX];
    write_path(node, path);
    for (const struct slow_file *row = node->tree->format->slow_files; row && row->pattern; row++)
        if (!fnmatch(row->pattern, path + 1, FNM_PATHNAME))
            return row;
    return NULL;
}

static struct kept_table *find_or_add(struct kept_tables *kept, uint64_t path_hash)
{
    pthread_mutex_lock(&kept->lock);
    uint64_t *place = map_add(&kept->by_path, path_hash);
    struct kept_table *table = place && *place ? kept->list.items[*place - 1] : NULL;
    if (place && !table && array_reserve(&kept->list, 1) && (table = calloc(1, sizeof *table))) {
        once_init(&table->once);
        kept->list.items[kept->list.count++] = table;
        *place = kept->list.count;
    }
    pthread_mutex_unlock(&kept->lock);
    return table;
}

static void transfer(struct saved *saved, void *tables)
{
    tables_saved(tables, saved);
}

const struct tables *kept_tables_get(const struct node *node, bool is_saved, tables_maker *make,
                                     void *context, struct task *task)
{
    struct tree *tree = node->tree;
    char path[PATH_MAX];
    size_t length = write_path(node, path);
    struct kept_table *table = find_or_add(&tree->kept_tables, hash_bytes(0, path, length));
    if (!table) {
        (void)fail_memory(&task->error);
        return NULL;
    }
    if (!once_begin(&table->once, task))
        return table->once.done ? &table->tables : NULL;
    uint64_t key = 0;
    is_saved = is_saved && tree->format->saved_key(tree->trace, &key);
    key = hash_bytes(key, path, length);
    bool loaded = is_saved && saved_load(key, transfer, &table->tables, task);
    if (!loaded)
        tables_free(&table->tables);
    bool made = !loaded && make(context, &table->tables, task);
    once_end(&table->once, loaded || made);
    if (made && is_saved)
        saved_store(key, transfer, &table->tables, &(struct task){ .stopping = task->stopping });
    return loaded || made ? &table->tables : NULL;
}

/* One step of the search for the files that match a pattern. */
struct search {
    struct node *folder;
    char name_pattern[NAME_MAX_BYTES + 1];
    const char *rest; /* of the pattern */
    struct task *task;
};

static void size_matches(struct node *node, const char *pattern, struct task *task);

static bool visit_name(void *context, const char *name, enum node_kind kind)
{
    struct search *search = context;
    if (kind == NODE_LINK || fnmatch(search->name_pattern, name, 0))
        return true;
    struct node *child = node_lookup(search->folder, name, &search->task->error);
    if (child)
        size_matches(child, search->rest, search->task);
    node_put(child);
    return task_continue(search->task);
}

/* Sizes the files below `node` that match the pattern, or `node` itself if that is empty. */
static void size_matches(struct node *node, const char *pattern, struct task *task)
{
    uint64_t size;
    size_t length = strcspn(pattern, "/");
    struct search search = { node, "", pattern + length + (pattern[length] == '/'), task };
    snprintf(search.name_pattern, sizeof search.name_pattern, "%.*s", (int)length, pattern);
    if (!length)
        node_size(node, &size, task);
    else if (node_kind(node) == NODE_FOLDER)
        node_list(node, visit_name, &search, task);
}

void tree_size_slow_files(struct tree *tree, struct task *task)
{
    for (const struct slow_file *row = tree->format->slow_files;
         row && row->pattern && task_continue(task); row++)
        size_matches(tree->root, row->pattern, task);
}
