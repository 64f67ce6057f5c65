/* Serves a running tool: takes its blocks to the writer, and answers its questions. */
#pragma once

#include "decoder/record/child.h"
#include "decoder/record/mappings.h"

/* Is told how far the recording is, a few times a second. `is_busy` is false while it waits. */
struct session_watcher {
    void (*tell)(void *context, uint64_t instructions, uint64_t bytes, bool is_busy);
    void *context;
};

/*
 * Returns when the tool has hung up and its last block is with the writer. A failure hangs up on
 * the tool instead. The child must stay open until the writer is closed.
 */
bool session_serve(struct child *child, struct mappings *mappings,
                   const struct session_watcher *watcher, struct error *error);
