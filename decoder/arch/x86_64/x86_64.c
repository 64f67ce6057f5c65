#include "decoder/arch/x86_64/x86_64.h"

#include <capstone.h>
#include <elf.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

enum { MACHO_X86_64 = 0x1000007 };

static const char names[][PART_HIGH_8 + 1][REGISTER_NAME_SIZE] = {
    { "rax", "eax", "ax", "al", "ah" },
    { "rbx", "ebx", "bx", "bl", "bh" },
    { "rcx", "ecx", "cx", "cl", "ch" },
    { "rdx", "edx", "dx", "dl", "dh" },
    { "rsi", "esi", "si", "sil" },
    { "rdi", "edi", "di", "dil" },
    { "r8", "r8d", "r8w", "r8b" },
    { "r9", "r9d", "r9w", "r9b" },
    { "r10", "r10d", "r10w", "r10b" },
    { "r11", "r11d", "r11w", "r11b" },
    { "r12", "r12d", "r12w", "r12b" },
    { "r13", "r13d", "r13w", "r13b" },
    { "r14", "r14d", "r14w", "r14b" },
    { "r15", "r15d", "r15w", "r15b" },
    { "rbp", "ebp", "bp", "bpl" },
    { "rsp", "esp", "sp", "spl" },
    { "rip" },
    { "eflags" },
};

static const char *const wide_vector_names[] = { NAMES_TO_30("ymm") };

static const char *register_name(unsigned slot, enum part part)
{
    return slot >= VECTOR_SLOT ? vector_name(slot)
                               : names[slot][names[slot][part][0] ? part : PART_64];
}

static struct named_register vector_register(const char *digits, unsigned size)
{
    unsigned number = register_number(digits, VECTOR_COUNT);
    return number == NO_SLOT ? no_register()
                             : (struct named_register){ VECTOR_SLOT + number, .size = size };
}

static struct named_register find_register(const char name[REGISTER_NAME_SIZE])
{
    if (name[0] == 'v')
        return vector_register(name + 1, 16);
    if (name[0] >= 'x' && name[0] <= 'z' && name[1] == 'm' && name[2] == 'm')
        return vector_register(name + 3, 16 << (name[0] - 'x'));
    for (unsigned slot = 0; slot < COUNT_OF(names); slot++)
        for (enum part part = PART_64; part <= PART_HIGH_8; part++)
            if (!memcmp(name, names[slot][part], REGISTER_NAME_SIZE))
                return (struct named_register){ slot, part, part == PART_HIGH_8,
                                                part == PART_HIGH_8 ? 1 : 8 >> part };
    return strcmp(name, "rflags") ? no_register() : (struct named_register){ X86_FLAGS, .size = 8 };
}

/* Capstone 4 lacks vbroadcasti128, which is vbroadcastf128 but for its opcode and one letter. */
static unsigned broadcast_text(struct disassembler *disassembler, const struct insn *insn,
                               uint64_t address, char text[INSN_TEXT_MAX])
{
    enum { OPCODE_AFTER_VEX = 3, BROADCAST_INTEGERS = 0x5a, BROADCAST_REALS = 0x1a };
    struct insn twin = *insn;
    unsigned at = x86_64_prefixes(insn).length + OPCODE_AFTER_VEX;
    if (at >= insn->size || insn->bytes[at] != BROADCAST_INTEGERS)
        return 0;
    twin.bytes[at] = BROADCAST_REALS;
    unsigned size = x86_64_text(disassembler, &twin, address, text);
    if (!size || !starts_with(text, "vbroadcastf128"))
        return 0;
    text[strlen("vbroadcast")] = 'i';
    return size;
}

static bool disassemble(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                        char text[INSN_TEXT_MAX])
{
    unsigned size = x86_64_text(disassembler, insn, address, text);
    if (!size)
        size = broadcast_text(disassembler, insn, address, text);
    insn->size = size ? size : insn->size;
    return size;
}

static bool flags_meet(unsigned code, uint64_t flags)
{
    bool c = flags & 1, p = flags >> 2 & 1, z = flags >> 6 & 1, s = flags >> 7 & 1,
         o = flags >> 11 & 1;
    const bool even[] = { o, c, z, c || z, s, p, s != o, z || s != o };
    return even[code / 2 & 7] != (code & 1);
}

static struct portion narrow_portion(const struct operand_text *argument, struct portion whole)
{
    static const struct {
        const char *start;
        unsigned size;
    } sizes[] = { { "byte", 1 },  { "word", 2 },     { "dword", 4 },
                  { "qword", 8 }, { "xmmword", 16 }, { "ymmword", 32 } };
    for (size_t i = 0; whole.place == PLACE_MEMORY && i < COUNT_OF(sizes); i++)
        if (starts_with(argument->text, sizes[i].start))
            whole.size = sizes[i].size;
    return whole;
}

/* The encodings that came with AVX clear the rest of the register, and the older ones keep it. */
static uint64_t replaced_bytes(const struct statement *statement, struct portion written)
{
    return statement->mnemonic[0] == 'v' || written.size > 16 ? UINT64_MAX : bytes_between(0, 16);
}

static const struct summary_rule summary_rules[] = {
    { "xor* pxor vpxor*", OPERATION_XOR, SHIFT_NONE },
    { "and", OPERATION_AND, SHIFT_NONE },
    { "pop", OPERATION_WORD_LOAD, SHIFT_NONE },
    { "shl* pslld* vpslld* vprold", OPERATION_OTHER, SHIFT_LEFT },
    { "shr* psrld* vpsrld*", OPERATION_OTHER, SHIFT_RIGHT },
    { "sar", OPERATION_OTHER, SHIFT_SIGNED },
    { "ror*", OPERATION_OTHER, SHIFT_ROTATE_RIGHT },
    { "rol", OPERATION_OTHER, SHIFT_ROTATE_LEFT },
    { "aes* vaes*", OPERATION_AES, SHIFT_NONE },
    { "sha1*", OPERATION_SHA1, SHIFT_NONE },
    { "sha256*", OPERATION_SHA256, SHIFT_NONE },
    { "vsha512*", OPERATION_SHA512, SHIFT_NONE },
    { "vsm3*", OPERATION_SM3, SHIFT_NONE },
    { "vsm4*", OPERATION_SM4, SHIFT_NONE },
    { "crc32", OPERATION_CRC32C, SHIFT_NONE },
    { "*", OPERATION_OTHER, SHIFT_NONE },
};

static uint64_t magnitude(uint64_t number)
{
    return (int64_t)number < 0 ? -number : number;
}

static void summarize(const struct insn *insn, const struct statement *statement,
                      struct insn_summary *summary)
{
    const struct operand_text *first = statement->arguments, *second = first + 1;
    uint64_t number = (uint64_t)second->number;
    bool has_constant = insn->flow == FLOW_NEXT && !(insn->traits & INSN_PC_RELATIVE);
    for (const struct operand_text *each = first; has_constant && each < first + statement->count;
         each++)
        if (magnitude(each->number) > magnitude(summary->long_constant))
            summary->long_constant = each->number;
    if (statement_is(statement, "mov movabs") && (second->is_number || second->register_count))
        summary_set_sum(summary, statement, second->is_number ? NULL : second, number);
    else if (second->is_number && statement_is(statement, "add sub"))
        summary_set_sum(summary, statement, first,
                        statement_is(statement, "sub") ? -number : number);
}

static const struct arch_operations operations = {
    .register_name = register_name,
    .wide_vector_names = wide_vector_names,
    .find_register = find_register,
    .capstone_arch = CS_ARCH_X86,
    .capstone_modes = { CS_MODE_64 },
    .instruction_sets = 1,
    .disassemble = disassemble,
    .describe = x86_64_describe,
    .flags_meet = flags_meet,
    .narrow_portion = narrow_portion,
    .replaced_bytes = replaced_bytes,
    .find_dataflow = x86_64_dataflow,
    .summary_rules = summary_rules,
    .summarize = summarize,
};

const struct arch x86_64_arch = {
    .id = ARCH_X86_64,
    .name = "x86_64",
    .register_count = 18,
    .optional_registers = 2,
    .sp = X86_RSP,
    .flags = X86_FLAGS,
    .pc = X86_RIP,
    .link = NO_SLOT,
    .multiplies_index = true,
    .frame_pointers = 1 << X86_RBP,
    .word_size = 8,
    .vector_count = VECTOR_COUNT,
    .upper_half_count = X86_LEGACY_VECTORS,
    .code_unit = 1,
    .address_mask = UINT64_MAX,
    .elf_machine = EM_X86_64,
    .macho_cpu = MACHO_X86_64,
    .operations = &operations,
};
