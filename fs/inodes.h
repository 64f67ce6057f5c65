/*
 * The nodes that the kernel holds, each under one name in one folder, until it forgets them.
 * Any thread may call these.
 */
#pragma once

#include "views/core/node.h"

#define SIZE_UNKNOWN UINT64_MAX

struct inode {
    struct node *folder;
    struct node *node; /* always there for a folder; for anything else, see inodes_node() */
    uint64_t id;       /* never given twice */
    uint64_t serial, folder_serial;   /* st_ino: a hash of the path, the same on every mount */
    _Atomic uint64_t size;            /* SIZE_UNKNOWN until someone has found it */
    uint64_t folder_id, lookup_count; /* these and the rest are private to inodes.c */
    struct inode *next;
    uint8_t kind; /* enum node_kind */
    char name[];
};

struct inodes {
    struct inode *root;
    _Atomic uint64_t forgotten; /* how many have been freed so far */
    pthread_mutex_t lock;       /* guards all below, and each inode's lookup_count, next and node */
    struct inode **buckets;
    size_t bucket_count, count;
    uint64_t last_id;
};

/* `root` is only borrowed. False if memory ran out. */
bool inodes_open(struct inodes *inodes, struct node *root);

/* Puts every node: an unmount does not forget them. */
void inodes_close(struct inodes *inodes);

/* The inode of that name, counted as looked up once more, or NULL. It never waits. */
struct inode *inodes_lookup(struct inodes *inodes, struct inode *folder, const char *name,
                            struct error *error);
void inodes_forget(struct inodes *inodes, struct inode *inode, uint64_t lookups);

/* A new reference to the inode's node, which is looked up again if it was dropped; or NULL. */
struct node *inodes_node(struct inodes *inodes, struct inode *inode, struct error *error);

/*
 * Frees the inode's node if it is quick to make again. The kernel may hold millions of names that
 * it has only listed or read once, and their nodes would take most of our memory.
 */
void inodes_drop_node(struct inodes *inodes, struct inode *inode);

/* The serial that a name in `folder` has, looked up or not. */
uint64_t inode_child_serial(const struct inode *folder, const char *name);
