/*
 * The line of memory/reads.txt or writes.txt for one access:
 *
 *     N CODE_ADDRESS DATA_ADDRESS SIZE VALUE BYTES |TEXT| was=VALUE
 */
#pragma once

#include "decoder/trace/replay/fast_path.h"
#include "views/execution/execution.h"
#include "views/execution/values.h"

enum { ACCESS_LINE_MAX = 224 };

/* A dot for each of eight bytes that is not printable ASCII. */
ALWAYS_INLINE uint64_t printable_bytes(uint64_t bytes)
{
    const uint64_t ones = 0x0101010101010101, low = bytes & 0x7f * ones;
    uint64_t printable = (low + (0x80 - ' ') * ones) & ~(low + ones) & ~bytes & 0x80 * ones;
    uint64_t mask = (printable >> 7) * 0xff;
    return htole64((bytes & mask) | ('.' * ones & ~mask));
}

ALWAYS_INLINE void pen_access_bytes(struct pen *pen, const struct access *access)
{
    unsigned size = access->size;
    if (likely(access->value_known)) {
        size_t start = pen->at;
        pen_digits(pen, __builtin_bswap64(access->value[0]), 16);
        pen_digits(pen, __builtin_bswap64(access->value[1]), 16);
        pen->at = start + 2 * size;
        uint64_t text[2] = { printable_bytes(access->value[0]), printable_bytes(access->value[1]) };
        pen_literal(pen, " |");
        pen_padded(pen, text, size, sizeof text);
    } else if (access->size_known && size - 1 < ACCESS_MAX_VALUE) {
        pen_padded(pen, "????????????????????????????????", 2 * size, 2 * ACCESS_MAX_VALUE);
        pen_literal(pen, " |");
        pen_padded(pen, "................", size, ACCESS_MAX_VALUE);
    } else {
        pen_literal(pen, "? |");
    }
    pen_char(pen, '|');
}

/* `N CODE_ADDRESS `, with which the line starts. */
ALWAYS_INLINE void pen_step_place(struct pen *pen, const struct qbdt *qbdt, const struct step *step,
                                  struct numbering *numbering)
{
    const struct form *form = &qbdt->forms.list.items[step->spot];
    pen_number(pen, numbering, step->number);
    pen_padded(pen, qbdt->forms.heads.data + form->head, form->address_length, 32);
}

/* The rest of the line, from DATA_ADDRESS on. */
ALWAYS_INLINE void pen_access_rest(struct pen *pen, const struct trace *trace,
                                   const struct access *access, enum direction direction)
{
    pen_hex(pen, access->address);
    pen_char(pen, ' ');
    pen_access_size(pen, access);
    pen_char(pen, ' ');
    pen_access_value(pen, access);
    pen_char(pen, ' ');
    pen_access_bytes(pen, access);
    if (direction == DIRECTION_WRITE && unlikely(trace_has(trace, HAS_OLD_VALUES)) &&
        access->old_known) {
        pen_literal(pen, " was=");
        pen_wide_hex(pen, access->old);
    }
    pen_char(pen, '\n');
}

/* The lines of a plain step, all in its one direction. */
ALWAYS_INLINE void pen_plain_accesses(struct pen *pen, const struct qbdt *qbdt,
                                      const struct form *form, const struct plain_step *step,
                                      struct numbering *numbering)
{
    for (unsigned i = 0; i < step->access_count; i++) {
        struct access access = plain_access(step, i);
        pen_number(pen, numbering, step->number);
        pen_padded(pen, qbdt->forms.heads.data + form->head, form->address_length, 32);
        pen_access_rest(pen, qbdt->trace, &access, step->direction);
    }
}

/* The step's lines in one direction. Gives their number. */
ALWAYS_INLINE unsigned pen_access_lines(struct pen *pen, const struct qbdt *qbdt,
                                        const struct step *step, enum direction direction,
                                        struct numbering *numbering)
{
    unsigned count = 0;
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (step_access(qbdt->trace, step, i, direction, &access)) {
            pen_step_place(pen, qbdt, step, numbering);
            pen_access_rest(pen, qbdt->trace, &access, direction);
            count++;
        }
    }
    return count;
}
