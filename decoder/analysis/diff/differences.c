#include "decoder/analysis/diff/differences.h"

#include "decoder/arch/condition.h"

static struct decision decision_of(enum decision_kind kind, uint32_t ours, uint32_t theirs)
{
    return (struct decision){ ours != theirs ? kind : DECISION_NONE, { ours, theirs } };
}

static struct decision decide_select(const struct arch *arch, const struct insn *insn,
                                     const struct pair *pair)
{
    bool holds[SIDES];
    for (unsigned side = 0; side < SIDES; side++) {
        const struct registers *before = pair->steps[side]->before;
        if (!condition_decide(arch, insn, before->general, before->known, &holds[side]))
            return (struct decision){ .kind = DECISION_NONE };
    }
    return decision_of(DECISION_CONDITION, holds[OURS], holds[THEIRS]);
}

struct decision pair_decision(const struct aligned_runs *runs, const struct pair *pair)
{
    const struct step *ours = pair->steps[OURS], *theirs = pair->steps[THEIRS];
    const struct insn *insn = trace_insn(runs->traces[OURS], ours->site);
    const struct aligned_stretch *stretch = pair->stretch;
    if (ours->is_skipped != theirs->is_skipped)
        return decision_of(DECISION_CONDITION, !ours->is_skipped, !theirs->is_skipped);
    if (insn->traits & INSN_SELECTS)
        return decide_select(runs->traces[OURS]->arch, insn, pair);
    if (insn->flow == FLOW_BRANCH && ours->outcome != BRANCH_UNKNOWN &&
        theirs->outcome != BRANCH_UNKNOWN)
        return decision_of(DECISION_BRANCH, ours->outcome, theirs->outcome);
    bool is_last = ours->number + 1 == stretch->first[OURS] + stretch->length;
    bool may_choose = !insn->size || (insn->flow >= FLOW_JUMP && insn->flow <= FLOW_RETURN &&
                                      !(insn->traits & INSN_DIRECT));
    if (!is_last || !may_choose || !stretch->next_sites[OURS] || !stretch->next_sites[THEIRS])
        return (struct decision){ .kind = DECISION_NONE };
    return (struct decision){ DECISION_DESTINATION,
                              { stretch->next_sites[OURS], stretch->next_sites[THEIRS] } };
}

static bool vector_differs(const struct relocations *relocations, const struct registers *ours,
                           const struct registers *theirs, unsigned slot)
{
    const uint64_t *a = ours->vectors[slot - VECTOR_SLOT], *b = theirs->vectors[slot - VECTOR_SLOT];
    return registers_know(ours, slot) && registers_know(theirs, slot) &&
           !(values_agree(relocations, a[0], b[0]) && values_agree(relocations, a[1], b[1]));
}

bool operand_differs(const struct relocations *relocations, const struct registers *ours,
                     const struct registers *theirs, struct operand operand)
{
    unsigned slot = operand.slot;
    if (slot >= VECTOR_SLOT)
        return vector_differs(relocations, ours, theirs, slot) ||
               (operand.is_wide && slot - VECTOR_SLOT < UPPER_COUNT &&
                vector_differs(relocations, ours, theirs, slot - VECTOR_SLOT + UPPER_SLOT));
    return part_value(ours->general[slot], operand.part) !=
               part_value(theirs->general[slot], operand.part) &&
           registers_know_part(ours, slot, operand.part) &&
           registers_know_part(theirs, slot, operand.part) &&
           !relocations_explain(relocations, ours->general[slot], theirs->general[slot]);
}

bool pair_next_access(const struct aligned_runs *runs, const struct pair *pair,
                      enum direction direction, unsigned cursors[SIDES],
                      struct access accesses[SIDES])
{
    for (unsigned side = 0; side < SIDES; side++) {
        const struct step *step = pair->steps[side];
        do {
            if (cursors[side] >= step->access_count)
                return false;
        } while (
            !step_access(runs->traces[side], step, cursors[side]++, direction, &accesses[side]));
    }
    return true;
}

static bool accesses_differ(const struct aligned_runs *runs, const struct relocations *relocations,
                            const struct pair *pair, enum direction direction)
{
    unsigned cursors[SIDES] = { 0 }, word_size = runs->traces[OURS]->arch->word_size;
    for (struct access both[SIDES]; pair_next_access(runs, pair, direction, cursors, both);) {
        if (!values_agree(relocations, both[OURS].address, both[THEIRS].address))
            return true;
        bool is_comparable = both[OURS].value_known && both[THEIRS].value_known &&
                             both[OURS].size == both[THEIRS].size;
        for (unsigned i = 0; is_comparable && i * word_size < both[OURS].size; i++)
            if (!values_agree(relocations, access_word(&both[OURS], i, word_size),
                              access_word(&both[THEIRS], i, word_size)))
                return true;
    }
    return false;
}

/*
 * Flags are left out: they follow from values that are compared anyway, and on x86-64 they change
 * with the parity of a pointer. A flag that matters shows as a decision.
 */
static bool operands_differ(const struct arch *arch, const struct relocations *relocations,
                            const struct registers *ours, const struct registers *theirs,
                            const struct operand *operands, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (operands[i].slot != arch->flags &&
            operand_differs(relocations, ours, theirs, operands[i]))
            return true;
    return false;
}

bool pair_inputs_differ(const struct aligned_runs *runs, const struct relocations *relocations,
                        const struct pair *pair)
{
    const struct step *ours = pair->steps[OURS], *theirs = pair->steps[THEIRS];
    const struct insn *insn = trace_insn(runs->traces[OURS], ours->site);
    return (!(insn->traits & INSN_CONSTANT) &&
            operands_differ(runs->traces[OURS]->arch, relocations, ours->before, theirs->before,
                            insn->reads, insn->read_count)) ||
           accesses_differ(runs, relocations, pair, DIRECTION_READ);
}

bool pair_outputs_differ(const struct aligned_runs *runs, const struct relocations *relocations,
                         const struct pair *pair)
{
    const struct step *ours = pair->steps[OURS], *theirs = pair->steps[THEIRS];
    const struct arch *arch = runs->traces[OURS]->arch;
    const struct insn *insn = trace_insn(runs->traces[OURS], ours->site);
    /* Where the instruction is not known, the registers that either side changed stand for it. */
    uint64_t changed = insn->size ? 0 : (ours->listed | theirs->listed) & arch_data_registers(arch);
    for (; changed; changed &= changed - 1)
        if (operand_differs(relocations, ours->after, theirs->after,
                            (struct operand){ .slot = (uint8_t)__builtin_ctzll(changed) }))
            return true;
    return operands_differ(arch, relocations, ours->after, theirs->after, insn->writes,
                           insn->write_count) ||
           accesses_differ(runs, relocations, pair, DIRECTION_WRITE);
}
