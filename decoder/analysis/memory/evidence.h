/*
 * What the trace says of each byte of a buffer on either side of a moment. memory_at.c judges it.
 */
#pragma once

#include "decoder/analysis/memory/distant_peek.h"

/* One event, as it concerns one byte. Its stamp is 0 if there was none. */
struct observation {
    uint64_t stamp;
    const char *name; /* of the call */
    uint32_t site;
    uint8_t value;
    bool has_value, is_unconfirmed;
    bool is_gap;   /* it is a gap in the trace, which lies before the instruction at `site` */
    bool is_vague; /* knowing more of memory might tell what the call wrote here */
};

struct byte_evidence {
    /* The latest of each kind before the moment. */
    struct observation write;         /* an exact one, or the memory image with IMAGE_STAMP */
    struct observation read;          /* one that has a value */
    struct observation bounded_write; /* one whose extent is only bounded */
    uint64_t doubt;  /* the stamp of any event that may have changed it, `bounded_write` included */
    uint64_t source; /* from which `write` copied, or 0 */

    /* The first write after the moment, or read with a value. The value is the one before it. */
    struct observation next;
    struct observation copy; /* a call that copies the byte before that */
    uint64_t copied_to;
    bool next_writes;
    bool is_doubted_later; /* by an event before `next` */
};

enum { IMAGE_STAMP = 1, MOST_REFINED = 8 };

struct evidence {
    uint64_t address, size, moment;       /* the last is a stamp */
    uint64_t unseen_before, unseen_after; /* the nearest stamps; 0 and UINT64_MAX for none */
    struct byte_evidence *bytes;          /* zeroed, and the caller's */

    /* The calls that these instructions make are worked out with the distant peek. */
    uint64_t refined[MOST_REFINED];
    unsigned refined_count;
    struct distant_peek *distant;
};

/* `budget`, if set, bounds the chunks that are looked at: what lies further is left out. */
bool evidence_gather(const struct memory *memory, struct evidence *evidence, size_t *budget,
                     struct task *task);
