#include "decoder/arch/aarch64/syntax.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/base/bytes.h"

struct expansion {
    uint32_t word;
    const char *syntax;
    char *at, *end;
};

__attribute__((format(printf, 2, 3))) static void put(struct expansion *expansion,
                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = expansion->end - expansion->at;
    expansion->at += min_u64(vsnprintf(expansion->at, room, format, arguments), room - 1);
    va_end(arguments);
}

static int take_number(struct expansion *expansion)
{
    char *end;
    long number = strtol(expansion->syntax, &end, 10);
    expansion->syntax = end;
    return (int)number;
}

static bool take(struct expansion *expansion, char c)
{
    bool found = *expansion->syntax == c;
    expansion->syntax += found;
    return found;
}

static int take_bits(struct expansion *expansion, bool is_signed)
{
    int value = 0;
    do {
        int high = take_number(expansion),
            low = take(expansion, '-') ? take_number(expansion) : high;
        for (int bit = high; bit >= low; bit--, is_signed = false) {
            int set = expansion->word >> bit & 1;
            value = is_signed ? -set : value * 2 + set;
        }
    } while (take(expansion, ','));
    return value;
}

static void put_register(struct expansion *expansion)
{
    char kind = *expansion->syntax++, field = *expansion->syntax++;
    unsigned shift = field == 'n' ? 5 : field == 'a' ? 10 : strchr("mMl", field) ? 16 : 0;
    unsigned number = (expansion->word >> shift & (field == 'l' ? 15 : 31)) + (field < 'a');
    bool narrow = kind == 'w' || (kind == 'r' && expansion->word >> 30 != 3) ||
                  (kind == 'g' && !(expansion->word >> 30 & 1)) ||
                  (kind == 'f' && !(expansion->word >> 31));
    if (kind == 'n')
        put(expansion, "%u", number);
    else if (number == 31)
        put(expansion, "%s", kind == 'p' ? "sp" : narrow ? "wzr" : "xzr");
    else
        put(expansion, "%c%u", narrow ? 'w' : 'x', number);
}

static bool put_choice(struct expansion *expansion)
{
    const char *end = strchr(expansion->syntax, ')');
    for (int skip = take_bits(expansion, false); skip > 0 && expansion->syntax < end; skip--)
        expansion->syntax += 1 + strcspn(expansion->syntax + 1, "|)");
    const char *choice = expansion->syntax + 1;
    expansion->syntax = end + 1;
    if (choice > end || *choice == '!')
        return false;
    put(expansion, "%.*s", (int)strcspn(choice, "|)"), choice);
    return true;
}

/* Eight bits: a sign, an exponent from -3 to 4, and sixteenths. Written with eight decimals. */
static void put_float(struct expansion *expansion)
{
    int bits = take_bits(expansion, false);
    unsigned scaled = ((16U + (bits & 15)) << ((bits >> 4 & 7) ^ 4)) * (100000000 / 128);
    take(expansion, '>');
    put(expansion, "#%s%u.%08u", bits >> 7 ? "-" : "", scaled / 100000000, scaled % 100000000);
}

/* Capstone writes numbers above 9 in hex. */
static void put_immediate(struct expansion *expansion)
{
    bool is_bare = take(expansion, '='), is_offset = take(expansion, '+');
    int value = take_bits(expansion, is_offset || take(expansion, '-'));
    if (take(expansion, '*'))
        value *= take_number(expansion);
    take(expansion, '>');
    if (is_bare)
        put(expansion, "%d", value);
    else if (value || !is_offset)
        put(expansion, "%s#%s%s%x", is_offset ? ", " : "", value < 0 ? "-" : "",
            abs(value) > 9 ? "0x" : "", (unsigned)abs(value));
}

static bool put_syntax(struct expansion *expansion)
{
    while (*expansion->syntax) {
        char c = *expansion->syntax++;
        if (c == '%')
            put_register(expansion);
        else if (c == '<' && take(expansion, '.'))
            put_float(expansion);
        else if (c == '<')
            put_immediate(expansion);
        else if (c != '(')
            put(expansion, "%c", c);
        else if (!put_choice(expansion))
            return false;
    }
    return true;
}

bool syntax_expand(const char *syntax, uint32_t word, char text[INSN_TEXT_MAX])
{
    return put_syntax(&(struct expansion){ word, syntax, text, text + INSN_TEXT_MAX });
}
