#include "decoder/arch/insn.h"

#include <capstone.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/arch/operations.h"
#include "decoder/base/bytes.h"

struct disassembler {
    const struct arch *arch;
    struct {
        csh handle;
        cs_insn *decoded;
    } sets[MAX_INSTRUCTION_SETS];
};

static cs_err open_instruction_set(struct disassembler *disassembler, unsigned set)
{
    static const uint8_t valid_in_all[] = { 0x90, 0x00, 0x00, 0x90 };
    const struct arch_operations *operations = disassembler->arch->operations;
    csh *handle = &disassembler->sets[set].handle;
    cs_err status = cs_open(operations->capstone_arch, operations->capstone_modes[set], handle);
    if (status != CS_ERR_OK)
        return status;
    disassembler->sets[set].decoded = cs_malloc(*handle);
    if (!disassembler->sets[set].decoded)
        return CS_ERR_MEM;
    /* Capstone sets up shared tables on first use with no lock, so use it before threads start. */
    char text[INSN_TEXT_MAX];
    disassembler_text(disassembler, set, valid_in_all, sizeof valid_in_all, 0, text);
    return CS_ERR_OK;
}

struct disassembler *disassembler_open(const struct arch *arch, struct error *error)
{
    struct disassembler *disassembler = calloc(1, sizeof *disassembler);
    cs_err status = disassembler ? CS_ERR_OK : CS_ERR_MEM;
    if (disassembler)
        disassembler->arch = arch;
    for (unsigned set = 0; status == CS_ERR_OK && set < arch->operations->instruction_sets; set++)
        status = open_instruction_set(disassembler, set);
    if (status == CS_ERR_OK)
        return disassembler;
    error_set(error, status == CS_ERR_MEM ? ERROR_NO_MEMORY : ERROR_FAILED,
              "Capstone cannot disassemble %s: %s", arch->name, cs_strerror(status));
    disassembler_close(disassembler);
    return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
    for (unsigned set = 0; disassembler && set < MAX_INSTRUCTION_SETS; set++) {
        if (disassembler->sets[set].decoded)
            cs_free(disassembler->sets[set].decoded, 1);
        if (disassembler->sets[set].handle)
            cs_close(&disassembler->sets[set].handle);
    }
    free(disassembler);
}

uint64_t disassembler_version(void)
{
    return (uint64_t)cs_version(NULL, NULL) << 8 | CS_VERSION_EXTRA;
}

unsigned disassembler_text(struct disassembler *disassembler, unsigned instruction_set,
                           const uint8_t *bytes, size_t size, uint64_t address,
                           char text[INSN_TEXT_MAX])
{
    cs_insn *decoded = disassembler->sets[instruction_set].decoded;
    if (!cs_disasm_iter(disassembler->sets[instruction_set].handle, &bytes, &size, &address,
                        decoded))
        return 0;
    char *end = stpcpy(text, decoded->mnemonic);
    *end++ = ' ';
    end = stpcpy(end, decoded->op_str);
    while (end > text && end[-1] == ' ')
        *--end = 0;
    return end > text ? decoded->size : 0;
}

_Static_assert(sizeof((cs_insn *)0)->mnemonic + sizeof((cs_insn *)0)->op_str <= INSN_TEXT_MAX,
               "the text holds whatever Capstone writes");

/* The padding is cleared too, so that an instruction can be saved and compared. */
static void start_insn(struct insn *insn, size_t size, unsigned mode)
{
    memset(insn, 0, sizeof *insn);
    insn->target_slot = NO_SLOT;
    insn->size = min_u64(size, INSN_MAX_BYTES);
    insn->mode = mode;
}

/* Words and Thumb's halfwords are shown as numbers, as an assembler takes them. */
static void undecoded_text(const struct arch *arch, const struct insn *insn,
                           char text[INSN_TEXT_MAX])
{
    bool is_bytewise = arch->code_unit == 1 || (insn->mode & INSN_MODE_THUMB);
    unsigned unit = is_bytewise && insn->size % arch->code_unit == 0 ? arch->code_unit : insn->size;
    char *end = stpcpy(text, ".inst 0x");
    for (unsigned i = 0; i < insn->size; i++)
        end += snprintf(end, 3, "%02x", insn->bytes[i / unit * unit + unit - 1 - i % unit]);
}

void insn_decode_in_mode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                         uint64_t address, unsigned mode, struct insn *insn,
                         char text[INSN_TEXT_MAX])
{
    const struct arch *arch = disassembler->arch;
    start_insn(insn, size, arch->mode_bits ? mode : 0);
    memcpy(insn->bytes, bytes, insn->size);
    bool is_decoded = arch->operations->disassemble(disassembler, address, insn, text);
    memset(insn->bytes + insn->size, 0, INSN_MAX_BYTES - insn->size);
    if (is_decoded) {
        struct statement statement;
        statement_parse(&statement, arch, text);
        arch->operations->describe(insn, &statement, address);
    } else {
        insn->traits = INSN_UNDECODED;
        undecoded_text(arch, insn, text);
    }
}

/* Room for an address to grow when the slide is taken off. */
enum { LONGEST_ADDRESS = sizeof "#0x0123456789abcdef" };

static bool copy_source(const struct insn_source *source, char text[INSN_TEXT_MAX])
{
    size_t length = source->length;
    while (length && (source->text[length - 1] == ' ' || source->text[length - 1] == '\t'))
        length--;
    if (!length || length > INSN_TEXT_MAX - LONGEST_ADDRESS)
        return false;
    for (size_t i = 0; i < length; i++) {
        text[i] = source->text[i] == '\t' ? ' ' : source->text[i];
        if (text[i] < ' ' || text[i] > '~' || text[i] == ';')
            return false;
    }
    text[length] = 0;
    return text[0] >= 'a' && text[0] <= 'z';
}

static bool reads_slot(const struct insn *insn, unsigned slot)
{
    return slot < VECTOR_SLOT && (insn->general_reads >> slot & 1);
}

/* Text that no disassembler wrote can yield a rule that names what is no general register. */
static void check_sp_rule(struct insn *insn)
{
    const struct sp_rule *rule = &insn->sp;
    if (rule->kind != SP_UNTOUCHED && rule->kind != SP_UNWORKABLE &&
        !(reads_slot(insn, rule->base) &&
          (rule->index == NO_SLOT || reads_slot(insn, rule->index))))
        insn->sp.kind = SP_UNWORKABLE;
}

void insn_parse(const struct arch *arch, const struct insn_source *source, struct insn *insn,
                char text[INSN_TEXT_MAX])
{
    start_insn(insn, source->size, arch->mode_bits ? source->mode : 0);
    insn->traits = INSN_NO_BYTES;
    if (!copy_source(source, text)) {
        insn->traits |= INSN_UNDECODED;
        memcpy(text, "?", sizeof "?");
        return;
    }
    struct statement statement;
    statement_parse(&statement, arch, text);
    arch->operations->describe(insn, &statement, source->address);
    check_sp_rule(insn);
    const struct operand_text *last = statement_last(&statement);
    if (source->slide && (insn->traits & (INSN_DIRECT | INSN_PC_RELATIVE)) && last->is_number &&
        (uint64_t)last->number == insn->target) {
        insn->target = (insn->target - source->slide) & arch_word_mask(arch);
        char *number = text + (last->text - text) + (last->text[0] == '#');
        snprintf(number, INSN_TEXT_MAX - (number - text),
                 insn->target > 9 ? "0x%" PRIx64 : "%" PRIu64, insn->target);
    }
}
