#include "decoder/arch/dataflow_builder.h"

#include "decoder/arch/operations.h"
#include "decoder/base/bytes.h"

void dataflow_apply_rules(struct dataflow_builder *builder, const struct dataflow_rule *rules,
                          const char *mnemonic)
{
    while (!mnemonic_is(mnemonic, rules->mnemonics))
        rules++;
    if (rules->apply)
        rules->apply(builder, rules->parameter);
}

struct portion member_portion(const struct dataflow_builder *builder, unsigned index,
                              unsigned member)
{
    const struct arch *arch = builder->arch;
    const struct operand_text *argument = &builder->statement->arguments[index];
    if (argument->is_memory) /* where the text has no size, all that the instruction touches */
        return arch->operations->narrow_portion(argument, (struct portion){ PLACE_MEMORY, 0, 64 });
    if (member >= argument->register_count)
        return (struct portion){ PLACE_NONE, 0, argument->text[0] == 'w' ? 4 : arch->word_size };
    struct named_register named = argument->registers[member];
    struct portion whole = { place_of_slot(arch, named.slot), named.offset, named.size };
    return portion_is_vector(whole) ? arch->operations->narrow_portion(argument, whole) : whole;
}

void dataflow_write(struct dataflow_builder *builder, unsigned place, uint64_t bytes)
{
    struct dataflow *dataflow = builder->dataflow;
    unsigned i = 0;
    while (i < dataflow->result_count && dataflow->results[i].place != place)
        i++;
    if (place == PLACE_NONE || i == MAX_RESULTS)
        return;
    if (i == dataflow->result_count)
        dataflow->results[dataflow->result_count++] = (struct place_bytes){ .place = place };
    dataflow->results[i].bytes |= bytes;
}

void dataflow_replace(struct dataflow_builder *builder, struct portion to)
{
    uint64_t bytes = portion_bytes(to);
    if (to.place < PLACE_FLAGS && to.size == 4)
        bytes = bytes_between(0, builder->arch->word_size);
    else if (portion_is_vector(to))
        bytes = builder->arch->operations->replaced_bytes(builder->statement, to);
    dataflow_write(builder, to.place, bytes);
}

struct portion dataflow_replace_first(struct dataflow_builder *builder)
{
    dataflow_replace(builder, argument_portion(builder, 0));
    return argument_portion(builder, 0);
}

void dataflow_move(struct dataflow_builder *builder, struct move move)
{
    struct dataflow *dataflow = builder->dataflow;
    if (move.from == PLACE_NONE || !move.from_bytes || !move.to_bytes)
        return;
    for (struct move *old = dataflow->items; old < dataflow->items + dataflow->count; old++) {
        if (old->from == move.from && old->to == move.to && old->kind == move.kind &&
            (move.kind == MOVE_COPY ? old->shift == move.shift : old->to_bytes == move.to_bytes)) {
            old->from_bytes |= move.from_bytes;
            old->to_bytes |= move.to_bytes;
            return;
        }
    }
    if (dataflow->count < MAX_MOVES)
        dataflow->items[dataflow->count++] = move;
    else
        builder->overflowed = true;
}

void dataflow_mix(struct dataflow_builder *builder, struct portion to, struct portion from)
{
    dataflow_move(builder, (struct move){ portion_bytes(from), portion_bytes(to), from.place,
                                          to.place, MOVE_MIX, 0 });
}

void dataflow_copy(struct dataflow_builder *builder, struct portion to, struct portion from)
{
    unsigned size = min_u64(to.size, from.size);
    if (max_u64(to.offset, from.offset) + size > 64)
        builder->overflowed = true;
    else
        dataflow_move(builder, (struct move){ bytes_between(from.offset, size),
                                              bytes_between(to.offset, size), from.place, to.place,
                                              MOVE_COPY, (int8_t)(to.offset - from.offset) });
}

void dataflow_extend(struct dataflow_builder *builder, struct portion to, struct portion from,
                     bool is_signed)
{
    dataflow_copy(builder, to, from);
    if (is_signed && to.size > from.size)
        dataflow_mix(builder, portion_part(to, from.size, to.size - from.size),
                     portion_part(from, from.size - 1, 1));
}

void dataflow_elements(struct dataflow_builder *builder, struct portion to, struct portion from,
                       unsigned size)
{
    if (size == 1)
        dataflow_copy(builder, to, from);
    for (unsigned at = 0; size > 1 && at < to.size; at += size)
        dataflow_mix(builder, portion_part(to, at, size), portion_part(from, at, size));
}

void dataflow_reverse(struct dataflow_builder *builder, struct portion to, struct portion from,
                      unsigned size, unsigned group)
{
    for (unsigned at = 0; at < to.size; at += size)
        dataflow_copy(builder, portion_part(to, at, size),
                      portion_part(from, at ^ (group - size), size));
}

void dataflow_bits(struct dataflow_builder *builder, struct portion to, unsigned to_bit,
                   struct portion from, unsigned from_bit, unsigned count)
{
    for (; count && to_bit / 8 < to.size && from_bit / 8 < from.size; count--)
        dataflow_copy(builder, portion_part(to, to_bit++ / 8, 1),
                      portion_part(from, from_bit++ / 8, 1));
}

void dataflow_shift(struct dataflow_builder *builder, struct portion to, struct portion from,
                    enum shift shift, unsigned count)
{
    unsigned width = 8 * to.size;
    if (shift <= SHIFT_LEFT) {
        dataflow_bits(builder, to, count, from, 0, width);
    } else if (shift >= SHIFT_ROTATE_RIGHT) {
        count = (shift == SHIFT_ROTATE_LEFT ? width - count % width : count) % width;
        dataflow_bits(builder, to, 0, from, count, width - count);
        dataflow_bits(builder, to, width - count, from, 0, count);
    } else {
        count = min_u64(count, width);
        dataflow_bits(builder, to, 0, from, count, width - count);
        unsigned filled = shift == SHIFT_SIGNED ? (count + 7) / 8 : 0;
        dataflow_mix(builder, portion_part(to, to.size - filled, filled),
                     portion_part(from, to.size - 1, 1));
    }
}

void dataflow_masked(struct dataflow_builder *builder, struct portion to, struct portion from,
                     uint64_t mask)
{
    for (unsigned at = 0; at < to.size; at++, mask >>= 8)
        if (mask & 0xff)
            dataflow_copy(builder, portion_part(to, at, 1), portion_part(from, at, 1));
}

void dataflow_window(struct dataflow_builder *builder, struct portion to, struct portion low,
                     struct portion high, unsigned offset)
{
    for (unsigned at = 0; at < to.size && at + offset < 2 * to.size; at++)
        dataflow_copy(builder, portion_part(to, at, 1),
                      portion_part(at + offset < to.size ? low : high, (at + offset) % to.size, 1));
}

void dataflow_interleave(struct dataflow_builder *builder, struct portion to, struct portion even,
                         struct portion odd, unsigned size)
{
    for (unsigned at = 0; 2 * at < to.size; at += size) {
        dataflow_copy(builder, portion_part(to, 2 * at, size), portion_part(even, at, size));
        dataflow_copy(builder, portion_part(to, 2 * at + size, size), portion_part(odd, at, size));
    }
}
