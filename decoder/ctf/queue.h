/*
 * Whose event is next: a heap of streams by the time of the event that each has ready. The choice
 * between two streams never depends on a third, so a chunk's streams alone merge as they did among
 * all the others, even where time runs backward.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ctf_turn {
    int64_t time;
    uint32_t stream; /* breaks ties */
    uint32_t owner;  /* for the caller */
};

struct ctf_queue {
    struct ctf_turn *turns; /* the caller's, with room for all; the first is next */
    size_t count;
};

static inline bool ctf_turn_before(const struct ctf_turn *a, const struct ctf_turn *b)
{
    return a->time != b->time ? a->time < b->time : a->stream < b->stream;
}

static inline void ctf_queue_add(struct ctf_queue *queue, struct ctf_turn turn)
{
    size_t at = queue->count++;
    for (; at && ctf_turn_before(&turn, &queue->turns[(at - 1) / 2]); at = (at - 1) / 2)
        queue->turns[at] = queue->turns[(at - 1) / 2];
    queue->turns[at] = turn;
}

/* The first stream now has an event ready at `time`, or if it has `ended`, none. */
static inline void ctf_queue_step(struct ctf_queue *queue, bool ended, int64_t time)
{
    struct ctf_turn *turns = queue->turns, turn = turns[ended ? --queue->count : 0];
    turn.time = ended ? turn.time : time;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child += child + 1 < queue->count && ctf_turn_before(&turns[child + 1], &turns[child]);
        if (!ctf_turn_before(&turns[child], &turn))
            break;
        turns[at] = turns[child];
    }
    turns[at] = turn;
}
