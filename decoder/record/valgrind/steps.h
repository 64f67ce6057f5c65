/*
 * Lists the current thread's instructions. Translated code calls a helper after each one, which
 * reads the registers that it may have written.
 */
#pragma once

#include "decoder/record/valgrind/threads.h"

enum {
    MAX_STAGED_ACCESSES = 128,
    STAGED_IN_MEMORY = 0x80, /* in the direction: the value is to be fetched, and may be long */
};

/* Where translated code leaves an instruction's accesses. A `head` of 0 did not take place. */
extern struct staged_access {
    uint64_t head, address, value[2];
} staged_accesses[MAX_STAGED_ACCESSES];

/* The helper for any instruction, whose accesses are staged. */
void step_list(void *guest, struct site *site, uint64_t access_count);

/* The same, unless the instruction is the one listed last. */
void step_list_unless_repeated(void *guest, struct site *site, uint64_t access_count);

/* A quicker helper, for an instruction with at most FAST_SLOTS registers and one small access. */
typedef void step_helper(void *guest, struct site *site, uint64_t address, uint64_t value);
step_helper *step_helper_for(unsigned slot_count, bool writes_flags, bool has_access);

/*
 * Encodes all that must come before the instruction, and leaves room for it. False if it is not to
 * be listed.
 */
bool step_prepare(struct site *site);

/* After step_prepare(). With no `guest`, the instruction changes nothing. */
void step_encode(const guest_state *guest, struct site *site, unsigned access_count);

/* A block with room for what is to be said of the current thread, or NULL if the channel closed. */
struct raw_block *step_block(void);

/* Has the next instruction's registers stated in full. */
void step_want_anchor(void);
