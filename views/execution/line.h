/*
 * The line of trace.txt for one step, which is the same in every view that selects from it:
 *
 *     N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE
 */
#pragma once

#include "decoder/trace/replay/fast_path.h"
#include "views/execution/execution.h"
#include "views/execution/values.h"

void line_write(const struct qbdt *qbdt, const struct replay *replay, const struct step *step,
                struct text *out);

/* The rest is for the few loops that write or measure every line. */

enum { LINE_ACCESS_MAX = 64, PLAIN_LINE_MAX = 384 + 2 * LINE_ACCESS_MAX };

/* Any line at all, a piece at a time. */
void line_write_fully(const struct qbdt *qbdt, const struct replay *replay, const struct step *step,
                      struct text *out);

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

ALWAYS_INLINE void pen_register(struct pen *pen, const struct forms *forms, struct shown shown,
                                const uint64_t *values)
{
    static const uint64_t masks[] = { [PART_64] = UINT64_MAX,
                                      [PART_32] = UINT32_MAX,
                                      [PART_16] = UINT16_MAX,
                                      [PART_8] = UINT8_MAX,
                                      [PART_NONE] = 0 };
    const struct label *label = forms->labels[shown.slot] + shown.part;
    if (pen->data)
        pen_padded(pen, label, label->length, sizeof *label);
    pen_bare_hex(pen, values[shown.slot] & masks[shown.part]);
}

/*
 * A pen that counts has all the labels in the form's `fixed_bytes`, and adds up the digits of the
 * `usual` number of registers whether they are there or not, as how many are follows no pattern.
 */
ALWAYS_INLINE void pen_registers(struct pen *pen, const struct forms *forms,
                                 const struct shown *shown, unsigned usual, unsigned count,
                                 bool nzcv, const uint64_t *values)
{
    unsigned surely = pen->data ? 0 : usual;
    if (surely > 0)
        pen_register(pen, forms, shown[0], values);
    if (surely > 1)
        pen_register(pen, forms, shown[1], values);
    for (unsigned i = surely; i < count; i++)
        pen_register(pen, forms, shown[i], values);
    if (pen->data && nzcv) {
        pen_literal(pen, " nzcv=");
        pen_nzcv(pen, values[AARCH64_FLAGS]);
    }
}

ALWAYS_INLINE void pen_plain_side(struct pen *pen, const struct plain_step *step,
                                  enum direction direction)
{
    for (unsigned i = 0; step->direction == direction && i < step->access_count; i++) {
        struct access access = plain_access(step, i);
        pen_line_access(pen, &access, direction);
    }
}

/* The line of a plain step whose form is plain. */
ALWAYS_INLINE void pen_plain_line(struct pen *pen, const struct forms *forms,
                                  const struct form *form, const struct plain_step *step,
                                  struct numbering *numbering)
{
    pen_number(pen, numbering, step->number);
    size_t head_end = pen->at + form->head_length;
    pen_padded(pen, forms->heads.data + form->head,
               pen->data ? form->head_length : form->fixed_bytes, FORM_HEAD_MAX);
    pen_registers(pen, forms, form->reads, USUAL_READS, form->read_count, form->reads_nzcv,
                  step->before);
    pen_plain_side(pen, step, DIRECTION_READ);
    bool has_outputs = form->has_outputs | step->direction >> 1;
    pen_padded(pen, " =>", has_outputs * strlen(" =>"), sizeof " =>");
    pen_registers(pen, forms, form->writes, USUAL_WRITES, form->write_count, form->writes_nzcv,
                  step->after);
    pen_plain_side(pen, step, DIRECTION_WRITE);
    pen_padded(pen, " # taken", step->taken * strlen(" # taken"), strlen(" # taken"));
    if (unlikely(!form->has_registers) && pen->at == head_end)
        pen->at -= form->head_length - form->bare_length;
    pen_char(pen, '\n');
}

/* `counting` is the text's, as a constant. */
ALWAYS_INLINE void line_write_plain(const struct forms *forms, const struct form *form,
                                    const struct plain_step *step, struct numbering *numbering,
                                    struct text *out, bool counting)
{
    struct pen pen = counting ? (struct pen){ .at = out->length } : pen_take(out, PLAIN_LINE_MAX);
    if (!counting && unlikely(!pen.data))
        return;
    pen_plain_line(&pen, forms, form, step, numbering);
    out->length = pen.at;
}

/* line_write(), for a loop that keeps a `numbering`. */
ALWAYS_INLINE void line_write_inline(const struct qbdt *qbdt, const struct replay *replay,
                                     const struct step *step, struct numbering *numbering,
                                     struct text *out, bool counting)
{
    const struct form *form = &qbdt->forms.list.items[step->spot];
    struct plain_step plain;
    if (likely(form->is_plain && step_is_plain(replay, step, &plain)))
        line_write_plain(&qbdt->forms, form, &plain, numbering, out, counting);
    else
        line_write_fully(qbdt, replay, step, out);
}
