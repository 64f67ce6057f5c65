/*
 * When a thread's buffer fills, the official recorder starts that thread's next turn with one
 * record ahead of its THREAD. So the record before a THREAD may be either thread's.
 */
#pragma once

#include "decoder/trace/index/indexer.h"

enum { ATTRIBUTION_LOOKAHEAD = 4 << 10 };

/* Whether `record` fits the next thread better than the current one. Sets `other_thread`. */
bool record_is_next_threads(struct indexer *indexer, const uint8_t *record,
                            const uint8_t *thread_record);
