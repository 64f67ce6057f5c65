/*
 * The one serial pass over a trace, which builds its index: see trace_index(). This is its state,
 * shared by the files that make it up.
 *
 * Some facts show only after the instructions that they bear on. So the start of the trace is first
 * rehearsed, for its code and function starts, and the pass begins again whenever a guess at the
 * recorder's quirks proves wrong.
 */
#pragma once

#include "decoder/trace/replay/machine.h"

/* Why the records ran out for now. */
enum stop {
    STOP_HUNGRY, /* for the next block */
    STOP_FULL,   /* the chunk is long enough */
    STOP_STRAY,  /* the next record is `stray_thread`'s, ahead of its THREAD */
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
    uint64_t stray_thread;

    ARRAY(struct thread *) threads;
    struct map thread_indexes; /* by id */
    uint64_t chunk_serial, losses;

    bool in_prepass;
    uint64_t code_read;   /* the CODE before this instruction was taken in an earlier attempt */
    struct quirks quirks; /* as they now seem; the trace has those of this attempt */
    int64_t pair_votes;

    struct map function_ids;             /* by pc */
    struct map active;                   /* calls under way, by thread and function */
    struct map start_bits, start_groups; /* function starts, by 64 bytes and by 4096 */
};

/*
 * Makes the thread of that id the current one, adding it if it is new: between chunks, and in one.
 */
void indexer_select(struct indexer *indexer, uint64_t id);
void indexer_switch(struct indexer *indexer, uint64_t id);

/* The thread of that id, or NULL if it has no state. */
const struct thread *indexer_find_thread(const struct indexer *indexer, uint64_t id);

static inline uint64_t indexer_stream_offset(const struct indexer *indexer, const uint8_t *record)
{
    return indexer->trace->blocks.list.items[indexer->block].stream_offset +
           (record - indexer->bytes);
}

/* Whether a look ahead from `record` that ran out of bytes should wait for the next block. */
static inline bool indexer_can_wait(const struct indexer *indexer, const uint8_t *record)
{
    return !indexer->is_last && indexer->replay.end - record < MOST_LOOKAHEAD;
}

/* Adds a thread that has no id yet, and makes it the current one. */
bool indexer_add_thread(struct indexer *indexer);

/* Brings a thread into the chunk: writes its checkpoint, unless it has run in it already. */
void indexer_enter_thread(struct indexer *indexer, struct thread *thread);

/* After a loss: makes current the thread whose stack is nearest `sp`, if any is near. */
void indexer_guess_thread(struct indexer *indexer, uint64_t sp);

/* At the end of the trace: ends every call, and counts the threads' instructions. */
void indexer_end_threads(struct indexer *indexer);
void indexer_free_threads(struct indexer *indexer);
