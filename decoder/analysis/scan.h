/*
 * One pass over a whole trace that feeds any number of analyses. Each chunk is decompressed and
 * replayed once, and every analysis sees its steps.
 *
 * An analysis works in two stages. The first turns one chunk into an `output` of the analysis's own
 * type. It runs on many threads, for chunks in any order, so it may only read `state`, and only
 * what the second stage leaves alone. The second stage merges the outputs into `state`, in the
 * order of the chunks and on one thread. Put as much of the work as possible in the first.
 */
#pragma once

#include "decoder/trace/replay.h"

enum { MAX_CONSUMERS = 16 };

struct scan_consumer {
    void *state;
    /* An output starts zeroed, and is used for one chunk after another, so it can keep buffers. */
    size_t output_size;

    /* The first stage; each is optional. `step` cannot fail: note a failure for `end` to report. */
    bool (*begin)(const void *state, void *output, size_t chunk, struct error *error);
    void (*step)(const void *state, void *output, const struct replay *replay,
                 const struct step *step);
    bool (*end)(const void *state, void *output, const struct replay *replay, struct error *error);
    /* Optional. A quicker first stage with a replay of its own, for when no other has a `step`. */
    bool (*read_alone)(const void *state, void *output, size_t chunk, struct error *error);

    /* The second stage. */
    bool (*merge)(void *state, void *output, size_t chunk, struct error *error);

    /* Optional. Completes the result after the last merge. It is not called after a failure. */
    bool (*finish)(void *state, struct task *task);
    /* Optional. Frees what an output points at. */
    void (*free_output)(void *output);
    /* Optional. Frees `state`. It is always called, and last. */
    void (*close)(void *state);

    /* Set by the scan: whether this analysis failed, and why. */
    bool failed;
    struct error error;
};

/*
 * Runs the consumers over the trace and closes them. The failure of one does not stop the others.
 * True if none failed; otherwise the task has the error of the first that did.
 */
bool scan_run(const struct trace *trace, struct scan_consumer *consumers, size_t count,
              unsigned threads, struct task *task);
