/* Builds the index, and in the same pass measures every log and counts each class's events. */
#pragma once

#include "views/ctf/trace.h"

/*
 * Fills the saved members of the trace, whose sources must have been hashed. The caller gives all
 * of `indexing` except for `visit_chunk` and `context`.
 */
bool ctf_index_and_measure(struct ctf_trace *trace, struct ctf_indexing indexing,
                           struct task *task);
