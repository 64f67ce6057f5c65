#include "decoder/arch/statement.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/arch/operations.h"
#include "decoder/base/bytes.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool in_word(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void take_register(struct operand_text *argument, const struct arch *arch, const char *word,
                          size_t length)
{
    char name[REGISTER_NAME_SIZE] = { 0 };
    if (length >= sizeof name || argument->register_count == ARGUMENT_MAX_REGISTERS)
        return;
    memcpy(name, word, length);
    struct named_register named = arch_find_register(arch, name);
    if (named.slot == arch->pc)
        argument->has_pc = true;
    else if (named.slot != NO_SLOT)
        argument->registers[argument->register_count++] = named;
}

/* `mark` is the last sign before the number, spaces aside. */
static void take_number(struct operand_text *argument, const char *word, char mark)
{
    uint64_t number = strtoull(word, NULL, word[1] == 'x' ? 16 : 10);
    if (mark == '*')
        argument->scale = number;
    else if (mark != ':') /* an alignment, as in ARM's [r0:0x40] */
        argument->number = (int64_t)(mark == '-' ? -number : number);
}

/* Returns where the argument ends: at a comma outside all brackets, or with the text. */
static const char *parse_argument(struct operand_text *argument, const struct arch *arch,
                                  const char *text)
{
    const char *at = text;
    char mark = 0;
    for (int depth = 0; *at && (*at != ',' || depth > 0);) {
        const char *word = at;
        while (in_word(*at))
            at++;
        if (at == word) {
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            /* A bracket right after a register holds a lane. */
            argument->is_memory |= *at == '[' && (at == text || at[-1] == ' ' || at[-1] == ':');
            if (*at != ' ')
                mark = *at;
            at++;
        } else if (mark == '.') { /* an arrangement, as in v0.16b */
            mark = 0;
        } else if (is_digit(*word)) {
            take_number(argument, word, mark);
        } else {
            take_register(argument, arch, word, at - word);
        }
    }
    argument->text = text;
    argument->length = at - text;
    argument->is_number = is_digit(text[strspn(text, "#-")]);
    return at;
}

/* Returns where the arguments start. */
static const char *parse_mnemonic(struct statement *statement, const char *text)
{
    for (;; text++) {
        size_t length = strcspn(text, " "), kept = min_u64(length, MNEMONIC_SIZE - 1);
        memcpy(statement->mnemonic, text, kept);
        statement->mnemonic[kept] = 0;
        text += length;
        if (!*text || text[1] == ' ' ||
            !statement_is(statement, "lock rep* bnd notrack xacquire xrelease"))
            return text;
        statement->repeats |= statement->mnemonic[0] == 'r';
    }
}

void statement_parse(struct statement *statement, const struct arch *arch, const char *text)
{
    *statement = (struct statement){ .arguments[STATEMENT_MAX_ARGUMENTS].text = "" };
    text = parse_mnemonic(statement, text);
    for (unsigned i = 0; i < STATEMENT_MAX_ARGUMENTS; i++) {
        text += strspn(text, ", ");
        statement->count += *text != 0;
        text = parse_argument(&statement->arguments[i], arch, text);
    }
    if (arch->operations->normalize)
        arch->operations->normalize(statement);
}

bool mnemonic_is(const char *mnemonic, const char *patterns)
{
    for (const char *at = patterns;; at++) {
        const char *name = mnemonic;
        for (; *name && *at != '*' && (*at == *name || *at == '?'); name++)
            at++;
        if (*at == '*' || (!*name && (*at == ' ' || !*at)))
            return true;
        while (*at != ' ')
            if (!*at++)
                return false;
    }
}

bool argument_has(const struct operand_text *argument, const char *text)
{
    return memmem(argument->text, argument->length, text, strlen(text)) != NULL;
}

unsigned argument_slot(const struct operand_text *argument)
{
    bool whole = argument->register_count == 1 && !argument->is_memory && !argument->has_pc &&
                 argument->registers[0].part == PART_64;
    return whole ? argument->registers[0].slot : NO_SLOT;
}

enum shift argument_shift(const struct operand_text *argument)
{
    return argument_has(argument, "lsl")   ? SHIFT_LEFT
           : argument_has(argument, "lsr") ? SHIFT_RIGHT
           : argument_has(argument, "asr") ? SHIFT_SIGNED
           : argument_has(argument, "ror") ? SHIFT_ROTATE_RIGHT
                                           : SHIFT_NONE;
}

enum part argument_extension(const struct operand_text *argument)
{
    return argument_has(argument, "xtw")   ? PART_32
           : argument_has(argument, "xth") ? PART_16
           : argument_has(argument, "xtb") ? PART_8
                                           : PART_64;
}
