/* A tracer's log format: its parser, and what its silence means. Formats are constants. */
#pragma once

#include "decoder/import/parser.h"

enum { FORMAT_MAX_ARCHS = 3 };

struct log_format {
    const char *name;                 /* for -o format= and info.txt */
    uint32_t archs[FORMAT_MAX_ARCHS]; /* enum arch_id */

    /* False if the line means nothing, in which case it must have added nothing. */
    bool (*parse_line)(struct parser *parser, const struct log_line *line);
    /* Optional. Tells formats apart that share a grammar, from a piece that this one parsed. */
    const struct log_format *(*choose_dialect)(const struct parser *parser);

    bool has_code;           /* as bytes or as text */
    bool lists_changes;      /* a general register that it does not name has not changed */
    bool has_flags;          /* it names the flags, and with `lists_changes` each change of them */
    bool has_vectors;        /* it may name vector registers */
    bool has_exact_accesses; /* it lists all accesses, with their true addresses and sizes */
    bool omits_atomics;
    bool
        may_round_scalars; /* some builds log a `d` or `s` register's number in place of its bits */
    bool strings_span_lines;
    bool results_follow; /* only the next instruction's line has an instruction's results */
};

extern const struct log_format unidbg_format, gumtrace_format, tarmac_format;
extern const struct log_format tenet_format, pin_format, frinet_format, frinet_slow_format,
    qiling_format;
