#include "decoder/arch/summary.h"

#include "decoder/arch/operations.h"

static bool is_general_register(const struct operand_text *argument)
{
    return argument->register_count == 1 && !argument->is_memory && !argument->has_pc &&
           argument->registers[0].slot < VECTOR_SLOT && argument->registers[0].part <= PART_32;
}

void summary_set_sum(struct insn_summary *summary, const struct statement *statement,
                     const struct operand_text *source, uint64_t addend)
{
    if (!is_general_register(&statement->arguments[0]) || (source && !is_general_register(source)))
        return;
    summary->operation = OPERATION_SUM;
    summary->source = source ? source->registers[0].slot : NO_SLOT;
    summary->immediate = addend;
}

struct insn_summary insn_summarize(const struct arch *arch, const struct insn *insn,
                                   const char *text)
{
    if (insn->traits & INSN_UNDECODED)
        return (struct insn_summary){ .source = NO_SLOT };
    struct statement statement;
    statement_parse(&statement, arch, text);
    const struct summary_rule *rule = arch->operations->summary_rules;
    while (!statement_is(&statement, rule->mnemonics))
        rule++;
    const struct operand_text *last = statement_last(&statement);
    struct insn_summary summary = { .operation = rule->operation,
                                    .source = NO_SLOT,
                                    .has_immediate = last->is_number,
                                    .immediate = last->is_number ? (uint64_t)last->number : 0 };
    if (last->is_number)
        summary.shift = rule->shift;
    else if (!last->is_memory && !last->register_count)
        summary.shift = argument_shift(last);
    summary.shift_count = summary.shift ? (uint8_t)last->number : 0;
    if (summary.operation == OPERATION_EXTRACT) {
        summary.field_start = statement.arguments[2].number & 63;
        summary.field_width = statement.arguments[3].number & 127;
    }
    arch->operations->summarize(insn, &statement, &summary);
    return summary;
}
