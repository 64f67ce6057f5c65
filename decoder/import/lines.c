#include "decoder/import/lines.h"

#include <errno.h>
#include <iconv.h>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

enum {
    ESCAPE = '\033',
    HEAD_BYTES = 4096,
    SHORTEST_LINE = 8,
    USUAL_OVERHANG = 1024,
    LOGCAT_PREFIX_MAX = 200
};

bool log_text_examine(struct log_text *text, bool *is_text, struct error *error)
{
    uint8_t head[HEAD_BYTES] = { 0 };
    size_t size = min_u64(text->file.size, sizeof head), controls = 0;
    if (!file_read(&text->file, 0, head, size, error))
        return false;
    unsigned mark = load_le16(head);
    text->encoding = mark == 0xfeff ? "UTF-16LE" : mark == 0xfffe ? "UTF-16BE" : NULL;
    text->separator = !memchr(head, '\n', size) && memchr(head, '\r', size) ? '\r' : '\n';
    text->piece_bytes = LOG_PIECE_BYTES;
    /* A log may quote a few raw bytes. Compressed data has one control byte in ten. */
    for (size_t i = 0; i < size; i++)
        controls += head[i] < '\t' || (head[i] > '\r' && head[i] < ' ' && head[i] != ESCAPE) ||
                    (head[i] > '~' && size < SHORTEST_LINE);
    *is_text = size && memcmp(head, "TDBQ", min_u64(size, 4)) != 0 &&
               (text->encoding || controls <= size / 32);
    return true;
}

static bool append_plain(struct line_reader *reader, const struct log_text *text, uint64_t offset,
                         size_t size, struct error *error)
{
    if (!array_reserve(&reader->bytes, size + 1 + LOG_LINE_PADDING))
        return fail_memory(error);
    char *into = reader->bytes.items + reader->bytes.count;
    reader->bytes.count += size;
    return file_read(&text->file, offset, into, size, error);
}

/* Converts the units of `raw` from `*done` up to `limit`, and leaves out broken ones. */
static void convert_units(struct line_reader *reader, iconv_t converter, size_t *done, size_t limit)
{
    char *from = reader->raw.items + *done, *to = reader->bytes.items + reader->bytes.count;
    size_t left = limit - *done, room = reader->bytes.capacity - reader->bytes.count;
    while (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ &&
           left >= 2) {
        from += 2;
        left -= 2;
    }
    *done = (size_t)(from - reader->raw.items);
    reader->bytes.count = (size_t)(to - reader->bytes.items);
}

static bool load_utf16(struct line_reader *reader, const struct log_text *text, uint64_t start,
                       uint64_t end, size_t *owned, struct error *error)
{
    size_t size = min_u64(end + 2 * (uint64_t)LOG_LINE_MAX + 2, text->file.size) - start, done = 0;
    if (!array_reserve(&reader->raw, size) ||
        !array_reserve(&reader->bytes, 2 * size + 1 + LOG_LINE_PADDING))
        return fail_memory(error);
    if (!file_read(&text->file, start, reader->raw.items, size, error))
        return false;
    iconv_t converter = iconv_open("UTF-8", text->encoding);
    if ((intptr_t)converter == -1)
        return fail(error, "cannot read %s: %s", text->encoding, strerror(errno));
    convert_units(reader, converter, &done, end - start);
    *owned = reader->bytes.count;
    convert_units(reader, converter, &done, size);
    iconv_close(converter);
    return true;
}

/* The last line usually ends just past the piece, so the longest overhang is seldom read. */
static bool load_plain(struct line_reader *reader, const struct log_text *text, uint64_t start,
                       uint64_t end, size_t *owned, struct error *error)
{
    uint64_t near = min_u64(end + USUAL_OVERHANG, text->file.size),
             far = min_u64(end + LOG_LINE_MAX + 1, text->file.size);
    *owned = end - start;
    return append_plain(reader, text, start, near - start, error) &&
           (memchr(reader->bytes.items + *owned - 1, text->separator, near - end + 1) ||
            append_plain(reader, text, near, far - near, error));
}

bool line_reader_load(struct line_reader *reader, const struct log_text *text, size_t piece,
                      struct error *error)
{
    uint64_t start = (uint64_t)piece * text->piece_bytes,
             end = min_u64(start + text->piece_bytes, text->file.size);
    /* The character before the piece tells whether a line starts with it. */
    start -= !piece ? 0 : text->encoding ? 2 : 1;
    size_t owned;
    reader->bytes.count = 0;
    if (!(text->encoding ? load_utf16 : load_plain)(reader, text, start, end, &owned, error))
        return false;
    char *bytes = reader->bytes.items;
    size_t size = reader->bytes.count;
    memset(bytes + size, 0, 1 + LOG_LINE_PADDING);
    char *before = piece ? memchr(bytes, text->separator, owned) : NULL;
    reader->owned_end = bytes + owned;
    reader->at = !piece ? bytes : before ? before + 1 : reader->owned_end;
    reader->end = bytes + size;
    reader->separator = text->separator;
    reader->has_controls = memchr(bytes, ESCAPE, size) || memchr(bytes, 0, size);
    return true;
}

/* Takes out NULs, and escapes such as ESC [ 1 ; 3 2 m. */
static void remove_controls(struct log_line *line)
{
    char *to = line->text;
    for (const char *from = line->text; from < line->end; from++) {
        if (*from == ESCAPE && from + 1 < line->end && from[1] == '[')
            for (from += 2; from < line->end && *from >= ' ' && *from < '@';)
                from++;
        else if (*from)
            *to++ = *from;
    }
    line->end = to;
}

/* In `shape`, a 0 stands for any digit. */
static bool has_shape(const char *text, const char *shape)
{
    for (; *shape; shape++, text++)
        if (*shape == '0' ? digit_value(*text) > 9 : *text != *shape)
            return false;
    return true;
}

static bool is_log_level(char letter)
{
    return letter && strchr("VDIWEFA", letter);
}

/* Where the message starts after a tag, which a colon ends. NULL if there is none. */
static char *after_tag(char *tag)
{
    for (char *at = tag; *at && at - tag < LOGCAT_PREFIX_MAX; at++)
        if (*at == ':' && (at[1] == ' ' || !at[1]))
            return at + 1 + (at[1] == ' ');
    return NULL;
}

/* Knows the formats brief, tag, time and threadtime, and those of Android Studio. */
static char *after_logcat_prefix(char *text)
{
    if (text[1] == '/' && is_log_level(text[0]))
        return after_tag(text);
    if (!(text[2] == '-' && has_shape(text, "00-00 00:00:00.000")) &&
        !(text[4] == '-' && has_shape(text, "0000-00-00 00:00:00.000")))
        return NULL;
    for (char *at = text; *at && at - text < LOGCAT_PREFIX_MAX; at++)
        if (*at == ' ' && is_log_level(at[1]) && (at[2] == ' ' || at[2] == '/'))
            return at[2] == ' ' && at[3] == ' ' ? at + 4 : after_tag(at);
    return NULL;
}

bool line_reader_next(struct line_reader *reader, struct log_line *line)
{
    if (reader->at >= reader->owned_end)
        return false;
    char *end = memchr(reader->at, reader->separator, (size_t)(reader->end - reader->at));
    *line = (struct log_line){ reader->at, end ? end : reader->end, .may_be_cut = !end };
    reader->at = line->end + 1;
    if (unlikely(line->end - line->text > LOG_LINE_MAX)) {
        line->end = line->text + LOG_LINE_MAX;
        line->may_be_cut = true;
    }
    if (unlikely(reader->has_controls))
        remove_controls(line);
    for (; line->end > line->text && line->end[-1] == '\r'; line->end--)
        line->had_return = true;
    *line->end = 0;
    if (unlikely(!memcmp(line->text, "\xef\xbb\xbf", 3)))
        line->text += 3;
    char *message = *line->text ? after_logcat_prefix(line->text) : NULL;
    if (unlikely(message))
        line->text = message;
    return true;
}

void line_reader_free(struct line_reader *reader)
{
    array_free(&reader->bytes);
    array_free(&reader->raw);
}
