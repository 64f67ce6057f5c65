/* Decides when the current thread is recorded, under --function and --module. */
#pragma once

#include "decoder/record/valgrind/modules.h"

void scope_open(void);

/* If not, everything is recorded, and superblocks need not call the helper below. */
bool scope_is_partial(void);

/* What that helper must know of a superblock. */
uint64_t scope_traits(struct module *module, Addr pc, IRJumpKind ending);
void scope_enter_superblock(void *guest_argument, Addr pc, uint64_t traits);

/* Whether the signal handler that is about to start will be recorded. */
bool scope_enter_handler(Addr pc, Addr sp);

/* Whether a system call is just what the outside call under way was asked to do, as in read(). */
bool scope_is_outside_call(const uint64_t *arguments);
