#include "decoder/symbols/list.h"

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/symbols/field.h"
#include "decoder/symbols/list_line.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct tally {
    size_t lines[LINE_UNKNOWN + 1]; /* by kind */
    size_t first_unknown;           /* its number */
};

static char *put_utf8(char *to, uint32_t code)
{
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

/* `high` is where the high byte of each unit is, 0 or 1. */
static char *put_utf16(char *to, const uint8_t *bytes, size_t size, unsigned high)
{
    for (size_t at = 0; at + 2 <= size; at += 2) {
        uint32_t code = bytes[at + high] << 8 | bytes[at + !high];
        if (code >> 10 == 0x36 && at + 4 <= size && bytes[at + 2 + high] >> 2 == 0x37) {
            at += 2;
            code =
                0x10000 + ((code & 0x3ff) << 10 | (bytes[at + high] & 3) << 8 | bytes[at + !high]);
        }
        to = put_utf8(to, code);
    }
    return to;
}

/* A copy in UTF-8 with a NUL at `*end`. PowerShell's `>` writes UTF-16. */
static char *copy_text(const uint8_t *bytes, size_t size, char **end)
{
    unsigned first = size >= 2 ? load_le16(bytes) : 0;
    bool little = first == 0xfeff || (first && first < 0x100);
    bool big = first == 0xfffe || (first && !(first & 0xff));
    char *text = malloc((little || big ? size / 2 * 3 : size) + 1);
    if (!text)
        return NULL;
    *end = little || big ? put_utf16(text, bytes, size, little) : mempcpy(text, bytes, size);
    **end = 0;
    return text;
}

/* Whether the name is one of the `prefixes` and an address, as disassemblers make them up. */
static bool is_made_up(const char *name, const char *prefixes)
{
    const char *digits = name + strcspn(name, "_");
    if (!*digits++ || !*digits || digits[strspn(digits, HEX_DIGITS)])
        return false;
    for (const char *at = prefixes; *at; at = strchr(at, '_') + 1)
        if (!strncmp(at, name, digits - name))
            return strpbrk(digits, DIGITS) && strlen(digits) >= 3;
    return false;
}

static enum line_kind add_function(struct catalog *catalog, struct entry entry)
{
    const char *name = entry.symbol.name;
    bool is_mapping = name[0] == '$' && name[1] && strchr("xd", name[1]) && strchr(".", name[2]);
    if (is_mapping || !strcmp(name, "__mh_execute_header") ||
        is_made_up(name,
                   "loc_locret_def_jpt_off_unk_byte_word_dword_qword_xmmword_stru_asc_LAB_DAT_"))
        return LINE_OTHER_SYMBOL;
    entry.origin = is_made_up(name, "sub_FUN_") ? ORIGIN_PLACEHOLDER : ORIGIN_LIST;
    const char *version = strstr(name + 1, "@@");
    catalog_add(catalog, entry, "", name, version ? (size_t)(version - name) : SYMBOL_NAME_MAX);
    return LINE_FUNCTION;
}

static void read_lines(struct catalog *catalog, struct list_layout *layout, char *text,
                       const char *end, struct tally *tally)
{
    for (size_t number = 1; text < end && !catalog->failed; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        bool is_crlf = text[0] == '\r' && text[1] == '\n';
        *text = 0;
        text += 1 + is_crlf;
        if (starts_with(line, BYTE_ORDER_MARK))
            line += strlen(BYTE_ORDER_MARK);

        struct entry entry = { 0 };
        enum line_kind kind = list_line_parse(layout, line, &entry);
        if (kind == LINE_FUNCTION)
            kind = add_function(catalog, entry);
        if (!tally->lines[kind]++ && kind == LINE_UNKNOWN)
            tally->first_unknown = number;
    }
}

static bool judge(struct catalog *catalog, const struct list_layout *layout,
                  const struct tally *tally)
{
    if (layout->segments_at_zero > 1)
        return fail(catalog->error, "this map file has offsets into segments, not addresses: copy "
                                    "the rows of IDA's Functions window instead");
    size_t unknown = tally->lines[LINE_UNKNOWN];
    if (tally->lines[LINE_FUNCTION] && unknown)
        catalog_warn(catalog, "%zu %s of the symbol list could not be read, first line %zu",
                     unknown, unknown == 1 ? "line" : "lines", tally->first_unknown);
    if (tally->lines[LINE_FUNCTION])
        return true;
    if (tally->lines[LINE_OTHER_SYMBOL] > unknown)
        return fail(catalog->error, "it lists no function, only data or undefined symbols");
    if (unknown)
        return fail(catalog->error,
                    "no line has a hex address and a name, as in \"9380 main\" (see line %zu)",
                    tally->first_unknown);
    return fail(catalog->error, "it lists no symbols (for a stripped library, try nm -D)");
}

bool list_read(struct catalog *catalog, const uint8_t *bytes, size_t size)
{
    struct list_layout layout = { 0 };
    struct tally tally = { 0 };
    char *end, *text = copy_text(bytes, size, &end);
    while (text && end > text && (!end[-1] || end[-1] == '\x1a')) /* padding, or DOS's end mark */
        *--end = 0;
    if (!text)
        catalog_check(catalog, fail_memory(catalog->error));
    else if (memchr(text, 0, end - text))
        catalog_check(catalog,
                      fail(catalog->error, "not text (an executable goes with -o image=)"));
    else
        read_lines(catalog, &layout, text, end, &tally);
    free(text);
    if (!catalog->failed)
        catalog_check(catalog, judge(catalog, &layout, &tally));
    return layout.is_ghidra;
}
