/*
 * What an indexer learns as the replay goes: code, functions, quirks and threads. Each call is
 * about the replay's current thread. One that fails marks the replay as failed.
 */
#pragma once

#include "decoder/trace/index/indexer.h"

/* learn_code.c */

/* Takes a CODE or MEMIMG record. */
void learn_record(struct indexer *indexer, const uint8_t *record);

/* Adds a site for an address that runs ahead of its CODE. NO_SITE to wait for the next block. */
uint32_t learn_site(struct indexer *indexer, uint64_t pc);

/* Notes where the innermost call has returned to, so that it is found at once the next time. */
void learn_return(struct indexer *indexer, uint32_t site);

/* Takes an annotation that is about the trace rather than about a thread's state. */
void learn_annotation(struct indexer *indexer, const uint8_t *annotation);
void learn_annotations_complete(struct indexer *indexer);

/* learn_functions.c */

/* A function starts at the site; sets its `function`. */
void learn_start(struct indexer *indexer, uint32_t site);

/* A thread is first seen at a site that starts no function; sets its `owner`. */
void learn_root(struct indexer *indexer, uint32_t site);

/* Judges whether a jump that could be a tail call is one, and if so marks the start. */
void learn_jump(struct indexer *indexer, uint32_t site);

/* A call instruction has gone to the site. */
void learn_called(struct indexer *indexer, uint32_t site);

/* The call instruction at `site` made a call that can never return. */
void learn_mere_jump(struct indexer *indexer, uint32_t site);

void learn_before_first_run(struct indexer *indexer, uint32_t site);
void learn_first_run(struct indexer *indexer, uint32_t site);
void learn_call_begins(struct indexer *indexer, const struct call *call);
void learn_call_ends(struct indexer *indexer, const struct call *call);
void learn_api(struct indexer *indexer, const struct call *call, unsigned id,
               unsigned argument_count);

/* For another attempt: forgets what ran, and dates back what is known of starts and jumps. */
void learn_functions_again(struct indexer *indexer);

/* Before that, if the quirks have changed: forgets all starts and jumps but those of symbols. */
void learn_functions_afresh(struct indexer *indexer);

/* learn_quirks.c */

void learn_first_quirks(struct indexer *indexer);

/* For another attempt: puts the quirks in force as they now seem. */
void learn_quirks_again(struct indexer *indexer);

/* Whether a system call has a diff for its result, while none before it had. */
void learn_syscall_diff(struct indexer *indexer, bool is_there);

/* These registers have been seen in a diff. */
void learn_spoken(struct indexer *indexer, uint64_t slots);

/* Holds an anchor against the vector registers that the diffs have given. */
void learn_vectors(struct indexer *indexer, const uint8_t *anchor);

/* Whether the quirks have changed since this attempt began, and another is worth making. */
bool learn_quirks_changed(struct indexer *indexer);

/* learn_calls.c */

/* What came of the last instruction, for a replay that will not get that far. */
void learn_deferred_outcome(struct indexer *indexer, uint32_t call, bool taken);

/* Copies a call's record into the index, and gives 1 more than its place. */
uint32_t learn_call_record(struct indexer *indexer, const uint8_t *record);

/* At the end of a chunk: moves the calls that outlast it into the index. */
void learn_lasting_calls(struct indexer *indexer, size_t first_deferred);

/* indexer_threads.c */

/* True if the id is taken to be the current thread's, which had none. */
bool learn_thread_id(struct indexer *indexer, uint64_t id);
