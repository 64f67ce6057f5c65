/*
 * A heap of streams, ordered by the time of each one's next event. The order of two streams never
 * depends on a third. So the streams of one chunk merge in the same order alone as they did among
 * all the others, even where time runs backward.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ctf_queue_entry {
    int64_t time;
    uint32_t stream; /* breaks ties */
    uint32_t owner;  /* for the caller */
};

struct ctf_queue {
    struct ctf_queue_entry *entries; /* the caller's, with room for all; the first is next */
    size_t count;
};

static inline bool ctf_queue_precedes(const struct ctf_queue_entry *a,
                                      const struct ctf_queue_entry *b)
{
    return a->time != b->time ? a->time < b->time : a->stream < b->stream;
}

static inline void ctf_queue_add(struct ctf_queue *queue, struct ctf_queue_entry entry)
{
    size_t at = queue->count++;
    for (; at && ctf_queue_precedes(&entry, &queue->entries[(at - 1) / 2]); at = (at - 1) / 2)
        queue->entries[at] = queue->entries[(at - 1) / 2];
    queue->entries[at] = entry;
}

/* Moves the first stream to `time`, that of its next event, or removes it if it has `ended`. */
static inline void ctf_queue_step(struct ctf_queue *queue, bool ended, int64_t time)
{
    struct ctf_queue_entry *entries = queue->entries, entry = entries[ended ? --queue->count : 0];
    entry.time = ended ? entry.time : time;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < queue->count; at = child) {
        child +=
            child + 1 < queue->count && ctf_queue_precedes(&entries[child + 1], &entries[child]);
        if (!ctf_queue_precedes(&entries[child], &entry))
            break;
        entries[at] = entries[child];
    }
    entries[at] = entry;
}
