/*
 * A processor takes prefixes in any order and ignores those that mean nothing. Capstone 4 and 5 go
 * wrong on many such mixtures: they read `66 f3 ab` as stosd, though it is stosw. So Capstone is
 * given the same instruction with its prefixes tidied.
 */
#include <stdio.h>
#include <string.h>

#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/ascii.h"

enum { OPERAND_SIZE = 0x66, ADDRESS_SIZE = 0x67, LOCK = 0xf0, REPNE = 0xf2, REP = 0xf3 };
enum { ESCAPE = 0x0f, MOVSXD = 0x63, MOV = 0x8b }; /* opcodes */
enum { MOVQ = 0x7e };                              /* after the escape */

struct prefixes x86_64_prefixes(const struct insn *insn)
{
    static const uint8_t segments[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65 };
    struct prefixes prefixes = { 0 };
    for (; prefixes.length < insn->size; prefixes.length++) {
        uint8_t byte = insn->bytes[prefixes.length];
        bool is_rex = byte >> 4 == 4;
        if (byte == OPERAND_SIZE)
            prefixes.operand_size = byte;
        else if (byte == ADDRESS_SIZE)
            prefixes.address_size = byte;
        else if (byte == LOCK)
            prefixes.lock = byte;
        else if (byte == REP || byte == REPNE)
            prefixes.repeat = byte;
        else if (memchr(segments, byte, sizeof segments)) /* only fs and gs have any effect */
            prefixes.segment = prefixes.segment >= 0x64 && byte < 0x64 ? prefixes.segment : byte;
        else if (!is_rex)
            break;
        prefixes.rex = is_rex ? byte : 0; /* it counts only right before the opcode */
    }
    return prefixes;
}

/* Gives the size of the instruction with its own prefixes, or 0. */
static unsigned text_with(struct disassembler *disassembler, const struct insn *insn,
                          uint64_t address, struct prefixes prefixes, char text[INSN_TEXT_MAX])
{
    const uint8_t order[] = { prefixes.segment, prefixes.address_size, prefixes.repeat,
                              prefixes.lock,    prefixes.operand_size, prefixes.rex };
    uint8_t bytes[INSN_MAX_BYTES];
    unsigned count = 0, rest = insn->size - prefixes.length;
    for (size_t i = 0; i < sizeof order; i++)
        if (order[i])
            bytes[count++] = order[i];
    memcpy(bytes + count, insn->bytes + prefixes.length, rest);
    unsigned dropped = prefixes.length - count;
    unsigned size =
        disassembler_text(disassembler, 0, bytes, count + rest, address + dropped, text);
    return size ? size + dropped : 0;
}

static bool is_string_opcode(uint8_t opcode)
{
    return (opcode >= 0x6c && opcode <= 0x6f) ||
           (opcode >= 0xa4 && opcode <= 0xaf && opcode >> 1 != 0xa8 >> 1);
}

/* A string instruction is decoded without its repeat prefix, which is then put before the text. */
static unsigned string_text(struct disassembler *disassembler, const struct insn *insn,
                            struct prefixes prefixes, char text[INSN_TEXT_MAX])
{
    char once[INSN_TEXT_MAX];
    uint8_t repeat = prefixes.repeat;
    prefixes.repeat = 0;
    unsigned size = text_with(disassembler, insn, 0, prefixes, once);
    if (size)
        snprintf(text, INSN_TEXT_MAX, "%s %.100s",
                 repeat == REPNE                                          ? "repne"
                 : starts_with(once, "cmps") || starts_with(once, "scas") ? "repe"
                                                                          : "rep",
                 once);
    return size;
}

/* Without the W bit, movsxd extends nothing: it is mov by another name. */
static unsigned narrow_movsxd_text(struct disassembler *disassembler, const struct insn *insn,
                                   struct prefixes prefixes, char text[INSN_TEXT_MAX])
{
    char moved[INSN_TEXT_MAX];
    struct insn move = *insn;
    move.bytes[prefixes.length] = MOV;
    prefixes.repeat = 0;
    unsigned size = text_with(disassembler, &move, 0, prefixes, moved);
    if (size)
        snprintf(text, INSN_TEXT_MAX, "movsxd%.100s", moved + strcspn(moved, " "));
    return size;
}

/* Whether the repeat prefix is part of the opcode, as in popcnt and most of SSE. */
static bool repeat_selects_opcode(struct disassembler *disassembler, const struct insn *insn,
                                  struct prefixes prefixes)
{
    char with[INSN_TEXT_MAX] = "", without[INSN_TEXT_MAX] = "";
    prefixes.operand_size = prefixes.lock = prefixes.rex = 0;
    text_with(disassembler, insn, 0, prefixes, with);
    prefixes.repeat = 0;
    text_with(disassembler, insn, 0, prefixes, without);
    size_t length = strlen(with), tail = strlen(without);
    return length && (!tail || length < tail || strcmp(with + length - tail, without) != 0);
}

/* Rewrites the 32-bit operands of popcnt and its kind, and the source of crc32, as 16-bit ones. */
static void narrow_to_words(char text[INSN_TEXT_MAX])
{
    char wide[INSN_TEXT_MAX];
    struct statement statement;
    memcpy(wide, text, strlen(text) + 1);
    statement_parse(&statement, &x86_64_arch, wide);
    if (!statement_is(&statement, "popcnt lzcnt tzcnt crc32"))
        return;
    char *end = stpcpy(text, statement.mnemonic);
    for (unsigned i = 0; i < statement.count; i++) {
        const struct operand_text *argument = &statement.arguments[i];
        unsigned skipped = starts_with(argument->text, "dword");
        end = stpcpy(end, i ? ", " : " ");
        if (!argument->is_memory && argument->registers[0].part == PART_32 &&
            (i || !statement_is(&statement, "crc32")))
            end =
                stpcpy(end, arch_register_name(&x86_64_arch, argument->registers[0].slot, PART_16));
        else
            end = mempcpy(end, argument->text + skipped, argument->length - skipped);
    }
    *end = 0;
}

/* Whether the operand size is part of the opcode, as in adcx and much of SSE. */
static bool size_selects_opcode(struct disassembler *disassembler, const struct insn *insn,
                                struct prefixes prefixes)
{
    char with[INSN_TEXT_MAX] = "", without[INSN_TEXT_MAX] = "";
    text_with(disassembler, insn, 0, prefixes, with);
    prefixes.operand_size = 0;
    text_with(disassembler, insn, 0, prefixes, without);
    return strstr(with, "mm") || strncmp(with, without, strcspn(with, " ") + 1) != 0;
}

static bool ignores_width(struct disassembler *disassembler, const struct insn *insn,
                          struct prefixes prefixes)
{
    char with[INSN_TEXT_MAX] = "", without[INSN_TEXT_MAX] = "";
    prefixes.address_size = 0;
    text_with(disassembler, insn, 0, prefixes, with);
    prefixes.rex &= ~X86_REX_W;
    text_with(disassembler, insn, 0, prefixes, without);
    return !strcmp(with, without);
}

/* Drops the W bit, or the prefixes beside it, where they mean nothing and mislead Capstone. */
static struct prefixes settle_width(struct disassembler *disassembler, const struct insn *insn,
                                    struct prefixes prefixes)
{
    const uint8_t *opcode = insn->bytes + prefixes.length;
    if (opcode[0] != ESCAPE ||
        (prefixes.operand_size && !size_selects_opcode(disassembler, insn, prefixes)))
        prefixes.operand_size = 0;
    if (opcode[0] == ESCAPE && prefixes.repeat &&
        !repeat_selects_opcode(disassembler, insn, prefixes))
        prefixes.repeat = 0;
    bool is_movq = opcode[0] == ESCAPE && prefixes.repeat == REP &&
                   prefixes.length + 1 < insn->size && opcode[1] == MOVQ;
    /* Capstone 4 takes an address size before an unused W bit for an operand size. */
    if (is_movq || (prefixes.address_size && ignores_width(disassembler, insn, prefixes)))
        prefixes.rex &= ~X86_REX_W;
    return prefixes;
}

static bool is_tidy(const struct insn *insn, struct prefixes prefixes)
{
    for (unsigned i = 0; i < prefixes.length; i++) {
        uint8_t byte = insn->bytes[i];
        bool is_overruled = (byte >> 4 == 4 && i + 1 < prefixes.length) ||
                            ((byte == REP || byte == REPNE) && byte != prefixes.repeat) ||
                            (prefixes.segment >> 1 == 0x64 >> 1 && byte != prefixes.segment &&
                             (byte & 0xe7) == 0x26);
        if (is_overruled)
            return false;
    }
    uint8_t last = prefixes.length
                       ? insn->bytes[prefixes.length - 1 - (prefixes.rex && prefixes.length > 1)]
                       : 0;
    uint8_t selector = prefixes.repeat ? prefixes.repeat : prefixes.operand_size;
    return !(prefixes.repeat && prefixes.operand_size) && (!selector || last == selector);
}

unsigned x86_64_text(struct disassembler *disassembler, const struct insn *insn, uint64_t address,
                     char text[INSN_TEXT_MAX])
{
    struct prefixes prefixes = x86_64_prefixes(insn);
    if (prefixes.length == insn->size)
        return 0;
    uint8_t opcode = insn->bytes[prefixes.length];
    if (prefixes.repeat && is_string_opcode(opcode))
        return string_text(disassembler, insn, prefixes, text);
    if (opcode == MOVSXD && !(prefixes.rex & X86_REX_W))
        return narrow_movsxd_text(disassembler, insn, prefixes, text);
    struct prefixes given = prefixes;
    if (prefixes.rex & X86_REX_W)
        prefixes = settle_width(disassembler, insn, prefixes);
    if (!memcmp(&prefixes, &given, sizeof given) && is_tidy(insn, prefixes))
        return disassembler_text(disassembler, 0, insn->bytes, insn->size, address, text);
    if (!prefixes.repeat || !prefixes.operand_size)
        return text_with(disassembler, insn, address, prefixes, text);
    if (opcode != ESCAPE || !repeat_selects_opcode(disassembler, insn, prefixes)) {
        prefixes.repeat = 0;
        return text_with(disassembler, insn, address, prefixes, text);
    }
    /* The operand size then counts only for those that work on general registers. */
    prefixes.operand_size = 0;
    unsigned size = text_with(disassembler, insn, address, prefixes, text);
    if (size && !(prefixes.rex & X86_REX_W))
        narrow_to_words(text);
    return size;
}
