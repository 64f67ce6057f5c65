/*
 * The events of export/ctf: their declarations and their bytes. All is little-endian and aligned
 * to bytes. A field that the trace does not tell is left out, so each name has several classes.
 */
#pragma once

#include "views/execution/export/segments.h"

/* The `event` blocks of the metadata. */
void ctf_export_declare(struct text *out);

struct call_events {
    ARRAY(struct call_event) list;
    uint64_t last; /* instruction of the chunk */
    bool failed;
};

struct ctf_visit {
    struct segment segment;
    struct call_events calls;
};

/* The `step`, `end`, `release` and `write` of a struct segment_format. */
void ctf_export_measure(const void *state, void *output, const struct replay *replay,
                        const struct step *step);
bool ctf_export_measure_calls(const struct execution *execution, const struct replay *replay,
                              struct segment *segment);
void ctf_export_release(struct segment *segment);
void ctf_export_write(const struct execution *execution, struct replay *replay,
                      const struct segment *segment, struct text *out);
