/* The inline ways through a replay, for the loops that visit every instruction. */
#pragma once

#include "decoder/trace/replay/fast_path.h"

/* replay_next(), without the cost of a call. */
ALWAYS_INLINE const struct step *replay_step(struct replay *replay)
{
    return machine_step(replay);
}
