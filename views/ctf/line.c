/* Runs a form's steps over an event's values. */
#include "views/ctf/form.h"
#include "views/ctf/scalars.h"

enum { SHORT_LITERAL = 48 };

struct writer {
    const struct form *form;
    struct text *out;
    const uint64_t *values;
    const uint8_t *data;
};

static void run_steps(struct writer *writer, uint32_t first);

static void write_labels(struct writer *writer, const struct ctf_field *field)
{
    const struct ctf_model *model = writer->form->model;
    uint64_t rank = ctf_rank(*writer->values, field->is_signed);
    const struct ctf_range *range = NULL, *written = NULL;
    while ((range = ctf_mapping_find(model, &field->mapping, rank, range))) {
        if (written && written->target == range->target)
            continue;
        const char *label = ctf_string(model, range->target);
        text_put(writer->out, written ? ", \"" : "\"");
        text_ctf_string(writer->out, (const uint8_t *)label, strlen(label));
        text_char(writer->out, '"');
        written = range;
    }
    if (!written)
        text_put(writer->out, "<unknown>");
}

static void write_elements(struct writer *writer, uint32_t element)
{
    for (uint64_t i = 0, count = *writer->values++; i < count; i++) {
        struct pen pen = pen_take(writer->out, sizeof ", [] = " + PEN_DECIMAL_MAX);
        if (i)
            pen_char(&pen, ',');
        pen_literal(&pen, " [");
        pen_decimal(&pen, i);
        pen_literal(&pen, "] = ");
        pen_return(writer->out, &pen);
        run_steps(writer, element);
    }
}

/* Gives the step to go on with. */
static uint32_t write_value(struct writer *writer, uint32_t at)
{
    const struct form *form = writer->form;
    const struct step *step = &form->steps.items[at];
    const struct ctf_field *field = step->field;
    switch (step->kind) {
    case STEP_STRING:
        text_ctf_string(writer->out, writer->data + (*writer->values >> 32),
                        (uint32_t)*writer->values);
        writer->values++;
        return at + 1;
    case STEP_LABELS: write_labels(writer, field); return at + 1;
    case STEP_ARRAY: write_elements(writer, at + 1); return step->next;
    case STEP_VARIANT:
        run_steps(writer, form->option_steps.items[*writer->values++]);
        return step->next;
    default:
        text_ctf_number(writer->out, field, writer->values);
        writer->values += ctf_number_words(field);
        return at + 1;
    }
}

/* Writes steps up to the literal of the first whose value is not a plain integer, and gives that.
 */
ALWAYS_INLINE const struct step *write_stretch(struct writer *writer, const struct step *step,
                                               struct pen *pen)
{
    const char *literals = writer->form->literals.data;
    const uint64_t *values = writer->values;
    for (;; step++) {
        if (likely(step->literal_length <= SHORT_LITERAL))
            pen_padded(pen, literals + step->literal, step->literal_length, SHORT_LITERAL);
        else
            pen_bytes(pen, literals + step->literal, step->literal_length);
        if (step->kind != STEP_INTEGER)
            break;
        pen_ctf_integer(pen, step->field, *values++);
    }
    writer->values = values;
    return step;
}

ALWAYS_INLINE void run_inline(struct writer *writer, uint32_t first)
{
    const struct step *steps = writer->form->steps.items;
    for (const struct step *step = &steps[first];;) {
        struct pen pen = pen_take(writer->out, step->stretch_bytes);
        /* Two copies, so that each is compiled knowing whether it only counts. */
        if (pen.data) {
            step = write_stretch(writer, step, &pen);
        } else {
            struct pen counter = { .at = pen.at };
            step = write_stretch(writer, step, &counter);
            pen.at = counter.at;
        }
        pen_return(writer->out, &pen);
        if (step->kind == STEP_END)
            return;
        step = &steps[write_value(writer, (uint32_t)(step - steps))];
    }
}

static void run_steps(struct writer *writer, uint32_t first)
{
    run_inline(writer, first);
}

void form_write(const struct form *form, const struct ctf_cursor *event, struct text *out)
{
    const struct line_steps *steps =
        &form->classes.items[event->event_class - form->model->events.items];
    struct writer writer = { form, out, event->context.words.items, event->head.items };
    if (event->stream_class->clock.frequency) {
        struct pen pen = pen_take(out, 1 + PEN_CTF_TIME_MAX);
        pen_char(&pen, '[');
        pen_ctf_time(&pen, event->time);
        pen_return(out, &pen);
    }
    run_inline(&writer, steps->name);
    if (steps->packet_context)
        run_inline(&writer, steps->packet_context);
    writer.values = event->reading.values.words.items;
    writer.data = event->reading.data;
    if (steps->stream_context)
        run_inline(&writer, steps->stream_context);
    run_inline(&writer, steps->own);
}
