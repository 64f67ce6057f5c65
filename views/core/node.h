/*
 * Files, folders and links of the tree. Nodes are counted, and any thread may use any of them.
 *
 * Looking a name up never waits, so it may give a node that turns out not to exist once the index
 * is there: every later call on it then fails with ERROR_NOT_FOUND.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "decoder/base/task.h"

struct node;

enum node_kind { NODE_FILE, NODE_FOLDER, NODE_LINK };

/* A new reference to the child of that name, or NULL. */
struct node *node_lookup(struct node *folder, const char *name, struct error *error);

/* The same for a path. Empty and `.` components are skipped, and links followed, so it may wait. */
struct node *node_walk(struct node *folder, const char *path, struct task *task);

struct node *node_get(struct node *node);
void node_put(struct node *node);

enum node_kind node_kind(const struct node *node);

/* A file's exact size, a link's length or 0, waiting for whatever that takes. */
bool node_size(struct node *node, uint64_t *size, struct task *task);

/* The same if it takes neither waiting nor work; else false. */
bool node_size_if_known(struct node *node, uint64_t *size);

/* The same if it takes no waiting and only a moment's work; else false. */
bool node_size_if_quick(struct node *node, uint64_t *size);

/* Call before reading a file: like node_size(), but it may also do work that speeds reading up. */
bool node_open(struct node *node, uint64_t *size, struct task *task);

/* Whether the node has been sized, and a new one for the same name would be sized at once. */
bool node_is_quick_to_remake(const struct node *node);

/* Takes one name of a listing. False if memory ran out. */
typedef bool node_visitor(void *context, const char *name, enum node_kind kind);

/* Gives every listed name, always in the same order. There may be millions. */
bool node_list(struct node *folder, node_visitor *visit, void *context, struct task *task);

/* Some bytes of a file, or a link's target, which stay valid until node_bytes_put(). */
struct node_bytes {
    const char *data;
    size_t size;
    struct cache *cache;
    struct cached *item;
};

/* Lends as many bytes from `offset` on as lie together: at least one, or none at the end. */
bool node_bytes_get(struct node *node, uint64_t offset, struct node_bytes *bytes,
                    struct task *task);
void node_bytes_put(struct node_bytes *bytes);

/* Copies up to `size` bytes; `*got` is less only at the end of the file. */
bool node_read(struct node *node, uint64_t offset, char *into, size_t size, size_t *got,
               struct task *task);
