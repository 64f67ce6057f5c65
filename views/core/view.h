/*
 * What a view is made of. A view is a constant that says how to make one kind of file or folder;
 * a node is a view at a path, with what that path asked.
 *
 * Unless a view is `early`, its callbacks run only once the index is there, and after the `exists`
 * of every folder above it. `resolve` is the exception: it runs at once and may only parse.
 * Callbacks run on many threads at a time.
 */
#pragma once

#include "views/core/log.h"
#include "views/core/names.h"
#include "views/core/node.h"

/* What the path has said so far. A child starts with a copy of its folder's. */
struct question {
    const char *word; /* the name of this node or of one above it, to be parsed again in place */
    uint64_t key;
    struct span span;
    struct moment moment;
};

struct entry {
    const char *name;
    const struct view *view;
    const char *summary; /* for README.txt; NULL to leave it out of that */
    uint64_t key;        /* if not 0, goes into the question */
};

struct listing {
    node_visitor *visit;
    void *context;
};

struct view {
    enum node_kind kind;
    bool early; /* needs no index */

    /* Optional. Fails with fail_missing() if the question has no answer. It must be quick. */
    bool (*exists)(const struct node *node, struct error *error);

    /* All of these are optional. A folder's fixed children; the last has no name. */
    const struct entry *entries;
    /* The text of its README.txt. */
    const char *help;
    /* Parses a name that is a question into `question`, and gives its view; or gives NULL. */
    const struct view *(*resolve)(const char *name, struct question *question);
    /* What such names look like. The error for a malformed one has it after "a name here is ". */
    const char *names;
    /* Lists some of those names. */
    bool (*list)(const struct node *folder, const struct listing *listing, struct task *task);

    /* A small file, or a link's target, is written whole, and again if the cache drops it. */
    bool (*write)(const struct node *node, struct text *out, struct task *task);
    /* A large file describes its log. `log` comes zeroed but for its span. */
    bool (*open)(const struct node *node, struct log *log, struct task *task);
    /* If so, the log X.txt is ordered by item and can be cut as X/A-B.txt. */
    bool cuts;
    /*
     * Optional. Whether sizing the file, or a listed cut of it, now needs no wait and no scan. If
     * so, a listing gives the size with the name.
     */
    bool (*is_quick)(const struct node *node);
};

/* The `is_quick` of a file whose size follows from the index. */
bool always_quick(const struct node *node);

/* For an entry "X" beside "X.txt": the folder of its cuts, listing it in parts. */
extern const struct view parts_folder;

const struct question *node_question(const struct node *node);
const char *node_name(const struct node *node);
const struct node *node_parent(const struct node *node);
struct tree *node_tree(const struct node *node);

/* What the format's open() returned. */
void *node_trace(const struct node *node);

bool listing_add(const struct listing *listing, const char *name, enum node_kind kind,
                 struct error *error);

/* Writes "PATH  SUMMARY" for each entry that has one, and for those of its fixed sub-folders. */
void view_describe(const struct view *folder, struct text *out);
