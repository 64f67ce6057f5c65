/*
 * The arguments that the kernel reads and then updates in place, such as select()'s sets. Valgrind
 * reports only the read, since memory that was defined stays so.
 */
#pragma once

#include "decoder/record/valgrind/threads.h"

typedef void update_taker(struct system_call *call, Addr address, SizeT length);

/* Gives `take` each range that a call which has just returned may have updated. */
void updates_list(struct system_call *call, SysRes result, update_taker *take);
