/*
 * Followed registers while outside code keeps them: between a save and the restore that belongs to
 * it (see struct register_point). A register is linked across the two only if the trace does not
 * show different values at them.
 */
#pragma once

#include "decoder/analysis/taint/decoded_chunk.h"
#include "decoder/base/map.h"

/* Going forward these are the registers at a save, and going backward those at a restore. */
struct saved_set {
    struct register_point point;
    uint64_t number;
    uint32_t thread;
    bool is_waiting; /* forward: its thread has gone on elsewhere, and it is not yet restored */
    uint64_t places; /* that are followed */
    uint64_t bytes[PLACE_MEMORY], values[PLACE_MEMORY];
};

/* A zeroed one is empty. */
struct saved_sets {
    ARRAY(struct saved_set) sets;
    struct map by_key; /* forward: 1 more than the index of a key's latest set, or 0 */
    size_t waiting;    /* how many sets are sure to be needed */
};

struct tracker;

/* These take the tracker's current step. `replaced` is as in struct note. */
void saved_save_forward(struct tracker *tracker, const struct register_point *save);
void saved_restore_forward(struct tracker *tracker, const struct register_point *restore,
                           uint64_t replaced);
void saved_restore_backward(struct tracker *tracker, const struct register_point *restore);
void saved_save_backward(struct tracker *tracker, const struct register_point *save);

/* Going backward: takes the step into the slice if it spills what an exception later restores. */
void saved_select_spill(struct tracker *tracker);

/* Whether the sets may still add to the slice after the current chunk. */
bool saved_are_needed(const struct tracker *tracker);

/* Reports the sets that are left at the edge of the trace. */
void saved_end(struct tracker *tracker);
