/* Disjoint sets of the numbers below some count. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "decoder/base/array.h"

struct groups {
    ARRAY(uint32_t) parents;
};

/* Puts each number in a group of its own. False if memory ran out. */
static inline bool groups_open(struct groups *groups, size_t count)
{
    if (!array_add(&groups->parents, count + 1))
        return false;
    for (uint32_t i = 0; i < count; i++)
        groups->parents.items[i] = i;
    return true;
}

/* The member that stands for the group. */
static inline uint32_t groups_find(struct groups *groups, uint32_t member)
{
    uint32_t *parents = groups->parents.items;
    while (parents[member] != member)
        member = parents[member] = parents[parents[member]];
    return member;
}

static inline void groups_join(struct groups *groups, uint32_t a, uint32_t b)
{
    uint32_t first = groups_find(groups, a), second = groups_find(groups, b);
    groups->parents.items[first] = second;
}

static inline void groups_free(struct groups *groups)
{
    array_free(&groups->parents);
}
