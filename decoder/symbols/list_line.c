#include "decoder/symbols/list_line.h"

#include <strings.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/symbols/field.h"

enum { MAX_FIELDS = 16 };

/* Fields that are not there are empty. */
struct row {
    char *fields[MAX_FIELDS];
    unsigned count;
};

static void split(struct row *row, char *line, char separator)
{
    row->count = 0;
    for (unsigned i = 0; i < MAX_FIELDS; i++) {
        row->count += *line != 0;
        row->fields[i] = field_take(&line, separator);
    }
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
            if (field_is(row->fields[i], titles[column]))
                columns[column] = i + 1;
    for (unsigned i = 0; i < row->count && !columns[COLUMN_NAME]; i++)
        if (strcasestr(row->fields[i], "name"))
            columns[COLUMN_NAME] = i + 1;
    /* A table without names is still a table: its rows must not be guessed at. */
    if (!columns[COLUMN_ADDRESS] ||
        !(columns[COLUMN_NAME] || columns[COLUMN_TYPE] || columns[COLUMN_SEGMENT]))
        return false;
    memcpy(layout->columns, columns, sizeof columns);
    layout->separator = separator;
    layout->is_ghidra = field_is(row->fields[columns[COLUMN_ADDRESS] - 1], "location");
    return true;
}

/* By nm's letter, or a word as in Ghidra's and readelf's tables. */
static enum line_kind kind_of_type(const char *type, struct candidate *candidate)
{
    if (!*type || strcasestr(type, "func") || field_is(type, "code|text"))
        return LINE_FUNCTION;
    if (type[1])
        return strcasestr(type, "label") || strcasestr(type, "var") ||
                       field_is(type, "data|object|notype|tls|file|section|class|namespace|"
                                      "parameter|external library|external data")
                   ? LINE_OTHER_SYMBOL
                   : LINE_UNKNOWN;
    candidate->binding = *type == 't'          ? BINDING_LOCAL
                         : strchr("wW", *type) ? BINDING_WEAK
                                               : BINDING_GLOBAL;
    return strchr("TtWwiIFf", *type) ? LINE_FUNCTION : LINE_OTHER_SYMBOL;
}

static bool is_data_segment(const char *name, size_t length)
{
    return field_among(
        name, length,
        "extern|external|und|*und*|undef|abs|.data|.rodata|.bss|.got|.got.plt|.data.rel.ro|"
        "__data|__const|__cstring|__bss|__got");
}

/* The fields of one symbol, each "" if absent. */
static enum line_kind take_symbol(const struct list_layout *layout,
                                  const char *const fields[COLUMN_COUNT],
                                  struct candidate *candidate)
{
    const char *address = fields[COLUMN_ADDRESS], *size = fields[COLUMN_SIZE];
    if (!strncasecmp(address, "external", strlen("external")))
        return LINE_OTHER_SYMBOL;
    if (!*fields[COLUMN_NAME] ||
        !field_address(address, strlen(address), &candidate->symbol.address))
        return field_is(fields[COLUMN_TYPE], "u|w|v") ? LINE_OTHER_SYMBOL : LINE_UNKNOWN;
    candidate->symbol.name = fields[COLUMN_NAME];

    /*
     * nm and IDA pad their hex; a bare number is decimal in Ghidra, and ambiguous elsewhere.
     */
    if (*size == '0' || strlen(size) >= 8)
        field_hex(size, strlen(size), &candidate->symbol.size);
    else if (layout->is_ghidra && !size[strspn(size, DIGITS)])
        candidate->symbol.size = strtoull(size, NULL, 10);

    uint64_t segment;
    size_t prefix = strchr(address, ':') ? strcspn(address, ":") : 0;
    bool is_data = is_data_segment(address, prefix) ||
                   is_data_segment(fields[COLUMN_SEGMENT], strlen(fields[COLUMN_SEGMENT])) ||
                   (field_hex(address, prefix, &segment) && segment < LIST_MAX_SEGMENTS &&
                    layout->data_segments[segment]);
    return is_data ? LINE_OTHER_SYMBOL : kind_of_type(fields[COLUMN_TYPE], candidate);
}

static bool is_letter(const char *field)
{
    return field[0] && !field[1] && !strchr(DIGITS, field[0]);
}

/* Without a header: `ADDRESS [SIZE] [TYPE] NAME ...` or `NAME [SEGMENT or TYPE] ADDRESS [SIZE]`. */
static enum line_kind parse_bare_row(const struct list_layout *layout, const struct row *row,
                                     struct candidate *candidate)
{
    const char *fields[COLUMN_COUNT] = { "", "", "", "", "" };
    char *const *field = row->fields;
    bool plain[3];
    for (unsigned i = 0; i < 3; i++)
        plain[i] = field_is_address(field[i], strlen(field[i]));
    uint64_t address;
    if (plain[0] || (!plain[1] && !plain[2] && field_address(*field, strlen(*field), &address))) {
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
    return take_symbol(layout, fields, candidate);
}

/* A map file's row for a segment: `0001:00000000 000001A2CH .text CODE`. */
static bool parse_map_segment(struct list_layout *layout, const char *address, const char *rest)
{
    uint64_t number, start, length;
    size_t first = word_length(rest);
    if (!strchr(address, ':') || !field_hex(address, strcspn(address, ":"), &number) ||
        !field_hex(rest, first, &length) || rest[first - 1] != 'H')
        return false;
    layout->segments_at_zero += field_address(address, strlen(address), &start) && !start;
    if (number < LIST_MAX_SEGMENTS)
        layout->data_segments[number] = !strstr(rest, "CODE");
    return true;
}

/* What follows the number in a row of readelf -s: `VALUE SIZE TYPE BIND VIS NDX NAME`. */
static enum line_kind parse_readelf(const struct list_layout *layout, char *line,
                                    struct candidate *candidate)
{
    const char *fields[COLUMN_COUNT] = { "", word_take(&line), "", "", "" };
    candidate->symbol.size = strtoull(word_take(&line), NULL, 0);
    fields[COLUMN_TYPE] = word_take(&line);
    const char *binding = word_take(&line);
    candidate->binding = *binding == 'L'   ? BINDING_LOCAL
                         : *binding == 'W' ? BINDING_WEAK
                                           : BINDING_GLOBAL;
    word_take(&line);
    fields[COLUMN_SEGMENT] = word_take(&line);
    fields[COLUMN_NAME] = line;
    return *line ? take_symbol(layout, fields, candidate) : LINE_OTHER_SYMBOL;
}

/* `ADDRESS [SIZE] [TYPE] NAME`, where the name may hold spaces and commas. */
static enum line_kind parse_address_first(struct list_layout *layout, char *line,
                                          struct candidate *candidate)
{
    const char *fields[COLUMN_COUNT] = { "", word_take(&line), "", "", "" };
    if (parse_map_segment(layout, fields[COLUMN_ADDRESS], line))
        return LINE_LAYOUT;
    if (strstr(line, " DEFAULT ") || strstr(line, " HIDDEN ") || strstr(line, " PROTECTED "))
        return parse_readelf(layout, line, candidate);
    if (field_is_address(line, word_length(line)) && line[word_length(line)])
        fields[COLUMN_SIZE] = word_take(&line);
    if (word_length(line) == 1 && line[1] && strchr(line, '\t') && strstr(line, " ."))
        return LINE_UNKNOWN; /* objdump -t, whose first flag is not nm's letter */
    if (word_length(line) == 1 && line[1])
        fields[COLUMN_TYPE] = word_take(&line);
    fields[COLUMN_NAME] = field_take(&line, '\t'); /* nm -l puts the source file after a tab */
    return take_symbol(layout, fields, candidate);
}

/* `NAME ADDRESS`, `NAME = ADDRESS`, `NAME TYPE ADDRESS SIZE` or IDA's row with spaces for tabs. */
static enum line_kind parse_name_first(const struct list_layout *layout, char *line,
                                       struct candidate *candidate)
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
        if (field_is_address(at, length) && (length >= 8 || !strncasecmp(at, "0x", 2)))
            break;
    }
    bool qualified = previous > line &&
                     (word_length(previous) == 1 || *previous == '.' ||
                      field_among(previous, word_length(previous), "__text|__stubs|extern|load"));
    (qualified ? previous : at)[-1] = 0;
    if (qualified && *previous != '=')
        fields[word_length(previous) == 1 ? COLUMN_TYPE : COLUMN_SEGMENT] = word_take(&previous);
    fields[COLUMN_ADDRESS] = word_take(&at);
    fields[COLUMN_SIZE] = word_take(&at);
    field_trim(line);
    return take_symbol(layout, fields, candidate);
}

/* Whether a first word such as `add` is a name, going by the `rest` of the line. */
static bool address_follows(const char *rest)
{
    size_t length = word_length(rest);
    const char *next = rest + length + strspn(rest + length, BLANKS);
    return field_is_address(rest, length) ? !*next : field_is_address(next, word_length(next));
}

static enum line_kind parse_words(struct list_layout *layout, char *line,
                                  struct candidate *candidate)
{
    size_t first = word_length(line);
    const char *second = line + first + strspn(line + first, BLANKS);
    uint64_t address;
    if (first == 1 && strchr("Uwv", *line))
        return LINE_OTHER_SYMBOL;
    if (field_among(line, first, "address|addr|start|name|function|symbol|program") &&
        !strpbrk(line, DIGITS))
        return LINE_LAYOUT;
    if (starts_with(line, "Program entry point") || (!*second && line[first - 1] == ':'))
        return LINE_LAYOUT;
    if (field_address(line, first, &address) &&
        (field_is_address(line, first) || !address_follows(second)))
        return parse_address_first(layout, line, candidate);
    return parse_name_first(layout, line, candidate);
}

static enum line_kind parse_row(struct list_layout *layout, char *line, char separator,
                                struct candidate *candidate)
{
    struct row row;
    if (line_has_open_quote(line))
        return LINE_UNKNOWN;
    split(&row, line, separator);
    if (parse_header(layout, &row, separator))
        return LINE_LAYOUT;
    if (separator != layout->separator)
        return parse_bare_row(layout, &row, candidate);
    const char *fields[COLUMN_COUNT];
    for (unsigned i = 0; i < COLUMN_COUNT; i++)
        fields[i] = layout->columns[i] ? row.fields[layout->columns[i] - 1] : "";
    return take_symbol(layout, fields, candidate);
}

enum line_kind list_line_parse(struct list_layout *layout, char *line, struct candidate *candidate)
{
    const char *start = line + strspn(line, BLANKS);
    if (!line[strspn(line, BLANKS ",;|\"-=")] || *start == '#' || !strncmp(start, "//", 2))
        return LINE_LAYOUT;
    if (layout->separator && strchr(line, layout->separator))
        return parse_row(layout, line, layout->separator, candidate);

    line = field_trim(line);
    char separator = line_separator(line);
    size_t first = word_length(line);
    uint64_t address;
    bool opens_like_nm = line[first] == ' ' && !strchr(",;|", line[first + 1]) &&
                         (field_address(line, first, &address) || first == 1);
    if (separator == ' ' || opens_like_nm)
        return parse_words(layout, line, candidate);
    return parse_row(layout, line, separator, candidate);
}
