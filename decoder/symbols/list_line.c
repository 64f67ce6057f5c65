#include "decoder/symbols/list_line.h"

#include <strings.h>

#include "decoder/base/bytes.h"

enum { MAX_FIELDS = 16 };

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/* Fields that are not there are empty. */
struct row {
    char *fields[MAX_FIELDS];
    unsigned count;
};

/* Whether the first `length` bytes of `text` are one of the `|`-separated words, in any case. */
static bool is_among(const char *text, size_t length, const char *words)
{
    for (size_t size; *words; words += size + (words[size] == '|')) {
        size = strcspn(words, "|");
        if (size == length && !strncasecmp(text, words, size))
            return true;
    }
    return false;
}

static bool is_one_of(const char *text, const char *words)
{
    return is_among(text, strlen(text), words);
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = 0;
    return text;
}

/* `1f00`, `0x1F00` or `1F00h`, of exactly `length` bytes. */
static bool parse_hex(const char *text, size_t length, uint64_t *value)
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

/* A number, perhaps after a segment or a file: `.text:1f00`, `ram:1f00`, `0001:1f00`. */
static bool parse_address(const char *text, size_t length, uint64_t *value)
{
    length -= length && text[length - 1] == ':';
    const char *colon = memrchr(text, ':', length);
    if (colon && colon > text && colon[-1] == ':') /* Class::add */
        return false;
    size_t skipped = colon ? colon + 1 - text : 0;
    return parse_hex(text + skipped, length - skipped, value);
}

/* Whether the text, unlike `add` or `f1`, can only be an address. */
static bool is_plain_address(const char *text, size_t length)
{
    uint64_t value;
    return parse_address(text, length, &value) && (strchr(DIGITS, text[0]) || length >= 8);
}

/* Ends the field at `*at`, undoing CSV's quotes and Ghidra's backslashes, and steps past it. */
static char *take_field(char **at, char separator)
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
    return trim(field);
}

static void split(struct row *row, char *line, char separator)
{
    row->count = 0;
    for (unsigned i = 0; i < MAX_FIELDS; i++) {
        row->count += *line != 0;
        row->fields[i] = take_field(&line, separator);
    }
}

/* The mark between fields, or a space. The commas of a C++ name are inside its brackets. */
static char find_separator(const char *line)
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

static bool parse_header(struct list_layout *layout, const struct row *row, char separator)
{
    static const char *const titles[COLUMN_COUNT] = {
        [COLUMN_NAME] = "name|function name|function_name|function|symbol|symbol name|label",
        [COLUMN_ADDRESS] = "address|addr|location|start|start address|offset|value|ea|va|rva|entry",
        [COLUMN_SIZE] = "size|length|function size",
        [COLUMN_TYPE] = "type|symbol type|kind",
        [COLUMN_SEGMENT] = "segment|section",
    };
    uint8_t columns[COLUMN_COUNT] = { 0 };
    for (unsigned i = row->count; i-- > 0;)
        for (unsigned column = 0; column < COLUMN_COUNT; column++)
            if (is_one_of(row->fields[i], titles[column]))
                columns[column] = i + 1;
    if (!columns[COLUMN_NAME] || !columns[COLUMN_ADDRESS])
        return false;
    memcpy(layout->columns, columns, sizeof columns);
    layout->separator = separator;
    layout->is_ghidra = is_one_of(row->fields[columns[COLUMN_ADDRESS] - 1], "location");
    return true;
}

/* nm's letter, or a word as in Ghidra's and readelf's tables. */
static bool is_function_type(const char *type, struct entry *entry)
{
    if (strlen(type) != 1)
        return !*type || strcasestr(type, "func") || is_one_of(type, "code|text");
    entry->binding = *type == 't'          ? BINDING_LOCAL
                     : strchr("wW", *type) ? BINDING_WEAK
                                           : BINDING_GLOBAL;
    return strchr("TtWwiIFf", *type);
}

static bool is_data_segment(const char *name, size_t length)
{
    return is_among(name, length,
                    "extern|external|undef|abs|.data|.rodata|.bss|.got|.got.plt|.data.rel.ro|"
                    "__data|__const|__cstring|__bss|__got");
}

/* The fields of one symbol, each "" if absent. */
static enum line_kind take_symbol(const struct list_layout *layout,
                                  const char *const fields[COLUMN_COUNT], struct entry *entry)
{
    const char *address = fields[COLUMN_ADDRESS], *size = fields[COLUMN_SIZE];
    if (!strncasecmp(address, "external", strlen("external")))
        return LINE_OTHER_SYMBOL;
    if (!*fields[COLUMN_NAME] || !parse_address(address, strlen(address), &entry->symbol.address))
        return is_one_of(fields[COLUMN_TYPE], "u|w|v") ? LINE_OTHER_SYMBOL : LINE_UNKNOWN;
    entry->symbol.name = fields[COLUMN_NAME];

    /* nm and IDA pad their hex; a bare number is decimal in Ghidra, and anyone's guess elsewhere.
     */
    if (*size == '0' || strlen(size) >= 8)
        parse_hex(size, strlen(size), &entry->symbol.size);
    else if (layout->is_ghidra && !size[strspn(size, DIGITS)])
        entry->symbol.size = strtoull(size, NULL, 10);

    uint64_t segment;
    size_t prefix = strchr(address, ':') ? strcspn(address, ":") : 0;
    bool is_data = is_data_segment(address, prefix) ||
                   is_data_segment(fields[COLUMN_SEGMENT], strlen(fields[COLUMN_SEGMENT])) ||
                   (parse_hex(address, prefix, &segment) && segment < LIST_MAX_SEGMENTS &&
                    layout->data_segments[segment]);
    return !is_data && is_function_type(fields[COLUMN_TYPE], entry) ? LINE_FUNCTION
                                                                    : LINE_OTHER_SYMBOL;
}

static bool is_letter(const char *field)
{
    return field[0] && !field[1] && !strchr(DIGITS, field[0]);
}

/* Without a header: `ADDRESS [SIZE] [TYPE] NAME ...` or `NAME [SEGMENT or TYPE] ADDRESS [SIZE]`. */
static enum line_kind parse_bare_row(const struct list_layout *layout, const struct row *row,
                                     struct entry *entry)
{
    const char *fields[COLUMN_COUNT] = { "", "", "", "", "" };
    char *const *field = row->fields;
    bool plain[3];
    for (unsigned i = 0; i < 3; i++)
        plain[i] = is_plain_address(field[i], strlen(field[i]));
    uint64_t address;
    if (plain[0] || (!plain[1] && !plain[2] && parse_address(*field, strlen(*field), &address))) {
        fields[COLUMN_ADDRESS] = *field++;
        if (plain[1] && *field[1])
            fields[COLUMN_SIZE] = *field++;
        if (is_letter(*field) && *field[1])
            fields[COLUMN_TYPE] = *field++;
        fields[COLUMN_NAME] = *field;
    } else {
        fields[COLUMN_NAME] = *field++;
        if (!plain[1] && plain[2]) {
            fields[is_letter(*field) ? COLUMN_TYPE : COLUMN_SEGMENT] = *field;
            fields[COLUMN_SIZE] = field[2];
            field++;
        }
        fields[COLUMN_ADDRESS] = *field;
    }
    return take_symbol(layout, fields, entry);
}

static size_t word_length(const char *text)
{
    return strcspn(text, BLANKS);
}

static char *take_word(char **at)
{
    char *word = *at, *end = word + word_length(word);
    *at = end + strspn(end, BLANKS);
    *end = 0;
    return word;
}

/* A map file's row for a segment: `0001:00000000 000001A2CH .text CODE`. */
static bool parse_map_segment(struct list_layout *layout, const char *address, const char *rest)
{
    uint64_t number, length;
    size_t first = word_length(rest);
    if (!strchr(address, ':') || !parse_hex(address, strcspn(address, ":"), &number) ||
        !parse_hex(rest, first, &length) || rest[first - 1] != 'H')
        return false;
    if (number < LIST_MAX_SEGMENTS)
        layout->data_segments[number] = !strstr(rest, "CODE");
    return true;
}

/* `ADDRESS [SIZE] [TYPE] NAME`, where the name may hold spaces and commas. */
static enum line_kind parse_address_first(struct list_layout *layout, char *line,
                                          struct entry *entry)
{
    const char *fields[COLUMN_COUNT] = { "", take_word(&line), "", "", "" };
    if (parse_map_segment(layout, fields[COLUMN_ADDRESS], line))
        return LINE_LAYOUT;
    if (is_plain_address(line, word_length(line)) && line[word_length(line)])
        fields[COLUMN_SIZE] = take_word(&line);
    if (word_length(line) == 1 && line[1])
        fields[COLUMN_TYPE] = take_word(&line);
    fields[COLUMN_NAME] = take_field(&line, '\t'); /* nm -l puts the source file after a tab */
    return take_symbol(layout, fields, entry);
}

/* `NAME ADDRESS`, `NAME = ADDRESS`, `NAME TYPE ADDRESS SIZE` or IDA's row with spaces for tabs. */
static enum line_kind parse_name_first(const struct list_layout *layout, char *line,
                                       struct entry *entry)
{
    const char *fields[COLUMN_COUNT] = { line, "", "", "", "" };
    char *previous = line, *at = line;
    for (;; previous = at) {
        at += word_length(at);
        at += strspn(at, BLANKS);
        size_t length = word_length(at);
        if (!length)
            return LINE_UNKNOWN;
        /* A short number may be part of a title. */
        if (is_plain_address(at, length) && (length >= 8 || !strncasecmp(at, "0x", 2)))
            break;
    }
    bool qualified = previous > line &&
                     (word_length(previous) == 1 || *previous == '.' ||
                      is_among(previous, word_length(previous), "__text|__stubs|extern|load"));
    (qualified ? previous : at)[-1] = 0;
    if (qualified && *previous != '=')
        fields[word_length(previous) == 1 ? COLUMN_TYPE : COLUMN_SEGMENT] = take_word(&previous);
    fields[COLUMN_ADDRESS] = take_word(&at);
    fields[COLUMN_SIZE] = take_word(&at);
    trim(line);
    return take_symbol(layout, fields, entry);
}

static enum line_kind parse_words(struct list_layout *layout, char *line, struct entry *entry)
{
    size_t first = word_length(line);
    const char *second = line + first + strspn(line + first, BLANKS);
    uint64_t address;
    if (first == 1 && strchr("Uwv", *line))
        return LINE_OTHER_SYMBOL;
    if (is_among(line, first, "address|addr|start|name|function|symbol|program") &&
        !strpbrk(line, DIGITS))
        return LINE_LAYOUT;
    if (!strncmp(line, "Program entry point", strlen("Program entry point")) ||
        (!*second && line[first - 1] == ':'))
        return LINE_LAYOUT;
    bool address_follows =
        is_plain_address(second, word_length(second)) && !second[word_length(second)];
    if (parse_address(line, first, &address) && (is_plain_address(line, first) || !address_follows))
        return parse_address_first(layout, line, entry);
    return parse_name_first(layout, line, entry);
}

static enum line_kind parse_row(struct list_layout *layout, char *line, char separator,
                                struct entry *entry)
{
    struct row row;
    split(&row, line, separator);
    if (parse_header(layout, &row, separator))
        return LINE_LAYOUT;
    if (separator != layout->separator)
        return parse_bare_row(layout, &row, entry);
    const char *fields[COLUMN_COUNT];
    for (unsigned i = 0; i < COLUMN_COUNT; i++)
        fields[i] = layout->columns[i] ? row.fields[layout->columns[i] - 1] : "";
    return take_symbol(layout, fields, entry);
}

enum line_kind list_line_parse(struct list_layout *layout, char *line, struct entry *entry)
{
    const char *start = line + strspn(line, BLANKS);
    if (!line[strspn(line, BLANKS ",;|\"-=")] || *start == '#' || !strncmp(start, "//", 2))
        return LINE_LAYOUT;
    if (layout->separator && strchr(line, layout->separator))
        return parse_row(layout, line, layout->separator, entry);

    line = trim(line);
    char separator = find_separator(line);
    size_t first = word_length(line);
    uint64_t address;
    bool opens_like_nm = line[first] == ' ' && !strchr(",;|", line[first + 1]) &&
                         (parse_address(line, first, &address) || first == 1);
    if (separator == ' ' || opens_like_nm)
        return parse_words(layout, line, entry);
    return parse_row(layout, line, separator, entry);
}
