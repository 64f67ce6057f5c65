/* What is known of the registers, and how much of that the trace has yet to be told. */
#pragma once

#include "decoder/import/facts.h"
#include "decoder/qbdt/encode.h"

/* In a zeroed one nothing is known. Sets of registers have a bit for each. */
struct known_registers {
    /* These two lie apart: side by side, compilers update them as one vector, which stalls. */
    uint64_t whole; /* the general registers that are known */
    uint64_t general[MAX_REGISTERS];
    uint64_t low; /* those in `whole`, and any of which only the low 32 bits are known */
    uint8_t vectors[VECTOR_COUNT][VECTOR_BYTES];
    uint16_t vector_bytes[VECTOR_COUNT]; /* a bit for each byte that is known */
    uint32_t whole_vectors;

    uint64_t changed; /* since the trace was last told */
    uint32_t changed_vectors;
};

static inline uint64_t slot_bit(unsigned slot)
{
    return (uint64_t)1 << slot;
}

static inline bool known_has(const struct known_registers *known, unsigned slot)
{
    return slot < MAX_REGISTERS && (known->whole >> slot & 1);
}

static inline void known_set(struct known_registers *known, unsigned slot, uint64_t value)
{
    known->changed |=
        ((uint64_t)(known->general[slot] != value) << slot | ~known->whole) & slot_bit(slot);
    known->general[slot] = value;
    known->whole |= slot_bit(slot);
    known->low |= slot_bit(slot);
}

/* If the low half is news, the high half is no longer to be trusted. */
static inline void known_set_low(struct known_registers *known, unsigned slot, uint32_t value)
{
    if (likely((known->low >> slot & 1) && (uint32_t)known->general[slot] == value))
        return;
    known->general[slot] = value;
    known->whole &= ~slot_bit(slot);
    known->low |= slot_bit(slot);
    known->changed |= slot_bit(slot);
}

static inline void known_forget(struct known_registers *known, uint64_t slots)
{
    known->changed |= known->low & slots;
    known->whole &= ~slots;
    known->low &= ~slots;
}

void known_set_vector(struct known_registers *known, unsigned index, unsigned offset,
                      const void *bytes, unsigned size);
void known_forget_vector(struct known_registers *known, unsigned index, unsigned bytes);
void known_forget_vectors(struct known_registers *known);

/* Whether a FACT_BEFORE or FACT_AFTER is about a general register, and no news. */
static inline bool known_agrees(const struct known_registers *known, const struct fact *fact)
{
    uint64_t known_slots = fact->size == 8 ? known->whole : known->low;
    return fact->slot < MAX_REGISTERS && !fact->flags && (known_slots >> fact->slot & 1) &&
           !((known->general[fact->slot] ^ fact->value) << (64 - 8 * fact->size));
}

/* Takes a FACT_BEFORE or FACT_AFTER as it stands. */
static inline void known_take(struct known_registers *known, const struct fact *fact)
{
    unsigned vector = fact->slot - VECTOR_SLOT;
    if (unlikely(fact->flags & FACT_NO_VALUE)) {
        if (vector < VECTOR_COUNT)
            known_forget_vector(known, vector, UINT16_MAX);
        else
            known_forget(known, slot_bit(fact->slot));
    } else if (unlikely(vector < VECTOR_COUNT)) {
        known_set_vector(known, vector, fact->offset, &fact->value, fact->size);
    } else if (fact->size == 8) {
        known_set(known, fact->slot, fact->value);
    } else {
        known_set_low(known, fact->slot, (uint32_t)fact->value);
    }
}

/* Copies `size` bytes of any register from `offset` on. False if they are not all known. */
bool known_read(const struct known_registers *known, unsigned slot, unsigned offset, unsigned size,
                uint8_t *into);

/* Encodes the changes that diffs can state. */
void known_encode_diffs(struct known_registers *known, struct raw_block *block, uint8_t *inst);

/* Encodes all changes, if there are any, as an annotation. */
void known_encode_changes(struct known_registers *known, struct raw_block *block,
                          enum registers_type type);

/* Encodes the whole state before the instruction at `pc`. */
void known_encode_anchor(struct known_registers *known, const struct arch *arch, bool has_vectors,
                         uint64_t pc, struct raw_block *block);
