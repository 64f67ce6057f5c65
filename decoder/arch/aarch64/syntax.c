#include "decoder/arch/aarch64/syntax.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/base/bytes.h"

struct writer {
    uint32_t word;
    const char *syntax;
    char *at, *end;
};

__attribute__((format(printf, 2, 3))) static void put(struct writer *writer, const char *format,
                                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = writer->end - writer->at;
    writer->at += min_u64(vsnprintf(writer->at, room, format, arguments), room - 1);
    va_end(arguments);
}

static int take_number(struct writer *writer)
{
    char *end;
    long number = strtol(writer->syntax, &end, 10);
    writer->syntax = end;
    return (int)number;
}

static bool take(struct writer *writer, char c)
{
    bool found = *writer->syntax == c;
    writer->syntax += found;
    return found;
}

static int take_bits(struct writer *writer, bool is_signed)
{
    int value = 0;
    do {
        int high = take_number(writer), low = take(writer, '-') ? take_number(writer) : high;
        for (int bit = high; bit >= low; bit--, is_signed = false) {
            int set = writer->word >> bit & 1;
            value = is_signed ? -set : value * 2 + set;
        }
    } while (take(writer, ','));
    return value;
}

static void put_register(struct writer *writer)
{
    char kind = *writer->syntax++, field = *writer->syntax++;
    unsigned shift = field == 'n' ? 5 : field == 'a' ? 10 : strchr("mMl", field) ? 16 : 0;
    unsigned number = (writer->word >> shift & (field == 'l' ? 15 : 31)) + (field < 'a');
    bool narrow = kind == 'w' || (kind == 'r' && writer->word >> 30 != 3) ||
                  (kind == 'g' && !(writer->word >> 30 & 1)) ||
                  (kind == 'f' && !(writer->word >> 31));
    if (kind == 'n')
        put(writer, "%u", number);
    else if (number == 31)
        put(writer, "%s", kind == 'p' ? "sp" : narrow ? "wzr" : "xzr");
    else
        put(writer, "%c%u", narrow ? 'w' : 'x', number);
}

static bool put_choice(struct writer *writer)
{
    const char *end = strchr(writer->syntax, ')');
    for (int skip = take_bits(writer, false); skip > 0 && writer->syntax < end; skip--)
        writer->syntax += 1 + strcspn(writer->syntax + 1, "|)");
    const char *choice = writer->syntax + 1;
    writer->syntax = end + 1;
    if (choice > end || *choice == '!')
        return false;
    put(writer, "%.*s", (int)strcspn(choice, "|)"), choice);
    return true;
}

/* Eight bits: a sign, an exponent from -3 to 4, and sixteenths. Written with eight decimals. */
static void put_float(struct writer *writer)
{
    int bits = take_bits(writer, false);
    unsigned scaled = ((16U + (bits & 15)) << ((bits >> 4 & 7) ^ 4)) * (100000000 / 128);
    take(writer, '>');
    put(writer, "#%s%u.%08u", bits >> 7 ? "-" : "", scaled / 100000000, scaled % 100000000);
}

/* Capstone writes numbers above 9 in hex. */
static void put_immediate(struct writer *writer)
{
    bool is_bare = take(writer, '='), is_offset = take(writer, '+');
    int value = take_bits(writer, is_offset || take(writer, '-'));
    if (take(writer, '*'))
        value *= take_number(writer);
    take(writer, '>');
    if (is_bare)
        put(writer, "%d", value);
    else if (value || !is_offset)
        put(writer, "%s#%s%s%x", is_offset ? ", " : "", value < 0 ? "-" : "",
            abs(value) > 9 ? "0x" : "", (unsigned)abs(value));
}

static bool put_syntax(struct writer *writer)
{
    while (*writer->syntax) {
        char c = *writer->syntax++;
        if (c == '%')
            put_register(writer);
        else if (c == '<' && take(writer, '.'))
            put_float(writer);
        else if (c == '<')
            put_immediate(writer);
        else if (c != '(')
            put(writer, "%c", c);
        else if (!put_choice(writer))
            return false;
    }
    return true;
}

bool syntax_expand(const char *syntax, uint32_t word, char text[INSN_TEXT_MAX])
{
    return put_syntax(&(struct writer){ word, syntax, text, text + INSN_TEXT_MAX });
}
