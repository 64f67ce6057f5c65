/*
 * Indexes the records and annotations that describe the trace as a whole: code, modules, the memory
 * image, lines of info.txt, and what happened to memory unseen.
 */
#pragma once

#include "decoder/trace/index/indexer.h"

void descriptions_take(struct indexer *indexer, const uint8_t *record);

/* At the end of the trace. */
void descriptions_finish(struct indexer *indexer);
