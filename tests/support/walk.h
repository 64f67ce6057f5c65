/* Goes through all that a tree lists, as grep -r would, so that no test need name every view. */
#pragma once

#include "views/tree.h"

struct walk {
    /* Optional. Takes each file's bytes, and each link's target. */
    void (*visit)(void *context, const char *path, enum node_kind kind, const struct text *bytes);
    void *context;
    size_t most_names; /* of a longer listing only this many, spread evenly, are taken; 0 for all */
};

/* False, with the task's error, if anything listed cannot be read or is not as long as its size. */
bool walk_tree(struct tree *tree, const struct walk *walk, struct task *task);

/* The same for a node and all below it, whose paths start with `path`. */
bool walk_node(struct node *node, const char *path, const struct walk *walk, struct task *task);

/* Whether the bytes are whole lines of valid UTF-8, with no control character but the tab. */
bool is_inert_text(const struct text *bytes);
