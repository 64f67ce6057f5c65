/*
 * Finds where two sides meet again after they have parted.
 *
 * Each side is followed in the call in which they parted, passing over what that calls, until it
 * goes back to an instruction of the path that they share, or returns. If the two ran a common
 * instruction on the way, they meet there, as after an `if`. Otherwise the side that went back less
 * far is followed further, since it is in an inner loop that the other has left. If both went back
 * to the same place, they meet there, at the next iteration or after the return.
 */
#pragma once

#include "decoder/analysis/diff/code_ids.h"
#include "decoder/analysis/diff/control.h"
#include "decoder/analysis/diff/path.h"

/* Where a side first ran some code. */
struct visit {
    uint64_t round; /* the visit counts only while this is the side's round */
    uint32_t chunk, index;
    uint32_t returns; /* how many calls the side had left by then */
};

struct rejoin {
    struct control_reader *readers; /* of both sides */
    const struct code_ids *ids;
    const struct path *path;     /* of our side, up to where they part */
    uint32_t depths[SIDES];      /* of the last instruction that both ran */
    struct visit *visits[SIDES]; /* by code; zeroed before the first search */
    uint64_t last_round;
};

/*
 * Moves both positions to where the sides meet, or else to their ends. A failure sets `failed` in
 * one of the readers.
 */
void rejoin_find(struct rejoin *rejoin, struct position positions[SIDES]);
