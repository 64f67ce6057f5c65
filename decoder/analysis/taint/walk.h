/*
 * The inside of slice_make(): the bytes that are being followed, as it goes from beat to beat.
 * Nothing here reports failure: `failed` and `memory` are checked now and then.
 */
#pragma once

#include "decoder/analysis/taint/slice.h"
#include "decoder/analysis/taint/tape.h"

#define PLACE_BIT(place) ((uint64_t)1 << (place))

/* The followed bytes of one thread's registers. */
struct held {
    uint64_t places;  /* that have any */
    uint64_t doubted; /* those already said to meet an instruction that is not known */
    uint64_t bytes[PLACE_COUNT];
};

/* A site's moves, without those of addresses unless they are followed. */
struct recipe {
    uint64_t reads, writes; /* places */
    uint32_t moves, results;
    uint8_t move_count, result_count, origin;
    bool is_made, stores, repeats;
};

struct walk {
    const struct trace *trace;
    const struct taint_question *question;
    struct task *task;
    struct slice *slice;

    struct recipe *recipes; /* by site */
    ARRAY(struct move) moves;
    ARRAY(struct result) results;

    struct held *threads;
    size_t busy_threads; /* that hold anything */
    struct byte_set memory;
    uint64_t flowing[PLACE_COUNT]; /* within one instruction; zero between them */
    struct patches found, carried; /* for any use within one beat */

    const struct tape *tape;
    const struct beat *beat;
    uint64_t number;
    struct held *held;

    struct marks marks;
    bool has_marks;
    uint32_t marked_call;
    struct map far_calls;
    struct ends ends, late_ends;
    bool failed; /* the reason is in the task */
};

/* Each takes the beats from `first` to before `end`, in its own direction. */
void walk_forward(struct walk *walk, size_t first, size_t end);
void walk_backward(struct walk *walk, size_t first, size_t end);

/* Calls, and their like. */
void action_forward(struct walk *walk, const struct action *action);
void action_backward(struct walk *walk, const struct action *action);

/* The registers end where the beat's came from elsewhere. */
void walk_arrival(struct walk *walk, const struct note *note);

/* Gives a buffer's bytes the values that the reads soon after instruction `number` show. */
bool walk_look_ahead(struct walk *walk, uint64_t number);

void walk_make_recipe(struct walk *walk, uint32_t site);

static inline const struct recipe *walk_recipe(struct walk *walk, uint32_t site)
{
    if (unlikely(!walk->recipes[site].is_made))
        walk_make_recipe(walk, site);
    return &walk->recipes[site];
}

static inline void walk_stand_at(struct walk *walk, size_t index)
{
    walk->beat = &walk->tape->beats.items[index];
    walk->number = walk->tape->first + index;
    walk->held = &walk->threads[walk->beat->thread];
}

static inline void walk_hold(struct walk *walk, unsigned place, uint64_t bytes)
{
    struct held *held = walk->held;
    uint64_t places = (held->places & ~PLACE_BIT(place)) | (uint64_t)(bytes != 0) << place;
    walk->busy_threads += (size_t)(places != 0) - (held->places != 0);
    held->places = places;
    held->bytes[place] = bytes;
}

/* Takes the beat into the slice, with the call that it runs in; and then the call that it makes. */
void walk_select(struct walk *walk);
void walk_select_call(struct walk *walk, uint32_t id);

/* Why a trail ends. */
struct cause {
    uint8_t reason, blame;
    uint32_t call;
};

#define BECAUSE(reason_) ((struct cause){ .reason = (reason_) })

static inline struct cause cause_of_call(enum reason reason, uint32_t call)
{
    return (struct cause){ reason, call ? BLAME_CALL : BLAME_UNSEEN, call };
}

/* These only report, at the current beat. Neighbouring bytes of memory are joined. */
void walk_end_places(struct walk *walk, uint64_t places, struct cause cause);
void walk_end_bytes(struct walk *walk, uint64_t address, uint64_t mask, struct cause cause);
void walk_end_found(struct walk *walk, struct cause cause);

/* Reports those of the places that are followed, and stops following them. */
void walk_drop_places(struct walk *walk, uint64_t places, struct cause cause);

/* Adds the bytes to a list of ends, as copies of `end`. */
void walk_list_bytes(struct walk *walk, struct ends *ends, struct end end, uint64_t address,
                     uint64_t mask);

/* Sets `found` to the followed bytes of a range, and tells whether there are any. */
static inline bool walk_find(struct walk *walk, uint64_t address, uint64_t size)
{
    byte_set_collect(&walk->memory, address, address + size - 1, &walk->found);
    return walk->found.list.count;
}

/* Going backward: bytes that a write seen here left with other values than were read later. */
void walk_disown(struct walk *walk, uint64_t address, uint64_t mask);

/* The bits among an instruction's bytes of memory that a lump stands for. */
static inline uint64_t lump_bits(const struct contact *contact)
{
    return bytes_between(contact->offset, contact->size);
}
