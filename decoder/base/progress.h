/* How far a long job is. Each of its steps fills its own part of one gauge. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { PROGRESS_DONE = 1000 };

struct progress {
    atomic_uint *gauge; /* NULL if nobody looks */
    unsigned from, to;
};

/* Says that `done` of this step's `total` is done. The gauge never moves back. Any thread. */
static inline void progress_tell(const struct progress *progress, uint64_t done, uint64_t total)
{
    if (!progress->gauge)
        return;
    unsigned now = done < total
                       ? progress->from + (unsigned)((progress->to - progress->from) * done / total)
                       : progress->to;
    unsigned before = *progress->gauge;
    while (before < now && !atomic_compare_exchange_weak(progress->gauge, &before, now))
        continue;
}

/* The part of a step that goes from `from` to `to` thousandths of it. */
static inline struct progress progress_part(const struct progress *whole, unsigned from,
                                            unsigned to)
{
    unsigned length = whole->to - whole->from;
    return (struct progress){ whole->gauge, whole->from + length * from / PROGRESS_DONE,
                              whole->from + length * to / PROGRESS_DONE };
}
