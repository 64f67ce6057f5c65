#include "views/ctf/line_template.h"

#include "views/core/escape.h"
#include "views/ctf/scalars.h"

enum { MAX_LITERAL_BYTES = 256 << 20 };

/* Text added to the literals since `pending` belongs to the next step. */
struct builder {
    struct line_template *line_template;
    const struct ctf_field *fields;
    struct text *text;
    size_t pending;
    bool failed;
};

static uint32_t add_step(struct builder *builder, enum step_kind kind, uint32_t field)
{
    struct step step = { .kind = kind,
                         .literal = (uint32_t)builder->pending,
                         .literal_length = (uint32_t)(builder->text->length - builder->pending),
                         .field = &builder->fields[field] };
    builder->pending = builder->text->length;
    builder->failed = builder->failed || builder->pending > MAX_LITERAL_BYTES ||
                      !array_append(&builder->line_template->steps, &step, 1);
    return builder->failed ? 0 : (uint32_t)builder->line_template->steps.count - 1;
}

static uint32_t next_step(const struct builder *builder)
{
    return (uint32_t)builder->line_template->steps.count;
}

static void add_field(struct builder *builder, uint32_t index);

static void add_members(struct builder *builder, uint32_t index)
{
    const struct ctf_field *fields = builder->fields;
    const char *before = " ";
    text_char(builder->text, '{');
    for (uint32_t at = index + 1; at < fields[index].end && !builder->failed; at = fields[at].end) {
        if (fields[at].hidden)
            continue;
        text_put(builder->text, before);
        text_message(builder->text, ctf_string(builder->line_template->model, fields[at].name));
        text_put(builder->text, " = ");
        add_field(builder, at);
        before = ", ";
    }
    text_put(builder->text, " }");
}

/* Adds each option of a variant or an optional, or the element of an array, as a separate run. */
static void add_runs(struct builder *builder, uint32_t index, enum step_kind kind,
                     const char *opening, const char *closing)
{
    const struct ctf_field *fields = builder->fields;
    text_put(builder->text, opening);
    uint32_t step = add_step(builder, kind, index);
    for (uint32_t at = index + 1; at < fields[index].end && !builder->failed; at = fields[at].end) {
        builder->line_template->option_steps.items[at] = next_step(builder);
        add_field(builder, at);
        add_step(builder, STEP_END, 0);
    }
    if (!builder->failed)
        builder->line_template->steps.items[step].next = next_step(builder);
    text_put(builder->text, closing);
}

static void add_number(struct builder *builder, uint32_t index)
{
    const struct ctf_field *field = &builder->fields[index];
    if (field->notation == CTF_AS_BOOLEAN || field->notation == CTF_AS_FLAGS) {
        add_step(builder, field->notation == CTF_AS_FLAGS ? STEP_FLAGS : STEP_BOOLEAN, index);
        return;
    }
    if (field->mapping.count) {
        text_put(builder->text, "( ");
        add_step(builder, STEP_LABELS, index);
        text_put(builder->text, " : container = ");
    }
    add_step(builder, line_put_ctf_can_write(field) ? STEP_INTEGER : STEP_NUMBER, index);
    text_put(builder->text, field->mapping.count ? " )" : "");
}

static void add_field(struct builder *builder, uint32_t index)
{
    switch (builder->fields[index].kind) {
    case CTF_NUMBER: add_number(builder, index); break;
    case CTF_STRUCT: add_members(builder, index); break;
    case CTF_VARIANT: add_runs(builder, index, STEP_VARIANT, "{ ", " }"); break;
    case CTF_OPTIONAL: add_runs(builder, index, STEP_OPTIONAL, "", ""); break;
    case CTF_BLOB: add_step(builder, STEP_BLOB, index); break;
    case CTF_ARRAY: add_runs(builder, index, STEP_ARRAY, "[", " ]"); break;
    default:
        text_char(builder->text, '"');
        add_step(builder, STEP_STRING, index);
        text_char(builder->text, '"');
    }
}

static void add_scope(struct builder *builder, uint32_t scope, bool *started)
{
    if (!scope || builder->fields[scope].hidden)
        return;
    text_put(builder->text, *started ? ", " : "");
    add_field(builder, scope);
    *started = true;
}

static uint32_t add_scope_run(struct builder *builder, uint32_t scope, bool *started)
{
    if (!scope || builder->fields[scope].hidden)
        return 0;
    uint32_t first = next_step(builder);
    add_scope(builder, scope, started);
    add_step(builder, STEP_END, 0);
    return first;
}

/* HOST:PROCESS:(PID), or those of them that the environment has, and a space. */
static void write_process(struct text *text, const struct ctf_model *model)
{
    const struct ctf_env_entry *words[] = { ctf_env_find(model, "hostname"),
                                            ctf_env_find(model, "procname") };
    const struct ctf_env_entry *pid = ctf_env_find(model, "vpid");
    const char *before = "";
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (words[i] && !words[i]->is_number) {
            text_put(text, before);
            text_message(text, ctf_string(model, words[i]->text));
            before = ":";
        }
    }
    if (pid && pid->is_number) {
        text_format(text, "%s(%s", before, pid->negative ? "-" : "");
        text_decimal(text, pid->magnitude);
        text_char(text, ')');
        before = ":";
    }
    text_put(text, *before ? " " : "");
}

static void set_flat_offsets(struct step *step)
{
    for (uint64_t bits = 0; step->kind != STEP_END; step++) {
        bits = ctf_aligned(bits, step->field);
        step->flat_offset = (uint32_t)(bits / 8);
        bits += step->kind == STEP_LABELS ? 0 : step->field->fixed_bits;
    }
}

static void add_stream(struct builder *builder, const struct ctf_stream_class *stream,
                       const struct text *origin)
{
    struct line_template *line_template = builder->line_template;
    struct line_steps steps = { 0 };
    bool shared_started = false;
    steps.packet_context = add_scope_run(builder, stream->packet_context, &shared_started);
    steps.stream_context = add_scope_run(builder, stream->event_context, &shared_started);
    for (uint32_t i = 0; i < stream->event_count && !builder->failed; i++) {
        const struct ctf_event_class *event =
            &line_template->model->events.items[stream->first_event + i];
        bool started = shared_started;
        text_put(builder->text, stream->clock.frequency ? "] " : "");
        text_bytes(builder->text, origin->data, origin->length);
        text_message(builder->text, ctf_string(line_template->model, event->name));
        text_put(builder->text, ": ");
        steps.name = add_step(builder, STEP_END, 0);
        steps.event_context = add_scope_run(builder, event->context, &started);
        steps.payload = next_step(builder);
        add_scope(builder, event->payload, &started);
        text_char(builder->text, '\n');
        add_step(builder, STEP_END, 0);
        if (event->is_flat && !builder->failed)
            set_flat_offsets(&line_template->steps.items[steps.payload]);
        line_template->classes.items[stream->first_event + i] = steps;
    }
}

static void compute_max_bytes(struct line_template *line_template)
{
    _Static_assert((int)CTF_INTEGER_MAX <= (int)SHORT_TEXT_BYTES, "a step has room for either");
    struct step *steps = line_template->steps.items;
    for (size_t i = line_template->steps.count; i--;) {
        struct step *step = &steps[i];
        step->max_bytes = step->literal_length;
        if (step->kind != STEP_END)
            step->max_bytes += SHORT_TEXT_BYTES + steps[step->next ? step->next : i + 1].max_bytes;
    }
    for (size_t i = 0; i < line_template->classes.count; i++) {
        struct line_steps *line = &line_template->classes.items[i];
        line->max_bytes = 1 + CTF_TIME_MAX + steps[line->name].max_bytes +
                          steps[line->packet_context].max_bytes +
                          steps[line->stream_context].max_bytes +
                          steps[line->event_context].max_bytes + steps[line->payload].max_bytes;
    }
}

bool line_template_build(struct line_template *line_template, const struct ctf_model *model,
                         struct error *error)
{
    struct builder builder = { .line_template = line_template,
                               .fields = model->fields.items,
                               .text = &line_template->literals };
    struct text origin = { 0 };
    line_template->model = model;
    if (!array_add(&line_template->option_steps, model->fields.count) ||
        !array_add(&line_template->classes, model->events.count))
        return fail_memory(error);
    add_step(&builder, STEP_END, 0);
    write_process(&origin, model);
    for (size_t i = 0; i < model->streams.count; i++)
        add_stream(&builder, &model->streams.items[i], &origin);
    text_repeat(&line_template->literals, 0,
                WRITER_SLACK); /* short literals are copied by a fixed length */
    builder.failed |= origin.failed || line_template->literals.failed;
    text_free(&origin);
    if (builder.pending > MAX_LITERAL_BYTES)
        return fail_limit(error, "the names in the metadata make over %d MiB of text",
                          MAX_LITERAL_BYTES >> 20);
    if (builder.failed)
        return fail_memory(error);
    compute_max_bytes(line_template);
    return true;
}

void line_template_free(struct line_template *line_template)
{
    text_free(&line_template->literals);
    array_free(&line_template->steps);
    array_free(&line_template->option_steps);
    array_free(&line_template->classes);
}
