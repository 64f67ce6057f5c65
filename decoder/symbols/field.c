#include "decoder/symbols/field.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool field_among(const char *text, size_t length, const char *words)
{
    for (size_t size; *words; words += size + (words[size] == '|')) {
        size = strcspn(words, "|");
        if (size == length && !strncasecmp(text, words, size))
            return true;
    }
    return false;
}

bool field_is(const char *text, const char *words)
{
    return field_among(text, strlen(text), words);
}

char *field_trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = 0;
    return text;
}

size_t word_length(const char *text)
{
    return strcspn(text, BLANKS);
}

char *word_take(char **at)
{
    char *word = *at, *end = word + word_length(word);
    *at = end + strspn(end, BLANKS);
    *end = 0;
    return word;
}

bool field_hex(const char *text, size_t length, uint64_t *value)
{
    if (length > 2 && !strncasecmp(text, "0x", 2))
        text += 2, length -= 2;
    else if (length > 1 && strchr(DIGITS, text[0]) && strchr("hH", text[length - 1]))
        length--;
    if (!length || strspn(text, HEX_DIGITS) != length || length - strspn(text, "0") > 16)
        return false;
    *value = strtoull(text, NULL, 16);
    return true;
}

bool field_address(const char *text, size_t length, uint64_t *value)
{
    length -= length && text[length - 1] == ':';
    const char *colon = memrchr(text, ':', length);
    if (colon && colon > text && colon[-1] == ':') /* Class::add */
        return false;
    size_t skipped = colon ? colon + 1 - text : 0;
    return field_hex(text + skipped, length - skipped, value);
}

bool field_is_address(const char *text, size_t length)
{
    uint64_t value;
    return field_address(text, length, &value) && (strchr(DIGITS, text[0]) || length >= 8);
}

char *field_take(char **at, char separator)
{
    char *from = *at + strspn(*at, " "), *field = from, *to = from;
    bool quoted = *from == '"';
    for (from += quoted; *from && (quoted || *from != separator); from++) {
        if (quoted && ((*from == '"' && from[1] == '"') ||
                       (*from == '\\' && (from[1] == ',' || from[1] == '"'))))
            *to++ = *++from;
        else if (quoted && *from == '"')
            quoted = false;
        else
            *to++ = *from;
    }
    *at = from + (*from != 0);
    *to = 0;
    return field_trim(field);
}

char line_separator(const char *line)
{
    char found = ' ';
    bool quoted = false;
    for (int depth = 0; *line; line++) {
        quoted ^= *line == '"';
        if (*line == '\t' && !quoted)
            return '\t';
        depth += quoted ? 0 : (*line == '(' || *line == '<') - (*line == ')' || *line == '>');
        if (found == ' ' && !quoted && depth <= 0 && strchr(",;|", *line))
            found = *line;
    }
    return found;
}

bool line_has_open_quote(const char *line)
{
    bool open = false;
    for (const char *at = strchr(line, '"'); at; at = strchr(at + 1, '"'))
        open ^= at == line || at[-1] != '\\';
    return open;
}
