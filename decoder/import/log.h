/*
 * Another tracer's text log, and its conversion to an annotated QBDT file. docs/logs.md says what
 * each format can tell. A log is constant once open.
 */
#pragma once

#include "decoder/base/progress.h"
#include "decoder/qbdt/header.h"

struct log_options {
    const char *format; /* its name, or NULL to tell it from the text */
    const char *image;  /* or NULL; supplies the code of a log that has none */
    bool has_slide;
    uint64_t slide;
    size_t piece_bytes; /* how much one thread parses at a time; 0 for the usual */
};

struct text_log;

/*
 * Reads no more of the file than it takes to tell the format, and starts no thread. If the file is
 * no text, it succeeds with `*log` NULL. Messages leave the path out.
 */
bool text_log_open(struct text_log **log, const struct file *file,
                   const struct log_options *options, struct error *error);
void text_log_close(struct text_log *log);

/* The header that the converted file will have. */
void text_log_header(const struct text_log *log, struct header *header);

/* Writes the trace to `fd`, an empty regular file. */
bool text_log_convert(const struct text_log *log, int fd, unsigned threads,
                      const struct progress *progress, struct task *task);

/*
 * Opens the converted trace: the one in the cache folder if there is one for this very text, or
 * else a new one, which is kept there. With `nocache` it is a temporary file with no name.
 */
bool text_log_open_converted(const struct text_log *log, bool nocache, unsigned threads,
                             const struct progress *progress, struct file *converted,
                             struct task *task);
