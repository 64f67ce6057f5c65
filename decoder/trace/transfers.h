/*
 * What an annotated trace says of memory beyond its instructions' own accesses: the ranges that
 * system calls and outside calls read and wrote, and those that unlisted code may have changed.
 * The bytes may be many, so they stay in the trace's blocks until they are asked for.
 */
#pragma once

#include "decoder/trace/replay.h"

/* Those of instructions `first` to `last`, in the order of the instructions and then of the file.
 */
const struct transfer *trace_transfers(const struct trace *trace, uint64_t first, uint64_t last,
                                       size_t *count);
const struct memory_gap *trace_memory_gaps(const struct trace *trace, uint64_t first, uint64_t last,
                                           size_t *count);

/* Holds the block last fetched. A zeroed one is ready. */
struct transfer_reader {
    struct unpacker unpacker;
};

/*
 * The transfer's `byte_count` bytes, or NULL on failure. They last until the reader is used again
 * or the replay is closed. `replay` may be NULL; if it holds the block, nothing is decompressed.
 */
const uint8_t *transfer_bytes(const struct trace *trace, const struct transfer *transfer,
                              const struct replay *replay, struct transfer_reader *reader,
                              struct error *error);

void transfer_reader_free(struct transfer_reader *reader);
