/* Reads instructions by number, whichever chunks they lie in. It belongs to one thread. */
#pragma once

#include "decoder/trace/replay.h"

/* A zeroed one with `trace` set is ready. */
struct step_reader {
    const struct trace *trace;
    struct replay *replay;
    uint64_t next, end; /* the instructions that the replay can still give */
};

/* The trace must have that instruction. It is quickest to ask in rising order. NULL on failure. */
const struct step *step_reader_at(struct step_reader *reader, uint64_t number, struct error *error);

bool step_reader_close(struct step_reader *reader, struct error *error);
