/*
 * The one serial pass over a trace, which builds its index: see trace_index(). It runs a replay
 * through the whole trace, and its parts observe that replay, each with a state of its own.
 *
 * Some facts show only after the instructions that they bear on. So a pre-pass over the start of
 * the trace finds its code and function starts, and the pass begins again whenever a guess at the
 * recorder's quirks proves wrong.
 */
#pragma once

#include "decoder/trace/index/calls.h"
#include "decoder/trace/index/functions.h"
#include "decoder/trace/index/quirks.h"
#include "decoder/trace/index/threads.h"
#include "decoder/trace/replay/machine.h"

/* Why the records ran out for now. */
enum stop {
    STOP_NEEDS_BLOCK,  /* the next block is needed */
    STOP_FULL,         /* the chunk is long enough */
    STOP_OTHER_THREAD, /* the next record is `other_thread`'s, ahead of its THREAD */
    STOP_ZEROS,
    STOP_BAD, /* see `fault` */
};

/* No record is held back for the next block with more than this left after its start. */
enum { MOST_LOOKAHEAD = 32 << 10 };

struct indexer {
    struct trace *trace;
    struct replay replay;
    struct disassembler *disassembler;

    /* The block being read. */
    size_t block;
    const uint8_t *bytes;
    bool is_last;   /* no record runs on into another block */
    uint64_t limit; /* the first instruction not to go into this chunk */
    enum stop stop;
    const char *fault;
    uint64_t other_thread;

    uint64_t chunk_serial, losses;
    bool in_prepass;
    uint64_t code_read; /* the CODE before this instruction was taken in an earlier attempt */

    struct thread_table threads;
    struct quirk_evidence evidence;
    struct function_finder functions;
    struct suspended_stacks suspended;
};

static inline uint64_t indexer_stream_offset(const struct indexer *indexer, const uint8_t *record)
{
    return indexer->trace->blocks.list.items[indexer->block].stream_offset +
           (record - indexer->bytes);
}

/* Whether a look ahead from `record` that ran out of bytes should wait for the next block. */
static inline bool indexer_can_wait(const struct indexer *indexer, const uint8_t *record)
{
    return !indexer->is_last && indexer->replay.cursor.end - record < MOST_LOOKAHEAD;
}
