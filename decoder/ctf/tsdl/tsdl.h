/* The front end for TSDL, the metadata language of CTF 1.8. */
#pragma once

#include "decoder/base/error.h"
#include "decoder/ctf/diagnostics.h"
#include "decoder/ctf/model.h"

/*
 * Fills a zeroed model, which the caller frees either way. A NUL must follow the text. The error
 * starts with the line's number, and warnings with `path`.
 */
bool tsdl_read(struct ctf_model *model, const char *text, size_t length, const char *path,
               struct ctf_messages *warnings, struct error *error);
