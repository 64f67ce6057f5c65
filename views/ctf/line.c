/* Runs a form's steps over an event's values. */
#include "views/ctf/line_template.h"
#include "views/ctf/scalars.h"

enum { SHORT_LITERAL = 48 };

struct writer {
    const struct line_template *line_template;
    struct text *out;
    const uint64_t *values;
    const uint8_t *data;
};

static void run_steps(struct writer *writer, uint32_t first);

static void write_labels(struct writer *writer, const struct ctf_field *field)
{
    const struct ctf_model *model = writer->line_template->model;
    uint64_t sort_key = ctf_sort_key(*writer->values, field->is_signed);
    const struct ctf_range *range = NULL, *written = NULL;
    while ((range = ctf_mapping_find(model, &field->mapping, sort_key, range))) {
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

static void write_flags(struct writer *writer, const struct ctf_field *field)
{
    const struct ctf_model *model = writer->line_template->model;
    const struct ctf_range *written = NULL;
    text_ctf_number(writer->out, field, writer->values);
    for (uint32_t i = 0; i < field->mapping.count; i++) {
        const struct ctf_range *flag = &model->ranges.items[field->mapping.first + i];
        if (!(*writer->values & flag->low) || (written && written->target == flag->target))
            continue;
        const char *name = ctf_string(model, flag->target);
        text_put(writer->out, written ? ", \"" : " { \"");
        text_ctf_string(writer->out, (const uint8_t *)name, strlen(name));
        text_char(writer->out, '"');
        written = flag;
    }
    text_put(writer->out, written ? " }" : "");
    writer->values++;
}

/* Writes a string or a BLOB. */
static void write_bytes(struct writer *writer, const struct ctf_field *field)
{
    const uint8_t *bytes = writer->data + (*writer->values >> 32);
    uint32_t size = (uint32_t)*writer->values++;
    if (field->kind == CTF_BLOB)
        text_ctf_blob(writer->out, bytes, size);
    else if (field->wide_char_bytes)
        text_ctf_wide_string(writer->out, field, bytes, size);
    else
        text_ctf_string(writer->out, bytes, size);
}

/* As in babeltrace2, an optional that holds only an absent optional is itself shown as absent. */
static void write_optional(struct writer *writer)
{
    const struct ctf_field *fields = writer->line_template->model->fields.items;
    const uint64_t *innermost = writer->values;
    while (*innermost && fields[*innermost].kind == CTF_OPTIONAL)
        innermost++;
    if (!*innermost) {
        text_put(writer->out, "<none>");
        writer->values = innermost + 1;
        return;
    }
    text_put(writer->out, "{ ");
    run_steps(writer, writer->line_template->option_steps.items[*writer->values++]);
    text_put(writer->out, " }");
}

static void write_elements(struct writer *writer, uint32_t element)
{
    for (uint64_t i = 0, count = *writer->values++; i < count; i++) {
        struct line_writer line = line_writer_begin(writer->out, sizeof ", [] = " + DECIMAL_MAX);
        if (i)
            line_put_char(&line, ',');
        line_put_literal(&line, " [");
        line_put_decimal(&line, i);
        line_put_literal(&line, "] = ");
        line_writer_end(writer->out, &line);
        run_steps(writer, element);
    }
}

/* Gives the step to go on with. */
static uint32_t write_value(struct writer *writer, uint32_t at)
{
    const struct line_template *line_template = writer->line_template;
    const struct step *step = &line_template->steps.items[at];
    const struct ctf_field *field = step->field;
    switch (step->kind) {
    case STEP_STRING:
    case STEP_BLOB: write_bytes(writer, field); return at + 1;
    case STEP_BOOLEAN: text_put(writer->out, *writer->values++ ? "true" : "false"); return at + 1;
    case STEP_FLAGS: write_flags(writer, field); return at + 1;
    case STEP_OPTIONAL: write_optional(writer); return step->next;
    case STEP_LABELS: write_labels(writer, field); return at + 1;
    case STEP_ARRAY: write_elements(writer, at + 1); return step->next;
    case STEP_VARIANT:
        run_steps(writer, line_template->option_steps.items[*writer->values++]);
        return step->next;
    default:
        text_ctf_number(writer->out, field, writer->values);
        writer->values += ctf_number_words(field);
        return at + 1;
    }
}

/* Writes steps up to the literal of the first whose value is not a plain integer, and gives that.
 */
ALWAYS_INLINE const struct step *write_integer_steps(struct writer *writer, const struct step *step,
                                                     struct line_writer *line)
{
    const char *literals = writer->line_template->literals.data;
    const uint64_t *values = writer->values;
    for (;; step++) {
        if (likely(step->literal_length <= SHORT_LITERAL))
            line_put_padded(line, literals + step->literal, step->literal_length, SHORT_LITERAL);
        else
            line_put_bytes(line, literals + step->literal, step->literal_length);
        if (step->kind != STEP_INTEGER)
            break;
        line_put_ctf_integer(line, step->field, *values++);
    }
    writer->values = values;
    return step;
}

ALWAYS_INLINE void run_inline(struct writer *writer, uint32_t first)
{
    const struct step *steps = writer->line_template->steps.items;
    for (const struct step *step = &steps[first];;) {
        struct line_writer line = line_writer_begin(writer->out, step->max_bytes);
        /* Two copies, so that each is compiled knowing whether it only counts. */
        if (line.data) {
            step = write_integer_steps(writer, step, &line);
        } else {
            struct line_writer counter = { .at = line.at };
            step = write_integer_steps(writer, step, &counter);
            line.at = counter.at;
        }
        line_writer_end(writer->out, &line);
        if (step->kind == STEP_END)
            return;
        step = &steps[write_value(writer, (uint32_t)(step - steps))];
    }
}

static void run_steps(struct writer *writer, uint32_t first)
{
    run_inline(writer, first);
}

void line_template_write(const struct line_template *line_template, const struct ctf_cursor *event,
                         struct text *out)
{
    const struct line_steps *steps =
        &line_template->classes.items[event->event_class - line_template->model->events.items];
    struct writer writer = { line_template, out, event->context.words.items, event->head.items };
    if (event->stream_class->clock.frequency) {
        struct line_writer line = line_writer_begin(out, 1 + CTF_TIME_MAX);
        line_put_char(&line, '[');
        line_put_ctf_time(&line, event->time);
        line_writer_end(out, &line);
    }
    run_inline(&writer, steps->name);
    if (steps->packet_context)
        run_inline(&writer, steps->packet_context);
    writer.values = event->reader.values.words.items;
    writer.data = event->reader.data;
    if (steps->stream_context)
        run_inline(&writer, steps->stream_context);
    run_inline(&writer, steps->own);
}
