/*
 * A path is the list of instructions that led a thread to its current one, through all the calls
 * under way. Finished loop iterations and finished calls are taken out. So an instruction that is
 * already on the path, in the current call, starts another iteration of a loop.
 *
 * A `code` is an id from code_ids.h, and a `depth` is a call depth.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"

struct path_entry {
    uint32_t code, depth;
    uint32_t outer; /* 1 more than the index of the same code in an outer call, or 0 */
};

struct path {
    ARRAY(struct path_entry) entries;
    uint32_t *latest; /* by code: 1 more than the index of its last entry, or 0 */
};

static inline void path_cut(struct path *path, size_t count)
{
    while (path->entries.count > count) {
        const struct path_entry *entry = &path->entries.items[--path->entries.count];
        path->latest[entry->code] = entry->outer;
    }
}

/* Moves the path on to an instruction. There must be room for one more entry. */
ALWAYS_INLINE void path_add(struct path *path, uint32_t code, uint32_t depth)
{
    const struct path_entry *entries = path->entries.items;
    while (path->entries.count && entries[path->entries.count - 1].depth > depth)
        path_cut(path, path->entries.count - 1);
    uint32_t latest = path->latest[code];
    if (latest && entries[latest - 1].depth == depth) {
        path_cut(path, latest);
        return;
    }
    path->entries.items[path->entries.count++] = (struct path_entry){ code, depth, latest };
    path->latest[code] = (uint32_t)path->entries.count;
}

/* How many entries belong to calls that are at most that deep. */
static inline size_t path_count_to_depth(const struct path *path, uint32_t depth)
{
    return count_while(i, path->entries.count, path->entries.items[i].depth <= depth);
}

/* 1 more than the index of that code in the call of that depth, or 0. */
static inline size_t path_find(const struct path *path, uint32_t code, uint32_t depth)
{
    uint32_t at = path->latest[code];
    while (at && path->entries.items[at - 1].depth > depth)
        at = path->entries.items[at - 1].outer;
    return at && path->entries.items[at - 1].depth == depth ? at : 0;
}
