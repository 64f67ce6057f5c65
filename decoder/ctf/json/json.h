/* The front end for CTF 2, whose metadata is a sequence of JSON objects called fragments. */
#pragma once

#include "decoder/base/error.h"
#include "decoder/ctf/diagnostics.h"
#include "decoder/ctf/model.h"

/* The ASCII record separator, which comes before each fragment. */
#define CTF_JSON_SEPARATOR '\x1e'

/*
 * Fills a zeroed model, which must be freed whatever the result. Warnings start with `path`. The
 * error starts with the number of the fragment, counted from 1.
 */
bool ctf_json_read(struct ctf_model *model, const char *text, size_t length, const char *path,
                   struct ctf_messages *warnings, struct error *error);
