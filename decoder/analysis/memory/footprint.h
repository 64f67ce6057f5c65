/*
 * Which pages a chunk touches, in a fixed number of bytes, so that a question about one buffer can
 * pass over the others' chunks. It errs only towards too many. It holds no pointer. What
 * annotations say is not in it: memory_chunk_meets() adds that.
 */
#pragma once

#include "decoder/arch/address.h"
#include "decoder/trace/replay.h"

enum footprint_flag {
    FOOTPRINT_HAS_UNSEEN = 1 << 0, /* code of unknown effect runs in it */
    FOOTPRINT_NEEDS_PEEK = 1 << 1, /* the effects of one of its calls depend on what is in memory */
    FOOTPRINT_ANYWHERE = 1 << 2,
    /* An outside call does not return, as `longjmp` does not, in this chunk or in a later one. */
    FOOTPRINT_BEFORE_UNWIND = 1 << 3,
    FOOTPRINT_USES_HEAP = 1 << 4, /* one of its calls allocates or frees */
};

struct footprint {
    uint8_t flags;
    uint8_t shift; /* of a page's size: pages grow until their list fits */
    uint16_t size;
    uint8_t runs[508]; /* pairs of varints: pages skipped, pages touched less one */
};

/* Whether the chunk may touch any of the bytes from `first` to `last`. */
bool footprint_meets(const struct footprint *footprint, uint64_t first, uint64_t last);

enum { FOOTPRINT_SHIFT = 10, FOOTPRINT_RECENT = 1024 };

struct page_run {
    uint64_t first, last;
};

/* One chunk's while it is replayed. Set `arch` and zero the rest. */
struct footprint_maker {
    const struct arch *arch;
    uint64_t recent[FOOTPRINT_RECENT]; /* pages already noted, each plus one */
    ARRAY(struct page_run) runs;
    uint8_t flags;
    bool failed;
};

void footprint_note_page(struct footprint_maker *maker, uint64_t page);

/* For an access of up to ACCESS_MAX_VALUE bytes, whose end footprint_meets() allows for. */
ALWAYS_INLINE void footprint_note_small(struct footprint_maker *maker, uint64_t address)
{
    uint64_t page = address >> FOOTPRINT_SHIFT;
    if (unlikely(maker->recent[page % FOOTPRINT_RECENT] != page + 1))
        footprint_note_page(maker, page);
}

/* For a step's accesses, of any kind. */
void footprint_note_step(struct footprint_maker *maker, const struct trace *trace,
                         const struct step *step);

/* For each call, of any kind, that begins in the chunk. */
void footprint_note_call(struct footprint_maker *maker, const struct trace *trace,
                         const struct replay *replay, const struct call *call);

/* Frees the maker. False if memory ran out. */
bool footprint_finish(struct footprint_maker *maker, struct footprint *footprint);

/* Once every chunk's is finished: adds the flags that depend on other chunks and on gaps. */
void footprints_complete(struct footprint *footprints, const struct trace *trace);
