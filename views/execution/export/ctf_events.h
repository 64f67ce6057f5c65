/*
 * The events of export/ctf: their declarations and their bytes. All is little-endian and aligned
 * to bytes. A field that the trace does not tell is left out, so each name has several classes.
 */
#pragma once

#include "views/execution/export/segments.h"

/* The `event` blocks of the metadata. */
void ctf_export_declare(struct text *out);

/* The `measure` and `write` of a struct segment_format whose visits are bare segments. */
bool ctf_export_measure(const struct execution *execution, struct replay *replay,
                        struct visits *visits);
void ctf_export_write(const struct execution *execution, struct replay *replay,
                      const struct segment *segment, struct text *out);
