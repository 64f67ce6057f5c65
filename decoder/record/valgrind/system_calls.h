/* Lists system calls, with the memory that the kernel read and wrote. */
#pragma once

#include "decoder/record/valgrind/threads.h"

void system_calls_open(void);

/* The helper for an instruction that makes one. */
void system_call_reached(void *guest, struct site *site);

/* Lists the current thread's call, if it is in one, as a call that did not return. */
void system_call_abandon(void);

/* Forgets it instead. */
void system_call_drop(void);
