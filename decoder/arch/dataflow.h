/*
 * Which bytes of an instruction's inputs each byte of its results comes from. Where no rule tells,
 * every result is taken to come from every input. The stack pointer and the pc are left out.
 */
#pragma once

#include "decoder/arch/insn.h"

/*
 * Where bytes lie: a general register by its slot, or one of these. A set of a place's bytes has a
 * bit for each. Those of memory count from the lowest address that the instruction reads, or
 * writes, and the last bit stands for all beyond it too.
 */
enum {
    PLACE_FLAGS = 31,
    PLACE_VECTOR = 32,
    PLACE_MEMORY = 64,
    PLACE_NONE, /* where a branch's inputs go */
    PLACE_COUNT,
};

/* The flags count as three bytes, because instructions set these groups separately. */
enum { FLAG_CARRY = 1, FLAG_OVERFLOW = 2, FLAG_OTHERS = 4, ALL_FLAGS = 7 };

enum move_kind {
    MOVE_COPY,    /* each byte comes from the one `shift` below it */
    MOVE_MIX,     /* each byte comes from all */
    MOVE_ADDRESS, /* likewise, but they only say where a value is loaded from */
};

/* Says that some bytes of the place `to` come from some bytes of the place `from`. */
struct move {
    uint64_t from_bytes, to_bytes;
    uint8_t from, to, kind;
    int8_t shift;
};

/* Some bytes of one place. */
struct place_bytes {
    uint64_t bytes;
    uint8_t place;
};

/* What a result is if no move leads to it. */
enum origin {
    ORIGIN_CONSTANT,
    ORIGIN_MACHINE, /* the processor's own state: a counter, a system register */
    ORIGIN_HIDDEN,  /* registers that have no place, such as x87's; what goes into them is not
                       followed */
};

enum { MAX_MOVES = 96, MAX_RESULTS = 20 };

struct dataflow {
    uint8_t count, result_count, origin;
    struct move items[MAX_MOVES];
    struct place_bytes
        results[MAX_RESULTS]; /* each place once, with the bytes that are overwritten */
};

/* `text` is the disassembly of `insn`. A system call has no moves: its effects are the call's. */
void dataflow_of(const struct arch *arch, const struct insn *insn, const char *text,
                 struct dataflow *dataflow);

/* PLACE_NONE for the stack pointer, the pc and NO_SLOT. */
unsigned place_of_slot(const struct arch *arch, unsigned slot);
unsigned place_slot(const struct arch *arch, unsigned place);

/* A bit for the place of each register in two sets of slots. */
static inline uint64_t places_of(const struct arch *arch, uint64_t general, uint64_t vectors)
{
    uint64_t flags = general >> arch->flags & 1;
    return (general & arch_data_registers(arch)) | flags << PLACE_FLAGS | vectors << PLACE_VECTOR;
}

/* The place and bytes that a name such as `w0`, `ah`, `d3` or `ymm1` means. False if none. */
bool place_named(const struct arch *arch, const char *name, struct place_bytes *named);

static inline uint64_t bytes_between(unsigned offset, unsigned size)
{
    return offset >= 64 ? 0 : (size >= 64 ? UINT64_MAX : ((uint64_t)1 << size) - 1) << offset;
}

/* The bytes that come from any of `from_bytes`. */
static inline uint64_t move_forward(const struct move *move, uint64_t from_bytes)
{
    from_bytes &= move->from_bytes;
    if (move->kind != MOVE_COPY)
        return from_bytes ? move->to_bytes : 0;
    return from_bytes << (move->shift & 63) | from_bytes >> (-move->shift & 63);
}

/* The bytes that any of `to_bytes` come from. */
static inline uint64_t move_backward(const struct move *move, uint64_t to_bytes)
{
    to_bytes &= move->to_bytes;
    if (move->kind != MOVE_COPY)
        return to_bytes ? move->from_bytes : 0;
    return to_bytes >> (move->shift & 63) | to_bytes << (-move->shift & 63);
}
