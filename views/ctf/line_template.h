/*
 * An event's line, as babeltrace2 prints it. The parts that the model decides are put together
 * once, as steps that each write some literal text and then a value. A run is a sequence of steps
 * that ends with STEP_END. A template is constant once built.
 */
#pragma once

#include "decoder/ctf/cursor.h"
#include "views/core/text.h"

enum step_kind {
    STEP_END,
    STEP_INTEGER, /* a decimal or hexadecimal integer of up to 64 bits */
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
    uint32_t flat_offset; /* in a flat payload, the byte at which the value starts */
    const struct ctf_field *field;
    uint32_t max_bytes; /* room for the literals, integers and short texts left in the run */
    uint32_t next;      /* for a variant, an optional or an array, the step after those inside it */
};

/* The longest text in a flat payload that is copied a word at a time. */
enum { SHORT_TEXT_BYTES = 32 };

/* The first steps of the runs that make one class's line. Step 0 writes nothing. */
struct line_steps {
    uint32_t name, packet_context, stream_context, event_context, payload;
    uint32_t max_bytes; /* the sum of those of the runs, and the time */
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

/* The length of that line. */
size_t line_template_measure(const struct line_template *line_template,
                             const struct ctf_cursor *event);
