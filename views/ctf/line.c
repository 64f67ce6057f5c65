/* Runs the steps of a line template over the values of an event. */
#include "views/ctf/line_template.h"
#include "views/ctf/scalars.h"

enum { SHORT_LITERAL = 48 };

struct writer {
    const struct line_template *line_template;
    struct text *out;
    const uint64_t *values;
    const uint8_t *data;
    uint32_t max_bytes; /* the room to reserve for the current run or line */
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

/* Writes the value of step `at`, and returns the next step. */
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

ALWAYS_INLINE void put_literal(struct line_writer *line, const char *literals,
                               const struct step *step)
{
    if (!line->data || likely(step->literal_length <= SHORT_LITERAL))
        line_put_padded(line, literals + step->literal, step->literal_length, SHORT_LITERAL);
    else
        line_put_bytes(line, literals + step->literal, step->literal_length);
}

/*
 * The functions below are inlined with `counts` as a constant, so that the copy which only measures
 * is left with nothing but additions. This one returns false if memory ran out.
 */
ALWAYS_INLINE bool begin_line(struct writer *writer, struct line_writer *line, bool counts)
{
    *line = counts ? (struct line_writer){ .at = writer->out->length }
                   : line_writer_begin(writer->out, writer->max_bytes);
    return counts || line->data;
}

ALWAYS_INLINE bool write_run(struct writer *writer, uint32_t first, struct line_writer *line,
                             bool counts)
{
    const struct step *steps = writer->line_template->steps.items;
    const char *literals = writer->line_template->literals.data;
    for (const struct step *step = &steps[first];;) {
        put_literal(line, literals, step);
        if (step->kind == STEP_END)
            return true;
        if (step->kind == STEP_INTEGER) {
            line_put_ctf_integer(line, step++->field, *writer->values++);
            continue;
        }
        writer->out->length = line->at;
        step = &steps[write_value(writer, (uint32_t)(step - steps))];
        if (!begin_line(writer, line, counts))
            return false;
    }
}

/* The same for a flat payload, whose values are loaded from its bytes. */
ALWAYS_INLINE bool write_flat_run(struct writer *writer, uint32_t first, const uint8_t *payload,
                                  struct line_writer *line, bool counts)
{
    const struct step *steps = writer->line_template->steps.items;
    const char *literals = writer->line_template->literals.data;
    for (const struct step *step = &steps[first];; step++) {
        put_literal(line, literals, step);
        if (step->kind == STEP_END)
            return true;
        const struct ctf_field *field = step->field;
        const uint8_t *bytes = payload + step->flat_offset;
        if (step->kind == STEP_INTEGER) {
            line_put_ctf_integer(line, field, ctf_load_simple(bytes, field));
            continue;
        }
        bool is_text = step->kind == STEP_STRING;
        if (is_text && field->length <= SHORT_TEXT_BYTES &&
            line_put_plain_text(line, bytes, field->length))
            continue;
        uint64_t value =
            is_text ? strnlen((const char *)bytes, field->length) : ctf_load_simple(bytes, field);
        struct writer one_value = { writer->line_template, writer->out, &value, bytes, 0 };
        writer->out->length = line->at;
        write_value(&one_value, (uint32_t)(step - steps));
        if (!begin_line(writer, line, counts))
            return false;
    }
}

ALWAYS_INLINE void write_whole_run(struct writer *writer, uint32_t first, bool counts)
{
    struct line_writer line;
    if (begin_line(writer, &line, counts) && write_run(writer, first, &line, counts))
        writer->out->length = line.at;
}

/* Writes an option or an element. */
static void run_steps(struct writer *writer, uint32_t first)
{
    uint32_t outer_bytes = writer->max_bytes;
    writer->max_bytes = writer->line_template->steps.items[first].max_bytes;
    if (writer->out->counting)
        write_whole_run(writer, first, true);
    else
        write_whole_run(writer, first, false);
    writer->max_bytes = outer_bytes;
}

ALWAYS_INLINE void write_line(const struct line_template *line_template,
                              const struct ctf_cursor *event, struct text *out, bool counts)
{
    const struct line_steps *steps =
        &line_template->classes.items[event->event_class - line_template->model->events.items];
    struct writer writer = { line_template, out, event->context.words.items, event->head.items,
                             steps->max_bytes };
    struct line_writer line;
    if (!begin_line(&writer, &line, counts))
        return;
    if (event->stream_class->clock.frequency) {
        line_put_char(&line, '[');
        line_put_ctf_time(&line, event->time);
    }
    put_literal(&line, line_template->literals.data, &line_template->steps.items[steps->name]);
    if (steps->packet_context && !write_run(&writer, steps->packet_context, &line, counts))
        return;
    writer.values = event->reader.values.words.items;
    writer.data = event->reader.data;
    if ((steps->stream_context && !write_run(&writer, steps->stream_context, &line, counts)) ||
        (steps->event_context && !write_run(&writer, steps->event_context, &line, counts)))
        return;
    if (event->event_class->is_flat
            ? write_flat_run(&writer, steps->payload, ctf_cursor_flat_payload(event), &line, counts)
            : write_run(&writer, steps->payload, &line, counts))
        out->length = line.at;
}

size_t line_template_measure(const struct line_template *line_template,
                             const struct ctf_cursor *event)
{
    struct text counter = { .counting = true };
    write_line(line_template, event, &counter, true);
    return counter.length;
}

void line_template_write(const struct line_template *line_template, const struct ctf_cursor *event,
                         struct text *out)
{
    if (out->counting)
        out->length += line_template_measure(line_template, event);
    else
        write_line(line_template, event, out, false);
}
