/* The size and bytes of a node: a small file's from its whole text, a log's from its reader. */
#include "decoder/base/bytes.h"
#include "views/core/internal.h"
#include "views/core/reader.h"

static bool write_whole(void *context, size_t index, struct cached *made, struct task *task)
{
    (void)index;
    struct node *node = context;
    struct text text = { 0 };
    bool written = node->view->write(node, &text, task);
    if (written && text.failed)
        written = fail_memory(&task->error);
    if (written && node->size != SIZE_UNKNOWN && node->size != text.length)
        written = fail(&task->error, "%s has changed its size", node->name);
    if (written)
        *made = (struct cached){ text.data, text.length };
    else
        text_free(&text);
    return written;
}

static struct cached *get_whole(struct node *node, struct task *task)
{
    return cache_get(node->tree->cache, &node->cached, 0, write_whole, node, task);
}

static bool find_size(void *context, struct task *task)
{
    struct node *node = context;
    if (node->view->write) {
        struct cached *whole = get_whole(node, task);
        if (!whole)
            return false;
        node->size = whole->size;
        cache_put(node->tree->cache, whole);
    } else if (node->view->kind == NODE_FILE) {
        if (!(node->reader = reader_open(node, task)))
            return false;
        node->size = reader_size(node->reader);
    } else {
        node->size = 0;
    }
    return true;
}

bool node_size(struct node *node, uint64_t *size, struct task *task)
{
    tree_adopt(node->tree, task);
    if (!task->in_background && task->scheduler)
        scheduler_note_reader(task->scheduler);
    if (node->size == SIZE_UNKNOWN &&
        !(node_confirm(node, task) && once_run(&node->sizing, find_size, node, task)))
        return false;
    *size = node->size;
    return true;
}

bool node_open(struct node *node, uint64_t *size, struct task *task)
{
    return node_size(node, size, task) && (!node->reader || reader_prepare(node->reader, task));
}

bool node_is_quick_to_remake(const struct node *node)
{
    return node->size != SIZE_UNKNOWN && (node->view->kind == NODE_LINK ||
                                          (node->reader && reader_is_quick_to_open(node->reader)));
}

bool node_size_if_known(struct node *node, uint64_t *size)
{
    if (node->view->kind == NODE_FOLDER) {
        *size = 0;
        return node_surely_exists(node);
    }
    *size = node->size;
    return *size != SIZE_UNKNOWN;
}

bool always_quick(const struct node *node)
{
    (void)node;
    return true;
}

bool node_size_if_quick(struct node *node, uint64_t *size)
{
    if (node_size_if_known(node, size))
        return true;
    const struct node *whole = node->whole ? node->whole : node;
    struct task task = { .has_turn = true }; /* so it does not queue behind scans */
    return node->tree->state == INDEX_READY && whole->view->is_quick && node_surely_exists(node) &&
           whole->view->is_quick(whole) && node_size(node, size, &task);
}

bool node_bytes_get(struct node *node, uint64_t offset, struct node_bytes *bytes, struct task *task)
{
    uint64_t size;
    *bytes = (struct node_bytes){ .cache = node->tree->cache };
    if (!node_size(node, &size, task))
        return false;
    if (offset >= size)
        return true;
    bytes->item = node->reader ? reader_get(node->reader, &offset, task) : get_whole(node, task);
    if (!bytes->item)
        return false;
    bytes->data = (const char *)bytes->item->data + offset;
    bytes->size = bytes->item->size - offset;
    return true;
}

void node_bytes_put(struct node_bytes *bytes)
{
    if (bytes->item)
        cache_put(bytes->cache, bytes->item);
    *bytes = (struct node_bytes){ 0 };
}

bool node_read(struct node *node, uint64_t offset, char *into, size_t size, size_t *got,
               struct task *task)
{
    for (*got = 0; *got < size;) {
        struct node_bytes bytes;
        if (!node_bytes_get(node, offset + *got, &bytes, task))
            return false;
        if (!bytes.size)
            break;
        size_t part = min_u64(bytes.size, size - *got);
        memcpy(into + *got, bytes.data, part);
        *got += part;
        node_bytes_put(&bytes);
    }
    return true;
}
