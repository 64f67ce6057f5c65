/* An instruction's moves in the making: what the rules of both architectures are written with. */
#pragma once

#include "decoder/arch/dataflow.h"
#include "decoder/arch/statement.h"

/* Neighbouring bytes of one place. */
struct piece {
    uint8_t place, offset, size;
};

struct plan {
    const struct arch *arch;
    const struct insn *insn;
    const struct statement *statement;
    struct dataflow *moves;
    uint8_t flags_read, flags_written;
    bool overflowed;
};

/* A rule describes some results, or none if the operands do not suit it. The others mix all. */
struct plan_rule {
    const char *mnemonics; /* for statement_is() */
    void (*apply)(struct plan *plan, unsigned size);
    unsigned size; /* what it means is the rule's own affair */
};

/* Applies the first rule that fits. The last of `rules` must fit everything. */
void plan_apply(struct plan *plan, const struct plan_rule *rules,
                const struct statement *statement);

void plan_aarch64(struct plan *plan);
void plan_aarch64_vectors(struct plan *plan, unsigned unused);
void plan_x86_64(struct plan *plan);

/* What argument `index` names; of a list of registers, number `member`. */
struct piece plan_member(const struct plan *plan, unsigned index, unsigned member);

static inline struct piece plan_piece(const struct plan *plan, unsigned index)
{
    return plan_member(plan, index, 0);
}

/* The size of the elements of an AArch64 vector argument, or 0 if it has none. */
unsigned plan_element_size(const struct plan *plan, unsigned index);

static inline struct piece piece_part(struct piece piece, unsigned offset, unsigned size)
{
    return (struct piece){ piece.place, (uint8_t)(piece.offset + offset), (uint8_t)size };
}

static inline uint64_t piece_bytes(struct piece piece)
{
    return bytes_between(piece.offset, piece.size);
}

static inline bool piece_is_vector(struct piece piece)
{
    return piece.place >= PLACE_VECTOR && piece.place < PLACE_MEMORY;
}

/* Those bytes get a new value, and the rest of the place stays. */
void plan_write(struct plan *plan, unsigned place, uint64_t bytes);

/* The same, but the rest of a register is cleared if a write of that size does so. */
void plan_replace(struct plan *plan, struct piece to);

void plan_move(struct plan *plan, struct move move);
void plan_mix(struct plan *plan, struct piece to, struct piece from);

/* As many bytes as both have. */
void plan_copy(struct plan *plan, struct piece to, struct piece from);

/* A copy whose last byte also fills the rest of `to` if `is_signed`. */
void plan_extend(struct plan *plan, struct piece to, struct piece from, bool is_signed);

/* Each element of `to` comes from the same element of `from`. */
void plan_elements(struct plan *plan, struct piece to, struct piece from, unsigned size);

/* Reverses the elements of `size` bytes within each group of `group` bytes. */
void plan_reverse(struct plan *plan, struct piece to, struct piece from, unsigned size,
                  unsigned group);

/* Bits of `to` from `to_bit` on come from `count` of `from`, as far as both have them. */
void plan_bits(struct plan *plan, struct piece to, unsigned to_bit, struct piece from,
               unsigned from_bit, unsigned count);

enum shift { SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED, SHIFT_ROTATE_RIGHT, SHIFT_ROTATE_LEFT };

void plan_shift(struct plan *plan, struct piece to, struct piece from, enum shift shift,
                unsigned count);

/* A copy of the bytes in which `mask` has any bit. */
void plan_masked(struct plan *plan, struct piece to, struct piece from, uint64_t mask);

/* `to` is the bytes from `offset` on of `low` followed by `high`. */
void plan_window(struct plan *plan, struct piece to, struct piece low, struct piece high,
                 unsigned offset);

/* `to` takes elements from `even` and `odd` in turn. */
void plan_interleave(struct plan *plan, struct piece to, struct piece even, struct piece odd,
                     unsigned size);
