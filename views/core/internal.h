/* The insides of trees and nodes, shared by the files of views/core and views/tree.c alone. */
#pragma once

#include "decoder/base/cache.h"
#include "decoder/base/once.h"
#include "decoder/base/scheduler.h"
#include "views/core/format.h"
#include "views/core/slow_files.h"

#define SIZE_UNKNOWN UINT64_MAX

enum index_state { INDEX_UNFINISHED, INDEX_READY, INDEX_FAILED };

struct tree {
    const struct format *format;
    void *trace;
    unsigned threads;
    struct cache *cache;
    struct read_ahead *read_ahead;
    struct scheduler *scheduler;
    struct kept_tables kept_tables;
    struct node *root;

    bool lazy;
    atomic_bool stopping; /* ends all work */
    atomic_bool closing;  /* ends background work */
    atomic_uint progress;
    bool indexer_started, background_started;
    pthread_t indexer, background;
    struct error index_error; /* set before INDEX_FAILED */

    pthread_mutex_t lock; /* guards changes of `state`, and `renderers` */
    pthread_cond_t changed;
    _Atomic enum index_state state;
    unsigned renderers;
};

struct node {
    struct tree *tree;
    struct node *parent;
    const struct view *view;
    struct question question;
    struct node *whole; /* of a cut, and of a folder of cuts: the log that is cut */
    atomic_size_t references;

    struct once sizing;
    _Atomic uint64_t size;     /* once this is known, `reader` is constant */
    struct reader *reader;     /* of a log */
    struct cache_group cached; /* its text, or its chunks and their table */
    char name[];
};

/* Ties a task to the tree: it ends when the tree stops, and uses the tree's workers. */
void tree_adopt(struct tree *tree, struct task *task);

/* The folder X/ beside a log X.txt, and a file A-B.txt in it. */
extern const struct view cuts_folder, cut_file;

/* A node with no view yet. */
struct node *node_create(struct tree *tree, struct node *parent, const char *name,
                         struct error *error);

/* Waits for the index if the node needs it, and checks that the node exists. */
bool node_confirm(const struct node *node, struct task *task);

/* Whether node_confirm() would succeed without waiting. */
bool node_surely_exists(const struct node *node);
