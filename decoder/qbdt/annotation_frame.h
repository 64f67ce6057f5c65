/*
 * The block of an annotated trace: a zstd frame of records, and a skippable frame of annotations.
 * Unpacking puts each annotation before the record that it belongs to, so that a reader meets both
 * in one stream.
 */
#pragma once

#include "decoder/qbdt/blocks.h"

/* Tells from the first blocks whether a file is annotated. Fails on a version that is not known. */
bool annotation_frames_detect(const struct file *file, bool *is_annotated, struct error *error);

/* The size of the two frames that start `packed`, or 0 unless both are whole. */
size_t annotated_block_size(const uint8_t *packed, size_t available);

/*
 * Unpacks the block that is in the unpacker's `packed`, and sets its `bytes` and `size`. The
 * records must be `block->size` bytes long.
 */
bool annotated_block_unpack(const struct block *block, struct unpacker *unpacker,
                            struct error *error);
