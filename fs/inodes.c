#include "fs/inodes.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/base/bytes.h"
#include "decoder/base/hash.h"

enum { ROOT_SERIAL = 1, MIN_BUCKETS = 256 };

static struct inode *inode_new(struct node *folder, struct node *node, const char *name)
{
    size_t size = strlen(name) + 1;
    struct inode *inode = calloc(1, max_u64(sizeof *inode, offsetof(struct inode, name) + size));
    if (inode) {
        inode->folder = folder ? node_get(folder) : NULL;
        inode->node = node;
        inode->kind = node_kind(node);
        inode->size = SIZE_UNKNOWN;
        memcpy(inode->name, name, size);
    }
    return inode;
}

static void inode_free(struct inode *inode)
{
    node_put(inode->node);
    node_put(inode->folder);
    free(inode);
}

uint64_t inode_child_serial(const struct inode *folder, const char *name)
{
    /* Positive as a signed number too, and clear of 0 (no entry) and the root's. */
    return (hash_bytes(folder->serial, name, strlen(name)) >> 2) + ROOT_SERIAL + 1;
}

bool inodes_open(struct inodes *inodes, struct node *root)
{
    *inodes = (struct inodes){ .root = inode_new(NULL, root, ""),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .buckets = calloc(MIN_BUCKETS, sizeof *inodes->buckets),
                               .bucket_count = MIN_BUCKETS };
    if (!inodes->root || !inodes->buckets) {
        free(inodes->root);
        free(inodes->buckets);
        return false;
    }
    inodes->root->serial = inodes->root->folder_serial = ROOT_SERIAL;
    inodes->root->size = 0;
    return true;
}

void inodes_close(struct inodes *inodes)
{
    for (size_t i = 0; i < inodes->bucket_count; i++)
        for (struct inode *inode = inodes->buckets[i], *next; inode; inode = next) {
            next = inode->next;
            inode_free(inode);
        }
    free(inodes->buckets);
    free(inodes->root);
}

static struct inode **bucket_of(const struct inodes *inodes, uint64_t serial)
{
    return &inodes->buckets[serial & (inodes->bucket_count - 1)];
}

static void insert(struct inodes *inodes, struct inode *inode)
{
    struct inode **bucket = bucket_of(inodes, inode->serial);
    inode->next = *bucket;
    *bucket = inode;
}

/* Without the memory for it, the chains only get longer. */
static void resize(struct inodes *inodes, size_t bucket_count)
{
    struct inode **old = inodes->buckets, **buckets = calloc(bucket_count, sizeof *buckets);
    size_t old_count = inodes->bucket_count;
    if (!buckets)
        return;
    inodes->buckets = buckets;
    inodes->bucket_count = bucket_count;
    for (size_t i = 0; i < old_count; i++)
        for (struct inode *inode = old[i], *next; inode; inode = next) {
            next = inode->next;
            insert(inodes, inode);
        }
    free(old);
}

static void add(struct inodes *inodes, struct inode *inode)
{
    inode->id = ++inodes->last_id;
    insert(inodes, inode);
    if (++inodes->count > inodes->bucket_count)
        resize(inodes, inodes->bucket_count * 2);
}

/* Counts a lookup of the name's inode. If it has none, `fresh` becomes it, unless that is NULL. */
static struct inode *claim(struct inodes *inodes, const struct inode *folder, const char *name,
                           struct inode *fresh)
{
    uint64_t serial = inode_child_serial(folder, name);
    pthread_mutex_lock(&inodes->lock);
    struct inode *inode = *bucket_of(inodes, serial);
    while (inode && (inode->folder_id != folder->id || strcmp(inode->name, name) != 0))
        inode = inode->next;
    if (!inode && fresh) {
        inode = fresh;
        inode->serial = serial;
        inode->folder_serial = folder->serial;
        inode->folder_id = folder->id;
        add(inodes, inode);
    }
    if (inode)
        inode->lookup_count++;
    pthread_mutex_unlock(&inodes->lock);
    return inode;
}

struct inode *inodes_lookup(struct inodes *inodes, struct inode *folder, const char *name,
                            struct error *error)
{
    struct inode *inode = claim(inodes, folder, name, NULL);
    if (inode)
        return inode;
    struct node *node = node_lookup(folder->node, name, error);
    if (!node)
        return NULL;
    struct inode *fresh = inode_new(folder->node, node, name);
    if (!fresh) {
        node_put(node);
        (void)fail_memory(error);
        return NULL;
    }
    inode = claim(inodes, folder, name, fresh);
    if (inode != fresh)
        inode_free(fresh);
    return inode;
}

/* If the inode has no node, `fresh` becomes it, unless that is NULL. */
static struct node *get_node(struct inodes *inodes, struct inode *inode, struct node *fresh)
{
    pthread_mutex_lock(&inodes->lock);
    if (!inode->node && fresh)
        inode->node = node_get(fresh);
    struct node *node = inode->node ? node_get(inode->node) : NULL;
    pthread_mutex_unlock(&inodes->lock);
    return node;
}

struct node *inodes_node(struct inodes *inodes, struct inode *inode, struct error *error)
{
    struct node *node = get_node(inodes, inode, NULL);
    if (node)
        return node;
    struct node *fresh = node_lookup(inode->folder, inode->name, error);
    node = get_node(inodes, inode, fresh);
    node_put(fresh);
    return node;
}

void inodes_drop_node(struct inodes *inodes, struct inode *inode)
{
    pthread_mutex_lock(&inodes->lock);
    struct node *node = inode->node && node_is_quick_to_remake(inode->node) ? inode->node : NULL;
    if (node)
        inode->node = NULL;
    pthread_mutex_unlock(&inodes->lock);
    node_put(node);
}

static void evict(struct inodes *inodes, struct inode *inode)
{
    struct inode **link = bucket_of(inodes, inode->serial);
    while (*link != inode)
        link = &(*link)->next;
    *link = inode->next;
    inodes->count--;
    if (inodes->bucket_count > MIN_BUCKETS && inodes->count < inodes->bucket_count / 8)
        resize(inodes, inodes->bucket_count / 2);
    inodes->forgotten++;
}

void inodes_forget(struct inodes *inodes, struct inode *inode, uint64_t lookups)
{
    if (inode == inodes->root)
        return;
    pthread_mutex_lock(&inodes->lock);
    inode->lookup_count -= lookups;
    bool gone = !inode->lookup_count;
    if (gone)
        evict(inodes, inode);
    pthread_mutex_unlock(&inodes->lock);
    if (gone)
        inode_free(inode);
}
