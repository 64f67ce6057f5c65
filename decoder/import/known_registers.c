#include "decoder/import/known_registers.h"

static unsigned bytes_from(unsigned offset, unsigned size)
{
    return ((1U << size) - 1) << offset & UINT16_MAX;
}

void known_set_vector(struct known_registers *known, unsigned index, unsigned offset,
                      const void *bytes, unsigned size)
{
    uint8_t *place = known->vectors[index] + offset;
    if (offset + size > VECTOR_BYTES ||
        ((known->whole_vectors >> index & 1) && !memcmp(place, bytes, size)))
        return;
    memcpy(place, bytes, size);
    known->vector_bytes[index] |= bytes_from(offset, size);
    if (known->vector_bytes[index] == UINT16_MAX) {
        known->whole_vectors |= 1U << index;
        known->changed_vectors |= 1U << index;
    }
}

void known_forget_vector(struct known_registers *known, unsigned index, unsigned bytes)
{
    if (!bytes)
        return;
    known->vector_bytes[index] &= ~bytes;
    known->changed_vectors |= known->whole_vectors & 1U << index;
    known->whole_vectors &= ~(1U << index);
}

void known_forget_vectors(struct known_registers *known)
{
    memset(known->vector_bytes, 0, sizeof known->vector_bytes);
    known->changed_vectors |= known->whole_vectors;
    known->whole_vectors = 0;
}

bool known_read(const struct known_registers *known, unsigned slot, unsigned offset, unsigned size,
                uint8_t *into)
{
    unsigned vector = slot - VECTOR_SLOT;
    if (slot < MAX_REGISTERS) {
        if (offset + size > 8 || !((offset + size > 4 ? known->whole : known->low) >> slot & 1))
            return false;
        store_le64(into, known->general[slot] >> 8 * offset & UINT64_MAX >> (64 - 8 * size));
        return true;
    }
    if (vector >= VECTOR_COUNT || offset + size > VECTOR_BYTES ||
        (~known->vector_bytes[vector] & bytes_from(offset, size)))
        return false;
    memcpy(into, known->vectors[vector] + offset, size);
    return true;
}

void known_encode_diffs(struct known_registers *known, struct raw_block *block, uint8_t *inst)
{
    for (uint64_t left = known->changed & known->whole; left; left &= left - 1)
        encode_diff(block, inst, __builtin_ctzll(left), known->general[__builtin_ctzll(left)]);
    for (uint32_t left = known->changed_vectors & known->whole_vectors; left; left &= left - 1) {
        const uint8_t *vector = known->vectors[__builtin_ctz(left)];
        encode_vector_diff(block, inst, __builtin_ctz(left), load_le64(vector),
                           load_le64(vector + 8));
    }
    known->changed &= ~known->whole;
    known->changed_vectors &= ~known->whole_vectors;
}

void known_encode_changes(struct known_registers *known, struct raw_block *block,
                          enum registers_type type)
{
    if (!known->changed && !known->changed_vectors)
        return;
    encode_annotation(block, ANNOTATION_REGISTERS, type,
                      known->changed_vectors & ~known->whole_vectors,
                      known->changed & ~known->whole);
    for (uint64_t left = known->changed & known->low; left; left &= left - 1) {
        unsigned slot = __builtin_ctzll(left);
        encode_more_register(block,
                             (uint8_t)(known_has(known, slot) ? slot : STORED_LOW_HALF + slot),
                             known->general[slot], 0);
    }
    for (uint32_t left = known->changed_vectors & known->whole_vectors; left; left &= left - 1) {
        const uint8_t *vector = known->vectors[__builtin_ctz(left)];
        encode_more_register(block, (uint8_t)(STORED_VECTOR + __builtin_ctz(left)),
                             load_le64(vector), load_le64(vector + 8));
    }
    known->changed = known->changed_vectors = 0;
}

void known_encode_anchor(struct known_registers *known, const struct arch *arch, bool has_vectors,
                         uint64_t pc, struct raw_block *block)
{
    uint64_t general[MAX_REGISTERS], vectors[VECTOR_COUNT][2] = { { 0 } };
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        general[slot] = known_has(known, slot) ? known->general[slot] : 0;
    for (uint32_t left = known->whole_vectors; left; left &= left - 1)
        memcpy(vectors[__builtin_ctz(left)], known->vectors[__builtin_ctz(left)], VECTOR_BYTES);
    general[arch->pc] = pc;
    encode_anchor(block, pc, general, arch->register_count,
                  has_vectors ? (const uint64_t *)vectors : NULL);
    known->changed = (slot_bit(arch->register_count) - 1) & ~known->whole & ~slot_bit(arch->pc);
    known->changed_vectors = has_vectors ? ~known->whole_vectors : 0;
    known_encode_changes(known, block, REGISTERS_BEFORE_NEXT);
}
