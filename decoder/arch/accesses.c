#include "decoder/arch/accesses.h"

#include "decoder/arch/operations.h"

bool access_pattern_of(const struct arch *arch, const struct insn *insn, const char *text,
                       struct access_pattern *pattern)
{
    *pattern = pattern_empty();
    if (!(insn->traits & (INSN_LOADS | INSN_STORES)))
        return !(insn->traits & INSN_UNDECODED);
    struct statement statement;
    statement_parse(&statement, arch, text);
    if (arch->operations->find_accesses &&
        arch->operations->find_accesses(insn, &statement, pattern) && pattern->count &&
        (pattern->operand < arch->register_count || pattern->operand == ZERO_SLOT))
        return true;
    pattern->count = 0;
    return false;
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

uint64_t address_term_value(const struct arch *arch, const struct address_term *term,
                            uint64_t index)
{
    unsigned count = term->shift_count, width = 8 * arch->word_size;
    if (term->index == NO_SLOT)
        return (uint64_t)term->constant;
    index = part_value(index, term->part) & arch_word_mask(arch);
    if (term->is_signed)
        index = sign_extended(index, 64 >> term->part);
    if (term->shift == SHIFT_RIGHT)
        index >>= count;
    else if (term->shift == SHIFT_SIGNED)
        index = (uint64_t)((int64_t)sign_extended(index, width) >> count);
    else if (term->shift == SHIFT_ROTATE_RIGHT)
        index = index >> count % width | index << -count % width;
    else
        index <<= count;
    return (uint64_t)term->constant + (term->is_subtracted ? -index : index);
}

uint64_t atomic_result(enum atomic_operation operation, unsigned size, uint64_t loaded,
                       uint64_t operand)
{
    /* Extending the sign keeps the unsigned order too. */
    uint64_t a = sign_extended(loaded, 8 * size), b = sign_extended(operand, 8 * size);
    switch (operation) {
    case ATOMIC_ADD: return a + b;
    case ATOMIC_CLEAR: return a & ~b;
    case ATOMIC_XOR: return a ^ b;
    case ATOMIC_SET: return a | b;
    case ATOMIC_SIGNED_MAX:
    case ATOMIC_SIGNED_MIN:
        return ((int64_t)a > (int64_t)b) == (operation == ATOMIC_SIGNED_MAX) ? a : b;
    default: return (a > b) == (operation == ATOMIC_UNSIGNED_MAX) ? a : b;
    }
}

/* `index` is NULL if there is no index register. `modifier` has its shift or extension in it. */
static struct address_term term_of(const struct operand_text *argument,
                                   const struct named_register *index,
                                   const struct operand_text *modifier)
{
    bool is_modified = argument_shift(modifier) != SHIFT_NONE || argument_has(modifier, "xt");
    if (!index) /* the zero register may be shifted, too */
        return (struct address_term){ is_modified ? 0 : argument->number, .index = NO_SLOT };
    return (struct address_term){ .index = index->slot,
                                  .part = argument_extension(modifier),
                                  .is_signed = argument_has(modifier, "sxt"),
                                  .is_subtracted = argument_has(argument, "-"),
                                  .shift = argument_shift(modifier),
                                  .shift_count = is_modified ? modifier->number & 63 : 0 };
}

static bool is_general(const struct operand_text *argument)
{
    for (unsigned i = 0; i < argument->register_count; i++)
        if (argument->registers[i].slot >= VECTOR_SLOT)
            return false;
    return true;
}

bool pattern_take_address(struct access_pattern *pattern, const struct insn *insn,
                          const struct statement *statement, unsigned index)
{
    const struct operand_text *address = &statement->arguments[index], *after = address + 1;
    bool is_relative = insn->traits & INSN_PC_RELATIVE;
    unsigned base_count = !is_relative;
    if (index >= statement->count || address->register_count < base_count ||
        (!is_relative && (!address->is_memory || address->has_pc)) || !is_general(address) ||
        !is_general(after) || after->has_pc || argument_has(statement_last(statement), "rrx") ||
        argument_has(address, "vl"))
        return false;
    pattern->offset = term_of(
        address, address->register_count > base_count ? &address->registers[base_count] : NULL,
        address);
    pattern->writes_back = index + 1 < statement->count || argument_has(address, "!");
    if (is_relative) {
        pattern->offset.constant = (int64_t)insn->target;
        return !pattern->writes_back;
    }
    pattern->base = address->registers[0].slot;
    if (index + 1 < statement->count)
        pattern->step = term_of(after, after->register_count ? after->registers : NULL, after + 1);
    else if (pattern->writes_back)
        pattern->step = pattern->offset;
    return true;
}

bool pattern_add(struct access_pattern *pattern, bool is_store, unsigned slot,
                 unsigned register_offset, unsigned size)
{
    struct access_element *last = &pattern->elements[pattern->count ? pattern->count - 1 : 0];
    unsigned offset = pattern->count && last->is_store == is_store ? last->offset + last->size : 0;
    if (!size || register_offset + size > (slot - VECTOR_SLOT < VECTOR_COUNT ? 16 : 8) ||
        offset + size > UINT8_MAX || pattern->count == MAX_ACCESS_ELEMENTS)
        return false;
    /* A register that is loaded twice keeps only one of the values, and we cannot tell which. */
    for (struct access_element *each = pattern->elements; !is_store && each <= last; each++)
        if (pattern->count && each->slot == slot && each->register_offset == register_offset)
            slot = each->slot = NO_SLOT;
    pattern->elements[pattern->count++] =
        (struct access_element){ offset, size, is_store, slot, register_offset };
    return true;
}
