/* The registers that AArch64's instructions read and write, and where they go next. */
#include "decoder/arch/usage.h"
#include <string.h>

#include "decoder/arch/aarch64/aarch64.h"
#include "decoder/arch/condition.h"

enum { DARWIN_SVC = 0x80 };
enum { LOADS = INSN_LOADS, STORES = INSN_STORES, ATOMIC = LOADS | STORES };

static const struct usage_rule rules[] = {
    /* Control. */
    { "b br braa* brab*", .flow = FLOW_JUMP },
    { "bl blr*", .writes = "x30", .flow = FLOW_CALL },
    { "b.* bc.*", .reads = "nzcv", .flow = FLOW_BRANCH },
    { "cbz cbnz tbz tbnz", .flow = FLOW_BRANCH },
    { "ret", .flow = FLOW_RETURN },
    { "retaa retab", .reads = "x30 sp", .flow = FLOW_RETURN },
    { "svc", .flow = FLOW_SYSCALL },
    { "nop udf", .traits = INSN_PADDING },

    /* Memory. */
    { "ldadd* ldclr* ldeor* ldset* ldsm* ldum* swp*", "rw", .traits = ATOMIC },
    { "stadd* stclr* steor* stset* stsm* stum*", .traits = ATOMIC },
    { "casp*", "uu", .traits = ATOMIC },
    { "cas*", "u", .traits = ATOMIC },
    { "ldp* ldnp ldxp ldaxp", "ww", .traits = LOADS },
    { "ldg", "m", .traits = 0 }, /* tags are not memory that a trace shows */
    { "stg st2g stgm", .traits = 0 },
    { "ld*", "w", .traits = LOADS },
    { "stxr* stlxr* stxp stlxp st64bv*", "w", .traits = STORES },
    { "st*", .traits = STORES },
    { "cpyp* cpym* cpye* cpyf*", "aaa", "nzcv", "nzcv", .traits = ATOMIC },
    { "setp* setm* sete* setg*", "aa", "nzcv", "nzcv", .traits = STORES },
    { "dc ic at", "-a", .traits = 0 },

    /* Flags. */
    { "cmp cmn cmpp tst fcmp fcmpe ptest", .writes = "nzcv" },
    { "ccmp ccmn fccmp*", .reads = "nzcv", .writes = "nzcv", .traits = INSN_SELECTS },
    { "adds subs ands bics negs subps", "w", .writes = "nzcv" },
    { "adcs sbcs ngcs", "w", "nzcv", "nzcv", .traits = 0 },
    { "adc sbc ngc", "w", .reads = "nzcv" },
    { "csel cset* csinc csinv csneg cinc cinv cneg fcsel", "w", .reads = "nzcv",
      .traits = INSN_SELECTS },
    { "cfinv rmif setf8 setf16 cterm*", .reads = "nzcv", .writes = "~nzcv" },
    { "axflag xaflag", .reads = "nzcv", .writes = "nzcv" },
    { "fjcvtzs while* cmp* ptrues pfirst pnext match nmatch brk?s brkp?s rdffrs movs eors orrs "
      "orns nors nands nots",
      "w", .writes = "nzcv" },

    /* Pointer authentication. */
    { "paci?sp", .reads = "x30 sp", .writes = "x30", .traits = INSN_PROLOGUE },
    { "auti?sp", .reads = "x30 sp", .writes = "x30" },
    { "paciaz pacibz autiaz autibz xpaclri", .reads = "x30", .writes = "x30" },
    { "paci?1716 auti?1716", .reads = "x17 x16", .writes = "x17" },
    { "pacga", "w", .traits = 0 },
    { "pac* aut* xpac*", "u", .traits = 0 },

    /* Destinations that keep some of their bits. */
    { "movk bfi bfxil bfm bfc sli sri bit bif tbx xtn2 ?qxtn2 sqxtun2 shrn2 rshrn2 ?qshrn2 "
      "?qrshrn2 sqshrun2 sqrshrun2 addhn2 raddhn2 subhn2 rsubhn2 fcvtn2 fcvtxn2 bfcvtn2",
      "m", .traits = 0 },

    /* Destinations that are inputs too. */
    { "mla mls fmla* fmls* fcmla ?mlal* ?mlsl* sqdmlal* sqdmlsl* sqrdml* ?aba* ?adalp ?sra ?rsra "
      "suqadd usqadd bsl ?dot ??dot ?mmla ??mmla bfmlal* aese aesd sha1c sha1m sha1p sha1su? "
      "sha256* sha512* sm3tt* sm3partw? sm4e inc? dec? ?qinc? ?qdec? insr",
      "u", .traits = 0 },

    { "msr smstart smstop sys tlbi wfet wfit cfp cpp dvp wrffr", .traits = 0 },
    { "*", "w", .traits = 0 },
};

static enum role role_of(const struct usage_rule *rule, const struct statement *statement,
                         unsigned index)
{
    const struct operand_text *argument = &statement->arguments[index];
    enum role role = usage_role(rule, index);
    if (index && statement->arguments[index - 1].is_memory && !argument_has(argument, "!"))
        return statement_is(statement, "set*") ? ROLE_READ : ROLE_ADDRESS; /* a post-index */
    if (argument_slot(argument) == AARCH64_FLAGS)
        return index ? ROLE_READ : ROLE_WRITE;
    if (role != ROLE_WRITE || !argument->register_count)
        return role;
    if (argument->registers[0].slot < VECTOR_SLOT) /* in brackets, it picks a slice of a matrix */
        return argument_has(argument, "[") ? ROLE_READ : role;
    if (argument_has(argument, "[") || argument_has(&statement->arguments[1], "/m"))
        return ROLE_MERGE;
    return statement->arguments[1].is_number && statement_is(statement, "orr bic") ? ROLE_UPDATE
                                                                                   : role;
}

static bool is_written_back(const struct statement *statement, unsigned index)
{
    const struct operand_text *argument = &statement->arguments[index];
    return argument->register_count &&
           (argument_has(argument, "!") || (argument->is_memory && index + 1 < statement->count));
}

/* `operand` is followed by its shift or extension, if it has one. */
static struct sp_rule sum_sp_rule(enum sp_kind kind, unsigned base,
                                  const struct operand_text *operand)
{
    const struct operand_text *modifier = operand + 1;
    unsigned shift = modifier->number & 31;
    int64_t amount = (operand->number & 0xffffff) << shift;
    struct sp_rule rule = usage_sp_offset(base, kind == SP_ADD ? amount : -amount);
    if (rule.kind == SP_UNWORKABLE || !operand->register_count)
        return rule;
    return (struct sp_rule){ .kind =
                                 operand->registers[0].slot < VECTOR_SLOT ? kind : SP_UNWORKABLE,
                             .base = base,
                             .index = operand->registers[0].slot,
                             .index_part = argument_extension(modifier),
                             .index_signed = argument_has(modifier, "sxt"),
                             .index_shift = shift };
}

static struct sp_rule sp_rule_of(const struct statement *statement)
{
    const struct operand_text *arguments = statement->arguments;
    for (unsigned i = 0; i < statement->count; i++)
        if (is_written_back(statement, i))
            return i + 1 < statement->count ? usage_sp_rule(SP_ADD, AARCH64_SP, &arguments[i + 1])
                                            : usage_sp_offset(AARCH64_SP, arguments[i].number);
    unsigned base = arguments[0].text[0] == 'w' ? NO_SLOT : argument_slot(&arguments[1]);
    if (statement_is(statement, "add sub mov"))
        return sum_sp_rule(statement_is(statement, "sub") ? SP_SUBTRACT : SP_ADD, base,
                           &arguments[2]);
    return usage_sp_rule(SP_AND, statement_is(statement, "and") ? base : NO_SLOT, &arguments[2]);
}

static unsigned condition_of(const struct statement *statement)
{
    if (statement_is(statement, "cbz cbnz"))
        return statement_is(statement, "cbz") ? CONDITION_ZERO : CONDITION_NOT_ZERO;
    if (statement_is(statement, "tbz tbnz"))
        return (statement_is(statement, "tbz") ? CONDITION_BIT_CLEAR : CONDITION_BIT_SET) +
               (statement->arguments[1].number & 63);
    const char *dot = strchr(statement->mnemonic, '.');
    unsigned code = nzcv_condition_named(dot ? dot + 1 : statement_last(statement)->text);
    return code == NZCV_NO_CONDITION ? CONDITION_OTHER : CONDITION_FLAGS + code;
}

static void add_relative_target(struct insn *insn, const struct statement *statement)
{
    if (statement->count != 2 || !statement->arguments[1].is_number ||
        !statement_is(statement, "adr adrp ldr ldrsw"))
        return;
    insn->target = (uint64_t)statement->arguments[1].number;
    insn->traits |= INSN_PC_RELATIVE | (statement_is(statement, "adrp") ? INSN_NAMES_PAGE : 0);
}

static bool is_constant(const struct insn *insn, const struct statement *statement)
{
    if (!insn->write_count)
        return false;
    if (!insn->read_count)
        return statement_is(statement, "mov* mvn* fmov adr adrp orr dup bl");
    if (usage_same_sources(statement, 1))
        return statement_is(statement, "eor eon sub subs bic bics orn cmeq cmg? cmh? sabd uabd");
    return usage_same_sources(statement, 0) && statement_is(statement, "cmp");
}

/* A landing pad for calls, or the push that opens a frame with registers that a callee saves. */
static bool is_prologue(const struct insn *insn, const struct statement *statement)
{
    const struct operand_text *first = &statement->arguments[0];
    if (statement_is(statement, "bti"))
        return argument_has(first, "c");
    unsigned slot = argument_slot(first);
    bool saved = (slot >= 19 && slot <= AARCH64_LINK) ||
                 (first->text[0] == 'd' && slot - VECTOR_SLOT - 8 < 8);
    return saved && insn->sp.kind == SP_ADD && insn->sp.constant < 0 &&
           statement_is(statement, "stp str");
}

void aarch64_describe(struct insn *insn, const struct statement *statement, uint64_t address)
{
    const struct arch *arch = &aarch64_arch;
    const struct usage_rule *rule = usage_find_rule(rules, statement);

    const struct operand_text *first = &statement->arguments[0];
    (void)address; /* the text has whole addresses */
    for (unsigned i = 0; i < statement->count; i++) {
        const struct operand_text *argument = &statement->arguments[i];
        usage_add_argument(insn, argument, role_of(rule, statement, i));
        if (is_written_back(statement, i))
            usage_write(insn, (struct operand){ argument->registers[0].slot, .is_address = true });
    }
    usage_add_rule(insn, arch, rule, statement);
    add_relative_target(insn, statement);
    if (insn->flow == FLOW_BRANCH || (insn->traits & INSN_SELECTS))
        insn->condition = condition_of(statement);

    if (insn->flow == FLOW_RETURN && !statement->count) {
        usage_add_implied(insn, arch, "x30", NULL);
        insn->target_slot = AARCH64_LINK;
    }
    /* Darwin's calls, but not its Mach traps, give a second result and an error in the carry. */
    if (insn->flow == FLOW_SYSCALL && first->number == DARWIN_SVC)
        usage_add_implied(insn, arch, "x16", "x0 ~x1 ~nzcv");
    else if (insn->flow == FLOW_SYSCALL)
        usage_add_implied(insn, arch, "x8", "x0");
    /* Capstone 4 has only a number for the random number registers. */
    if (statement_is(statement, "mrs") &&
        (argument_has(first + 1, "rndr") || argument_has(first + 1, "RNDR") ||
         argument_has(first + 1, "3_3_c2_c4_")))
        usage_add_implied(insn, arch, NULL, "nzcv");
    if (argument_has(first, "zva") && statement_is(statement, "dc"))
        insn->traits |= INSN_STORES;
    if (insn->general_writes >> AARCH64_SP & 1)
        insn->sp = sp_rule_of(statement);
    if (is_constant(insn, statement))
        insn->traits |= INSN_CONSTANT;
    if (is_prologue(insn, statement))
        insn->traits |= INSN_PROLOGUE;
}
