/*
 * The line of memory/reads.txt or writes.txt for one access:
 *
 *     N CODE_ADDRESS DATA_ADDRESS SIZE VALUE BYTES |TEXT| was=VALUE
 */
#pragma once

#include "decoder/trace/steps.h"
#include "views/execution/execution.h"
#include "views/execution/values.h"

enum { ACCESS_LINE_MAX = 208 + SHOWN_TEXT_MAX };

/* A dot for each of eight bytes that is not printable ASCII. */
ALWAYS_INLINE uint64_t printable_bytes(uint64_t bytes)
{
    const uint64_t ones = 0x0101010101010101, low = bytes & 0x7f * ones;
    uint64_t printable = (low + (0x80 - ' ') * ones) & ~(low + ones) & ~bytes & 0x80 * ones;
    uint64_t mask = (printable >> 7) * 0xff;
    return htole64((bytes & mask) | ('.' * ones & ~mask));
}

ALWAYS_INLINE void line_put_access_bytes(struct line_writer *writer, const struct access *access)
{
    unsigned size = access->size;
    if (likely(access->value_known)) {
        size_t start = writer->at;
        line_put_digits(writer, __builtin_bswap64(access->value[0]), 16);
        line_put_digits(writer, __builtin_bswap64(access->value[1]), 16);
        writer->at = start + 2 * size;
        uint64_t text[2] = { printable_bytes(access->value[0]), printable_bytes(access->value[1]) };
        line_put_literal(writer, " |");
        line_put_padded(writer, text, size, sizeof text);
    } else if (access->size_known && size - 1 < ACCESS_MAX_VALUE) {
        line_put_padded(writer, "????????????????????????????????", 2 * size, 2 * ACCESS_MAX_VALUE);
        line_put_literal(writer, " |");
        line_put_padded(writer, "................", size, ACCESS_MAX_VALUE);
    } else {
        line_put_literal(writer, "? |");
    }
    line_put_char(writer, '|');
}

/* `N CODE_ADDRESS `, with which the line starts. */
ALWAYS_INLINE void line_put_step_place(struct line_writer *writer,
                                       const struct execution *execution, const struct step *step,
                                       struct numbering *numbering)
{
    line_put_number(writer, numbering, step->number);
    line_put_address(writer, &execution->templates, step->site);
}

/* The rest of the line, from DATA_ADDRESS on. */
ALWAYS_INLINE void line_put_access_rest(struct line_writer *writer, const struct trace *trace,
                                        const struct access *access, enum direction direction)
{
    line_put_hex(writer, access->address);
    line_put_char(writer, ' ');
    line_put_access_size(writer, access);
    line_put_char(writer, ' ');
    line_put_access_value(writer, access);
    line_put_char(writer, ' ');
    line_put_access_bytes(writer, access);
    if (direction == DIRECTION_WRITE && unlikely(trace_has(trace, HAS_OLD_VALUES)) &&
        access->old_known) {
        line_put_literal(writer, " was=");
        line_put_wide_hex(writer, access->old);
    }
    line_put_char(writer, '\n');
}

/* The lines of a plain step, all in its one direction. */
ALWAYS_INLINE void line_put_plain_accesses(struct line_writer *writer,
                                           const struct execution *execution,
                                           const struct plain_step *step,
                                           struct numbering *numbering)
{
    for (unsigned i = 0; i < step->access_count; i++) {
        struct access access = plain_access(step, i);
        line_put_number(writer, numbering, step->number);
        line_put_address(writer, &execution->templates, step->site);
        line_put_access_rest(writer, execution->trace, &access, step->direction);
    }
}

/* The step's lines in one direction. Gives their number. */
ALWAYS_INLINE unsigned line_put_access_lines(struct line_writer *writer,
                                             const struct execution *execution,
                                             const struct step *step, enum direction direction,
                                             struct numbering *numbering)
{
    unsigned count = 0;
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (step_access(execution->trace, step, i, direction, &access)) {
            line_put_step_place(writer, execution, step, numbering);
            line_put_access_rest(writer, execution->trace, &access, direction);
            count++;
        }
    }
    return count;
}
