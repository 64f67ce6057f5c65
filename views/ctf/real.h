/* Floats of any size as printf's %g, which it nearly always manages without. */
#pragma once

#include "decoder/ctf/model.h"
#include "views/core/text.h"

/* `words` are its bits, the lowest first. */
void text_ctf_real(struct text *text, const struct ctf_field *field, const uint64_t *words);
