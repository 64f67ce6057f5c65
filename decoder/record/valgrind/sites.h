/* The instructions that have been translated. A site is never freed, as translations point to it.
 */
#pragma once

#include "decoder/record/valgrind/cpu.h"

enum { FAST_SLOTS = 2 };

/* One version of the code at an address. */
struct site {
    struct site *next; /* these two are the hash table's */
    Addr pc;

    bool is_stored; /* its bytes are the trace's latest for this address */
    /* What the helpers for simple instructions need. */
    uint8_t slots[FAST_SLOTS];
    uint16_t offsets[FAST_SLOTS];
    uint32_t access_head;

    uint32_t vector_writes; /* a bit for each register that it may write */
    uint64_t slot_writes;
    uint8_t size, code[MAX_CODE_SIZE];
    struct site *other_version; /* a ring of those at this address */
    struct site *next_in_module;
    bool is_in_module;
};

void sites_open(void);

/* The site of the `size` bytes that are now at `pc`. */
struct site *site_for(Addr pc, unsigned size);

/* The site whose bytes are now at `pc`, or NULL if they have not been translated. */
struct site *site_find(Addr pc);

/* Notes that the trace has been given this site's bytes, in place of any others at its address. */
void site_mark_stored(struct site *site);

/* Notes that its instruction writes these bytes of the guest state. */
void site_note_write(struct site *site, unsigned offset, unsigned size);
