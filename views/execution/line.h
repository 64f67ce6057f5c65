/*
 * The line of trace.txt for one step, which is the same in every view that selects from it:
 *
 *     N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE
 */
#pragma once

#include "decoder/trace/steps.h"
#include "views/execution/execution.h"
#include "views/execution/values.h"

void line_write(const struct execution *execution, const struct replay *replay,
                const struct step *step, struct text *out);

/* The 256 bits of a vector register and its upper half, or `?`. */
void text_wide_vector(struct text *out, const struct registers *registers, unsigned number);

/* The rest is for the few loops that write or measure every line. */

enum { LINE_ACCESS_MAX = 64, PLAIN_LINE_MAX = TEMPLATE_HEAD_MAX + 320 + 2 * LINE_ACCESS_MAX };

/* Any line at all, a piece at a time. */
void line_write_fully(const struct execution *execution, const struct replay *replay,
                      const struct step *step, struct text *out);

ALWAYS_INLINE void line_put_access(struct line_writer *writer, const struct access *access,
                                   enum direction direction)
{
    line_put_bytes(writer, direction == DIRECTION_READ ? " R" : " W", 2);
    line_put_access_size(writer, access);
    line_put_char(writer, '@');
    line_put_hex(writer, access->address);
    line_put_char(writer, '=');
    line_put_access_value(writer, access);
}

ALWAYS_INLINE void line_put_register(struct line_writer *writer,
                                     const struct line_templates *templates, struct shown shown,
                                     const uint64_t *values)
{
    static const uint64_t masks[] = { [PART_64] = UINT64_MAX,
                                      [PART_32] = UINT32_MAX,
                                      [PART_16] = UINT16_MAX,
                                      [PART_8] = UINT8_MAX,
                                      [PART_NONE] = 0 };
    const struct label *label = templates->labels[shown.slot] + shown.part;
    if (writer->data)
        line_put_padded(writer, label, label->length, sizeof *label);
    line_put_bare_hex(writer, values[shown.slot] & masks[shown.part]);
}

/*
 * A writer that counts has all the labels in the template's `fixed_bytes`, and adds up the digits
 * of the `usual` number of registers whether they are there or not, as how many are follows no
 * pattern.
 */
ALWAYS_INLINE void line_put_registers(struct line_writer *writer,
                                      const struct line_templates *templates,
                                      const struct shown *shown, unsigned usual, unsigned count,
                                      bool nzcv, const uint64_t *values)
{
    unsigned surely = writer->data ? 0 : usual;
    if (surely > 0)
        line_put_register(writer, templates, shown[0], values);
    if (surely > 1)
        line_put_register(writer, templates, shown[1], values);
    for (unsigned i = surely; i < count; i++)
        line_put_register(writer, templates, shown[i], values);
    if (writer->data && nzcv) {
        line_put_padded(writer, &templates->flags_label, templates->flags_label.length,
                        sizeof(struct label));
        line_put_nzcv(writer, values[templates->flags_slot]);
    }
}

ALWAYS_INLINE void line_put_plain_side(struct line_writer *writer, const struct plain_step *step,
                                       enum direction direction)
{
    for (unsigned i = 0; step->direction == direction && i < step->access_count; i++) {
        struct access access = plain_access(step, i);
        line_put_access(writer, &access, direction);
    }
}

ALWAYS_INLINE void line_put_plain_line(struct line_writer *writer,
                                       const struct line_templates *templates,
                                       const struct plain_step *step, struct numbering *numbering)
{
    const struct line_template *template = line_template_of(templates, step->site);
    line_put_number(writer, numbering, step->number);
    line_put_address(writer, templates, step->site);
    size_t head_end = writer->at + template->head_length;
    line_put_piece(writer, templates->heads.data + template->head,
                   writer->data ? template->head_length : template->fixed_bytes, USUAL_HEAD_MAX);
    line_put_registers(writer, templates, template->reads, USUAL_READS, template->read_count,
                       template->reads_nzcv, step->before);
    line_put_plain_side(writer, step, DIRECTION_READ);
    bool has_outputs = template->has_outputs | step->direction >> 1;
    line_put_padded(writer, " =>", has_outputs * strlen(" =>"), sizeof " =>");
    line_put_registers(writer, templates, template->writes, USUAL_WRITES, template->write_count,
                       template->writes_nzcv, step->after);
    line_put_plain_side(writer, step, DIRECTION_WRITE);
    line_put_padded(writer, " # taken", step->taken * strlen(" # taken"), strlen(" # taken"));
    if (unlikely(!template->has_registers) && writer->at == head_end)
        writer->at -= template->padding;
    line_put_char(writer, '\n');
}

/* `counting` is the text's, as a constant. */
ALWAYS_INLINE void line_write_plain(const struct line_templates *templates,
                                    const struct plain_step *step, struct numbering *numbering,
                                    struct text *out, bool counting)
{
    struct line_writer writer = counting ? (struct line_writer){ .at = out->length }
                                         : line_writer_begin(out, PLAIN_LINE_MAX);
    if (!counting && unlikely(!writer.data))
        return;
    line_put_plain_line(&writer, templates, step, numbering);
    out->length = writer.at;
}

/* line_write(), for a loop that keeps a `numbering`. */
ALWAYS_INLINE void line_write_inline(const struct execution *execution, const struct replay *replay,
                                     const struct step *step, struct numbering *numbering,
                                     struct text *out, bool counting)
{
    struct plain_step plain;
    if (likely(replay_plain_step(replay, step, &plain)))
        line_write_plain(&execution->templates, &plain, numbering, out, counting);
    else
        line_write_fully(execution, replay, step, out);
}
