/* Reads one chunk's events again from its checkpoints. Any thread may call this. */
#pragma once

#include "decoder/ctf/index.h"

#define CTF_ALL_STREAMS UINT32_MAX
/* Also selects all streams, but reads one after another, which is faster. */
#define CTF_STREAMS_UNMERGED (UINT32_MAX - 1)

struct ctf_replay {
    const struct ctf_sources *sources;
    const struct ctf_index *index;
    uint32_t stream; /* the only one to read, or one of the two above */
    /* The cursor holds the event. `number` counts in the whole trace only with CTF_ALL_STREAMS.
     */
    void (*visit)(void *context, const struct ctf_cursor *event, uint32_t stream, uint64_t number);
    void *context;
};

bool ctf_replay_chunk(const struct ctf_replay *replay, const struct ctf_chunk_start *start,
                      struct error *error);
