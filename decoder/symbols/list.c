#include "decoder/symbols/list.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <sys/stat.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/symbols/field.h"
#include "decoder/symbols/list_line.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line_counts {
    size_t lines[LINE_UNKNOWN + 1]; /* by kind */
    size_t first_unknown;           /* its number */
};

/* Converts as much as is UTF-16, and gives where the result ends. NULL if memory ran out. */
static char *convert_utf16(char *to, size_t room, const uint8_t *bytes, size_t size,
                           const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8//IGNORE", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    char *from = (char *)bytes;
    for (size_t before = 0; size != before;) {
        before = size;
        iconv(converter, &from, &size, &to, &room);
    }
    iconv_close(converter);
    return to;
}

/* A copy in UTF-8 with a NUL at `*end`. PowerShell's `>` writes UTF-16. */
static char *copy_text(const uint8_t *bytes, size_t size, char **end)
{
    unsigned first = size >= 2 ? load_le16(bytes) : 0;
    const char *encoding = first == 0xfeff || (first && first < 0x100)     ? "UTF-16LE"
                           : first == 0xfffe || (first && !(first & 0xff)) ? "UTF-16BE"
                                                                           : NULL;
    size_t room = encoding ? size / 2 * 3 : size;
    char *text = malloc(room + 1);
    if (!text)
        return NULL;
    *end = encoding ? convert_utf16(text, room, bytes, size, encoding) : mempcpy(text, bytes, size);
    if (!*end) {
        free(text);
        return NULL;
    }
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

static enum line_kind add_function(struct catalog *catalog, struct candidate candidate)
{
    const char *name = candidate.symbol.name;
    bool is_mapping = name[0] == '$' && name[1] && strchr("xdat", name[1]) && strchr(".", name[2]);
    if (is_mapping || !strcmp(name, "__mh_execute_header") ||
        is_made_up(name,
                   "loc_locret_def_jpt_off_unk_byte_word_dword_qword_xmmword_stru_asc_LAB_DAT_"))
        return LINE_OTHER_SYMBOL;
    candidate.origin = is_made_up(name, "sub_FUN_") ? FROM_PLACEHOLDER : FROM_LIST;
    const char *version = strstr(name + 1, "@@");
    catalog_add(catalog, candidate, "", name, version ? (size_t)(version - name) : SYMBOL_NAME_MAX);
    return LINE_FUNCTION;
}

static void read_lines(struct catalog *catalog, struct list_layout *layout, char *text,
                       const char *end, struct line_counts *counts)
{
    for (size_t number = 1; text < end && !catalog->failed; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        bool is_crlf = text[0] == '\r' && text[1] == '\n';
        *text = 0;
        text += 1 + is_crlf;
        if (starts_with(line, BYTE_ORDER_MARK))
            line += strlen(BYTE_ORDER_MARK);

        struct candidate candidate = { 0 };
        enum line_kind kind = list_line_parse(layout, line, &candidate);
        if (kind == LINE_FUNCTION)
            kind = add_function(catalog, candidate);
        if (!counts->lines[kind]++ && kind == LINE_UNKNOWN)
            counts->first_unknown = number;
    }
}

static bool check_counts(struct catalog *catalog, const struct list_layout *layout,
                         const struct line_counts *counts)
{
    if (layout->segments_at_zero > 1)
        return fail(catalog->error, "this map file has offsets into segments, not addresses: copy "
                                    "the rows of IDA's Functions window instead");
    size_t unknown = counts->lines[LINE_UNKNOWN];
    if (counts->lines[LINE_FUNCTION] && unknown)
        catalog_warn(catalog, "%zu %s of the symbol list could not be read, first line %zu",
                     unknown, unknown == 1 ? "line" : "lines", counts->first_unknown);
    if (counts->lines[LINE_FUNCTION])
        return true;
    if (counts->lines[LINE_OTHER_SYMBOL] > unknown)
        return fail(catalog->error, "it lists no function, only data or undefined symbols");
    if (unknown)
        return fail(catalog->error,
                    "no line has a hex address and a name, as in \"9380 main\" (see line %zu)",
                    counts->first_unknown);
    return fail(catalog->error, "it lists no symbols (for a stripped library, try nm -D)");
}

char *list_load(const char *path, size_t *size, struct error *error)
{
    enum { STEP = 64 << 10 };
    ARRAY(char) text = { 0 };
    struct stat status;
    FILE *stream = fopen(path, "rbe");
    bool sound = (stream && !fstat(fileno(stream), &status)) || fail(error, "%s", strerror(errno));
    sound = sound && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) ||
                      fail(error, "not a regular file or a pipe"));
    while (sound && !feof(stream)) {
        if (max_u64(text.count, status.st_size) > LIST_MAX_BYTES)
            sound = fail_limit(error, "larger than the limit of %d MiB", LIST_MAX_BYTES >> 20);
        else if (!array_reserve(&text, STEP))
            sound = fail_memory(error);
        else
            text.count += fread(text.items + text.count, 1, STEP, stream);
        sound = sound && (!ferror(stream) || fail(error, "%s", strerror(errno)));
    }
    if (stream)
        fclose(stream);
    if (!sound)
        array_free(&text);
    *size = text.count;
    return text.items;
}

bool list_read(struct catalog *catalog, const uint8_t *bytes, size_t size)
{
    struct list_layout layout = { 0 };
    struct line_counts counts = { 0 };
    char *end = NULL, *text = copy_text(bytes, size, &end);
    while (text && end > text && (!end[-1] || end[-1] == '\x1a')) /* padding, or DOS's end mark */
        *--end = 0;
    if (!text)
        catalog_check(catalog, fail_memory(catalog->error));
    else if (text + strlen(text) != end)
        catalog_check(catalog,
                      fail(catalog->error, "not text (an executable goes with -o image=)"));
    else
        read_lines(catalog, &layout, text, end, &counts);
    free(text);
    if (!catalog->failed)
        catalog_check(catalog, check_counts(catalog, &layout, &counts));
    return layout.is_ghidra;
}
