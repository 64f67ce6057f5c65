/*
 * One chunk as plain arrays that can be walked in either direction: what each instruction was, what
 * memory it touched, and what code outside the trace did around it. One thread at a time may use a
 * decoded. A zeroed one is empty.
 */
#pragma once

#include "decoder/abi/effects/effects.h"
#include "decoder/analysis/taint/byte_set.h"
#include "decoder/arch/dataflow.h"

struct decoded_access {
    uint64_t address; /* without its tag */
    uint32_t size;
    uint8_t offset; /* from the instruction's lowest address in this direction, 63 at most */
    bool is_known;
    bool is_bulk; /* its bytes have no bits of their own among those of struct move */
    uint8_t value[ACCESS_MAX_VALUE];
};

struct decoded_step {
    uint32_t site, call;
    uint32_t accesses; /* the first of its reads, which its writes follow */
    uint32_t note;     /* 0 for none */
    uint16_t thread;
    uint8_t read_count, write_count;
};

/* How an instruction's registers came to be, if not from the thread's instruction before it. */
enum arrival { ARRIVAL_PLAIN, ARRIVAL_FIRST, ARRIVAL_FROM_OUTSIDE, ARRIVAL_AFTER_LOSS };

/* What a call does, or a string instruction that copies a whole range. Sets are of places. */
struct action {
    uint32_t call;
    uint32_t effects, effect_count;
    bool is_known, is_partial, reads_more;
    uint8_t result;                /* enum result_origin */
    uint8_t places[MAX_ARGUMENTS]; /* of the arguments */
    uint64_t arguments, values, clobbered;
};

struct note {
    uint32_t step;
    uint8_t arrival;
    uint32_t arrived_from; /* the outside call, if it is known */
    bool returns_outside;  /* the instruction ends a callback, */
    uint32_t returns_to;   /* of this call */
    bool has_action;
    struct action action;
    uint64_t changed; /* the places that an instruction with no known bytes is seen to set */
};

struct decoded_chunk {
    const struct trace *trace;
    struct replay *replay; /* kept for its calls */
    uint64_t first;        /* the number of the first step */
    ARRAY(struct decoded_step) steps;
    ARRAY(struct decoded_access) accesses;
    ARRAY(struct note) notes;
    ARRAY(struct effect) effects;
};

bool decoded_chunk_load(struct decoded_chunk *decoded, const struct trace *trace, size_t chunk,
                        struct error *error);
void decoded_chunk_free(struct decoded_chunk *decoded);

/* The places that a callee need not leave as they were. */
uint64_t volatile_places(const struct arch *arch);

/* Fills in the notes' actions once the rest of the decoded is there. For decoded_chunk_load(). */
bool decoded_chunk_add_actions(struct decoded_chunk *decoded, struct error *error);

/* Whether the recorder named an outside call and then traced it all the same. */
bool call_is_followed(const struct trace *trace, const struct call *call);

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

static inline const struct effect *action_effects(const struct decoded_chunk *decoded,
                                                  const struct action *action)
{
    return decoded->effects.items + action->effects;
}

/* How far past a pointer a call of unknown effect is thought likely to reach. */
enum { POINTER_REACH = 1024 };

/* Argument `index` of an action's call as an address. False if it is none, or not known. */
bool action_pointer(const struct decoded_chunk *decoded, const struct action *action,
                    unsigned index, uint64_t *address);
