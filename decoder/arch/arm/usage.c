/* The registers that ARM's instructions read and write, and where they go next. */
#include "decoder/arch/arm/arm.h"
#include "decoder/arch/condition.h"
#include "decoder/base/ascii.h"

enum { LOADS = INSN_LOADS, STORES = INSN_STORES };

static const struct usage_rule rules[] = {
    /* Control. Whatever else writes the pc is found from its arguments. */
    { "b bx bxj", .flow = FLOW_JUMP },
    { "bl blx", .writes = "lr", .flow = FLOW_CALL },
    { "cbz cbnz", .flow = FLOW_BRANCH },
    { "tbb tbh", .traits = LOADS, .flow = FLOW_JUMP },
    { "svc", .reads = "r7", .writes = "r0", .flow = FLOW_SYSCALL },
    { "nop udf trap", .traits = INSN_PADDING },

    /* Memory. */
    { "push vpush", NULL, "@sp", "@sp", .traits = STORES },
    { "pop vpop", "w", "@sp", "@sp", .traits = LOADS },
    { ARM_MULTIPLE_LOADS, "aw", .traits = LOADS },
    { ARM_MULTIPLE_STORES, "a", .traits = STORES },
    { "ldrd ldrexd ldaexd", "ww", .traits = LOADS },
    { "ld* vld*", "w", .traits = LOADS },
    { "strex* stlex*", "w", .traits = STORES },
    { "st* vst*", .traits = STORES },
    { "swp swpb", "w", .traits = LOADS | STORES },
    { "rfe*", "a", .traits = LOADS, .flow = FLOW_JUMP },
    { "srs*", "a", .traits = STORES },

    /* Flags. */
    { "cmp cmn", .writes = "cpsr" },
    { "tst teq", .writes = "~cpsr" },
    { "adc sbc rsc rrx", "w", .reads = "cpsr" },
    { "vseleq vselge vselgt vselvs", "w", .reads = "cpsr", .traits = INSN_SELECTS },

    /* Destinations that are two, or inputs too. */
    { "umull smull", "ww", .traits = 0 },
    { "smlal* umlal umaal smlsld* vswp vtrn vzip vuzp", "uu", .traits = 0 },
    { "movt bfi bfc vsli vsri vbit vbif vtbx", "m", .traits = 0 },
    { "vmla* vmls* vnmla vnmls vfm* vfnm* vqdml* vqrdml* vaba* vpadal vsra vrsra vbsl v?dot vcmla "
      "aese aesd sha1c sha1m sha1p sha1su? sha256*",
      "u", .traits = 0 },

    /* The processor's state. */
    { "mrc*", "--w", .traits = 0 },
    { "mrrc*", "--ww", .traits = 0 },
    { "mcr* msr vmsr vcmp*", .traits = 0 },
    { "*", "w", .traits = 0 },
};

static enum role role_by_rule(const struct usage_rule *rule, const struct statement *statement,
                              unsigned index)
{
    const struct operand_text *arguments = statement->arguments;
    for (unsigned i = 0; i < index; i++)
        if (arguments[i].is_memory)
            return ROLE_ADDRESS; /* a post-index */
    /* These move a pair: `vmov r0, r1, d0` and `vmov s0, s1, r0, r1`. */
    if (index == 1 && statement->count > 2 && statement_is(statement, "vmov"))
        return arguments[0].registers[0].size == 8 ? ROLE_READ : ROLE_WRITE;
    if (!index && arguments[1].is_number && statement_is(statement, "vorr vbic"))
        return ROLE_UPDATE;
    if (!index && starts_with(statement->types, "f16") && statement_is(statement, "vcvtb vcvtt"))
        return ROLE_MERGE;
    return usage_role(rule, index);
}

enum role arm_role(const struct statement *statement, unsigned index)
{
    return role_by_rule(usage_find_rule(rules, statement), statement, index);
}

static bool is_written_back(const struct statement *statement, unsigned index)
{
    const struct operand_text *argument = &statement->arguments[index];
    if (!argument->register_count || starts_with(argument->text, "[pc"))
        return false;
    return argument_has(argument, "!") ||
           (argument->is_memory && index + 1 < statement->count && argument[1].text[0] != '{');
}

/* Gives whether the pc is among the registers that are written. */
static bool add_arguments(struct insn *insn, const struct usage_rule *rule,
                          const struct statement *statement)
{
    uint16_t written[VECTOR_COUNT] = { 0 }; /* a bit for each byte */
    bool writes_pc = false;
    for (unsigned i = 0; i < statement->count; i++) {
        const struct operand_text *argument = &statement->arguments[i];
        enum role role = role_by_rule(rule, statement, i);
        usage_add_argument(insn, argument, role);
        if (is_written_back(statement, i))
            usage_write(insn, (struct operand){ argument->registers[0].slot, .is_address = true });
        if (argument->is_memory || !role_writes(role))
            continue;
        writes_pc |= argument->has_pc;
        for (const struct named_register *each = argument->registers;
             each < argument->registers + argument->register_count; each++)
            if (each->slot >= VECTOR_SLOT)
                written[each->slot - VECTOR_SLOT] |= bytes_between(each->offset, each->size);
    }
    for (struct operand *each = insn->writes; each < insn->writes + insn->write_count; each++)
        each->is_merged |=
            each->slot >= VECTOR_SLOT && written[each->slot - VECTOR_SLOT] != UINT16_MAX;
    return writes_pc;
}

static void add_flags(struct insn *insn, const struct statement *statement)
{
    bool names_flags = false;
    for (unsigned i = 0; i < statement->count; i++)
        names_flags |= argument_has(&statement->arguments[i], "apsr_nzcv") ||
                       argument_has(&statement->arguments[i], "cpsr_f");
    if (statement->condition || argument_has(statement_last(statement), "rrx"))
        usage_add_implied(insn, &arm_arch, "cpsr", NULL);

    if (statement->sets_flags || names_flags)
        usage_add_implied(insn, &arm_arch, NULL,
                          names_flags || statement_is(statement, ARM_ARITHMETIC) ? "cpsr"
                                                                                 : "~cpsr");
}

/* What the instruction reads as the pc. */
static uint32_t pc_value(const struct insn *insn, uint64_t address)
{
    return (uint32_t)address + (insn->mode & INSN_MODE_THUMB ? 4 : 8);
}

static void add_relative_target(struct insn *insn, const struct statement *statement,
                                uint64_t address)
{
    const struct operand_text *source = &statement->arguments[1], *last = statement_last(statement);
    uint32_t pc = pc_value(insn, address), aligned = pc & ~3U, number = (uint32_t)last->number;
    if ((insn->traits & (LOADS | STORES)) && starts_with(last->text, "[pc"))
        insn->target = last->register_count ? pc : aligned + number;
    else if (last->is_number && (statement_is(statement, "adr") ||
                                 (source->has_pc && statement_is(statement, "add sub"))))
        insn->target = statement_is(statement, "sub") ? aligned - number : aligned + number;
    else if (statement->count == 2 && source->has_pc && statement_is(statement, "mov"))
        insn->target = pc;
    else
        return;
    insn->traits |= INSN_PC_RELATIVE;
}

/* A return is a jump to lr, or to an address that is taken off the stack or out of a frame. */
static bool is_return(const struct insn *insn, const struct statement *statement)
{
    if (!(insn->traits & LOADS))
        return insn->target_slot == ARM_LINK;
    unsigned base =
        statement_is(statement, "ldm*") ? argument_slot(&statement->arguments[0]) : NO_SLOT;
    return (insn->general_writes >> ARM_SP & 1) || base == ARM_SP || base == ARM_FP;
}

static void add_flow(struct insn *insn, const struct statement *statement, uint64_t address,
                     bool writes_pc)
{
    if (writes_pc && insn->flow == FLOW_NEXT) {
        insn->flow = FLOW_JUMP;
        if (statement->count == 2 && statement_is(statement, "mov"))
            insn->target_slot = argument_slot(&statement->arguments[1]);
        if (insn->target_slot >= VECTOR_SLOT)
            insn->target_slot = NO_SLOT;
    } else if (statement->arguments[0].has_pc && statement_is(statement, "bx")) {
        insn->traits |= INSN_DIRECT;
        insn->target = pc_value(insn, address) & ~3U;
    }
    insn->target &= UINT32_MAX;
    if (insn->flow == FLOW_JUMP && is_return(insn, statement))
        insn->flow = FLOW_RETURN;
    insn->condition = statement->condition;
    if (insn->flow == FLOW_BRANCH)
        insn->condition = statement_is(statement, "cbz") ? CONDITION_ZERO : CONDITION_NOT_ZERO;
    else if (insn->traits & INSN_SELECTS)
        insn->condition = CONDITION_FLAGS + nzcv_condition_named(statement->mnemonic + 4);
    else if (statement->condition && insn->flow == FLOW_JUMP && (insn->traits & INSN_DIRECT))
        insn->flow = FLOW_BRANCH;
    else if (statement->condition)
        insn->traits |= INSN_CONDITIONAL;
}

/* The index counts as signed, so that the sum seldom leaves 32 bits. */
static struct sp_rule sum_sp_rule(unsigned base, const struct address_term *term)
{
    int32_t constant = (int32_t)(term->is_subtracted ? -term->constant : term->constant);
    struct sp_rule rule = usage_sp_offset(base, constant);
    if (term->index == NO_SLOT || rule.kind == SP_UNWORKABLE)
        return rule;
    if (term->index >= VECTOR_SLOT || term->shift > SHIFT_LEFT)
        return usage_sp_offset(NO_SLOT, 0);
    return (struct sp_rule){ .kind = term->is_subtracted ? SP_SUBTRACT : SP_ADD,
                             .base = base,
                             .index = term->index,
                             .index_part = PART_32,
                             .index_signed = true,
                             .index_shift = term->shift_count & 31 };
}

static struct sp_rule access_sp_rule(const struct insn *insn, const struct statement *statement)
{
    struct access_pattern pattern = pattern_empty();
    bool is_step =
        arm_accesses(insn, statement, &pattern) && pattern.writes_back && pattern.base == ARM_SP;
    for (unsigned i = 0; i < pattern.count; i++)
        is_step &= pattern.elements[i].is_store || pattern.elements[i].slot != ARM_SP;
    return sum_sp_rule(is_step ? ARM_SP : NO_SLOT, &pattern.step);
}

static struct sp_rule sp_rule_of(const struct insn *insn, const struct statement *statement)
{
    const struct operand_text *operand = &statement->arguments[2], *shift = operand + 1;
    unsigned base = argument_slot(&statement->arguments[1]);
    if (insn->traits & (LOADS | STORES))
        return access_sp_rule(insn, statement);
    if (statement->count == 2 && statement_is(statement, "mov"))
        return usage_sp_offset(base, 0);
    if (base < VECTOR_SLOT && operand->is_number && statement_is(statement, "and bic"))
        return (struct sp_rule){ SP_AND, base, NO_SLOT,
                                 .constant =
                                     (int32_t)(statement_is(statement, "bic") ? ~operand->number
                                                                              : operand->number) };
    bool is_sum = statement_is(statement, "add sub") && !operand->has_pc && !shift->has_pc &&
                  !shift->register_count && !argument_has(shift, "rrx");
    return sum_sp_rule(is_sum ? base : NO_SLOT,
                       &(struct address_term){ .constant = (uint32_t)operand->number,
                                               .index = argument_slot(operand),
                                               .is_subtracted = statement_is(statement, "sub"),
                                               .shift = argument_shift(shift),
                                               .shift_count = (uint8_t)shift->number });
}

static bool is_constant(const struct insn *insn, const struct statement *statement)
{
    if (!insn->write_count || statement->condition || (insn->traits & (LOADS | STORES)))
        return false;
    if (!insn->read_count)
        return statement_is(statement, "mov mvn vmov vmvn adr add sub bl blx");
    if (usage_same_sources(statement, 1))
        return statement_is(statement, "eor sub rsb bic veor vbic");
    return usage_same_sources(statement, 0) && statement_is(statement, "cmp teq");
}

static const struct usage_rule *rule_of(const struct statement *statement)
{
    enum { ARM_SEMIHOSTING = 0x123456, THUMB_SEMIHOSTING = 0xab };
    static const struct usage_rule semihosting = {
        .reads = "r0 r1", .writes = "r0", .traits = INSN_FOREIGN_CALL, .flow = FLOW_SYSCALL
    };
    int64_t number = statement->arguments[0].number;
    if ((number == ARM_SEMIHOSTING || number == THUMB_SEMIHOSTING) &&
        statement_is(statement, "svc"))
        return &semihosting;
    return usage_find_rule(rules, statement);
}

void arm_describe(struct insn *insn, const struct statement *statement, uint64_t address)
{
    const struct usage_rule *rule = rule_of(statement);
    bool writes_pc = add_arguments(insn, rule, statement);
    usage_add_rule(insn, &arm_arch, rule, statement);
    add_flags(insn, statement);
    if (!(insn->traits & INSN_DIRECT))
        add_relative_target(insn, statement, address);
    add_flow(insn, statement, address, writes_pc);
    if (insn->general_writes >> ARM_SP & 1)
        insn->sp = sp_rule_of(insn, statement);
    if (is_constant(insn, statement))
        insn->traits |= INSN_CONSTANT;
    if ((insn->traits & STORES) && (insn->general_reads >> ARM_LINK & 1) &&
        insn->sp.kind == SP_ADD && insn->sp.constant < 0 && !statement->condition)
        insn->traits |= INSN_PROLOGUE;
}
