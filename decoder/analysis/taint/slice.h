/*
 * A slice: the instructions that a value depends on, or that depend on it, the calls that they ran
 * in, and the places where its trail ends. Once made it is constant, and any thread may read it.
 */
#pragma once

#include "decoder/analysis/memory/events.h"
#include "decoder/analysis/taint/spool.h"
#include "decoder/arch/dataflow.h"

struct taint_question {
    uint64_t number; /* of an instruction that the trace has */
    bool after;
    bool forward;
    bool addresses; /* a loaded value depends on its address */
    /* Some bytes of a register, or with PLACE_MEMORY a range that is not empty and has no tag. */
    struct place_bytes what;
    uint64_t address, size;
    const struct footprint *footprints; /* of the trace's chunks; they outlast the slice */
};

enum reason {
    END_CONSTANT,
    END_INPUT,
    END_OUTSIDE,
    END_OVERWRITTEN,
    END_LIVE,
    END_UNKNOWN, /* the trace lacks what it takes to go on */
    END_GUESSED, /* no end: the trail goes on through a range whose length is only bounded */
};

enum blame {
    BLAME_NONE,
    BLAME_CALL,
    BLAME_GUESS,  /* the bytes changed unseen, and the call was given a pointer to them */
    BLAME_UNSEEN, /* code outside the trace, of which no more is known */
};

enum doubt {
    DOUBT_NONE,
    DOUBT_GUESSED, /* the trail comes here only if a call reaches as far as was guessed */
    DOUBT_EXPOSED, /* a call of unknown effect was given a pointer to this input, and may have
                      written it */
};

struct end {
    uint64_t number;
    uint64_t address; /* with `size`, if the place is PLACE_MEMORY */
    uint32_t size;
    uint32_t call; /* its id in a replay of the chunk */
    uint32_t thread;
    uint8_t reason, place, blame;
    uint8_t doubt; /* enum doubt */
};

struct ends {
    ARRAY(struct end) list;
};

enum { MAX_ENDS = 1 << 20 /* in one chunk, or of inputs */ };

/* A read by a call that was worked out from beyond its own chunk. */
struct refined_read {
    uint64_t number, address, size;
};

/* A zeroed one is empty. Spools are by chunk. */
struct slice {
    struct spool selection, ends;
    struct spool unplaced, placed;      /* ends that are found late: see slice_place_ends() */
    const struct footprint *footprints; /* the question's */
    ARRAY(struct refined_read) refined_reads;
    ARRAY(uint64_t) far_calls; /* call_key()s, of calls selected from another chunk than theirs */
};

/*
 * Follows the trail as far as chunk `reach`. Short of the trace's edge, what is beyond is missing,
 * and so are the ends of a backward slice and the calls of a forward one. Frees it on failure.
 */
bool slice_make(struct slice *slice, const struct trace *trace,
                const struct taint_question *question, size_t reach, unsigned threads,
                struct task *task);

/* Finds the first instruction to read each input. slice_ends() needs this done, once. */
bool slice_place_ends(struct slice *slice, const struct trace *trace, unsigned threads,
                      struct task *task);

void slice_free(struct slice *slice);

/* What a slice holds of one chunk: three bits for each instruction. */
enum selected { SELECTED_INSTRUCTION, SELECTED_ENTERED, SELECTED_OUTGOING, SELECTED_KINDS };

struct slice_selection {
    uint64_t first;
    size_t words; /* of each kind */
    uint64_t *bits;
};

static inline uint64_t call_key(const struct call *call)
{
    return 2 * call->first + !call_is_traced(call);
}

static inline bool selection_has(const struct slice_selection *selection, enum selected kind,
                                 uint64_t number)
{
    uint64_t index = number - selection->first;
    return selection->bits[kind * selection->words + index / 64] >> index % 64 & 1;
}

static inline void selection_set(struct slice_selection *selection, enum selected kind,
                                 uint64_t number)
{
    uint64_t index = number - selection->first;
    selection->bits[kind * selection->words + index / 64] |= (uint64_t)1 << index % 64;
}

/* The caller frees `bits`, and the list of ends, whether or not these succeed. */
bool slice_selection(const struct slice *slice, const struct trace *trace, size_t chunk,
                     struct slice_selection *selection, struct error *error);
bool slice_ends(const struct slice *slice, size_t chunk, struct ends *ends, struct error *error);

bool slice_has_instructions(const struct slice *slice, size_t chunk);
bool slice_may_have_calls(const struct slice *slice, const struct trace *trace, size_t chunk);
bool slice_has_ends(const struct slice *slice, size_t chunk);
