/*
 * The line of trace.txt for one step, which is the same in every view that selects from it:
 *
 *     N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE
 */
#pragma once

#include "views/qbdt/qbdt.h"
#include "views/qbdt/values.h"

void line_write(const struct qbdt *qbdt, const struct replay *replay, const struct step *step,
                struct text *out);

/* The rest is for the few loops that write or measure every line. */

enum {
    LINE_ACCESS_MAX = 64,
    PLAIN_LINE_ACCESSES = 4,
    PLAIN_LINE_MAX = 384 + 2 * PLAIN_LINE_ACCESSES * LINE_ACCESS_MAX,
};

/* Any line at all, a piece at a time. */
void line_write_fully(const struct qbdt *qbdt, const struct replay *replay, const struct step *step,
                      struct text *out);

/* Whether the form and the step's own accesses and outcome make the whole line, with no `?`. */
ALWAYS_INLINE bool line_is_plain(const struct form *form, const struct step *step)
{
    return form->is_plain &
           !((form->reads & ~step->before->known) | (form->writes & ~step->after->known) |
             (step->listed & ~form->writes) | step->vectors_listed | step->outgoing |
             (step->outcome == BRANCH_UNKNOWN) | (step->access_count > PLAIN_LINE_ACCESSES));
}

ALWAYS_INLINE void pen_line_access(struct pen *pen, const struct access *access,
                                   enum direction direction)
{
    pen_bytes(pen, direction == DIRECTION_READ ? " R" : " W", 2);
    pen_access_size(pen, access);
    pen_char(pen, '@');
    pen_hex(pen, access->address);
    pen_char(pen, '=');
    pen_access_value(pen, access);
}

ALWAYS_INLINE void pen_line_accesses(struct pen *pen, const struct trace *trace,
                                     const struct step *step, enum direction direction)
{
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++)
        if (step_access(trace, step, i, direction, &access))
            pen_line_access(pen, &access, direction);
}

ALWAYS_INLINE void pen_register(struct pen *pen, const struct label *label,
                                const struct registers *registers)
{
    size_t start = pen->at;
    pen_padded(pen, label->text, label->length, sizeof label->text);
    pen_bare_hex(pen, registers->general[label->slot] & label->mask);
    pen->at = start + ((pen->at - start) & label->kept);
}

/* How many there are follows no pattern, so the `usual` number are written whether there or not. */
ALWAYS_INLINE void pen_registers(struct pen *pen, const struct forms *forms, const uint8_t *labels,
                                 unsigned usual, unsigned count, bool nzcv,
                                 const struct registers *registers)
{
#pragma GCC unroll 2
    for (unsigned i = 0; i < usual; i++)
        pen_register(pen, &forms->labels[labels[i]], registers);
    for (unsigned i = usual; unlikely(i < count); i++)
        pen_register(pen, &forms->labels[labels[i]], registers);
    size_t start = pen->at;
    pen_literal(pen, " nzcv=");
    pen_nzcv(pen, registers->general[MAX_REGISTERS - 2]);
    pen->at = start + nzcv * (pen->at - start);
}

ALWAYS_INLINE void pen_plain_line(struct pen *pen, const struct qbdt *qbdt, const struct form *form,
                                  const struct step *step, struct numbering *numbering)
{
    const struct forms *forms = &qbdt->forms;
    pen_number(pen, numbering, step->number);
    size_t head_start = pen->at;
    pen_padded(pen, forms->heads.data + form->head, form->head_length, FORM_HEAD_MAX);
    pen_registers(pen, forms, form->read_labels, 2, form->read_count, form->reads_nzcv,
                  step->before);
    pen_line_accesses(pen, qbdt->trace, step, DIRECTION_READ);
    size_t inputs_end = pen->at;
    pen_literal(pen, " =>");
    pen_registers(pen, forms, form->write_labels, 1, form->write_count, form->writes_nzcv,
                  step->after);
    pen_line_accesses(pen, qbdt->trace, step, DIRECTION_WRITE);
    pen->at = pen->at == inputs_end + strlen(" =>") ? inputs_end : pen->at;
    pen_padded(pen, " # taken", step->outcome * strlen(" # taken"), strlen(" # taken"));
    pen->at -=
        (pen->at == head_start + form->head_length) * (form->head_length - form->bare_length);
    pen_char(pen, '\n');
}

/* line_write(), for a loop that keeps a `numbering`. `counting` is the text's, as a constant. */
ALWAYS_INLINE void line_write_inline(const struct qbdt *qbdt, const struct replay *replay,
                                     const struct step *step, struct numbering *numbering,
                                     struct text *out, bool counting)
{
    const struct form *form = &qbdt->forms.list.items[step->spot];
    if (unlikely(!line_is_plain(form, step))) {
        line_write_fully(qbdt, replay, step, out);
    } else if (counting) {
        struct pen pen = COUNTING_PEN;
        pen_plain_line(&pen, qbdt, form, step, numbering);
        out->length += pen.at;
    } else {
        struct pen pen = pen_take(out, PLAIN_LINE_MAX);
        if (unlikely(!pen.data))
            return;
        pen_plain_line(&pen, qbdt, form, step, numbering);
        out->length = pen.at;
    }
}
