/* Finds the zstd frames of a file without its index, and saves what it can of broken ones. */
#pragma once

#include "decoder/qbdt/blocks.h"

/*
 * Fills the empty list of blocks and notes the losses. Unless `trust` is BLOCKS_PROVED, a whole
 * frame that states a modest size is listed without being decompressed.
 */
bool frames_walk(struct blocks *blocks, struct task *task);
