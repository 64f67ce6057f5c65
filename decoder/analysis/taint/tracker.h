/*
 * The inside of slice_make(): the bytes that are being followed, as it goes from step to step.
 * Nothing here reports failure: `failed` and `memory` are checked now and then.
 */
#pragma once

#include "decoder/analysis/taint/byte_set.h"
#include "decoder/analysis/taint/saved_registers.h"
#include "decoder/analysis/taint/slice.h"

/* The followed bytes of one thread's registers. */
struct tainted_registers {
    uint64_t places;    /* that have any */
    uint64_t doubted;   /* those already said to meet an instruction that is not known */
    uint32_t last_save; /* forward: 1 more than the index of the set that it saved last, or 0 */
    uint64_t bytes[PLACE_COUNT];
};

/* A site's moves, without those of addresses unless they are followed. */
struct site_flow {
    uint64_t reads, writes; /* places */
    uint64_t stored;        /* the places that it copies to memory */
    uint32_t moves, results;
    uint8_t move_count, result_count, origin;
    bool is_made, stores, repeats;
};

struct tracker {
    const struct trace *trace;
    const struct taint_question *question;
    struct task *task;
    struct slice *slice;

    struct site_flow *flows; /* by site */
    ARRAY(struct move) moves;
    ARRAY(struct place_bytes) results;

    struct tainted_registers *threads;
    size_t busy_threads; /* that have a followed register */
    struct byte_set memory;
    uint64_t flowing[PLACE_COUNT];    /* within one instruction; zero between them */
    struct byte_lines found, carried; /* for any use within one step */

    struct saved_sets saved;
    struct distant_peek distant;
    struct decoded_chunk refined; /* the current chunk again, for action_refine() */

    const struct decoded_chunk *decoded;
    const struct decoded_step *step;
    uint64_t number;
    struct tainted_registers *registers;

    struct slice_selection selection;
    bool has_selection;
    bool has_suspects; /* a call of unknown effect has been given a pointer to followed bytes */
    uint32_t selected_call;
    struct map far_calls;
    struct ends ends, late_ends;
    bool failed; /* the reason is in the task */
};

/* Each takes the steps from `first` to before `end`, in its own direction. */
void track_forward(struct tracker *tracker, size_t first, size_t end);
void track_backward(struct tracker *tracker, size_t first, size_t end);

/* Going backward: takes what happened between the step's instruction and the one before it. */
void tracker_undo_arrival(struct tracker *tracker, const struct note *note);

/* The registers end where the thread began, or came from outside. */
void tracker_end_arrival(struct tracker *tracker, const struct note *note);

void tracker_run_out(struct tracker *tracker);

/* Gives a buffer's bytes the values that the reads soon after instruction `number` show. */
bool tracker_look_ahead(struct tracker *tracker, uint64_t number);

void tracker_make_flow(struct tracker *tracker, uint32_t site);

static inline const struct site_flow *tracker_flow(struct tracker *tracker, uint32_t site)
{
    if (unlikely(!tracker->flows[site].is_made))
        tracker_make_flow(tracker, site);
    return &tracker->flows[site];
}

static inline void tracker_move_to(struct tracker *tracker, size_t index)
{
    tracker->step = &tracker->decoded->steps.items[index];
    tracker->number = tracker->decoded->first + index;
    tracker->registers = &tracker->threads[tracker->step->thread];
}

static inline void tracker_set_register(struct tracker *tracker, unsigned place, uint64_t bytes)
{
    struct tainted_registers *registers = tracker->registers;
    uint64_t places = (registers->places & ~PLACE_BIT(place)) | (uint64_t)(bytes != 0) << place;
    tracker->busy_threads += (size_t)(places != 0) - (registers->places != 0);
    registers->places = places;
    registers->bytes[place] = bytes;
}

static inline void tracker_clear_places(struct tracker *tracker, uint64_t places)
{
    for (places &= tracker->registers->places; places; places &= places - 1)
        tracker_set_register(tracker, __builtin_ctzll(places), 0);
}

static inline const struct register_point *tracker_point(const struct tracker *tracker,
                                                         uint32_t index)
{
    return &tracker->decoded->points.items[index];
}

/* Takes the step into the slice, with the call that it runs in; and then the call that it makes. */
void tracker_select(struct tracker *tracker);
void tracker_select_call(struct tracker *tracker, uint32_t id);

/* Why a trail ends. */
struct cause {
    uint8_t reason, blame;
    uint32_t call;
    bool is_guessed;
};

#define BECAUSE(reason_) ((struct cause){ .reason = (reason_) })

static inline struct cause cause_of_call(enum reason reason, uint32_t call)
{
    return (struct cause){ reason, call ? BLAME_CALL : BLAME_UNSEEN, call, false };
}

/* These only report, at the current step. Neighbouring bytes of memory are joined. */
void tracker_end_places(struct tracker *tracker, uint64_t places, struct cause cause);
void tracker_end_bytes(struct tracker *tracker, uint64_t address, uint64_t mask,
                       struct cause cause);
void tracker_end_found(struct tracker *tracker, struct cause cause);

/* Reports those of the places that are followed, and stops following them. */
void tracker_drop_places(struct tracker *tracker, uint64_t places, struct cause cause);

/* Add the registers or the bytes to a list of ends, as copies of `end`. */
void tracker_list_places(struct tracker *tracker, struct ends *ends, struct end end,
                         uint64_t places);
void tracker_list_bytes(struct tracker *tracker, struct ends *ends, struct end end,
                        uint64_t address, uint64_t mask);

/* Sets `found` to the followed bytes of a range, and tells whether there are any. */
static inline bool tracker_find(struct tracker *tracker, uint64_t address, uint64_t size)
{
    byte_set_collect(&tracker->memory, address, address + size - 1, &tracker->found);
    return tracker->found.list.count;
}

/* Going backward: bytes that a write seen here left with other values than were read later. */
void tracker_end_changed(struct tracker *tracker, uint64_t address, uint64_t mask);

/* The bits among an instruction's bytes of memory that a bulk access stands for. */
static inline uint64_t bulk_bits(const struct decoded_access *access)
{
    return bytes_between(access->offset, access->size);
}
