#include "decoder/arch/bit_dataflow.h"

#include "decoder/base/bytes.h"

static int64_t number_of(const struct dataflow_builder *builder, unsigned index)
{
    return builder->statement->arguments[index].number;
}

void dataflow_logic(struct dataflow_builder *builder, unsigned sources)
{
    const struct statement *statement = builder->statement;
    const struct operand_text *shift = &statement->arguments[sources + 1];
    struct portion to = argument_portion(builder, 0);
    uint64_t mask = UINT64_MAX; /* the bits of the first source that matter */
    if (statement->arguments[2].is_number && !statement_is(statement, "eor"))
        mask = statement_is(statement, "orr bic") ? ~number_of(builder, 2) : number_of(builder, 2);
    dataflow_replace(builder, to);
    if (sources == 2)
        dataflow_masked(builder, to, argument_portion(builder, 1), mask);
    dataflow_shift(builder, to, argument_portion(builder, sources), argument_shift(shift),
                   (unsigned)shift->number);
}

void dataflow_constant_shift(struct dataflow_builder *builder, unsigned shift)
{
    if (!builder->statement->arguments[2].is_number)
        return;
    dataflow_replace(builder, argument_portion(builder, 0));
    dataflow_shift(builder, argument_portion(builder, 0), argument_portion(builder, 1), shift,
                   (unsigned)number_of(builder, 2));
}

void dataflow_write_field(struct dataflow_builder *builder, struct portion to, unsigned low,
                          unsigned width)
{
    unsigned end = low + width;
    dataflow_write(builder, to.place,
                   bytes_between(low / 8, (end + 7) / 8 - low / 8) |
                       bytes_between(to.size, builder->arch->word_size -
                                                  min_u64(to.size, builder->arch->word_size)));
    dataflow_bits(builder, to, low / 8 * 8, to, low / 8 * 8, low % 8);
    dataflow_bits(builder, to, end, to, end, -end % 8);
}

void dataflow_field(struct dataflow_builder *builder, unsigned moves_up)
{
    struct portion to = argument_portion(builder, 0), from = argument_portion(builder, 1);
    unsigned low = number_of(builder, 2) & 63, width = number_of(builder, 3) & 127;
    unsigned to_bit = moves_up ? low : 0, from_bit = moves_up ? 0 : low;
    unsigned filled = (to_bit + width) / 8;
    char kind = builder->statement->mnemonic[0];
    if (kind == 'b')
        dataflow_write_field(builder, to, to_bit, width);
    else
        dataflow_replace(builder, to);
    dataflow_bits(builder, to, to_bit, from, from_bit, width);
    if (kind == 's' && filled < to.size)
        dataflow_mix(builder, portion_part(to, filled, to.size - filled),
                     portion_part(from, (from_bit + width - 1) / 8, 1));
}

void dataflow_clear_field(struct dataflow_builder *builder, unsigned unused)
{
    (void)unused;
    dataflow_write_field(builder, argument_portion(builder, 0), number_of(builder, 1) & 63,
                         number_of(builder, 2) & 127);
}
