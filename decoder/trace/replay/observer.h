/*
 * How the indexer watches a replay, and answers what only it can know. A replay of an indexed trace
 * has no observer, and finds those answers in the index.
 *
 * For the two kinds of replay to agree, each thing that the indexer learns says from which
 * instruction on it holds, and the course of a replay never depends on a field of a call that is
 * filled in after the call begins.
 *
 * Every event is about the current thread. A function that fails marks the replay as failed.
 */
#pragma once

#include "decoder/trace/call.h"

struct indexer;

struct observer {
    /* Whether the next record may be taken. If not, the chunk ends before it. */
    bool (*accepts_record)(struct indexer *indexer);
    /* A record or annotation that describes the trace rather than the thread's state. */
    void (*description)(struct indexer *indexer, const uint8_t *record);
    /* Makes the thread of that id current. */
    void (*switch_thread)(struct indexer *indexer, uint64_t id);
    /* True if the id belongs to the current thread, which had none. */
    bool (*names_thread)(struct indexer *indexer, uint64_t id);

    /* Adds a site for an address that has none. NO_SITE means to wait for the next block. */
    uint32_t (*unknown_address)(struct indexer *indexer, uint64_t pc);
    /* The thread has reached a site by a way not seen before. The stack is set between the two. */
    void (*before_arrival)(struct indexer *indexer, uint32_t site);
    void (*after_arrival)(struct indexer *indexer, uint32_t site);

    /* Evidence of the recorder's quirks. */
    void (*anchor)(struct indexer *indexer, const uint8_t *record);
    void (*unexpected_diffs)(struct indexer *indexer, uint64_t slots);
    void (*vector_writes)(struct indexer *indexer, uint64_t written, uint64_t listed);
    void (*syscall_result)(struct indexer *indexer, bool has_diff);

    /* Evidence of where functions start. The first sets the site's `function`. */
    void (*function_start)(struct indexer *indexer, uint32_t site);
    /* The thread is first seen in the middle of a function. Sets the site's `owner`. */
    void (*root_in_function)(struct indexer *indexer, uint32_t site);
    void (*possible_tail_call)(struct indexer *indexer, uint32_t site);
    void (*call_target)(struct indexer *indexer, uint32_t site);
    /* The call instruction at `site` has made a call that can never return. */
    void (*call_was_jump)(struct indexer *indexer, uint32_t site);

    void (*call_begins)(struct indexer *indexer, const struct call *call);
    void (*call_ends)(struct indexer *indexer, const struct call *call);
    void (*call_named)(struct indexer *indexer, const struct call *call, unsigned api,
                       unsigned argument_count);
    /* A call that is in the index, for the replay to complete. */
    struct call *(*stored_call)(struct indexer *indexer, uint32_t id);
    /* Copies a record of such a call into the index, and gives 1 more than its place. */
    uint32_t (*store_record)(struct indexer *indexer, const uint8_t *record);
    /* What came of the last instruction, for a replay that will not get that far. */
    void (*late_outcome)(struct indexer *indexer, uint32_t call, bool taken);

    /* The thread leaves its stack for another, and may come back. */
    void (*stack_suspended)(struct indexer *indexer);
    /* The suspended call that returns to `pc` with the thread's stack pointer, or NO_CALL. */
    uint32_t (*find_suspended)(struct indexer *indexer, uint64_t pc);
    void (*stack_resumed)(struct indexer *indexer);
};

/* Tells the replay's observer, if it has one, of an event. */
#define OBSERVE(replay, event, ...)                                                                \
    ((replay)->observer ? (replay)->observer->event((replay)->indexer, __VA_ARGS__) : (void)0)
