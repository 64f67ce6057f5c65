/* What the trace says of each byte of a buffer on either side of a moment. memory_at.c judges it.
 */
#pragma once

#include "decoder/analysis/memory/events.h"

/* One touch of a byte. Its stamp is 0 if there was none. */
struct observation {
    uint64_t stamp;
    const char *name; /* of the call */
    uint32_t site;
    uint8_t value;
    bool has_value, is_unconfirmed;
};

struct byte_evidence {
    /* The latest before the moment: */
    struct observation write;         /* or the memory image, with IMAGE_STAMP */
    struct observation read;          /* that has a value */
    struct observation bounded_write; /* write whose extent is only bounded */
    uint64_t doubt;  /* stamp of any touch that may have changed it, `bounded_write` included */
    uint64_t source; /* from which `write` copied, or 0 */

    /* After the moment: */
    struct observation
        next; /* the first write, or read with a value; the value is that before it */
    struct observation copy; /* a call that copies it before that, */
    uint64_t copied_to;      /* and where to */
    bool next_writes;
    bool is_doubted_later; /* by a touch before `next` */
};

enum { IMAGE_STAMP = 1 };

struct evidence {
    uint64_t address, size, moment;       /* the last is a stamp */
    uint64_t unseen_before, unseen_after; /* the nearest stamps; 0 and UINT64_MAX for none */
    struct byte_evidence *bytes;          /* zeroed, and the caller's */
};

/* `budget`, if set, bounds the chunks that are looked at: what lies further is left out. */
bool evidence_gather(const struct memory *memory, struct evidence *evidence, size_t *budget,
                     struct task *task);
