/*
 * One chunk as plain arrays that can be read in either direction: what each instruction was, what
 * memory it accessed, and what code outside the trace did around it. One thread at a time may use
 * it. A zeroed one is empty.
 */
#pragma once

#include "decoder/analysis/memory/distant_peek.h"
#include "decoder/arch/dataflow.h"

#define PLACE_BIT(place) ((uint64_t)1 << (place))

struct decoded_access {
    uint64_t address; /* without its tag */
    uint32_t size;
    uint8_t offset; /* from the instruction's lowest address in this direction, 63 at most */
    bool is_known;
    bool is_bulk; /* it is too large for its bytes to have bits of their own in a struct move */
    uint8_t value[ACCESS_MAX_VALUE];
};

struct decoded_step {
    uint32_t site; /* skipped_site() if it did nothing */
    uint32_t call;
    uint32_t accesses; /* the first of its reads, which its writes follow */
    uint32_t note;     /* 0 for none */
    uint16_t thread;
    uint8_t read_count, write_count;
};

/* What a call does, or a string instruction that copies a whole range. Sets are of places. */
struct action {
    uint32_t call;
    uint32_t first_effect, effect_count, first_exposed, exposed_count;
    /* Its reads and writes, and the ranges that it may have written besides. */
    const struct effect *effects, *exposed;
    bool is_known, is_partial, reads_more, is_vague;
    uint8_t result;                /* enum result_origin */
    uint8_t places[MAX_ARGUMENTS]; /* of the arguments */
    uint64_t arguments, values, clobbered;
};

/* How an instruction's registers came to be, if not from the thread's instruction before it. */
enum arrival { ARRIVAL_PLAIN, ARRIVAL_FIRST, ARRIVAL_FROM_OUTSIDE, ARRIVAL_AFTER_LOSS };

/* Stand-ins for the `pc` of a register point. */
enum { PC_OF_ANY_CALL = 0, PC_OF_SIGNAL = 1 };

/*
 * A moment at which code outside the trace may save registers, or at which it restores them. A
 * restore belongs to the latest save with the same `sp` and `pc`.
 */
struct register_point {
    uint64_t sp; /* that of the frame that is left or resumed; 0 if it is not known */
    uint64_t pc; /* at which that frame goes on */
    uint64_t places, known;
    uint32_t values; /* where those of the `known` places lie in the chunk's `values` */
    uint32_t call;   /* the outside call that is to blame, or NO_CALL */
    /* Of a save: the call is known to come back. */
    bool comes_back;
    /* Of a restore: a callback begins, so the save stays in force. */
    bool is_callback;
    uint64_t left_sp; /* of a restore: the stack pointer before it, or 0 */
};

/* Whatever is unusual about a step. The points are indexes into `points`, or 0. */
struct note {
    /* Before the instruction, in this order. */
    uint32_t save_before;
    uint32_t restore_before;
    uint64_t replaced; /* the places that are seen to have changed since the last instruction */
    bool follows_gap;  /* unlisted instructions changed those, and not outside code */
    uint8_t arrival;
    uint32_t arrived_from; /* the outside call, if it is known */

    bool has_no_code;
    uint64_t changed; /* the places that an instruction with no known code is seen to set */

    /* After the instruction, in this order. */
    uint32_t save_after;
    bool has_action;
    struct action action;
    bool returns_outside; /* the instruction ends a callback, */
    uint32_t returns_to;  /* which this call made */
    uint32_t restore_after;
};

struct decoded_chunk {
    const struct memory *memory;
    const struct trace *trace;
    size_t index;
    struct replay *replay; /* kept for its calls */
    uint64_t first;        /* the number of the first step */
    ARRAY(struct decoded_step) steps;
    ARRAY(struct decoded_access) accesses;
    ARRAY(struct note) notes;
    ARRAY(struct effect) effects, exposed;
    ARRAY(uint8_t) effect_bytes;
    ARRAY(struct register_point) points;
    ARRAY(uint64_t) values;
    ARRAY(uint64_t) entries; /* a step and a point for each call of traced code, while loading */

    /* Optional. The call that instruction `refined` makes is worked out with this peek. */
    struct distant_peek *distant;
    uint64_t refined;
    bool failed; /* memory ran out */
};

bool decoded_chunk_load(struct decoded_chunk *decoded, const struct memory *memory, size_t chunk,
                        struct error *error);
void decoded_chunk_free(struct decoded_chunk *decoded);

/* One past the last real site. */
static inline uint32_t skipped_site(const struct trace *trace)
{
    return (uint32_t)trace_site_count(trace);
}

/* The places that a callee need not leave as they were. */
static inline uint64_t volatile_places(const struct abi *abi)
{
    return places_of(abi->arch, ~abi->preserved, (uint32_t)~abi->preserved_vectors);
}

/* The places of a set of the action's arguments (abi/effects/effects.h). */
uint64_t action_places(const struct action *action, unsigned arguments);

/* A vector is stood for by its low half. The place must be one of the point's `known`. */
static inline uint64_t point_value(const struct decoded_chunk *decoded,
                                   const struct register_point *point, unsigned place)
{
    return decoded->values
        .items[point->values + __builtin_popcountll(point->known & (PLACE_BIT(place) - 1))];
}

static inline const struct decoded_access *decoded_reads(const struct decoded_chunk *decoded,
                                                         const struct decoded_step *step)
{
    return decoded->accesses.items + step->accesses;
}

static inline const struct decoded_access *decoded_writes(const struct decoded_chunk *decoded,
                                                          const struct decoded_step *step)
{
    return decoded_reads(decoded, step) + step->read_count;
}

/* The rest is for the files that load a chunk. They set `failed` if memory runs out. */

/* The step's note, made if need be. On failure it is a spare one. */
struct note *decoded_note(struct decoded_chunk *decoded, size_t step);

/* actions.c: turns the memory events of calls into the latest step's action. */
struct event_visitor actions_visitor(struct decoded_chunk *decoded);
void actions_add_repeat(struct decoded_chunk *decoded);
void actions_finish(struct decoded_chunk *decoded);

/* arrivals.c: notes how control comes to the latest step, and how it leaves the trace. */
bool arrivals_note_step(struct decoded_chunk *decoded, const struct step *replayed,
                        struct error *error);
void arrivals_finish(struct decoded_chunk *decoded);
