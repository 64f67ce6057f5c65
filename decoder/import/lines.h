/*
 * The lines of a log, cleaned of what consoles and editors add: byte order marks, UTF-16, carriage
 * returns, colour escapes and logcat's prefixes. A log is read in pieces, each of which owns the
 * lines that start in it, so any number of threads may read at once, each with its own reader.
 */
#pragma once

#include "decoder/base/array.h"
#include "decoder/base/file.h"

enum {
    LOG_LINE_MAX = 64 << 10, /* bytes; the rest of a longer line is passed over */
    LOG_LINE_PADDING = 32,   /* this many bytes after a line's NUL may be read */
    LOG_PIECE_BYTES = 256 << 10,
};

struct log_text {
    struct file file;
    const char *encoding; /* for iconv, or NULL if ASCII is stored as it is */
    char separator;
    size_t piece_bytes; /* even */
};

struct log_line {
    char *text, *end; /* there is a NUL at `end`, and none before */
    bool may_be_cut;  /* no newline followed it */
    bool had_return;  /* a carriage return was taken off its end */
};

/* A zeroed one is ready for line_reader_load(). */
struct line_reader {
    ARRAY(char) bytes, raw;
    char *at, *owned_end, *end;
    char separator;
    bool has_controls;
};

/* Tells how the file is encoded. `*is_text` is false if it plainly is no text. */
bool log_text_examine(struct log_text *text, bool *is_text, struct error *error);

static inline size_t log_text_piece_count(const struct log_text *text)
{
    return (text->file.size + text->piece_bytes - 1) / text->piece_bytes;
}

/* Lines stay valid until the next load. */
bool line_reader_load(struct line_reader *reader, const struct log_text *text, size_t piece,
                      struct error *error);

/* False after the piece's last line. */
bool line_reader_next(struct line_reader *reader, struct log_line *line);

void line_reader_free(struct line_reader *reader);
