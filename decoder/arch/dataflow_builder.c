#include "decoder/arch/dataflow_builder.h"

#include <stdlib.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

void build_by_rules(struct dataflow_builder *builder, const struct dataflow_rule *rules,
                    const struct statement *statement)
{
    while (!statement_is(statement, rules->mnemonics))
        rules++;
    if (rules->apply)
        rules->apply(builder, rules->size);
}

static unsigned letter_size(char letter)
{
    static const char letters[] = "bhsdq";
    const char *at = letter ? strchr(letters, letter) : NULL;
    return at ? 1U << (at - letters) : 0;
}

/* Of `v0.4s`, the 4 and the size of an `s`. The count is 0 where it is left out. */
static unsigned arrangement(const struct argument *argument, unsigned *count)
{
    const char *dot = memchr(argument->text, '.', argument->length);
    char *letter = NULL;
    *count = dot ? (unsigned)strtoul(dot + 1, &letter, 10) : 0;
    return dot ? letter_size(*letter) : 0;
}

unsigned argument_element_size(const struct dataflow_builder *builder, unsigned index)
{
    unsigned count;
    const struct argument *argument = &builder->statement->arguments[index];
    return argument->register_count ? arrangement(argument, &count) : 0;
}

static struct portion aarch64_vector(const struct argument *argument, unsigned place)
{
    unsigned count, element = arrangement(argument, &count);
    unsigned size = element ? element * (count ? count : 1) : letter_size(argument->text[0]);
    if (!size || size > 16 || argument_has(argument, "z"))
        return (struct portion){ place, 0, 16 };
    return (struct portion){ place, argument_has(argument, "[") ? argument->number * size % 16 : 0,
                             size };
}

/* Where the text does not tell, as on AArch64, memory is all that the instruction touches. */
static unsigned x86_size(const struct argument *argument)
{
    static const struct {
        const char *start;
        unsigned size;
    } sizes[] = { { "byte", 1 },  { "word", 2 }, { "dword", 4 },
                  { "qword", 8 }, { "xmm", 16 }, { "ymm", 32 } };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (starts_with(argument->text, sizes[i].start))
            return sizes[i].size;
    return 64;
}

struct portion member_portion(const struct dataflow_builder *builder, unsigned index,
                              unsigned member)
{
    const struct argument *argument = &builder->statement->arguments[index];
    if (argument->is_memory)
        return (struct portion){ PLACE_MEMORY, 0, x86_size(argument) };
    if (member >= argument->register_count)
        return (struct portion){ PLACE_NONE, 0, argument->text[0] == 'w' ? 4 : 8 };
    struct operand operand = argument->registers[member];
    unsigned place = place_of_slot(builder->arch, operand.slot);
    if (operand.slot < VECTOR_SLOT)
        return (struct portion){ place, operand.part == PART_HIGH_8,
                                 operand.part == PART_HIGH_8 ? 1 : 8 >> operand.part };
    return builder->arch->id == ARCH_AARCH64 ? aarch64_vector(argument, place)
                                             : (struct portion){ place, 0, x86_size(argument) };
}

void build_write(struct dataflow_builder *builder, unsigned place, uint64_t bytes)
{
    struct dataflow *dataflow = builder->dataflow;
    unsigned i = 0;
    while (i < dataflow->result_count && dataflow->results[i].place != place)
        i++;
    if (place == PLACE_NONE || i == MAX_RESULTS)
        return;
    if (i == dataflow->result_count)
        dataflow->results[dataflow->result_count++] = (struct result){ .place = place };
    dataflow->results[i].bytes |= bytes;
}

void build_replace(struct dataflow_builder *builder, struct portion to)
{
    uint64_t bytes = portion_bytes(to);
    if (to.place < PLACE_FLAGS && to.size == 4)
        bytes = bytes_between(0, 8);
    else if (portion_is_vector(to) && builder->arch->id == ARCH_X86_64)
        bytes = builder->statement->mnemonic[0] == 'v' ? UINT64_MAX : bytes_between(0, 16);
    else if (portion_is_vector(to) && !argument_has(&builder->statement->arguments[0], "["))
        bytes = bytes_between(0, 16);
    build_write(builder, to.place, bytes);
}

void build_move(struct dataflow_builder *builder, struct move move)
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

void build_mix(struct dataflow_builder *builder, struct portion to, struct portion from)
{
    build_move(builder, (struct move){ portion_bytes(from), portion_bytes(to), from.place, to.place,
                                       MOVE_MIX, 0 });
}

void build_copy(struct dataflow_builder *builder, struct portion to, struct portion from)
{
    unsigned size = min_u64(to.size, from.size);
    if (max_u64(to.offset, from.offset) + size > 64)
        builder->overflowed = true;
    else
        build_move(builder, (struct move){ bytes_between(from.offset, size),
                                           bytes_between(to.offset, size), from.place, to.place,
                                           MOVE_COPY, (int8_t)(to.offset - from.offset) });
}

void build_extend(struct dataflow_builder *builder, struct portion to, struct portion from,
                  bool is_signed)
{
    build_copy(builder, to, from);
    if (is_signed && to.size > from.size)
        build_mix(builder, portion_part(to, from.size, to.size - from.size),
                  portion_part(from, from.size - 1, 1));
}

void build_elements(struct dataflow_builder *builder, struct portion to, struct portion from,
                    unsigned size)
{
    if (size == 1)
        build_copy(builder, to, from);
    for (unsigned at = 0; size > 1 && at < to.size; at += size)
        build_mix(builder, portion_part(to, at, size), portion_part(from, at, size));
}

void build_reverse(struct dataflow_builder *builder, struct portion to, struct portion from,
                   unsigned size, unsigned group)
{
    for (unsigned at = 0; at < to.size; at += size)
        build_copy(builder, portion_part(to, at, size),
                   portion_part(from, at ^ (group - size), size));
}

void build_bits(struct dataflow_builder *builder, struct portion to, unsigned to_bit,
                struct portion from, unsigned from_bit, unsigned count)
{
    for (; count && to_bit / 8 < to.size && from_bit / 8 < from.size; count--)
        build_copy(builder, portion_part(to, to_bit++ / 8, 1),
                   portion_part(from, from_bit++ / 8, 1));
}

void build_shift(struct dataflow_builder *builder, struct portion to, struct portion from,
                 enum shift shift, unsigned count)
{
    unsigned width = 8 * to.size;
    if (shift == SHIFT_LEFT) {
        build_bits(builder, to, count, from, 0, width);
    } else if (shift >= SHIFT_ROTATE_RIGHT) {
        count = (shift == SHIFT_ROTATE_LEFT ? width - count % width : count) % width;
        build_bits(builder, to, 0, from, count, width - count);
        build_bits(builder, to, width - count, from, 0, count);
    } else {
        count = min_u64(count, width);
        build_bits(builder, to, 0, from, count, width - count);
        unsigned filled = shift == SHIFT_SIGNED ? (count + 7) / 8 : 0;
        build_mix(builder, portion_part(to, to.size - filled, filled),
                  portion_part(from, to.size - 1, 1));
    }
}

void build_masked(struct dataflow_builder *builder, struct portion to, struct portion from,
                  uint64_t mask)
{
    for (unsigned at = 0; at < to.size; at++, mask >>= 8)
        if (mask & 0xff)
            build_copy(builder, portion_part(to, at, 1), portion_part(from, at, 1));
}

void build_window(struct dataflow_builder *builder, struct portion to, struct portion low,
                  struct portion high, unsigned offset)
{
    for (unsigned at = 0; at < to.size && at + offset < 2 * to.size; at++)
        build_copy(builder, portion_part(to, at, 1),
                   portion_part(at + offset < to.size ? low : high, (at + offset) % to.size, 1));
}

void build_interleave(struct dataflow_builder *builder, struct portion to, struct portion even,
                      struct portion odd, unsigned size)
{
    for (unsigned at = 0; 2 * at < to.size; at += size) {
        build_copy(builder, portion_part(to, 2 * at, size), portion_part(even, at, size));
        build_copy(builder, portion_part(to, 2 * at + size, size), portion_part(odd, at, size));
    }
}
