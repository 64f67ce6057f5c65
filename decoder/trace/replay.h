/*
 * Runs one chunk of an indexed trace again, an instruction at a time. A replay belongs to the
 * thread that opened it; any number may be open.
 *
 *     struct replay *replay = replay_open(trace, chunk, error);
 *     for (const struct step *step; (step = replay_next(replay));)
 *         ...
 *     return replay_close(replay, error);
 */
#pragma once

#include "decoder/trace/trace.h"

/* The upper half of ymm register n counts as one more vector register, in slot UPPER_SLOT + n. */
enum { UPPER_SLOT = VECTOR_SLOT + VECTOR_COUNT, UPPER_COUNT = 16 };

/* A value means nothing unless its bit is set. N, Z, C and V are in bits 31 to 28. */
struct registers {
    uint64_t known;
    uint64_t vectors_known;
    uint64_t low_known;   /* of registers that are not known, those whose low 32 bits are */
    uint64_t general[64]; /* the first MAX_REGISTERS; the pc's slot is not kept up */
    uint64_t vectors[VECTOR_COUNT + UPPER_COUNT][2];
};

enum outcome { BRANCH_NOT_TAKEN, BRANCH_TAKEN, BRANCH_UNKNOWN };

/* What replaced the registers before a step. */
enum restore_cause {
    RESTORE_BY_KERNEL, /* as at a signal and its return, or by anything else that is not known */
    RESTORE_BY_JUMP,   /* an outside call that did not return, as with longjmp or an exception */
    RESTORE_BY_RETURN, /* an outside call that returned straight after one of its callbacks */
};

/* One executed instruction. It and what it points at last until the next replay_next(). */
struct step {
    uint64_t number;
    uint32_t site; /* in `trace->code`; NO_SITE if even its address is not known */
    uint8_t outcome;
    bool entered;    /* it is the first instruction of `call` */
    bool is_skipped; /* it did nothing, because its condition failed or it faulted */
    bool has_faulted;
    bool follows_gap;      /* the thread ran code before it that the trace leaves out */
    bool follows_restore;  /* registers were replaced before it, as by a signal's return */
    uint8_t restore_cause; /* if so, an enum restore_cause */
    uint32_t thread, function;
    uint32_t call;     /* the innermost call */
    uint32_t outgoing; /* the outside or system call that it makes, complete, or NO_CALL */
    const struct registers *before, *after;
    /* Only after a gap or a restore: the registers as the thread's last instruction left them. */
    const struct registers *prior;
    uint64_t listed, vectors_listed; /* registers that its record gives a value, changed or not */
    const struct access_list *accesses; /* see step_access() */
    unsigned access_count;
};

struct replay;

struct replay *replay_open(const struct trace *trace, size_t chunk, struct error *error);

/* NULL at the end of the chunk, and on a failure, which replay_close() reports. */
const struct step *replay_next(struct replay *replay);

/* Runs on to instruction `number`, or to the first after it. */
const struct step *replay_skip_to(struct replay *replay, uint64_t number);

/* Runs on to the next execution of `pc`. NULL if there is none up to instruction `last`. */
const struct step *replay_skip_to_address(struct replay *replay, uint64_t pc, uint64_t last);

/* Runs on until that call and all its callers are complete: see replay_call(). */
void replay_complete(struct replay *replay, uint32_t call);

/* Whether replay_close() is going to report a failure. */
bool replay_failed(const struct replay *replay);

bool replay_close(struct replay *replay, struct error *error);

/*
 * The call of that id, which holds until replay_close(); the pointer only until replay_next().
 * A call of traced code has its `last`, flags and result once the replay has passed its end or
 * reached the chunk's.
 */
const struct call *replay_call(const struct replay *replay, uint32_t id);

/* What the recorder said of an outside call, if it knew it. These last as the pointer does. */
bool replay_api(const struct replay *replay, const struct call *call, struct api_record *api);
bool replay_objc(const struct replay *replay, const struct call *call, struct objc_record *objc);

/* The registers that the step changed although its instruction is not known to write them. */
struct surprises {
    uint64_t general, vectors;
};

struct surprises step_surprises(const struct trace *trace, const struct step *step);

/* Whether the step changes a register, or may: it writes one that is known on one side only. */
bool step_changes(const struct trace *trace, const struct step *step, unsigned slot);

static inline bool registers_know(const struct registers *registers, unsigned slot)
{
    return slot < VECTOR_SLOT ? registers->known >> slot & 1
                              : registers->vectors_known >> (slot - VECTOR_SLOT) & 1;
}

/* Whether the register has another value in `a` than in `b`, or is known in only one. */
bool registers_differ(const struct registers *a, const struct registers *b, unsigned slot);

static inline bool registers_know_part(const struct registers *registers, unsigned slot,
                                       enum part part)
{
    return registers_know(registers, slot) ||
           (slot < VECTOR_SLOT && part != PART_64 && (registers->low_known >> slot & 1));
}

/* False if access `index` is not in that direction. */
ALWAYS_INLINE bool step_access(const struct trace *trace, const struct step *step, unsigned index,
                               enum direction direction, struct access *access)
{
    return access_read(access_bytes(step->accesses) + index * trace->layout.access_size,
                       trace_has(trace, HAS_OLD_VALUES), direction, access);
}

/* Idle replays, kept for their buffers and for the block that each still holds. */
struct replay_pool *replay_pool_open(struct error *error);
void replay_pool_close(struct replay_pool *pool);
