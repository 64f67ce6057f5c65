#include "decoder/analysis/formula/lift/lifter.h"

static const struct lifter *const lifters[] = { &aarch64_lifter, &arm_lifter, &x86_64_lifter };

const struct lifter *lifter_find(const struct arch *arch)
{
    for (size_t i = 0; i < COUNT_OF(lifters); i++)
        if (lifters[i]->arch == arch->id)
            return lifters[i];
    return NULL;
}

void lifter_decode(const struct lifter *lifter, const struct arch *arch, const struct insn *insn,
                   const char *text, struct lifted *in)
{
    struct statement statement;
    statement_parse(&statement, arch, text);
    /* A code address may be spelled with the name of its module, and no rule needs it. */
    if (statement.count &&
        ((insn->traits & INSN_DIRECT) || argument_has(statement_last(&statement), "+0x")) &&
        !statement_last(&statement)->is_memory)
        statement.arguments[statement.count - 1] =
            (struct operand_text){ .text = "0", .length = 1, .is_number = true };
    *in = (struct lifted){ .count = statement.count,
                           .test = TEST_ALWAYS,
                           .sets_flags = statement.sets_flags,
                           .repeats = statement.repeats };
    memcpy(in->mnemonic, statement.mnemonic, strlen(statement.mnemonic));
    for (const struct lift_rule *rule = lifter->decode(&statement, in); rule && rule->run; rule++)
        if (mnemonic_is(in->mnemonic, rule->patterns)) {
            in->rule = rule;
            in->variant = rule->variant;
            return;
        }
}

enum lift_outcome lifter_run(const struct lifter *lifter, struct executor *x,
                             const struct lifted *in)
{
    if (in->is_conditional)
        return lifter->run_conditional(x, in);
    return in->rule && in->rule->run(x, in) ? LIFT_DONE : LIFT_FAILED;
}

struct term term_of(const struct operand_text *argument)
{
    struct term term = { .kind = argument->length ? TERM_OTHER : TERM_NONE,
                         .slot = NO_SLOT,
                         .lane = NO_LANE,
                         .index = NO_SLOT,
                         .amount_slot = NO_SLOT,
                         .number = (uint64_t)argument->number };
    if (argument->is_memory) {
        term.kind = TERM_MEMORY;
    } else if (argument->register_count) {
        struct named_register named = argument->registers[0];
        term.kind = named.slot < VECTOR_SLOT ? TERM_REGISTER : TERM_VECTOR;
        term.slot = named.slot;
        term.offset = named.part == PART_HIGH_8 ? 1 : named.offset;
        term.size = named.size;
        if (!named.size || named.size > (term.kind == TERM_VECTOR ? VECTOR_BYTES : 8))
            term.kind = TERM_OTHER;
    } else if (argument->has_pc) {
        term.kind = TERM_PC;
    } else if (argument->is_number) {
        term.kind = TERM_NUMBER;
    }
    return term;
}

bool lift_nothing(struct executor *x, const struct lifted *in)
{
    (void)x;
    (void)in;
    return true;
}
