#include "decoder/arch/usage.h"

#include <string.h>

const struct usage_rule *usage_find_rule(const struct usage_rule *rules,
                                         const struct statement *statement)
{
    while (!statement_is(statement, rules->mnemonics))
        rules++;
    return rules;
}

enum role usage_role(const struct usage_rule *rule, unsigned index)
{
    return rule->roles && index < strlen(rule->roles) ? (enum role)rule->roles[index] : ROLE_READ;
}

static void add_operand(struct operand *list, uint8_t *count, struct operand operand)
{
    for (unsigned i = 0; i < *count; i++)
        if (list[i].slot == operand.slot && list[i].part == operand.part) {
            list[i].is_address &= operand.is_address;
            list[i].is_merged &= operand.is_merged;
            list[i].is_wide |= operand.is_wide;
            return;
        }
    if (*count < INSN_MAX_OPERANDS)
        list[(*count)++] = operand;
}

static void add_bit(uint64_t *general, uint32_t *vector, unsigned slot)
{
    if (slot < VECTOR_SLOT)
        *general |= 1ULL << slot;
    else
        *vector |= 1U << (slot - VECTOR_SLOT) % VECTOR_COUNT;
}

/* A register is listed once for each spelling, and as an address only if that is its one use. */
static void add_read(struct insn *insn, struct operand operand)
{
    operand.is_merged = false;
    add_operand(insn->reads, &insn->read_count, operand);
    add_bit(&insn->general_reads, &insn->vector_reads, operand.slot);
}

void usage_write(struct insn *insn, struct operand operand)
{
    /* Only a write of 32 bits clears the rest of a register. */
    operand.is_merged |= operand.part > PART_32;
    add_operand(insn->writes, &insn->write_count, operand);
    add_bit(&insn->general_writes, &insn->vector_writes, operand.slot);
}

void usage_add_argument(struct insn *insn, const struct operand_text *argument, enum role role)
{
    if (role == ROLE_IGNORED)
        return;
    if (argument->is_memory && role != ROLE_VALUE)
        role = ROLE_ADDRESS;
    for (unsigned i = 0; i < argument->register_count; i++) {
        struct operand operand = operand_of(argument->registers[i]);
        operand.is_address = role == ROLE_ADDRESS;
        operand.is_merged = role == ROLE_MERGE;
        if (role != ROLE_WRITE)
            add_read(insn, operand);
        if (role_writes(role))
            usage_write(insn, operand);
    }
}

static void add_named(struct insn *insn, const struct arch *arch, const char *names,
                      void (*add)(struct insn *, struct operand))
{
    while (names && *names) {
        struct operand operand = { .is_address = *names == '@', .is_merged = *names == '~' };
        char name[8] = { 0 };
        enum part part;
        names += operand.is_address || operand.is_merged;
        size_t length = strcspn(names, " ");
        memcpy(name, names, length);
        operand.slot = arch_register_slot(arch, name, &part);
        operand.part = part;
        add(insn, operand);
        names += length + (names[length] == ' ');
    }
}

void usage_add_implied(struct insn *insn, const struct arch *arch, const char *reads,
                       const char *writes)
{
    add_named(insn, arch, reads, add_read);
    add_named(insn, arch, writes, usage_write);
}

void usage_add_rule(struct insn *insn, const struct arch *arch, const struct usage_rule *rule,
                    const struct statement *statement)
{
    usage_add_implied(insn, arch, rule->reads, rule->writes);
    insn->traits |= rule->traits;
    insn->flow = rule->flow;
    if (rule->flow == FLOW_NEXT || rule->flow == FLOW_SYSCALL)
        return;
    const struct operand_text *last = statement_last(statement);
    if (rule->flow != FLOW_RETURN && last->is_number) {
        insn->traits |= INSN_DIRECT;
        insn->target = (uint64_t)last->number;
    } else {
        unsigned slot = argument_slot(&statement->arguments[0]);
        insn->target_slot = slot < VECTOR_SLOT ? slot : NO_SLOT;
    }
}

bool usage_same_sources(const struct statement *statement, unsigned index)
{
    const struct operand_text *a = &statement->arguments[index], *b = a + 1;
    return statement->count == index + 2 && a->register_count == 1 && !a->is_memory &&
           a->length == b->length && !memcmp(a->text, b->text, a->length);
}

struct sp_rule usage_sp_offset(unsigned base, int64_t offset)
{
    return (struct sp_rule){ .kind = base < VECTOR_SLOT && offset == (int32_t)offset
                                         ? SP_ADD
                                         : SP_UNWORKABLE,
                             .base = base,
                             .index = NO_SLOT,
                             .constant = (int32_t)offset };
}

struct sp_rule usage_sp_rule(enum sp_kind kind, unsigned base, const struct operand_text *operand)
{
    struct sp_rule rule = usage_sp_offset(base, operand->is_number ? operand->number : 0);
    if (!operand->is_number)
        rule.index = argument_slot(operand);
    bool workable = rule.kind != SP_UNWORKABLE && (operand->is_number || rule.index < VECTOR_SLOT);
    rule.kind = workable ? kind : SP_UNWORKABLE;
    return rule;
}
