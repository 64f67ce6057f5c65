/* Builds an instruction's data flow. Every architecture's rules are written with these functions.
 */
#pragma once

#include "decoder/arch/dataflow.h"
#include "decoder/arch/statement.h"

/* Neighbouring bytes of one place. */
struct portion {
    uint8_t place, offset, size;
};

struct dataflow_builder {
    const struct arch *arch;
    const struct insn *insn;
    const struct statement *statement;
    struct dataflow *dataflow;
    uint8_t flags_read, flags_written; /* bytes of PLACE_FLAGS */
    uint8_t flags_kept; /* the written ones that may keep their value, if the write is merged */
    bool overflowed;    /* the moves did not fit, so the rule's work is dropped */
};

/*
 * A rule describes some of the results, or none if the operands do not suit it. Every other result
 * is taken to come from all inputs.
 */
struct dataflow_rule {
    const char *mnemonics; /* for statement_is() */
    void (*apply)(struct dataflow_builder *builder, unsigned parameter);
    unsigned parameter; /* usually the size of an element */
};

/* Applies the first rule that fits. The last of `rules` must fit everything. */
void dataflow_apply_rules(struct dataflow_builder *builder, const struct dataflow_rule *rules,
                          const char *mnemonic);

/* What argument `index` names; of a list of registers, number `member`. */
struct portion member_portion(const struct dataflow_builder *builder, unsigned index,
                              unsigned member);

static inline struct portion argument_portion(const struct dataflow_builder *builder,
                                              unsigned index)
{
    return member_portion(builder, index, 0);
}

static inline struct portion portion_part(struct portion portion, unsigned offset, unsigned size)
{
    return (struct portion){ portion.place, (uint8_t)(portion.offset + offset), (uint8_t)size };
}

static inline uint64_t portion_bytes(struct portion portion)
{
    return bytes_between(portion.offset, portion.size);
}

static inline bool portion_is_vector(struct portion portion)
{
    return portion.place >= PLACE_VECTOR && portion.place < PLACE_MEMORY;
}

/* Those bytes get a new value, and the rest of the place stays. */
void dataflow_write(struct dataflow_builder *builder, unsigned place, uint64_t bytes);

/* The same, but the rest of a register is cleared if a write of that size does so. */
void dataflow_replace(struct dataflow_builder *builder, struct portion to);

/* Replaces what the first argument names, and gives that. */
struct portion dataflow_replace_first(struct dataflow_builder *builder);

void dataflow_move(struct dataflow_builder *builder, struct move move);
void dataflow_mix(struct dataflow_builder *builder, struct portion to, struct portion from);

/* As many bytes as both have. */
void dataflow_copy(struct dataflow_builder *builder, struct portion to, struct portion from);

/* A copy whose last byte also fills the rest of `to` if `is_signed`. */
void dataflow_extend(struct dataflow_builder *builder, struct portion to, struct portion from,
                     bool is_signed);

/* Each element of `to` comes from the same element of `from`. */
void dataflow_elements(struct dataflow_builder *builder, struct portion to, struct portion from,
                       unsigned size);

/* Reverses the elements of `size` bytes within each group of `group` bytes. */
void dataflow_reverse(struct dataflow_builder *builder, struct portion to, struct portion from,
                      unsigned size, unsigned group);

/* Bits of `to` from `to_bit` on come from `count` of `from`, as far as both have them. */
void dataflow_bits(struct dataflow_builder *builder, struct portion to, unsigned to_bit,
                   struct portion from, unsigned from_bit, unsigned count);

void dataflow_shift(struct dataflow_builder *builder, struct portion to, struct portion from,
                    enum shift shift, unsigned count);

/* A copy of the bytes in which `mask` has any bit. */
void dataflow_masked(struct dataflow_builder *builder, struct portion to, struct portion from,
                     uint64_t mask);

/* `to` is the bytes from `offset` on of `low` followed by `high`. */
void dataflow_window(struct dataflow_builder *builder, struct portion to, struct portion low,
                     struct portion high, unsigned offset);

/* `to` takes elements from `even` and `odd` in turn. */
void dataflow_interleave(struct dataflow_builder *builder, struct portion to, struct portion even,
                         struct portion odd, unsigned size);
