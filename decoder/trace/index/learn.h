/*
 * What a survey learns as the replay goes: code, functions, habits and threads. Each call is about
 * the replay's current thread. One that fails marks the replay as failed.
 */
#pragma once

#include "decoder/trace/index/indexer.h"

/* learn_code.c */

/* Takes a CODE or MEMIMG record. */
void learn_record(struct survey *survey, const uint8_t *record);

/* Adds a spot for an address that runs ahead of its CODE. NO_SPOT to wait for the next block. */
uint32_t learn_spot(struct survey *survey, uint64_t pc);

/* Notes where the innermost call has returned to, so that it is found at once the next time. */
void learn_return(struct survey *survey, uint32_t spot);

/* learn_functions.c */

/* A function starts at the spot; sets its `function`. */
void learn_start(struct survey *survey, uint32_t spot);

/* A thread is first seen at a spot that starts no function; sets its `owner`. */
void learn_root(struct survey *survey, uint32_t spot);

/* Judges whether a jump that could be a tail call is one, and if so marks the start. */
void learn_jump(struct survey *survey, uint32_t spot);

/* A call instruction has gone to the spot. */
void learn_called(struct survey *survey, uint32_t spot);

/* The call instruction at `site` made a call that can never return. */
void learn_mere_jump(struct survey *survey, uint32_t site);

void learn_before_first_run(struct survey *survey, uint32_t spot);
void learn_first_run(struct survey *survey, uint32_t spot);
void learn_call_begins(struct survey *survey, const struct call *call);
void learn_call_ends(struct survey *survey, const struct call *call);
void learn_api(struct survey *survey, const struct call *call, unsigned id,
               unsigned argument_count);

/* For another attempt: forgets what ran, and dates back what is known of starts and jumps. */
void learn_functions_again(struct survey *survey);

/* Before that, if the habits have changed: forgets all starts and jumps but those of symbols. */
void learn_functions_afresh(struct survey *survey);

/* learn_habits.c */

void learn_first_habits(struct survey *survey);

/* For another attempt: puts the habits in force as they now seem. */
void learn_habits_again(struct survey *survey);

/* Whether a system call has a diff for its result, while none before it had. */
void learn_syscall_diff(struct survey *survey, bool is_there);

/* These registers have been seen in a diff. */
void learn_spoken(struct survey *survey, uint64_t slots);

/* Holds an anchor against the vector registers that the diffs have given. */
void learn_vectors(struct survey *survey, const uint8_t *anchor);

/* Whether the habits have changed since this attempt began, and another is worth making. */
bool learn_habits_changed(struct survey *survey);

/* learn_calls.c */

/* What came of the last instruction, for a replay that will not get that far. */
void learn_sequel(struct survey *survey, uint32_t call, bool taken);

/* Copies a call's record into the index, and gives 1 more than its place. */
uint32_t learn_call_record(struct survey *survey, const uint8_t *record);

/* At the end of a chunk: moves the calls that outlast it into the index. */
void learn_lasting_calls(struct survey *survey, size_t first_sequel);

/* survey_threads.c */

/* True if the id is taken to be the current thread's, which had none. */
bool learn_thread_id(struct survey *survey, uint64_t id);
