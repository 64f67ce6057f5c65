/* The registers that x86-64's instructions read and write, and where they go next. */
#include <string.h>

#include "decoder/arch/usage.h"
#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"

enum { LINUX_INTERRUPT = 0x80 };
enum { LOADS = INSN_LOADS, STORES = INSN_STORES };

/* `eflags` is merged where one of the six arithmetic flags may stay as it was. */
static const struct usage_rule rules[] = {
    { "mov movabs movzx movsx movsxd", "w", .traits = 0 },
    { "lea", "wv", .traits = 0 },
    { "add sub and or xor neg", "u", .writes = "eflags" },
    { "cmp test ptest vptest vtestp? comis? ucomis? vcomis? vucomis? kortest* ktest* fcomi* "
      "fucomi* fcompi fucompi",
      .writes = "eflags" },

    /* Control and the stack. */
    { "jmp ljmp", .flow = FLOW_JUMP },
    { "jrcxz", .reads = "rcx", .flow = FLOW_BRANCH },
    { "jecxz", .reads = "ecx", .flow = FLOW_BRANCH },
    { "j*", .reads = "eflags", .flow = FLOW_BRANCH },
    { "loop", .reads = "rcx", .writes = "rcx", .flow = FLOW_BRANCH },
    { "loop*", .reads = "rcx eflags", .writes = "rcx", .flow = FLOW_BRANCH },
    { "call lcall", NULL, "@rsp", "@rsp", STORES, FLOW_CALL },
    { "ret retf*", NULL, "@rsp", "@rsp", LOADS, FLOW_RETURN },
    { "iret*", NULL, "@rsp", "rsp eflags", LOADS, FLOW_RETURN },
    { "syscall", .reads = "rax", .writes = "rax rcx r11", .flow = FLOW_SYSCALL },
    { "push", NULL, "@rsp", "@rsp", .traits = STORES },
    { "pop", "w", "@rsp", "@rsp", .traits = LOADS },
    { "pushf*", NULL, "eflags @rsp", "@rsp", .traits = STORES },
    { "popf*", NULL, "@rsp", "eflags @rsp", .traits = LOADS },
    { "enter", NULL, "rbp @rsp", "@rbp @rsp", .traits = STORES },
    { "leave", NULL, "@rbp", "rbp @rsp", .traits = LOADS },
    { "nop int3", "--", .traits = INSN_PADDING },
    { "endbr64", .traits = INSN_PROLOGUE },

    /* Other integer work. */
    { "cmov*", "u", .reads = "eflags", .traits = INSN_SELECTS },
    { "set? set??", "w", .reads = "eflags", .traits = INSN_SELECTS },
    { "fcmov*", .reads = "eflags" },
    { "inc dec rol ror btc btr bts", "u", .writes = "~eflags" },
    { "shl sal shr sar shld shrd", "u", .writes = "eflags" },
    { "adc sbb", "u", .reads = "eflags", .writes = "eflags" },
    { "rcl rcr adcx adox", "u", .reads = "eflags", .writes = "~eflags" },
    { "bt verr verw clc stc cld std cli sti", .writes = "~eflags" },
    { "cmc", .reads = "eflags", .writes = "~eflags" },
    { "bsf bsr", "m", .writes = "eflags" }, /* a source of zero leaves the destination alone */
    { "lar lsl", "m", .writes = "~eflags" },
    { "popcnt lzcnt tzcnt andn bextr blsi blsr blsmsk bzhi rdrand rdseed", "w",
      .writes = "eflags" },
    { "mul imul div idiv xtest", .writes = "eflags" },
    { "mulx", "ww", .traits = 0 },
    { "xchg", "uu", .traits = 0 },
    { "xadd", "uu", .writes = "eflags" },
    { "cmpxchg", "u", .writes = "eflags" },
    { "cmpxchg8b", "u", "eax edx ebx ecx", "eax edx ~eflags", .traits = 0 },
    { "cmpxchg16b", "u", "rax rdx rbx rcx", "rax rdx ~eflags", .traits = 0 },
    { "cbw", .reads = "al", .writes = "ax" },
    { "cwde", .reads = "ax", .writes = "eax" },
    { "cdqe", .reads = "eax", .writes = "rax" },
    { "cwd", .reads = "ax", .writes = "dx" },
    { "cdq", .reads = "eax", .writes = "edx" },
    { "cqo", .reads = "rax", .writes = "rdx" },
    { "lahf", .reads = "eflags", .writes = "ah" },
    { "sahf", .reads = "ah", .writes = "~eflags" },
    { "xlatb", .reads = "@rbx @al", .writes = "al", .traits = LOADS },

    /* The processor's state. */
    { "cpuid", .reads = "eax ecx", .writes = "eax ebx ecx edx" },
    { "rdtsc", .writes = "eax edx" },
    { "rdtscp", .writes = "eax edx ecx" },
    { "xgetbv rdpmc rdmsr rdpkru", .reads = "ecx", .writes = "eax edx" },
    { "xsetbv wrmsr wrpkru", .reads = "eax ecx edx" },
    { "tpause umwait", .reads = "eax edx", .writes = "eflags" },
    { "xbegin xabort", .writes = "~eax" },
    { "xsave*", "w", .reads = "@eax @edx" },
    { "xrstor*", .reads = "@eax @edx" },
    { "prefetch* clflush* clwb cldemote invlpg umonitor bnd*", "aa", .traits = 0 },
    { "fst* fist* fnst* fbstp fnsave fxsave* stmxcsr vstmxcsr sgdt sidt sldt str smsw rd?sbase "
      "rdpid in lfs lgs lss",
      "w", .traits = 0 },
    { "f* ldmxcsr vldmxcsr wr?sbase incssp? out lgdt lidt lldt ltr lmsw ud? ptwrite", .traits = 0 },

    /* Vectors. */
    { "pcmpistri vpcmpistri", .writes = "ecx eflags" },
    { "pcmpistrm vpcmpistrm", .writes = "xmm0 eflags" },
    { "pcmpestri vpcmpestri", .writes = "ecx eflags" },
    { "pcmpestrm vpcmpestrm", .writes = "xmm0 eflags" },
    { "maskmov* vmaskmovdqu", .reads = "@rdi", .traits = STORES },
    { "pblendvb blendvp? sha256rnds2", "u", .reads = "xmm0" },
    { "movss movsd movlp? movhp? movlhps movhlps pinsr* insertps cvtsi2s? cvtss2sd cvtsd2ss "
      "cvtpi2ps sqrts? rsqrtss rcpss rounds?",
      "m", .traits = 0 },
    { "vgather* vpgather*", "mru", .traits = 0 },
    { "vfm* vfnm* vpternlog? vpermi2* vpermt2* vpdp* vpmadd52* vpsh?dv? vfixupimm*", "u",
      .traits = 0 },
    { "v* k* mov* cvt* pmov* pshufd pshuf?w pshufw pextr? extractps pabs? phminposuw sqrtp? "
      "rsqrtps rcpps roundp? lddqu aesimc aeskeygenassist pdep pext rorx sarx shlx shrx",
      "w", .traits = 0 },
    { "*", "u", .traits = 0 },
};

/* A count of zero leaves the flags alone. */
static bool may_shift_by_zero(const struct statement *statement)
{
    if (statement->count < 2)
        return false;
    const struct operand_text *count = &statement->arguments[statement->count - 1];
    return !count->is_number || count->number % 32 == 0;
}

/* The rules that a mnemonic alone does not choose. */
static const struct usage_rule *rule_of(const struct statement *statement)
{
    static const struct usage_rule move = { .roles = "w" };
    static const struct usage_rule compare = { .writes = "eflags" };
    static const struct usage_rule multiply = { .roles = "u", .writes = "eflags" };
    static const struct usage_rule multiply_into = { .roles = "w", .writes = "eflags" };
    static const struct usage_rule idle_shift = { .roles = "u", .writes = "~eflags" };
    static const struct usage_rule interrupt = {
        .reads = "eax", .writes = "rax", .traits = INSN_FOREIGN_CALL, .flow = FLOW_SYSCALL
    };
    const struct operand_text *arguments = statement->arguments;

    if (statement->count > 1 && statement_is(statement, "imul"))
        return statement->count == 2 ? &multiply : &multiply_into;
    /* From memory, movss and movsd clear the rest of a vector. */
    if (statement_is(statement, "lods? stos? ins?") ||
        (arguments[1].is_memory && statement_is(statement, "movs?")))
        return &move;
    if (statement_is(statement, "scas?") ||
        (arguments[0].is_memory && statement_is(statement, "cmps?")))
        return &compare;
    if (statement_is(statement, "shl sal shr sar shld shrd") && may_shift_by_zero(statement))
        return &idle_shift;
    if (arguments[0].number == LINUX_INTERRUPT && statement_is(statement, "int"))
        return &interrupt;
    return usage_find_rule(rules, statement);
}

static void add_argument(struct insn *insn, const struct operand_text *argument, enum role role)
{
    if (argument->is_memory && role == ROLE_MERGE)
        role = ROLE_WRITE;
    if (argument->is_memory && (role == ROLE_READ || role == ROLE_UPDATE))
        insn->traits |= INSN_LOADS;
    if (argument->is_memory && (role == ROLE_WRITE || role == ROLE_UPDATE))
        insn->traits |= INSN_STORES;
    /* Under a mask, the lanes left out stay as they were unless they are zeroed. */
    if (role != ROLE_READ && argument_has(argument, "{k") && !argument_has(argument, "{z}"))
        role = ROLE_MERGE;
    usage_add_argument(insn, argument, role);
}

static enum part width_of(const struct operand_text *argument)
{
    if (!argument->is_memory)
        return argument->registers[0].part == PART_HIGH_8 ? PART_8 : argument->registers[0].part;
    return argument->text[0] == 'q'   ? PART_64
           : argument->text[0] == 'd' ? PART_32
           : argument->text[0] == 'w' ? PART_16
                                      : PART_8;
}

/* The W bit of a REX or VEX prefix, which the text does not always show. */
static bool has_wide_operands(const struct insn *insn)
{
    enum { LONG_VEX = 0xc4 };
    struct prefixes prefixes = x86_64_prefixes(insn);
    const uint8_t *opcode = insn->bytes + prefixes.length;
    return (prefixes.rex & X86_REX_W) ||
           (prefixes.length + 2 < insn->size && opcode[0] == LONG_VEX && opcode[2] >> 7);
}

/* The implied registers that are as wide as the first argument. */
static void add_accumulator(struct insn *insn, const struct arch *arch,
                            const struct statement *statement)
{
    static const char *const single[] = { "rax", "eax", "ax", "al" };
    static const char *const pair[] = { "rax rdx", "eax edx", "ax dx", "ax" };
    enum part width = width_of(&statement->arguments[0]);
    if (statement->count == 1 && statement_is(statement, "mul imul"))
        usage_add_implied(insn, arch, single[width], pair[width]);
    else if (statement_is(statement, "div idiv"))
        usage_add_implied(insn, arch, pair[width], pair[width]);
    else if (statement_is(statement, "cmpxchg"))
        usage_add_implied(insn, arch, single[width], single[width]);
    else if (statement_is(statement, "mulx"))
        usage_add_implied(insn, arch, width == PART_64 ? "rdx" : "edx", NULL);
    else if (statement_is(statement, "pcmpestr? vpcmpestr?"))
        usage_add_implied(insn, arch, has_wide_operands(insn) ? "rax rdx" : "eax edx", NULL);
}

/* Steps the pointers of a string instruction, and its count, which only bounds the addresses. */
static void add_string_steps(struct insn *insn, const struct arch *arch,
                             const struct statement *statement)
{
    const struct operand_text *arguments = statement->arguments;
    if (!statement_is(statement, "lods? stos? scas? ins? outs?") &&
        !(arguments[0].is_memory && arguments[1].is_memory))
        return;
    for (unsigned i = 0; i < statement->count; i++)
        if (arguments[i].is_memory) {
            struct operand pointer = operand_of(arguments[i].registers[0]);
            pointer.is_address = true;
            usage_write(insn, pointer);
        }
    if (statement->repeats) {
        const char *count = x86_64_prefixes(insn).address_size ? "@ecx" : "@rcx";
        usage_add_implied(insn, arch, count, count);
        insn->traits |= INSN_REPEATS;
    }
}

static void add_all_vectors(struct insn *insn, const struct statement *statement)
{
    bool writes = statement_is(statement, "vzeroall fxrstor* xrstor*");
    for (unsigned i = 0; writes && i < X86_LEGACY_VECTORS; i++)
        usage_write(insn, (struct operand){ .slot = VECTOR_SLOT + i,
                                            .is_wide = statement->mnemonic[0] != 'f' });
}

static struct sp_rule lea_sp_rule(const struct operand_text *sum)
{
    const struct named_register *registers = sum->registers;
    if (!sum->register_count || registers[0].part != PART_64 || argument_has(sum, "rip"))
        return usage_sp_offset(NO_SLOT, 0);
    if (sum->register_count == 1)
        return usage_sp_offset(sum->scale > 1 ? NO_SLOT : registers[0].slot, sum->number);
    return (struct sp_rule){ .kind = sum->number ? SP_UNWORKABLE : SP_ADD,
                             .base = registers[0].slot,
                             .index = registers[1].slot,

                             .index_shift = sum->scale ? __builtin_ctz(sum->scale) : 0 };
}

static struct sp_rule sp_rule_of(const struct insn *insn, const struct statement *statement)
{
    const struct operand_text *first = &statement->arguments[0], *second = first + 1;
    struct prefixes prefixes = x86_64_prefixes(insn); /* the text does not always tell the size */
    int64_t step = prefixes.operand_size && !(prefixes.rex & X86_REX_W) ? 2 : 8;
    bool names_sp =
        !first->is_memory && first->register_count && first->registers[0].slot == X86_RSP;

    if (statement_is(statement, "push pushf*"))
        return usage_sp_offset(X86_RSP, -step);
    if (statement_is(statement, "pop popf*") && !names_sp)
        return usage_sp_offset(X86_RSP, step);
    if (statement_is(statement, "call"))
        return usage_sp_offset(X86_RSP, -8);
    if (statement_is(statement, "ret"))
        return usage_sp_offset(X86_RSP, 8 + (first->number & 0xffff));
    if (statement_is(statement, "leave"))
        return usage_sp_offset(X86_RBP, step);
    if (statement_is(statement, "enter") && !second->number)
        return usage_sp_offset(X86_RSP, -step - (first->number & 0xffff));
    if (argument_slot(first) != X86_RSP)
        return usage_sp_offset(NO_SLOT, 0);
    if (statement_is(statement, "add"))
        return usage_sp_rule(SP_ADD, X86_RSP, second);
    if (statement_is(statement, "sub"))
        return usage_sp_rule(SP_SUBTRACT, X86_RSP, second);
    if (statement_is(statement, "and"))
        return usage_sp_rule(SP_AND, X86_RSP, second);
    if (statement_is(statement, "lea"))
        return lea_sp_rule(second);
    return usage_sp_offset(statement_is(statement, "mov") ? argument_slot(second) : NO_SLOT, 0);
}

static bool is_constant(const struct insn *insn, const struct statement *statement)
{
    const struct operand_text *first = &statement->arguments[0], *second = first + 1;
    if (insn->traits & (INSN_LOADS | INSN_STORES) || !insn->write_count ||
        argument_has(first, "{k"))
        return false;
    if (!insn->read_count)
        return (second->is_number && statement_is(statement, "mov movabs")) ||
               statement_is(statement, "lea vzeroall");
    if (usage_same_sources(statement, 0))
        return statement_is(statement, "xor sub cmp pxor xorp? psub* pcmpeq? pcmpgt? pandn andnp?");
    if (usage_same_sources(statement, 1))
        return statement_is(statement,
                            "vpxor* vxorp? vpsub* vpcmpeq? vpcmpgt? vpandn* vandnp? andn");
    uint64_t mask = part_mask(width_of(first)), bits = (uint64_t)second->number & mask;
    return second->is_number && ((!bits && statement_is(statement, "and")) ||
                                 (bits == mask && statement_is(statement, "or")));
}

static unsigned condition_of(const struct statement *statement)
{
    static const char *const endings[] = { "o", "no", "b", "ae", "e", "ne", "be", "a",
                                           "s", "ns", "p", "np", "l", "ge", "le", "g" };
    const char *ending = statement->mnemonic + (statement_is(statement, "j*")     ? 1
                                                : statement_is(statement, "set*") ? 3
                                                                                  : 4);
    for (unsigned code = 0; !statement_is(statement, "loop*") && code < COUNT_OF(endings); code++)
        if (!strcmp(ending, endings[code]))
            return CONDITION_FLAGS + code;
    return statement_is(statement, "j?cxz") ? CONDITION_ZERO : CONDITION_OTHER;
}

static void add_relative_target(struct insn *insn, const struct statement *statement,
                                uint64_t address)
{
    for (unsigned i = 0; i < statement->count; i++) {
        if (statement->arguments[i].has_pc && !(insn->traits & INSN_DIRECT)) {
            insn->traits |= INSN_PC_RELATIVE;
            insn->target = address + insn->size + (uint64_t)statement->arguments[i].number;
        }
    }
}

void x86_64_describe(struct insn *insn, const struct statement *statement, uint64_t address)
{
    const struct arch *arch = &x86_64_arch;
    const struct usage_rule *rule = rule_of(statement);
    for (unsigned i = 0; i < statement->count; i++)
        add_argument(insn, &statement->arguments[i], usage_role(rule, i));
    add_accumulator(insn, arch, statement);
    add_string_steps(insn, arch, statement);
    add_all_vectors(insn, statement);
    usage_add_rule(insn, arch, rule, statement);
    /* A count of zero leaves the flags, and the accumulator of lods, as they were. */
    for (unsigned i = 0; (insn->traits & INSN_REPEATS) && i < insn->write_count; i++)
        insn->writes[i].is_merged |= !insn->writes[i].is_address;
    add_relative_target(insn, statement, address);
    if (insn->flow == FLOW_BRANCH || (insn->traits & INSN_SELECTS))
        insn->condition = condition_of(statement);

    if (insn->general_writes >> X86_RSP & 1)
        insn->sp = sp_rule_of(insn, statement);
    if (is_constant(insn, statement))
        insn->traits |= INSN_CONSTANT;
    /* Those that a callee saves are rbx, r12 to r15 and rbp. */
    unsigned first = argument_slot(&statement->arguments[0]);
    if ((first == X86_RBX || (first >= X86_R12 && first <= X86_RBP)) &&
        statement_is(statement, "push"))
        insn->traits |= INSN_PROLOGUE;
}
