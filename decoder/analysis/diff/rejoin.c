#include "decoder/analysis/diff/rejoin.h"

/* How many steps one side may be followed before the other has its turn. */
enum { TURN = 16, LONG_TURN = 4096 };

#define ENDED (-1)

/* One side while it is followed. A round lasts until the side goes back along the shared path. */
struct follower {
    unsigned side;
    struct position position;
    uint64_t distance, round;
    uint32_t returns;
    /*
     * A place on the path is a number that grows along it. The path's Nth entry is at 2 * N. A
     * return leads to just after the caller's last entry, which is at 2 * N + 1.
     */
    int64_t place;      /* that it last went back to */
    int64_t next_place; /* that it goes back to next, if `is_waiting`; or ENDED */
    bool is_waiting, starts_round;
};

/* Our call depth after that many returns from the call in which the sides parted. */
static uint32_t path_depth(const struct rejoin *rejoin, uint32_t returns)
{
    return rejoin->depths[OURS] - (uint32_t)min_u64(returns, rejoin->depths[OURS]);
}

/* Whether the step goes back along the path, and so ends the round. Sets `next_place`. */
static bool goes_back(const struct rejoin *rejoin, struct follower *follower, uint32_t code,
                      uint32_t returns)
{
    uint32_t depth = path_depth(rejoin, returns);
    if (returns > follower->returns) {
        follower->next_place = 2 * (int64_t)path_count_to_depth(rejoin->path, depth) + 1;
        return true;
    }
    follower->next_place = 2 * (int64_t)path_find(rejoin->path, code, depth);
    return follower->next_place && follower->next_place <= follower->place;
}

/* Follows the side for a turn. True if it meets the other side, at the positions in `met`. */
static bool follow(struct rejoin *rejoin, struct follower *follower, const struct follower *other,
                   struct position met[SIDES])
{
    struct control_reader *reader = &rejoin->readers[follower->side];
    uint32_t start_depth = rejoin->depths[follower->side];
    follower->distance +=
        control_skip_deeper(reader, &follower->position, start_depth - follower->returns);
    size_t count;
    const struct control_step *step = control_read(reader, &follower->position, &count);
    if (!step) {
        follower->is_waiting = true;
        follower->next_place = ENDED;
        count = 0;
    }
    count = min_u64(count, min_u64(TURN + follower->distance / 8, LONG_TURN));
    for (; count; count--, step++, follower->position.index++, follower->distance++) {
        if (step->depth > start_depth - follower->returns)
            continue;
        uint32_t code = rejoin->ids->by_site[follower->side].items[step->site];
        uint32_t returns = start_depth - step->depth;
        if (!follower->starts_round &&
            (follower->is_waiting = goes_back(rejoin, follower, code, returns)))
            break;
        follower->starts_round = false;
        follower->returns = returns;
        const struct visit *theirs = &rejoin->visits[other->side][code];
        if (theirs->round == other->round && theirs->returns == returns) {
            met[follower->side] = follower->position;
            met[other->side] = (struct position){ theirs->chunk, theirs->index };
            return true;
        }
        struct visit *ours = &rejoin->visits[follower->side][code];
        if (ours->round != follower->round)
            *ours = (struct visit){ follower->round, (uint32_t)follower->position.chunk,
                                    (uint32_t)follower->position.index, returns };
    }
    return false;
}

static void start_round(struct rejoin *rejoin, struct follower *follower)
{
    follower->round = ++rejoin->last_round;
    follower->place = follower->next_place;
    follower->is_waiting = false;
    follower->starts_round = true;
}

void rejoin_find(struct rejoin *rejoin, struct position positions[SIDES])
{
    struct follower sides[SIDES];
    for (unsigned side = 0; side < SIDES; side++)
        sides[side] = (struct follower){ side, positions[side], .round = ++rejoin->last_round,
                                         .place = INT64_MAX };
    for (;;) {
        if (sides[OURS].is_waiting && sides[THEIRS].is_waiting) {
            int64_t place = sides[OURS].next_place > sides[THEIRS].next_place
                                ? sides[OURS].next_place
                                : sides[THEIRS].next_place;
            if (place == ENDED)
                break;
            for (unsigned side = 0; side < SIDES; side++)
                if (sides[side].next_place == place)
                    start_round(rejoin, &sides[side]);
        }
        unsigned side = sides[OURS].is_waiting || (!sides[THEIRS].is_waiting &&
                                                   sides[THEIRS].distance < sides[OURS].distance);
        if (follow(rejoin, &sides[side], &sides[!side], positions))
            return;
    }
    for (unsigned side = 0; side < SIDES; side++)
        positions[side] = sides[side].position;
}
