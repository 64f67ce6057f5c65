#include "decoder/arch/insn.h"

#include <capstone.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/arch/aarch64/aarch64.h"
#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"

enum { AARCH64_SIZE = 4 };

struct disassembler {
    const struct arch *arch;
    csh capstone;
    cs_insn *decoded;
};

/* Capstone sets up tables on first use, some shared and with no lock: best before threads start. */
static void warm_up(struct disassembler *disassembler)
{
    static const uint8_t valid_in_both[] = { 0x90, 0x00, 0x00, 0x90 };
    struct insn insn;
    char text[INSN_TEXT_MAX];
    insn_decode(disassembler, valid_in_both, sizeof valid_in_both, 0, &insn, text);
}

struct disassembler *disassembler_open(const struct arch *arch, struct error *error)
{
    struct disassembler *disassembler = calloc(1, sizeof *disassembler);
    cs_err status = CS_ERR_MEM;
    if (disassembler) {
        disassembler->arch = arch;
        status = arch->id == ARCH_AARCH64
                     ? cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &disassembler->capstone)
                     : cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler->capstone);
    }
    if (status == CS_ERR_OK) {
        disassembler->decoded = cs_malloc(disassembler->capstone);
        if (disassembler->decoded) {
            warm_up(disassembler);
            return disassembler;
        }
        status = CS_ERR_MEM;
    }
    error_set(error, status == CS_ERR_MEM ? ERROR_NO_MEMORY : ERROR_FAILED,
              "Capstone cannot disassemble %s: %s", arch->name, cs_strerror(status));
    disassembler_close(disassembler);
    return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    if (disassembler->decoded)
        cs_free(disassembler->decoded, 1);
    if (disassembler->capstone)
        cs_close(&disassembler->capstone);
    free(disassembler);
}

uint64_t disassembler_version(void)
{
    return (uint64_t)cs_version(NULL, NULL) << 8 | CS_VERSION_EXTRA;
}

/* Leaves the parts in `disassembler->decoded` too. */
static bool capstone_text(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                          uint64_t address, char text[INSN_TEXT_MAX])
{
    cs_insn *decoded = disassembler->decoded;
    if (!cs_disasm_iter(disassembler->capstone, &bytes, &size, &address, decoded))
        return false;
    char *end = stpcpy(text, decoded->mnemonic);
    *end++ = ' ';
    end = stpcpy(end, decoded->op_str);
    while (end > text && end[-1] == ' ')
        *--end = 0;
    return end > text;
}

_Static_assert(sizeof((cs_insn *)0)->mnemonic + sizeof((cs_insn *)0)->op_str <= INSN_TEXT_MAX,
               "the text holds whatever Capstone writes");

static bool decode_aarch64(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                           char text[INSN_TEXT_MAX])
{
    /* Ours come first: Capstone 4 takes some of them for hints and system registers. */
    if (insn->size < AARCH64_SIZE ||
        !(aarch64_extension_text(load_le32(insn->bytes), text) ||
          capstone_text(disassembler, insn->bytes, insn->size, address, text)))
        return false;
    char mnemonic[CS_MNEMONIC_SIZE] = { 0 };
    size_t length = strcspn(text, " ");
    memcpy(mnemonic, text, min_u64(length, sizeof mnemonic - 1));
    struct statement statement;
    statement_parse(&statement, disassembler->arch, mnemonic, text + length);
    aarch64_describe(insn, &statement);
    return true;
}

static bool decode_x86_64(struct disassembler *disassembler, uint64_t address, struct insn *insn,
                          char text[INSN_TEXT_MAX])
{
    const cs_insn *decoded = disassembler->decoded;
    if (!capstone_text(disassembler, insn->bytes, insn->size, address, text))
        return false;
    insn->size = decoded->size;
    memset(insn->bytes + insn->size, 0, INSN_MAX_BYTES - insn->size);
    struct statement statement;
    statement_parse(&statement, disassembler->arch, decoded->mnemonic, decoded->op_str);
    x86_64_describe(insn, &statement);
    return true;
}

/* An AArch64 word is shown as a number, as an assembler takes it; other bytes in memory order. */
static void undecoded_text(const struct insn *insn, bool is_word, char text[INSN_TEXT_MAX])
{
    char *end = stpcpy(text, ".inst 0x");
    for (unsigned i = 0; i < insn->size; i++)
        end += snprintf(end, 3, "%02x", insn->bytes[is_word ? insn->size - 1 - i : i]);
}

void insn_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                 uint64_t address, struct insn *insn, char text[INSN_TEXT_MAX])
{
    bool is_aarch64 = disassembler->arch->id == ARCH_AARCH64;
    memset(insn, 0, sizeof *insn); /* the padding too, so that it can be saved and compared */
    insn->target_slot = NO_SLOT;
    insn->size = min_u64(size, is_aarch64 ? AARCH64_SIZE : INSN_MAX_BYTES);
    memcpy(insn->bytes, bytes, insn->size);
    if (!(is_aarch64 ? decode_aarch64 : decode_x86_64)(disassembler, address, insn, text)) {
        insn->traits = INSN_UNDECODED;
        undecoded_text(insn, is_aarch64, text);
    }
}
