#include "decoder/arch/plan.h"

#include <stdlib.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

void plan_apply(struct plan *plan, const struct plan_rule *rules, const struct statement *statement)
{
    while (!statement_is(statement, rules->mnemonics))
        rules++;
    if (rules->apply)
        rules->apply(plan, rules->size);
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

unsigned plan_element_size(const struct plan *plan, unsigned index)
{
    unsigned count;
    const struct argument *argument = &plan->statement->arguments[index];
    return argument->register_count ? arrangement(argument, &count) : 0;
}

static struct piece aarch64_vector(const struct argument *argument, unsigned place)
{
    unsigned count, element = arrangement(argument, &count);
    unsigned size = element ? element * (count ? count : 1) : letter_size(argument->text[0]);
    if (!size || size > 16 || argument_has(argument, "z"))
        return (struct piece){ place, 0, 16 };
    return (struct piece){ place, argument_has(argument, "[") ? argument->number * size % 16 : 0,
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

struct piece plan_member(const struct plan *plan, unsigned index, unsigned member)
{
    const struct argument *argument = &plan->statement->arguments[index];
    if (argument->is_memory)
        return (struct piece){ PLACE_MEMORY, 0, x86_size(argument) };
    if (member >= argument->register_count)
        return (struct piece){ PLACE_NONE, 0, argument->text[0] == 'w' ? 4 : 8 };
    struct operand operand = argument->registers[member];
    unsigned place = place_of_slot(plan->arch, operand.slot);
    if (operand.slot < VECTOR_SLOT)
        return (struct piece){ place, operand.part == PART_HIGH_8,
                               operand.part == PART_HIGH_8 ? 1 : 8 >> operand.part };
    return plan->arch->id == ARCH_AARCH64 ? aarch64_vector(argument, place)
                                          : (struct piece){ place, 0, x86_size(argument) };
}

void plan_write(struct plan *plan, unsigned place, uint64_t bytes)
{
    struct dataflow *moves = plan->moves;
    unsigned i = 0;
    while (i < moves->result_count && moves->results[i].place != place)
        i++;
    if (place == PLACE_NONE || i == MAX_RESULTS)
        return;
    if (i == moves->result_count)
        moves->results[moves->result_count++] = (struct result){ .place = place };
    moves->results[i].bytes |= bytes;
}

void plan_replace(struct plan *plan, struct piece to)
{
    uint64_t bytes = piece_bytes(to);
    if (to.place < PLACE_FLAGS && to.size == 4)
        bytes = bytes_between(0, 8);
    else if (piece_is_vector(to) && plan->arch->id == ARCH_X86_64)
        bytes = plan->statement->mnemonic[0] == 'v' ? UINT64_MAX : bytes_between(0, 16);
    else if (piece_is_vector(to) && !argument_has(&plan->statement->arguments[0], "["))
        bytes = bytes_between(0, 16);
    plan_write(plan, to.place, bytes);
}

void plan_move(struct plan *plan, struct move move)
{
    struct dataflow *moves = plan->moves;
    if (move.from == PLACE_NONE || !move.from_bytes || !move.to_bytes)
        return;
    for (struct move *old = moves->items; old < moves->items + moves->count; old++) {
        if (old->from == move.from && old->to == move.to && old->kind == move.kind &&
            (move.kind == MOVE_COPY ? old->shift == move.shift : old->to_bytes == move.to_bytes)) {
            old->from_bytes |= move.from_bytes;
            old->to_bytes |= move.to_bytes;
            return;
        }
    }
    if (moves->count < MAX_MOVES)
        moves->items[moves->count++] = move;
    else
        plan->overflowed = true;
}

void plan_mix(struct plan *plan, struct piece to, struct piece from)
{
    plan_move(plan, (struct move){ piece_bytes(from), piece_bytes(to), from.place, to.place,
                                   MOVE_MIX, 0 });
}

void plan_copy(struct plan *plan, struct piece to, struct piece from)
{
    unsigned size = min_u64(to.size, from.size);
    if (max_u64(to.offset, from.offset) + size > 64)
        plan->overflowed = true;
    else
        plan_move(plan, (struct move){ bytes_between(from.offset, size),
                                       bytes_between(to.offset, size), from.place, to.place,
                                       MOVE_COPY, (int8_t)(to.offset - from.offset) });
}

void plan_extend(struct plan *plan, struct piece to, struct piece from, bool is_signed)
{
    plan_copy(plan, to, from);
    if (is_signed && to.size > from.size)
        plan_mix(plan, piece_part(to, from.size, to.size - from.size),
                 piece_part(from, from.size - 1, 1));
}

void plan_elements(struct plan *plan, struct piece to, struct piece from, unsigned size)
{
    if (size == 1)
        plan_copy(plan, to, from);
    for (unsigned at = 0; size > 1 && at < to.size; at += size)
        plan_mix(plan, piece_part(to, at, size), piece_part(from, at, size));
}

void plan_reverse(struct plan *plan, struct piece to, struct piece from, unsigned size,
                  unsigned group)
{
    for (unsigned at = 0; at < to.size; at += size)
        plan_copy(plan, piece_part(to, at, size), piece_part(from, at ^ (group - size), size));
}

void plan_bits(struct plan *plan, struct piece to, unsigned to_bit, struct piece from,
               unsigned from_bit, unsigned count)
{
    for (; count && to_bit / 8 < to.size && from_bit / 8 < from.size; count--)
        plan_copy(plan, piece_part(to, to_bit++ / 8, 1), piece_part(from, from_bit++ / 8, 1));
}

void plan_shift(struct plan *plan, struct piece to, struct piece from, enum shift shift,
                unsigned count)
{
    unsigned width = 8 * to.size;
    if (shift == SHIFT_LEFT) {
        plan_bits(plan, to, count, from, 0, width);
    } else if (shift >= SHIFT_ROTATE_RIGHT) {
        count = (shift == SHIFT_ROTATE_LEFT ? width - count % width : count) % width;
        plan_bits(plan, to, 0, from, count, width - count);
        plan_bits(plan, to, width - count, from, 0, count);
    } else {
        count = min_u64(count, width);
        plan_bits(plan, to, 0, from, count, width - count);
        unsigned filled = shift == SHIFT_SIGNED ? (count + 7) / 8 : 0;
        plan_mix(plan, piece_part(to, to.size - filled, filled), piece_part(from, to.size - 1, 1));
    }
}

void plan_masked(struct plan *plan, struct piece to, struct piece from, uint64_t mask)
{
    for (unsigned at = 0; at < to.size; at++, mask >>= 8)
        if (mask & 0xff)
            plan_copy(plan, piece_part(to, at, 1), piece_part(from, at, 1));
}

void plan_window(struct plan *plan, struct piece to, struct piece low, struct piece high,
                 unsigned offset)
{
    for (unsigned at = 0; at < to.size && at + offset < 2 * to.size; at++)
        plan_copy(plan, piece_part(to, at, 1),
                  piece_part(at + offset < to.size ? low : high, (at + offset) % to.size, 1));
}

void plan_interleave(struct plan *plan, struct piece to, struct piece even, struct piece odd,
                     unsigned size)
{
    for (unsigned at = 0; 2 * at < to.size; at += size) {
        plan_copy(plan, piece_part(to, 2 * at, size), piece_part(even, at, size));
        plan_copy(plan, piece_part(to, 2 * at + size, size), piece_part(odd, at, size));
    }
}
