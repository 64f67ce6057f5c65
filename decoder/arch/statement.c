#include "decoder/arch/statement.h"

#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool in_word(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void take_register(struct argument *argument, const struct arch *arch, const char *word,
                          size_t length)
{
    char name[8] = { 0 };
    enum part part;
    if (length >= sizeof name || argument->register_count == ARGUMENT_MAX_REGISTERS)
        return;
    memcpy(name, word, length);
    unsigned slot = arch_register_slot(arch, name, &part);
    if (slot != NO_SLOT && slot != arch->pc)
        argument->registers[argument->register_count++] =
            (struct operand){ .slot = slot, .part = part };
}

/* `mark` is the last sign before the number, spaces aside. */
static void take_number(struct argument *argument, const char *word, char mark)
{
    uint64_t number = strtoull(word, NULL, word[1] == 'x' ? 16 : 10);
    if (mark == '*')
        argument->scale = number;
    else
        argument->number = (int64_t)(mark == '-' ? -number : number);
}

/* Returns where the argument ends: at a comma outside all brackets, or with the text. */
static const char *parse_argument(struct argument *argument, const struct arch *arch,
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
    /* On AArch64 a later bracket holds a lane. */
    argument->is_memory = arch->id == ARCH_AARCH64 ? *text == '[' : argument_has(argument, "[");
    return at;
}

void statement_parse(struct statement *statement, const struct arch *arch, const char *mnemonic,
                     const char *arguments)
{
    const char *space = strrchr(mnemonic, ' ');
    *statement = (struct statement){ .mnemonic = space ? space + 1 : mnemonic };
    for (unsigned i = 0; i < STATEMENT_MAX_ARGUMENTS; i++) {
        arguments += strspn(arguments, ", ");
        statement->count += *arguments != 0;
        arguments = parse_argument(&statement->arguments[i], arch, arguments);
    }
}

bool statement_is(const struct statement *statement, const char *patterns)
{
    for (const char *at = patterns;; at++) {
        const char *name = statement->mnemonic;
        for (; *name && (*at == *name || *at == '?'); name++)
            at++;
        if (*at == '*' || (!*name && (*at == ' ' || !*at)))
            return true;
        while (*at != ' ')
            if (!*at++)
                return false;
    }
}

bool argument_has(const struct argument *argument, const char *text)
{
    return memmem(argument->text, argument->length, text, strlen(text)) != NULL;
}

unsigned argument_slot(const struct argument *argument)
{
    bool whole = argument->register_count == 1 && !argument->is_memory &&
                 argument->registers[0].part == PART_64;
    return whole ? argument->registers[0].slot : NO_SLOT;
}
