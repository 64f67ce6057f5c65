/* Lists faults, and marks where signal handlers start and return. All is of the current thread. */
#pragma once

#include "decoder/record/valgrind/threads.h"

void signals_open(void);

/* Notes memory that is written to start a handler. */
void signal_note_frame(Addr address, SizeT size);

/* Stores the start of a handler, if the thread is about to run one. */
void signal_before_running(ThreadId tid);

/* Stores the return of a handler, if the call that was just listed was that. */
void signal_after_system_call(void);

/* Lists the instruction that faulted, if one did. */
void signal_list_fault(void);

/* Whether the latest signal to any thread was SIGABRT. */
bool signal_is_abort(void);
