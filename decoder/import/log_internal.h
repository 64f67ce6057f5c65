/* What opening a log finds out. */
#pragma once

#include "decoder/import/code_table.h"
#include "decoder/import/format.h"
#include "decoder/import/log.h"

struct text_log {
    struct log_text text; /* with a descriptor of its own */
    const struct log_format *format;
    uint64_t processor;
    struct header header;
    struct log_image image;
};

/*
 * Finds the format and the architecture, and leaves in `sample`, a zeroed parser, a piece that has
 * instructions. `wanted` is a format's name, or NULL.
 */
bool log_detect(struct text_log *log, const char *wanted, struct parser *sample,
                struct error *error);

/* Sets `fits`. If the image does not, but `may_move`, looks for a base at which it does. */
bool log_image_locate(struct log_image *image, bool may_move, const struct parser *sample,
                      struct error *error);
