#include "decoder/arch/aarch64/aarch64.h"

#include <capstone.h>
#include <elf.h>
#include <stdlib.h>

#include "decoder/arch/condition.h"
#include "decoder/base/bytes.h"

enum { INSTRUCTION_SIZE = 4, MACHO_ARM64 = 0x100000c };

static const char *register_name(unsigned slot, enum part part)
{
    static const char *const x_names[] = { NAMES_TO_30("x"), "sp", "nzcv", "pc" };
    static const char *const w_names[] = { NAMES_TO_30("w"), "sp", "nzcv", "pc" };
    return slot >= VECTOR_SLOT ? vector_name(slot) : (part == PART_32 ? w_names : x_names)[slot];
}

static unsigned letter_size(char letter)
{
    static const char letters[] = "bhsdq";
    const char *at = letter ? strchr(letters, letter) : NULL;
    return at ? 1U << (at - letters) : 0;
}

static struct named_register find_register(const char name[REGISTER_NAME_SIZE])
{
    static const struct {
        char name[REGISTER_NAME_SIZE];
        uint8_t slot;
    } others[] = { { "fp", 29 },          { "lr", AARCH64_LINK },    { "sp", AARCH64_SP },
                   { "wsp", AARCH64_SP }, { "nzcv", AARCH64_FLAGS }, { "pc", AARCH64_PC } };

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (!memcmp(name, others[i].name, REGISTER_NAME_SIZE))
            return (struct named_register){ others[i].slot, .size = name[0] == 'w' ? 4 : 8 };
    unsigned number = register_number(name + 1, VECTOR_COUNT);
    if (name[0] == 'w' && number <= AARCH64_LINK)
        return (struct named_register){ number, PART_32, .size = 4 };
    if (name[0] == 'x' && number <= AARCH64_LINK)
        return (struct named_register){ number, .size = 8 };
    unsigned size = name[0] == 'v' || name[0] == 'z' ? 16 : letter_size(name[0]);
    return size && number != NO_SLOT ? (struct named_register){ VECTOR_SLOT + number, .size = size }
                                     : no_register();
}

static bool disassemble(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                        char text[INSN_TEXT_MAX])
{
    insn->size = min_u64(insn->size, INSTRUCTION_SIZE);
    /* Our own encodings come first, because Capstone 4 takes some of them for hints. */
    return insn->size == INSTRUCTION_SIZE &&
           (aarch64_extension_text(load_le32(insn->bytes), text) ||
            disassembler_text(disassembler, 0, insn->bytes, insn->size, address, text));
}

/* Of `v0.4s`, the 4 and the size of an `s`. The count is 0 where it is left out. */
static unsigned arrangement(const struct operand_text *argument, unsigned *count)
{
    const char *dot = memchr(argument->text, '.', argument->length);
    char *letter = NULL;
    *count = dot ? (uint8_t)strtoul(dot + 1, &letter, 10) : 0;
    return dot ? letter_size(*letter) : 0;
}

unsigned aarch64_element_size(const struct operand_text *argument)
{
    unsigned count;
    return argument->register_count ? arrangement(argument, &count) : 0;
}

struct portion aarch64_narrow_portion(const struct operand_text *argument, struct portion whole)
{
    unsigned count, element = arrangement(argument, &count), size = element * (count ? count : 1);
    if (argument->is_memory || !size || size > 16 || argument_has(argument, "z"))
        return whole;
    unsigned lane = argument_has(argument, "[") ? argument->number & 15 : 0;
    return (struct portion){ whole.place, lane * size % 16, size };
}

static uint64_t replaced_bytes(const struct statement *statement, struct portion written)
{
    bool is_lane = argument_has(&statement->arguments[0], "[");
    return is_lane ? portion_bytes(written) : bytes_between(0, 16);
}

static const struct summary_rule summary_rules[] = {
    { "eor*", OPERATION_XOR, SHIFT_NONE },
    { "and*", OPERATION_AND, SHIFT_NONE },
    { "movi", OPERATION_FILL, SHIFT_NONE },
    { "movk", OPERATION_INSERT, SHIFT_NONE },
    { "ubfx", OPERATION_EXTRACT, SHIFT_NONE },
    { "lsl shl* sli", OPERATION_OTHER, SHIFT_LEFT },
    { "lsr shr* ushr", OPERATION_OTHER, SHIFT_RIGHT },
    { "asr", OPERATION_OTHER, SHIFT_SIGNED },
    { "ror", OPERATION_OTHER, SHIFT_ROTATE_RIGHT },
    { "aes*", OPERATION_AES, SHIFT_NONE },
    { "sha1*", OPERATION_SHA1, SHIFT_NONE },
    { "sha256*", OPERATION_SHA256, SHIFT_NONE },
    { "sha512*", OPERATION_SHA512, SHIFT_NONE },
    { "rax1", OPERATION_SHA3, SHIFT_NONE },
    { "sm3*", OPERATION_SM3, SHIFT_NONE },
    { "sm4*", OPERATION_SM4, SHIFT_NONE },
    { "crc32c?", OPERATION_CRC32C, SHIFT_NONE },
    { "crc32?", OPERATION_CRC32, SHIFT_NONE },
    { "*", OPERATION_OTHER, SHIFT_NONE },
};

static void summarize(const struct insn *insn, const struct statement *statement,
                      struct insn_summary *summary)
{
    const struct operand_text *first = statement->arguments, *second = first + 1,
                              *third = first + 2;
    unsigned shift = summary->shift_count & 63;
    uint64_t moved = (uint64_t)second->number << shift, added = (uint64_t)third->number << shift;
    bool is_zero = argument_has(second, "zr");
    (void)insn;
    if (summary->operation == OPERATION_INSERT) {
        summary->immediate = second->number & 0xffff;
        summary->field_start = shift;
        summary->field_width = 16;
    } else if (statement_is(statement, "mov movz movn")) {
        summary_set_sum(summary, statement, second->is_number || is_zero ? NULL : second,
                        statement_is(statement, "movn") ? ~moved : moved);
    } else if (third->is_number && statement_is(statement, "add adds sub subs")) {
        summary_set_sum(summary, statement, second, statement->mnemonic[0] == 's' ? -added : added);
    } else if (third->is_number && is_zero && statement_is(statement, "orr")) {
        summary_set_sum(summary, statement, NULL, added);
    } else if (first->text[0] == 'x' && statement_is(statement, "ldr ldp")) {
        summary->operation = OPERATION_WORD_LOAD;
    }
    if (summary->operation == OPERATION_SUM && argument_has(first, "wsp"))
        summary->operation = OPERATION_OTHER; /* no part says that it is cut to 32 bits */
}

static const struct arch_operations operations = {
    .register_name = register_name,
    .find_register = find_register,
#if CS_API_MAJOR >= 6
    .capstone_arch = CS_ARCH_AARCH64,
#else
    .capstone_arch = CS_ARCH_ARM64,
#endif
    .capstone_modes = { CS_MODE_LITTLE_ENDIAN },
    .instruction_sets = 1,
    .disassemble = disassemble,
    .describe = aarch64_describe,
    .flags_meet = nzcv_meets,
    .narrow_portion = aarch64_narrow_portion,
    .replaced_bytes = replaced_bytes,
    .has_post_index = true,
    .find_dataflow = aarch64_dataflow,
    .find_accesses = aarch64_accesses,
    .summary_rules = summary_rules,
    .summarize = summarize,
};

const struct arch aarch64_arch = {
    .id = ARCH_AARCH64,
    .name = "aarch64",
    .register_count = 34,
    .sp = AARCH64_SP,
    .flags = AARCH64_FLAGS,
    .pc = AARCH64_PC,
    .link = AARCH64_LINK,
    .word_size = 8,
    .vector_count = VECTOR_COUNT,
    .code_unit = INSTRUCTION_SIZE,
    .fixed_size = INSTRUCTION_SIZE,
    .has_nzcv = true,
    .moves_pairs = true,
    .frame_pointers = 1 << 29,
    .address_mask = UINT64_MAX >> 8, /* the top byte is a tag */
    .elf_machine = EM_AARCH64,
    .macho_cpu = MACHO_ARM64,
    .operations = &operations,
};
