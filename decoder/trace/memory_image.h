/* The memory image with which a version 9 trace may begin. It stays in the trace's blocks. */
#pragma once

#include "decoder/trace/trace.h"

/* Hands on what the image has of a range, a piece at a time; where two overlap, the later holds. */
bool first_image_read(const struct trace *trace, uint64_t address, uint64_t size,
                      void (*take)(void *context, uint64_t address, const uint8_t *bytes,
                                   size_t size),
                      void *context, struct error *error);
