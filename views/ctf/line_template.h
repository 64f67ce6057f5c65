/*
 * An event's line, as babeltrace2 prints it. All that a model fixes of it is put together once, as
 * steps that each write some literal text and then a value. Constant once built.
 */
#pragma once

#include "decoder/ctf/cursor.h"
#include "views/core/text.h"

enum step_kind {
    STEP_END,
    STEP_INTEGER, /* one that a writer can write */
    STEP_NUMBER,
    STEP_LABELS, /* leaves the value to the next step */
    STEP_BOOLEAN,
    STEP_FLAGS, /* a bit map and the names of its flags */
    STEP_STRING,
    STEP_BLOB,
    STEP_OPTIONAL,
    STEP_VARIANT,
    STEP_ARRAY, /* its element's steps follow it */
};

struct step {
    enum step_kind kind;
    uint32_t literal, literal_length;
    const struct ctf_field *field;
    uint32_t max_bytes; /* the most text from here to the next value that is no STEP_INTEGER */
    uint32_t next;      /* of a variant or an array: the step after those within it */
};

/* Where the runs of steps start that make one class's line. Step 0 writes nothing. */
struct line_steps {
    uint32_t name, packet_context, stream_context, own;
};

struct line_template {
    const struct ctf_model *model;
    struct text literals;
    ARRAY(struct step) steps;
    ARRAY(uint32_t) option_steps;     /* by field */
    ARRAY(struct line_steps) classes; /* by event class */
};

/* Fills a zeroed form. Free it whatever the result. */
bool line_template_build(struct line_template *line_template, const struct ctf_model *model,
                         struct error *error);
void line_template_free(struct line_template *line_template);

/* Writes the line of the event that the cursor holds. */
void line_template_write(const struct line_template *line_template, const struct ctf_cursor *event,
                         struct text *out);
