#include "decoder/arch/arm/arm.h"

#include <capstone.h>
#include <elf.h>

#include "decoder/arch/condition.h"
#include "decoder/base/bytes.h"

enum { MACHO_ARM = 12, VECTORS = 16, SMALL_VECTORS = 32 /* both of d and of s */ };

/* Armv8 added instructions, but dropped a few, such as swp. */
enum { SET_ARM, SET_THUMB, SET_OLDER_ARM, SET_COUNT };

#define NAMES_TO_12(letter) TEN_NAMES(letter), letter "10", letter "11", letter "12"

static const char *register_name(unsigned slot, enum part part)
{
    static const char *const general[] = { NAMES_TO_12("r"), "sp", "lr", "pc", "cpsr" };
    static const char *const vectors[] = { NAMES_TO_12("q"), "q13", "q14", "q15" };
    (void)part;
    return slot >= VECTOR_SLOT ? vectors[slot - VECTOR_SLOT] : general[slot];
}

static struct named_register find_register(const char name[REGISTER_NAME_SIZE])
{
    static const struct {
        char name[REGISTER_NAME_SIZE];
        uint8_t slot;
    } others[] = { { "sb", 9 },          { "sl", 10 },          { "fp", ARM_FP },
                   { "ip", 12 },         { "sp", ARM_SP },      { "lr", ARM_LINK },
                   { "pc", ARM_PC },     { "cpsr", ARM_FLAGS }, { "apsr", ARM_FLAGS },
                   { "nzcv", ARM_FLAGS } };

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (!memcmp(name, others[i].name, REGISTER_NAME_SIZE))
            return (struct named_register){ others[i].slot, .size = 4 };
    if (name[0] == 'r')
        return (struct named_register){ register_number(name + 1, ARM_PC + 1), .size = 4 };
    unsigned size = name[0] == 's'                     ? 4
                    : name[0] == 'd'                   ? 8
                    : name[0] == 'q' || name[0] == 'v' ? 16
                                                       : 0;
    unsigned number = register_number(name + 1, size == 16 ? VECTORS : SMALL_VECTORS);
    if (!size || number == NO_SLOT)
        return no_register();
    return (struct named_register){ VECTOR_SLOT + number * size / 16, PART_64, number * size % 16,
                                    size };
}

/* Capstone remembers an `it` from one call to the next, so it is given the rest of the block. */
static void leave_it_block(struct disassembler *disassembler)
{
    static const uint8_t nop[] = { 0x00, 0xbf };
    char text[INSN_TEXT_MAX];
    for (unsigned i = 0; i < LONGEST_IT_BLOCK; i++)
        disassembler_text(disassembler, SET_THUMB, nop, sizeof nop, 0, text);
}

static void drop_equal_condition(char *text)
{
    size_t end = strcspn(text, ". ");
    if (end > 2 && !strncmp(text + end - 2, "eq", 2))
        memmove(text + end - 2, text + end, strlen(text + end) + 1);
}

static bool disassemble_thumb(struct disassembler *disassembler, uint64_t address,
                              struct insn *insn, char text[INSN_TEXT_MAX])
{
    enum { FIRST_WIDE_BYTE = 0xe8, IT_BYTE = 0xbf, BLOCK_OF_ONE = 8 };
    unsigned block = insn->mode >> INSN_MODE_IT_SHIFT;
    /* After `it al` Capstone writes `movs`, though no flags are set, so `it eq` stands in for it.
     */
    bool is_always = block > NZCV_ALWAYS;
    insn->size = min_u64(insn->size, insn->bytes[1] >= FIRST_WIDE_BYTE ? 4 : 2);
    if (block) {
        const uint8_t it[] = { (is_always ? 0 : block - 1) << 4 | BLOCK_OF_ONE, IT_BYTE };
        disassembler_text(disassembler, SET_THUMB, it, sizeof it, address, text);
    }
    unsigned size =
        disassembler_text(disassembler, SET_THUMB, insn->bytes, insn->size, address, text);
    if (block || insn->bytes[1] == IT_BYTE)
        leave_it_block(disassembler);
    if (size && is_always)
        drop_equal_condition(text);
    return size == insn->size;
}

static bool disassemble_word(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                             char text[INSN_TEXT_MAX])
{
    insn->size = min_u64(insn->size, 4);
    return disassembler_text(disassembler, SET_ARM, insn->bytes, insn->size, address, text) ||
           disassembler_text(disassembler, SET_OLDER_ARM, insn->bytes, insn->size, address, text);
}

static bool disassemble(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                        char text[INSN_TEXT_MAX])
{
    if (!(insn->mode & INSN_MODE_THUMB ? disassemble_thumb : disassemble_word)(disassembler,
                                                                               address, insn, text))
        return false;
    /* Some versions of Capstone write APSR_nzcv, and all run past d31 in a list that is too long.
     */
    for (char *at = text; *at; at++)
        *at = *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at;
    return !strstr(text, ", fpinst2") || !strchr(text, '{');
}

static struct portion narrow_portion(const struct operand_text *argument, struct portion whole)
{
    (void)argument;
    return whole;
}

static uint64_t replaced_bytes(const struct statement *statement, struct portion written)
{
    (void)statement;
    return portion_bytes(written);
}

static const struct summary_rule summary_rules[] = {
    { "eor veor", OPERATION_XOR, SHIFT_NONE },
    { "and", OPERATION_AND, SHIFT_NONE },
    { "movt", OPERATION_INSERT, SHIFT_NONE },
    { "ubfx", OPERATION_EXTRACT, SHIFT_NONE },
    { "ldr ldrd ldm pop", OPERATION_WORD_LOAD, SHIFT_NONE },
    { "lsl vshl vsli", OPERATION_OTHER, SHIFT_LEFT },
    { "lsr vshr", OPERATION_OTHER, SHIFT_RIGHT },
    { "asr", OPERATION_OTHER, SHIFT_SIGNED },
    { "ror", OPERATION_OTHER, SHIFT_ROTATE_RIGHT },
    { "aes*", OPERATION_AES, SHIFT_NONE },
    { "sha1*", OPERATION_SHA1, SHIFT_NONE },
    { "sha256*", OPERATION_SHA256, SHIFT_NONE },
    { "crc32c?", OPERATION_CRC32C, SHIFT_NONE },
    { "crc32?", OPERATION_CRC32, SHIFT_NONE },
    { "*", OPERATION_OTHER, SHIFT_NONE },
};

static void summarize(const struct insn *insn, const struct statement *statement,
                      struct insn_summary *summary)
{
    const struct operand_text *source = &statement->arguments[1];
    uint32_t immediate = (uint32_t)summary->immediate;
    (void)insn;
    summary->immediate = immediate;
    if (summary->operation == OPERATION_INSERT)
        summary->field_start = summary->field_width = 16;
    else if (statement->count == 2 && statement_is(statement, "mov"))
        summary_set_sum(summary, statement, source->is_number ? NULL : source, immediate);
    else if (summary->has_immediate && statement_is(statement, "mvn"))
        summary_set_sum(summary, statement, NULL, ~immediate);
    else if (summary->has_immediate && statement_is(statement, "add sub"))
        summary_set_sum(summary, statement, source,
                        statement_is(statement, "sub") ? -immediate : immediate);
    else if (summary->has_immediate && statement->types[0] == 'i' &&
             statement_is(statement, "vmov"))
        summary->operation = OPERATION_FILL;
}

static const struct arch_operations operations = {
    .register_name = register_name,
    .find_register = find_register,
    .capstone_arch = CS_ARCH_ARM,
    .capstone_modes = { [SET_ARM] = CS_MODE_ARM | CS_MODE_V8,
                        [SET_THUMB] = CS_MODE_THUMB | CS_MODE_V8,
                        [SET_OLDER_ARM] = CS_MODE_ARM },
    .instruction_sets = SET_COUNT,
    .disassemble = disassemble,
    .normalize = arm_normalize,
    .describe = arm_describe,
    .flags_meet = nzcv_meets,
    .narrow_portion = narrow_portion,
    .replaced_bytes = replaced_bytes,
    .has_post_index = true,
    .find_dataflow = arm_dataflow,
    .find_accesses = arm_accesses,
    .summary_rules = summary_rules,
    .summarize = summarize,
};

const struct arch arm_arch = {
    .id = ARCH_ARM,
    .name = "arm",
    .register_count = 17,
    .sp = ARM_SP,
    .flags = ARM_FLAGS,
    .pc = ARM_PC,
    .link = ARM_LINK,
    .word_size = 4,
    .vector_count = VECTORS,
    .code_unit = 2,
    .mode_bits = 1,
    .has_nzcv = true,
    .calls_by_jumping = true,
    .moves_pairs = true,
    .frame_pointers = 1 << ARM_FP | 1 << 7, /* Thumb code uses r7 */
    .address_mask = UINT32_MAX,
    .elf_machine = EM_ARM,
    .macho_cpu = MACHO_ARM,
    .operations = &operations,
};
