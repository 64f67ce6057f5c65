/* Fills in what an instruction reads and writes, from rules that each architecture lists. */
#pragma once

#include "decoder/arch/statement.h"

/* What an instruction does with one of its arguments. */
enum role {
    ROLE_READ = 'r',
    ROLE_WRITE = 'w',
    ROLE_UPDATE = 'u',  /* reads it and writes all of it */
    ROLE_MERGE = 'm',   /* reads it and writes some of it */
    ROLE_ADDRESS = 'a', /* an address, of an access that the rule's traits tell or of none */
    ROLE_VALUE = 'v',   /* written like an address, but only a sum: lea */
    ROLE_IGNORED = '-',
};

static inline bool role_writes(enum role role)
{
    return role == ROLE_WRITE || role == ROLE_UPDATE || role == ROLE_MERGE;
}

struct usage_rule {
    const char *mnemonics; /* for statement_is() */
    const char *roles;     /* an `enum role` for each leading argument; the others are read */
    /* Implied registers by name, with `@` before an address and `~` before a merged one. */
    const char *reads, *writes;
    uint16_t traits; /* enum insn_trait */
    uint8_t flow;    /* enum flow */
};

/* The first rule that fits. The last of `rules` must fit everything. */
const struct usage_rule *usage_find_rule(const struct usage_rule *rules,
                                         const struct statement *statement);
enum role usage_role(const struct usage_rule *rule, unsigned index);

static inline struct operand operand_of(struct named_register named)
{
    return (struct operand){ .slot = named.slot, .part = named.part, .is_wide = named.size > 16 };
}

/* Adds a written register, unless it is listed in the same spelling already. */
void usage_write(struct insn *insn, struct operand operand);

/* The registers of one argument. Those in a memory argument are read, whatever its role. */
void usage_add_argument(struct insn *insn, const struct operand_text *argument, enum role role);

/* Lists as in a rule; either may be NULL. */
void usage_add_implied(struct insn *insn, const struct arch *arch, const char *reads,
                       const char *writes);

/* The rule's implied registers, traits and flow, and the target if it is a branch. */
void usage_add_rule(struct insn *insn, const struct arch *arch, const struct usage_rule *rule,
                    const struct statement *statement);

/* Whether the two arguments from `index` on are one register, and no more arguments follow. */
bool usage_same_sources(const struct statement *statement, unsigned index);

/* The rule `base` OPERATION `operand`, for a number or a whole register; otherwise unworkable. */
struct sp_rule usage_sp_rule(enum sp_kind kind, unsigned base, const struct operand_text *operand);
struct sp_rule usage_sp_offset(unsigned base, int64_t offset);
