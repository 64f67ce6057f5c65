/*
 * The control flow of one side, as arrays that can be read from any position. A few chunks are kept
 * at a time, and are decoded on all cores. A reader belongs to one thread.
 */
#pragma once

#include "decoder/analysis/diff/sides.h"

/* One executed instruction. */
struct control_step {
    uint32_t offset; /* from the first instruction of its chunk */
    uint32_t site, function, depth;
};

/* A step, by its chunk's place in the side's list and its own place in that chunk. */
struct position {
    size_t chunk, index;
};

enum { KEPT_CHUNKS = 32 };

struct control_chunk {
    ARRAY(struct control_step) steps;
    size_t held; /* 1 more than the chunk's place in the side's list, or 0 */
};

/* What stays known of a chunk once it has been decoded. */
struct chunk_summary {
    uint32_t least_depth, count;
    bool is_known;
};

/* Set the first three fields and zero the rest. */
struct control_reader {
    struct side side;
    unsigned threads;
    struct task *task;

    struct control_chunk kept[KEPT_CHUNKS];
    ARRAY(struct chunk_summary) summaries;
    bool failed; /* the reason is in the task */
};

void control_reader_free(struct control_reader *reader);

/*
 * The steps from `*position` to the end of their chunk, which last until the next call. The
 * position is first moved past any chunk's end. NULL at the end of the side, and on a failure.
 */
const struct control_step *control_read(struct control_reader *reader, struct position *position,
                                        size_t *count);

/* Skips whole chunks that are known to run deeper than `depth`, and counts their steps. */
uint64_t control_skip_deeper(const struct control_reader *reader, struct position *position,
                             uint32_t depth);

/* The step's instruction number in its trace. */
static inline uint64_t control_number(const struct control_reader *reader, struct position position,
                                      const struct control_step *step)
{
    return reader->side.trace->firsts.items[reader->side.chunks[position.chunk]] + step->offset;
}
